"""A finite graph of boxes that covers every state from which a word can still be accepted."""

from bisect import bisect_right
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from itertools import product
from math import inf

from crasp.decide.system.diagrams import Box, Diagram, Interval, Test, interval_at, span
from crasp.decide.system.system import Effect, System, shifted

# For each control variable, how many of its cuts it has reached.
Place = tuple[int, ...]
Move = tuple[tuple[int, int], ...]


@dataclass
class Abstraction:
    """The first place holds the start. An edge is a source, a move and a target."""

    boxes: dict[Place, Box] = field(default_factory=dict)
    edges: dict[tuple[Place, Move, Place], None] = field(default_factory=dict)


def abstract(
    system: System, control: list[int], most_steps: int
) -> Generator[bool, None, Abstraction | None]:
    """Keeps states apart by the intervals of the `control` variables. None if that takes too many steps."""
    by_token: dict[int, list[Effect]] = {code: [] for code in range(len(system.verdicts))}
    for effect in system.effects:
        by_token[effect.code].append(effect)
    start = tuple(bisect_right(system.cuts[variable], 0) for variable in control)
    graph = Abstraction({start: dict.fromkeys(system.cuts, (0, 0))})
    pending = {start: None}
    while pending:
        source = next(iter(pending))
        del pending[source]
        for effects in by_token.values():
            for step in _steps(system, control, effects, graph.boxes[source]):
                yield False
                most_steps -= 1
                if most_steps < 0:
                    return None
                if step is not None:
                    move, target, box = step
                    graph.edges[source, move, target] = None
                    known = graph.boxes.get(target)
                    graph.boxes[target] = box if known is None else _widened(system, known, box)
                    if graph.boxes[target] != known:
                        pending[target] = None
    return graph


def _steps(
    system: System, control: list[int], effects: list[Effect], box: Box
) -> Iterator[tuple[Move, Place, Box] | None]:
    """Splits the box until one token's effects are constant. None marks a split, or a part past a ceiling."""
    pending: list[tuple[Box, int, dict[int, int]]] = [(box, 0, {})]
    while pending:
        yield None
        box, done, move = pending.pop()
        sides = system.with_wires(dict(box))
        for index in range(done, len(effects)):
            variable, _, amount = effects[index]
            least, greatest = span(amount, sides)
            if least != greatest:
                test = _open_test(system, amount, sides)
                for side in _pieces(test.cuts, box[test.variable]).values():
                    pending.append(({**box, test.variable: side}, index, dict(move)))
                break
            move[variable] = move.get(variable, 0) + least
            if shifted(box[variable][0], move[variable]) > system.ceilings.get(variable, inf):
                break
        else:
            yield from _landings(system, control, box, tuple(entry for entry in move.items() if entry[1]))


def _open_test(system: System, diagram: Diagram, sides: Box) -> Test:
    """A test of a variable, not of a wire, that the box leaves open and the diagram's value waits for."""
    while True:
        assert isinstance(diagram, Test)
        first, last = (bisect_right(diagram.cuts, end) for end in sides[diagram.variable])
        if first == last:
            diagram = diagram.children[first]
        elif diagram.variable in system.wires:
            parts = (part for part, _ in system.wires[diagram.variable])
            diagram = next(part for part in parts if len(set(span(part, sides))) > 1)
        else:
            return diagram


def _pieces(cuts: list[int] | tuple[int, ...], side: Interval) -> dict[int, Interval]:
    low, high = side
    whole = {i: interval_at(cuts, i) for i in range(bisect_right(cuts, low), bisect_right(cuts, high) + 1)}
    return {index: (max(low, start), min(high, end)) for index, (start, end) in whole.items()}


def _landings(
    system: System, control: list[int], guard: Box, move: Move
) -> Iterator[tuple[Move, Place, Box]]:
    box = dict(guard)
    for variable, amount in move:
        low, high = (shifted(end, amount) for end in box[variable])
        box[variable] = low, min(high, system.ceilings.get(variable, inf))
    for pieces in product(*(_pieces(system.cuts[variable], box[variable]).items() for variable in control)):
        sides = {variable: side for variable, (_, side) in zip(control, pieces, strict=True)}
        yield move, tuple(index for index, _ in pieces), {**box, **sides}


def _widened(system: System, known: Box, added: Box) -> Box:
    """A bound that moves at all moves on to the next cut, so that it moves only finitely often."""
    box = dict(known)
    for variable, (low, high) in added.items():
        least, greatest = known[variable]
        if low < least or high > greatest:
            cuts = system.cuts[variable]
            box[variable] = (
                interval_at(cuts, bisect_right(cuts, low))[0] if low < least else least,
                interval_at(cuts, bisect_right(cuts, high))[1] if high > greatest else greatest,
            )
    return box

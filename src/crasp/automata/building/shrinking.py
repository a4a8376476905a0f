"""Shortening proved formulas, by leaving out each part without which the proof still goes through."""

from collections.abc import Callable, Iterator

from crasp.automata.mealy import Mealy
from crasp.logic.connectives import fold
from crasp.logic.formula import Formula, Node, Op, rewrite, walk


def shrunk(formulas: list[Formula], is_proved: Callable[[list[Formula]], bool], tries: int) -> list[Formula]:
    """Tries up to so many changes, the largest parts first."""
    tried: set[tuple[Node, Node]] = set()
    while len(tried) < tries:
        changes = ((node, part) for node in reversed(list(walk(*formulas))) for part in _shorter(node))
        if (change := next((change for change in changes if change not in tried), None)) is None:
            break
        tried.add(change)
        if is_proved(shorter := _changed(formulas, *change)):
            formulas = shorter
    return formulas


def _shorter(node: Node) -> Iterator[Formula]:
    if node.op in (Op.AND, Op.OR, Op.HISTORICALLY, Op.PREVIOUSLY):
        yield from node.args


def _changed(formulas: list[Formula], old: Node, new: Node) -> list[Formula]:
    images = rewrite(formulas, lambda node: new if node is old else fold(node))
    return [images[formula] for formula in formulas]


def with_late_sinks(table: Mealy) -> Mealy:
    """An equivalent table, with a state for each way into a sink that lasts while its token repeats.

    A proof on it allows a program to notice the sink only at the next other token, as in
    `"b" && historically("a" || #"a" == #"b")` for `(ab)*`.
    """
    targets, labels = list(map(list, table.targets)), list(table.accepts)
    sinks = {state for state in range(len(table)) if table.settled(state) is not None}
    for state, row in enumerate(table.targets):
        for code, sink in enumerate(row):
            if sink in sinks and sink != state:
                targets[state][code] = len(targets)
                targets.append([len(targets) if other == code else sink for other in range(table.width)])
                labels.append(table.accepts[sink])
    return Mealy(list(map(tuple, targets)), labels)

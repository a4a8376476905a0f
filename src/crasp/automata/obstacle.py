"""The evidence that a table has no program: two states that no count tells apart, and a word that does."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, chain, pairwise
from typing import Any

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.definability import Type
from crasp.automata.mealy import Mealy
from crasp.automata.prediction import Predictor
from crasp.automata.stalls import Piece, Stall
from crasp.budget import Budget
from crasp.logic.alphabet import quote
from crasp.logic.words import Word

Codes = list[int]
# Words in a row, each followed by its pad as often as one likes.
Padded = tuple[tuple[Word, Word], ...]


@dataclass(frozen=True)
class Obstacle:
    """`u` leads to the first of `states`, and `x` on to the second. Exactly one of uz and uxz is accepted.

    Yet x counts like the sum of `loops`: words that return to the first state, each times its factor. Tokens
    are counted apart by the `blocks` of states in which they are read. For a task, "accepted" means that
    `output` holds. Against positions, `pieces` spells u, x and each loop with pads that may be repeated.
    """

    states: tuple[int, int]
    u: Word
    x: Word
    z: Word
    uz_accepted: bool
    loops: tuple[tuple[Fraction, Word], ...]
    blocks: tuple[tuple[int, ...], ...] = ()
    output: str | None = None
    pieces: tuple[Padded, ...] | None = None

    def to_json(self) -> dict[str, Any]:
        pieces = [
            [{"word": w.to_json(), "pad": pad.to_json()} for w, pad in row] for row in self.pieces or ()
        ]
        return {
            "states": list(self.states),
            **{name: getattr(self, name).to_json() for name in "uxz"},
            "uz_accepted": self.uz_accepted,
            "loops": [{"factor": str(factor), "word": loop.to_json()} for factor, loop in self.loops],
            "blocks": list(map(list, self.blocks)),
            "output": self.output,
            "pieces": {"u": pieces[0], "x": pieces[1], "loops": pieces[2:]} if pieces else None,
        }

    def __str__(self) -> str:
        first, second = self.states
        if self.pieces is None:
            u, x, *loops = (str(w) if w.runs else "" for w in (self.u, self.x, *(w for _, w in self.loops)))
            short, long = (str(Word.from_runs([*self.u.runs, *x, *self.z.runs])) for x in ((), self.x.runs))
        else:
            u, x, *loops = map(_spelled, self.pieces)
            short, long = f"{u} {self.z}", f"{u} {x} {self.z}"
        yes, no = (short, long) if self.uz_accepted else (long, short)
        summands = "".join(
            f" {'+-'[factor < 0]} {'' if abs(factor) == 1 else f'{abs(factor)}·'}[{loop}]"
            for (factor, _), loop in zip(self.loops, loops, strict=True)
        )
        verdicts = f"[{yes}] is accepted and [{no}] is not"
        if self.output is not None:
            verdicts = f"the output {quote(self.output)} holds after [{yes}] and not after [{no}]"
        lines = [
            f"No count tells state {first} ({f'after [{u}]' if u else 'the start'}) from state {second} "
            f"(after a further [{x}]).",
            f"[{x}] counts like a sum of loops at state {first}: {summands.removeprefix(' + ')}.",
            f"Yet [{self.z}] tells them apart: {verdicts}.",
        ]
        if self.pieces is not None:
            lines.insert(0, "Take each N so large that no ago sees past it, and that it resets every period.")
        return "\n".join(lines)


def _spelled(pieces: Padded) -> str:
    parts = (
        (str(word) * bool(word.runs), f"{pad}^N" if pad.length == 1 else f"({pad})^N") for word, pad in pieces
    )
    return " ".join(filter(None, chain.from_iterable(parts)))


def find_obstacle(predictor: Predictor, stall: Stall, names: tuple[str, ...] | None = None) -> Obstacle:
    """Spells out a stall that matters. `names` are those of a task's outputs."""
    table, steps, pair = predictor.table, stall.steps, predictor.endings.pair_in(stall)
    assert pair is not None
    first, second = (stall.originals[state] for state in pair)
    outward = BreadthFirst(pair[0], steps.targets.__getitem__)
    u = BreadthFirst(0, table.targets.__getitem__, lambda _, state: state == first).path(first)
    x, z = outward.path(pair[1]), predictor.endings.shortest(first, second) or []
    ours, theirs = (table.accepts[table.visited(state, z)[-2]][z[-1]] for state in (first, second))
    output = (ours ^ theirs).bit_length() - 1
    loops = _loops(steps, stall.blocks, outward, x, predictor.budget)

    def word(codes: Codes) -> Word:
        return Word.of(predictor.columns[code][0] for code in codes)

    paths, padded = [u, x, *(loop for _, loop in loops)], None
    if (pieces := stall.pieces) is not None:
        rows = [
            [pieces[s][code] for s, code in zip(steps.visited(pair[0], path), path, strict=False)]
            for path in paths[1:]
        ]
        rows.insert(0, [Piece(u, rows[1][-1].pad)])
        padded = tuple(tuple((word(piece.word), word(piece.pad)) for piece in row) for row in rows)
        paths = [_written_out(table, first if place else 0, row) for place, row in enumerate(rows)]
    return Obstacle(
        (first, second),
        word(paths[0]),
        word(paths[1]),
        word(z),
        uz_accepted=bool(ours >> output & 1),
        loops=tuple((factor, word(path)) for (factor, _), path in zip(loops, paths[2:], strict=True)),
        blocks=tuple(tuple(stall.originals[state] for state in group) for group in stall.groups()),
        output=names[output] if names else None,
        pieces=padded,
    )


def _written_out(table: Mealy, state: int, pieces: list[Piece]) -> Codes:
    """With each pad repeated until it changes nothing."""
    codes = []
    for word, pad in pieces:
        codes += word + pad
        state = table.visited(state, word + pad)[-1]
        while (after := table.visited(state, pad)[-1]) != state:
            codes, state = codes + pad, after
    return codes


def _loops(
    table: Mealy, blocks: dict[int, int], outward: BreadthFirst, x: Codes, budget: Budget
) -> list[tuple[Fraction, Codes]]:
    """Short loops at the root of `outward`, with factors that make their type counts sum to those of `x`."""
    from flint import fmpq_mat

    steps = [
        (s, code, target) for s in blocks for code, target in enumerate(table.targets[s]) if target in blocks
    ]
    sources: dict[int, list[int]] = {state: [] for state in blocks}
    for state, _, target in steps:
        sources[target].append(state)
    root = outward.nodes[0]
    back = BreadthFirst(root, sources.__getitem__)
    there, home = outward.depths(), back.depths()
    steps.sort(key=lambda step: there[step[0]] + home[step[2]])

    def homeward(state: int) -> Codes:
        states = list(accumulate(back.path(state), lambda here, place: sources[here][place], initial=root))
        return [table.targets[source].index(target) for source, target in pairwise(reversed(states))]

    def type_counts(codes: Codes) -> Counter[Type]:
        budget.check()
        return Counter(zip(map(blocks.__getitem__, table.visited(root, codes)), codes, strict=False))

    # One loop through each transition spans them all, and the shortest few usually suffice.
    tried = 4
    while True:
        tried *= 4
        loops = [[*outward.path(s), code, *homeward(target)] for s, code, target in steps[:tried]]
        columns = [type_counts(codes) for codes in [*loops, x]]
        matrix = fmpq_mat([[column[kind] for column in columns] for kind in set().union(*columns)])
        reduced, rank = matrix.rref()
        rows = reduced.tolist()[:rank]
        if any(rows[-1][:-1]):
            summands = [
                (Fraction(int(row[-1].p), int(row[-1].q)), loops[row.index(1)]) for row in rows if row[-1]
            ]
            return sorted(summands, key=lambda summand: summand[0] < 0)
        assert tried < len(steps), "states of one block differ by a combination of loops"

"""The evidence that a regular language has no program: two states that no count tells apart."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.definability import Analysis, Type
from crasp.automata.mealy import Mealy
from crasp.budget import Budget
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word

Codes = list[int]


@dataclass(frozen=True)
class Obstacle:
    """`u` leads to the first of `states`, and `x` on to the second. Exactly one of uz and uxz is accepted.

    Yet x counts like the sum of `loops`: words that return to the first state, each times its factor.
    """

    states: tuple[int, int]
    u: Word
    x: Word
    z: Word
    uz_accepted: bool
    loops: tuple[tuple[Fraction, Word], ...]

    def to_json(self) -> dict[str, Any]:
        return {
            "states": list(self.states),
            **{name: getattr(self, name).to_json() for name in "uxz"},
            "uz_accepted": self.uz_accepted,
            "loops": [{"factor": str(factor), "word": loop.to_json()} for factor, loop in self.loops],
        }

    def __str__(self) -> str:
        first, second = self.states
        words = [Word.from_runs([*self.u.runs, *middle, *self.z.runs]) for middle in (self.x.runs, ())]
        rejected, accepted = words if self.uz_accepted else words[::-1]
        summands = "".join(
            f" {'+-'[factor < 0]} {'' if abs(factor) == 1 else f'{abs(factor)}·'}[{loop}]"
            for factor, loop in self.loops
        )
        place = f"after [{self.u}]" if self.u.runs else "the start"
        return (
            f"No count tells state {first} ({place}) from state {second} (after a further [{self.x}]).\n"
            f"[{self.x}] counts like a sum of loops at state {first}: {summands.removeprefix(' + ')}.\n"
            f"Yet [{self.z}] tells them apart: [{accepted}] is accepted and [{rejected}] is not."
        )


def find_obstacle(analysis: Analysis, tokens: Tokens, budget: Budget) -> Obstacle:
    """For an analysis whose fragment is `none`."""
    table, blocks = analysis.table, analysis.components[-1].blocks
    sizes = Counter(blocks.values())
    first = min(state for state, block in blocks.items() if sizes[block] > 1)
    outward = BreadthFirst(first, table.targets.__getitem__)
    second = next(state for state in outward.nodes[1:] if blocks.get(state) == blocks[first])
    u = BreadthFirst(0, table.targets.__getitem__, lambda _, state: state == first).path(first)
    x = outward.path(second)

    def telling(_: BreadthFirst, pair: tuple[int, int]) -> bool:
        budget.check()
        return table.accepts[pair[0]] != table.accepts[pair[1]]

    pairs = BreadthFirst(
        (first, second), lambda pair: zip(*map(table.targets.__getitem__, pair), strict=True), telling
    )
    last = pairs.nodes[len(pairs.rows)]
    ours, theirs = (table.accepts[state] for state in last)
    code = next(code for code in range(table.width) if ours[code] != theirs[code])

    def word(codes: Codes) -> Word:
        return Word.of(tokens[code] for code in codes)

    loops = tuple((factor, word(loop)) for factor, loop in _loops(table, blocks, outward, x, budget))
    return Obstacle((first, second), word(u), word(x), word([*pairs.path(last), code]), ours[code], loops)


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
    steps.sort(key=lambda step: outward.depths[outward.numbers[step[0]]] + back.depths[back.numbers[step[2]]])

    def homeward(state: int) -> Codes:
        states = list(accumulate(back.path(state), lambda here, place: sources[here][place], initial=root))
        return [table.targets[source].index(target) for source, target in pairwise(reversed(states))]

    def type_counts(codes: Codes) -> Counter[Type]:
        budget.check()
        states = accumulate(codes, lambda state, code: table.targets[state][code], initial=root)
        return Counter(zip(map(blocks.__getitem__, states), codes, strict=False))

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

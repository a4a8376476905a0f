"""A tape is many words laid end to end, so that a formula's truth at all their positions is one integer.

Bit i is position i of the tape. A gap, whose bit is always 0, comes before each word and stops carries.
This is a second evaluator beside `machine`, and is tested against it. The learner tries a hundred thousand
formulas a second, each one step from known ones: here that step is one or two operations on integers,
where `machine` would lower and run the whole formula.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crasp.logic.alphabet import Tokens
from crasp.logic.formula import RELATIONS, Formula, Op, walk
from crasp.logic.linear import Linear, difference
from crasp.logic.thresholds import thresholds_of

Integers = NDArray[np.integer[Any]]

# Many sums share a count. This keeps a thousand counts of a working set, and only a few of a large data set.
_CACHED_COUNT_BYTES = 1 << 24
# Up to this constant, striking out a word's positions one by one is faster than counting them.
_MOST_STRUCK_OUT = 24


@lru_cache(maxsize=4096)
def form_of(comparison: Formula) -> Linear:
    return difference(comparison)


def operands(formula: Formula) -> Sequence[Formula]:
    """The formulas right below one that has no conditionals. A comparison's are those that it counts."""
    if formula.op is Op.COMPARE:
        return [atom.args[0] for atom in form_of(formula).weights]
    return formula.args


def subformulas(formula: Formula) -> list[Formula]:
    """Each once, after those below it."""
    return list(walk(formula, children=operands))


class Tape:
    """`codes` holds each position's token code, and `places` its place in its word. Both are -1 at gaps."""

    def __init__(self, tokens: Tokens, codes: Integers) -> None:
        self.tokens = tokens
        self.codes = codes
        self.gaps = np.flatnonzero(codes < 0)
        self.everywhere = self.pack(codes >= 0)
        self._strides = np.diff(self.gaps, append=len(codes))
        self._gap_bits = self.pack(codes < 0)
        self._starts = self._gap_bits << 1 & self.everywhere
        self.places = self._within_words(np.arange(len(codes), dtype=np.int32)) - 1
        self._leaves: dict[Any, int] = {}
        self.counts = lru_cache(max(4, _CACHED_COUNT_BYTES // (4 * len(codes) + 4096)))(self._counts)

    def __len__(self) -> int:
        return len(self.codes)

    def pack(self, flags: NDArray[np.bool_]) -> int:
        return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")

    def unpack(self, bits: int) -> NDArray[np.bool_]:
        packed = np.frombuffer(bits.to_bytes(len(self) // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=len(self), bitorder="little").view(np.bool_)

    def stack(self, rows: Sequence[int]) -> NDArray[np.uint64]:
        """One row of 64-bit blocks for each integer."""
        width = len(self) // 64 + 1
        packed = b"".join([bits.to_bytes(8 * width, "little") for bits in rows])
        return np.frombuffer(packed, "<u8").reshape(len(rows), width)

    def where(self, flags: NDArray[np.bool_]) -> int:
        return self.pack(flags) & self.everywhere

    def historically(self, bits: int) -> int:
        # Adding 1 at a word's start flips exactly its leading ones and the zero after them.
        return ((bits + self._starts) ^ bits) & bits

    def previously(self, bits: int) -> int:
        return self.at_least(bits, 1) << 1 & self.everywhere

    def at_least(self, bits: int, number: int) -> int:
        """Where `bits` has held `number` times or more."""
        if number < 1:
            return self.everywhere
        for _ in range(number - 1):
            # Taking 1 from a word's start clears exactly its first one, or else the gap after it.
            bits &= (bits | self._gap_bits) - self._starts
        return self.historically(bits ^ self.everywhere) ^ self.everywhere

    def ago(self, bits: int, distance: int) -> int:
        if distance not in self._leaves:
            self._leaves[distance] = self.pack(self.places >= distance)
        return bits << distance & self._leaves[distance]

    def leaf(self, formula: Formula) -> int:
        if formula not in self._leaves:
            if formula.op is Op.TOKEN:
                flags = self.codes == self.tokens.index(formula.value)
            elif formula.op is Op.PERIOD:
                modulus, remainder = formula.value
                flags = self.places % min(modulus, len(self)) == min(remainder, len(self))
            else:
                flags = np.full(len(self), formula.value)
            self._leaves[formula] = self.where(flags)
        return self._leaves[formula]

    def total(self, weights: Sequence[int], rows: Sequence[int]) -> Any:
        """The weighted sum of the rows' counts at each position."""
        largest = sum(map(abs, weights)) * len(self)
        kind: Any = np.int32 if largest < 2**31 else np.int64 if largest < 2**63 else object
        total = np.zeros(len(self), kind)
        for weight, bits in zip(weights, rows, strict=True):
            total += self.counts(bits).astype(kind, copy=False) * weight
        return total

    def apply(self, formula: Formula, rows: Sequence[int]) -> int:
        """The truth of `formula`, given that of its `operands`."""
        match formula.op:
            case Op.AND:
                return rows[0] & rows[1]
            case Op.OR:
                return rows[0] | rows[1]
            case Op.NOT:
                return rows[0] ^ self.everywhere
            case Op.HISTORICALLY:
                return self.historically(rows[0])
            case Op.PREVIOUSLY:
                return self.previously(rows[0])
            case Op.COMPARE:
                weights, constant = form_of(formula)
                return self._compare([*weights.values()], rows, formula.value, -constant)
            case Op.AGO:
                return self.ago(rows[0], formula.value)
        return self.leaf(formula)

    def truths(self, formula: Formula, given: Mapping[Formula, int] = {}) -> dict[Formula, int]:
        """The truth of every subformula, lowest first. Those in `given` are not worked out again."""
        truths: dict[Formula, int] = {}
        for node in subformulas(formula):
            truth = given.get(node)
            truths[node] = self.apply(node, [truths[o] for o in operands(node)]) if truth is None else truth
        return truths

    def _compare(self, weights: list[int], rows: Sequence[int], relation: str, bound: int) -> int:
        if weights != [1] or bound > _MOST_STRUCK_OUT:
            return self.where(RELATIONS[relation](self.total(weights, rows), bound))
        low, high = thresholds_of(relation, bound)
        return self.at_least(rows[0], low or 0) & ~(0 if high is None else self.at_least(rows[0], high))

    def _counts(self, bits: int) -> Integers:
        return self._within_words(self.unpack(bits).cumsum(dtype=np.int32))

    def _within_words(self, running: Integers) -> Integers:
        return running - running[self.gaps].repeat(self._strides)

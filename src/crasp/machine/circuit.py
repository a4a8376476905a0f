"""Assembling gates, with equal ones merged and comparisons normalised."""

from collections import defaultdict
from collections.abc import Sequence
from math import gcd
from typing import Any

from crasp.logic.alphabet import Tokens
from crasp.machine.gates import (
    ALWAYS,
    NEVER,
    Ago,
    And,
    AtLeast,
    Gate,
    GuardedAtLeast,
    IsToken,
    Machine,
    Period,
    Reads,
    Sum,
    cone,
    moved,
)


class Circuit:
    """A machine under construction. Its methods take and return literals; `literal ^ 1` negates one."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.gates: list[Gate] = [IsToken(0)]
        # Gates go by their kind and fields, since a tuple is made and hashed many times faster.
        self._places: dict[tuple[Any, ...], int] = {}
        self._all_tokens = (1 << len(tokens)) - 1
        # The set of tokens of each literal that only the token decides, and the reverse.
        self._masks = {NEVER: 0, ALWAYS: self._all_tokens}
        self._tests = {(0, 0): NEVER}

    def place(self, *parts: Any) -> int:
        """The index of the gate of this kind and these fields, which it shares with an equal gate."""
        index = self._places.get(parts)
        if index is None:
            index = self._places[parts] = len(self.gates)
            self.gates.append(parts[0](*parts[1:]))
        return index

    def among(self, mask: int) -> int:
        # No gate holds the last token, so a set and its complement share one.
        is_negated = mask >> (len(self.tokens) - 1)
        mask ^= self._all_tokens * is_negated
        # Python hashes the powers of two to only 61 values.
        literal = self._tests.setdefault((mask, mask.bit_length()), 2 * len(self.gates))
        if literal not in self._masks:
            self.gates.append(IsToken(mask))
            self._masks[literal], self._masks[literal + 1] = mask, mask ^ self._all_tokens
        return literal + is_negated

    def both(self, left: int, right: int) -> int:
        if left > right:
            left, right = right, left
        if left in (NEVER, right ^ 1):
            return NEVER
        if left in (ALWAYS, right):
            return right
        if left in self._masks and right in self._masks:
            return self.among(self._masks[left] & self._masks[right])
        return 2 * self.place(And, left, right)

    def either(self, left: int, right: int) -> int:
        return self.both(left ^ 1, right ^ 1) ^ 1

    def differ(self, left: int, right: int) -> int:
        return self.either(self.both(left, right ^ 1), self.both(left ^ 1, right))

    def sum(self, steps: Sequence[tuple[int, int]]) -> tuple[int, int | None]:
        """A factor and a sum gate whose product counts each literal with its weight. None stands for 0.

        The gate's weights are coprime, and positive if they have one sign. Counts of tokens are regrouped
        by what each token adds, so that over {a, b} `2·#b − #true` and `#a − #b` share a gate.
        """
        if len(steps) == 1:
            ((factor, literal),) = steps
            return (factor, self.place(Sum, ((1, literal),))) if factor and literal else (0, None)
        weights: dict[int, int] = {}
        for weight, literal in steps:
            weights[literal] = weights.get(literal, 0) + weight
        if len(tokens := weights.keys() & self._masks.keys()) > 1:
            groups = self._adding({self._masks[literal]: weights.pop(literal) for literal in sorted(tokens)})
            weights.update({self.among(group): total for total, group in groups.items() if total})
        kept = [(weight, literal) for literal, weight in sorted(weights.items()) if weight and literal]
        if not kept:
            return 0, None
        factor = gcd(*[weight for weight, _ in kept]) * (1 if kept[0][0] > 0 else -1)
        return factor, self.place(Sum, tuple([(weight // factor, literal) for weight, literal in kept]))

    def at_least(self, factor: int, total: int | None, bound: int, *, before: bool = False) -> int:
        """Whether a result of `sum` has reached `bound`."""
        if total is None:
            return ALWAYS if bound <= 0 else NEVER
        if factor < 0:
            return self.at_least(-factor, total, 1 - bound, before=before) ^ 1
        gate = self.gates[total]
        if bound <= 0 and isinstance(gate, Sum) and all(weight > 0 for weight, _ in gate.steps):
            return ALWAYS
        return 2 * self.place(AtLeast, total, -(-bound // factor), before)

    def copy(self, gate: Gate, literals: dict[int, int], sums: dict[int, tuple[int, int | None]]) -> int:
        """Another machine's gate, given what its inputs have become here: a literal, or a result of `sum`."""
        match gate:
            case And(left, right):
                return self.both(moved(left, literals), moved(right, literals))
            case AtLeast(total, bound, before):
                return self.at_least(*sums[total], bound, before=before)
            case GuardedAtLeast(summands, bound):
                scaled = ((w, moved(x, literals), *(sums[s] if s else (1, None))) for w, x, s in summands)
                kept = tuple((w * factor, x, s) for w, x, factor, s in scaled if factor)
                return 2 * self.place(GuardedAtLeast, kept, bound)
            case Ago(literal, distance):
                return 2 * self.place(Ago, moved(literal, literals), distance)
            case IsToken(mask):
                return self.among(mask)
            case Period(modulus, remainder):
                return 2 * self.place(Period, modulus, remainder)
        assert isinstance(gate, Reads), "a sum is copied by `sum`"
        return 2 * self.place(Reads, gate.reader)

    def needed_by(self, *literals: int) -> list[int]:
        """The gates that the literals depend on, in order."""
        return sorted(cone(self.gates, [0, *(literal >> 1 for literal in literals)]))

    def machine(self, output: int, outputs: Sequence[int] = ()) -> Machine:
        """The gates that these literals depend on, renumbered."""
        needed = self.needed_by(output, *outputs)
        if needed[-1] == len(needed) - 1:
            return Machine(self.tokens, tuple(self.gates[: len(needed)]), output, tuple(outputs))
        kept = Circuit(self.tokens)
        sums: dict[int, tuple[int, int | None]] = {}
        literals: dict[int, int] = {}
        for index in needed:
            if isinstance(gate := self.gates[index], Sum):
                sums[index] = 1, kept.place(Sum, tuple((w, moved(x, literals)) for w, x in gate.steps))
            else:
                literals[index] = kept.copy(gate, literals, sums)
        return Machine(
            self.tokens,
            tuple(kept.gates),
            moved(output, literals),
            tuple(moved(x, literals) for x in outputs),
        )

    def _adding(self, weights: dict[int, int]) -> dict[int, int]:
        """Given weights of sets of tokens, the set of the tokens that add up to each total."""
        # Each set of several tokens may split every group, so the many single ones go last, and split none.
        singles = {mask: weight for mask, weight in weights.items() if mask.bit_count() == 1}
        groups = {0: self._all_tokens}
        for mask in (mask for mask in weights if mask not in singles):
            split: defaultdict[int, int] = defaultdict(int)
            for total, group in groups.items():
                split[total + weights[mask]] |= group & mask
                split[total] |= group & ~mask
            groups = {total: group for total, group in split.items() if group}
        adding: defaultdict[int, int] = defaultdict(int)
        alone = sum(singles)
        for total, group in groups.items():
            rest = group & alone
            while single := rest & -rest:
                adding[total + singles[single]] |= single
                rest ^= single
            if group & ~alone:
                adding[total] |= group & ~alone
        return adding

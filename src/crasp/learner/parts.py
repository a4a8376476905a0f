"""Small formulas, cheapest first, with one for each behaviour on a tape.

This is a quick heuristic and proves nothing: formulas that agree on the tape count as one. The order is by
a cost in which negation is free, and a guard or a hint from an earlier round is cheap, whatever its size.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from math import gcd
from typing import Any, NamedTuple

from crasp.budget import Budget
from crasp.enumeration.classes import ProgramClass
from crasp.learner.spelling import comparison, measured, opposite_leaf
from crasp.learner.tape import Tape
from crasp.logic.builder import ago, historically, period, previously, token
from crasp.logic.formula import TRUE, Formula, Op, as_formula
from crasp.logic.measures import bits, within

# A class with little depth or precision runs out of new behaviours long before the limit on parts.
_HIGHEST_COST = 12
_LONGEST_PERIOD = 24
_TRIES_PER_PART = 12
_PARTS_PER_SUM = 6
# Sums of nested counts fit by accident, and are hard to read and to prove things about.
_SURCHARGE = 3


class Part(NamedTuple):
    """`truth` on the tape, the sizes of the formula and of its negation, and how to build it when wanted."""

    truth: int
    size: int
    negated_size: int
    depth: int
    build: Callable[[], Formula]


class Sum(NamedTuple):
    """A weighted sum of counts, with its value at each position."""

    summands: tuple[tuple[int, Part], ...]
    values: Any
    size: int
    depth: int


class Parts:
    """`found` has the smallest part of each behaviour up to negation, and `sums` are in order of cost."""

    def __init__(self, tape: Tape, program_class: ProgramClass, budget: Budget) -> None:
        self.tape = tape
        self.budget = budget
        self.counting = program_class.fragment != "tl"
        self.signs = (-1, 1) if within("full", program_class.fragment) else (1,)
        self.extended = program_class.fragment == "extended"
        self.depth = _HIGHEST_COST**2 if program_class.depth is None else program_class.depth
        self.precision = 64 if program_class.precision is None else program_class.precision
        self.found: dict[int, Part] = {}
        self.enumerated: list[Part] = []
        self.sums: list[Sum] = []
        self.always = Part(tape.everywhere, 1, 1, 0, lambda: TRUE)
        self.tokens = [self.known(token(name)) for name in tape.tokens if name is not None]
        self._tiers: defaultdict[int, list[Part]] = defaultdict(list)
        self._sum_tiers: defaultdict[int, list[Sum]] = defaultdict(list)
        self._wrapped: dict[int, Part] = {}
        self._seen_sums: set[int] = set()

    def known(self, formula: Formula, truth: int | None = None) -> Part:
        self.budget.check()
        measures = measured(formula)
        size = measures.size or 0
        has_opposite = formula.op is Op.COMPARE or opposite_leaf(formula, self.tape.tokens) is not None
        truth = self.tape.truths(formula)[formula] if truth is None else truth
        return Part(truth, size, size + (not has_opposite), measures.depth, lambda: formula)

    def grow(self, limit: int, hints: Sequence[Part] = (), hint_cost: int = 1) -> None:
        """Enumerates until there are `limit` parts besides the tokens and hints."""
        limit += len(self.tokens) + len(hints)
        tries = _TRIES_PER_PART * limit
        for part in [self.always, *self.tokens, *hints]:
            self.add(part)
        placed = {0}
        for cost in range(1, _HIGHEST_COST):
            given = [*(hints if cost == hint_cost else ()), *(self.tokens if cost == 1 else ())]
            for part in given:
                self._place(part, cost, placed)
            for part in self._compounds(cost):
                tries -= 1
                if not tries & 255:
                    self.budget.check()
                self._place(part, cost, placed)
                if len(self.found) >= limit or tries <= 0:
                    break
            if self.counting:
                self._add_sums(cost, limit // _PARTS_PER_SUM + 2 * len(self.tokens) + 2 * len(hints))
            if len(self.found) >= limit or tries <= 0:
                return

    def add(self, part: Part) -> int:
        """Keeps the part unless a smaller one behaves alike. Returns the behaviour's key."""
        key = part.truth ^ self.tape.everywhere if part.truth & 2 else part.truth
        old = self.found.get(key)
        if old is None or part.size + part.negated_size < old.size + old.negated_size:
            self.found[key] = part
        return key

    def add_wrapped(self, part: Part) -> None:
        """Adds the part, and `historically` and `previously` of it and of its negation."""
        key = self.add(part)
        if self._wrapped.get(key) is not (part := self.found[key]):
            self._wrapped[key] = part
            for wrapped in (*self.temporal(part), *self.temporal(self.negation(part))):
                self.add(wrapped)

    def negation(self, part: Part) -> Part:
        truth, size, negated_size, depth, build = part
        return Part(truth ^ self.tape.everywhere, negated_size, size, depth, lambda: ~build())

    def both(self, left: Part, right: Part) -> Part:
        size, negated = left.size + right.size + 1, left.negated_size + right.negated_size + 1
        return Part(
            left.truth & right.truth,
            min(size, negated + 1),
            min(negated, size + 1),
            max(left.depth, right.depth),
            lambda: left.build() & right.build(),
        )

    def temporal(self, part: Part) -> Iterator[Part]:
        truth, size, _, depth, build = part
        if depth < self.depth:
            yield Part(
                self.tape.historically(truth), size + 1, size + 2, depth + 1, lambda: historically(build())
            )
            yield Part(
                self.tape.previously(truth), size + 1, size + 2, depth + 1, lambda: previously(build())
            )

    def sum(self, summands: Iterable[tuple[int, Part]]) -> Sum:
        weights, parts = zip(*summands, strict=True)
        size = sum(2 + part.size for part in parts) + sum(
            bits(weight) for weight in weights if abs(weight) > 1
        )
        size += _SURCHARGE * sum(part.depth > 0 for part in parts if parts[1:])
        values = self.tape.total(weights, [part.truth for part in parts])
        return Sum(tuple(zip(weights, parts, strict=True)), values, size, 1 + max(p.depth for p in parts))

    def comparisons(self, total: Sum, constants: Iterable[int]) -> Iterator[Part]:
        """`total >= k` and `total == k` for each constant, as far as the precision allows."""

        def compared(truth: int, width: int, relation: str, constant: int) -> Part:
            def build() -> Formula:
                return comparison([(w, part.build()) for w, part in total.summands], relation, constant)

            return Part(
                truth, total.size + width, total.size + width + (relation == "=="), total.depth, build
            )

        for constant in constants:
            if (width := bits(constant - 1 if constant > 0 else constant)) <= self.precision:
                yield compared(self.tape.where(total.values >= constant), width, ">=", constant)
            if (width := bits(constant)) <= self.precision:
                yield compared(self.tape.where(total.values == constant), width, "==", constant)

    def _place(self, part: Part, cost: int, placed: set[int]) -> None:
        key = self.add(part)
        if key not in placed:
            placed.add(key)
            self.enumerated.append(part)
            self._tiers[cost] += [part, self.negation(part)]

    def _compounds(self, cost: int) -> Iterator[Part]:
        for part in self._tiers[cost - 1]:
            yield from self.temporal(part)
        for width in range(1, min(cost - 1, self.precision) + 1):
            sizes = range(1 << width >> 1, 1 << width)
            yield from self.shifted(self._tiers[cost - width], sizes)
            constants = [0] * (width == 1) + [sign * k for k in sizes for sign in self.signs]
            for total in self._sum_tiers[cost - width]:
                if gcd(*(weight for weight, _ in total.summands)) == 1:
                    yield from self.comparisons(total, constants)
        yield from self.periods(range(1 << cost >> 1, 1 << cost))
        for low in range(1, cost):
            # A guard costs only itself; between two compounds the connective costs 1 more.
            high = cost - low - (low > 1)
            for place, right in enumerate(self._tiers[high] if low <= high else ()):
                for left in self._tiers[low][: place if low == high else None]:
                    if left.truth & right.truth:
                        yield self.both(left, right)

    def periods(self, moduli: range) -> Iterator[Part]:
        for modulus in moduli:
            if self.extended and modulus <= _LONGEST_PERIOD and bits(modulus) <= self.precision:
                for remainder in range(modulus):
                    formula, size = period(modulus, remainder), 1 + bits(modulus) + bits(remainder)
                    yield Part(
                        self.tape.leaf(formula), size, size + (modulus > 2), 0, partial(as_formula, formula)
                    )

    def shifted(self, parts: list[Part], distances: range) -> Iterator[Part]:
        def back(part: Part, distance: int) -> Part:
            size, truth = part.size + 1 + bits(distance), self.tape.ago(part.truth, distance)
            return Part(truth, size, size + 1, part.depth + 1, lambda: ago(part.build(), distance))

        allowed = [k for k in distances if self.extended and bits(k) <= self.precision]
        return (back(part, distance) for distance in allowed for part in parts if part.depth < self.depth)

    def _add_sums(self, cost: int, limit: int) -> None:
        for summands in self._summands(cost):
            if len(self.sums) >= limit:
                return
            self.budget.check()
            total = self.sum(summands)
            key = min(hash(total.values.tobytes()), hash((-total.values).tobytes()))
            if key not in self._seen_sums:
                self._seen_sums.add(key)
                self._sum_tiers[cost].append(total)
                if gcd(*(weight for weight, _ in summands)) == 1:
                    self.sums.append(total)

    def _summands(self, cost: int) -> Iterator[tuple[tuple[int, Part], ...]]:
        def weighted(price: int) -> Iterator[tuple[int, Part]]:
            for width in range(min(price, self.precision), 0, -1):
                tier = self._tiers[price - width + 1] + [self.always] * (price == width)
                for part in tier if width == 1 or price == width else ():
                    if part.depth < self.depth:
                        yield from ((weight, part) for weight in range(1 << width >> 1, 1 << width))

        # Two counts come before three, and a larger weight before a larger counted formula.
        for price in range(cost - 1, 0, -1):
            for weight, part in weighted(price):
                for total in self._sum_tiers[cost - price]:
                    if all(part is not other for _, other in total.summands):
                        yield from ((*total.summands, (sign * weight, part)) for sign in self.signs)
            if price == cost - 1:
                yield from ((summand,) for summand in weighted(cost))
        yield from ((summand,) for summand in weighted(cost) if cost == 1)

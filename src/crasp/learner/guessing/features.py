"""A feature is a small formula with its truth on a tape. They are listed cheapest first.

This is a quick heuristic and proves nothing: formulas that agree on the tape count as one. The cost is like
size, except that negation is free and that two things are cheap: a *guard*, which is a token test joined to
another formula by `&&`, and a *hint*, which is a subformula of an earlier guess.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from math import gcd
from typing import Any, NamedTuple

from crasp.budget import Budget
from crasp.enumeration.classes import ProgramClass
from crasp.learner.evidence.tape import Tape
from crasp.learner.spelling.tidying import comparison, measured, opposite_leaf
from crasp.logic.builder import ago, historically, period, previously, token
from crasp.logic.formula import TRUE, Formula, Op, as_formula
from crasp.logic.measures import bits, within

# A class with little depth or precision runs out of new behaviours long before the limit on features.
_HIGHEST_COST = 12
# There are m tests of period m, so longer ones would crowd out all else.
_LONGEST_PERIOD = 24
# Most new formulas behave like an old one. Past this many for each feature wanted, listing stops.
_TRIES_PER_FEATURE = 12
# Each sum is later compared with many constants, so there are fewer sums than features.
_FEATURES_PER_SUM = 6


class Feature(NamedTuple):
    """`truth` on the tape, the sizes of the formula and of its negation, and how to build it when wanted."""

    truth: int
    size: int
    negated_size: int
    depth: int
    build: Callable[[], Formula]


class CountSum(NamedTuple):
    """A weighted sum of counts, with its value at each position."""

    summands: tuple[tuple[int, Feature], ...]
    values: Any
    size: int
    depth: int


class FeatureSet:
    """`found` has the smallest feature of each behaviour, up to negation.

    `enumerated` are those that `grow` listed, and `sums` the sums of their counts, both in order of cost.
    """

    def __init__(self, tape: Tape, program_class: ProgramClass, budget: Budget) -> None:
        self.tape = tape
        self.budget = budget
        self.counting = program_class.fragment != "tl"
        self.signs = (-1, 1) if within("full", program_class.fragment) else (1,)
        self.extended = program_class.fragment == "extended"
        self.depth = _HIGHEST_COST**2 if program_class.depth is None else program_class.depth
        self.precision = 64 if program_class.precision is None else program_class.precision
        self.found: dict[int, Feature] = {}
        self.enumerated: list[Feature] = []
        self.sums: list[CountSum] = []
        self.always = Feature(tape.everywhere, 1, 1, 0, lambda: TRUE)
        self.tokens = [self.known(token(name)) for name in tape.tokens if name is not None]
        self._tiers: defaultdict[int, list[Feature]] = defaultdict(list)
        self._sum_tiers: defaultdict[int, list[CountSum]] = defaultdict(list)
        self._wrapped: dict[int, Feature] = {}
        self._seen_sums: set[int] = set()

    def known(self, formula: Formula, truth: int | None = None) -> Feature:
        self.budget.check()
        measures = measured(formula)
        size = measures.size or 0
        has_opposite = formula.op is Op.COMPARE or opposite_leaf(formula, self.tape.tokens) is not None
        truth = self.tape.truths(formula)[formula] if truth is None else truth
        return Feature(truth, size, size + (not has_opposite), measures.depth, lambda: formula)

    def grow(self, limit: int, hints: Sequence[Feature] = (), hint_cost: int = 1) -> None:
        """Enumerates until there are `limit` features besides the tokens and hints."""
        limit += len(self.tokens) + len(hints)
        tries = _TRIES_PER_FEATURE * limit
        for feature in [self.always, *self.tokens, *hints]:
            self.add(feature)
        placed = {0}
        for cost in range(1, _HIGHEST_COST):
            given = [*(hints if cost == hint_cost else ()), *(self.tokens if cost == 1 else ())]
            for feature in given:
                self._place(feature, cost, placed)
            for feature in self._compounds(cost):
                tries -= 1
                if not tries & 255:
                    self.budget.check()
                self._place(feature, cost, placed)
                if len(self.found) >= limit or tries <= 0:
                    break
            if self.counting:
                self._add_sums(cost, limit // _FEATURES_PER_SUM + 2 * len(self.tokens) + 2 * len(hints))
            if len(self.found) >= limit or tries <= 0:
                return

    def add(self, feature: Feature) -> int:
        """Keeps the feature unless a smaller one behaves alike. Returns the behaviour's key."""
        key = feature.truth ^ self.tape.everywhere if feature.truth & 2 else feature.truth
        old = self.found.get(key)
        if old is None or feature.size + feature.negated_size < old.size + old.negated_size:
            self.found[key] = feature
        return key

    def add_wrapped(self, feature: Feature) -> None:
        """Adds the feature, and `historically` and `previously` of it and of its negation."""
        key = self.add(feature)
        if self._wrapped.get(key) is not (feature := self.found[key]):
            self._wrapped[key] = feature
            for wrapped in (*self.temporal(feature), *self.temporal(self.negation(feature))):
                self.add(wrapped)

    def negation(self, feature: Feature) -> Feature:
        truth, size, negated_size, depth, build = feature
        return Feature(truth ^ self.tape.everywhere, negated_size, size, depth, lambda: ~build())

    def both(self, left: Feature, right: Feature) -> Feature:
        size, negated = left.size + right.size + 1, left.negated_size + right.negated_size + 1
        return Feature(
            left.truth & right.truth,
            min(size, negated + 1),
            min(negated, size + 1),
            max(left.depth, right.depth),
            lambda: left.build() & right.build(),
        )

    def temporal(self, feature: Feature) -> Iterator[Feature]:
        truth, size, _, depth, build = feature
        if depth < self.depth:
            yield Feature(
                self.tape.historically(truth), size + 1, size + 2, depth + 1, lambda: historically(build())
            )
            yield Feature(
                self.tape.previously(truth), size + 1, size + 2, depth + 1, lambda: previously(build())
            )

    def sum(self, summands: Iterable[tuple[int, Feature]]) -> CountSum:
        weights, features = zip(*summands, strict=True)
        size = sum(2 + feature.size for feature in features) + sum(
            bits(weight) for weight in weights if abs(weight) > 1
        )
        values = self.tape.total(weights, [feature.truth for feature in features])
        return CountSum(
            tuple(zip(weights, features, strict=True)), values, size, 1 + max(p.depth for p in features)
        )

    def comparisons(self, total: CountSum, constants: Iterable[int]) -> Iterator[Feature]:
        """`total >= k` and `total == k` for each constant, as far as the precision allows."""

        def compared(truth: int, width: int, relation: str, constant: int) -> Feature:
            def build() -> Formula:
                return comparison([(w, feature.build()) for w, feature in total.summands], relation, constant)

            return Feature(
                truth, total.size + width, total.size + width + (relation == "=="), total.depth, build
            )

        for constant in constants:
            if (width := bits(constant - 1 if constant > 0 else constant)) <= self.precision:
                yield compared(self.tape.where(total.values >= constant), width, ">=", constant)
            if (width := bits(constant)) <= self.precision:
                yield compared(self.tape.where(total.values == constant), width, "==", constant)

    def _place(self, feature: Feature, cost: int, placed: set[int]) -> None:
        key = self.add(feature)
        if key not in placed:
            placed.add(key)
            self.enumerated.append(feature)
            self._tiers[cost] += [feature, self.negation(feature)]

    def _compounds(self, cost: int) -> Iterator[Feature]:
        for feature in self._tiers[cost - 1]:
            yield from self.temporal(feature)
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

    def periods(self, moduli: range) -> Iterator[Feature]:
        for modulus in moduli:
            if self.extended and modulus <= _LONGEST_PERIOD and bits(modulus) <= self.precision:
                for remainder in range(modulus):
                    formula, size = period(modulus, remainder), 1 + bits(modulus) + bits(remainder)
                    yield Feature(
                        self.tape.leaf(formula), size, size + (modulus > 2), 0, partial(as_formula, formula)
                    )

    def shifted(self, features: list[Feature], distances: range) -> Iterator[Feature]:
        def back(feature: Feature, distance: int) -> Feature:
            size, truth = feature.size + 1 + bits(distance), self.tape.ago(feature.truth, distance)
            return Feature(truth, size, size + 1, feature.depth + 1, lambda: ago(feature.build(), distance))

        allowed = [k for k in distances if self.extended and bits(k) <= self.precision]
        return (
            back(feature, distance)
            for distance in allowed
            for feature in features
            if feature.depth < self.depth
        )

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

    def _summands(self, cost: int) -> Iterator[tuple[tuple[int, Feature], ...]]:
        def weighted(price: int) -> Iterator[tuple[int, Feature]]:
            for width in range(min(price, self.precision), 0, -1):
                tier = self._tiers[price - width + 1] + [self.always] * (price == width)
                for feature in tier if width == 1 or price == width else ():
                    if feature.depth < self.depth:
                        yield from ((weight, feature) for weight in range(1 << width >> 1, 1 << width))

        # Two counts come before three, and a larger weight before a larger counted formula.
        for price in range(cost - 1, 0, -1):
            for weight, feature in weighted(price):
                for total in self._sum_tiers[cost - price]:
                    if all(feature is not other for _, other in total.summands):
                        yield from ((*total.summands, (sign * weight, feature)) for sign in self.signs)
            if price == cost - 1:
                yield from ((summand,) for summand in weighted(cost))
        yield from ((summand,) for summand in weighted(cost) if cost == 1)

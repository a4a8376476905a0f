"""A short formula that separates two sets of transitions: a greedy cover by conjunctions of known facts."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from functools import reduce
from math import inf
from operator import and_
from typing import NamedTuple

from crasp.automata.facts import NO_CONDITION, Fact, Gauge, union
from crasp.budget import Budget
from crasp.logic.alphabet import Tokens
from crasp.logic.builder import any_of
from crasp.logic.formula import Formula
from crasp.translate.connectives import conjoin, disjoin

_MOST_FACTORINGS = 3
# How much longer a cover of the other side may get, in the hope that it needs fewer shared lines.
_PATIENCE = 8


class Range(NamedTuple):
    """A choice of `Gauge.between`, which can still be widened."""

    gauge: Gauge
    low: int | None
    high: int | None


Option = tuple[Fact, Range | None]


class Coverer:
    """`columns` holds the tokens of each code. `known` gives the facts and gauges to try at a state."""

    def __init__(
        self,
        columns: list[Tokens],
        states: int,
        known: Callable[[int], list[Fact | Gauge]],
        budget: Budget,
    ) -> None:
        self.columns, self.known, self.budget = columns, known, budget
        self.everything = (1 << states * len(columns)) - 1
        first_column = self.everything // ((1 << len(columns)) - 1)
        self.reading = [first_column << code for code in range(len(columns))]
        self._unnamed = next((code for code, column in enumerate(columns) if None in column), None)
        self._token_tests: dict[tuple[int, ...], Fact] = {}

    def separate(self, wanted: int, unwanted: int, paid: int = 0) -> Fact:
        """True at `wanted`, false at `unwanted`, and free elsewhere. `paid` is what is needed anyway.

        The known facts must tell each transition of one of the sides from the other side.
        """
        is_flipped = unwanted.bit_count() < wanted.bit_count()
        few, many = (unwanted, wanted) if is_flipped else (wanted, unwanted)
        first = self._cover(few, many, paid, inf)
        limit = inf if first is None else min(_cost(first, paid), first.size + _PATIENCE) + 1
        second = self._cover(many, few, paid, limit)
        direct, opposite = (second, first) if is_flipped else (first, second)
        options = [fact for fact in (direct, opposite and ~opposite) if fact is not None]
        return min(options, key=lambda fact: _cost(fact, paid))

    def among(self, codes: list[int], excluded: list[int]) -> Fact:
        """The token has one of `codes` and none of `excluded`: whichever of the two is shorter to say."""
        if not excluded:
            return NO_CONDITION
        options = [
            self._token_test(tuple(side)) if side is codes else ~self._token_test(tuple(side))
            for side in (codes, excluded)
            if self._unnamed not in side
        ]
        return min(options, key=lambda fact: fact.size)

    def _token_test(self, codes: tuple[int, ...]) -> Fact:
        if codes not in self._token_tests:
            tokens = [token for code in codes for token in self.columns[code] if token is not None]
            holds = union(self.reading[code] for code in codes)
            self._token_tests[codes] = Fact(
                (any_of(tokens),), holds, self.everything ^ holds, 2 * len(tokens) - 1
            )
        return self._token_tests[codes]

    def _cover(self, wanted: int, unwanted: int, paid: int, limit: float) -> Fact | None:
        """None if the known facts do not suffice, or the formula would be longer than `limit`."""
        cubes: list[Fact] = []
        missing, size, needs = wanted, 0, 0
        while missing:
            self.budget.check()
            cube = self._best_cube(missing, unwanted, paid | needs)
            if cube is None:
                return None
            cubes.append(cube)
            missing &= ~cube.holds
            size, needs = size + cube.size + 1, needs | cube.needs
            # Factoring, and dropping cubes, can still save about half.
            if size > 2 * limit:
                return None
        earlier = [0]
        for cube in cubes:
            earlier.append(earlier[-1] | cube.holds)
        kept, holds = [], 0
        for cube, covered in zip(reversed(cubes), reversed(earlier[:-1]), strict=True):
            if wanted & ~(covered | holds):
                kept.append(cube)
                holds |= cube.holds
        formula = _factored([tuple(dict.fromkeys(cube.parts)) for cube in reversed(kept)], _MOST_FACTORINGS)
        size = max(1, sum(cube.size + 1 for cube in kept) - 1)
        return Fact((formula,), wanted, unwanted, size, union(cube.needs for cube in kept))

    def _best_cube(self, missing: int, unwanted: int, paid: int) -> Fact | None:
        """A conjunction that holds at the first of `missing`, at many others, and nowhere in `unwanted`."""
        seed = missing & -missing
        state, code = divmod(seed.bit_length() - 1, len(self.columns))
        options = [option for option in self._options(state, seed) if option[0].fails & unwanted]
        # One attempt leaves the other tokens to a test of the token, and one does without such a test.
        attempts = dict.fromkeys([unwanted, unwanted & self.reading[code]])
        cubes = filter(None, (self._cube(options, missing, unwanted, rivals, paid) for rivals in attempts))
        return max(
            cubes, key=lambda cube: (cube.holds & missing).bit_count() / (_cost(cube, paid) + 1), default=None
        )

    def _cube(
        self, options: list[Option], missing: int, unwanted: int, rivals: int, paid: int
    ) -> Fact | None:
        """Some of `options` exclude `rivals`, and the token excludes the rest of `unwanted`."""
        chosen: list[Option] = []
        left, covered = rivals, missing
        while left:
            options = [option for option in options if option[0].fails & left]
            if not options:
                return None
            fact, origin = max(options, key=lambda option: _worth(option[0], left, covered, paid))
            chosen.append((fact, origin))
            left, covered, paid = left & ~fact.fails, covered & fact.holds, paid | fact.needs

        facts = [fact for fact, _ in chosen]
        for place, (_, origin) in enumerate(chosen):
            left = rivals & ~union(fact.fails for fact in facts[:place] + facts[place + 1 :])
            if not left:
                facts[place] = NO_CONDITION
            elif origin is not None:
                facts[place] = _widened(origin, left, missing)
        cube = reduce(and_, facts, NO_CONDITION)
        clashing, useful = unwanted & ~cube.fails, missing & cube.holds
        excluded = [code for code, column in enumerate(self.reading) if column & clashing]
        codes = [
            code for code, column in enumerate(self.reading) if column & useful and not column & clashing
        ]
        return self.among(codes, excluded) & cube

    def _options(self, state: int, seed: int) -> Iterator[Option]:
        for known in self.known(state):
            if isinstance(known, Fact):
                if known.holds & seed:
                    yield known, None
                continue
            low, high = known.bounds_at(seed)
            if low >= 0:
                ranges = (
                    [(low, high), (low, None), (None, high)] if high < len(known.values) else [(low, None)]
                )
                for places in ranges:
                    yield known.between(*places), Range(known, *places)


def _cost(fact: Fact, paid: int) -> int:
    return fact.size + (fact.needs & ~paid).bit_count()


def _worth(fact: Fact, unwanted: int, wanted: int, paid: int) -> float:
    excluded = (fact.fails & unwanted).bit_count()
    return excluded * excluded * (fact.holds & wanted).bit_count() / (_cost(fact, paid) + 1)


def _widened(origin: Range, unwanted: int, wanted: int) -> Fact:
    """The widest range that still fails at all of `unwanted`, if that gains anything."""
    gauge, low, high = origin
    narrow = gauge.between(low, high)

    def leaks(low: int | None, high: int | None) -> bool:
        return bool(unwanted & ~gauge.between(low, high).fails)

    if low is not None:
        low = bisect_left(range(low), True, key=lambda place: not leaks(place, high))
        low = None if high is not None and not low else low
    if high is not None:
        last = len(gauge.values) - 1
        high = bisect_left(range(last + 1), True, high, key=lambda place: leaks(low, place)) - 1
        high = None if low is not None and high == last else high
    wide = gauge.between(low, high)
    return wide if wide.size < narrow.size or wanted & wide.holds & ~narrow.holds else narrow


def _factored(cubes: list[tuple[Formula, ...]], levels: int) -> Formula:
    """The disjunction of `cubes`, with parts that several of them share pulled out."""
    groups: dict[Formula, list[tuple[Formula, ...]]] = {}
    uses = Counter(part for cube in cubes for part in cube)
    if not levels or not all(cubes):
        return disjoin(map(conjoin, cubes))
    for cube in cubes:
        groups.setdefault(max(cube, key=uses.__getitem__), []).append(cube)
    return disjoin(
        conjoin(group[0])
        if len(group) == 1
        else conjoin([shared, _factored([tuple(p for p in c if p is not shared) for c in group], levels - 1)])
        for shared, group in groups.items()
    )

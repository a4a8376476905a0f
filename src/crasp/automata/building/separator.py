"""A short formula that separates two sets of transitions: true at one set and false at the other.

It is a disjunction of *cubes*, which are conjunctions of known facts, and each cube is chosen greedily.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from math import inf
from operator import and_
from typing import NamedTuple

from crasp.automata.building.facts import NO_CONDITION, BoundedTerm, Fact
from crasp.automata.building.transitions import union
from crasp.budget import Budget
from crasp.logic.alphabet import Tokens
from crasp.logic.builder import any_of
from crasp.logic.connectives import conjoin, disjoin
from crasp.logic.formula import Formula

# Factoring saves up to a tenth of the size. It recurses, and deeper levels have too few cubes to share any.
_MOST_FACTORINGS = 3


class Range(NamedTuple):
    """A choice of `BoundedTerm.between`, which can still be widened."""

    term: BoundedTerm
    low: int | None
    high: int | None


Option = tuple[Fact, Range | None]


def options_at(transition: int, knowns: list[Fact | BoundedTerm]) -> Iterator[Option]:
    for known in knowns:
        if isinstance(known, Fact):
            if known.holds & transition:
                yield known, None
            continue
        low, high = known.bounds_at(transition)
        if low >= 0:
            ranges = [(low, high), (low, None), (None, high)] if high < len(known.values) else [(low, None)]
            for places in ranges:
                yield known.between(*places), Range(known, *places)


class Inseparable(Exception):
    """The known facts do not tell two sets of transitions apart."""


class Separator(ABC):
    """`columns` holds the tokens of each code."""

    def __init__(self, columns: list[Tokens], states: int, budget: Budget) -> None:
        self.columns, self.states, self.budget = columns, states, budget
        self.everything = (1 << states * len(columns)) - 1
        first_column = self.everything // ((1 << len(columns)) - 1)
        self.reading = [first_column << code for code in range(len(columns))]
        self._unnamed = next((code for code, column in enumerate(columns) if None in column), None)
        self._token_tests: dict[tuple[int, ...], Fact] = {}

    @abstractmethod
    def options(self, state: int, transition: int) -> list[Option]:
        """What is known to hold at `transition`, which starts in `state`."""

    @abstractmethod
    def deepen(self, state: int) -> bool:
        """Finds out more about `state`, and says whether it could."""

    def separate(self, wanted: int, unwanted: int, paid: int = 0) -> Fact:
        """True at `wanted`, false at `unwanted`, and free elsewhere. `paid` is what is needed anyway.

        The known facts must tell each transition of one of the sides from the other side.
        """
        is_flipped = unwanted.bit_count() < wanted.bit_count()
        few, many = (unwanted, wanted) if is_flipped else (wanted, unwanted)
        first = self._disjunction(few, many, paid, inf)
        second = self._disjunction(many, few, paid, inf if first is None else first.size + 1)
        direct, opposite = (second, first) if is_flipped else (first, second)
        options = [fact for fact in (direct, opposite and ~opposite) if fact is not None]
        if not options:
            raise Inseparable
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
            formula, holds = any_of(tokens), union(self.reading[code] for code in codes)
            self._token_tests[codes] = Fact(
                (lambda: formula,), holds, self.everything ^ holds, 2 * len(tokens) - 1
            )
        return self._token_tests[codes]

    def _disjunction(self, wanted: int, unwanted: int, paid: int, limit: float) -> Fact | None:
        """None if the known facts do not suffice, or the formula would be longer than `limit`."""
        # Each cube, the first transition that it adds, and all of those, shifted down to save memory.
        cubes: list[tuple[Fact, int, int]] = []
        missing, size, needs = wanted, 0, 0
        while missing:
            self.budget.check()
            seed = missing & -missing
            first = seed.bit_length() - 1
            state, code = divmod(first, len(self.columns))
            cube = self._cube(self.options(state, seed), code, missing, unwanted, paid | needs)
            if cube is None:
                # More facts cost time for each state, which only a long formula can repay.
                if limit > self.states and self.deepen(state):
                    continue
                return None
            cubes.append((replace(cube, fails=0), first, (missing & cube.holds) >> first))
            missing &= ~cube.holds
            size, needs = size + cube.size + 1, needs | cube.needs
            if size > limit:
                return None
        # Dropping the cubes that later ones cover saves a third of the program of `(a{30}b{30})*`.
        kept, holds = [], 0
        for cube, first, added in reversed(cubes):
            if added & ~(holds >> first):
                kept.append(cube)
                holds |= cube.holds

        def formula() -> Formula:
            return _factored([cube.conjuncts() for cube in reversed(kept)], _MOST_FACTORINGS)

        size = max(1, sum(cube.size + 1 for cube in kept) - 1)
        return Fact((formula,), wanted, unwanted, size, union(cube.needs for cube in kept))

    def _cube(self, options: list[Option], code: int, missing: int, unwanted: int, paid: int) -> Fact | None:
        """A conjunction that allows `code`, much of `missing`, and nothing in `unwanted`.

        Some of `options` exclude the *rivals*, which read the same token. A test of the token does the rest.
        """
        chosen: list[Option] = []
        left = rivals = unwanted & self.reading[code]
        included = missing
        while left:
            options, best = _most_worth(options, left, included, paid)
            if best is None:
                return None
            chosen.append(best)
            fact = best[0]
            left, included, paid = left & ~fact.fails, included & fact.holds, paid | fact.needs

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


def _cost(fact: Fact, paid: int) -> int:
    return fact.size + (fact.needs & ~paid).bit_count()


def _most_worth(
    options: list[Option], unwanted: int, wanted: int, paid: int
) -> tuple[list[Option], Option | None]:
    """The options that exclude any of `unwanted`, and the one that does most for its cost."""
    useful, best, most = [], None, -1.0
    ceiling, unpaid = wanted.bit_count(), ~paid
    for option in options:
        fact = option[0]
        if excluded := (fact.fails & unwanted).bit_count():
            useful.append(option)
            rate = excluded * excluded / (fact.size + (fact.needs & unpaid).bit_count() + 1)
            if rate * ceiling > most and (worth := rate * (fact.holds & wanted).bit_count()) > most:
                best, most = option, worth
    return useful, best


def _widened(origin: Range, unwanted: int, wanted: int) -> Fact:
    """The widest range that still fails at all of `unwanted`, if that gains anything.

    Without this, a program that tracks a long cycle has a comparison for each value, and is far longer.
    """
    term, low, high = origin
    narrow, wide = term.between(low, high), term.widened(low, high, unwanted)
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

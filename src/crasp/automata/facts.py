"""Formulas, with what is known of them at each transition of a table.

A set of transitions is an integer, with bit `state * width + code` for each member.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from operator import or_

from crasp.logic.formula import Formula, Term, as_term
from crasp.logic.measures import bits
from crasp.translate.connectives import conjoin, negate

# Each fact holds two bits for every transition, so keeping all of a long gauge's would take gigabytes.
_MOST_REMEMBERED = 1024


@dataclass(frozen=True, slots=True)
class Fact:
    """The conjunction of `parts` is true whenever a transition of `holds` is taken, and false for `fails`.

    It costs `size` at each use. `needs` has a bit for each unit of size that all its uses share.
    """

    parts: tuple[Formula, ...]
    holds: int
    fails: int
    size: int
    needs: int = 0

    def __invert__(self) -> "Fact":
        return Fact((negate(conjoin(self.parts)),), self.fails, self.holds, self.size + 1, self.needs)

    def __and__(self, other: "Fact") -> "Fact":
        return Fact(
            self.parts + other.parts,
            self.holds & other.holds,
            self.fails | other.fails,
            self.size + other.size + bool(self.parts and other.parts),
            self.needs | other.needs,
        )


NO_CONDITION = Fact((), -1, 0, 0)


@dataclass
class Gauge:
    """A term whose value, counting the current token, has known bounds at some transitions.

    At `at_least[i]` it is `values[i]` or more, and at `at_most[i]` that or less. Its facts all carry `guard`.
    """

    term: Term
    size: int
    needs: int
    values: list[int]
    at_least: list[int]
    at_most: list[int]
    guard: Fact = NO_CONDITION
    _facts: dict[tuple[int | None, int | None], Fact] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, term: Term, size: int, needs: int, lows: Mapping[int, int], highs: Mapping[int, int]
    ) -> "Gauge":
        """`lows` and `highs` give, for a value, the transitions where it is the lower or the upper bound."""
        values = sorted({*lows, *highs})
        at_least = list(accumulate((lows.get(value, 0) for value in reversed(values)), or_))[::-1]
        at_most = list(accumulate((highs.get(value, 0) for value in values), or_))
        return cls(term, size, needs, values, at_least, at_most)

    def bounds_at(self, transition: int) -> tuple[int, int]:
        """The places in `values` of the bounds at one transition. A missing bound is past that end."""
        low = bisect_left(self.at_least, True, key=lambda known: not known & transition) - 1
        return low, bisect_left(self.at_most, True, key=lambda known: bool(known & transition))

    def between(self, low: int | None, high: int | None) -> Fact:
        """The term lies between the values at these places. None leaves that side open."""
        if (low, high) not in self._facts:
            if len(self._facts) == _MOST_REMEMBERED:
                self._facts.clear()
            self._facts[low, high] = self.guard & self._comparison(low, high)
        return self._facts[low, high]

    def _comparison(self, low: int | None, high: int | None) -> Fact:
        holds, fails = -1, 0
        if low is not None:
            holds &= self.at_least[low]
            fails |= self.at_most[low - 1] if low else 0
        if high is not None:
            holds &= self.at_most[high]
            fails |= self.at_least[high + 1] if high + 1 < len(self.values) else 0
        limits = [self.values[place] for place in dict.fromkeys((low, high)) if place is not None]
        if len(limits) == 2:
            formula = as_term(limits[0]).compare("<=", self.term) & (self.term <= limits[1])
        else:
            formula = self.term.compare("==" if low == high else "<=" if low is None else ">=", limits[0])
        size = sum(self.size + 1 + bits(limit) for limit in limits) + len(limits) - 1
        return Fact((formula,), holds, fails, size, self.needs)


def union(sets: Iterable[int]) -> int:
    members = 0
    for one in sets:
        members |= one
    return members

"""Formulas, with what is known of them at each transition of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf

from crasp.logic.connectives import conjoin, negate
from crasp.logic.formula import Formula, Term, as_term
from crasp.logic.measures import bits

# Each fact holds two bits for every transition, so keeping all of one term's would take gigabytes.
_MOST_REMEMBERED = 1024


@dataclass(slots=True)
class Fact:
    """The conjunction of `parts` is true whenever a transition of `holds` is taken, and false for `fails`.

    It costs `size` at each use. `needs` has a bit for each unit of size that all its uses share.
    Few facts are ever chosen, so a part is a function that builds its formula.
    """

    parts: tuple[Callable[[], Formula], ...]
    holds: int
    fails: int
    size: int
    needs: int = 0

    def conjuncts(self) -> tuple[Formula, ...]:
        return tuple(dict.fromkeys([part() for part in self.parts]))

    def formula(self) -> Formula:
        return conjoin(self.conjuncts())

    def __invert__(self) -> "Fact":
        return Fact((lambda: negate(self.formula()),), self.fails, self.holds, self.size + 1, self.needs)

    def __and__(self, other: "Fact") -> "Fact":
        if self is NO_CONDITION or other is NO_CONDITION:
            return other if self is NO_CONDITION else self
        return Fact(
            self.parts + other.parts,
            self.holds & other.holds,
            self.fails | other.fails,
            self.size + other.size + bool(self.parts and other.parts),
            self.needs | other.needs,
        )


NO_CONDITION = Fact((), -1, 0, 0)


class _Ranks:
    """For each transition, its bound's place in `order`, from 1. A missing bound has rank 0.

    One set for each binary digit of the ranks keeps the memory near linear, where one a rank would not.
    """

    def __init__(self, bounds: Sequence[float], order: Sequence[float]) -> None:
        length = len(order).bit_length()
        digits = {value: f"{rank:0{length}b}" for rank, value in enumerate(order, 1)}
        digits[inf] = digits[-inf] = "0" * length
        text = "".join(map(digits.__getitem__, reversed(bounds)))
        self._planes = [int(text[place::length], 2) for place in reversed(range(length))]

    def at(self, transition: int) -> int:
        return sum([1 << place for place, plane in enumerate(self._planes) if plane & transition])

    def above(self, rank: int) -> int:
        found = 0
        for plane in self._planes:
            found = found & plane if rank & 1 else found | plane
            rank >>= 1
        return found

    def least(self, transitions: int) -> int:
        rank = 0
        for plane in reversed(self._planes):
            lower = transitions & ~plane
            rank, transitions = 2 * rank + (not lower), lower or transitions
        return rank


@dataclass
class BoundedTerm:
    """A term whose value, counting the current token, has known bounds at some transitions.

    The bounds are among `values`. Its facts all carry `guard`.
    """

    term: Term
    size: int
    needs: int
    values: list[int]
    lows: _Ranks
    highs: _Ranks
    guard: Fact
    _facts: dict[tuple[int | None, int | None], Fact] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, term: Term, size: int, needs: int, lows: Sequence[float], highs: Sequence[float]
    ) -> "BoundedTerm":
        """`lows` and `highs` have each transition's bound, which is infinite where there is none."""
        values = sorted(map(int, {*lows, *highs} - {inf, -inf}))
        return cls(term, size, needs, values, _Ranks(lows, values), _Ranks(highs, values[::-1]), NO_CONDITION)

    def bounds_at(self, transition: int) -> tuple[int, int]:
        """The places in `values` of the bounds at one transition. A missing bound is past that end."""
        return self.lows.at(transition) - 1, len(self.values) - self.highs.at(transition)

    def between(self, low: int | None, high: int | None) -> Fact:
        """The term lies between the values at these places. None leaves that side open."""
        if (low, high) not in self._facts:
            if len(self._facts) == _MOST_REMEMBERED:
                self._facts.clear()
            self._facts[low, high] = self.guard & self._comparison(low, high)
        return self._facts[low, high]

    def widened(self, low: int | None, high: int | None, unwanted: int) -> Fact:
        """The widest range that fails at all of `unwanted`, given one that does."""
        count, unwanted = len(self.values), unwanted & ~self.guard.fails
        if low is not None:
            below = unwanted if high is None else unwanted & ~self.lows.above(high + 1)
            low = count + 1 - self.highs.least(below) if below else 0 if high is None else None
            unwanted ^= below
        if high is not None:
            high = self.lows.least(unwanted) - 2 if unwanted else count - 1 if low is None else None
        return self.between(low, high)

    def _comparison(self, low: int | None, high: int | None) -> Fact:
        holds, fails, count, term = -1, 0, len(self.values), self.term
        if low is not None:
            holds &= self.lows.above(low)
            fails |= self.highs.above(count - low)
        if high is not None:
            holds &= self.highs.above(count - high - 1)
            fails |= self.lows.above(high + 1)
        limits = [self.values[place] for place in dict.fromkeys((low, high)) if place is not None]

        def formula() -> Formula:
            if len(limits) == 2:
                return as_term(limits[0]).compare("<=", term) & (term <= limits[1])
            return term.compare("==" if low == high else "<=" if low is None else ">=", limits[0])

        size = sum(self.size + 1 + bits(limit) for limit in limits) + len(limits) - 1
        return Fact((formula,), holds, fails, size, self.needs)

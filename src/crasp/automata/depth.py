"""How deep a program for a table must be, as far as that can be proved: 0, 1 or 2.

Depth 0 sees the last token, and depth 1 also how often each token has occurred. With positions, depth 0 has a
clock too, and depth 1 has the last few tokens and counts each token apart by the clock.
"""

from collections.abc import Callable, Hashable
from itertools import combinations
from typing import TypeVar

from crasp.automata.mealy import OUTSIDE, Mealy
from crasp.automata.stalls import Endings, Pair, conflict
from crasp.budget import Budget

Member = TypeVar("Member", bound=Hashable)

# Past so many members of sets, a test gives up and proves nothing. A table of 100 states seldom needs more.
_MOST_MEMBERS = 200_000


def depth_needed(table: Mealy, endings: Endings, budget: Budget, *, positions: bool, most: int) -> int:
    """No program is shallower, and `most` is known to be enough.

    Without positions or a domain, an answer of 0 or 1 is enough too.
    """
    if positions:
        is_deep = most > 1 and _order_outlasts_positions(table, budget)
        return 2 if is_deep else int(_needs_more_than_a_clock(table, budget))
    for row in table.targets if most > 1 else ():
        budget.check()
        for x, y in combinations(range(table.width), 2):
            if endings.tell_apart(table.targets[row[x]][y], table.targets[row[y]][x]):
                return 2
    return int(_has_conflict(table, set(range(len(table)))))


def _has_conflict(table: Mealy, states: set[int]) -> bool:
    return any(
        len({*labels} - {OUTSIDE}) > 1 for labels in zip(*map(table.accepts.__getitem__, states), strict=True)
    )


def _needs_more_than_a_clock(table: Mealy, budget: Budget) -> bool:
    """Whether one token gets different labels at positions that are as good as equal modulo anything."""
    levels, period = _levels({0}, lambda states: {t for s in states for t in table.targets[s]}, budget)
    return any(_has_conflict(table, set().union(*levels[start::period])) for start in range(period))


def _order_outlasts_positions(table: Mealy, budget: Budget) -> bool:
    """Whether swapping two tokens whose distance every period divides can matter past every window."""
    targets = table.targets

    def step(pairs: frozenset[Pair]) -> set[Pair]:
        return {pair for p, q in pairs for pair in zip(targets[p], targets[q], strict=True)}

    for x, y in combinations(range(table.width), 2):
        levels, period = _levels({(row[x], row[y]) for row in targets}, step, budget)
        if not period:
            return False
        # Level n is at distance n + 1.
        apart = next(pairs for n, pairs in reversed(list(enumerate(levels))) if (n + 1) % period == 0)
        levels, period = _levels({(targets[p][y], targets[q][x]) for p, q in apart}, step, budget)
        lasting = set().union(*levels[len(levels) - period :])
        if any(any(map(conflict, table.accepts[p], table.accepts[q])) for p, q in lasting):
            return True
    return False


def _levels(
    first: set[Member], step: Callable[[frozenset[Member]], set[Member]], budget: Budget
) -> tuple[list[frozenset[Member]], int]:
    """The sets that `step` makes in turn, and how many of the last ones repeat: 0 if that is not known."""
    places: dict[frozenset[Member], int] = {}
    level, members = frozenset(first), 0
    while level not in places:
        budget.check()
        places[level], members = len(places), members + len(level)
        if members > _MOST_MEMBERS:
            return [], 0
        level = frozenset(step(level))
    return list(places), len(places) - places[level]

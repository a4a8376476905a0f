"""Runs the searches for sights and for evidence side by side, for all the components that need them."""

from collections.abc import Callable, Generator
from heapq import heappop, heappush

from crasp.automata.definability import Analysis
from crasp.automata.positions.actions import Actions
from crasp.automata.positions.pieces import stall_of_pieces
from crasp.automata.positions.product import Sight
from crasp.automata.positions.sights import cheapest_sight, window_alone
from crasp.automata.stalls import Stall
from crasp.budget import Budget
from crasp.errors import LimitError

MAX_POSITION_STEPS = 20_000_000


def sights_or_stalls(
    analysis: Analysis, matters: Callable[[Stall], bool], budget: Budget
) -> dict[int, Sight] | list[Stall]:
    """A sight for the place of each component that is not split; or else stalls, last the one that matters.

    The search that has cost least goes on, so the answer does not depend on the machine's speed.
    """
    sights: dict[int, Sight] = {}
    stalls: dict[int, Stall] = {}
    searches: list[tuple[int, Generator[int, None, Sight | Stall | None]]] = []
    for place, component in enumerate(analysis.components):
        if not component.is_split:

            def is_wanted(stall: Stall, place: int = place) -> bool:
                stalls.setdefault(place, stall)
                return matters(stall)

            actions = Actions(analysis.table, component.states)
            kinds = (
                window_alone(actions),
                stall_of_pieces(actions, is_wanted, budget),
                cheapest_sight(actions, budget),
            )
            searches += [(place, search) for search in kinds]

    waiting = [(0, number) for number in range(len(searches))]
    while waiting:
        cost, number = heappop(waiting)
        place, search = searches[number]
        # A stall that does not matter still rules out every sight. Looking for another is only a last hope.
        is_hopeless = place in stalls and (number % 3 != 1 or cost > MAX_POSITION_STEPS // 100)
        if place in sights or is_hopeless or cost > MAX_POSITION_STEPS:
            continue
        budget.check()
        try:
            heappush(waiting, (cost + next(search), number))
        except StopIteration as end:
            if isinstance(end.value, Stall):
                return [end.value]
            if end.value is not None:
                sights[place] = end.value
        except LimitError:
            continue
    if not stalls and len(sights) < len(searches) // 3:
        raise LimitError(
            f"the search for a window and a period is past the limit of {MAX_POSITION_STEPS:,} steps"
        )
    return list(stalls.values()) or sights

"""Searches for a window and a period with which counts split a component.

Like the search for evidence, each is a generator that yields the cost of its next piece of work.
"""

from collections.abc import Generator
from heapq import heappop, heappush

from crasp.automata.definability import split_by_views
from crasp.automata.positions.actions import Actions, splitting_cost
from crasp.automata.positions.product import Codes, Memory, Sight, ambiguous_words, joined
from crasp.budget import Budget

# The shortest words show nearly all cycles, and multiples of the period make up for the rest.
_WORDS_FOR_PERIOD = 24
# A state of a product costs about as much as following this many states along one token.
_COST_OF_A_VIEW = 30


def window_alone(actions: Actions) -> Generator[int, None, Sight | None]:
    """The window that tells the state without any count, if there is one."""
    level, earlier = frozenset([frozenset(range(actions.exit))]), set()
    while level not in earlier:
        earlier.add(level)
        yield sum(map(len, level)) * len(actions.columns)
        ends = (
            frozenset(map(column.__getitem__, states)) - {actions.exit}
            for states in level
            for column in actions.columns
        )
        level = frozenset(states for states in ends if len(states) > 1)
        if not level:
            return Sight(len(earlier), 1)
    return None


def cheapest_sight(actions: Actions, budget: Budget) -> Generator[int, None, Sight]:
    """Tries windows and periods in the order of their products' sizes."""
    size = actions.exit * len(actions.columns)
    yield _WORDS_FOR_PERIOD * size
    least = actions.least_period(_WORDS_FOR_PERIOD)
    lengths = ambiguous_words(actions, budget)
    # The ambiguous words that are shorter than each window.
    shorter: list[frozenset[Codes]] = [frozenset()]
    waiting = [(least, Sight(0, least))]
    tried = set()
    while True:
        cost, sight = heappop(waiting)
        if sight in tried:
            continue
        tried.add(sight)
        window, period = sight
        if sight != (0, 1):
            # A clock that follows the state adds nothing, so the size is known only afterwards.
            yield _COST_OF_A_VIEW * cost * len(actions.columns)
            memories = [Memory(shorter[window], period)] * actions.exit + [Memory()]
            product, views = joined(actions.table, memories, budget)
            # The copies of the component differ only by a shift of the clock, so any one decides.
            states = [part for part in product.components() if views[part[0]].state != actions.exit][-1]
            yield splitting_cost(len(states), len({views[state][1:] for state in states}), product.width)
            if split_by_views(product, states, views, budget).is_split:
                return sight
        if window + 1 == len(shorter) and (words := next(lengths, None)):
            shorter.append(shorter[-1].union(words))
        for wider in Sight(window + 1, period), Sight(window, period + least):
            if wider.window < len(shorter):
                contexts = 1 + len(shorter[wider.window]) * max(1, len(actions.columns) - 1)
                # Longer periods seldom help where the least one does not.
                heappush(waiting, (contexts * wider.period * (wider.period // least), wider))

"""One round's guesses: list features, solve for constants, grow events, and join them in decision lists."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from crasp.budget import Budget
from crasp.enumeration.classes import ProgramClass
from crasp.learner.evidence.teacher import Teacher
from crasp.learner.guessing.constants import add_solved, fitted_sums
from crasp.learner.guessing.decision_lists import DecisionList, ListSearch
from crasp.learner.guessing.events import grow_events, telling_counts
from crasp.learner.guessing.features import FeatureSet
from crasp.logic.formula import Formula


class Effort(NamedTuple):
    """How many features a round lists, how wide its beams are, what a hint costs, and its largest guess."""

    features: int
    width: int
    hint_cost: int
    largest: float


# Cheap hints lead deep around the last guess, and dear ones leave room for a fresh start.
EFFORTS = (
    Effort(150, 2, 1, 40),
    Effort(600, 4, 1, 60),
    Effort(1500, 6, 3, 80),
    Effort(1500, 6, 1, 100),
    Effort(4000, 9, 3, 150),
    Effort(4000, 9, 1, inf),
    Effort(10_000, 12, 4, inf),
    Effort(10_000, 12, 1, inf),
)

# On a longer working set each feature costs more, so fewer are listed, though always a few.
_FULL_EFFORT_POSITIONS, _FEWEST_FEATURES = 12_000, 12
# The second pass is made for two subsets of the examples, so it takes only the cheapest sums.
_SUMS_SOLVED_AGAIN = 32


def guess_lists(
    teacher: Teacher,
    program_class: ProgramClass,
    hinted: Sequence[Formula],
    effort: Effort,
    largest: float,
    budget: Budget,
) -> tuple[ListSearch, list[DecisionList], DecisionList]:
    """The search that was used, the lists up to size `largest` that fit the working set, and the best start
    of a list, whatever its errors. `hinted` are the subformulas of earlier guesses that count as cheap."""
    working_set = teacher.working_set()
    share = min(1, _FULL_EFFORT_POSITIONS / len(working_set.tape))
    limit = max(_FEWEST_FEATURES, int(effort.features * share))
    features = FeatureSet(working_set.tape, program_class, budget)
    hints = [features.known(hint) for hint in hinted]
    features.grow(limit, hints, effort.hint_cost)
    for feature in features.enumerated:
        features.add_wrapped(feature)
    grow_events(features, working_set, effort.width)
    sums = [*fitted_sums(features, working_set, hints), *features.sums]
    events = [*add_solved(features, working_set, sums, 2 * limit)[:limit], *features.enumerated[: limit // 2]]
    if effort.width > 2:
        distances = range(1, min(working_set.tape.places.max() + 1, limit // len(working_set.tape.tokens)))
        for feature in (*features.shifted(features.tokens, distances), *features.periods(range(limit // 32))):
            features.add(feature)
        add_solved(features, working_set, telling_counts(features, working_set, events, effort.width), 0)

    def searched() -> tuple[ListSearch, list[DecisionList], DecisionList]:
        search = ListSearch(features, working_set, teacher.rng)
        return search, *search.lists(teacher.allowance(search.examples), effort.width, largest)

    search, lists, lead = searched()
    if effort.width <= 2 or (lists and not lead.rules[1:]):
        return search, lists, lead
    # Weights, constants and events show more clearly once other rules have taken their examples.
    for rest in lead.residues(working_set):
        grow_events(features, rest, effort.width // 3)
        add_solved(features, rest, [*fitted_sums(features, rest, hints), *sums[:_SUMS_SOLVED_AGAIN]], 0)
        add_solved(features, rest, telling_counts(features, rest, events[: limit // 2], effort.width // 2), 0)
    return searched()

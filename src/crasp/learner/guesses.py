"""One round's guesses: enumerate parts, solve for constants, grow events, and cover the lesson with them."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from crasp.budget import Budget
from crasp.enumeration.classes import ProgramClass
from crasp.learner.constants import add_solved, fitted_sums
from crasp.learner.decision_lists import Cover, Draft
from crasp.learner.events import grow_events, telling_counts
from crasp.learner.parts import Parts
from crasp.learner.teacher import Teacher
from crasp.logic.formula import Formula


class Effort(NamedTuple):
    """How many parts a round enumerates, how wide its beams are, what a hint costs, and its largest guess."""

    parts: int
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

_FULL_EFFORT_POSITIONS = 12_000
_FEWEST_PARTS = 12
_SUMS_SOLVED_AGAIN = 32
_MOST_CASES = 4


def compose(
    teacher: Teacher,
    program_class: ProgramClass,
    hinted: Sequence[Formula],
    effort: Effort,
    largest: float,
    budget: Budget,
) -> tuple[Cover, list[Draft], Draft]:
    """A cover of the teacher's lesson, its lists up to size `largest` that fit, and its best list."""
    lesson = teacher.lesson()
    share = min(1, _FULL_EFFORT_POSITIONS / len(lesson.tape))
    limit = max(_FEWEST_PARTS, int(effort.parts * share))
    parts = Parts(lesson.tape, program_class, budget)
    hints = [parts.known(hint) for hint in hinted]
    parts.grow(limit, hints, effort.hint_cost)
    for part in parts.enumerated:
        parts.add_wrapped(part)
    grow_events(parts, lesson, effort.width)
    sums = [*fitted_sums(parts, lesson, hints), *parts.sums]
    events = [*add_solved(parts, lesson, sums, 2 * limit)[:limit], *parts.enumerated[: limit // 2]]
    if effort.width > 2:
        distances = range(1, min(lesson.tape.places.max() + 1, limit // len(lesson.tape.tokens)))
        for part in (*parts.shifted(parts.tokens, distances), *parts.periods(range(limit // 32))):
            parts.add(part)
        add_solved(parts, lesson, telling_counts(parts, lesson, events, effort.width), 0)

    def covered() -> tuple[Cover, list[Draft], Draft]:
        cover = Cover(parts, lesson, teacher.rng)
        return cover, *cover.lists(teacher.allowance(cover.examples), effort.width, largest)

    cover, lists, lead = covered()
    if effort.width <= 2 or (lists and not lead.rules[1:]):
        return cover, lists, lead
    # Weights, constants and events show more clearly once other rules have taken their examples.
    cases = [lesson.only(token.truth) for token in parts.tokens[: _MOST_CASES * (effort.width > 4)]]
    for rest in [*lead.residues(lesson), *cases]:
        grow_events(parts, rest, effort.width // 3)
        add_solved(parts, rest, [*fitted_sums(parts, rest, hints), *sums[:_SUMS_SOLVED_AGAIN]], 0)
    for rest in lead.residues(lesson):
        add_solved(parts, rest, telling_counts(parts, rest, events[: limit // 2], effort.width // 2), 0)
    return covered()

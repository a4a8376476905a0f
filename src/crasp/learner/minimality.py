"""Settling, by the complete enumeration, whether a smaller program would do."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crasp.budget import Budget, Progress
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.fitting import Fit, smallest_fitting
from crasp.learner.evidence.angluin import Codes
from crasp.learner.evidence.labelled_tape import UNLABELLED, LabelledTape
from crasp.learner.evidence.teacher import Teacher

# Past this length only prefixes next to a change of label are taken, up to so many tokens in all.
_EVERY_PREFIX_UP_TO, _LONG_PREFIX_TOKENS = 64, 1 << 22


def smallest_confirmed(
    teacher: Teacher, program_class: ProgramClass, size: int | None, budget: Budget, progress: Progress | None
) -> Fit:
    """The smallest right answer of the class up to `size`, if there is one and the budget lasts.

    What fails on some of the labels fails on all of them, so `covered` is proved from the working set alone.
    """
    smaller = replace(program_class, size=size)
    labelled = list(_labelled(teacher.known, budget)) if teacher.errors else []
    covered = 0
    while True:
        known = len(labelled)
        if not teacher.errors:
            labelled = list(dict.fromkeys([*labelled, *_labelled(teacher.working_set(), budget)]))
        fit = smallest_fitting(
            smaller, teacher.tokens, labelled, budget, errors=teacher.errors, progress=progress
        )
        covered = max(covered, fit.covered)
        verdict = None if fit.formula is None else teacher.confirms(fit.formula, budget)
        if verdict is not False or len(labelled) == known:
            return Fit(fit.formula if verdict else None, covered)


def _labelled(examples: LabelledTape, budget: Budget) -> Iterator[tuple[Codes, bool]]:
    """Each labelled prefix as a word. Long ones cost the square of their length, so only some are taken."""
    labels, places = examples.labels, examples.tape.places
    is_telling = (labels != np.roll(labels, 1)) | (labels != np.roll(labels, -1))
    short = np.flatnonzero((labels != UNLABELLED) & (places < _EVERY_PREFIX_UP_TO))
    long = np.flatnonzero((labels != UNLABELLED) & (places >= _EVERY_PREFIX_UP_TO) & is_telling)
    for codes, marks in examples.prefixes([*short, *long[np.cumsum(places[long]) <= _LONG_PREFIX_TOKENS]]):
        budget.check()
        yield tuple(codes.tolist()), bool(marks[-1])

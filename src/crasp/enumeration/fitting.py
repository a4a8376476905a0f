"""The smallest program of a class that fits labelled words."""

from collections.abc import Iterable
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from crasp.budget import Budget, OutOfBudget, Progress
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.labels import LabelFilter
from crasp.enumeration.listing import Enumeration
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import Formula


class Fit(NamedTuple):
    """No program of the class that has size `covered` or less fits, so a `formula` one larger is minimal."""

    formula: Formula | None
    covered: int


def smallest_fitting(
    program_class: ProgramClass,
    tokens: Tokens,
    labelled: Iterable[tuple[tuple[int, ...], bool]],
    budget: Budget,
    *,
    errors: int = 0,
    progress: Progress | None = None,
) -> Fit:
    """The smallest program of the class that gets at most `errors` of the labelled words wrong.

    Words are non-empty tuples of token codes. When the budget runs out, the formula is None.
    """
    covered = 0
    with suppress(OutOfBudget):
        labels = LabelFilter.of(labelled, budget.check)
        # A screen allows no mistakes.
        keep, words = partial(labels.fitting, errors=errors), [] if errors else labels.words
        enumeration = Enumeration(program_class, tokens, budget, progress)
        is_complete = True
        for size in range(1, enumeration.last_size + 1):
            with closing(enumeration.of_size(size, keep, words)) as batches:
                for batch in batches:
                    for formula in batch.formulas():
                        if formula in program_class:
                            return Fit(formula, covered)
                        # It may stand for a larger program that is in the class.
                        is_complete = False
            covered += is_complete
    return Fit(None, covered)

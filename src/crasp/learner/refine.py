"""Local search: replacing one subformula at a time, to make a formula smaller or to mend its mistakes."""

from collections.abc import Callable, Iterator

import numpy as np

from crasp.budget import Budget
from crasp.enumeration.classes import ProgramClass
from crasp.learner.replacements import (
    MEASURED_PER_SUBFORMULA,
    THOROUGH_POOL,
    Context,
    Pool,
    replaced,
)
from crasp.learner.sample import Sample
from crasp.learner.spelling import size_of, tidy
from crasp.logic.formula import Formula

_ALWAYS_TIDIED = 48
SIZE_PER_MISTAKE = 1.5


def refinements(
    formula: Formula,
    sample: Sample,
    program_class: ProgramClass,
    budget: Budget,
    *,
    approves: Callable[[Formula], bool] | None = None,
) -> Iterator[Formula]:
    """Ever better formulas of the class.

    With `approves`, each is smaller, makes no more mistakes on the sample, and is approved. Without, each
    is better by its size and mistakes together.
    """
    tape = sample.tape

    def polished(rough: Formula) -> Formula:
        return tidy(rough, tape.tokens, counting=program_class.fragment != "tl")

    def score(size: float, mistakes: float) -> float:
        if approves is None:
            return size + SIZE_PER_MISTAKE * mistakes
        return size if mistakes <= context.mistakes else np.inf

    context = Context(formula, sample)
    is_thorough = approves is None
    while True:
        start = formula
        pool = Pool(context, program_class, budget, THOROUGH_POOL if is_thorough else 0)
        tried: set[Formula] = set()
        while (node := next((n for n in reversed(context.truths) if n not in tried), None)) is not None:
            budget.check()
            tried.add(node)
            best = score(size_of(formula), context.mistakes)
            ranked = pool.replacements(node, context, score, may_grow=approves is None)
            for mistakes, part in ranked[:MEASURED_PER_SUBFORMULA]:
                changed = replaced(formula, node, part.build())
                if size_of(formula) > _ALWAYS_TIDIED and score(size_of(changed), mistakes) >= best:
                    continue
                changed = polished(changed)
                if (
                    score(size_of(changed), mistakes) < best
                    and changed in program_class
                    and (approves is None or approves(changed))
                ):
                    formula, context = changed, context.moved(changed, sample)
                    yield formula
                    break
        if formula is start and is_thorough:
            return
        is_thorough = is_thorough or formula is start

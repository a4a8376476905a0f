"""Mending a guess that gets some labels wrong, by replacing one subformula at a time."""

from crasp.budget import Budget
from crasp.enumeration.classes import ProgramClass
from crasp.learner.editing.substitutes import (
    BUILT_PER_SUBFORMULA,
    TIDIED_SIZE,
    EvaluatedFormula,
    Substitutes,
    replaced,
)
from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.spelling.tidying import size_of, tidy
from crasp.logic.formula import Formula


def badness(size: float, mistakes: float) -> float:
    """The smallest change, `&& "a"`, adds 2 to the size: it pays if it mends two mistakes, but not one."""
    return size + 1.5 * mistakes


def mended(formula: Formula, examples: LabelledTape, program_class: ProgramClass, budget: Budget) -> Formula:
    """The formula after every replacement that lowers its `badness` and keeps it in the class."""
    evaluated, start = EvaluatedFormula(formula, examples), None
    while formula is not start:
        start, substitutes = formula, Substitutes(evaluated, program_class, budget, is_thorough=True)
        tried: set[Formula] = set()
        while (node := evaluated.highest_besides(tried)) is not None:
            budget.check()
            tried.add(node)
            current = badness(size_of(formula), evaluated.mistakes)
            ranked = substitutes.ranked(node, evaluated, badness, may_grow=True)
            for mistakes, feature in ranked[:BUILT_PER_SUBFORMULA]:
                changed = replaced(formula, node, feature.build())
                if size_of(formula) <= TIDIED_SIZE or badness(size_of(changed), mistakes) < current:
                    changed = tidy(changed, examples.tape.tokens, counting=program_class.fragment != "tl")
                if badness(size_of(changed), mistakes) < current and changed in program_class:
                    formula, evaluated = changed, evaluated.moved(changed, examples)
                    break
    return formula

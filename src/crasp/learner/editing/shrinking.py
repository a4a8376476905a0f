"""Shrinking a formula that is right, in sweeps: each tries to replace every subformula, from the output down.

Whatever reads the whole formula costs its size, so a replacement passes three checks, each dearer than the
last: the working set, all known labels, and a proof.
"""

from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from math import inf
from typing import NamedTuple

from crasp.budget import Budget
from crasp.enumeration.classes import ProgramClass
from crasp.learner.editing.substitutes import (
    BUILT_PER_SUBFORMULA,
    TIDIED_SIZE,
    EvaluatedFormula,
    Substitutes,
    replaced,
)
from crasp.learner.evidence.tape import subformulas
from crasp.learner.evidence.teacher import Teacher
from crasp.learner.spelling.tidying import size_of, tidy
from crasp.logic.formula import Formula

# A change that shows this many counting operators higher up nearly always shows in the output too, but
# perhaps only on words that no labelled holds.
_HORIZON = 4


class _Replacement(NamedTuple):
    changed: Formula
    result: Formula


class Shrinker:
    """`proved` is the last formula that `confirms` has accepted.

    Steps are proved in batches, which double for as long as the proofs succeed.
    """

    def __init__(
        self,
        formula: Formula,
        teacher: Teacher,
        program_class: ProgramClass,
        budget: Budget,
        confirms: Callable[[Formula], bool | None],
    ) -> None:
        self.proved = formula
        self._teacher, self._class, self._budget, self._confirms = teacher, program_class, budget, confirms
        self._known = EvaluatedFormula(formula, teacher.known, _HORIZON)
        self._steps: list[_Replacement] = []
        self._tried: set[Formula] = set()
        self._batch = 1

    def run(self) -> None:
        """Goes on until a thorough sweep gains nothing."""
        is_thorough = False
        while True:
            start = self.proved
            self._sweep(is_thorough=is_thorough)
            if self._take(self.proved, self._tidy(self.proved)):
                self._prove()
            if self.proved is start and is_thorough:
                return
            is_thorough = is_thorough or self.proved is start

    @property
    def _formula(self) -> Formula:
        return self._steps[-1].result if self._steps else self.proved

    def _tidy(self, formula: Formula) -> Formula:
        return tidy(formula, self._teacher.tokens, counting=self._class.fragment != "tl")

    def _sweep(self, *, is_thorough: bool) -> None:
        self._tried.clear()
        evaluated = EvaluatedFormula(self.proved, self._teacher.working_set(), _HORIZON)
        substitutes = Substitutes(evaluated, self._class, self._budget, is_thorough=is_thorough)
        while True:
            self._budget.check()
            evaluated = evaluated.moved(self._formula, evaluated.examples)
            node = evaluated.highest_besides(self._tried)
            if node is None and not self._steps:
                return
            if node is not None:
                self._tried.add(node)
                for other in islice(self._replacements(node, evaluated, substitutes), BUILT_PER_SUBFORMULA):
                    result = replaced(self._formula, node, other)
                    if self._take(node, self._tidy(result) if size_of(result) <= TIDIED_SIZE else result):
                        # All above the change is new, but trying it again can wait for the next sweep.
                        self._tried |= set(subformulas(self._formula)) - evaluated.truths.keys()
                        break
            if node is None or len(self._steps) >= self._batch:
                self._prove()

    def _replacements(
        self, node: Formula, evaluated: EvaluatedFormula, substitutes: Substitutes
    ) -> Iterator[Formula]:
        """Those that the working set suggests, and that all known labels allow."""

        def score(size: float, mistakes: float) -> float:
            return size if mistakes <= evaluated.mistakes else inf

        above = None
        for _, part in substitutes.ranked(node, evaluated, score, may_grow=False)[: 4 * BUILT_PER_SUBFORMULA]:
            self._budget.check()
            known = self._known = self._known.moved(self._formula, self._teacher.known)
            other, above = part.build(), above or known.above(node)
            if known.mistakes_with(node, known.truth_of(other), above) <= self._teacher.errors:
                yield other

    def _take(self, node: Formula, result: Formula) -> bool:
        is_gain = size_of(result) < size_of(self._formula) and result in self._class
        if is_gain:
            self._steps.append(_Replacement(node, result))
        return is_gain

    def _prove(self) -> None:
        """Proves the steps so far, or takes back those that are in doubt."""
        steps = self._steps
        verdict = self._confirms(self._formula)
        if verdict:
            self.proved, self._steps, self._batch = self._formula, [], 2 * self._batch
            return
        kept = [] if verdict is None else [*takewhile(lambda s: self._teacher.fits(s.result), steps[:-1])]
        if verdict is False or len(steps) > 1:
            self._tried -= {step.changed for step in steps[len(kept) :]}
        self._steps, self._batch = kept, 1

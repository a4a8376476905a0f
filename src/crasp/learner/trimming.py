"""Shrinking a large formula that is right, in sweeps from its output down.

Whatever reads the whole formula costs its size, so a change is first judged where it is made.
"""

from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from math import inf
from typing import NamedTuple

from crasp.budget import Budget
from crasp.enumeration.classes import ProgramClass
from crasp.learner.replacements import (
    MEASURED_PER_SUBFORMULA,
    THOROUGH_POOL,
    Context,
    Pool,
    replaced,
)
from crasp.learner.spelling import size_of
from crasp.learner.tape import subformulas
from crasp.learner.teacher import Teacher
from crasp.logic.formula import Formula

# A change that shows this many counting operators higher up nearly always shows in the output too, but
# perhaps only on words that no sample holds.
_HORIZON = 4
_CHECKED_PER_SUBFORMULA = 16
_SHOWN_PER_SWEEP = 8


class _Step(NamedTuple):
    changed: Formula
    result: Formula


class Trimming:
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
        self._known = Context(formula, teacher.known, _HORIZON)
        self._steps: list[_Step] = []
        self._tried: set[Formula] = set()
        self._batch = 1
        # What only labels outside the lesson ruled out. Its mistakes join the lesson of the next sweep.
        self._misleading: list[tuple[Formula, Formula]] = []

    def run(self, tidy: Callable[[Formula], Formula], small: float) -> None:
        """Goes on until a thorough sweep gains nothing, or the size is `small`."""
        is_thorough = False
        while size_of(start := self.proved) > small:
            self._sweep(THOROUGH_POOL if is_thorough else 0, small)
            if self._take(self.proved, tidy(self.proved)):
                self._prove()
            if self.proved is start and is_thorough:
                return
            is_thorough = is_thorough or self.proved is start

    @property
    def _formula(self) -> Formula:
        return self._steps[-1].result if self._steps else self.proved

    def _sweep(self, pool_size: int, small: float) -> None:
        self._tried.clear()
        for old, new in self._misleading[:: 1 + len(self._misleading) // _SHOWN_PER_SWEEP]:
            self._teacher.fits(replaced(self.proved, old, new))
        self._misleading.clear()
        lesson = Context(self.proved, self._teacher.lesson(), _HORIZON)
        pool = Pool(lesson, self._class, self._budget, pool_size)
        while size_of(self.proved) > small:
            self._budget.check()
            lesson = lesson.moved(self._formula, lesson.sample)
            node = next((node for node in reversed(lesson.truths) if node not in self._tried), None)
            if node is None and not self._steps:
                return
            if node is not None:
                self._tried.add(node)
                for other in islice(self._replacements(node, lesson, pool), MEASURED_PER_SUBFORMULA):
                    if self._take(node, replaced(self._formula, node, other)):
                        # All above the change is new, but trying it again can wait for the next sweep.
                        self._tried |= set(subformulas(self._formula)) - lesson.truths.keys()
                        break
            if node is None or len(self._steps) >= self._batch:
                self._prove()

    def _replacements(self, node: Formula, lesson: Context, pool: Pool) -> Iterator[Formula]:
        """Those that the lesson suggests, and that all known labels allow."""

        def score(size: float, mistakes: float) -> float:
            return size if mistakes <= lesson.mistakes else inf

        above = None
        for _, part in pool.replacements(node, lesson, score, may_grow=False)[:_CHECKED_PER_SUBFORMULA]:
            self._budget.check()
            known = self._known = self._known.moved(self._formula, self._teacher.known)
            other, above = part.build(), above or known.above(node)
            if known.mistakes_with(node, known.truth_of(other), above) <= self._teacher.errors:
                yield other
            else:
                self._misleading.append((node, other))

    def _take(self, node: Formula, result: Formula) -> bool:
        is_gain = size_of(result) < size_of(self._formula) and result in self._class
        if is_gain:
            self._steps.append(_Step(node, result))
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

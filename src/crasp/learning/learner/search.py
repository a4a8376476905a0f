"""The rounds of the search: enumerate parts, compose them, mend or shrink the result, and ask the teacher."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import NamedTuple

from crasp.automata.regular import Regular
from crasp.budget import Budget, OutOfBudget
from crasp.errors import LimitError, UnsupportedError
from crasp.learning.classes import ProgramClass
from crasp.learning.learner.constants import solved_conditions
from crasp.learning.learner.cover import Cover
from crasp.learning.learner.events import grow_events
from crasp.learning.learner.parts import Parts
from crasp.learning.learner.refine import refinements
from crasp.learning.learner.spelling import size_of, tidy
from crasp.learning.learner.tape import subformulas
from crasp.learning.learner.teacher import Teacher
from crasp.logic.alphabet import closed_alphabet
from crasp.logic.desugar import without_conditionals
from crasp.logic.formula import Formula, Op

Progress = Callable[[str, float, float | None], None]


class _Effort(NamedTuple):
    """How many parts a round enumerates, how wide its beam is, what a hint costs, and its largest guess."""

    parts: int
    width: int
    hint_cost: int
    largest: float


_EFFORTS = (
    _Effort(150, 2, 1, 40),
    _Effort(600, 4, 1, 60),
    _Effort(2000, 6, 3, 80),
    _Effort(2000, 6, 1, 100),
    _Effort(5000, 9, 3, 150),
    _Effort(5000, 9, 1, inf),
    _Effort(12000, 12, 4, inf),
    _Effort(12000, 12, 1, inf),
)
_AUTOMATON_LEVEL = 2
_FULL_EFFORT_POSITIONS = 12_000
_MOST_HINTS = 24
_SHRINKING_RETRIES = 6
# One more round without a smaller answer is spent for each so much of its size.
_SIZE_PER_IDLE_ROUND = 12


class Search:
    """`best` is the smallest confirmed formula so far, whatever the class's limit on size.

    `closest` is the best by size and mistakes together of those that do not fit.
    """

    def __init__(
        self, teacher: Teacher, program_class: ProgramClass, budget: Budget, progress: Progress | None = None
    ) -> None:
        self.teacher = teacher
        self.program_class = replace(program_class, size=None)
        self.budget = budget
        self.best: Formula | None = None
        self.closest: Formula | None = None
        self.undefinable = False
        self._progress = progress
        self._hints: list[Formula] = []

    @property
    def size(self) -> float:
        return inf if self.best is None else size_of(self.best)

    def run(self, *, persist: bool) -> None:
        """Goes on until more rounds seem idle. With `persist`, it never gives up while it has no answer."""
        level, idle, has_tried_automaton = 0.0, 0, False
        while self.best is None or idle < min(self.size // _SIZE_PER_IDLE_ROUND, len(_EFFORTS)):
            if level >= len(_EFFORTS):
                if self.best is not None or self.undefinable or not persist:
                    return
                level = 2.0
            size = self.size
            self.report()
            if level >= _AUTOMATON_LEVEL and not has_tried_automaton:
                has_tried_automaton = True
                self._try_automaton()
            else:
                # A guess that fitted the lesson shows that this effort may be enough, given more labels.
                level += 0.34 if self._round(_EFFORTS[int(level)]) and self.best is None else 1
            idle = idle + 1 if self.size == size and self.best is not None else 0

    def report(self) -> None:
        if self._progress:
            self._progress("searching" if self.best is None else f"found size {self.size}; shrinking", 0, None)

    def start_from(self, formula: Formula) -> None:
        """Takes a formula that is known to be right, and shrinks it."""
        if formula in self.program_class and size_of(formula) < self.size:
            self.best = formula
        formula = self._tidy(without_conditionals(formula))
        if formula not in self.program_class:
            self._remember([formula])
            return
        self.best = formula if size_of(formula) <= self.size else self.best
        self._shrink(formula, is_right=True)

    def _tidy(self, formula: Formula) -> Formula:
        counting = self.program_class.fragment != "tl" and self.program_class.precision != 0
        return tidy(formula, self.teacher.tokens, counting=counting)

    def _round(self, effort: _Effort) -> bool:
        """Whether a guess fitted the lesson."""
        teacher, lesson = self.teacher, self.teacher.lesson()
        limit = max(20, effort.parts * _FULL_EFFORT_POSITIONS // max(_FULL_EFFORT_POSITIONS, len(lesson.tape)))
        parts = Parts(lesson.tape, self.program_class, self.budget)
        hints = [parts.known(hint) for hint in self._hints]
        parts.grow(limit, hints, effort.hint_cost)
        grow_events(parts, lesson, effort.width, lesson.labelled)
        cover = Cover(parts, solved_conditions(parts, lesson, hints, 2 * limit), lesson, teacher.rng)
        allowance = teacher.allowance(cover.examples)
        guesses, start = cover.lists(allowance, effort.width, min(effort.largest, self.size + 8))
        guesses = [guess for guess in map(self._tidy, guesses) if guess in self.program_class]
        leads = [*guesses[:1], self._tidy(start)]
        fitting = next((guess for guess in guesses if teacher.fits(guess)), None)
        if fitting is None and effort.width > 2:
            rough, _ = cover.lists(allowance + cover.examples // 16, 2, effort.largest / 2)
            leads += map(self._tidy, rough)
            leads.insert(0, self._mend(min(leads, key=self._badness)))
            fitting = leads[0] if leads[0] in self.program_class and teacher.fits(leads[0]) else None
        self._remember([*map(self._tidy, cover.telling(3)), *leads[2::-1]])
        if fitting is not None:
            self._shrink(fitting, is_right=False)
        return bool(guesses) or fitting is not None

    def _badness(self, formula: Formula) -> float:
        return size_of(formula) + 1.5 * self.teacher.mistakes(formula)

    def _mend(self, formula: Formula) -> Formula:
        *_, mended = formula, *refinements(formula, self.teacher.lesson(), self.program_class, self.budget)
        if mended in self.program_class:
            self.closest = min([mended, *[self.closest] * (self.closest is not None)], key=self._badness)
        return mended

    def _remember(self, formulas: list[Formula]) -> None:
        """The parts of good formulas are hints for later rounds, those of the last one first."""
        for formula in formulas:
            found = [part for part in subformulas(formula)[::-1] if part.op not in (Op.TOKEN, Op.BOOL, Op.NOT)]
            fresh = [part for part in found if part in self.program_class][: _MOST_HINTS // 2]
            self._hints = list(dict.fromkeys([*fresh, *self._hints]))[:_MOST_HINTS]

    def _shrink(self, formula: Formula, *, is_right: bool) -> None:
        """Shrinks as far as the known labels allow, and only then asks for a proof, which costs more."""
        teacher = self.teacher
        for _ in range(_SHRINKING_RETRIES):
            *_, small = formula, *self._smaller(formula, teacher.fits)
            self._remember([small])
            if size_of(small) >= self.size:
                return
            verdict = self._confirms(small)
            if verdict or not teacher.fits(formula):
                return
            if verdict is None:
                break
        if is_right or (size_of(formula) < self.size and self._confirms(formula)):
            for _ in self._smaller(formula, lambda step: teacher.fits(step) and bool(self._confirms(step))):
                pass

    def _smaller(self, formula: Formula, approves: Callable[[Formula], bool]):  # type: ignore[no-untyped-def]
        return refinements(formula, self.teacher.lesson(), self.program_class, self.budget, approves=approves)

    def _confirms(self, formula: Formula) -> bool | None:
        seconds = self.budget.seconds_left / 3 if self.best is None else 1 + self.budget.timeout / 60
        verdict = self.teacher.confirms(formula, self.budget.share(seconds))
        if verdict and size_of(formula) < self.size:
            self.best = formula
            self.report()
        return verdict

    def _try_automaton(self) -> None:
        tokens, budget = self.teacher.tokens, self.budget.share(1 + self.budget.timeout / 30)
        with suppress(OutOfBudget, LimitError, UnsupportedError):
            if (table := self.teacher.automaton(budget)) is None:
                return
            codes = {None: 0} | {name: code for code, name in enumerate(tokens)}
            regular = Regular(table, codes, matches_empty=False, alphabet=closed_alphabet(tokens))
            formula = self._tidy(without_conditionals(regular.as_program(tokens, budget).output))
            if formula in self.program_class and self.teacher.fits(formula):
                self._shrink(formula, is_right=False)

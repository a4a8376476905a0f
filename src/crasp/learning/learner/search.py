"""The rounds of the search: enumerate parts, compose them, mend or shrink the result, and ask the teacher."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import NamedTuple

from crasp.automata.construction import build_program
from crasp.automata.definability import analyse
from crasp.budget import Budget, OutOfBudget
from crasp.errors import LimitError
from crasp.learning.classes import ProgramClass
from crasp.learning.enumeration import Progress
from crasp.learning.learner.constants import add_solved, fitted_sums
from crasp.learning.learner.cover import Cover
from crasp.learning.learner.events import grow_events
from crasp.learning.learner.parts import Parts
from crasp.learning.learner.refine import SIZE_PER_MISTAKE, refinements
from crasp.learning.learner.spelling import size_of, tidy
from crasp.learning.learner.tape import subformulas
from crasp.learning.learner.teacher import Teacher
from crasp.logic.desugar import without_conditionals
from crasp.logic.formula import Formula, Op
from crasp.logic.measures import within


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
_OBSTACLES = {
    "full": "needs the fragment full: `crasp define` gives its program",
    "none": "no program defines without ago or period: `crasp define` says why",
}
_AUTOMATON_LEVEL = 2
_FULL_EFFORT_POSITIONS = 12_000
_MOST_HINTS = 24
_RESOLVED_SUMS = 48
_SHRUNK_AT_ONCE = 64
_SHRINKING_RETRIES = 6
# One more round without a smaller answer is spent for each so much of its size.
_SIZE_PER_IDLE_ROUND = 12


class Search:
    """`best` is the smallest confirmed formula so far, whatever the class's limit on size.

    `closest` is the best by size and mistakes together. `obstacle` says why the target's automaton has no
    program in the class, unless `ago` and `period` help.
    """

    def __init__(
        self, teacher: Teacher, program_class: ProgramClass, budget: Budget, progress: Progress | None = None
    ) -> None:
        self.teacher = teacher
        self.program_class = replace(program_class, size=None)
        self.is_counting = program_class.fragment != "tl" and program_class.precision != 0
        self.budget = budget
        self.best: Formula | None = None
        self.closest: Formula | None = None
        self.obstacle: str | None = None
        self._progress = progress or (lambda *_: None)
        self._hints: list[Formula] = []
        self._shrunk: set[Formula] = set()

    @property
    def size(self) -> float:
        return inf if self.best is None else size_of(self.best)

    @property
    def is_hopeless(self) -> bool:
        return self.obstacle is not None and self.program_class.fragment != "extended"

    def offer(self, formula: Formula) -> None:
        """Takes a formula that is known to be right."""
        if (self.best is None or size_of(formula) < self.size) and formula in self.program_class:
            self.best = formula

    def tidy(self, formula: Formula) -> Formula:
        return tidy(formula, self.teacher.tokens, counting=self.is_counting)

    def start_from(self, formula: Formula) -> None:
        """Takes a formula that is known to be right, and works on it as well."""
        self.offer(formula)
        with suppress(LimitError):
            formula = self.tidy(without_conditionals(formula))
            self.offer(formula)
            self._remember([formula])
            if size_of(formula) <= _SHRUNK_AT_ONCE and formula in self.program_class:
                self._shrink(formula, is_right=True)

    def run(self, *, persist: bool) -> None:
        """Goes on until more rounds seem idle. With `persist`, it never gives up while it has no answer."""
        level, idle, has_tried_automaton = 0.0, 0, False
        while idle < min(self.size / _SIZE_PER_IDLE_ROUND - 0.99, len(_EFFORTS)):
            if level >= len(_EFFORTS):
                if self.best is not None or self.obstacle or not persist:
                    return
                level = _AUTOMATON_LEVEL
            size = self.size
            self._progress("searching" if self.best is None else f"found size {size}, going on", 0, None)
            if level >= _AUTOMATON_LEVEL and not has_tried_automaton:
                has_tried_automaton = True
                self._try_automaton()
                if self.is_hopeless:
                    return
            # A guess that fitted the lesson shows that this effort may be enough, given more labels.
            level += 0.34 if self._round(_EFFORTS[int(level)]) and self.best is None else 1
            if level > _AUTOMATON_LEVEL and self.best is not None and self.best not in self._shrunk:
                with suppress(LimitError):
                    self._shrink(self.tidy(without_conditionals(self.best)), is_right=True)
            idle = idle + 1 if self.size == size and self.best is not None else 0

    def _round(self, effort: _Effort) -> bool:
        """Whether a guess fitted the lesson."""
        teacher, lesson = self.teacher, self.teacher.lesson()
        limit = max(
            20, effort.parts * _FULL_EFFORT_POSITIONS // max(_FULL_EFFORT_POSITIONS, len(lesson.tape))
        )
        parts = Parts(lesson.tape, self.program_class, self.budget)
        hints = [parts.known(hint) for hint in self._hints]
        parts.grow(limit, hints, effort.hint_cost)
        for part in parts.enumerated:
            parts.add_wrapped(part)
        grow_events(parts, lesson, effort.width)
        sums = [*fitted_sums(parts, lesson, hints), *parts.sums]
        add_solved(parts, lesson, sums, 2 * limit)
        cover = Cover(parts, lesson, teacher.rng)
        allowance, largest = teacher.allowance(cover.examples), min(effort.largest, self.size + 8)
        lists, lead = cover.lists(allowance, effort.width, largest)
        if effort.width > 2 and lead.rules[1:]:
            # Weights, constants and events show more clearly once other rules have taken their examples.
            for rest in lead.residues(lesson):
                grow_events(parts, rest, effort.width // 2)
                add_solved(parts, rest, [*fitted_sums(parts, rest, hints), *sums[:_RESOLVED_SUMS]], 0)
            cover = Cover(parts, lesson, teacher.rng)
            lists, lead = cover.lists(allowance, effort.width, largest)
        guesses = [guess for draft in lists if (guess := self.tidy(draft.formula())) in self.program_class]
        leads = [*guesses[:1], self.tidy(lead.formula())]
        fitting = next((guess for guess in guesses if teacher.fits(guess)), None)
        if fitting is None or size_of(fitting) > _SHRUNK_AT_ONCE:
            if effort.width > 2:
                rough, _ = cover.lists(allowance + cover.examples // 16, 2, effort.largest / 2)
                leads += (self.tidy(draft.formula()) for draft in rough)
                leads.insert(0, self._mend(min(leads, key=self._badness)))
            if leads[0] in self.program_class and teacher.fits(leads[0]):
                fitting = leads[0]
        for formula in leads:
            if formula in self.program_class:
                self.closest = (
                    formula if self.closest is None else min(self.closest, formula, key=self._badness)
                )
        self._remember([*leads[2::-1], *map(self.tidy, cover.telling(2)), leads[0]])
        if fitting is not None:
            self._shrink(fitting, is_right=False)
        return bool(guesses) or fitting is not None

    def _badness(self, formula: Formula) -> float:
        return size_of(formula) + SIZE_PER_MISTAKE * self.teacher.mistakes(formula)

    def _mend(self, formula: Formula) -> Formula:
        *_, mended = formula, *refinements(formula, self.teacher.lesson(), self.program_class, self.budget)
        return mended

    def _remember(self, formulas: list[Formula]) -> None:
        """The parts of good formulas are hints for later rounds, those of the last one first."""
        for formula in formulas:
            found = [part for part in subformulas(formula) if part.op not in (Op.TOKEN, Op.BOOL, Op.NOT)]
            ends = [*found[: _MOST_HINTS // 3], *found[-_MOST_HINTS // 6 :]]
            fresh = [part for part in ends[::-1] if part in self.program_class]
            self._hints = list(dict.fromkeys([*fresh, *self._hints]))[:_MOST_HINTS]

    def _shrink(self, formula: Formula, *, is_right: bool) -> None:
        """Shrinks as far as the known labels allow, and only then asks for a proof, which costs more."""
        teacher = self.teacher
        if formula in self._shrunk:
            return
        self._shrunk.add(formula)
        if size_of(formula) > _SHRUNK_AT_ONCE and not is_right:
            # Shrinking is slow on a large guess, and most of those are wrong.
            if size_of(formula) >= 2 * self.size or not (is_right := bool(self._confirms(formula))):
                return
        for _ in range(_SHRINKING_RETRIES):
            *_, small = formula, *self._smaller(formula, teacher.fits)
            self._remember([small])
            if size_of(small) >= self.size:
                return
            verdict = self._confirms(small)
            if verdict:
                self._shrunk.add(small)
            if verdict or not teacher.fits(formula):
                return
            if verdict is None:
                break
        if is_right or (size_of(formula) < self.size and self._confirms(formula)):
            self._shrunk.update(self._smaller(formula, lambda step: bool(self._confirms(step))))

    def _smaller(self, formula: Formula, approves: Callable[[Formula], bool]) -> Iterator[Formula]:
        # What is left of the budget must be enough to confirm the result.
        budget = self.budget.share(self.budget.seconds_left / 2)
        with suppress(OutOfBudget):
            yield from refinements(
                formula, self.teacher.lesson(), self.program_class, budget, approves=approves
            )

    def _confirms(self, formula: Formula) -> bool | None:
        seconds = self.budget.seconds_left / 3 if self.best is None else 1 + self.budget.timeout / 60
        verdict = self.teacher.confirms(formula, self.budget.share(seconds))
        if verdict:
            self.offer(formula)
        return verdict

    def _try_automaton(self) -> None:
        budget = self.budget.share(1 + self.budget.timeout / 30)
        with suppress(OutOfBudget, LimitError):
            if (table := self.teacher.automaton(budget)) is None:
                return
            analysis = analyse(table, budget)
            has_signs = within("full", self.program_class.fragment)
            if analysis.fragment == "none" or (analysis.fragment == "full" and not has_signs):
                if self.teacher.proves_automata:
                    self.obstacle = f"the target is a regular language that {_OBSTACLES[analysis.fragment]}"
                return
            program = build_program(analysis, self.teacher.tokens, budget)
            formula = self.tidy(without_conditionals(program.output))
            if size_of(formula) < 4 * self.size and formula in self.program_class:
                self._confirms(formula)

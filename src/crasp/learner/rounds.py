"""The search, in rounds of growing effort: guess, mend the guess, shrink it, and ask the teacher.

A round's *level* is its place in `EFFORTS`. A round is *idle* if it finds nothing smaller.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from math import inf

from crasp.automata.construction import proved_program
from crasp.automata.prediction import Predictor
from crasp.budget import Budget, OutOfBudget, Progress
from crasp.enumeration.classes import ProgramClass
from crasp.errors import LimitError
from crasp.learner.editing.mending import badness, mended
from crasp.learner.editing.shrinking import Shrinker
from crasp.learner.evidence.depth import depth_obstacle
from crasp.learner.evidence.tape import subformulas
from crasp.learner.evidence.teacher import Teacher
from crasp.learner.guessing.guesses import EFFORTS, Effort, guess_lists
from crasp.learner.spelling.tidying import size_of, tidy
from crasp.logic.desugar import without_conditionals
from crasp.logic.formula import Formula, Op
from crasp.logic.measures import within

_OBSTACLES = {
    "full": "needs the fragment full: `crasp define` gives its program",
    "none": "no program defines without ago or period: `crasp define` says why",
    "extended": "no program defines, even with ago and period: `crasp define --positions` says why",
}
# The rounds before this level take a tenth of a second and settle most targets. From here on, dearer things
# are worth their time: an automaton, and shrinking a large formula.
_SERIOUS_LEVEL = 2
# Hints are combined in pairs, so more of them would use up a round's features.
_MOST_HINTS = 24
# Most guesses past this size have learned the working set by heart.
_LARGE_SIZE = 64
# A guess well below this size that fitted the working set is often one counterexample from the answer.
_LIKELY_SIZE = 50
# Each failed proof adds labels. After so many, proving every step is the faster way.
_SHRINKING_RETRIES = 6
# A guess gets at least this long for its proof at first, and longer against a large target.
_FIRST_PROOF_SECONDS, _SIZE_PER_PROOF_SECOND = 0.5, 500
# Up to the small size the enumeration settles the matter. A larger answer is less likely to be the
# smallest, so it gets more idle rounds.
_SMALL_SIZE, _SIZE_PER_IDLE_ROUND, _MOST_IDLE_ROUNDS = 12, 16, 5
# Where the guesses still make so many mistakes, dearer rounds do not catch up with a given formula.
_FAR_OFF_MISTAKES = 200


class Rounds:
    """`best` is the smallest confirmed formula so far, whatever the class's limit on size.

    `closest` is the best by size and mistakes together. `obstacle` says why the target has no program in
    the class, unless `ago` and `period` help. With `is_hopeless` they do not.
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
        self.is_hopeless = False
        self._progress = progress or (lambda *_: None)
        self._start_size = 0.0
        self._hints: list[Formula] = []
        self._shrunk: set[Formula] = set()
        self._undecided: dict[Formula, int] = {}

    @property
    def size(self) -> float:
        return inf if self.best is None else size_of(self.best)

    def unproved(self) -> Formula | None:
        """The smallest guess that was neither confirmed nor refuted."""
        return min(filter(self.teacher.fits, self._undecided), key=size_of, default=None)

    def offer(self, formula: Formula) -> None:
        """Takes a formula that is known to be right."""
        if (self.best is None or size_of(formula) < self.size) and formula in self.program_class:
            self.best = formula

    def tidy(self, formula: Formula) -> Formula:
        return tidy(formula, self.teacher.tokens, counting=self.is_counting)

    def start_from(self, formula: Formula) -> None:
        """Takes a formula that is known to be right, and works on it as well."""
        with suppress(LimitError):
            tidied = self.tidy(without_conditionals(formula))
            # Tidying is sound, so it stands even where `diff` has no answer.
            if tidied is formula or self._confirms(tidied) is not False:
                self.offer(tidied)
            self._remember([tidied])
        self.offer(formula)
        self._start_size = 0 if self.best is None else size_of(formula)
        if self.size <= _LARGE_SIZE:
            self._shrink_best()

    def run(self, *, persist: bool) -> None:
        """Goes on until more rounds seem idle. With `persist`, it never gives up while it has no answer."""
        level, idle, has_tried_automaton = 0.0, 0, False
        while idle < min((self.size - _SMALL_SIZE) / _SIZE_PER_IDLE_ROUND, _MOST_IDLE_ROUNDS):
            if level >= len(EFFORTS):
                if self.best is not None or not persist:
                    break
                level = _SERIOUS_LEVEL
            self._check_depth()
            if self.is_hopeless or (self.best is None and self.teacher.limit):
                return
            persist = persist and not self.obstacle
            size, closest = self.size, self.closest
            self._progress("searching" if self.best is None else f"found size {size}, going on", 0, None)
            if level >= _SERIOUS_LEVEL and not has_tried_automaton and self.size > _LARGE_SIZE / 2:
                has_tried_automaton = True
                self._try_automaton()
                if self.is_hopeless:
                    return
            if self.best in self._shrunk and not idle:
                # Shrinking has been through this answer's parts, which would now only crowd out better ones.
                self._hints.clear()
            # A small guess that fitted the working set shows that this effort may do, given more labels.
            guessed = self._round(EFFORTS[int(level)])
            is_telling = level >= _SERIOUS_LEVEL and self._start_size > 0
            level += min(1, max(0.125, (guessed / _LIKELY_SIZE) ** 2)) if self.best is None else 1
            if self.best is None and level >= 2 * _SERIOUS_LEVEL and (guess := self.unproved()) is not None:
                self._confirms(guess)
            # Later rounds often beat a large answer in less time than it takes to shrink it.
            if is_telling or self.size <= _LARGE_SIZE * max(2, level - 2):
                self._shrink_best()
            if is_telling and 2 * self.size > size and self._is_far_off():
                break
            if self.size < size:
                # The effort so far says little: much of it went into getting the right labels.
                level = min(level, max(1, self.size // _SIZE_PER_IDLE_ROUND))
            is_idle = self.size == size if self.best is not None else self.closest is closest and not persist
            idle = idle + 1 if is_idle else 0
        self._shrink_best()

    def _is_far_off(self) -> bool:
        return self.closest is None or self.teacher.mistakes(self.closest) > _FAR_OFF_MISTAKES

    def _shrink_best(self) -> None:
        if self.best is not None and self.best not in self._shrunk:
            with suppress(LimitError):
                self._shrink(self.tidy(without_conditionals(self.best)), is_right=True)

    def _round(self, effort: Effort) -> float:
        """The size of the smallest guess that fitted the working set."""
        teacher = self.teacher
        largest = min(effort.largest, self.size + 8)
        search, lists, lead = guess_lists(
            teacher, self.program_class, self._hints, effort, largest, self.budget
        )
        allowance = teacher.allowance(search.examples)
        guesses = [guess for draft in lists if (guess := self.tidy(draft.formula())) in self.program_class]
        leads = [*guesses[:1], self.tidy(lead.formula())]
        fitting = next((guess for guess in guesses if teacher.fits(guess)), None)
        if fitting is None or size_of(fitting) > _LARGE_SIZE:
            if effort.width > 2:
                rough, _ = search.lists(allowance + search.examples // 16, 2, effort.largest / 2)
                leads += (self.tidy(draft.formula()) for draft in rough)
                nearest = min(leads, key=self._badness)
                leads.insert(0, mended(nearest, teacher.working_set(), self.program_class, self.budget))
            if leads[0] in self.program_class and teacher.fits(leads[0]):
                fitting = leads[0]
        rivals = [self.closest, *(lead for lead in leads if lead in self.program_class)]
        self.closest = min((rival for rival in rivals if rival is not None), key=self._badness, default=None)
        self._remember([*leads[2::-1], *map(self.tidy, search.telling(2)), leads[0]])
        if fitting is not None:
            self._shrink(fitting, is_right=False)
        return min(map(size_of, guesses if fitting is None else [*guesses, fitting]), default=inf)

    def _badness(self, formula: Formula) -> float:
        return badness(size_of(formula), self.teacher.mistakes(formula))

    def _remember(self, formulas: list[Formula]) -> None:
        """The parts of good formulas are hints for later rounds, those of the last one first."""
        for formula in formulas:
            found = [part for part in subformulas(formula) if part.op not in (Op.TOKEN, Op.BOOL, Op.NOT)]
            ends = [*found[: _MOST_HINTS // 3], *found[-_MOST_HINTS // 6 :]]
            fresh = [part for part in ends[::-1] if part in self.program_class]
            self._hints = list(dict.fromkeys([*fresh, *self._hints]))[:_MOST_HINTS]

    def _shrink(self, formula: Formula, *, is_right: bool) -> None:
        """Shrinks as far as the known labels allow, and only then asks for a proof, which costs more.

        A large formula, or one that the labels keep misleading, is proved first and at every step.
        """
        if formula in self._shrunk:
            return
        self._shrunk.add(formula)
        is_large, small = size_of(formula) > _LARGE_SIZE, None
        for _ in range(0 if is_large else _SHRINKING_RETRIES):
            small = self._smaller(formula, self.teacher.fits, self.budget.share(self.budget.seconds_left / 2))
            if size_of(small) >= self.size:
                return
            verdict = self._confirms(small)
            if verdict:
                self._shrunk.add(small)
            if verdict or not self.teacher.fits(formula):
                return
            if verdict is None:
                self._hints.clear()
                break
        is_promising = formula is not small and size_of(formula) < self.size * (2 if is_large else 1)
        if is_right or (is_promising and self._confirms(formula)):
            self._shrunk.add(self._smaller(formula, self._confirms, self.budget))

    def _smaller(self, formula: Formula, check: Callable[[Formula], bool | None], budget: Budget) -> Formula:
        shrinker = Shrinker(formula, self.teacher, self.program_class, budget, check)
        with suppress(OutOfBudget):
            shrinker.run()
        self._remember([shrinker.proved])
        return shrinker.proved

    def _confirms(self, formula: Formula) -> bool | None:
        """A guess that is hard to decide gets little time at first: another guess may be easy."""
        tries = self._undecided.pop(formula, 0)
        seconds = max(
            _FIRST_PROOF_SECONDS, self.budget.timeout / 100, self._start_size / _SIZE_PER_PROOF_SECOND
        )
        verdict = self.teacher.confirms(formula, self.budget.share(seconds * 3**tries))
        if verdict:
            self.offer(formula)
        elif verdict is None:
            self._undecided[formula] = tries + 1
        return verdict

    def _check_depth(self) -> None:
        depth = self.program_class.depth
        if depth is not None and depth <= 1 and self.teacher.is_exact and self.best is None:
            obstacle = depth_obstacle(self.teacher.known, depth)
            self.obstacle = obstacle or self.obstacle
            self.is_hopeless = bool(obstacle) and (depth == 0 or self.program_class.fragment != "extended")

    def _try_automaton(self) -> None:
        budget = self.budget.share(1 + self.budget.timeout / 30)
        with suppress(OutOfBudget, LimitError):
            if (table := self.teacher.automaton(budget)) is None:
                return
            fragment, predictor = self.program_class.fragment, Predictor(table, self.teacher.tokens, budget)
            found = predictor.with_positions if fragment == "extended" else predictor.without_positions
            if found.fragment == "none" or (found.fragment == "full" and not within("full", fragment)):
                if self.teacher.is_total:
                    obstacle = _OBSTACLES["extended" if fragment == "extended" else found.fragment]
                    self.obstacle, self.is_hopeless = (
                        f"the target is a regular language that {obstacle}",
                        True,
                    )
                return
            program = proved_program(predictor, found)
            formula = self.tidy(without_conditionals(program.output))
            if size_of(formula) < 4 * self.size and formula in self.program_class:
                self._confirms(formula)

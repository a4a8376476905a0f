"""The three ways to learn: from data, from a target's answers, and from a program that may be read."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from crasp.budget import Budget, OutOfBudget, Progress
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.listing import MAX_ENUMERATED_SIZE
from crasp.errors import LimitError, UnsupportedError
from crasp.learner.patches import with_exceptions
from crasp.learner.presenting import readable
from crasp.learner.proof import smallest_confirmed
from crasp.learner.queries import Oracle, QueryTeacher
from crasp.learner.sample import Sample
from crasp.learner.search import Search
from crasp.learner.spelling import size_of
from crasp.learner.teacher import Teacher
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import Formula
from crasp.logic.program import Program
from crasp.machine.reader import Language, program_of

# Unless asked to prove, the enumeration gets this long, and only at sizes that it may finish in that time.
_PROOF_SECONDS = 2.0
_PROVABLE_SIZE = 11
_ALWAYS_COVERED = 6


@dataclass(frozen=True)
class Settings:
    """With `prove`, all the budget may go into showing that no smaller program would do."""

    program_class: ProgramClass
    budget: Budget
    seed: int = 0
    prove: bool = False
    progress: Progress | None = None


@dataclass(frozen=True)
class Outcome:
    """`formula` is a right answer in the class, and none has size `covered` or less.

    Otherwise `reason` says why there is none. `closest` is a small formula that is not known to be right.
    """

    formula: Formula | None
    covered: int
    is_impossible: bool = False
    reason: str | None = None
    closest: Formula | None = None


def from_data(sample: Sample, errors: int, settings: Settings) -> Outcome:
    teacher = Teacher(sample, np.random.default_rng(settings.seed), errors)
    search = Search(teacher, settings.program_class, settings.budget, settings.progress)
    reason = _run(search, settings, persist=False) or "the search found no program that fits"
    closest = search.closest
    if closest is not None and size_of(closest) < search.size:
        patched = with_exceptions(closest, sample, errors, counting=search.is_counting)
        if patched is not None and patched in search.program_class and teacher.fits(patched):
            search.offer(patched)
    return replace(_conclude(search, settings, reason), closest=closest)


def from_queries(oracle: Oracle, tokens: Tokens, settings: Settings, start: Formula | None = None) -> Outcome:
    """`start`, if given, is equivalent to the target."""
    teacher = QueryTeacher(oracle, tokens, np.random.default_rng(settings.seed))
    search = Search(teacher, settings.program_class, settings.budget, settings.progress)
    reason = _run(search, settings, persist=settings.program_class.size is None, start=start)
    if search.best is None and search.is_hopeless:
        return Outcome(None, 0, is_impossible=True, reason=search.obstacle)
    reasons = [
        teacher.limit or reason or "the search found no equivalent program",
        search.obstacle or _suspected_limits(settings.program_class),
    ]
    outcome = _conclude(search, settings, "; ".join(filter(None, reasons)))
    if outcome.formula is None and not teacher.limit and (guess := search.unproved()) is not None:
        doubt = f"this program agrees with every query, but is not proved equivalent: {teacher.doubt}"
        return replace(outcome, reason=doubt, closest=guess)
    return outcome


def from_program(language: Language, tokens: Tokens, settings: Settings) -> Outcome:
    start = None
    with suppress(UnsupportedError, LimitError, OutOfBudget):
        program = program_of(language, tokens, settings.budget.share(settings.budget.timeout / 2))
        # With too many conditionals to expand, a program has no size to improve on.
        start = None if program.measures.size is None else program.output
    return from_queries(Oracle.of(language, tokens), tokens, settings, start)


def equivalent_program(
    target: Language, tokens: Tokens, program_class: ProgramClass, budget: Budget
) -> Program | None:
    """A small program of the class that is proved equivalent to the target, or None if none was found."""
    formula = from_queries(Oracle.of(target, tokens), tokens, Settings(program_class, budget)).formula
    return None if formula is None else readable(formula, tokens)


def _suspected_limits(program_class: ProgramClass) -> str | None:
    limits = {"depth": program_class.depth, "precision": program_class.precision}
    given = [f"{name} {limit}" for name, limit in limits.items() if limit is not None]
    return f"the target may need more than {' or '.join(given)}" if given else None


def _run(search: Search, settings: Settings, *, persist: bool, start: Formula | None = None) -> str | None:
    """Why the search was cut short, if it was."""
    if settings.program_class.size is not None or settings.prove:
        # The enumeration has the last word on these, so it must be left some time.
        search.budget = settings.budget.share(settings.budget.seconds_left / 2)
    try:
        if start is not None:
            search.start_from(start)
        search.run(persist=persist)
    except OutOfBudget as stop:
        return str(stop)
    return None


def _conclude(search: Search, settings: Settings, reason: str) -> Outcome:
    program_class, budget = settings.program_class, settings.budget
    best = search.best if search.best is not None and search.best in program_class else None
    size = program_class.size if best is None else int(min(size_of(best) - 1, MAX_ENUMERATED_SIZE))
    if not (settings.prove or (best is None and size is not None)):
        size = size if size is not None and size <= _PROVABLE_SIZE else _ALWAYS_COVERED
        budget = budget.share(_PROOF_SECONDS)
    covered = 0
    with suppress(OutOfBudget):
        if size != 0:
            smaller, covered = smallest_confirmed(
                search.teacher, program_class, size, budget, settings.progress
            )
            if smaller is not None:
                best = min(
                    [search.tidy(smaller), smaller], key=lambda f: (f not in program_class, size_of(f))
                )
    if best is not None:
        return Outcome(best, covered)
    if covered == program_class.size:
        return Outcome(None, covered, is_impossible=True, reason=f"all {program_class} were tried")
    if search.best is not None:
        reason = f"the smallest program found has size {search.size}, and not all of the class was tried"
    return Outcome(None, covered, reason=reason)

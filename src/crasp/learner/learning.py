"""The three ways to learn: from data, from a target's answers, and from a program that may be read.

Each runs the rounds of the search, and then lets the complete enumeration look for a smaller program.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from crasp.budget import Budget, OutOfBudget, Progress
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.listing import MAX_ENUMERATED_SIZE
from crasp.errors import LimitError, UnsupportedError
from crasp.learner.editing.patches import patched
from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.evidence.queries import Oracle, QueryTeacher
from crasp.learner.evidence.teacher import Teacher
from crasp.learner.minimality import smallest_confirmed
from crasp.learner.rounds import Rounds
from crasp.learner.spelling.readable import readable
from crasp.learner.spelling.tidying import size_of
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import Formula
from crasp.logic.program import Program
from crasp.machine.reader import Language, program_of

# Unless asked to prove, the enumeration gets this long, and only at sizes that it may finish in that time.
_PROOF_SECONDS = 2.0
_PROVABLE_SIZE = 11
_ALWAYS_COVERED = 6


@dataclass(frozen=True)
class LearningOptions:
    """Where to look, and for how long. With `prove`, all of that may go into ruling out smaller programs."""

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


def from_data(examples: LabelledTape, errors: int, options: LearningOptions) -> Outcome:
    """A small formula of the class that gets at most `errors` of the labels wrong."""
    teacher = Teacher(examples, np.random.default_rng(options.seed), errors)
    rounds = Rounds(teacher, options.program_class, options.budget, options.progress)
    reason = _run(rounds, options, persist=False) or "the search found no program that fits"
    _offer_patched(rounds)
    return replace(_conclude(rounds, options, reason), closest=rounds.closest)


def from_queries(
    oracle: Oracle, tokens: Tokens, options: LearningOptions, start: Formula | None = None
) -> Outcome:
    """A small formula of the class that is proved equivalent to the oracle's target, as any `start` is."""
    teacher = QueryTeacher(oracle, tokens, np.random.default_rng(options.seed))
    rounds = Rounds(teacher, options.program_class, options.budget, options.progress)
    reason = _run(rounds, options, persist=options.program_class.size is None, start=start)
    if rounds.best is None and rounds.is_hopeless:
        return Outcome(None, 0, is_impossible=True, reason=rounds.obstacle)
    reasons = [
        teacher.limit or reason or "the search found no equivalent program",
        rounds.obstacle or _suspected_limits(options.program_class),
    ]
    outcome = _conclude(rounds, options, "; ".join(filter(None, reasons)))
    if outcome.formula is None and not teacher.limit and (guess := rounds.unproved()) is not None:
        doubt = f"this program agrees with every query, but is not proved equivalent: {teacher.doubt}"
        return replace(outcome, reason=doubt, closest=guess)
    return outcome


def from_program(language: Language, oracle: Oracle, tokens: Tokens, options: LearningOptions) -> Outcome:
    """As `from_queries`, but starting from the program of the oracle's `language`, if it has one."""
    start = None
    with suppress(UnsupportedError, LimitError, OutOfBudget):
        program = program_of(language, tokens, options.budget.share(options.budget.timeout / 2))
        # With too many conditionals to expand, a program has no size to improve on.
        start = None if program.measures.size is None else program.output
    return from_queries(oracle, tokens, options, start)


def equivalent_program(
    target: Language, tokens: Tokens, program_class: ProgramClass, budget: Budget
) -> Program | None:
    """A small program of the class that is proved equivalent to the target, or None if none was found."""
    formula = from_queries(Oracle.of(target, tokens), tokens, LearningOptions(program_class, budget)).formula
    return None if formula is None else readable(formula, tokens)


def fitting_formula(
    examples: LabelledTape, program_class: ProgramClass, budget: Budget, seed: int = 0
) -> Formula | None:
    """What `from_data` finds before it enumerates, if that is in the class. None proves nothing."""
    rounds = Rounds(Teacher(examples, np.random.default_rng(seed)), program_class, budget)
    with suppress(OutOfBudget):
        rounds.run(persist=False)
    _offer_patched(rounds)
    return rounds.best if rounds.best is not None and rounds.best in program_class else None


def _offer_patched(rounds: Rounds) -> None:
    teacher, closest = rounds.teacher, rounds.closest
    if closest is not None and size_of(closest) < rounds.size:
        fitted = patched(closest, teacher.known, teacher.errors, counting=rounds.is_counting)
        if fitted is not None and fitted in rounds.program_class and teacher.fits(fitted):
            rounds.offer(fitted)


def _suspected_limits(program_class: ProgramClass) -> str | None:
    limits = {"depth": program_class.depth, "precision": program_class.precision}
    given = [f"{name} {limit}" for name, limit in limits.items() if limit is not None]
    return f"the target may need more than {' or '.join(given)}" if given else None


def _run(
    rounds: Rounds, options: LearningOptions, *, persist: bool, start: Formula | None = None
) -> str | None:
    """Why the search was cut short, if it was."""
    if options.program_class.size is not None or options.prove:
        # The enumeration has the last word on these, so it must be left some time.
        rounds.budget = options.budget.share(options.budget.seconds_left / 2)
    try:
        if start is not None:
            rounds.start_from(start)
        rounds.run(persist=persist)
    except OutOfBudget as stop:
        return str(stop)
    return None


def _conclude(rounds: Rounds, options: LearningOptions, reason: str) -> Outcome:
    program_class, budget = options.program_class, options.budget
    best = rounds.best if rounds.best is not None and rounds.best in program_class else None
    size = program_class.size if best is None else int(min(size_of(best) - 1, MAX_ENUMERATED_SIZE))
    if not (options.prove or (best is None and size is not None)):
        size = size if size is not None and size <= _PROVABLE_SIZE else _ALWAYS_COVERED
        budget = budget.share(_PROOF_SECONDS)
    covered = 0
    with suppress(OutOfBudget):
        if size != 0:
            smaller, covered = smallest_confirmed(
                rounds.teacher, program_class, size, budget, options.progress
            )
            if smaller is not None:
                best = min(
                    [rounds.tidy(smaller), smaller], key=lambda f: (f not in program_class, size_of(f))
                )
    if best is not None:
        return Outcome(best, covered)
    if covered == program_class.size:
        return Outcome(None, covered, is_impossible=True, reason=f"all {program_class} were tried")
    if rounds.best is not None:
        reason = f"the smallest program found has size {rounds.size}, and not all of the class was tried"
    return Outcome(None, covered, reason=reason)

"""Emptiness, equivalence and inclusion of any inputs, each as the search for one word."""

import operator
from collections.abc import Collection, Sequence
from contextlib import suppress
from math import inf

from crasp.budget import Budget, OutOfBudget, Progress
from crasp.decide.engines.draws import draws
from crasp.decide.engines.search import ReaderProduct, Wanted, search
from crasp.decide.engines.walks import walks
from crasp.decide.finding import Engine, Finding
from crasp.decide.joint_circuit import JointCircuit
from crasp.decide.portfolio import METHODS
from crasp.decide.scheduling import run_engines
from crasp.decide.system.states import reader_of
from crasp.decide.task_questions import TaskWitnesses, outputs_at
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.machine.evaluate import accepts
from crasp.machine.lowering import lower
from crasp.machine.reader import Language, program_of
from crasp.machine.task import Task

# Seconds of searching an input's own states; then of turning it into a program, and the most of the budget.
_TURNS = ((0.01, 0.25, 1 / 8), (0.25, inf, 1 / 2))
# The lengths of a word that is replayed whatever the time, and of one that needs no skipping.
_QUICK_REPLAY, _LONGEST_STEPWISE_REPLAY = 1000, 1_000_000
# The seconds that replaying a word may take past the time limit.
_REPLAY_GRACE = 0.8


def find_witness(
    language: Language,
    tokens: Tokens,
    budget: Budget,
    *,
    methods: Collection[str] = METHODS,
    progress: Progress | None = None,
) -> Finding:
    return _find([language], bool, tokens, budget, methods, progress)


def find_difference(
    left: Language,
    right: Language,
    tokens: Tokens,
    budget: Budget,
    *,
    subset: bool = False,
    within: Language | None = None,
    methods: Collection[str] = METHODS,
    progress: Progress | None = None,
) -> Finding:
    if isinstance(left, Program) and isinstance(right, Program) and left.output is right.output:
        return Finding(is_empty=True, method="normalising")
    differ = operator.gt if subset else operator.ne
    if within is None:
        return _find([left, right], differ, tokens, budget, methods, progress)
    return _find([left, right, within], lambda x, y, z: z and differ(x, y), tokens, budget, methods, progress)


def find_in_tasks(
    tasks: Sequence[Task],
    tokens: Tokens,
    budget: Budget,
    *,
    subset: bool = False,
    within: Language | None = None,
    methods: Collection[str] = METHODS,
    progress: Progress | None = None,
) -> Finding:
    """A word of the domain at which one task has an output, or of both domains at which two differ."""
    languages = [TaskWitnesses(tasks, subset=subset), *([within] if within else [])]
    return _find(languages, lambda *verdicts: all(verdicts), tokens, budget, methods, progress)


def domains_are_disjoint(tasks: Sequence[Task], tokens: Tokens, budget: Budget) -> bool:
    """Whether it is proved within the budget that no word is in every domain."""
    domains = [task.domain() for task in tasks]
    return _find(domains, lambda *verdicts: all(verdicts), tokens, budget, METHODS, None).is_empty


def _find(
    languages: Sequence[Language],
    wanted: Wanted,
    tokens: Tokens,
    budget: Budget,
    methods: Collection[str],
    progress: Progress | None,
) -> Finding:
    finding = Finding(progress=progress)
    programs, joint = languages, None
    try:
        if _are_programs(languages):
            joint = JointCircuit(languages, wanted, tokens, budget)
            joint.decide(finding, budget, methods)
        else:
            readers = [reader_of(language, tokens, budget) for language in languages]
            states = ReaderProduct(readers, range(len(tokens)), wanted, budget)
            searching = search(states, tokens, finding)
            if states.is_table:
                run_engines([searching], finding, budget, is_complete=lambda: True)
            programs = _search_or_translate(searching, languages, tokens, finding, budget)
            if not finding.proved:
                try:
                    joint = JointCircuit(programs, wanted, tokens, budget)
                    joint.decide(finding, budget, methods, searching)
                except LimitError:
                    drawing = draws(_tasks_of(languages), states, tokens, finding)
                    engines = [searching, walks(states, tokens, finding), drawing]
                    run_engines(engines, finding, budget, is_complete=lambda: False)
    except OutOfBudget as stop:
        finding.reason = str(stop)
    if finding.word is not None:
        # Only a long word is replayed on the programs that other inputs became, since those can skip.
        if finding.word.length <= _LONGEST_STEPWISE_REPLAY and programs is not languages:
            programs, joint = languages, None
        _replay(finding, programs, joint, tokens, wanted, budget)
    finding.reason = None if finding.proved else finding.reason or "every method gave up"
    return finding


def _are_programs(languages: Sequence[Language]) -> bool:
    return all(x.has_programs if isinstance(x, TaskWitnesses) else isinstance(x, Program) for x in languages)


def _tasks_of(languages: Sequence[Language]) -> Sequence[Task]:
    return languages[0].tasks if isinstance(languages[0], TaskWitnesses) else ()


def _search_or_translate(
    searching: Engine, languages: Sequence[Language], tokens: Tokens, finding: Finding, budget: Budget
) -> Sequence[Language]:
    """The inputs as programs, where they have any. It is not known whether that or the search is quicker."""
    for search_seconds, translation_seconds, most in _TURNS:
        if _are_programs(languages):
            break
        with suppress(OutOfBudget):
            share = budget.share(min(search_seconds, budget.seconds_left / 4))
            # Running an engine closes it, so this one runs behind a generator of its own.
            run_engines([(waits for waits in searching)], finding, share, is_complete=lambda: True)
        if finding.proved:
            break
        share = budget.share(min(translation_seconds, budget.seconds_left * most))
        languages = [_as_program(language, tokens, share) for language in languages]
    return languages


def _replay(
    finding: Finding,
    languages: Sequence[Language],
    joint: JointCircuit | None,
    tokens: Tokens,
    wanted: Wanted,
    budget: Budget,
) -> None:
    """No witness is returned on an engine's word alone."""
    word = finding.word
    assert word is not None
    limits = (
        Budget(budget.seconds_left + _REPLAY_GRACE, budget.memory) if word.length > _QUICK_REPLAY else None
    )
    try:
        if joint:
            finding.verdicts = joint.verdicts(word, limits)
        else:
            finding.verdicts = tuple(accepts(lower(x, tokens), word, limits) for x in languages)
        finding.outputs = tuple(outputs_at(task, tokens, word, limits) for task in _tasks_of(languages))
    except (LimitError, OutOfBudget) as limit:
        cause = limit if isinstance(limit, LimitError) else "the time or memory limit ran out"
        finding.word, finding.reason = None, f"a word of length {word.length} could not be checked: {cause}"
        return
    if not wanted(*finding.verdicts) or finding.is_empty or word.length <= finding.none_up_to:
        raise AssertionError(f"{finding.method} gave a wrong witness, {word}: please report this")


def _as_program(language: Language, tokens: Tokens, budget: Budget) -> Language:
    """An equivalent program, or the input itself where none is to be had."""
    if isinstance(language, TaskWitnesses):
        return language.translated(tokens, budget)
    try:
        return program_of(language, tokens, budget)
    except (UnsupportedError, LimitError, OutOfBudget):
        return language

"""Emptiness, equivalence and inclusion of any inputs, each as the search for one word."""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import product

from crasp.budget import Budget, OutOfBudget
from crasp.decide.finding import Finding
from crasp.decide.portfolio import METHODS, decide
from crasp.decide.scheduling import run_engines
from crasp.decide.search import Product, search
from crasp.decide.states import reader_of
from crasp.decide.walks import walks
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.machine.evaluate import accepts
from crasp.machine.gates import ALWAYS, NEVER, Machine
from crasp.machine.lowering import Lowering
from crasp.machine.reader import Language

# Says, from each input's verdict on a word, whether that word is a witness.
Wanted = Callable[..., bool]

_FIRST_SEARCH_SECONDS = 0.25
_LONGEST_STEPWISE_REPLAY = 1_000_000


def find_witness(
    language: Language, tokens: Tokens, budget: Budget, *, methods: Collection[str] = METHODS
) -> Finding:
    return _find([language], bool, tokens, budget, methods)


def find_difference(
    left: Language,
    right: Language,
    tokens: Tokens,
    budget: Budget,
    *,
    subset: bool = False,
    within: Language | None = None,
    methods: Collection[str] = METHODS,
) -> Finding:
    differ = operator.gt if subset else operator.ne
    if within is None:
        return _find([left, right], differ, tokens, budget, methods)
    return _find([left, right, within], lambda x, y, z: z and differ(x, y), tokens, budget, methods)


def _find(
    languages: Sequence[Language], wanted: Wanted, tokens: Tokens, budget: Budget, methods: Collection[str]
) -> Finding:
    finding = Finding()
    question, machines = _question(languages, wanted, tokens)
    stand_ins = machines
    try:
        if all(isinstance(language, Program) for language in languages):
            decide(question, finding, budget, methods=methods)
        else:
            readers = [reader_of(language, tokens) for language in languages]
            states = Product(readers, tokens, wanted)
            searching = search(states, tokens, finding)
            if all(reader.is_table for reader in readers):
                run_engines([searching], finding, budget, is_complete=lambda: True)
            # Most questions about a DFA or a model end in its own states, before a program is worth building.
            # The engine runs behind a generator of its own, so that it can go on afterwards.
            with suppress(OutOfBudget):
                first = budget.share(min(_FIRST_SEARCH_SECONDS, budget.seconds_left / 4))
                run_engines([(waits for waits in searching)], finding, first, is_complete=lambda: True)
            if not finding.proved:
                share = budget.share(budget.seconds_left / 2)
                programs = [_as_program(language, tokens, share) for language in languages]
                try:
                    question, stand_ins = _question(programs, wanted, tokens)
                    decide(question, finding, budget, methods=methods, beside=[searching])
                except LimitError:
                    engines = [searching, walks(states, tokens, finding)]
                    run_engines(engines, finding, budget, is_complete=lambda: False)
    except OutOfBudget as stop:
        finding.reason = str(stop)
    if finding.word is not None:
        _replay(finding, machines if finding.word.length <= _LONGEST_STEPWISE_REPLAY else stand_ins, wanted)
    finding.reason = None if finding.proved else finding.reason or "every method gave up"
    return finding


def _replay(finding: Finding, machines: Iterable[Machine], wanted: Wanted) -> None:
    """No witness is returned on an engine's word alone."""
    word = finding.word
    assert word is not None
    try:
        finding.verdicts = tuple(accepts(machine, word) for machine in machines)
    except LimitError as limit:
        finding.word, finding.reason = None, f"a word of length {word.length} could not be checked: {limit}"
        return
    if not wanted(*finding.verdicts) or finding.is_empty or word.length <= finding.none_up_to:
        raise AssertionError(f"{finding.method} gave a wrong witness, {word}: please report this")


def _as_program(language: Language, tokens: Tokens, budget: Budget) -> Language:
    """An equivalent program, or the input itself where none is to be had."""
    try:
        return language if isinstance(language, Program) else language.as_program(tokens, budget)
    except (UnsupportedError, LimitError, OutOfBudget):
        return language


def _question(
    languages: Sequence[Language], wanted: Wanted, tokens: Tokens
) -> tuple[Machine, Iterator[Machine]]:
    """The machine that accepts exactly the witnesses, and on demand that of each input."""
    circuit = Lowering(tokens)
    literals = [circuit.add(language) for language in languages]
    output = NEVER
    for verdicts in product((False, True), repeat=len(literals)):
        if wanted(*verdicts):
            case = ALWAYS
            for literal, verdict in zip(literals, verdicts, strict=True):
                case = circuit.both(case, literal ^ (not verdict))
            output = circuit.either(output, case)
    return circuit.machine(output), map(circuit.machine, literals)

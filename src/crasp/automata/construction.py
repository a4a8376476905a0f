"""The program of a definable regular language, and the proof that it is right."""

from collections import Counter
from typing import Any

from crasp.automata.definability import Analysis, analyse
from crasp.automata.facts import union
from crasp.automata.mealy import Mealy
from crasp.automata.obstacle import find_obstacle
from crasp.automata.tracking import Tracker
from crasp.budget import Budget, OutOfBudget
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.alphabet import Tokens, closed_alphabet
from crasp.logic.builder import count, historically, previously
from crasp.logic.formula import Formula, Op, walk
from crasp.logic.measures import measure
from crasp.logic.program import Line, Program
from crasp.machine.reader import Recognizer
from crasp.translate.connectives import conjoin, disjoin, negate
from crasp.translate.simplify import simplify

MAX_PROGRAM_STATES = 10_000

# Treating a sink like any other state can shorten a small program, but seldom a larger one.
_MOST_STATES_FOR_VARIANTS = 8


def checked_program(analysis: Analysis, tokens: Tokens, budget: Budget) -> Program:
    """`build_program`'s result, once it is proved equivalent to the table itself."""
    from crasp.decide.questions import find_difference

    program = build_program(analysis, tokens, budget)
    finding = find_difference(program, _OnlyTable(analysis.table), tokens, budget)
    if finding.word is not None:
        raise AssertionError(f"the program built for an automaton differs from it on {finding.word}")
    if not finding.proved:
        raise OutOfBudget(f"the program was built, but not proved equivalent: {finding.reason}")
    return program


def build_program(analysis: Analysis, tokens: Tokens, budget: Budget) -> Program:
    """A small program in the analysis's fragment. Raises `UnsupportedError` where that is `none`."""
    if analysis.fragment == "none":
        reason = find_obstacle(analysis, tokens, budget)
        raise UnsupportedError(f"no C-RASP program defines this language.\n{reason}")
    if len(analysis.table) > MAX_PROGRAM_STATES:
        raise LimitError(f"programs are built for automata up to the limit of {MAX_PROGRAM_STATES:,} states")
    groups = analysis.table.alike_codes()
    if len(groups) < len(tokens):
        analysis = analyse(analysis.table.with_columns([group[0] for group in groups]), budget)
    table, columns = analysis.table, [tuple(tokens[code] for code in group) for group in groups]
    if (verdict := table.settled(0)) is not None:
        return Program(verdict, alphabet=closed_alphabet(tokens))

    sinks: list[int | None] = [state for state in range(len(table)) if table.settled(state) is not None]
    if not sinks or len(table) <= _MOST_STATES_FOR_VARIANTS:
        sinks.append(None)
    variants = []
    for sink in sinks:
        tracker = Tracker(analysis, columns, sink, budget)
        output = _output(tracker, sink)
        variants += [(formula, tracker.names) for formula in (simplify(output, tokens), output)]
    output, names = min(variants, key=lambda variant: (measure(variant[0]).size, len(str(variant[0]))))

    uses = Counter(arg for node in walk(output) for arg in node.args)
    lines = [
        Line(name, node)
        for node, name in names.items()
        if uses[node] > 1 and not (node.op is Op.PREVIOUSLY and not node.args[0].args)
    ]
    return Program(output, alphabet=closed_alphabet(tokens), lines=lines)


def _output(tracker: Tracker, sink: int | None) -> Formula:
    """With a sink: the word has kept out of it, and its last step has the other verdict than the sink's."""
    table = tracker.table
    sink_accepts = sink is not None and bool(table.settled(sink))
    wanted = union(
        sum((verdict != sink_accepts) << code for code, verdict in enumerate(row)) << state * table.width
        for state, row in enumerate(table.accepts)
    )
    if sink is None:
        return conjoin(tracker.separate(wanted, tracker.live ^ wanted).parts)
    # Where a step into the sink can still be wanted, the sink counts only from the next position on.
    is_delayed = bool(wanted & tracker.sinking)
    staying = tracker.live ^ tracker.sinking
    stays = tracker.separate(staying, tracker.sinking)
    last = conjoin(
        tracker.separate(wanted, (tracker.live if is_delayed else staying) ^ wanted, stays.needs).parts
    )
    sinks = negate(conjoin(stays.parts))
    if sink_accepts:
        return disjoin([previously(sinks) if is_delayed else count(sinks) >= 1, negate(last)])
    return conjoin([~previously(sinks) if is_delayed else historically(negate(sinks)), last])


class _OnlyTable(Recognizer):
    """Has no program, so a proof about it cannot rest on the construction that is being checked."""

    alphabet = None
    mentioned = ()

    def __init__(self, table: Mealy) -> None:
        self._table = table

    def reader(self, tokens: Tokens) -> Mealy:
        return self._table

    def as_program(self, tokens: Tokens, budget: Budget) -> Program:
        raise UnsupportedError("the automaton is compared state by state")

    def describe(self, tokens: Tokens) -> dict[str, Any]:
        return {"states": len(self._table)}

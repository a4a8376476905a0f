"""The program of a definable regular language, and the proof that it is right."""

from collections import Counter

from crasp.automata.definability import Analysis, analyse
from crasp.automata.obstacle import find_obstacle
from crasp.automata.proof import proves_equal
from crasp.automata.tracking import Tracker
from crasp.automata.transitions import from_flags
from crasp.budget import Budget, OutOfBudget
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.alphabet import Tokens, closed_alphabet
from crasp.logic.builder import count, historically, previously
from crasp.logic.connectives import conjoin, disjoin, negate
from crasp.logic.formula import Formula, Node, Op, as_formula, walk
from crasp.logic.measures import measure
from crasp.logic.program import Line, Program
from crasp.machine.lowering import lower

MAX_PROGRAM_STATES = 10_000


def checked_program(analysis: Analysis, tokens: Tokens, budget: Budget) -> Program:
    """A small program in the analysis's fragment, proved equivalent to the table itself.

    Raises `UnsupportedError` where the fragment is `none`.
    """
    if analysis.fragment == "none":
        reason = find_obstacle(analysis, tokens, budget)
        raise UnsupportedError(f"no C-RASP program defines this language.\n{reason}")
    if len(analysis.table) > MAX_PROGRAM_STATES:
        raise LimitError(f"programs are built for automata up to the limit of {MAX_PROGRAM_STATES:,} states")
    output, names = _shortest(analysis, tokens, budget)
    uses = Counter(arg for node in walk(output) for arg in node.args)
    lines = [
        Line(name, node)
        for node, name in names.items()
        if uses[node] > 1 and not (node.op is Op.PREVIOUSLY and not node.args[0].args)
    ]
    program = Program(output, alphabet=closed_alphabet(tokens), lines=lines)
    if not proves_equal(lower(program, tokens, budget), analysis.table, budget):
        raise OutOfBudget("the program was built, but could not be proved equivalent")
    return program


def _shortest(analysis: Analysis, tokens: Tokens, budget: Budget) -> tuple[Formula, dict[Node, str]]:
    """A formula for the table, and names for its parts."""
    groups = analysis.table.alike_codes()
    if len(groups) < len(tokens):
        analysis = analyse(analysis.table.with_columns([group[0] for group in groups]), budget)
    table, columns = analysis.table, [tuple(tokens[code] for code in group) for group in groups]
    if (verdict := table.settled(0)) is not None:
        return as_formula(verdict), {}

    sinks: list[int | None] = [state for state in range(len(table)) if table.settled(state) is not None]
    variants = []
    for sink in sinks or [None]:
        tracker = Tracker(analysis, columns, sink, budget)
        variants.append((_output(tracker, sink), tracker.names))
    return min(variants, key=lambda variant: measure(variant[0]).size or 0) if variants[1:] else variants[0]


def _output(tracker: Tracker, sink: int | None) -> Formula:
    """With a sink: the word has kept out of it, and its last step has the other verdict than the sink's."""
    table = tracker.table
    sink_accepts = sink is not None and bool(table.settled(sink))
    wanted = from_flags(verdict != sink_accepts for row in table.accepts for verdict in row)
    if sink is None:
        return tracker.separate(wanted, tracker.live ^ wanted).formula()
    # Where a step into the sink can still be wanted, the sink counts only from the next position on.
    is_delayed = bool(wanted & tracker.sinking)
    staying = tracker.live ^ tracker.sinking
    stays = tracker.separate(staying, tracker.sinking)
    last = tracker.separate(wanted, (tracker.live if is_delayed else staying) ^ wanted, stays.needs).formula()
    sinks = negate(stays.formula())
    if sink_accepts:
        return disjoin([previously(sinks) if is_delayed else count(sinks) >= 1, negate(last)])
    return conjoin([~previously(sinks) if is_delayed else historically(negate(sinks)), last])

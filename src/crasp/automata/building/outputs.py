"""Formulas for the outputs of an analysed table: by tracking its components, or by counts of tokens alone."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.building.separator import Inseparable
from crasp.automata.building.tracking import Tracker
from crasp.automata.building.transitions import from_flags
from crasp.automata.definability import Analysis, Component
from crasp.automata.mealy import OUTSIDE, Mealy
from crasp.budget import Budget
from crasp.logic.alphabet import Tokens
from crasp.logic.builder import count, historically, previously
from crasp.logic.connectives import conjoin, disjoin, negate
from crasp.logic.formula import Formula, Node, as_formula
from crasp.logic.measures import measure

# Up to here, a program of depth 1 takes a few tenths of a second.
_MOST_COUNTING_STATES = 2000


@dataclass
class Draft:
    """A formula for each output, names for their parts, and the table on which they can be proved."""

    formulas: list[Formula]
    names: dict[Node, str]
    table: Mealy

    @cached_property
    def cost(self) -> tuple[int, int]:
        """Its size and depth."""
        measures = measure(*self.formulas)
        return measures.size or 0, measures.depth


def tracking_draft(analysis: Analysis, columns: list[Tokens], outputs: int, budget: Budget) -> Draft:
    table = analysis.table
    if (label := table.settled(0)) is not None:
        return Draft([as_formula(bool(max(label, 0) >> output & 1)) for output in range(outputs)], {}, table)
    labels = {state: label for state in range(len(table)) if (label := table.settled(state)) is not None}
    # One sink is left out: that outside the domain, of which nothing need be said, or the better of two.
    sinks: list[int | None] = [state for state in labels if labels[state] == OUTSIDE] or [*labels]

    def without(sink: int | None) -> Draft:
        tracker = Tracker(analysis, columns, sink, budget)
        return Draft([_output(tracker, sink, output) for output in range(outputs)], tracker.names, table)

    return min(map(without, sinks[:2] or [None]), key=lambda draft: draft.cost)


def shallow_draft(analysis: Analysis, columns: list[Tokens], outputs: int, budget: Budget) -> Draft | None:
    """One of depth 1, if the counts of tokens and what is seen of positions tell enough."""
    table = analysis.table
    if len(table) > _MOST_COUNTING_STATES:
        return None
    caps = [_longest_tail(column) for column in zip(*table.targets, strict=True)]
    zeros = (0,) * table.width
    free = next((state for state in range(len(table)) if table.settled(state) == OUTSIDE), None)

    def successors(node: tuple[int, tuple[int, ...]]) -> Iterator[tuple[int, tuple[int, ...]]]:
        budget.check()
        state, counts = node
        for code, target in enumerate(table.targets[state]):
            more = *counts[:code], min(counts[code] + 1, caps[code]), *counts[code + 1 :]
            yield target, zeros if target == free else more

    found = BreadthFirst((0, zeros), successors, lambda so_far, _: len(so_far.nodes) > _MOST_COUNTING_STATES)
    if len(found.rows) < len(found.nodes):
        return None
    counting = Mealy(found.rows, [table.accepts[state] for state, _ in found.nodes])
    views = analysis.views and [analysis.views[state] for state, _ in found.nodes]
    parts = [Component(states, [], {}) for states in counting.components()]
    sink = found.numbers.get((free, zeros))
    tracker = Tracker(Analysis(counting, parts, views), columns, sink, budget, is_shallow=True)
    with suppress(Inseparable):
        return Draft([_output(tracker, sink, output) for output in range(outputs)], {}, counting)
    return None


def _longest_tail(column: tuple[int, ...]) -> int:
    """How often a token can be repeated before the states that it leads to stop getting fewer."""
    arrivals, repeats = Counter(column), 0
    lost = [state for state in range(len(column)) if not arrivals[state]]
    while lost:
        arrivals.subtract(targets := [column[state] for state in lost])
        lost, repeats = [state for state in set(targets) if not arrivals[state]], repeats + 1
    return repeats


def _output(tracker: Tracker, sink: int | None, output: int) -> Formula:
    """With a sink: the word has kept out of it, and its last step has the other verdict than the sink's."""
    table = tracker.table
    labels = [label for row in table.accepts for label in row]
    sink_label = OUTSIDE if sink is None else table.settled(sink)
    sink_accepts = sink_label != OUTSIDE and bool(sink_label >> output & 1)
    counting = tracker.live & from_flags(label != OUTSIDE for label in labels)
    wanted = counting & from_flags(label >> output & 1 != sink_accepts for label in labels)
    if sink_label == OUTSIDE:
        return tracker.separate(wanted, counting ^ wanted).formula()
    # Where a step into the sink can still be wanted, the sink counts only from the next position on.
    is_delayed = bool(wanted & tracker.sinking)
    staying = tracker.live ^ tracker.sinking
    stays = tracker.separate(staying, tracker.sinking)
    last = tracker.separate(
        wanted, (counting if is_delayed else counting & staying) ^ wanted, stays.needs
    ).formula()
    sinks = negate(stays.formula())
    if sink_accepts:
        return disjoin([previously(sinks) if is_delayed else count(sinks) >= 1, negate(last)])
    return conjoin([~previously(sinks) if is_delayed else historically(negate(sinks)), last])

"""Formulas for the outputs of an analysed table, in several ways, of which the best is kept."""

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

# A second way to choose cubes can shorten a small program, but seldom a larger one.
_MOST_STATES_FOR_VARIANTS = 8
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


def drafts(analysis: Analysis, columns: list[Tokens], outputs: int, budget: Budget) -> Iterator[Draft]:
    table = analysis.table
    if (label := table.settled(0)) is not None:
        yield Draft([as_formula(bool(max(label, 0) >> output & 1)) for output in range(outputs)], {}, table)
        return
    labels = {state: label for state in range(len(table)) if (label := table.settled(state)) is not None}
    # Nothing need be said of a sink outside the domain, so no other is as good to leave out.
    sinks: list[int | None] = [state for state in labels if labels[state] == OUTSIDE] or [*labels]
    # A product has one copy of each sink, so these are at most a language's two, or the best two of a task.
    for sink in sinks[:2] or [None]:
        for always_tests_token in (False, True)[: 1 + (len(table) <= _MOST_STATES_FOR_VARIANTS)]:
            tracker = Tracker(analysis, columns, sink, budget, always_tests_token=always_tests_token)
            yield Draft([_output(tracker, sink, output) for output in range(outputs)], tracker.names, table)


def shallow_drafts(
    analysis: Analysis, columns: list[Tokens], outputs: int, budget: Budget
) -> Iterator[Draft]:
    """One of depth 1, if the counts of tokens and what is seen of positions tell enough."""
    table = analysis.table
    if len(table) > _MOST_COUNTING_STATES:
        return
    caps = [_longest_tail(column) for column in zip(*table.targets, strict=True)]
    free = next((state for state in range(len(table)) if table.settled(state) == OUTSIDE), None)

    def successors(node: tuple[int, tuple[int, ...]]) -> Iterator[tuple[int, tuple[int, ...]]]:
        budget.check()
        state, counts = node
        for code, target in enumerate(table.targets[state]):
            yield (
                target,
                ()
                if target == free
                else (*counts[:code], min(counts[code] + 1, caps[code]), *counts[code + 1 :]),
            )

    found = BreadthFirst(
        (0, (0,) * table.width), successors, lambda so_far, _: len(so_far.nodes) > _MOST_COUNTING_STATES
    )
    if len(found.rows) < len(found.nodes):
        return
    counting = Mealy(found.rows, [table.accepts[state] for state, _ in found.nodes])
    views = analysis.views and [analysis.views[state] for state, _ in found.nodes]
    parts = [Component(states, [], {}) for states in counting.components()]
    sink = found.numbers.get((free, ()))
    tracker = Tracker(Analysis(counting, parts, views), columns, sink, budget, is_shallow=True)
    with suppress(Inseparable):
        yield Draft([_output(tracker, sink, output) for output in range(outputs)], {}, counting)


def _longest_tail(column: tuple[int, ...]) -> int:
    """How often a token can be repeated before the states that it leads to stop getting fewer."""
    states, repeats = set(range(len(column))), 0
    while len(fewer := set(map(column.__getitem__, states))) < len(states):
        states, repeats = fewer, repeats + 1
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

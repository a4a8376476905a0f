"""Proofs for full C-RASP: the finite part is explored as boxes, and the solver is asked about the rest.

A word is a path through the boxes, so it takes each edge some whole number of times, and these numbers
fix its sums. If no such flow ends in an accepting state there is no witness, and otherwise the smallest
flow is a lower bound on a witness's length.
"""

from collections import defaultdict
from math import inf

from crasp.budget import Budget
from crasp.decide.finding import Engine, Finding
from crasp.decide.smt.solver import NEWER, Solver, StateTerms, open_solver
from crasp.decide.smt.terms import conjunction, disjunction, number, only_if, times, total
from crasp.decide.system.abstraction import Abstraction, Place, abstract
from crasp.decide.system.diagrams import Box, span
from crasp.decide.system.system import System

METHOD = "invariants"

# About ten seconds of exploring, and a graph whose flows Z3 still solves in seconds.
_MOST_BOUNDS = 1_000_000
_MOST_EDGES = 1500


def invariants(system: System, finding: Finding, budget: Budget) -> Engine:
    read = system.cuts_read([effect.amount for effect in system.effects])
    if read is None:
        return
    own_readers = {v for v, _, amount in system.effects if v in system.diagrams.cuts(amount)}
    one_way = system.cuts.keys() - system.falling
    # A flag tells none from one or several. Each further partition keeps more states apart.
    flags = {v for v in one_way if system.cuts[v] and system.cuts[v][-1] <= 2} | own_readers
    partitions = [flags, flags | one_way & read.keys(), flags | read.keys(), set(system.cuts)]
    for control in dict.fromkeys(tuple(sorted(variables)) for variables in partitions):
        graph = yield from abstract(system, list(control), _MOST_BOUNDS // (10 + len(system.cuts)))
        if graph is None:
            return
        ends = _keep_paths_to_acceptance(system, graph)
        if not ends:
            finding.exclude_all(METHOD)
            return
        if len(graph.edges) <= _MOST_EDGES:
            with open_solver(budget, NEWER) as solver:
                length = _describe_flows(solver, system, graph, ends)
                yield from _exclude_short_flows(solver, length, finding)


def _keep_paths_to_acceptance(system: System, graph: Abstraction) -> list[Place]:
    """The places where a word may be accepted. Edges that lead to none of them are dropped."""
    ends = []
    for place, box in graph.boxes.items():
        sides = system.with_wires(dict(box))
        if any(span(verdict, sides)[1] for verdict in system.verdicts):
            ends.append(place)
    sources = defaultdict(list)
    for source, _, target in graph.edges:
        sources[target].append(source)
    useful, pending = set(ends), list(ends)
    while pending:
        for source in sources.pop(pending.pop(), ()):
            useful.add(source)
            pending.append(source)
    graph.boxes = {place: box for place, box in graph.boxes.items() if place in useful}
    graph.edges = {edge: None for edge in graph.edges if edge[2] in useful}
    return ends


def _describe_flows(solver: Solver, system: System, graph: Abstraction, ends: list[Place]) -> str:
    """Requires a connected flow from the start to an accepting state, and returns the word's length."""
    uses = {edge: solver.natural() for edge in graph.edges}
    added, balance, entries, used_exits = (defaultdict(list) for _ in range(4))
    ranks = {place: solver.declare("Int") for place in graph.boxes}
    for (source, move, target), count in uses.items():
        for variable, amount in move:
            added[variable].append(times(amount, count))
        used_exits[source].append(f"(> {count} 0)")
        if source != target:
            balance[source].append(times(-1, count))
            balance[target].append(count)
            entries[target].append(f"(and (> {count} 0) (< {ranks[source]} {ranks[target]}))")
    values = {variable: solver.define("Int", total(added[variable])) for variable in system.cuts}
    ends_here = dict(zip(ends, solver.one_of(len(ends)), strict=True))
    for position, (place, box) in enumerate(graph.boxes.items()):
        is_last = ends_here.get(place, "false")
        solver.require(f"(= {total([*balance[place], str(int(position == 0))])} {only_if(is_last, '1')})")
        solver.require(_inside(box, values), when=is_last)
        if position:
            solver.require(disjunction(entries[place]), when=disjunction(used_exits[place]))
    state = StateTerms(solver, system, values)
    solver.require(disjunction(map(state.truth, system.verdicts)))
    return solver.define("Int", total([*uses.values(), "1"]))


def _inside(box: Box, values: dict[int, str]) -> str:
    return conjunction(
        f"({relation} {values[variable]} {number(end)})"
        for variable, side in box.items()
        for relation, end in zip((">=", "<="), side, strict=True)
        if abs(end) != inf
    )


def _exclude_short_flows(solver: Solver, length: str, finding: Finding) -> Engine:
    if not (model := (yield from solver.model([], [length]))):
        finding.exclude_all(METHOD)
    while model and (limit := (finding.none_up_to + model[length]) // 2) > finding.none_up_to:
        if shorter := (yield from solver.model([f"(<= {length} {limit})"], [length])):
            model = shorter
        else:
            finding.exclude_up_to(limit, METHOD)

"""Proofs and lower bounds from the last few positions of a shortest witness, however long it is.

At its end the machine accepts, and at the positions before it does not. The solver sees these positions,
those that `ago` reads from them, and perhaps the first at which each counted formula held. If no model is
shorter than some length, no witness is. Each model also suggests a word, which is tried.
"""

from contextlib import suppress
from itertools import product
from typing import NamedTuple

from crasp.budget import Budget, OutOfBudget
from crasp.decide.finding import Engine, Finding
from crasp.decide.process import Waiting
from crasp.decide.smt.frames import Anchor, distances_needed
from crasp.decide.smt.solver import NEWER, Solver, open_solver
from crasp.decide.smt.tallies import Tallies
from crasp.decide.smt.terms import negation
from crasp.errors import LimitError
from crasp.machine.evaluate import accepts
from crasp.machine.gates import Machine, Sum

METHOD = "induction"


class Vantage(NamedTuple):
    """The whole machine is seen at the last position and at `depth` before it.

    With `firsts` it is also seen where each counted formula first held. Each of the `echoes` adds the
    positions that `ago` reads from those so far.
    """

    depth: int
    firsts: bool = False
    echoes: int = 0


_VANTAGES = (
    Vantage(1),
    Vantage(1, firsts=True),
    Vantage(1, echoes=1),
    Vantage(4),
    Vantage(1, echoes=3),
    Vantage(16),
    Vantage(64),
)
# Z3 seldom answers larger queries within a minute.
_MOST_TERMS = 60_000


def induction(machine: Machine, finding: Finding, budget: Budget) -> Engine:
    if machine.has_readers:
        return
    tallies = Tallies(machine, budget)
    for vantage in _VANTAGES:
        # A vantage that the solver cannot finish must leave some time for the later ones.
        with suppress(OutOfBudget), open_solver(budget.share(budget.seconds_left * 0.7), NEWER) as solver:
            if end := (yield from _describe(solver, machine, tallies, vantage)):
                yield from _shortest_model(solver, end, machine, finding, budget)
        yield False


def _describe(solver: Solver, machine: Machine, tallies: Tallies, vantage: Vantage) -> Waiting[Anchor | None]:
    """The anchor at the witness's end, or None if this vantage is too large or adds nothing."""
    firsts = [x for x in tallies.counted if vantage.firsts and any(t.atoms for t in tallies.forms[x])]
    if vantage.firsts and not firsts:
        return None
    sums = [index for index, gate in enumerate(machine.gates) if isinstance(gate, Sum)]
    roots, allowed = [machine.output >> 1, *sums], _MOST_TERMS // (1 + len(firsts))
    seen = set(range(vantage.depth + 1))
    needs = distances_needed(machine, roots, seen, allowed)
    for _ in range(vantage.echoes):
        if needs is None or (read := seen.union(*needs)) == seen:
            return None
        seen, needs = read, distances_needed(machine, roots, read, allowed)
    if needs is None or len(seen.union(*needs)) * tallies.kinds.size > allowed:
        return None
    end = Anchor(solver, machine, tallies, needs)
    yield from end.write()
    solver.require(end.holds(machine.output))
    for back in sorted(seen - {0}):
        solver.require(negation(end.holds(machine.output, back)))
    for literal in firsts:
        first = Anchor(solver, machine, tallies, distances_needed(machine, sums, [0], allowed) or [])
        yield from first.write()
        is_first = f"(and {first.holds(literal)} (= {first.count(literal).before} 0))"
        solver.require(is_first, when=f"(> {end.count(literal).after} 0)")
        later = end.frames[0].rising
        for key, count in first.frames[0].rising.items():
            if key in later:
                solver.require(
                    f"(and (<= {count.before} {later[key].before}) (<= {count.after} {later[key].after}))"
                )
    return end


def _shortest_model(
    solver: Solver, end: Anchor, machine: Machine, finding: Finding, budget: Budget
) -> Engine:
    """Bisects between the lengths that are excluded and the shortest model."""
    counts = [frame.by_kind for frame in reversed(end.frames.values())]
    names = [end.length, *(term for row in counts for count in row for term in count)]
    least, rounds = None, 0
    while least is None or finding.none_up_to + 1 < least:
        lengths = [length for length in (least, finding.word.length if finding.word else None) if length]
        limit = min(lengths) - 1 if lengths else None
        # A model is often the best one already, so every other round asks only for one token fewer.
        if limit is not None and rounds % 2:
            limit = (finding.none_up_to + 1 + limit) // 2
        rounds += 1
        within = [
            f"(> {end.length} {finding.none_up_to})",
            *([f"(<= {end.length} {limit})"] * (limit is not None)),
        ]
        if model := (yield from solver.model(within, names)):
            least = model[end.length]
            prefixes = [[model[x] + n * model[step] for x, step in row] for row in counts for n in (0, 1)]
            # The last tokens of a model are often arbitrary, and then only spoil a sorted word.
            for kept, order in product((prefixes, prefixes[-1:]), (1, -1)):
                word = end.kinds.word(kept, order)
                with suppress(LimitError, OutOfBudget):
                    if accepts(machine, word, budget.share(0.2)):
                        finding.found(word, METHOD)
                        break
        elif limit is None:
            return finding.exclude_all(METHOD)
        else:
            finding.exclude_up_to(limit, METHOD)
        yield False

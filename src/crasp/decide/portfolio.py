"""Which engines work on a machine, and when each joins."""

from collections.abc import Collection, Sequence
from functools import cache

from crasp.budget import Budget
from crasp.decide.engines.invariants import invariants
from crasp.decide.engines.phases import count_stretches, phases
from crasp.decide.engines.runs import runs
from crasp.decide.engines.search import search_system
from crasp.decide.engines.spacer import spacer
from crasp.decide.engines.walks import walks
from crasp.decide.finding import Engine, Finding
from crasp.decide.scheduling import delayed, run_engines
from crasp.decide.smt.solver import NEWER, OLDER
from crasp.decide.system.normalising import Normalised
from crasp.decide.system.states import LAZY, StateSpace
from crasp.machine.gates import Machine

METHODS = ("search", "phases", "invariants", "runs", "walks", "spacer")

# The search has the first millisecond to itself, which is all that most questions take.
_SEARCH_ALONE = 0.001
# Z3 needs about this long for each further stretch, in which the search may well finish.
_SEARCH_ALONE_PER_STRETCH = 0.004
# The solver that suits less starts only where the other is slow.
_SECOND_ARITHMETIC = 0.3
# When an engine joins: in general, and where phases apply, which are complete.
_DELAYS = {"invariants": (0, 0.1), "runs": (0.1, 3), "walks": (0.2, 3), "spacer": (0.3, 5)}


def decide(
    machine: Machine,
    finding: Finding,
    budget: Budget,
    *,
    methods: Collection[str] = METHODS,
    beside: Sequence[Engine] = (),
) -> None:
    """Works on whether the machine accepts a word, until `finding` is proved or the budget ends."""
    normalised = Normalised(machine, budget)
    system = normalised.system
    if not any(system.verdicts):
        finding.exclude_all("normalising")
        return
    merged = cache(normalised.merged)
    stretches = cache(lambda: count_stretches(*merged()) if "phases" in methods else None)
    starters = {
        "invariants": lambda: invariants(system, finding, budget),
        "runs": lambda: runs(system, machine.tokens, finding, budget),
        "walks": lambda: walks(StateSpace(system, patience=LAZY), machine.tokens, finding),
        "spacer": lambda: spacer(merged()[0], finding, budget),
    }

    def joining(method: str) -> Engine:
        if len(methods) > 1:
            yield from delayed(_SEARCH_ALONE)
            yield from delayed(_DELAYS[method][stretches() is not None])
        yield from starters[method]()

    def by_phases(is_first: bool) -> Engine:
        yield from delayed(_SEARCH_ALONE if is_first else _SECOND_ARITHMETIC)
        if count := stretches():
            yield from delayed(_SEARCH_ALONE_PER_STRETCH * (count - 1))
            likely, other = (NEWER, OLDER) if count == 1 else (OLDER, NEWER)
            yield from phases(merged()[0], count, likely if is_first else other, finding, budget)

    engines = search_system(system, machine.tokens, finding) if "search" in methods else []
    engines += [by_phases(True), by_phases(False)] if "phases" in methods else []
    engines += [joining(method) for method in methods if method in starters]
    run_engines([*engines, *beside], finding, budget, is_complete=lambda: bool(stretches()))

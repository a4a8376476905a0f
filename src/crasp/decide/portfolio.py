"""Which engines work on a machine, and when each joins."""

from collections.abc import Collection, Sequence
from functools import cache

from crasp.budget import Budget
from crasp.decide.engines.induction import induction
from crasp.decide.engines.invariants import invariants
from crasp.decide.engines.phases import as_phased, phases
from crasp.decide.engines.runs import runs
from crasp.decide.engines.search import search_system
from crasp.decide.engines.sets import plain_directions, sets, suits_sets
from crasp.decide.engines.spacer import spacer
from crasp.decide.engines.walks import walks
from crasp.decide.finding import Engine, Finding
from crasp.decide.scheduling import delayed, part_time, run_engines
from crasp.decide.smt.solver import NEWER, OLDER
from crasp.decide.system.normalising import Normalised
from crasp.decide.system.states import LAZY, StateSpace
from crasp.machine.gates import Machine

# `direct` needs no machine, so `joint_circuit` runs it before these.
METHODS = ("direct", "search", "phases", "invariants", "induction", "sets", "runs", "walks", "spacer")

# The search has the first millisecond to itself, which is all that many questions take.
_SEARCH_ALONE = 0.001
# Z3 needs about this long for each flip, in which the search may well finish.
_SEARCH_ALONE_PER_FLIP = 0.004
# The solver that suits less starts only where the other is slow.
_SECOND_ARITHMETIC = 0.3
# When an engine joins: in general, and where phases apply, which are complete.
_DELAYS = {
    "invariants": (0, 0.1),
    "induction": (0.03, 0.3),
    "runs": (0.1, 3),
    "walks": (0.2, 3),
    "sets": (0.3, 1),
    "spacer": (0.3, 5),
}
# Over many tokens, normalising is slow, and four times the effort takes the search less than half a token
# further. So these engines, which need no system, start at once and get the cores.
_MANY_TOKENS, _FOR_MANY_TOKENS = 16, ("induction", "sets")
# For every so many gates times tokens, the other solvers then wait half a second longer.
_LARGE = 10_000
# Phases wait about as long as merging so many would hold up the search.
_SECONDS_TO_MERGE = 0.002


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
    bulk = len(machine.gates) * len(machine.tokens) // _LARGE * (len(machine.tokens) > _MANY_TOKENS)
    if (not bulk or machine.has_readers) and not any(normalised.system.verdicts):
        finding.exclude_all("normalising")
        return
    merged = cache(normalised.merged)
    phased = cache(lambda: as_phased(*merged()) if "phases" in methods else None)

    def so_far() -> tuple[Machine, dict[int, int]]:
        return merged() if normalised.is_ready else (machine, plain_directions(machine))

    def is_complete() -> bool:
        return normalised.is_ready and bool(phased())

    starters = {
        "invariants": lambda: invariants(normalised.system, finding, budget),
        "induction": lambda: induction(so_far()[0], finding, budget),
        "sets": lambda: sets(*so_far(), finding, budget),
        "runs": lambda: runs(normalised.system, machine.tokens, finding, budget),
        "walks": lambda: walks(StateSpace(normalised.system, patience=LAZY), machine.tokens, finding),
        "spacer": lambda: spacer(merged()[0], finding, budget),
    }

    def normalising() -> Engine:
        yield from normalised.work
        if not any(normalised.system.verdicts):
            finding.exclude_all("normalising")

    def once_normalised(engine: Engine) -> Engine:
        while not normalised.is_ready:
            yield True
        yield from engine

    def joining(method: str) -> Engine:
        if len(methods) > 1:
            yield from delayed(_SEARCH_ALONE)
            yield from delayed(_DELAYS[method][is_complete()] + bulk / 2 * (method not in _FOR_MANY_TOKENS))
        while not (normalised.is_ready or method in _FOR_MANY_TOKENS):
            yield True
        yield from starters[method]()

    def by_phases(is_first: bool) -> Engine:
        yield from delayed(_SEARCH_ALONE + bulk * _SECONDS_TO_MERGE)
        if question := phased():
            head_start = _SEARCH_ALONE_PER_FLIP * len(question.flips) * (len(methods) > 1)
            yield from delayed(head_start + _SECOND_ARITHMETIC * (not is_first))
            likely, other = (OLDER, NEWER) if question.flips else (NEWER, OLDER)
            yield from phases(question, likely if is_first else other, finding, budget)

    engines = search_system(lambda: normalised.system, machine.tokens, finding) if "search" in methods else []
    engines = [normalising(), *map(once_normalised, engines)] if bulk else engines
    if bulk and len(methods) > 1 and suits_sets(machine):
        engines = list(map(part_time, engines))
    others = [once_normalised(by_phases(is_first)) for is_first in (True, False) if "phases" in methods]
    others += [joining(method) for method in methods if method in starters]
    run_engines([*engines, *beside], finding, budget, is_complete=is_complete, minor=others)

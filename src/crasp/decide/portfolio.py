"""Running the engines side by side under one budget."""

from collections.abc import Callable, Collection, Generator
from dataclasses import dataclass
from functools import cache
from time import perf_counter, sleep
from typing import cast

from crasp.budget import Budget, OutOfBudget
from crasp.decide import solver
from crasp.decide.finding import Engine, Finding
from crasp.decide.normalising import Normalised
from crasp.decide.phases import count_stretches, phases
from crasp.decide.search import search
from crasp.decide.states import StateSpace
from crasp.machine.gates import Machine

METHODS = ("search", "phases")

_SLICE_SECONDS = 0.0005


@dataclass
class Entry:
    """An engine, which joins after `delay` seconds unless it is the only one left."""

    engine: Engine
    delay: float = 0.0
    spent: float = 0.0


def decide(
    machine: Machine,
    finding: Finding,
    budget: Budget,
    *,
    methods: Collection[str] = METHODS,
    beside: Engine | None = None,
) -> None:
    """Works on whether the machine accepts a word, until `finding` is proved or the budget ends."""
    normalised = Normalised(machine, budget)
    if not any(normalised.system.verdicts):
        finding.exclude_all("normalising")
        return
    merged = cache(normalised.merged)

    def by_phases() -> Engine:
        if stretches := count_stretches(*merged()):
            yield from phases(merged()[0], stretches, finding, budget)

    entries = {
        "search": Entry(search(StateSpace(normalised.system), machine.tokens, finding)),
        "phases": Entry(by_phases(), 0.002),
    }
    run_engines(
        [entries[method] for method in methods] + ([Entry(beside)] if beside else []), finding, budget
    )


def run_engines(entries: list[Entry], finding: Finding, budget: Budget) -> None:
    started = perf_counter()
    try:
        while entries and not finding.proved:
            budget.check()
            now = max(perf_counter() - started, min(entry.delay for entry in entries))
            solver.replied.clear()
            all_wait = True
            for entry in [entry for entry in entries if entry.delay <= now]:
                until = perf_counter() + _SLICE_SECONDS
                try:
                    while not (waits := next(entry.engine)) and not finding.proved and perf_counter() < until:
                        pass
                except (StopIteration, OutOfBudget) as stop:
                    entries.remove(entry)
                    finding.reason, waits = str(stop) or finding.reason, False
                all_wait &= waits
                if finding.proved:
                    return
            if all_wait:
                solver.replied.wait(0.01)
            elif len(entries) > 1:
                # Lets the threads that talk to the solvers take the interpreter lock.
                sleep(0)
    finally:
        for entry in entries:
            cast(Generator[bool, None, None], entry.engine).close()

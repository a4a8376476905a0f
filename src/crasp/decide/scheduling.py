"""Running engines in turns under one budget."""

from collections.abc import Callable
from time import perf_counter, sleep

from crasp.budget import Budget, OutOfBudget
from crasp.decide.finding import Engine, Finding
from crasp.errors import CraspError

_SLICE_SECONDS = 0.0004
_POLL_SECONDS = 0.00005
_LONGEST_SLEEP = 0.005
# A search cannot close a wider gap than this, one length at a time.
_WIDEST_GAP = 100_000


def delayed(seconds: float) -> Engine:
    until = perf_counter() + seconds
    while perf_counter() < until:
        yield True


def run_engines(
    engines: list[Engine], finding: Finding, budget: Budget, *, is_complete: Callable[[], bool]
) -> None:
    """Ends when `finding` is proved or all engines have stopped; raises `OutOfBudget` otherwise.

    Unless some engine is complete, a word that cannot be proved shortest is not worth the whole budget.
    """
    # An engine that overruns its slice pays the time back in later rounds.
    credits = dict.fromkeys(engines, 0.0)
    word = finding.word
    found_at = busy_at = perf_counter()
    try:
        while credits and not finding.proved:
            budget.check()
            if finding.word is not word:
                word, found_at = finding.word, perf_counter()
            if word and perf_counter() - found_at > _patience(finding, budget) and not is_complete():
                raise OutOfBudget("the search for a shorter one stopped, which a longer time limit delays")
            waiting = [_take_turn(engine, credits, finding) for engine in list(credits)]
            if all(waiting):
                # Short questions get their answers promptly, and long ones are not polled in vain.
                sleep(min(_LONGEST_SLEEP, (perf_counter() - busy_at) / 10))
            else:
                busy_at = perf_counter()
    finally:
        for engine in engines:
            engine.close()


def _take_turn(engine: Engine, credits: dict[Engine, float], finding: Finding) -> bool:
    """Whether the engine had nothing to do but wait. One that stops leaves `credits`."""
    started = perf_counter()
    until = started + credits[engine] + _SLICE_SECONDS
    waits = False
    try:
        while not (waits or finding.proved) and perf_counter() < until:
            waits = next(engine)
    except (StopIteration, CraspError) as stop:
        del credits[engine]
        finding.reason = str(stop) or finding.reason
        return False
    credits[engine] = 0 if waits else min(0, until - perf_counter())
    return waits and perf_counter() - started < _POLL_SECONDS


def _patience(finding: Finding, budget: Budget) -> float:
    assert finding.word is not None
    is_near = finding.word.length - finding.none_up_to <= _WIDEST_GAP
    return max(5, budget.timeout / 10) if is_near else max(1, budget.timeout / 60)

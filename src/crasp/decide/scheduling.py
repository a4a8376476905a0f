"""Running engines in turns under one budget."""

from collections.abc import Callable, Sequence
from time import perf_counter, sleep

from crasp.budget import Budget, OutOfBudget
from crasp.decide.finding import Engine, Finding
from crasp.errors import LimitError

# Short, because most questions are settled within a few milliseconds by one of the engines.
# The search settles most of them, and gets about as much as all the others together.
_SLICE_SECONDS, _MINOR_SLICE_SECONDS = 0.0008, 0.0002
# A turn that takes longer than this did some work before it waited.
_POLL_SECONDS = 0.00005
# A search cannot close a wider gap than this, one length at a time.
_WIDEST_GAP = 100_000


def delayed(seconds: float) -> Engine:
    until = perf_counter() + seconds
    while perf_counter() < until:
        yield True


def part_time(engine: Engine) -> Engine:
    """The engine, resting three times as long as it works, which leaves its core to the solvers."""
    # It does not rest while the solvers are still starting.
    started, worked = perf_counter(), -0.3
    for waits in engine:
        # Shorter rests would be spent on polling, not asleep.
        if (worked := worked + (perf_counter() - started) * (not waits)) > 0.05:
            yield from delayed(3 * worked)
            worked = 0
        yield waits
        started = perf_counter()


def run_engines(
    engines: list[Engine],
    finding: Finding,
    budget: Budget,
    *,
    is_complete: Callable[[], bool],
    minor: Sequence[Engine] = (),
) -> None:
    """Ends when `finding` is proved or all engines have stopped; raises `OutOfBudget` otherwise.

    Unless some engine is complete, a word that cannot be proved shortest is not worth the whole budget.
    The `minor` engines get shorter turns.
    """
    # An engine that overruns its slice pays the time back in later rounds.
    slices = dict.fromkeys(engines, _SLICE_SECONDS) | dict.fromkeys(minor, _MINOR_SLICE_SECONDS)
    credits = dict.fromkeys(slices, 0.0)
    patience = _Patience(finding, budget)
    busy_at = reported_at = perf_counter()
    try:
        while credits and not finding.proved:
            budget.check()
            if perf_counter() - reported_at > 0.2:
                reported_at = perf_counter()
                finding.report()
            if patience.is_over() and not is_complete():
                raise OutOfBudget("the search for a shorter one stopped, which a longer time limit delays")
            waiting = [_take_turn(engine, slices[engine], credits, finding) for engine in list(credits)]
            if all(waiting):
                # Short questions get their answers promptly, and long ones are not polled in vain.
                sleep(min(0.005, (perf_counter() - busy_at) / 10))
            else:
                busy_at = perf_counter()
    finally:
        for engine in slices:
            engine.close()


def _take_turn(engine: Engine, seconds: float, credits: dict[Engine, float], finding: Finding) -> bool:
    """Whether the engine had nothing to do but wait. One that stops leaves `credits`."""
    started = perf_counter()
    until = started + credits[engine] + seconds
    waits = False
    try:
        while not (waits or finding.proved) and perf_counter() < until:
            waits = next(engine)
    except (StopIteration, OutOfBudget, LimitError) as stop:
        del credits[engine]
        finding.reason = str(stop) or finding.reason
        return False
    credits[engine] = 0 if waits else min(0, until - perf_counter())
    return waits and perf_counter() - started < _POLL_SECONDS


class _Patience:
    """The time given to proving a word shortest. It starts afresh with a new word, or after good progress."""

    def __init__(self, finding: Finding, budget: Budget) -> None:
        self._finding, self._budget = finding, budget
        self._restart()

    def _restart(self) -> None:
        self._word, self._none_up_to = self._finding.word, self._finding.none_up_to
        self._since = perf_counter()

    def is_over(self) -> bool:
        finding, timeout = self._finding, self._budget.timeout
        if finding.word is None:
            return False
        gap, waited = finding.word.length - finding.none_up_to, perf_counter() - self._since
        if finding.word is self._word:
            if waited <= (max(5, timeout / 10) if gap <= _WIDEST_GAP else max(1, timeout / 60)):
                return False
            gained = finding.none_up_to - self._none_up_to
            # Lengths can be too large for a float.
            if not gained or gap // gained >= self._budget.seconds_left / waited:
                return True
        self._restart()
        return False

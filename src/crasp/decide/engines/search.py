"""Breadth-first search for a shortest accepted word."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import product
from time import perf_counter
from typing import Any, Protocol

from crasp.budget import Budget
from crasp.decide.finding import Engine, Finding
from crasp.decide.scheduling import delayed
from crasp.decide.system.states import EAGER, LAZY, StateSpace, Successor
from crasp.decide.system.system import System
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word
from crasp.machine.reader import Reader

METHOD = "search"

# With few tokens, yielding after every state would cost a tenth of the time.
_STEPS_PER_SLICE = 24
# About 50 ms, after which a search is likely to go on for long.
_SLICES_BEFORE_PRUNING = 4000

# Says, from each input's verdict on a word, whether that word is a witness.
Wanted = Callable[..., bool]


class Graph(Protocol):
    @property
    def start(self) -> Hashable: ...

    def expand(self, state: Any) -> tuple[int | None, list[Successor]]: ...


def search_system(system: Callable[[], System], tokens: Tokens, finding: Finding) -> list[Engine]:
    """Pruning costs more than it saves until the states are many, and sometimes even then.

    So a search that prunes eagerly starts late, and replaces the first only once it has caught up.
    """
    wants_pruning, pruned_length = False, 0

    def lengths(patience: float) -> Iterator[int]:
        return _lengths_searched(StateSpace(system(), patience=patience), tokens, finding)

    def lazy() -> Engine:
        nonlocal wants_pruning
        started = perf_counter()
        try:
            for slices, length in enumerate(lengths(LAZY)):
                if slices == _SLICES_BEFORE_PRUNING:
                    wants_pruning = True
                    # Where the two are about as fast, running both would only halve the speed.
                    for waits in delayed(1.5 * (perf_counter() - started)):
                        if pruned_length >= length:
                            return
                        yield waits
                if wants_pruning and pruned_length >= length:
                    return
                yield False
        finally:
            wants_pruning = True

    def eager() -> Engine:
        nonlocal pruned_length
        while not wants_pruning:
            yield True
        for length in lengths(EAGER):
            pruned_length = length
            yield False

    return [lazy(), eager()]


def search(graph: Graph, tokens: Tokens, finding: Finding) -> Engine:
    return (False for _ in _lengths_searched(graph, tokens, finding))


def _lengths_searched(graph: Graph, tokens: Tokens, finding: Finding) -> Iterator[int]:
    """Visits states by the length of their shortest word. A repeated token may skip many lengths."""
    # A dict is freed in the order of allocation, many times faster than a set: a time-out must end promptly.
    seen = {graph.start: None}
    # For each state in order of discovery: the state that it was reached from, by which token, how often.
    origins, codes = array("q", [0]), array("i", [0])
    long_steps: dict[int, int] = {}
    # Steps that end at a later length: that length, the origin, the token, its repeats, and the target.
    skips: list[tuple[int, int, int, int, Any]] = []
    states_per_slice = max(1, _STEPS_PER_SLICE // len(tokens))
    level, length, place = [graph.start], 0, 0
    while level or skips:
        if not level:
            length = skips[0][0]
        finding.exclude_up_to(length, METHOD)
        while skips and skips[0][0] == length:
            _, origin, code, repeats, target = heappop(skips)
            if target in seen:
                continue
            long_steps[len(seen)] = repeats
            seen[target] = None
            level.append(target)
            origins.append(origin)
            codes.append(code)
        following = []
        for state in level:
            if states_per_slice == 1 and isinstance(graph, StateSpace):
                yield from (length for _ in graph.prepare(state))
            last, successors = graph.expand(state)
            if last is not None:
                runs = [((tokens[last],), 1)]
                while place:
                    runs.append(((tokens[codes[place]],), long_steps.get(place, 1)))
                    place = origins[place]
                finding.found(Word.from_runs(reversed(runs)), METHOD)
                return
            for target, code, repeats in successors:
                if target in seen:
                    continue
                if repeats > 1:
                    heappush(skips, (length + repeats, place, code, repeats, target))
                    continue
                seen[target] = None
                following.append(target)
                origins.append(place)
                codes.append(code)
            place += 1
            if not place % states_per_slice:
                yield length
        level, length = following, length + 1
    finding.exclude_all(METHOD)


class ReaderProduct:
    """Several readers on one word, accepted when `wanted` holds of their verdicts."""

    def __init__(self, readers: Sequence[Reader], codes: range, wanted: Wanted, budget: Budget) -> None:
        self._readers, self._codes, self._budget = readers, codes, budget
        self._wanted = {row for row in product((False, True), repeat=len(readers)) if wanted(*row)}
        self._hopeful = {
            known for row in self._wanted for known in product(*((verdict, None) for verdict in row))
        }
        self.start = tuple(reader.start for reader in readers)
        self.is_table = all(reader.is_table for reader in readers)

    def expand(self, state: tuple[Any, ...]) -> tuple[int | None, list[Successor]]:
        successors = []
        # A table steps in no time, but one step of a model can take long.
        for code in self._codes if self.is_table else self._budget.paced(self._codes):
            target, verdicts = self._step(state, code)
            if verdicts in self._wanted:
                return code, []
            settled = tuple(
                [reader.settled(part) for reader, part in zip(self._readers, target, strict=True)]
            )
            if settled in self._hopeful:
                successors.append((target, code, 1))
        return None, successors

    def first_wanted(self, codes: Iterable[int]) -> int:
        """The length of the first prefix that is accepted, or 0."""
        state = self.start
        for length, code in self._budget.paced(enumerate(codes, 1)):
            state, verdicts = self._step(state, code)
            if verdicts in self._wanted:
                return length
        return 0

    def _step(self, state: tuple[Any, ...], code: int) -> Iterator[tuple[Any, ...]]:
        return zip(
            *[reader.step(x, code) for reader, x in zip(self._readers, state, strict=True)], strict=True
        )

"""Breadth-first search for a shortest accepted word."""

from collections.abc import Callable, Hashable, Sequence
from heapq import heappop, heappush
from itertools import islice, product
from typing import Any, Protocol

from crasp.decide.finding import Engine, Finding
from crasp.decide.states import StateSpace, Successor
from crasp.decide.system import System
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word
from crasp.machine.reader import Reader

METHOD = "search"

_STATES_PER_SLICE = 16
_SLICES_BEFORE_PRUNING = 2000


class Graph(Protocol):
    @property
    def start(self) -> Hashable: ...

    def expand(self, state: Any) -> tuple[int | None, list[Successor]]: ...


def search_system(system: System, tokens: Tokens, finding: Finding) -> Engine:
    """Pruning costs more than it saves until the states are many, so it is eager only in a second pass."""
    yield from islice(search(StateSpace(system, patience=8), tokens, finding), _SLICES_BEFORE_PRUNING)
    if not finding.proved:
        yield from search(StateSpace(system, patience=1 / 300), tokens, finding)


def search(graph: Graph, tokens: Tokens, finding: Finding) -> Engine:
    """Visits states by the length of their shortest word. A repeated token may skip many lengths."""
    # Each state's length, and the state and token that it was reached by.
    reached: dict[Any, tuple[int, Any, int]] = {graph.start: (0, None, 0)}
    levels: dict[int, list[Any]] = {0: [graph.start]}
    lengths = [0]
    visits = 0
    while lengths:
        length = heappop(lengths)
        finding.exclude_up_to(length, METHOD)
        for state in levels.pop(length):
            visits += 1
            if not visits % _STATES_PER_SLICE:
                yield False
            if reached[state][0] < length:
                continue
            last, successors = graph.expand(state)
            if last is not None:
                finding.found(word_to(state, last, reached, tokens), METHOD)
                return
            for target, code, repeats in successors:
                later = length + repeats
                known = reached.get(target)
                if known is None or later < known[0]:
                    reached[target] = later, state, code
                    if later in levels:
                        levels[later].append(target)
                    else:
                        levels[later] = [target]
                        heappush(lengths, later)
    finding.exclude_all(METHOD)


def word_to(state: Any, last: int, reached: dict[Any, tuple[int, Any, int]], tokens: Tokens) -> Word:
    runs = [((tokens[last],), 1)]
    length, origin, code = reached[state]
    while length:
        runs.append(((tokens[code],), length - reached[origin][0]))
        length, origin, code = reached[origin]
    return Word.from_runs(reversed(runs))


class Product:
    """Several readers on one word, accepted when `wanted` holds of their verdicts."""

    def __init__(self, readers: Sequence[Reader], tokens: Tokens, wanted: Callable[..., bool]) -> None:
        self._readers, self._codes = readers, range(len(tokens))
        self._wanted = {row for row in product((False, True), repeat=len(readers)) if wanted(*row)}
        self._hopeful = {
            known for row in self._wanted for known in product(*((verdict, None) for verdict in row))
        }
        self.start = tuple(reader.start for reader in readers)

    def expand(self, state: tuple[Any, ...]) -> tuple[int | None, list[Successor]]:
        successors = []
        for code in self._codes:
            steps = [reader.step(part, code) for reader, part in zip(self._readers, state, strict=True)]
            target, verdicts = zip(*steps, strict=True)
            if verdicts in self._wanted:
                return code, []
            settled = tuple(
                [reader.settled(part) for reader, part in zip(self._readers, target, strict=True)]
            )
            if settled in self._hopeful:
                successors.append((target, code, 1))
        return None, successors

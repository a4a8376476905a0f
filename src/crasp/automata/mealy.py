"""Tables: finite automata that give their verdict on each step, as a program does, and not in each state.

A token's *code* is its place in the question's tokens, and its column in the table.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from crasp.automata.breadth_first import BreadthFirst
from crasp.budget import Budget
from crasp.errors import LimitError
from crasp.machine.reader import Reader

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_STATES = 100_000
MAX_TRANSITIONS = 2_000_000

# In a task's table, the label of a step that is outside the domain.
OUTSIDE = -1

# With fewer words, a NumPy call for each position costs more than stepping each word in Python.
_FEWEST_BATCHED_WORDS = 12


@dataclass(frozen=True)
class Mealy(Reader):
    """Token `code` leads from `state` to `targets[state][code]`, with the verdict `accepts[state][code]`.

    The start is state 0. Minimal tables are numbered breadth first, so equal languages give equal tables.
    """

    targets: Sequence[tuple[int, ...]]
    accepts: Sequence[tuple[Any, ...]]
    start = 0
    is_table = True

    def __hash__(self) -> int:
        return hash((len(self), self.targets[0], self.accepts[0]))

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def width(self) -> int:
        """The number of token codes."""
        return len(self.targets[0])

    def step(self, state: int, code: int) -> tuple[int, Any]:
        return self.targets[state][code], self.accepts[state][code]

    def settled(self, state: int) -> Any:
        targets, accepts = self.targets[state], self.accepts[state]
        if targets[0] == state and targets.count(state) == accepts.count(accepts[0]) == len(targets):
            return accepts[0]
        return None

    def visited(self, state: int, codes: Iterable[int]) -> list[int]:
        """The states along a word, from this one on."""
        return list(accumulate(codes, lambda here, code: self.targets[here][code], initial=state))

    def verdicts(self, codes: "NDArray[np.integer[Any]]") -> "NDArray[np.bool_]":
        if len(codes) < _FEWEST_BATCHED_WORDS:
            return super().verdicts(codes)
        import numpy as np

        return np.ravel(self.accepts)[self.transitions_taken(codes)]

    def transitions_taken(self, codes: "NDArray[np.integer[Any]]") -> "NDArray[np.int32]":
        """`state * width + code` at every position of each row of `codes`."""
        import numpy as np

        rows = np.ravel(self.targets).astype(np.int32) * self.width
        taken = codes.T.astype(np.int32, order="C")
        for before, column in pairwise(taken):
            column += rows.take(before)
        return taken.T

    def with_columns(self, codes: Sequence[int]) -> "Mealy":
        """The table in which token i acts as `codes[i]` does here."""
        if list(codes) == list(range(self.width)):
            return self
        check_size(len(self), len(codes), len(self))
        return Mealy(
            [tuple(map(row.__getitem__, codes)) for row in self.targets],
            [tuple(map(row.__getitem__, codes)) for row in self.accepts],
        )

    def alike_codes(self) -> list[list[int]]:
        """The codes, grouped by what they do."""
        groups = defaultdict(list)
        columns = zip(zip(*self.targets, strict=True), zip(*self.accepts, strict=True), strict=True)
        for code, column in enumerate(columns):
            groups[column].append(code)
        return list(groups.values())

    def minimised(self, budget: Budget) -> "Mealy":
        blocks = self._equivalence_classes(budget)
        kept = {block: state for state, block in enumerate(blocks)}
        found = BreadthFirst(blocks[0], lambda block: map(blocks.__getitem__, self.targets[kept[block]]))
        return Mealy(found.rows, [self.accepts[kept[block]] for block in found.nodes])

    def _equivalence_classes(self, budget: Budget) -> list[int]:
        """Hopcroft's rule: a block's largest part keeps its number, and only the rest is looked at again."""
        numbers: dict[tuple[bool, ...], int] = {}
        blocks = [numbers.setdefault(row, len(numbers)) for row in self.accepts]
        members: list[set[int]] = [set() for _ in numbers]
        sources: list[list[int]] = [[] for _ in blocks]
        for state, row in enumerate(self.targets):
            members[blocks[state]].add(state)
            for target in row:
                sources[target].append(state)
        touched = set(range(len(blocks)))
        while touched:
            budget.check()
            splits: dict[int, dict[tuple[int, ...], set[int]]] = {}
            for state in touched:
                if len(members[blocks[state]]) > 1:
                    signature = tuple(map(blocks.__getitem__, self.targets[state]))
                    splits.setdefault(blocks[state], {}).setdefault(signature, set()).add(state)
            touched = set()
            for block, by_signature in splits.items():
                members[block].difference_update(*by_signature.values())
                parts = sorted([members[block], *by_signature.values()], key=len)
                members[block] = parts.pop()
                for part in filter(None, parts):
                    for state in part:
                        blocks[state] = len(members)
                        touched.update(sources[state])
                    members.append(part)
        return blocks

    def components(self) -> list[list[int]]:
        """The strongly connected components, each sorted, with no transition from one to an earlier one."""
        done = len(self)
        lowest: dict[int, int] = {}
        stack, found, roots = [], [], iter(range(done))
        path: list[tuple[int, int, Iterator[int]]] = []
        while path or len(lowest) < done:
            if not path:
                stack.append(root := next(state for state in roots if state not in lowest))
                lowest[root] = 0
                path.append((root, 0, iter(self.targets[root])))
            state, height, targets = path[-1]
            for target in targets:
                if target not in lowest:
                    lowest[target] = len(stack)
                    path.append((target, len(stack), iter(self.targets[target])))
                    stack.append(target)
                    break
            else:
                path.pop()
                lowest[state] = min(height, *map(lowest.__getitem__, self.targets[state]))
                if lowest[state] == height:
                    found.append(sorted(stack[height:]))
                    lowest.update(dict.fromkeys(stack[height:], done))
                    del stack[height:]
        return found[::-1]


def explore(reader: Reader, n_tokens: int, budget: Budget, max_states: int = MAX_STATES) -> Mealy:
    """The minimal table of `reader`. Raises `LimitError` if it reaches more than `max_states` states."""
    return reachable(reader, n_tokens, budget, max_states).minimised(budget)


def reachable(
    reader: Reader,
    n_tokens: int,
    budget: Budget,
    max_states: int = MAX_STATES,
    max_transitions: int = MAX_TRANSITIONS,
) -> Mealy:
    """The table of the states that `reader` reaches, not yet minimised."""
    accepts: list[tuple[bool, ...]] = []
    most = min(max_states, max_transitions // n_tokens)

    def successors(state: Hashable) -> Sequence[Hashable]:
        if (verdict := reader.settled(state)) is not None:
            accepts.append((verdict,) * n_tokens)
            return (state,) * n_tokens
        targets, verdicts = [], []
        for code in range(n_tokens):
            target, accepted = reader.step(state, code)
            targets.append(target)
            verdicts.append(accepted)
        accepts.append(tuple(verdicts))
        return targets

    def check(so_far: BreadthFirst, _: Hashable) -> None:
        budget.check()
        if len(so_far.nodes) > most:
            check_size(len(so_far.nodes), n_tokens, max_states, max_transitions)

    found = BreadthFirst(reader.start, successors, check)
    return Mealy(found.rows, accepts)


def check_size(
    states: int, n_tokens: int, max_states: int = MAX_STATES, max_transitions: int = MAX_TRANSITIONS
) -> None:
    if states > max_states:
        raise LimitError(f"the automaton is past the limit of {max_states:,} states")
    if states * n_tokens > max_transitions:
        raise LimitError(f"the automaton is past the limit of {max_transitions:,} transitions")

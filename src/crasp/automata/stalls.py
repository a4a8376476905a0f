"""States that counts do not tell apart, and whether that matters.

In a language's minimal table it always does. In a task's, two states may be *compatible*: no word that stays
in the domain from both tells them apart. A program need not know which it is in, so they can be merged.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, combinations
from typing import NamedTuple

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.mealy import OUTSIDE, Mealy
from crasp.budget import Budget

Pair = tuple[int, int]


class Piece(NamedTuple):
    """A word, and then its pad so often that positions tell nothing of what came before."""

    word: list[int]
    pad: list[int]


class Stall(NamedTuple):
    """A component of `steps` whose `blocks` no count splits any further, though some have several states.

    `steps` is the table itself, or an automaton in which `code` stands for `pieces[state][code]`.
    `originals` has the table's number for each of its states.
    """

    steps: Mealy
    blocks: dict[int, int]
    originals: list[int] | range
    pieces: list[list[Piece]] | None = None

    def groups(self) -> list[list[int]]:
        """The states of each block."""
        members = defaultdict(list)
        for state in sorted(self.blocks):
            members[self.blocks[state]].append(state)
        return list(members.values())

    def pairs(self) -> Iterator[Pair]:
        return chain.from_iterable(combinations(group, 2) for group in self.groups())


def conflict(left: int, right: int) -> bool:
    """Whether two labels are in the domain, and differ."""
    return left != right and OUTSIDE not in (left, right)


class Endings:
    """Finds the words that tell two states of a minimal table apart."""

    def __init__(self, table: Mealy, budget: Budget) -> None:
        self._table, self._budget = table, budget
        self._compatible: set[Pair] = set()
        self.has_domain = any(OUTSIDE in row for row in table.accepts)

    def shortest(self, first: int, second: int) -> list[int] | None:
        """None if the states are compatible."""
        targets, labels = self._table.targets, self._table.accepts

        def successors(pair: Pair) -> Iterator[Pair]:
            return (
                iter(()) if pair in self._compatible else zip(targets[pair[0]], targets[pair[1]], strict=True)
            )

        def is_telling(_: BreadthFirst, pair: Pair) -> bool:
            self._budget.check()
            return labels[pair[0]] != labels[pair[1]] and any(map(conflict, labels[pair[0]], labels[pair[1]]))

        found = BreadthFirst((first, second), successors, is_telling)
        if len(found.rows) == len(found.nodes):
            self._compatible.update(found.nodes)
            return None
        last = found.nodes[len(found.rows)]
        return [*found.path(last), list(map(conflict, labels[last[0]], labels[last[1]])).index(True)]

    def tell_apart(self, first: int, second: int) -> bool:
        return first != second and (not self.has_domain or self.shortest(first, second) is not None)

    def pair_in(self, stall: Stall) -> Pair | None:
        """Two states of one block that some word tells apart, by their numbers in `stall.steps`."""
        originals = stall.originals
        return next(
            (pair for pair in stall.pairs() if self.tell_apart(originals[pair[0]], originals[pair[1]])), None
        )


def merged(table: Mealy, stalls: list[Stall], budget: Budget) -> Mealy | None:
    """A table that agrees inside the domain, with one state for each block. None if the labels conflict."""
    targets, labels = list(map(list, table.targets)), list(map(list, table.accepts))
    leaders = list(range(len(table)))
    free = {state for state in leaders if table.settled(state) == OUTSIDE}

    def leader(state: int) -> int:
        while leaders[state] != state:
            leaders[state] = leaders[leaders[state]]
            state = leaders[state]
        return state

    pending = [
        (s.originals[group[0]], s.originals[state]) for s in stalls for group in s.groups() for state in group
    ]
    while pending:
        budget.check()
        kept, gone = sorted(map(leader, pending.pop()))
        if kept == gone:
            continue
        if any(map(conflict, labels[kept], labels[gone])):
            return None
        leaders[gone], labels[kept] = kept, list(map(max, labels[kept], labels[gone]))
        for code, target in enumerate(targets[gone]):
            if targets[kept][code] in free:
                targets[kept][code] = target
            elif target not in free:
                pending.append((targets[kept][code], target))
    return Mealy([tuple(map(leader, row)) for row in targets], list(map(tuple, labels))).minimised(budget)

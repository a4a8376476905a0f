"""What no row of the data shows: short words that start no row, and transitions that no row takes.

A model can be right on every row and still wrong there.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from operator import eq
from typing import Any, NamedTuple

import numpy as np

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.mealy import OUTSIDE, Mealy
from crasp.automata.task_tables import task_table
from crasp.budget import OutOfBudget
from crasp.data.dataset import abridged
from crasp.data.labels import Labeller
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens
from crasp.machine.lowered_tasks import MachineReader

# The report names so many words of either kind.
_MOST_WORDS = 5
# These keep the search for blind spots within a small part of a second, however the input behaves.
_MOST_TOKENS_TRIED, _MOST_WORDS_OUTSIDE = 2_000_000, 25_000
_MOST_STEPS, _MOST_GATE_STEPS, _MOST_SECONDS = 5_000, 500_000, 2.0


class BlindSpots(NamedTuple):
    """`unseen_starts` are the shortest words of the domain that start no row, and have no such prefix.

    Every row begins with `common_start`. Each of `untaken_transitions` is the shortest word whose last step
    is one of them. That and the number of `transitions` are None unless the input has a small automaton.
    """

    common_start: Tokens
    unseen_starts: tuple[Tokens, ...]
    transitions: int | None
    untaken_transitions: tuple[Tokens, ...] | None

    def to_json(self) -> dict[str, Any]:
        untaken = self.untaken_transitions
        return {
            "common_start": list(self.common_start),
            "unseen_starts": list(map(list, self.unseen_starts)),
            "transitions": self.transitions,
            "untaken_transitions": None if untaken is None else list(map(list, untaken)),
        }

    def lines(self) -> Iterator[str]:
        if self.unseen_starts:
            every = f"every row starts with {abridged(self.common_start)}; " if self.common_start else ""
            yield f"blind spot: {every}no row starts with {_listed(self.unseen_starts)}"
        if untaken := self.untaken_transitions:
            words = _listed(untaken[:_MOST_WORDS]) + ", …" * (len(untaken) > _MOST_WORDS)
            share = f"{len(untaken):,} of the {self.transitions:,}"
            yield f"blind spot: no row takes {share} transitions: the last step of {words}"


def _listed(words: Iterable[Tokens]) -> str:
    return ", ".join(f"`{abridged(word)}`" for word in words)


def blind_spots(words: Sequence[Any], labeller: Labeller, *, only_prefixes: bool) -> BlindSpots:
    """`words` are coded. With `only_prefixes`, a language's domain is the prefixes of its accepted words.

    The stand-in of an open alphabet is left out, as no data set has it.
    """
    rows, size = sorted(map(bytes, words)), array(labeller.coding.typecode).itemsize
    shared = sum(takewhile(bool, map(eq, rows[0], rows[-1]))) // size
    table, unseen = _small_table(labeller), list[Tokens]()
    with suppress(OutOfBudget):
        unseen.extend(islice(_unseen_starts(rows, labeller, table, only_prefixes), _MOST_WORDS))
    transitions = _untaken(table, words, labeller, only_prefixes) if table else (None, None)
    return BlindSpots(labeller.decode(words[0][:shared]) if shared else (), tuple(unseen), *transitions)


def _unseen_starts(
    rows: list[bytes], labeller: Labeller, table: Mealy | None, only_prefixes: bool
) -> Iterator[Tokens]:
    """Breadth first, through the prefixes of the sorted rows and through words outside the domain."""
    typecode = labeller.coding.typecode

    def may_enter(codes: Sequence[int]) -> bool:
        """A task's domain may begin later, as it does after a separator."""
        is_dead = table and table.settled(table.visited(0, codes)[-1]) == OUTSIDE
        return labeller.task.language is None and not is_dead

    steps = [
        bytes(array(typecode, [code])) for code, token in enumerate(labeller.tokens) if token is not None
    ]
    level, tokens_left, outside_left = [b""], _MOST_TOKENS_TRIED, _MOST_WORDS_OUTSIDE
    while (
        level and steps and (tokens_left := tokens_left - len(level) * len(steps) * (len(level[0]) + 1)) > 0
    ):
        labeller.budget.check()
        longer, level, unseen = [word + step for word in level for step in steps], [], list[bytes]()
        for word in longer:
            place = bisect_left(rows, word)
            (level if place < len(rows) and rows[place].startswith(word) else unseen).append(word)
        coded = [array(typecode, word) for word in unseen]
        if labeller.task.language is None:
            inside: Iterable[object] = (held[-1] is not None for held in labeller.outputs(coded))
        else:
            inside = (held[-1] for held in labeller.next_outputs(coded)) if only_prefixes else coded
        for word, codes, is_inside in zip(unseen, coded, inside, strict=True):
            if is_inside:
                yield labeller.decode(codes)
            elif may_enter(codes) and (outside_left := outside_left - len(steps)) > 0:
                level.append(word)
        level.sort()


def _small_table(labeller: Labeller) -> Mealy | None:
    """The minimal table of the input, if its states soon close."""
    reader, tokens, budget = labeller.task_reader, labeller.tokens, labeller.budget.share(_MOST_SECONDS)
    gates = len(reader.machine.gates) if isinstance(reader, MachineReader) else 1
    most = min(_MOST_STEPS, _MOST_GATE_STEPS // gates) // len(tokens)
    with suppress(OutOfBudget, LimitError):
        if most and len(table := task_table(labeller.task, tokens, budget, most)) <= most:
            return table
    return None


def _untaken(
    table: Mealy, words: Sequence[Any], labeller: Labeller, only_prefixes: bool
) -> tuple[int, tuple[Tokens, ...]]:
    """How many transitions matter, and a word for each that no row takes."""
    is_taken = np.zeros(len(table) * table.width, bool)
    for rows, inside in labeller.padded(words):
        is_taken[table.transitions_taken(rows)[inside]] = True
    # After a dead end nothing changes. A step into it matters only if it is labelled.
    nothing = OUTSIDE if labeller.task.language is None else 0
    dead = {state for state in range(len(table)) if table.settled(state) == nothing}
    skips_dying = only_prefixes or labeller.task.language is None
    transitions = [
        (state, code)
        for state, row in enumerate(table.targets)
        for code, target in enumerate(row)
        if state not in dead and labeller.tokens[code] is not None
        if not (skips_dying and target in dead and table.accepts[state][code] == nothing)
    ]
    paths = BreadthFirst(0, table.targets.__getitem__)
    untaken = ((state, code) for state, code in transitions if not is_taken[state * table.width + code])
    return len(transitions), tuple(labeller.decode([*paths.path(state), code]) for state, code in untaken)

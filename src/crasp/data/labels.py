"""What an input says at each position of a word: its verdict, outputs, DFA state and next tokens."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crasp.automata.dfa import Dfa
from crasp.automata.regular import minimal_dfa
from crasp.budget import Budget, OutOfBudget
from crasp.decide.system.states import reader_of
from crasp.errors import InputError
from crasp.logic.alphabet import OTHER, Tokens, quote_all
from crasp.logic.task_program import end_name
from crasp.logic.words import Word
from crasp.machine.bulk import Bulk
from crasp.machine.lowered_tasks import as_task
from crasp.machine.lowering import lower
from crasp.machine.reader import Language, Reader
from crasp.machine.task import Labels, Task, TaskReader
from crasp.syntax.codes import Coding

# Past so many states, the search for an accepted continuation gives way to the solver.
_MOST_SEARCHED_STATES = 500
# So many take a few megabytes, and a small part of a second between looks at the clock.
TOKENS_AT_ONCE = 1 << 22

_END_NAMES = ("end", "<end>", "eos", "<eos>", "</s>", "$")

Codes = Sequence[int]
# The sorted names of the outputs that hold at a position, or None outside the domain.
Holding = tuple[str, ...] | None


def end_of(task: Task) -> str | None:
    """The output which says that the word may end here, if the task has one.

    It has a usual name, or it is the only output that is not named after a token.
    """
    tokens = {*(task.alphabet or task.mentioned), OTHER}
    others = [name for name in task.names if name not in tokens]
    if len(others) == 1 and task.names[1:]:
        return others[0]
    return next((name for name in others or task.names if name.casefold() in _END_NAMES), None)


class Labeller:
    """Words are their token codes, as bytes or as `coding` packs them.

    Verdicts, states and next tokens are those of `language`, and outputs those of `task`.
    """

    def __init__(self, source: Language | Task, tokens: Tokens, budget: Budget) -> None:
        self.task, self.tokens, self.budget = as_task(source), tokens, budget
        self.coding = Coding(tokens)
        self._following: dict[Hashable, Tokens] = {}
        self._can_accept: dict[Hashable, bool] = {}

    @cached_property
    def language(self) -> Language:
        """For a task, its only output, or else the words that may end."""
        task = self.task
        name = end_of(task) if task.names[1:] else task.names[0]
        if name is None:
            raise InputError(
                f"the data has one verdict or state at a position, but the task has the outputs "
                f"{quote_all(task.names[:30])}: pick one with --output"
            )
        return task.language or task.output(name)

    @property
    def n_gates(self) -> int:
        return len(self._bulk.machine.gates)

    @cached_property
    def reader(self) -> Reader:
        return reader_of(self.language, self.tokens)

    @cached_property
    def dfa(self) -> Dfa:
        """Numbered as `convert --to dfa` numbers it. Raises `LimitError` if the states do not close."""
        return minimal_dfa(self.language, self.tokens, self.budget)

    @cached_property
    def _bulk(self) -> Bulk:
        return Bulk(lower(self.language, self.tokens))

    def decode(self, word: Codes) -> Tokens:
        # One getter is three times as fast as a map, but gives a tuple only for two items or more.
        tokens: Tokens = itemgetter(*word)(self.tokens) if len(word) > 1 else (self.tokens[word[0]],)
        return tokens

    def verdicts(self, words: Sequence[Codes], verdict: bool = True) -> list[bool]:
        """Which words have this verdict."""
        found: list[bool] = []
        for codes, lengths in self._batches(words):
            self.budget.check()
            found += (self._bulk.ragged(codes, lengths) == verdict).tolist()
        return found

    def prefixes(self, words: Sequence[Codes], every: bool = True) -> Iterator[bytes]:
        """For each word, a 0 or a 1 for `every` prefix, or else for the whole word alone."""
        for codes, lengths in self._batches(words):
            verdicts = self._bulk.ragged(codes, lengths, every=every).tobytes()
            ends = accumulate(lengths, initial=0) if every else range(len(lengths) + 1)
            yield from (verdicts[start:end] for start, end in pairwise(ends))

    @cached_property
    def next_names(self) -> tuple[str, ...]:
        """The outputs of a language's next tokens: its tokens and the end, and the stand-in last of all."""
        named = [token for token in self.tokens if token is not None]
        return (*named, end_name(named), *[OTHER] * (None in self.tokens))

    def next_outputs(self, words: Sequence[Codes]) -> Iterator[list[Holding]]:
        """What `outputs` gives for `next:` of the language, though this need not be regular."""
        end = self.next_names[len(self.tokens) - (None in self.tokens)]

        @cache
        def holding(tokens: Tokens, may_end: int) -> Holding:
            return tuple(sorted([OTHER if token is None else token for token in tokens] + [end] * may_end))

        for word, verdicts in zip(words, self.prefixes(words), strict=True):
            yield list(map(holding, self.following(word), verdicts))

    def outputs(self, words: Sequence[Codes]) -> Iterator[list[Holding]]:
        """For each word, what holds at each position. Equal sets of outputs are one object."""
        sets = _OutputSets(self.task.names)
        for rows, inside in self.padded(words, max(1, len(self.task.names) // 8)):
            found = list(map(sets.__getitem__, _packed(self.task_reader.labels(rows))[inside].tolist()))
            ends = accumulate(inside.sum(axis=1).tolist(), initial=0)
            yield from (found[start:end] for start, end in pairwise(ends))

    def padded(self, words: Sequence[Codes], weight: int = 1) -> Iterator[tuple[Any, NDArray[np.bool_]]]:
        """Batches of rows of codes, and which positions lie inside the words. `weight` makes them smaller."""
        for codes, lengths in self._batches(words, weight):
            inside = np.arange(max(lengths)) < np.array(lengths)[:, None]
            rows = np.zeros(inside.shape, codes.dtype)
            rows[inside] = codes
            yield rows, inside

    @cached_property
    def task_reader(self) -> TaskReader:
        return self.task.reader(self.tokens)

    def _batches(self, words: Sequence[Any], weight: int = 1) -> Iterator[tuple[Any, list[int]]]:
        at_once = max(1, TOKENS_AT_ONCE // weight // max(map(len, words), default=1))
        for first in range(0, len(words), at_once):
            batch = words[first : first + at_once]
            yield np.frombuffer(b"".join(batch), self.coding.typecode), list(map(len, batch))

    def states(self, word: Codes) -> list[int]:
        targets, state = self.dfa.targets, 0
        return [state := targets[state][code] for code in word]

    def following(self, word: Codes) -> list[Tokens]:
        """After each prefix, the tokens with which some accepted word goes on."""
        state, sets = self.reader.start, []
        for length, code in enumerate(word, 1):
            state, _ = self.reader.step(state, code)
            if state not in self._following:
                self._following[state] = tuple(
                    token
                    for place, token in enumerate(self.tokens)
                    if self._leads_to_acceptance(state, [*word[:length], place])
                )
            sets.append(self._following[state])
            if not sets[-1]:
                break
        return sets + [()] * (len(word) - len(sets))

    def first_tokens(self) -> Tokens:
        """Those with which some accepted word begins."""
        start = self.reader.start
        return tuple(t for code, t in enumerate(self.tokens) if self._leads_to_acceptance(start, [code]))

    def _leads_to_acceptance(self, state: Hashable, prefix: Codes) -> bool:
        """`state` is that before the last token of `prefix`."""
        self.budget.check()
        state, accepted = self.reader.step(state, prefix[-1])
        if not accepted and state not in self._can_accept:
            found = self._search(state)
            self._can_accept[state] = self._solve(prefix) if found is None else found
        return accepted or self._can_accept[state]

    def _search(self, start: Hashable) -> bool | None:
        """Whether some continuation is accepted, or None if there are too many to tell."""
        states, seen = [start], {start}
        for state in states:
            known = self._can_accept.get(state, self.reader.settled(state))
            if known:
                return True
            if len(states) > _MOST_SEARCHED_STATES:
                return None
            for code in range(len(self.tokens)) if known is None else ():
                target, accepted = self.reader.step(state, code)
                if accepted:
                    return True
                if target not in seen:
                    seen.add(target)
                    states.append(target)
        self._can_accept.update(dict.fromkeys(states, False))
        return False

    def _solve(self, prefix: Codes) -> bool:
        from crasp.data.solver_words import find_completion

        finding = find_completion(self.language, self.tokens, prefix, self.budget)
        if finding.word is None and not finding.proved:
            word = Word.of(self.decode(prefix))
            raise OutOfBudget(f"cannot tell whether an accepted word begins with {word}: {finding.reason}")
        return finding.word is not None


def _packed(labels: Labels) -> NDArray[np.bytes_]:
    """For each position, a byte for the domain and then a bit for each output."""
    domain, holds = labels
    packed = np.zeros((*domain.shape, 1 + -(-holds.shape[-1] // 8)), np.uint8)
    packed[..., 0] = domain
    if holds.flags.c_contiguous:
        packed[..., 1:] = np.packbits(holds, axis=-1, bitorder="little")
    else:
        # Where each output is a plane of its own, adding planes is ten times as fast as packing across them.
        for first in range(0, holds.shape[-1], 8):
            byte = np.zeros_like(domain, np.uint8)
            for plane in np.moveaxis(holds[..., first : first + 8], -1, 0)[::-1]:
                byte += byte
                byte += plane.view(np.uint8)
            packed[..., 1 + first // 8] = byte
    return packed.view(f"S{packed.shape[-1]}")[..., 0]


class _OutputSets(dict[bytes, Holding]):
    """What each value of `_packed` stands for."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names

    def __missing__(self, packed: bytes) -> Holding:
        bits = int.from_bytes(packed, "little")
        held = (name for place, name in enumerate(self._names, 8) if bits >> place & 1)
        return self.setdefault(packed, tuple(sorted(held)) if bits & 1 else None)

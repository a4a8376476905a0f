"""Tasks and models, read on rows of *codes*: a code is a token's place in the alphabet, and fits a byte."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import combinations, islice
from math import inf
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crasp.automata.regular import Regular
from crasp.budget import Budget
from crasp.data.sampling.kinds import MAX_SAMPLE_ALPHABET, Sampler
from crasp.data.sampling.tasks import TaskSampler
from crasp.errors import LimitError
from crasp.logic.alphabet import OTHER, Tokens
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.machine import evaluate
from crasp.machine.lowered_tasks import as_task
from crasp.machine.lowering import lower
from crasp.machine.reader import Language
from crasp.machine.task import Labels, Task
from crasp.transformer.fixed.files import digest
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.numbers import Mask

Codes = NDArray[np.integer[Any]]

# These cover the whole of any automaton that a small transformer could learn.
_FINGERPRINTED_STEPS = 5_000


class CodedInput:
    def __init__(self, language: Language, tokens: Tokens) -> None:
        self.language, self.tokens = language, _few(tokens)
        self.machine = lower(language, tokens)

    def verdicts(self, codes: Codes) -> Mask:
        """The verdict at every position of each row."""
        return evaluate.verdicts(self.machine, codes)

    def accepts(self, word: Word) -> bool:
        return evaluate.accepts(self.machine, word)

    def sampler(self, seed: int, budget: Budget) -> Sampler:
        return Sampler(self.language, self.tokens, seed=seed, budget=budget)

    def decode(self, codes: Iterable[int]) -> Word:
        return Word.of(self.tokens[code] for code in codes)

    @cached_property
    def as_task(self) -> "CodedTask":
        return CodedTask(as_task(self.language), self.tokens)

    @cached_property
    def counts_only(self) -> bool:
        """True only if the verdict is known to follow from the token counts and the last token."""
        language = self.language
        if isinstance(language, Program):
            return language.measures.depth <= 1 and language.measures.fragment != "extended"
        if isinstance(language, Regular):
            targets = np.array(language.reader(self.tokens).targets).T
            return all((x[y] == y[x]).all() for x, y in combinations(targets, 2))
        return isinstance(language, Transformer) and language.sees_only_counts

    @cached_property
    def fingerprint(self) -> str:
        """Tells whether stored work belongs to this task."""
        language = self.language
        if isinstance(language, Transformer):
            text = f"{digest(language)} {language.tokens}"
        else:
            text = str(language.reader(self.tokens) if isinstance(language, Regular) else language)
        return sha256(f"{self.tokens} {text}".encode()).hexdigest()


class CodedTask:
    """The same for a task with any outputs."""

    def __init__(self, task: Task, tokens: Tokens) -> None:
        self.task, self.tokens, self.names = task, _few(tokens), task.names
        self._reader = task.reader(tokens)

    @cached_property
    def closed(self) -> "CodedTask":
        """With the stand-in as a token by the name `<other>`, which is how a library model has it."""
        tokens = tuple(OTHER if token is None else token for token in self.tokens)
        return self if tokens == self.tokens else CodedTask(self.task.over(tokens), tokens)

    def labels(self, codes: Codes) -> Labels:
        return self._reader.labels(codes)

    def decode(self, codes: Iterable[int]) -> Word:
        return Word.of(self.tokens[code] for code in codes)

    def encode(self, word: Word) -> bytes:
        return bytes(map(self.tokens.index, word))

    def words(self, lengths: range, count: int, seed: int) -> list[bytes]:
        """About `count` words, drawn outside any time limit so that a seed always gives the same."""
        sampler = TaskSampler(self.task, self.tokens, seed=seed, budget=Budget(inf))
        return (
            sampler.words(lengths, count)
            if self.task.language is None
            else mixed_words(sampler, lengths, count)
        )

    @cached_property
    def fingerprint(self) -> str:
        """Tells whether stored work belongs to this task. Without a text, it goes by what the task does."""
        task, parts = self.task, list[object]([self.tokens, self.names, self.task.can_draw])
        if task.program is not None:
            parts.append(str(task.program))
        elif task.language is not None:
            parts.append(CodedInput(task.language, self.tokens).fingerprint)
        else:
            states = [self._reader.start]
            numbers = {self._reader.start: 0}
            for state in islice(states, _FINGERPRINTED_STEPS // len(self.tokens)):
                for code in range(len(self.tokens)):
                    following, mask = self._reader.step(state, code)
                    if numbers.setdefault(following, len(states)) == len(states):
                        states.append(following)
                    parts.append((numbers[following], mask))
        if task.can_draw:
            drawn = (task.draw(length, Random(length)) for length in range(1, 150, 3))
            codes, inside = padded([bytes(map(self.tokens.index, word)) for word in drawn if word])
            parts += [sha256(part[inside].tobytes()).digest() for part in (codes, *self.labels(codes))]
        return sha256(repr(parts).encode()).hexdigest()


def _few(tokens: Tokens) -> Tokens:
    if len(tokens) > MAX_SAMPLE_ALPHABET:
        raise LimitError(f"experiments have a limit of {MAX_SAMPLE_ALPHABET} tokens in the alphabet")
    return tokens


def mixed_words(sampler: Sampler, lengths: range, count: int) -> list[bytes]:
    """About `count` words: accepted and rejected ones, near misses and words at a comparison's boundary."""
    draws = sampler.accepted, sampler.rejected, sampler.near_misses, sampler.boundary
    return [word for draw in draws for word in draw(lengths, -(-count // len(draws)))]


def padded(words: Sequence[bytes]) -> tuple[Codes, Mask]:
    """The words as rows of one length, and which positions lie inside them."""
    lengths = np.fromiter(map(len, words), dtype=np.intp, count=len(words))
    inside = np.arange(lengths.max(initial=1)) < lengths[:, None]
    codes = np.zeros(inside.shape, dtype=np.uint8)
    codes[inside] = np.frombuffer(b"".join(words), dtype=np.uint8)
    return codes, inside


def last_positions(inside: Mask) -> Mask:
    return inside & ~np.pad(inside[:, 1:], ((0, 0), (0, 1)))

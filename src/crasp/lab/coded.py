"""Tasks, read on rows of *codes*: a code is a token's place in the alphabet, and fits a byte."""

from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256
from itertools import combinations, islice
from math import inf
from random import Random

import numpy as np

from crasp.automata.regular import Regular
from crasp.budget import Budget
from crasp.checking.rows import Rows, padded
from crasp.data.sampling.kinds import MAX_SAMPLE_ALPHABET
from crasp.data.sampling.tasks import TaskSampler
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import OTHER, Token, Tokens
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.machine.reader import Language
from crasp.machine.task import Labels, Task, is_float_model
from crasp.transformer.fixed.files import digest
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.numbers import Mask

# These cover the whole of any automaton that a small transformer could learn.
_FINGERPRINTED_STEPS = 5_000
# Functions that agree on all short words mostly differ on some of these lengths.
_FINGERPRINTED_LENGTHS = range(1, 150, 3)


class CodedTask:
    """The task of an experiment, over these tokens."""

    def __init__(self, task: Task, tokens: Tokens) -> None:
        if is_float_model(task):
            raise InputError("this input is a trained model, and training needs a task: name what to learn")
        if len(tokens) > MAX_SAMPLE_ALPHABET:
            raise LimitError(f"experiments have a limit of {MAX_SAMPLE_ALPHABET} tokens in the alphabet")
        self.task, self.tokens, self.names, self._reader = task, tokens, task.names, task.reader(tokens)

    def require_language(self) -> None:
        if self.task.language is None:
            raise InputError(
                "the fixed-point model gives one verdict: pick an output with --output, or use --arch"
            )

    @property
    def language(self) -> Language:
        assert self.task.language is not None
        return self.task.language

    @cached_property
    def closed(self) -> "CodedTask":
        """With the stand-in as a token by the name `<other>`, which is how a library model has it."""
        tokens = tuple(OTHER if token is None else token for token in self.tokens)
        return self if tokens == self.tokens else CodedTask(self.task.over(tokens), tokens)

    def labels(self, codes: Rows) -> Labels:
        return self._reader.labels(codes)

    def verdicts(self, codes: Rows) -> Mask:
        """A language's verdict at every position of each row."""
        return self.labels(codes).holds[..., 0]

    def decode(self, codes: Iterable[int]) -> Word:
        return Word.of(self.tokens[code] for code in codes)

    def encode(self, word: Iterable[Token]) -> bytes:
        return bytes(map(self.tokens.index, word))

    def sampler(self, seed: int) -> TaskSampler:
        """It has no time limit, so that a seed always gives the same words."""
        return TaskSampler(self.task, self.tokens, seed=seed, budget=Budget(inf))

    def words(self, lengths: range, count: int, seed: int) -> list[bytes]:
        """About `count` words. Those of a language are of its four kinds, a quarter each."""
        sampler = self.sampler(seed)
        if self.task.language is None:
            return sampler.words(lengths, count)
        draws = sampler.accepted, sampler.rejected, sampler.near_misses, sampler.boundary
        return [word for draw in draws for word in draw(lengths, -(-count // len(draws)))]

    @cached_property
    def fingerprint(self) -> str:
        """Tells whether stored work belongs to this task, so a change here orphans that work."""
        task, language = self.task, self.task.language if self.task.is_language else None
        if isinstance(language, Transformer):
            text = f"{digest(language)} {language.tokens}"
        elif isinstance(language, Program | Regular):
            text = str(language.reader(self.tokens) if isinstance(language, Regular) else language)
        else:
            text = f"{self.names} {task.program or self._behaviour()}"
        if task.can_draw:
            drawn = (task.draw(length, Random(length)) for length in _FINGERPRINTED_LENGTHS)
            text += self._labelled([self.encode(word) for word in drawn if word])
        return sha256(f"{self.tokens} {text}".encode()).hexdigest()

    def _behaviour(self) -> str:
        """What a task without a text does: on its first states, and on some longer words."""
        states, numbers, steps = [self._reader.start], {self._reader.start: 0}, []
        for state in islice(states, _FINGERPRINTED_STEPS // len(self.tokens)):
            for code in range(len(self.tokens)):
                following, mask = self._reader.step(state, code)
                if numbers.setdefault(following, len(states)) == len(states):
                    states.append(following)
                steps.append((numbers[following], mask))
        words = [Random(length).choices(self.tokens, k=length) for length in _FINGERPRINTED_LENGTHS]
        return f"{steps} {self._labelled(list(map(self.encode, words)))}"

    def _labelled(self, words: list[bytes]) -> str:
        codes, inside = padded(words)
        return "".join(sha256(part[inside].tobytes()).hexdigest() for part in (codes, *self.labels(codes)))


def depends_only_on_counts(task: Task, tokens: Tokens) -> bool:
    """True only if domain and outputs are known to follow from the token counts and the last token."""
    if task.program is not None:
        return task.program.measures.depth <= 1 and task.program.measures.fragment != "extended"
    if isinstance(task.language, Regular):
        targets = np.array(task.language.reader(tokens).targets).T
        return all((x[y] == y[x]).all() for x, y in combinations(targets, 2))
    return isinstance(task.language, Transformer) and task.language.sees_only_counts

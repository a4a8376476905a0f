"""Tasks and models, read on rows of *codes*: a code is a token's place in the alphabet, and fits a byte."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crasp.automata.regular import Regular
from crasp.budget import Budget
from crasp.data.sampling.kinds import MAX_SAMPLE_ALPHABET, Sampler
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.machine import evaluate
from crasp.machine.lowering import lower
from crasp.machine.reader import Language
from crasp.transformer.fixed.files import digest
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.numbers import Mask

Codes = NDArray[np.integer[Any]]


class CodedInput:
    def __init__(self, language: Language, tokens: Tokens) -> None:
        if len(tokens) > MAX_SAMPLE_ALPHABET:
            raise LimitError(f"experiments have a limit of {MAX_SAMPLE_ALPHABET} tokens in the alphabet")
        self.language, self.tokens = language, tokens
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

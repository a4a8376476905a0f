"""Labelled words as a filter: which behaviours get the labels right."""

from collections.abc import Callable, Iterable
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crasp.enumeration.behaviours import Behaviours, Corpus
from crasp.enumeration.kernel import Ints
from crasp.enumeration.opaque import OPAQUE

# The first keeps the outputs of opaque values in the cache; the second lets a long filter stop early.
_TOKENS_AT_ONCE = 1 << 20
_LONGEST_PART = 1 << 13
_QUICK_PARTS = 4

# Token codes, and for each position how many labels accept the prefix that ends there and how many reject it.
LabelledPrefixes = tuple[Ints, Ints]


def at_every_prefix(codes: Ints, truths: NDArray[np.bool_]) -> LabelledPrefixes:
    return codes, np.column_stack([truths, ~truths]).astype(np.int64)


class _Stretch(NamedTuple):
    corpus: Corpus
    labels: Ints
    runs: Ints

    @classmethod
    def of(cls, words: list[LabelledPrefixes]) -> "_Stretch":
        corpus = Corpus.of([codes for codes, _ in words])
        labels = np.concatenate([labels for _, labels in words])
        table = np.column_stack([corpus.positions == 0, corpus.codes, corpus.codes, labels])
        starts = np.flatnonzero(table[:, 0] | np.diff(table, axis=0, prepend=0).any(axis=1))
        runs = table[starts]
        runs[:, 2] = np.diff(starts, append=len(table))
        return cls(corpus, labels, runs.ravel())

    def add_mistakes(self, behaviours: Behaviours, values: Ints, mistakes: Ints, most: int) -> None:
        is_opaque = values >= OPAQUE
        so_far = mistakes[~is_opaque]
        behaviours.count_mistakes(values[~is_opaque], self.runs, so_far, most)
        mistakes[~is_opaque] = so_far
        if is_opaque.any():
            accepted, rejected = self.labels.T
            outputs = behaviours.outputs(values[is_opaque], self.corpus)
            mistakes[is_opaque] += outputs @ (rejected - accepted).astype(np.int32) + accepted.sum()


class LabelFilter:
    """Most behaviours fail on the first few words, so words are read in parts that grow ever longer."""

    def __init__(self, words: Iterable[LabelledPrefixes] = ()) -> None:
        self._parts: tuple[_Stretch, ...] = ()
        self.words: list[LabelledPrefixes] = []
        self._last_words: list[LabelledPrefixes] = []
        self.extend(words)

    @classmethod
    def of(cls, labelled: Iterable[tuple[tuple[int, ...], bool]], check: Callable[[], None]) -> "LabelFilter":
        """A word that begins another one is read as part of it."""
        words: list[tuple[tuple[int, ...], list[tuple[int, int]]]] = []
        for codes, label in sorted(labelled, reverse=True):
            check()
            if not words or words[-1][0][: len(codes)] != codes:
                words.append((codes, [(0, 0)] * len(codes)))
            accepted, rejected = words[-1][1][len(codes) - 1]
            words[-1][1][len(codes) - 1] = accepted + label, rejected + (not label)
        # A fixed shuffle, since neighbours in sorted order rule out the same programs.
        Random(0).shuffle(words)
        words.sort(key=lambda word: (len(word[0]) >> 4).bit_length())
        return cls((np.array(codes), np.array(labels, np.int64)) for codes, labels in words)

    def extend(self, words: Iterable[LabelledPrefixes]) -> None:
        """Adds words. Other threads may be in `fitting`."""
        parts = list(self._parts[:-1])
        length = sum(len(codes) for codes, _ in self._last_words)
        for word in words:
            if length >= min(4 << 2 * len(parts), _LONGEST_PART):
                parts.append(_Stretch.of(self._last_words))
                self._last_words, length = [], 0
            self.words.append(word)
            self._last_words.append(word)
            length += len(word[0])
        self._parts = (*parts, _Stretch.of(self._last_words)) if self._last_words else ()

    def fitting(self, behaviours: Behaviours, values: Ints, *, errors: int = 0, quick: bool = False) -> Ints:
        """The places of the values that get at most `errors` labels wrong, one for each distinct value.

        If `quick`, only the first few hundred tokens are read.
        """
        places, mistakes = np.arange(len(values)), np.zeros(len(values), np.int64)
        for number, part in enumerate(self._parts[: _QUICK_PARTS if quick else None]):
            at_once = max(1, _TOKENS_AT_ONCE // len(part.corpus.codes))
            for start in range(0, len(places), at_once):
                rows = slice(start, start + at_once)
                part.add_mistakes(behaviours, values[places[rows]], mistakes[rows], errors)
            kept = np.flatnonzero(mistakes <= errors)
            kept = kept[_distinct(values[places[kept]])] if number == 0 else kept
            places, mistakes = places[kept], mistakes[kept]
            if not len(places):
                break
        return places if self._parts else _distinct(values)


def _distinct(values: Ints) -> Ints:
    return np.sort(np.unique(values, return_index=True)[1])

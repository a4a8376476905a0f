"""Labelled words as a filter on behaviours."""

from collections.abc import Iterable, Sequence
from itertools import chain
from random import Random

import numpy as np
from numpy.typing import NDArray

from crasp.budget import Budget
from crasp.learning.behaviours import Behaviours, Ints, Tape

_OUTPUTS_AT_ONCE = 1 << 19


class Labels:
    """Words with a number of `accepted` and of `rejected` labels at each of their prefixes.

    Most behaviours fail on the first few words, so those are read first, and later ones in ever longer tapes.
    """

    def __init__(self) -> None:
        self._parts: tuple[tuple[Tape, NDArray[np.int32]], ...] = ()
        self._open: list[tuple[Sequence[int], Sequence[tuple[int, int]]]] = []

    @classmethod
    def of(cls, labelled: Iterable[tuple[tuple[int, ...], bool]], budget: Budget) -> "Labels":
        """A word that begins another one is read as part of it."""
        words: list[tuple[tuple[int, ...], list[tuple[int, int]]]] = []
        for codes, label in sorted(labelled, reverse=True):
            budget.check()
            if not words or words[-1][0][: len(codes)] != codes:
                words.append((codes, [(0, 0)] * len(codes)))
            accepted, rejected = words[-1][1][len(codes) - 1]
            words[-1][1][len(codes) - 1] = accepted + label, rejected + (not label)
        labels = cls()
        # A fixed shuffle, since neighbours in sorted order rule out the same programs.
        Random(0).shuffle(words)
        labels.extend(sorted(words, key=lambda word: (len(word[0]) >> 4).bit_length()))
        return labels

    def extend(self, words: Iterable[tuple[Sequence[int], Sequence[tuple[int, int]]]]) -> None:
        """Adds words, each with its (accepted, rejected) counts by position. Other threads may be reading."""
        parts = list(self._parts[:-1])
        length = sum(len(codes) for codes, _ in self._open)
        for word in words:
            if length >= min(4 << 2 * len(parts), _OUTPUTS_AT_ONCE >> 6):
                parts.append(self._open_part())
                self._open, length = [], 0
            self._open.append(word)
            length += len(word[0])
        self._parts = (*parts, self._open_part()) if self._open else ()

    def fitting(self, behaviours: Behaviours, values: Ints, *, errors: int = 0) -> Ints:
        """The places of the values that get at most `errors` labels wrong, one for each distinct value."""
        places, wrong = np.arange(len(values)), np.zeros(len(values), np.int64)
        for number, (tape, labels) in enumerate(self._parts):
            if number == 1:
                places = places[_distinct(values[places])]
            if not len(places):
                break
            accepted, rejected = labels
            at_once = max(1, _OUTPUTS_AT_ONCE // len(tape.codes))
            for start in range(0, len(places), at_once):
                rows = places[start : start + at_once]
                wrong[rows] += behaviours.outputs(values[rows], tape) @ (rejected - accepted) + accepted.sum()
            places = places[wrong[places] <= errors]
        return places[_distinct(values[places])]

    def _open_part(self) -> tuple[Tape, NDArray[np.int32]]:
        labels = np.array(list(chain.from_iterable(labels for _, labels in self._open)), np.int32)
        return Tape.of([codes for codes, _ in self._open]), labels.T


def _distinct(values: Ints) -> Ints:
    return np.sort(np.unique(values, return_index=True)[1])

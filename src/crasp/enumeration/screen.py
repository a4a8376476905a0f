"""A *screen*: a few labelled words, end to end, so short that one integer has a bit for each position.

A formula's *signature* is its truth at those positions. A *goal* is two sets of positions: where a formula
must hold and where it must fail. Signatures only ever rule a tree out; they never make two trees one.
"""

from collections.abc import Iterable

import numpy as np

from crasp.enumeration.behaviours import Behaviours, Corpus
from crasp.enumeration.kernel import Ints
from crasp.enumeration.labels import LabelledPrefixes
from crasp.enumeration.opaque import OPAQUE

# The bits of an int64, without its sign.
_POSITIONS = 63
# Choosing reads every offered position with every sampled program, and should take some milliseconds.
_OFFERED_POSITIONS, _SAMPLED_PROGRAMS = 1000, 800
# A longer prefix takes the room of many telling ones, so it is offered only for the first label of a word.
_LONGEST_OFFER = 16
# So that their outputs stay in the cache.
_VALUES_AT_ONCE = 1 << 12


class Screen:
    """The programs that are wanted hold at the bits of `accepted`, and fail at those of `rejected`."""

    def __init__(self, words: list[LabelledPrefixes], behaviours: Behaviours) -> None:
        self.words = words
        self._corpus = Corpus.of([codes for codes, _ in words])
        self.positions = self._corpus.positions
        bits = 1 << np.arange(len(self.positions))
        self.accepted, self.rejected = bits @ (np.concatenate([labels for _, labels in words]) > 0)
        # Entry d has the positions with at least d tokens before them in their word.
        self.past = (self.positions >= np.arange(_POSITIONS + 1)[:, None]) @ bits
        # Signatures of the values that exist now, which every copy of the store shares. -1 is unknown.
        self._automata, opaque = behaviours.counts
        self._known = np.full(self._automata + opaque + 1, -1)

    @classmethod
    def chosen(
        cls, words: Iterable[LabelledPrefixes], behaviours: Behaviours, values: Ints
    ) -> "Screen | None":
        """The prefixes that rule out most of `values` for their length. None if none has a label."""
        offered = _beginnings(words)
        if not offered:
            return None
        sample = values[:: 1 + len(values) // _SAMPLED_PROGRAMS]
        return cls(_greedy(offered, behaviours, sample), behaviours)

    def read(self, behaviours: Behaviours, values: Ints, formulas: int) -> tuple[Ints, Ints]:
        """Each value's signature and weight. The first `formulas` are formulas, and the rest summands.

        A summand's signature is that of the formula that it counts.
        """
        places = np.where(values < self._automata, values, -1)
        places = np.where(values < OPAQUE, places, values - OPAQUE + self._automata)
        places[(places >= len(self._known) - 1) | (np.arange(len(values)) >= formulas)] = -1
        signatures, weights = self._known[places], np.ones_like(values)
        rows = np.flatnonzero(signatures < 0)
        for start in range(0, len(rows), _VALUES_AT_ONCE):
            part = rows[start : start + _VALUES_AT_ONCE]
            distinct, inverse = np.unique(values[part], return_inverse=True)
            outputs = behaviours.outputs(distinct, self._corpus)
            bits = np.zeros((len(distinct), _POSITIONS + 1), bool)
            bits[:, : len(self.positions)] = outputs
            signatures[part] = np.packbits(bits, bitorder="little").view("<i8")[inverse]
            if part[-1] >= formulas:
                weights[part] = outputs.max(axis=1)[inverse]
        rows = rows[places[rows] >= 0]
        self._known[places[rows]] = signatures[rows]
        return signatures, weights


def _beginnings(words: Iterable[LabelledPrefixes]) -> list[LabelledPrefixes]:
    """Of the first words that begin differently, as much as may go into a screen."""
    found: dict[bytes, LabelledPrefixes] = {}
    positions = 0
    for codes, labels in words:
        if len(labelled := np.flatnonzero(labels[:_POSITIONS].any(axis=1))):
            end = max(_LONGEST_OFFER, labelled[0] + 1)
            found[codes[:end].tobytes()] = codes[:end], labels[:end]
            if (positions := positions + len(codes[:end])) > _OFFERED_POSITIONS:
                break
    return list(found.values())


def _greedy(offered: list[LabelledPrefixes], behaviours: Behaviours, sample: Ints) -> list[LabelledPrefixes]:
    """Takes, again and again, the prefix that rules out most of the sample for each position that it adds."""
    corpus = Corpus.of([codes for codes, _ in offered])
    accepted, rejected = np.concatenate([labels for _, labels in offered]).T > 0
    owners = (corpus.positions == 0).cumsum() - 1
    mistakes = np.where(behaviours.outputs(sample, corpus), rejected, accepted).cumsum(axis=1, dtype=np.int16)
    before = np.pad(mistakes, [(0, 0), (1, 0)])[:, np.arange(len(owners)) - corpus.positions]
    errs = (mistakes > before).astype(np.float32)
    # A program that is ruled out still counts a little, so that words go on being told apart.
    weights, taken = np.ones(len(sample), np.float32), np.zeros(len(offered), np.int64)
    while True:
        added = corpus.positions + 1 - taken[owners]
        is_free = (accepted | rejected) & (added > 0) & (added <= _POSITIONS - taken.sum())
        if not is_free.any():
            return [
                (codes[:end], labels[:end])
                for (codes, labels), end in zip(offered, taken, strict=True)
                if end
            ]
        best = np.where(is_free, weights @ errs / np.maximum(1, added), -1).argmax()
        taken[owners[best]] = corpus.positions[best] + 1
        weights[errs[:, best] > 0] /= _SAMPLED_PROGRAMS
        # What the word now holds gains nothing more from a longer prefix of it.
        errs[:, owners == owners[best]] *= 1 - errs[:, best, None]

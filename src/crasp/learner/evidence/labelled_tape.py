"""A tape with a label at some or all of its positions."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np

from crasp.data.dataset import LabelledWord
from crasp.learner.evidence.tape import Integers, Tape
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import Formula
from crasp.syntax.codes import Coding

UNLABELLED = -1

# A word's token codes, and for each position 1, 0 or UNLABELLED.
LabelledCodes = tuple[Any, Any]

_GAP = np.array([-1], np.int8)


class LabelledTape:
    """A label says whether the word up to its position is accepted."""

    def __init__(self, tokens: Tokens, rows: Iterable[LabelledCodes]) -> None:
        codes, labels = [_GAP[:0]], [_GAP[:0]]
        for word, marks in rows:
            codes += [_GAP, word]
            labels += [_GAP, marks]
        self.tape = Tape(tokens, np.concatenate(codes, dtype=np.int32))
        self.labels = np.concatenate(labels, dtype=np.int8)
        self.accepted = self.tape.pack(self.labels == 1)
        self.labelled = self.tape.pack(self.labels != UNLABELLED)

    @classmethod
    def of(cls, examples: Iterable[LabelledWord], tokens: Tokens) -> "LabelledTape":
        coding = Coding(tokens)

        def row(example: LabelledWord) -> LabelledCodes:
            unlabelled = (UNLABELLED,) * (len(example.word) - len(example.labels))
            labels: Any = example.labels
            if None in labels:
                labels = tuple(UNLABELLED if label is None else label for label in labels)
            return coding.codes(example.word), unlabelled + labels

        return cls(tokens, map(row, examples))

    def only(self, positions: int) -> "LabelledTape":
        """The same tape, without the labels at other positions."""
        part = copy(self)
        part.accepted, part.labelled = self.accepted & positions, self.labelled & positions
        part.labels = np.where(self.tape.unpack(positions), self.labels, UNLABELLED)
        return part

    def mistakes(self, bits: int) -> int:
        """The labelled positions at which `bits` is wrong."""
        return (bits ^ self.accepted) & self.labelled

    def mistakes_of(self, formula: Formula) -> int:
        return self.mistakes(self.tape.truths(formula)[formula])

    def positions(self, bits: int) -> Integers:
        return np.flatnonzero(self.tape.unpack(bits))

    def ends(self) -> Integers:
        """The last position of each word."""
        return np.append(self.tape.gaps[1:] - 1, len(self.tape) - 1)

    def prefixes(self, ends: Sequence[int] | Integers) -> Iterator[LabelledCodes]:
        """The words that end at these positions, with their labels."""
        for end in ends:
            start = end - self.tape.places[end]
            yield self.tape.codes[start : end + 1], self.labels[start : end + 1]

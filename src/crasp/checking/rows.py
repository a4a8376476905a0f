"""Words as *rows*: arrays with a token's code at each position."""

from collections.abc import Sequence
from itertools import chain, groupby
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crasp.transformer.floating.weights import Flags

Rows: TypeAlias = NDArray[np.integer[Any]]
Coded: TypeAlias = tuple[int, ...]


def padded(words: Sequence[Sequence[int]], dtype: Any = np.uint8) -> tuple[Rows, Flags]:
    """The words as rows of one length, and which positions lie inside them."""
    lengths = np.fromiter(map(len, words), np.intp, len(words))
    inside = np.arange(lengths.max(initial=1)) < lengths[:, None]
    codes = np.zeros(inside.shape, dtype)
    codes[inside] = np.fromiter(chain.from_iterable(words), dtype)
    return codes, inside


def last_marks(marked: Flags) -> Flags:
    """Only the last mark of each row."""
    return np.asarray(marked & (marked[:, ::-1].cumsum(axis=1)[:, ::-1] == 1))


def plainness(word: Sequence[int]) -> tuple[int, int]:
    """Orders failures: the shortest first, and of those the one with the fewest runs."""
    return len(word), sum(1 for _ in groupby(word))

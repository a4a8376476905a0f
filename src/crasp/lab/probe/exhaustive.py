"""Listing words so that none is left out: all that may enter a domain, or one for each vector of counts.

Both go by *bands* of lengths. A band is rows of its greatest length, with the positions to ask about.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement, islice
from math import comb

import numpy as np

from crasp.checking.rows import Rows
from crasp.checking.table import DEAD, TaskTable
from crasp.transformer.fixed.numbers import Mask

Band = tuple[int, Iterator[tuple[Rows, Mask]]]

# How far a listing goes, in words: where each costs a call, and where prefixes come free. A small model gets
# there within seconds.
_MOST_WORDS = {False: 1 << 12, True: 1 << 16}
_MOST_COUNT_VECTORS = {False: 1 << 21, True: 1 << 25}
_TOKENS_AT_ONCE = 1 << 17


def bands_of_counts(size: int, longest: int, *, reads_prefixes: bool) -> Iterator[Band]:
    low = 0
    while low < longest and size * comb(low + size, size) <= _MOST_COUNT_VECTORS[reads_prefixes]:
        # Each band takes about as long as all before it.
        low = min(longest, max(low + 1, int(low * 2 ** (1 / size))))
        yield low, by_counts(size, low)


def by_counts(size: int, length: int) -> Iterator[tuple[Rows, Mask]]:
    """Words that end in a run of one token. Their prefixes that end in it have all counts, each once."""
    for last in range(size):
        order = [*range(last), *range(last + 1, size), last]
        rows = ((*others, last) for others in combinations_with_replacement(order, length - 1))
        while chunk := list(islice(rows, max(1, _TOKENS_AT_ONCE // length))):
            is_small = size <= 256
            codes = np.frombuffer(b"".join(map(bytes, chunk)), np.uint8) if is_small else np.array(chunk)
            yield codes.reshape(-1, length), codes.reshape(-1, length) == last


def bands_of_words(
    table: TaskTable | None, size: int, longest: int, *, reads_prefixes: bool
) -> Iterator[Band]:
    """Leaves out the words that go on after `table`, if there is one, has left its domain for good."""
    codes, states = np.zeros((1, 0), np.min_scalar_type(size)), np.array([TaskTable.start])
    while (low := codes.shape[1]) < longest and len(codes) * size <= _MOST_WORDS[reads_prefixes]:
        if not len(codes):
            yield longest, iter(())
            return
        last = np.tile(np.arange(size, dtype=codes.dtype), len(codes))
        codes = np.column_stack([codes.repeat(size, axis=0), last])
        chunks = np.array_split(codes, min(len(codes), 1 + codes.size // _TOKENS_AT_ONCE))
        yield low + 1, ((chunk, np.ones(chunk.shape, bool)) for chunk in chunks)
        if table is not None:
            states = table.step(states)[0].ravel()
            codes, states = codes[states != DEAD], states[states != DEAD]

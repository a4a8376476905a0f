"""Listing words so that none is left out: all that may enter a domain, or one for each vector of counts.

Both go by *bands* of lengths. A band is rows of its greatest length, with the positions to ask about.
"""

from collections.abc import Hashable, Iterator
from itertools import combinations_with_replacement, islice
from math import comb

import numpy as np

from crasp.budget import Budget
from crasp.checking.climbing import Rows
from crasp.machine.task import TaskReader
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
    reader: TaskReader | None, size: int, longest: int, budget: Budget, *, reads_prefixes: bool
) -> Iterator[Band]:
    """Leaves out the words that go on after `reader`, if there is one, has left its domain for good."""
    codes = np.zeros((1, 0), np.min_scalar_type(size))
    # Row i is in the state `states[places[i]]`.
    states: list[Hashable] = [reader and reader.start]
    places = np.zeros(1, np.intp)
    while (low := codes.shape[1]) < longest and len(codes) * size <= _MOST_WORDS[reads_prefixes]:
        if not len(codes):
            yield longest, iter(())
            return
        last = np.tile(np.arange(size, dtype=codes.dtype), len(codes))
        codes = np.column_stack([codes.repeat(size, axis=0), last])
        chunks = np.array_split(codes, min(len(codes), 1 + codes.size // _TOKENS_AT_ONCE))
        yield low + 1, ((chunk, np.ones(chunk.shape, bool)) for chunk in chunks)
        if reader is None:
            continue
        numbers: dict[Hashable, int] = {}
        targets = np.empty((len(states), size), np.intp)
        for row, state in zip(targets, states, strict=True):
            budget.check()
            steps = (reader.step(state, code)[0] for code in range(size))
            row[:] = [-1 if reader.is_dead(to) else numbers.setdefault(to, len(numbers)) for to in steps]
        places = targets[places].ravel()
        codes, places, states = codes[places >= 0], places[places >= 0], list(numbers)

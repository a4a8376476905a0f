"""Counting a reader's words by length, and drawing them uniformly from the counts."""

from bisect import bisect_right
from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crasp.automata.mealy import reachable
from crasp.budget import Budget
from crasp.machine.reader import Reader

# One count is kept for each state and each number of tokens that can still follow it: 320 MB at most.
_MOST_COUNTS = 40_000_000
_MOST_TRANSITIONS = 5_000_000
# Counts are logarithms in floating point. Up to this one they are exact enough to number every word.
_LOG_MOST_NUMBERED = np.log(2.0**25)
_BELOW_ONE = np.nextafter(1.0, 0.0)

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class _UpTo(Reader):
    """A reader for a breadth-first search, which it ends at `longest` tokens, or sooner if it must."""

    def __init__(self, reader: Reader, longest: int, most_states: int, budget: Budget) -> None:
        self.start, self.longest, self.depths = reader.start, longest, {reader.start: 0}
        self._reader, self._most_states, self._budget = reader, most_states, budget
        self._depth, self._counts = -1, 0

    def step(self, state: Any, code: int) -> tuple[Hashable, bool]:
        step = self._reader.step(state, code)
        self.depths.setdefault(step[0], self._depth + 1)
        return step

    def settled(self, state: Any) -> bool | None:
        if self.depths[state] > self._depth:
            self._depth += 1
            self._counts += len(self.depths)
            is_full = len(self.depths) > self._most_states or self._counts > _MOST_COUNTS
            if is_full or not self._budget.seconds_left:
                self.longest = self._depth
        return False if self._depth == self.longest else self._reader.settled(state)

    @property
    def affordable(self) -> int:
        """`longest`, or less if the states have closed but are too many to count that far."""
        return min(self.longest, self._depth + max(0, _MOST_COUNTS - self._counts) // len(self.depths))


class Counts:
    """The words of up to `longest` tokens: as many as were asked for, or as `steps` of the reader pay for."""

    def __init__(self, reader: Reader, n_tokens: int, longest: int, steps: int, budget: Budget) -> None:
        most_states = min(steps, _MOST_TRANSITIONS // (n_tokens + 1)) // n_tokens
        limited = _UpTo(reader, longest, most_states, budget.share(budget.seconds_left / 8))
        table = reachable(limited, n_tokens, budget, _MOST_TRANSITIONS, _MOST_TRANSITIONS)
        self.longest = limited.affordable
        self._depths = list(limited.depths.values())
        self._targets = np.array(table.targets, np.intp).T.copy()
        self._accepts = np.array(table.accepts, bool).T.copy()
        # By verdict, tokens left and state: the logarithm of the number of ways to end with that verdict.
        self._logs: dict[bool, list[Floats]] = {True: [np.empty(0)], False: [np.empty(0)]}

    def total(self, length: int, verdict: bool, budget: Budget) -> int | None:
        """The number of words with this verdict, or None if it is above 2^25."""
        logs = self._logs[verdict]
        while len(logs) <= length:
            budget.check()
            logs.append(np.logaddexp.reduce(self._by_token(len(logs), verdict, self._states(len(logs)))))
        return round(np.exp(logs[length][0])) if logs[length][0] <= _LOG_MOST_NUMBERED else None

    def draw(
        self, wanted: Mapping[int, int], verdict: bool, rng: np.random.Generator, budget: Budget
    ) -> list[bytes]:
        """So many words of each length, in random order. If `total` is known, none comes twice."""
        lengths: list[int] = []
        shares = []
        for length in sorted(wanted, reverse=True):
            total = self.total(length, verdict, budget)
            if total is None:
                shares.append(np.full(wanted[length], np.nan))
            else:
                ranks = rng.choice(total, min(total, wanted[length]), replace=False)
                shares.append((ranks + 0.5) / max(total, 1))
            lengths += [length] * len(shares[-1])
        if not lengths:
            return []
        budget.check(allocating=2 * lengths[0] * len(lengths))
        text = self._spell(np.array(lengths), np.concatenate(shares), verdict, rng, budget).T.tobytes()
        ends = range(0, len(text) + 1, lengths[0])
        return [text[end - length : end] for (_, end), length in zip(pairwise(ends), lengths, strict=True)]

    def _spell(
        self, lengths: Indices, shares: Floats, verdict: bool, rng: np.random.Generator, budget: Budget
    ) -> NDArray[np.uint8]:
        """A word a column, all ending in the last row. `lengths` descend.

        A word's share is its place among the words of its length, from 0 to 1, or NaN for a random word.
        """
        columns = np.zeros((lengths[0], len(lengths)), np.uint8)
        states = np.zeros(len(lengths), np.intp)
        numbered = np.flatnonzero(~np.isnan(shares))
        for left, row in zip(range(lengths[0], 0, -1), columns, strict=True):
            budget.check()
            begun = np.count_nonzero(lengths >= left)
            here, codes, ranked = states[:begun], row[:begun], numbered[: numbered.searchsorted(begun)]
            # The odds are worked out for each state or for each word, whichever there are fewer of.
            every = self._states(left)
            edges = self._edges(left, verdict, every if every.stop <= begun else here)
            places = here if every.stop <= begun else np.arange(begun)
            points = rng.random(begun)
            points[ranked] = shares[ranked]
            for edge in edges[1:-1]:
                codes += points >= edge.take(places)
            chosen = codes.astype(np.intp)
            if len(ranked):
                low, high = (edges[chosen[ranked] + side, places[ranked]] for side in (0, 1))
                shares[ranked] = np.minimum((shares[ranked] - low) / (high - low), _BELOW_ONE)
            here[:] = self._targets.take(chosen * self._targets.shape[1] + here)
        return columns

    def _states(self, left: int) -> slice:
        """The states that a word can be in with so many tokens left. They are numbered breadth first."""
        return slice(bisect_right(self._depths, self.longest - left))

    def _by_token(self, left: int, verdict: bool, states: slice | Indices) -> Floats:
        if left == 1:
            return np.where(self._accepts[:, states] == verdict, 0.0, -np.inf)
        return self._logs[verdict][left - 1].take(self._targets[:, states])

    def _edges(self, left: int, verdict: bool, states: slice | Indices) -> Floats:
        """For each state, where each token's part of the interval from 0 to 1 starts, and then 1."""
        logs = self._by_token(left, verdict, states)
        edges = np.zeros((len(logs) + 1, logs.shape[1]))
        # A state with no way to end gives NaN, but no word is ever in it.
        with np.errstate(invalid="ignore"):
            np.cumsum(np.exp(logs - self._logs[verdict][left][states]), axis=0, out=edges[1:])
            edges /= edges[-1].copy()
        return edges

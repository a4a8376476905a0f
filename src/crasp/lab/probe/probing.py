"""The shortest failure of a model that can only be run: exhaustively as far as that goes, then by search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, groupby, islice, product
from math import comb
from random import Random
from typing import Any, Literal

import numpy as np

from crasp.budget import Budget, OutOfBudget, Progress
from crasp.data.sampling.kinds import Sampler
from crasp.errors import InputError, LimitError, whole_number
from crasp.lab.coded import CodedInput, Codes, last_positions, mixed_words, padded
from crasp.lab.probe.subjects import Subject
from crasp.logic.random_words import NO_LONGER, mutated, skewed_words
from crasp.logic.words import Word
from crasp.transformer.fixed.numbers import Mask

MAX_PROBE_LENGTH = 100_000

# How far the exhaustive part goes, in words: where each costs a call, and where prefixes come free.
_MOST_WORDS = {False: 1 << 12, True: 1 << 16}
_MOST_COUNT_VECTORS = {False: 1 << 21, True: 1 << 25}
_TOKENS_AT_ONCE = 1 << 17
_WORDS_PER_BAND = 256
_FRUITLESS_SHRINKS = 8
# Finer deletions wait until the coarse ones have made the word short.
_MOST_PIECES = 512


@dataclass(frozen=True)
class Probe:
    """`different` comes with a `witness`; `agrees` means right on every word up to `max_length`.

    The model is right up to length `none_up_to`, which was checked `over` all words or all token counts.
    `method` is `exhaustive` if that settled the answer, and `search` if longer words were only sampled.
    With `assumed`, `agrees`, `shortest` and `none_up_to` rest on the user's word that only counts matter.
    """

    verdict: Literal["different", "agrees", "unknown"]
    method: Literal["exhaustive", "search"]
    over: Literal["words", "counts"]
    assumed: bool
    witness: Word | None
    shortest: bool
    model_accepts: bool | None
    none_up_to: int
    max_length: int
    words_tried: int
    reason: str | None

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "witness": self.witness and self.witness.to_json()}

    def __str__(self) -> str:
        over = "all words" if self.over == "words" else "all token counts and last tokens"
        if self.witness is not None:
            wrongly = "accepts" if self.model_accepts else "rejects"
            claim = "the shortest failure" if self.shortest else "found by search, perhaps not the shortest"
            lines = [
                f"different: {self.witness}",
                f"Length {self.witness.length}, {claim}. The model wrongly {wrongly} it.",
            ]
        elif self.verdict == "agrees":
            lines = [f"agrees: the model is right on every word up to length {self.max_length}"]
        else:
            lines = [f"unknown: search found no failure in {self.words_tried:,} words, which proves nothing"]
        lines.append(f"Exhaustive over {over}: no failure up to length {self.none_up_to}.")
        if self.assumed:
            lines.append(
                "This rests on your word that the model sees only those, which was only spot-checked."
            )
        return "\n".join(lines + [f"Stopped early: {self.reason}."] * bool(self.reason))


class Prober:
    """`counts_only` is the user's word that the subject sees only token counts and the last token."""

    def __init__(
        self,
        subject: Subject,
        task: CodedInput,
        budget: Budget,
        *,
        counts_only: bool = False,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> None:
        if counts_only and not task.counts_only:
            raise InputError(
                "--counts-only needs a task that depends only on token counts and the last token, and this "
                "one is not known to: leave it out"
            )
        self._subject, self._task, self._budget, self._seed = subject, task, budget, seed
        self._progress, self._random = progress or (lambda *_: None), Random(seed)
        self._by_counts = (subject.counts_only or counts_only) and task.counts_only
        self._assumed = self._by_counts and not subject.counts_only
        self._failure: bytes | None = None
        self._none_up_to = self._tried = 0

    def run(self, max_length: int) -> Probe:
        reason = None
        try:
            self._exhaust(max_length)
            if self._failure is None:
                self._search(max_length)
                self._shrink()
        except OutOfBudget as stop:
            reason = str(stop)
        word = None if self._failure is None else self._task.decode(self._failure)
        settled = self._none_up_to >= (max_length if word is None else word.length - 1)
        return Probe(
            verdict="different" if word else "agrees" if settled else "unknown",
            method="exhaustive" if settled else "search",
            over="counts" if self._by_counts else "words",
            assumed=self._assumed,
            witness=word,
            shortest=settled and word is not None,
            model_accepts=None if word is None else not self._task.accepts(word),
            none_up_to=self._none_up_to,
            max_length=max_length,
            words_tried=self._tried,
            reason=reason,
        )

    def _check(self, codes: Codes, asked: Mask) -> None:
        """Keeps the best failure among the prefixes asked for: shortest, then with the fewest runs."""
        self._budget.check()
        if self._failure is not None:
            codes, asked = codes[:, : len(self._failure)], asked[:, : len(self._failure)]
        wrong = asked & (self._subject.verdicts(codes, asked) != self._task.verdicts(codes))
        self._tried += int(asked.sum())
        for end in np.flatnonzero(wrong.any(axis=0)):
            # A failure seen on a prefix counts only if it shows on that word alone.
            words = codes[wrong[:, end], : end + 1]
            last = last_positions(np.ones(words.shape, dtype=bool))
            failing = words[(self._subject.verdicts(words, last) != self._task.verdicts(words))[:, -1]]
            if len(failing):
                found = [*filter(None, [self._failure]), *(row.tobytes() for row in failing)]
                self._failure = min(found, key=lambda word: (len(word), len(list(groupby(word)))))
                return

    def _check_words(self, words: Sequence[bytes]) -> None:
        size = max(1, _TOKENS_AT_ONCE // max(map(len, words), default=1))
        for first in range(0, len(words), size):
            codes, inside = padded(words[first : first + size])
            self._check(codes, inside if self._subject.reads_prefixes else last_positions(inside))

    def _exhaust(self, max_length: int) -> None:
        size, free = len(self._task.tokens), self._subject.reads_prefixes

        # A slow model must leave time for the search.
        reserve = self._budget.seconds_left * 2 / 3

        def affordable(length: int) -> bool:
            if self._budget.seconds_left < reserve:
                return False
            if self._by_counts:
                return size * comb(length - 1 + size, size) <= _MOST_COUNT_VECTORS[free]
            return bool(size**length <= _MOST_WORDS[free])

        while self._failure is None and (low := self._none_up_to) < max_length and affordable(low + 1):
            self._progress("checking exhaustively", low, max_length)
            # Each band of lengths takes about as long as all before it.
            high = min(max_length, int(low * 2 ** (1 / size))) if self._by_counts or size == 1 else 0
            high = max(high, low + 1)
            for codes, asked in (_by_counts if self._by_counts else _by_words)(size, high):
                self._check(codes, asked & (np.arange(high) >= low))
            cleared = high if self._failure is None else len(self._failure) - 1
            if self._assumed and cleared > low:
                self._spot_check(low, cleared)
            self._none_up_to = cleared

    def _spot_check(self, low: int, high: int) -> None:
        """One word of each count was right at these lengths, so any failure shows that order matters."""
        known = self._failure
        self._sample(low, high)
        if self._failure is not None and self._failure != known:
            word = self._task.decode(self._failure)
            raise InputError(
                "the model depends on more than token counts and the last token, so leave out --counts-only: "
                f"it is wrong on {word}, but right on those tokens in another order"
            )

    def _search(self, max_length: int) -> None:
        low = self._none_up_to
        while self._failure is None and low < max_length:
            self._progress("searching", low, max_length)
            high = min(max_length, low + 1 + low // 3)
            self._sample(low, high)
            low = high

    @cached_property
    def _sampler(self) -> Sampler:
        return self._task.sampler(self._seed, self._budget)

    def _sample(self, low: int, high: int) -> None:
        """Tries words longer than `low`, up to `high`."""
        rng = np.random.default_rng(self._random.getrandbits(64))
        codes = skewed_words(len(self._task.tokens), high, _WORDS_PER_BAND, rng, powers=1)
        self._check(codes, codes >= 0 if self._subject.reads_prefixes else self._turning_points(codes))
        self._check_words(mixed_words(self._sampler, range(low + 1, high + 1), _WORDS_PER_BAND))

    def _turning_points(self, codes: Codes) -> Mask:
        """The end of each row, and the two sides of the last change in the task's verdict."""
        verdicts = self._task.verdicts(codes)
        changes = np.diff(verdicts, prepend=verdicts[:, :1])
        after = changes & (changes[:, ::-1].cumsum(axis=1)[:, ::-1] == 1)
        asked = after | np.roll(after, -1, axis=1) | (np.arange(codes.shape[1]) == codes.shape[1] - 1)
        return np.asarray(asked & (np.arange(codes.shape[1]) >= self._none_up_to))

    def _shrink(self) -> None:
        fruitless = 0
        while (word := self._failure) is not None and fruitless < _FRUITLESS_SHRINKS:
            self._progress("shrinking", fruitless, None)
            guesses = [
                mutated(word, len(self._task.tokens), self._random, NO_LONGER) for _ in range(_WORDS_PER_BAND)
            ]
            guesses += [] if fruitless else _deletions(word)
            self._check_words([guess for guess in dict.fromkeys(guesses) if len(guess) > self._none_up_to])
            fruitless = fruitless + 1 if self._failure == word else 0


def probe_length(name: str, length: int) -> int:
    length = whole_number(name, length, least=1)
    if length > MAX_PROBE_LENGTH:
        raise LimitError(f"the length {length:,} is past the limit of {MAX_PROBE_LENGTH:,} for probing")
    return length


def _deletions(word: bytes) -> list[bytes]:
    """The word without each half, each quarter, and so on down to single tokens."""
    sizes = {len(word) >> level for level in range(1, _MOST_PIECES.bit_length())} - {0}
    return [word[:start] + word[start + size :] for size in sizes for start in range(0, len(word), size)]


def _chunks(rows: Iterator[tuple[int, ...]], length: int) -> Iterator[Codes]:
    while chunk := list(islice(rows, max(1, _TOKENS_AT_ONCE // length))):
        yield np.frombuffer(b"".join(map(bytes, chunk)), dtype=np.uint8).reshape(len(chunk), -1)


def _by_words(size: int, length: int) -> Iterator[tuple[Codes, Mask]]:
    for codes in _chunks(product(range(size), repeat=length), length):
        yield codes, np.ones(codes.shape, dtype=bool)


def _by_counts(size: int, length: int) -> Iterator[tuple[Codes, Mask]]:
    """Words that end in a run of one token. Their prefixes that end in it have all counts, each once."""
    for last in range(size):
        order = [*range(last), *range(last + 1, size), last]
        rows = ((*others, last) for others in combinations_with_replacement(order, length - 1))
        for codes in _chunks(rows, length):
            yield codes, codes == last

"""One question about a model and a task, and what the methods have found out about it."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from threading import Lock
from time import monotonic
from typing import Any, TypeAlias

import numpy as np

from crasp.budget import Budget
from crasp.checking.table import TaskTable
from crasp.decide.finding import Finding
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word
from crasp.machine.evaluate import accepts
from crasp.machine.lowering import lower
from crasp.machine.task import Labels, Task
from crasp.transformer.floating.architecture import Architecture
from crasp.transformer.floating.balls import Balls
from crasp.transformer.floating.forward import forward, from_counts
from crasp.transformer.floating.model import MAX_ATTENDED_TOKENS, PosedModel
from crasp.transformer.floating.precise import precise_logits
from crasp.transformer.floating.weights import Floats, Integers

# In a deep model our bound on rounding says little. A margin this far below 0 is still a failure, since the
# errors that float64 really makes in a transformer are near 1e-13.
_SURELY_NOT_ROUNDING = 1e-6
# Words that are too close to call in float64 are run precisely, for up to this share of the time left.
_PRECISE_SHARE = 0.3
# Such a run cannot be stopped, so its time is estimated first.
_SECONDS_A_PRODUCT = 5e-7
# The library holds all attention scores at once: 130 MB for each head at this length.
MAX_REPLAYED_TOKENS = 4096

# A method works in short steps, and ends when it can do no more.
Method: TypeAlias = Iterator[None]
# The same for one claim. It ends by saying whether that is proved.
Proof: TypeAlias = Generator[None, None, bool]
# Like `map`, perhaps on several cores.
Spread: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(eq=False)
class Question:
    """Is the model right on every word over `tokens`, up to `longest` if that is given?"""

    posed: PosedModel
    task: Task
    tokens: Tokens
    longest: int | None
    budget: Budget
    cores: int = 1
    spread: Spread = map

    @property
    def architecture(self) -> Architecture:
        assert self.posed.model.architecture is not None
        return self.posed.model.architecture

    def __post_init__(self) -> None:
        # The table has a reader of its own, since threads use the two under different locks.
        self.reader = self.task.reader(self.tokens)
        self.table = TaskTable(self.task.reader(self.tokens), len(self.tokens), self.budget)

    def word_of(self, codes: Integers) -> Word:
        return Word.of(self.tokens[code] for code in codes.tolist())

    def codes_of(self, word: Word) -> Integers:
        """The word as one row."""
        return np.array([list(map(self.tokens.index, word))])

    def margins(self, logits: Balls, labels: Labels) -> tuple[Floats, Floats]:
        """The computed margins, and how far the real ones can be from them."""
        margins = self.posed.readout.margins(logits.center, labels)
        # An overflow proves nothing either way.
        is_number = np.isfinite(logits.length + logits.radius)
        doubt = 1.5 * logits.radius + 2.0**-50 * logits.length + 1e-200
        return np.where(is_number | ~labels.domain, margins, 0), np.where(is_number, doubt, 1e300)

    def first_layer(self, counts: Floats, last: Integers) -> Balls:
        """The first layer's output without positions, from how often each code was read and the last one."""
        start = self.posed.start
        counts = np.hstack([counts, np.ones((len(counts), len(start)))])
        return from_counts(self.architecture, np.concatenate([self.posed.ids, start]), counts, last)

    def margin_on(self, word: Word, *, precisely: bool = False) -> tuple[float, float]:
        """The computed margin at the last position, and how far the real one can be from it."""
        logits = self._precise_logits_on(word) if precisely else self.logits_on(word)
        (margin,), (doubt,) = self.margins(logits, self.labels_on(word))
        return margin, doubt

    def _precise_logits_on(self, word: Word) -> Balls:
        posed, last = self.posed, word.runs[-1][0][-1]
        if not posed.model.sees_only_counts:
            (ids,) = posed.ids_of(self.codes_of(word))
            return precise_logits(self.architecture, ids, np.ones(len(ids)))
        tokens = sorted(word.counts, key=lambda token: token == last)
        ids = np.concatenate([posed.start, posed.ids[list(map(self.tokens.index, tokens))]])
        repeats = [1] * len(posed.start) + [word.counts[token] for token in tokens]
        return precise_logits(self.architecture, ids, np.array(repeats, float))

    def logits_on(self, word: Word) -> Balls:
        """At the last position. Without a description they are the library's in float64, taken as exact."""
        model = self.posed.model
        if model.sees_only_counts:
            counts = np.array([[word.counts[token] for token in self.tokens]], float)
            last = np.array([self.tokens.index(word.runs[-1][0][-1])])
            return self.architecture.logits(self.first_layer(counts, last))
        ids = self.posed.ids_of(self.codes_of(word))
        if model.architecture is None:
            return Balls.exactly(model.library.precise.last_logits(ids))
        return forward(model.architecture, ids, only_last=True)[:, 0]

    def replayed(self, word: Word) -> list[bool] | None:
        """Whether the model's library fails on it, in float64 and in its own dtype. None if too long."""
        if word.length > MAX_REPLAYED_TOKENS:
            return None
        library, ids = self.posed.model.library, self.posed.ids_of(self.codes_of(word))
        logits = (each.last_logits(ids) for each in (library.precise, library))
        return [bool(self.posed.readout.margins(each, self.labels_on(word))[0] <= 0) for each in logits]

    def labels_on(self, word: Word) -> Labels:
        """At the last position."""
        if word.length <= MAX_ATTENDED_TOKENS:
            domain, holds = self.reader.labels(self.codes_of(word))
            return Labels(domain[:, -1], holds[:, -1])
        parts = self.task.domain(), *map(self.task.output, self.task.names)
        verdicts = np.array([[accepts(lower(part, self.tokens), word) for part in parts]])
        return Labels(verdicts[:, 0], verdicts[:, 1:])


@dataclass
class Evidence(Finding):
    """`word` is the shortest failure so far, and `margin` is the model's on it.

    `worst` has the least margin that was seen at some lengths. `too_close_at` is the first length with a word
    whose margin is within our rounding of 0. No word up to `run_up_to` fails as computed in float64.
    """

    margin: float | None = None
    worst: dict[int, float] = field(default_factory=dict)
    too_close_at: int | None = None
    run_up_to: int = 0
    _precise_seconds: float = 0.0
    _lock: Lock = field(default_factory=Lock, compare=False, repr=False)

    def last_open(self, question: Question) -> float:
        """The greatest length at which a failure would still be news."""
        limit = np.inf if question.posed.model.sees_only_counts else MAX_ATTENDED_TOKENS
        return min(question.longest or limit, limit if self.word is None else self.word.length - 1, limit)

    def saw(self, length: int, margin: float) -> None:
        if margin < self.worst.get(length, np.inf):
            self.worst[length] = float(margin)

    def right_up_to(self, length: int, method: str) -> None:
        """A method has dealt with every word up to `length`, or up to before the shortest failure."""
        for first_bad in self.too_close_at, self.word and self.word.length:
            length = min(length, (first_bad or length + 1) - 1)
        if self.word is None and length > self.none_up_to:
            self.method = method
        self.exclude_up_to(length, method)

    def judge(self, question: Question, word: Word, method: str) -> bool | None:
        """Whether the model is right on a word, or None if that is too close to call. The last two are noted.

        No method is trusted with a failure: the model and the task are run again here.
        """
        with self._lock:
            margin, doubt = question.margin_on(word)
            if _is_right(margin, doubt) is None and self._can_run_precisely(question, word):
                began = monotonic()
                margin, doubt = question.margin_on(word, precisely=True)
                self._precise_seconds += monotonic() - began
            self.saw(word.length, margin)
            is_right = _is_right(margin, doubt)
            if word.length <= self.none_up_to:
                if margin < -doubt:
                    raise AssertionError(f"{word} fails, though its length was proved: please report this")
                return True
            if is_right is None:
                self.too_close_at = min(word.length, self.too_close_at or word.length)
            elif not is_right:
                self.found(word, method)
                self.margin = float(margin) if self.word is word else self.margin
            return is_right

    def _can_run_precisely(self, question: Question, word: Word) -> bool:
        model = question.posed.model
        if model.architecture is None:
            return False
        positions = len(word.counts) if model.sees_only_counts else word.length
        layers, width = len(model.architecture.layers), model.architecture.width
        seconds = layers * positions * width * (12 * width + positions) * _SECONDS_A_PRODUCT
        return self._precise_seconds + seconds < _PRECISE_SHARE * question.budget.seconds_left


def succeeds(proof: Proof, budget: Budget) -> bool:
    """Whether a proof is done before time runs out."""
    try:
        while budget.seconds_left:
            next(proof)
    except StopIteration as stop:
        return bool(stop.value)
    return False


def _is_right(margin: float, doubt: float) -> bool | None:
    return True if margin > doubt else False if margin < -min(doubt, _SURELY_NOT_ROUNDING) else None

"""Searching for a model's failures by climbing on its margin. That needs only runs, and proves nothing.

The *margin* at a position is above 0 where the model is right. A word's *ending* is its last token with the
outputs that hold there, and its *niche* is its ending with its length. The climber keeps the word of least
margin in each niche, and mutates those nearest to failing. Running a word fills the niches of its prefixes.

A *climb* starts from fresh words and goes on while its margins fall. The first climbs are brief, and each
takes longer words than the last. The later ones all aim below the shortest failure so far, each from empty
niches, since a model often has unlike ways to fail.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from math import inf
from random import Random
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crasp.budget import Budget, OutOfBudget
from crasp.checking.rows import Coded, Rows, last_marks, padded, plainness
from crasp.data.sampling.tasks import TaskSampler
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens
from crasp.logic.random_words import NO_LONGER, Edit, mutated, skewed_words
from crasp.machine.lowered_tasks import MachineReader, as_task
from crasp.machine.task import ACCEPT, Labels, Task, TaskReader
from crasp.tasks.catalogue.drawn import AnswerProgram

# Gives the margin at every position in the labels' domain. It need not work out the others.
Margins: TypeAlias = Callable[[Rows, Labels], NDArray[np.floating[Any]]]

# Enough words for a small model to cost more than a call to it, and fewer where they are long.
_BATCH, _BATCH_TOKENS = 64, 1 << 14
# A climb ends after so many batches in which its least margin has not fallen by this share.
_STALLED, _GAIN = 8, 0.03
# Climbs in a row that may find nothing shorter once there is a failure. Two miss shorter ones.
_PATIENCE = 4
# Endings are told apart modulo this, so that a large alphabet leaves each niche enough tries.
_ENDINGS = 13
# The mean rank of a parent among the words of its ending.
_MEAN_RANK = 4
_EDITS: tuple[Edit, ...] = (*NO_LONGER, "add", "repeat", "reverse", "move", "move", "exchange")
# The share of children that `_resized` makes. Without them, failures near a tie of two counts are missed.
_RESIZED = 0.15
# Failures that are tried for each batch, where `confirms` turns them down.
_MOST_DOUBTED = 8
# One step of a larger machine takes longer than a small model does on a whole word.
_MOST_STEPPED_GATES = 300


class Attempt(NamedTuple):
    margin: float
    word: Coded


class Climber:
    """Looks for the shortest word of at most `longest` tokens on which `margins` is not above 0.

    `failure` is the shortest so far that `confirms` agreed with, and `worst` has the least margin seen at
    each length. Between steps a caller may lower `longest`, raise `right_up_to`, and `add` words.
    It clears `reads_prefixes` if each position of a row costs the model a run of its own.
    """

    def __init__(
        self,
        task: Task,
        tokens: Tokens,
        margins: Margins,
        longest: int,
        budget: Budget,
        *,
        seed: int = 0,
        confirms: Callable[[Coded], bool] = lambda word: True,
    ) -> None:
        self.longest, self.right_up_to, self.reads_prefixes = longest, 0, True
        self.failure: Coded | None = None
        self.worst: dict[int, Attempt] = {}
        self._task, self._tokens, self._reader, self._budget = task, tokens, task.reader(tokens), budget
        self._margins, self._confirms, self._can_draw = margins, confirms, True
        self._dead_ends = dead_end_finder(task, tokens)
        self._random, self._rng = Random(seed), np.random.default_rng(seed)
        self._niches: dict[tuple[int, int], Attempt] = {}
        self._seen: set[int] = set()
        self._added: list[Coded] = []

    def add(self, words: Iterable[Iterable[int]]) -> None:
        """Words of codes that join the next batch, such as failures that were found in other ways."""
        self._added += filter(None, (tuple(map(int, word)) for word in words))

    @property
    def horizon(self) -> int:
        """The greatest length that is still of interest."""
        return min(self.longest, len(self.failure)) if self.failure else self.longest

    def steps(self, patience: int = 1, *, growth: int = 1) -> Iterator[int]:
        """Runs one batch a step, and gives the length that it has reached. Raises `OutOfBudget`.

        It gives up after `patience` whole climbs without any failure. One is mostly enough: a trained model
        that fails at all does so in the brief climbs, or in the first batches after them. Once there is a
        failure, each climb that finds no shorter one lets the next stall `growth` times as long.
        """
        reach = max([8, self.right_up_to, *map(len, self._added)]) * 3 // 2
        while reach < self.horizon:
            yield from self.climb(reach, 1)
            reach = reach * 3 // 2
        fruitless = 0
        while fruitless < (_PATIENCE if self.failure else patience) and self.right_up_to < self.horizon:
            before = self.horizon
            yield from self.climb(before, _STALLED * (growth**fruitless if self.failure else 1))
            fruitless = fruitless + 1 if self.horizon == before else 0
            self._niches.clear()
            self._seen.clear()
            # Every other climb starts without the failure, which would draw it to the same place.
            self.add([self.failure or ()] * (fruitless % 2 == 0))

    def climb(self, reach: int, most_stalled: int = _STALLED) -> Iterator[int]:
        """One climb among the words of up to `reach` tokens."""
        words, is_fresh = self._fresh(reach), True
        record, stalled = inf, 0
        while True:
            self._budget.check()
            horizon, words, self._added = self.horizon, self._added + words, []
            self._run(words, min(reach, horizon), is_fresh)
            yield min(reach, horizon)
            reach, is_fresh = min(reach, self.horizon), False
            ranked = self._ranked(reach)
            least = min((a.margin for best in ranked for a in best[:2] if a.margin > 0), default=inf)
            is_gain = self.horizon < horizon or least < record * (1 - _GAIN)
            record, stalled = (least, 0) if is_gain else (record, stalled + 1)
            if stalled > most_stalled or not ranked:
                return
            words = self._children(ranked, reach)

    def _ranked(self, reach: int) -> list[list[Attempt]]:
        """The kept words of each ending, nearest to failing first, and the endings likewise."""
        by_ending = defaultdict(list)
        for (ending, length), attempt in self._niches.items():
            if self.right_up_to < length <= reach:
                by_ending[ending].append(attempt)
        return sorted(sorted(best, key=lambda a: (a.margin, -len(a.word))) for best in by_ending.values())

    def _fresh(self, reach: int) -> list[Coded]:
        """Lopsided words, and words as the task has them, which chance might never give."""
        count, lengths = _batch(reach), range(reach // 2 + 1, reach + 1)
        words = list(map(self._alive, skewed_words(len(self._tokens), reach, 2 * count, self._rng).tolist()))
        task = self._task
        if task.names == (ACCEPT,) and task.program and not task.language:
            # A language within a domain: its accepted words may be far rarer than the domain's.
            task = as_task(task.output(ACCEPT))
        if self._can_draw:
            # Some tasks are hard to draw from, and are then asked no more.
            share, self._can_draw = self._budget.share(self._budget.seconds_left / 8), False
            with suppress(OutOfBudget, LimitError):
                sampler = TaskSampler(task, self._tokens, seed=self._random.getrandbits(32), budget=share)
                words += map(tuple, sampler.words(lengths, count))
                self._can_draw = share.seconds_left > 0
        return words

    def _children(self, ranked: list[list[Attempt]], reach: int) -> list[Coded]:
        random, words = self._random, []
        for _ in range(_batch(reach)):
            best = ranked[0] if random.random() < 0.5 else random.choice(ranked)
            rank = 0 if random.random() < 0.25 else int(random.expovariate(1 / _MEAN_RANK))
            word = best[rank % len(best)].word
            if random.random() < _RESIZED:
                word = _resized(word, reach, random)
            else:
                word = mutated(word, len(self._tokens), random, _EDITS)
            word = self._alive(word[:reach])
            if len(word) > self.right_up_to and hash(word) not in self._seen:
                self._seen.add(hash(word))
                words.append(word)
        return words

    def _alive(self, word: Sequence[int]) -> Coded:
        """The word, with another token wherever its own would leave the domain for good."""
        if (reader := self._dead_ends) is None:
            return tuple(word)
        state, size, kept = reader.start, len(self._tokens), list[int]()
        for code in word:
            for other in chain(range(code, size), range(code)):
                following = reader.step(state, other)[0]
                if not reader.is_dead(following):
                    break
            else:
                return (*kept, code)
            state = following
            kept.append(other)
        return tuple(kept)

    def _run(self, words: list[Coded], reach: int, is_fresh: bool) -> None:
        if not words:
            return
        width = min(reach, max(map(len, words)))
        if self.reads_prefixes:
            # Padding costs as much as tokens do, so it is a power that is worth trying.
            words = [word + self._short_block() * (width - len(word)) for word in words]
        codes, inside = padded([word[:width] for word in words], np.intp)
        domain, holds = self._reader.labels(codes)
        asked = domain & inside
        if not self.reads_prefixes:
            turn = last_marks(asked & np.diff(holds, axis=1, prepend=holds[:, :1]).any(-1)) & is_fresh
            asked &= last_marks(asked) | turn | np.roll(turn, -1, axis=1)
            asked[:, : self.right_up_to] = False
        if not asked.any():
            return
        margins = np.where(asked, self._margins(codes, Labels(asked, holds & asked[..., None])), inf)
        endings = (2 * holds @ np.arange(1, holds.shape[-1] + 1) + codes) % _ENDINGS
        for ending in np.unique(endings[asked]).tolist():
            own = np.where(endings == ending, margins, inf)
            rows, least = own.argmin(0).tolist(), own.min(0).tolist()
            for length, (row, margin) in enumerate(zip(rows, least, strict=True), 1):
                # A tie replaces the kept word, so that a model without margins is still explored.
                if margin < inf and margin <= self._niches.get((ending, length), (inf,))[0]:
                    attempt = self._niches[ending, length] = Attempt(margin, words[row][:length])
                    self.worst[length] = min(attempt, self.worst.get(length, attempt))
        for end in np.flatnonzero((margins <= 0).any(0))[:_MOST_DOUBTED].tolist():
            word = min((words[row][: end + 1] for row in np.flatnonzero(margins[:, end] <= 0)), key=plainness)
            if (not self.failure or plainness(word) < plainness(self.failure)) and self._confirms(word):
                self.failure = word

    def _short_block(self) -> Coded:
        return tuple(self._random.choices(range(len(self._tokens)), k=self._random.randint(1, 2)))


def dead_end_finder(task: Task, tokens: Tokens) -> TaskReader | None:
    """A reader whose steps show cheaply where the domain is left for good, if the task has one."""
    # Such a program is large, and the same task in Python is quick to step.
    reader = (task.like if isinstance(task, AnswerProgram) else task).reader(tokens)
    is_slow = isinstance(reader, MachineReader) and len(reader.machine.gates) > _MOST_STEPPED_GATES
    return None if task.language or is_slow or type(reader).is_dead is TaskReader.is_dead else reader


def _batch(length: int) -> int:
    return max(4, min(_BATCH, _BATCH_TOKENS // length))


def _resized(word: Coded, reach: int, random: Random) -> Coded:
    """The word with equally many more or fewer of each repeated token, so that differences of counts stay."""
    repeated = {code: count for code, count in Counter(word).items() if count > 1}
    room = (reach - len(word)) // max(1, len(repeated))
    if room > 0 and random.random() < 0.5:
        change = random.choice([room, random.randint(1, room)])
    else:
        change = -int(min(repeated.values(), default=1) ** random.random())
    owed, copies, start = dict.fromkeys(repeated, change), [1] * len(word), random.randrange(len(word))
    for place in chain(range(start, len(word)), range(start)):
        if step := max(-1, owed.get(word[place], 0)):
            owed[word[place]] -= step
            copies[place] += step
    return tuple(np.repeat(word, copies).tolist())

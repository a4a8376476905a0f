"""The shortest failure of a model that can only be run: exhaustively as far as that goes, then by search."""

from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

import numpy as np

from crasp.budget import Budget, OutOfBudget, Progress
from crasp.checking.climbing import Climber, dead_end_finder
from crasp.checking.rows import Coded, Rows, plainness
from crasp.checking.table import TaskTable
from crasp.errors import InputError, LimitError, whole_number
from crasp.lab.coded import depends_only_on_counts
from crasp.lab.probe.exhaustive import bands_of_counts, bands_of_words
from crasp.lab.probe.subjects import Subject
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word, spell_outputs
from crasp.machine.task import ACCEPT, Labels, Task
from crasp.transformer.fixed.numbers import Doubles, Mask

MAX_PROBE_LENGTH = 100_000


@dataclass(frozen=True)
class Probe:
    """`different` comes with a `witness`; `agrees` means right on every word up to `max_length`.

    The model is right up to length `none_up_to`, which was checked `over` all words or all token counts.
    `method` is `exhaustive` if that settled the answer, and `search` if longer words were only sampled.
    With `assumed`, `agrees`, `shortest` and `none_up_to` rest on the user's word that only counts matter.
    For a task with outputs, `left` and `right` are the model's and the task's on the witness.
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
    left: list[str] | None = None
    right: list[str] | None = None

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "witness": self.witness and self.witness.to_json()}

    def __str__(self) -> str:
        over = "all words" if self.over == "words" else "all token counts and last tokens"
        if self.witness is not None:
            wrong = f"The model wrongly {'accepts' if self.model_accepts else 'rejects'} it."
            if self.left is not None:
                wrong = f"The model gives {spell_outputs(self.left)}, the task {spell_outputs(self.right)}."
            claim = "the shortest failure" if self.shortest else "found by search, perhaps not the shortest"
            lines = [f"different: {self.witness}", f"Length {self.witness.length}, {claim}. {wrong}"]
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
        task: Task,
        budget: Budget,
        tokens: Tokens,
        *,
        counts_only: bool = False,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> None:
        self._by_counts = (subject.sees_only_counts or counts_only) and depends_only_on_counts(task, tokens)
        if counts_only and not self._by_counts:
            raise InputError(
                "--counts-only needs a task that depends only on token counts and the last token, and this "
                "one is not known to: leave it out"
            )
        self._subject, self._task, self._tokens, self._budget = subject, task, tokens, budget
        self._reader, self._seed, self._progress = task.reader(tokens), seed, progress or (lambda *_: None)
        self._assumed = self._by_counts and not subject.sees_only_counts
        self._failure: Coded | None = None
        self._said: list[str] = []
        self._none_up_to = self._tried = 0

    def run(self, max_length: int) -> Probe:
        subject, reason = self._subject, None
        max_length = min(max_length, subject.longest or max_length)
        try:
            self._exhaust(max_length)
            if self._failure is None:
                self._search(max_length)
        except OutOfBudget as stop:
            reason = str(stop)
        word = None if self._failure is None else self._word_of(self._failure)
        # A model that is not deterministic can fail in the search at a length that it passed before.
        self._none_up_to = min(self._none_up_to, max_length if word is None else word.length - 1)
        settled = self._none_up_to >= (max_length if word is None else word.length - 1)
        sides: dict[str, Any] = {}
        if word is not None and self._task.names != (ACCEPT,):
            holds = self._reader.labels(np.array([self._failure])).holds[0, -1]
            sides = {"left": self._said, "right": sorted(compress(self._task.names, holds))}
        return Probe(
            verdict="different" if word else "agrees" if settled else "unknown",
            method="exhaustive" if settled else "search",
            over="counts" if self._by_counts else "words",
            assumed=self._assumed,
            witness=word,
            shortest=settled and word is not None,
            model_accepts=bool(self._said) if word and not sides else None,
            none_up_to=self._none_up_to,
            max_length=max_length,
            words_tried=self._tried,
            reason=reason or (None if word else subject.refusal),
            **sides,
        )

    def _word_of(self, codes: Coded) -> Word:
        return Word.of(self._tokens[code] for code in codes)

    def _margins(self, codes: Rows, labels: Labels) -> Doubles:
        self._budget.check()
        margins = self._subject.margins(codes, labels)
        self._tried += int(labels.domain[:, : self._subject.longest].sum())
        return np.where(labels.domain, margins, np.inf)

    def _fails(self, codes: Rows, asked: Mask) -> Mask:
        domain, holds = self._reader.labels(codes)
        return self._margins(codes, Labels(domain & asked, holds)) <= 0

    def _offer(self, word: Coded) -> bool:
        """Keeps a failure that was seen on a prefix or in a batch, if it shows on that word alone too."""
        row = np.array([word])
        if not self._fails(row, np.arange(len(word)) == len(word) - 1)[0, -1]:
            return False
        if self._failure is None or plainness(word) < plainness(self._failure):
            self._said = sorted(compress(self._task.names, self._subject.outputs(row)))
            self._failure = word
        return True

    def _exhaust(self, max_length: int) -> None:
        subject, size, budget = self._subject, len(self._tokens), self._budget
        if self._by_counts or size == 1:
            bands = bands_of_counts(size, max_length, reads_prefixes=subject.reads_prefixes)
        else:
            reader = dead_end_finder(self._task, self._tokens)
            table = None if reader is None else TaskTable(reader, size, budget)
            bands = bands_of_words(table, size, max_length, reads_prefixes=subject.reads_prefixes)
        # A slow model must leave time for the search.
        reserve = budget.seconds_left * 2 / 3
        for high, chunks in bands:
            low = self._none_up_to
            self._progress("checking exhaustively", low, max_length)
            for rows, asked in chunks:
                width = high if self._failure is None else len(self._failure)
                wrong = self._fails(rows[:, :width], asked[:, :width] & (np.arange(width) >= low))
                for end in np.flatnonzero(wrong.any(axis=0)):
                    words = sorted(map(tuple, rows[wrong[:, end], : end + 1].tolist()), key=plainness)
                    if any(map(self._offer, words)):
                        break
            cleared = min(high, subject.longest or high) if self._failure is None else len(self._failure) - 1
            if self._assumed and cleared > low:
                self._spot_check(low, cleared)
            self._none_up_to = cleared
            if cleared < high or budget.seconds_left < reserve:
                return

    def _climber(self, low: int, high: int) -> Climber:
        seed, task = self._seed + low, self._task
        climber = Climber(
            task, self._tokens, self._margins, high, self._budget, seed=seed, confirms=self._offer
        )
        climber.right_up_to, climber.reads_prefixes = low, self._subject.reads_prefixes
        return climber

    def _spot_check(self, low: int, high: int) -> None:
        """One word of each count was right at these lengths, so any failure shows that order matters."""
        climber = self._climber(low, high)
        for _ in climber.climb(high, 0):
            if climber.failure:
                raise InputError(
                    "the model depends on more than token counts and the last token, so leave out "
                    f"--counts-only: it is wrong on {self._word_of(climber.failure)}, but right on those "
                    "tokens in another order"
                )

    def _search(self, max_length: int) -> None:
        subject = self._subject
        climber = self._climber(self._none_up_to, min(max_length, subject.longest or max_length))
        for reach in climber.steps():
            self._progress("shortening" if self._failure else "searching", reach, max_length)
            climber.longest = min(max_length, subject.longest or max_length)
            climber.reads_prefixes = subject.reads_prefixes


def probe_length(name: str, length: int) -> int:
    length = whole_number(name, length, least=1)
    if length > MAX_PROBE_LENGTH:
        raise LimitError(f"the length {length:,} is past the limit of {MAX_PROBE_LENGTH:,} for probing")
    return length

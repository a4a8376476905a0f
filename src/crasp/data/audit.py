"""Checking data sets against a language: wrong labels, repeated rows, and words that files share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from crasp.data.dataset import Dataset, LabelledWord, abridged
from crasp.data.labels import Codes, Labeller
from crasp.logic.alphabet import Tokens, quote_all

# The printed report fits on one screen.
_MOST_SHOWN, _MOST_REPEATS_SHOWN = 20, 3


class WrongLabel(NamedTuple):
    """A row's first wrong label. `position` counts tokens from 1."""

    file: str
    line: int
    position: int
    cause: str


class Repeat(NamedTuple):
    """A row whose word an earlier row has."""

    file: str
    line: int
    first_file: str
    first_line: int


@dataclass(frozen=True, repr=False)
class Audit:
    """`duplicates` repeat a row of their own file, and `overlaps` are the first use in a later file."""

    rows: int
    wrong_labels: tuple[WrongLabel, ...]
    duplicates: tuple[Repeat, ...]
    overlaps: tuple[Repeat, ...]
    empty_words: int

    def to_json(self) -> dict[str, Any]:
        names = ("wrong_labels", "duplicates", "overlaps")
        lists = {name: [row._asdict() for row in getattr(self, name)] for name in names}
        return {"rows": self.rows, **lists, "empty_words": self.empty_words}

    def _summary(self) -> str:
        return (
            f"{_counted(self.rows, 'row')}: {_counted(len(self.wrong_labels), 'wrong label')}, "
            f"{_counted(len(self.duplicates), 'repeated row')}, "
            f"{_counted(len(self.overlaps), 'word')} shared between files"
        )

    def __repr__(self) -> str:
        return f"<Audit of {self._summary()}>"

    def __str__(self) -> str:
        lines = [self._summary()]
        if self.empty_words:
            lines.append(f"left out {_counted(self.empty_words, 'row')} with the empty word")
        repeats = [f"{row.file}:{row.line}: repeats line {row.first_line}" for row in self.duplicates]
        shared = [
            f"{row.file}:{row.line}: also in {row.first_file}:{row.first_line}" for row in self.overlaps
        ]
        wrong = [f"{label.file}:{label.line}: {label.cause}" for label in self.wrong_labels]
        for found in (wrong, repeats, shared):
            most = _MOST_SHOWN if found is wrong else _MOST_REPEATS_SHOWN
            lines += found[:most]
            if found[most:]:
                lines.append(f"  and {len(found) - most:,} more (--json lists them all)")
        return "\n".join(lines)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def audit(datasets: Sequence[Dataset], labeller: Labeller) -> Audit:
    wrong: list[WrongLabel] = []
    rows, duplicates, overlaps = 0, [], []
    earlier: dict[Tokens, tuple[str, int]] = {}
    for dataset in datasets:
        # A line that gave two rows is named once, for the first.
        wrong += (next(same) for _, same in groupby(_wrong_labels(dataset, labeller), attrgetter("line")))
        lines: dict[Tokens, int] = {}
        words = {row.line: row.word for row in dataset.rows}
        rows += len(words)
        for line, word in words.items():
            if (first := lines.setdefault(word, line)) != line:
                duplicates.append(Repeat(dataset.origin, line, dataset.origin, first))
            elif earlier and word in earlier:
                overlaps.append(Repeat(dataset.origin, line, *earlier[word]))
        if dataset is not datasets[-1]:
            earlier = {word: (dataset.origin, line) for word, line in lines.items()} | earlier
    empty_words = sum(len(dataset.empty_lines) for dataset in datasets)
    return Audit(rows, tuple(wrong), tuple(duplicates), tuple(overlaps), empty_words)


def _wrong_labels(dataset: Dataset, labeller: Labeller) -> Iterator[WrongLabel]:
    meanings = _meanings(dataset.rows, labeller)
    words: list[Codes] = [labeller.coding.codes(row.word) for row in dataset.rows]
    for row, word, verdicts in zip(dataset.rows, words, labeller.prefixes(words), strict=True):
        if fault := next(_faults(row, word, verdicts, meanings, labeller), None):
            length, cause = fault
            subject = "the prefix " * (length < len(word)) + abridged(row.word[:length])
            yield WrongLabel(dataset.origin, row.line, length, f"{subject} {cause}")


def _meanings(rows: Sequence[LabelledWord], labeller: Labeller) -> dict[str, int]:
    """The state of the minimal DFA that each of the file's names mostly stands for. Several may share one."""
    uses: Counter[tuple[str, int]] = Counter()
    for row in rows:
        if row.states:
            states = labeller.states(labeller.coding.codes(row.word))
            uses.update(zip(row.states, states, strict=True))
    return dict(use for use, _ in reversed(uses.most_common()))


def _faults(
    row: LabelledWord, word: Codes, verdicts: bytes, meanings: dict[str, int], labeller: Labeller
) -> Iterator[tuple[int, str]]:
    if not verdicts.endswith(bytes(row.labels)):
        for length, label in row.labelled_lengths():
            if label != verdicts[length - 1]:
                yield length, "is rejected, but labelled 1" if label else "is accepted, but labelled 0"
    if row.states:
        for length, (name, state) in enumerate(zip(row.states, labeller.states(word), strict=True), 1):
            if meanings[name] != state:
                yield length, f"is not in the state that {name} names elsewhere"
    if row.following:
        for length, (given, allowed) in enumerate(
            zip(row.following, labeller.following(word), strict=True), 1
        ):
            if {token if token in labeller.tokens else None for token in given} != set(allowed):
                shown = (quote_all(tokens) or "nothing" for tokens in (allowed, given))
                yield length, "can go on with {}, not {}".format(*shown)

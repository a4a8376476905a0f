"""Checking data sets against an input: wrong labels, repeated rows, shared words, and blind spots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from crasp.data.blind_spots import BlindSpots, blind_spots
from crasp.data.dataset import Dataset
from crasp.data.labels import Labeller
from crasp.data.wrong_labels import LabelCheck, WrongLabel
from crasp.logic.alphabet import Tokens

# The printed report fits on one screen.
_MOST_SHOWN, _MOST_REPEATS_SHOWN = 20, 3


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
    blind_spots: BlindSpots
    notes: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        names = ("wrong_labels", "duplicates", "overlaps")
        lists = {name: [row._asdict() for row in getattr(self, name)] for name in names}
        rest = {"empty_words": self.empty_words, **self.blind_spots.to_json(), "notes": list(self.notes)}
        return {"rows": self.rows, **lists, **rest}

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
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes), *self.blind_spots.lines()])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def audit(datasets: Sequence[Dataset], labeller: Labeller) -> Audit:
    checks = [LabelCheck(dataset, labeller) for dataset in datasets]
    wrong = tuple(label for check in checks for label in check.wrong_labels())
    rows, duplicates, overlaps = 0, [], []
    earlier: dict[Tokens, tuple[str, int]] = {}
    for dataset in datasets:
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
    empty_words = sum(len(dataset.empty_rows) for dataset in datasets)
    coded = [word for check in checks for word in check.words]
    unseen = blind_spots(coded, labeller, only_prefixes=all(check.is_about_next_tokens for check in checks))
    notes = tuple(note for check in checks for note in check.notes)
    return Audit(rows, wrong, tuple(duplicates), tuple(overlaps), empty_words, unseen, notes)

"""Checking data sets against a language: wrong labels, repeated rows, and words that files share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from crasp.data.dataset import Dataset, Example, abridged
from crasp.data.labels import Codes, Labeller
from crasp.logic.alphabet import Tokens, quote_all

_MOST_SHOWN = 20
_MOST_REPEATS_SHOWN = 3
_ROWS_AT_ONCE = 10_000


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
        for found, most in [
            (wrong, _MOST_SHOWN),
            (repeats, _MOST_REPEATS_SHOWN),
            (shared, _MOST_REPEATS_SHOWN),
        ]:
            lines += found[:most]
            if found[most:]:
                lines.append(f"  and {len(found) - most:,} more (--json lists them all)")
        return "\n".join(lines)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def audit(datasets: Sequence[Dataset], labeller: Labeller) -> Audit:
    wrong: list[WrongLabel] = []
    duplicates, overlaps = [], []
    earlier: dict[Tokens, tuple[str, int]] = {}
    for dataset in datasets:
        wrong += _wrong_labels(dataset, labeller)
        lines: dict[Tokens, int] = {}
        for example in dataset.examples:
            word, line = example.word, example.line
            if (first := lines.setdefault(word, line)) != line:
                duplicates.append(Repeat(dataset.origin, line, dataset.origin, first))
            elif earlier and word in earlier:
                overlaps.append(Repeat(dataset.origin, line, *earlier[word]))
        if dataset is not datasets[-1]:
            earlier = {word: (dataset.origin, line) for word, line in lines.items()} | earlier
    rows = sum(len(dataset.examples) for dataset in datasets)
    empty_words = sum(len(dataset.empty_lines) for dataset in datasets)
    return Audit(rows, tuple(wrong), tuple(duplicates), tuple(overlaps), empty_words)


def _wrong_labels(dataset: Dataset, labeller: Labeller) -> Iterator[WrongLabel]:
    meanings = _meanings(dataset.examples, labeller)
    for first in range(0, len(dataset.examples), _ROWS_AT_ONCE):
        examples = dataset.examples[first : first + _ROWS_AT_ONCE]
        words: list[Codes] = [labeller.coding.codes(example.word) for example in examples]
        for example, word, verdicts in zip(examples, words, labeller.prefixes(words), strict=True):
            if fault := next(_faults(example, word, verdicts, meanings, labeller), None):
                length, cause = fault
                subject = abridged(example.word[:length])
                subject = subject if length == len(word) else f"the prefix {subject}"
                yield WrongLabel(dataset.origin, example.line, length, f"{subject} {cause}")


def _meanings(examples: Sequence[Example], labeller: Labeller) -> dict[str, int]:
    """The state of the minimal DFA that each of the file's names mostly stands for. Several may share one."""
    uses: Counter[tuple[str, int]] = Counter()
    for example in examples:
        if example.states:
            states = labeller.states(labeller.coding.codes(example.word))
            uses.update(zip(example.states, states, strict=True))
    return dict(use for use, _ in reversed(uses.most_common()))


def _faults(
    example: Example, word: Codes, verdicts: bytes, meanings: dict[str, int], labeller: Labeller
) -> Iterator[tuple[int, str]]:
    if example.is_split or not verdicts.endswith(bytes(example.labels)):
        for length, label in example.labelled_lengths():
            if label != verdicts[length - 1]:
                yield length, "is rejected, but labelled 1" if label else "is accepted, but labelled 0"
    if example.states:
        for length, (name, state) in enumerate(zip(example.states, labeller.states(word), strict=True), 1):
            if meanings[name] != state:
                yield length, f"is not in the state that {name} names elsewhere"
    if example.following:
        for length, (given, allowed) in enumerate(
            zip(example.following, labeller.following(word), strict=True), 1
        ):
            if {token if token in labeller.tokens else None for token in given} != set(allowed):
                yield (
                    length,
                    f"can go on with {quote_all(allowed) or 'nothing'}, not {quote_all(given) or 'nothing'}",
                )

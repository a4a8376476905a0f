"""Two formats of the field: Abbadingo files, and the folders of FLaRe. Their tokens stand between spaces."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from crasp.data.dataset import Dataset, LabelledWord, NextSymbols
from crasp.data.files.columns import VERDICTS
from crasp.data.files.printed_lists import json_value
from crasp.data.files.tables import FIRST_LINES, NumberedLine, read_lines
from crasp.errors import InputError

# A FLaRe folder has the words, their verdicts, and perhaps the next symbols of the accepted words.
FLARE_FILES = WORDS, VERDICT_LINES, NEXT_SYMBOLS = "main.tok", "labels.txt", "next-symbols.jsonl"

_ABBADINGO_HEADER = re.compile(r"\s*([0-9]{1,18})\s+[0-9]+\s*")


def abbadingo_rows(lines: list[NumberedLine], origin: str) -> list[tuple[int, list[str], str]] | None:
    """Each row's line, word and label, or None if this is no such file.

    Its header has the numbers of words and of tokens. A row has a label, a length, and so many tokens.
    """
    early = lines[:FIRST_LINES]
    top = next(
        (place for place, (_, text) in enumerate(early) if _ABBADINGO_HEADER.fullmatch(text)), len(early)
    )
    first = [text.split() for _, text in early[top + 1 :]]
    # A row of two cells, which is the empty word here, could as well be a word and its label.
    if 2 * sum(map(_has_its_length, first)) <= len(first) or not any(cells[2:] for cells in first):
        return None
    rows = []
    for line, text in lines[top + 1 :]:
        if not _has_its_length(cells := text.split()):
            raise InputError(
                f"{origin}:{line}: a row of an Abbadingo file is a label, a length, and so many tokens"
            )
        if cells[0] == "-1":
            raise InputError(f"{origin}:{line}: in an Abbadingo file, -1 says that the word has no label")
        rows.append((line, cells[2:], cells[0]))
    if (promised := int(lines[top][1].split()[0])) != len(rows):
        raise InputError(
            f"{origin}:{lines[top][0]}: the header says {promised:,} words, but {len(rows):,} follow"
        )
    return rows


def _has_its_length(cells: list[str]) -> bool:
    return cells[1:2] == [str(len(cells) - 2)]


def with_next_symbols(dataset: Dataset, path: Path) -> Dataset:
    """Adds FLaRe's next symbols: a line for each accepted word, with an entry before and after each token."""
    empty = [LabelledWord((), (bool(label),), line) for line, label in dataset.empty_rows]
    accepted = sorted(
        (row for row in [*dataset.rows, *empty] if row.labels[-1:] == (True,)), key=lambda r: r.line
    )
    lines = [(line, list(_entries(text, str(path), line))) for line, text in read_lines(path)]
    mismatch = None
    for (line, entries), row in zip(lines, accepted, strict=False):
        if mismatch is None and len(entries) != len(row.word) + 1:
            mismatch = (
                f"{path}:{line}: {len(entries):,} entries, but the accepted word that they belong to "
                f"({dataset.origin}:{row.line}) needs {len(row.word) + 1:,}"
            )
    if mismatch is None and len(lines) != len(accepted):
        mismatch = f"{path} has {len(lines):,} lines, but {dataset.origin} accepts {len(accepted):,} words"
    starts = [(line, *entries[0]) for line, entries in lines if entries]
    rows = []
    for (line, entries), row in () if mismatch else zip(lines, accepted, strict=True):
        following, ends = zip(*entries, strict=True)
        rows += [LabelledWord(row.word, ends[1:], line, following=following[1:])] if row.word else []
    return dataset._replace(next_symbols=NextSymbols(Dataset(rows, str(path)), starts, mismatch))


@lru_cache(maxsize=1024)
def _entry(symbols: str, may_end: object) -> tuple[tuple[str, ...], bool]:
    return tuple(symbols.split()), VERDICTS[str(may_end).casefold()]


def _entries(text: str, origin: str, line: int) -> Iterator[tuple[tuple[str, ...], bool]]:
    entries: Any = json_value(text, origin, [line])
    try:
        for entry in entries:
            yield _entry(entry["s"], entry["e"])
    except (TypeError, KeyError, AttributeError):
        raise InputError(
            f'{origin}:{line}: expected a list of entries like {{"s": "0 1", "e": false}}'
        ) from None

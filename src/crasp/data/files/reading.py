"""Reading labelled words, from files or from Python's own values."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from crasp.budget import seldom_collecting
from crasp.data.dataset import Dataset
from crasp.data.files.layouts import RawRow, file_rows, keyed_rows, pair_of, paired_rows
from crasp.data.files.parsing import dataset_of
from crasp.errors import InputError
from crasp.files import StrPath, origin_of
from crasp.logic.alphabet import Tokens

# Files; pairs of a word and its labels, or a mapping of them; or rows with keys, such as a `Sample` gives.
Data: TypeAlias = (
    StrPath | Iterable[StrPath] | Iterable[tuple[Any, Any]] | Mapping[Any, Any] | Iterable[Mapping[str, Any]]
)

_IN_MEMORY = "<data>"


@seldom_collecting()
def read_data(
    data: Data, labels: StrPath | None = None, *, tokens: Tokens | None = None, need_labels: bool = True
) -> list[Dataset]:
    """A data set for each file or pair of files, or one for rows. `labels` is the partner of a single file.

    `tokens` say whether a word without spaces is split into characters; without them the other words do. A
    token outside closed `tokens` is an error, and one outside open `tokens` is kept as it is. With
    `need_labels`, every row has a verdict.
    """
    items = _items(data)
    are_files = all(isinstance(item, str | os.PathLike) for item in items)
    if labels is not None and not (are_files and len(items) == 1 and isinstance(labels, str | os.PathLike)):
        raise InputError("labels names a file, which goes with exactly one file of words")
    if not are_files:
        return [dataset_of(_python_rows(items), _IN_MEMORY, _IN_MEMORY, tokens, need_labels)]
    pairs = dict.fromkeys(map(pair_of, items)) if labels is None else [(items[0], labels)]
    return [_read_files(words, partner, tokens, need_labels) for words, partner in pairs]


def _items(data: Data) -> list[Any]:
    if isinstance(data, str | os.PathLike):
        return [data]
    # A data frame would give the names of its columns, which read as names of files.
    if hasattr(data, "columns"):
        raise InputError('give the rows of a data frame as pairs, as in zip(frame["word"], frame["label"])')
    if not isinstance(data, Iterable):
        raise InputError(f"expected a file or pairs of a word and its label, not {data!r}")
    items = list(data.items() if hasattr(data, "items") else data)
    if not items:
        raise InputError("there are no labelled words: the data is empty")
    return items


def _read_files(words: StrPath, labels: StrPath | None, tokens: Tokens | None, need_labels: bool) -> Dataset:
    rows = file_rows(words) if labels is None else list(paired_rows(words, labels))
    return dataset_of(rows, origin_of(labels or words), origin_of(words), tokens, need_labels)


def _python_rows(rows: list[Any]) -> list[RawRow]:
    if all(isinstance(row, Mapping) for row in rows):
        plain = [{key: _plain(value) for key, value in row.items()} for row in rows]
        return keyed_rows(enumerate(plain, 1), _IN_MEMORY)
    pairs = list(map(_plain, rows))
    for number, row in enumerate(pairs, 1):
        if not (isinstance(row, list | tuple) and len(row) == 2):
            raise InputError(f"{_IN_MEMORY}:{number}: this row is not a pair of a word and its label")
    return [RawRow(number, *map(_plain, row)) for number, row in enumerate(pairs, 1)]


def _plain(value: Any) -> Any:
    """Arrays and tensors as lists, and their scalars as Python's."""
    return value.tolist() if hasattr(value, "tolist") else value


def files_read(path: StrPath) -> list[StrPath]:
    """Every file that reading the data at `path` touches, such as both files of a pair."""
    return [path, *filter(None, pair_of(path))]

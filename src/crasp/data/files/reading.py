"""Reading labelled words, from files or from Python's own values."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, TypeAlias

from crasp.budget import seldom_collecting
from crasp.data.dataset import Dataset
from crasp.data.files.layouts import file_rows, listed_rows, paired_rows, parts_of
from crasp.data.files.parsing import dataset_of
from crasp.data.files.published import WORDS, with_next_symbols
from crasp.data.one_output import with_verdicts
from crasp.errors import InputError
from crasp.files import StrPath, origin_of
from crasp.logic.alphabet import Tokens

# Files; pairs of a word and its labels, or a mapping of them; or rows with keys, such as a `Sample` gives.
Data: TypeAlias = (
    StrPath | Iterable[StrPath] | Iterable[tuple[Any, Any]] | Mapping[Any, Any] | Iterable[Mapping[str, Any]]
)
LabelFiles: TypeAlias = StrPath | Sequence[StrPath] | None

_IN_MEMORY = "<data>"


@seldom_collecting()
def read_data(
    data: Data,
    labels: LabelFiles = None,
    *,
    tokens: Tokens | None = None,
    need_labels: bool = True,
    output: str | None = None,
) -> list[Dataset]:
    """A data set for each file, pair of files or FLaRe folder, or one for rows.

    `labels` names a file of labels for each file of words. `tokens` say whether a word without spaces is
    split into characters; without them the other words do. A token outside closed `tokens` is an error, and
    one outside open `tokens` is kept as it is. With `need_labels`, every row has `labels`: its verdicts, or
    where `output` holds.
    """
    items = _items(data)
    partners: Any = () if labels is None else labels if isinstance(labels, list | tuple) else [labels]
    are_files = all(isinstance(item, str | os.PathLike) for item in [*items, *partners])
    if partners and not (are_files and len(items) == len(partners)):
        raise InputError("labels names a file for each file of words, in the same order")
    if are_files:
        parts = dict.fromkeys(map(parts_of, items, partners or repeat(None)))
        datasets = [_read_files(*files, tokens) for files in parts]
    else:
        rows = listed_rows(list(enumerate(map(_plain_row, items), 1)), _IN_MEMORY)
        datasets = [dataset_of(rows, _IN_MEMORY, _IN_MEMORY, tokens)]
    return with_verdicts(datasets, output, tokens) if need_labels else datasets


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


def _read_files(
    words: StrPath, labels: StrPath | None, symbols: Path | None, tokens: Tokens | None
) -> Dataset:
    if os.path.isdir(words):  # noqa: PTH112
        raise InputError(f"{words} is a folder without the {WORDS} of FLaRe: name the data files in it")
    rows = file_rows(words) if labels is None else list(paired_rows(words, labels))
    dataset = dataset_of(rows, origin_of(labels or words), origin_of(words), tokens)
    return with_next_symbols(dataset, symbols) if symbols else dataset


def _plain_row(row: Any) -> Any:
    if isinstance(row := _plain(row), Mapping):
        return {key: _plain(value) for key, value in row.items()}
    return list(map(_plain, row)) if isinstance(row, list | tuple) else row


def _plain(value: Any) -> Any:
    """Arrays and tensors as lists, and their scalars as Python's."""
    return value.tolist() if hasattr(value, "tolist") else value


def files_read(path: StrPath) -> list[StrPath]:
    """Every file that reading the data at `path` touches, such as both files of a pair."""
    return [path, *filter(None, parts_of(path))]

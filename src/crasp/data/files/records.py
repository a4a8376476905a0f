"""Finding each row's word and labels in CSV, TSV, JSON Lines and paired files. Cells are still text here."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from crasp.data.files.columns import NAMES, field_names
from crasp.data.files.literals import decode_json
from crasp.data.files.tables import Table, parse_table, read_lines
from crasp.data.files.unnamed import has_word_and_label, labelled_rows
from crasp.errors import InputError
from crasp.files import StrPath, origin_of

_PARTNERS = {"src": "tgt", "source": "target"}


class Record(NamedTuple):
    """A field is text or a JSON or Python value, and None where the row lacks it."""

    line: int
    word: Any
    label: Any = None
    prefixes: Any = None
    states: Any = None
    following: Any = None
    # In a pair of files, `line` is that of the labels.
    source_line: int | None = None


def read_records(path: StrPath) -> list[Record]:
    lines, origin = read_lines(path), origin_of(path)
    if not lines:
        return []
    if origin.lower().endswith((".jsonl", ".ndjson", ".json")) or re.match(r'\s*\{\s*"\w+"\s*:', lines[0][1]):
        return keyed_records(((line, _json_object(text, f"{origin}:{line}")) for line, text in lines), origin)
    table = parse_table(lines, origin, NAMES["word"], has_word_and_label)
    if table.header is not None:
        return list(_named_records(table, table.header))
    rows, word, label = labelled_rows(table)
    return [Record(row.line, row.cell(word), row.cell(label)) for row in rows]


def keyed_records(objects: Iterable[tuple[int, Mapping[Any, Any]]], origin: str) -> list[Record]:
    """The records of numbered objects, whose keys together are like the header of a table."""
    rows = {line: {_folded(key): value for key, value in row.items()} for line, row in objects}
    header = list(dict.fromkeys(chain.from_iterable(rows.values())))
    word = next((name for name in NAMES["word"] if name in header), "word")
    for line, row in rows.items():
        if row.get(word) is None:
            raise InputError(f'{origin}:{line}: this row has no {word}, as in {{"{word}": "ab", "label": 1}}')
    names: list[Any] = field_names(header, lambda name: (row.get(name) for row in rows.values()), origin)
    return [Record(line, *map(row.get, names)) for line, row in rows.items()]


@lru_cache(maxsize=64)
def _folded(key: object) -> str:
    return str(key).strip().casefold()


def _json_object(text: str, place: str) -> dict[str, Any]:
    try:
        row = decode_json(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{place}: this is not one JSON value: {error.msg} at column {error.colno}"
        ) from None
    except RecursionError:
        raise InputError(f"{place}: this JSON is nested too deeply") from None
    if not isinstance(row, dict):
        raise InputError(f'{place}: expected one object a line, like {{"word": "ab", "label": 1}}')
    return row


def _named_records(table: Table, header: list[str]) -> Iterator[Record]:
    for line, cells in table.rows:
        if len(cells) > table.width:
            raise InputError(
                f"{table.origin}:{line}: this row has {len(cells)} cells, but the header has "
                f"{table.width}: put quotes around a cell that holds the separator"
            )
    # Files that were joined repeat their header.
    rows = [row for row in table.rows if list(map(str.casefold, row.cells)) != header]
    names = field_names(header, lambda name: (row.cell(header.index(name)) for row in rows), table.origin)
    columns = [None if name is None else header.index(name) for name in names]
    for row in rows:
        fields: list[Any] = [None if column is None else row.cell(column) for column in columns]
        yield Record(row.line, *fields)


def paired_names(name: str) -> Iterator[tuple[str, str]]:
    """The names of a file of words and of its file of labels, where `name` could be one of them."""
    for source, target in _PARTNERS.items():
        if match := re.fullmatch(rf"(.*[-_.]|)(?:{source}|{target})([-_.].*|)", name):
            yield match[1] + source + match[2], match[1] + target + match[2]


def pair_of(path: StrPath) -> tuple[StrPath, StrPath | None]:
    """The files of words and of labels that `path` is one of, or else `path` and None."""
    for names in paired_names(Path(path).name):
        words, labels = map(Path(path).with_name, names)
        if words.exists() and labels.exists():
            return words, labels
    return os.fspath(path), None


def read_paired_records(source: StrPath, targets: StrPath) -> list[Record]:
    words, labels = read_lines(source), read_lines(targets)
    if len(words) != len(labels):
        raise InputError(
            f"{origin_of(source)} has {len(words):,} words, but {origin_of(targets)} has {len(labels):,} "
            "lines of labels: each word needs one"
        )
    return [
        _paired_record(number, word.strip(), text.strip())._replace(source_line=source_line)
        for (source_line, word), (number, text) in zip(words, labels, strict=True)
    ]


def _paired_record(line: int, word: str, target: str) -> Record:
    if target.startswith("[["):
        return Record(line, word, following=target)
    return Record(line, word, states=target) if re.match(r"q\d", target) else Record(line, word, target)

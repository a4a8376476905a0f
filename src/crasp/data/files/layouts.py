"""Finding each row's word and labels in tables, JSON and paired files. Cells are still text here."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from crasp.data.files.columns import NAMES, SETS_START, field_names
from crasp.data.files.headerless import has_word_and_label, words_and_labels
from crasp.data.files.printed_lists import item_lines, json_value
from crasp.data.files.published import FLARE_FILES, VERDICT_LINES, WORDS, abbadingo_rows
from crasp.data.files.tables import NumberedLine, cells_of, possible_headers, read_lines, split_rows
from crasp.errors import InputError
from crasp.files import StrPath, origin_of

_PARTNERS = {"src": "tgt", "source": "target"}


class RawRow(NamedTuple):
    """A row as the file has it. A field is text, a JSON or Python value, or None where it is missing."""

    line: int
    word: Any
    label: Any = None
    prefixes: Any = None
    states: Any = None
    following: Any = None
    outputs: Any = None
    # In a pair of files, `line` is that of the labels.
    source_line: int | None = None


def file_rows(path: StrPath) -> list[RawRow]:
    lines, origin = read_lines(path), origin_of(path)
    if not lines:
        return []
    # A word of brackets may begin like an array, but hardly like one of objects or of pairs.
    is_json, start = (
        origin.lower().endswith((".jsonl", ".ndjson", ".json")),
        " ".join(t[:99] for _, t in lines[:4]),
    )
    if re.match(
        r"\s*\[" if is_json else r"""\s*\[\s*(?:\{\s*"\w+"\s*:|\[\s*"[^"]+"\s*,\s*\w+\s*\]\s*,)""", start
    ):
        return listed_rows(_array_items(lines, origin), origin)
    if is_json or re.match(r'\s*\{\s*"\w+"\s*:', start):
        return listed_rows([(line, json_value(text, origin, [line])) for line, text in lines], origin)
    if (rows := abbadingo_rows(lines, origin)) is not None:
        return [RawRow(*row) for row in rows]
    for place, separator, header in possible_headers(lines, NAMES["word"]):
        if header[1:] and not has_word_and_label(header):
            return _rows_under_header(lines, place, separator, header, origin)
    return [RawRow(*row) for row in words_and_labels(lines, origin)]


def _array_items(lines: list[NumberedLine], origin: str) -> list[tuple[int, Any]]:
    """Each item with the line that it starts on, or with its number where items share lines."""
    numbers, text = [number for number, _ in lines], "\n".join(line for _, line in lines)
    if lines[1:] and lines[0][1].rstrip().endswith("]"):
        # The first line is a whole array, so each line is a row.
        return [(line, json_value(text, origin, [line])) for line, text in lines]
    items = json_value(text, origin, numbers)
    starts = [numbers[above] for above in item_lines(text, len(items))] if len(items) <= len(lines) else []
    return list(
        zip(starts if len(set(starts)) == len(items) else range(1, len(items) + 1), items, strict=True)
    )


def listed_rows(items: list[tuple[int, Any]], origin: str) -> list[RawRow]:
    """The rows of numbered values: all objects, or all pairs of a word and its labels."""
    are_keyed = bool(items) and isinstance(items[0][1], Mapping)
    for line, item in items:
        if are_keyed and not isinstance(item, Mapping):
            raise InputError(f'{origin}:{line}: expected an object, like {{"word": "ab", "label": 1}}')
        if not (are_keyed or (isinstance(item, list | tuple) and len(item) == 2)):
            raise InputError(f"{origin}:{line}: this row is not a pair of a word and its label")
    return _keyed_rows(items, origin) if are_keyed else [RawRow(line, *item) for line, item in items]


def _keyed_rows(objects: Iterable[tuple[int, Mapping[Any, Any]]], origin: str) -> list[RawRow]:
    """The rows of numbered objects, whose keys together are like the header of a table."""
    rows = {line: {_folded(key): value for key, value in row.items()} for line, row in objects}
    header = list(dict.fromkeys(chain.from_iterable(rows.values())))
    word = next((name for name in NAMES["word"] if name in header), "word")
    for line, row in rows.items():
        if row.get(word) is None:
            raise InputError(f'{origin}:{line}: this row has no {word}, as in {{"{word}": "ab", "label": 1}}')
    names: list[Any] = field_names(header, lambda name: (row.get(name) for row in rows.values()), origin)
    return [RawRow(line, *map(row.get, names)) for line, row in rows.items()]


@lru_cache(maxsize=64)
def _folded(key: object) -> str:
    return str(key).strip().casefold()


def _rows_under_header(
    lines: list[NumberedLine], place: int, separator: str, header: list[str], origin: str
) -> list[RawRow]:
    named = [cell for cell in header if cell]
    for number, text in lines[:place]:
        cells = [cell for cell in cells_of(text, separator) if cell]
        if len(cells) >= len(named) and any(has_word_and_label([*pair]) for pair in pairwise(cells)):
            raise InputError(
                f"{origin}:{number}: this row of data is above the header, "
                f"which is on line {lines[place][0]}: move the header to the top"
            )
    first, *rows = split_rows(lines[place:], separator, origin)
    if wide := next((row for row in rows if len(row.cells) > len(header)), None):
        raise InputError(
            f"{origin}:{wide.line}: this row has {len(wide.cells)} cells, but the header has "
            f"{len(header)}: put quotes around a cell that holds the separator"
        )
    # Files that were joined repeat their header.
    header = header[: len(first.cells)]
    rows = [row for row in rows if list(map(str.casefold, row.cells)) != header]
    names = field_names(header, lambda name: (row.cell(header.index(name)) for row in rows), origin)
    columns = [None if name is None else header.index(name) for name in names]
    fields: Iterator[list[Any]] = ([None if c is None else row.cell(c) for c in columns] for row in rows)
    return [RawRow(row.line, *cells) for row, cells in zip(rows, fields, strict=True)]


def paired_names(name: str) -> Iterator[tuple[str, str]]:
    """The names of a file of words and of its file of labels, where `name` could be one of them."""
    for source, target in _PARTNERS.items():
        if match := re.fullmatch(rf"(.*[-_.]|)(?:{source}|{target})([-_.].*|)", name):
            yield match[1] + source + match[2], match[1] + target + match[2]


def pair_of(path: StrPath) -> tuple[StrPath, StrPath | None]:
    """The files of words and of labels that `path` is one of, or else `path` and None."""
    # Unlike Path.is_dir, this leaves a file that cannot be reached to `read_text`.
    if os.path.isdir(path) or Path(path).name in FLARE_FILES:  # noqa: PTH112
        folder = Path(path) if os.path.isdir(path) else Path(path).parent  # noqa: PTH112
        if (folder / WORDS).exists():
            return folder / WORDS, folder / VERDICT_LINES
    for names in paired_names(Path(path).name):
        words, labels = map(Path(path).with_name, names)
        if words.exists() and labels.exists():
            return words, labels
    return os.fspath(path), None


def paired_rows(source: StrPath, targets: StrPath) -> Iterator[RawRow]:
    every, labels = dict(read_lines(source, blanks=True)), read_lines(targets)
    words = [(line, word) for line, word in every.items() if word.strip()]
    if len(words) < len(labels) and dict(words).keys() <= dict(labels).keys() <= every.keys():
        # A blank line that has a label beside it is the empty word.
        words = [(line, every[line]) for line, _ in labels]
    split = str.split if Path(source).name == WORDS else str.strip
    if len(words) != len(labels):
        raise InputError(
            f"{origin_of(source)} has {len(words):,} words, but {origin_of(targets)} has {len(labels):,} "
            "lines of labels: each word needs one"
        )
    for (source_line, word), (line, text) in zip(words, labels, strict=True):
        target = text.strip()
        field = "following" if SETS_START.match(target) else "states" if re.match(r"q\d", target) else "label"
        yield RawRow(line, split(word), source_line=source_line, **{field: target})

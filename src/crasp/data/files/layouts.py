"""Finding each row's word and labels in tables, JSON and paired files. Cells are still text here."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from crasp.data.files.columns import NAMES, SETS_START, field_names
from crasp.data.files.headerless import has_word_and_label, words_and_labels
from crasp.data.files.printed_lists import json_items
from crasp.data.files.published import FLARE_FILES, NEXT_SYMBOLS, VERDICT_LINES, WORDS, abbadingo_rows
from crasp.data.files.tables import NumberedLine, cells_of, possible_headers, read_lines, split_rows
from crasp.errors import InputError
from crasp.files import StrPath, origin_of

_PARTNERS = {"src": "tgt", "source": "target"}
# A word of brackets may begin like JSON, but hardly like an object, or an array of objects or of pairs.
_JSON_START = re.compile(r'\s*(?:\[?\s*\{\s*"\w+"\s*:|\[\s*\[\s*"[^"]+"\s*,\s*\w+\s*\]\s*,)')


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
    start = " ".join(text[:99] for _, text in lines[:4])
    if not lines or origin.lower().endswith((".jsonl", ".ndjson", ".json")) or _JSON_START.match(start):
        return listed_rows(json_items(lines, origin), origin)
    if (rows := abbadingo_rows(lines, origin)) is not None:
        return [RawRow(*row) for row in rows]
    for place, separator, header in possible_headers(lines, NAMES["word"]):
        if header[1:] and not has_word_and_label(header):
            return _rows_under_header(lines, place, separator, header, origin)
    return [RawRow(*row) for row in words_and_labels(lines, origin)]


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
    return _named_rows(header, [(line, [*map(row.get, header)]) for line, row in rows.items()], origin)


def _named_rows(header: list[str], rows: list[tuple[int, list[Any]]], origin: str) -> list[RawRow]:
    """Each of the numbered `rows` has a cell for each name of the `header`, and perhaps more."""
    names = field_names(header, lambda name: (cells[header.index(name)] for _, cells in rows), origin)
    fields = itemgetter(*(-1 if name is None else header.index(name) for name in names))
    return [RawRow(line, *fields([*cells, None])) for line, cells in rows]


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
    header, blanks = header[: len(first.cells)], [""] * len(header)
    # Files that were joined repeat their header.
    below = [(line, cells + blanks) for line, cells in rows if list(map(str.casefold, cells)) != header]
    return _named_rows(header, below, origin)


def paired_names(name: str) -> Iterator[tuple[str, str]]:
    """The names of a file of words and of its file of labels, where `name` could be one of them."""
    for source, target in _PARTNERS.items():
        if match := re.fullmatch(rf"(.*[-_.]|)(?:{source}|{target})([-_.].*|)", name):
            yield match[1] + source + match[2], match[1] + target + match[2]


def parts_of(path: StrPath, labels: StrPath | None = None) -> tuple[StrPath, StrPath | None, Path | None]:
    """The files of the data that `path` is or belongs to: its words, and any labels and next symbols."""
    words, name = Path(path), Path(path).name
    # Unlike Path's own tests, these leave a file that cannot be reached to `read_text`.
    is_folder, exists = os.path.isdir(path), os.path.exists  # noqa: PTH112
    folder = words if is_folder else words.parent
    if (is_folder or name == WORDS or (name in FLARE_FILES and not labels)) and exists(folder / WORDS):
        symbols = folder / NEXT_SYMBOLS
        return folder / WORDS, labels or folder / VERDICT_LINES, symbols if exists(symbols) else None
    for source, target in () if labels else paired_names(name):
        if exists(words.with_name(source)) and exists(words.with_name(target)):
            return words.with_name(source), words.with_name(target), None
    return os.fspath(path), labels, None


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

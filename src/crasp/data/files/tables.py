"""Tables as people save them: any common separator, a title above the header, blank rows, stray spaces."""

import csv
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from crasp.errors import InputError, LimitError
from crasp.files import StrPath, origin_of, read_text

MAX_TABLE_BYTES = 250_000_000
MAX_TABLE_LINES = 5_000_000

_SEPARATORS = "\t,;|"
# The header and the separator are looked for in this many lines.
_FIRST_LINES = 50

Line = tuple[int, str]


class Row(NamedTuple):
    """Cells have no spaces around them, and no empty ones follow the last that holds something."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    """`header` is in lower case, and is None where the file has none. `rows` are those below it."""

    origin: str
    header: list[str] | None
    rows: list[Row]
    # The header's cells, with any empty ones at its end.
    width: int = 1

    def column(self, names: Iterable[str]) -> int | None:
        """The place of the first of `names` that the header has."""
        header = self.header or []
        return next((header.index(name) for name in names if name in header), None)


def read_lines(path: StrPath) -> list[Line]:
    """The numbered lines of a file, without blank ones and `//` comments."""
    # Unlike Path.is_file, this leaves a file that cannot be reached to `read_text`.
    if os.path.isfile(path) and Path(path).stat().st_size > MAX_TABLE_BYTES:  # noqa: PTH113
        raise LimitError(f"{origin_of(path)} is larger than the limit of {MAX_TABLE_BYTES:,} bytes")
    # A pipe has no size, so it is cut off as it is read.
    text = read_text(path, max_characters=MAX_TABLE_BYTES)
    if text.count("\n") > MAX_TABLE_LINES:
        raise LimitError(f"{origin_of(path)} is longer than the limit of {MAX_TABLE_LINES:,} lines")
    lines = enumerate(text.split("\n"), 1)
    return [(number, line) for number, line in lines if line.strip() and not line.lstrip().startswith("//")]


def read_table(path: StrPath, headers: Collection[str]) -> Table:
    """A table whose header has one of `headers` (lower case), or else a list with one cell a line."""
    return parse_table(read_lines(path), origin_of(path), headers)


def parse_table(
    lines: list[Line], origin: str, headers: Collection[str], fits: Callable[[list[str]], bool] | None = None
) -> Table:
    """`fits` tells a row of data by its cells. It finds the separator of a file without a header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TABLE_BYTES))
    first = lines[:_FIRST_LINES]
    for place, (_, line) in enumerate(first):
        splits = {separator: _cells(line.casefold(), separator) for separator in _SEPARATORS}
        named = [separator for separator in splits if any(cell in headers for cell in splits[separator])]
        if named:
            separator = max(named, key=lambda separator: len(splits[separator]))
            header, below = splits[separator], lines[place + 1 :]
            if len(header) == 1 and separator not in line:
                if fits:
                    continue
                return Table(origin, header, _single_cells(below, origin))
            if not (fits and fits(header)):
                for number, text in first[:place] if fits else ():
                    cells = _cells(text, separator)
                    if len(cells) == len(header) and any(fits and fits([*pair]) for pair in pairwise(cells)):
                        raise InputError(
                            f"{origin}:{number}: this row of data is above the header, "
                            f"which is on line {first[place][0]}: move the header to the top"
                        )
                width = len(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
                return Table(origin, header, list(_rows(below, separator, origin)), width)
    if fits:
        scores = {s: sum(fits(_cells(line, s)) for _, line in first) for s in _SEPARATORS + " "}
        return Table(origin, None, list(_rows(lines, max(scores, key=scores.__getitem__), origin)))
    return Table(origin, None, _single_cells(lines, origin))


def _trimmed(cells: list[str]) -> list[str]:
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _cells(line: str, separator: str) -> list[str]:
    return _trimmed(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))


def _rows(lines: list[Line], separator: str, origin: str) -> Iterator[Row]:
    # A quote that is never closed swallows the blank line added here, which gives it away.
    texts = chain((f"{line}\n" for _, line in lines), ["\n"])
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    while reader.line_num < len(lines):
        number = lines[reader.line_num][0]
        cells = _trimmed(next(reader))
        if reader.line_num > len(lines):
            raise InputError(f"{origin}:{number}: a quote opens here and is never closed")
        if cells:
            yield Row(number, cells)


def _single_cells(lines: list[Line], origin: str) -> list[Row]:
    """Each line is one cell, commas and all. Only a spreadsheet's file has quotes around it to remove."""
    rows = []
    for number, line in lines:
        text = line.strip()
        if origin.lower().endswith((".csv", ".tsv")) and re.fullmatch(r'"(?:[^"]|"")*+"', text):
            text = text[1:-1].replace('""', '"').strip()
        if text.strip(",;"):
            rows.append(Row(number, [text]))
    return rows

"""Tables as people save them: any common separator, a title above the header, blank rows, stray spaces.

`csv` splits the rows. This module only finds the header, and keeps each row's line for messages.
"""

import csv
import os
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from crasp.errors import InputError, LimitError
from crasp.files import StrPath, origin_of, read_text

MAX_TABLE_BYTES = 250_000_000
MAX_TABLE_LINES = 5_000_000

SEPARATORS = "\t,;|"
# The header and the separator are looked for in this many lines: no title is longer.
FIRST_LINES = 50

NumberedLine = tuple[int, str]


class TableRow(NamedTuple):
    """Cells have no spaces around them, and no empty ones follow the last that holds something."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_lines(path: StrPath, *, blanks: bool = False) -> list[NumberedLine]:
    """The lines of a file, without `//` comments, and without blank lines unless `blanks` asks for them."""
    # Unlike Path.is_file, this leaves a file that cannot be reached to `read_text`.
    if os.path.isfile(path) and Path(path).stat().st_size > MAX_TABLE_BYTES:  # noqa: PTH113
        raise LimitError(f"{origin_of(path)} is larger than the limit of {MAX_TABLE_BYTES:,} bytes")
    # A pipe has no size, so it is cut off as it is read.
    text = read_text(path, max_characters=MAX_TABLE_BYTES)
    if text.count("\n") > MAX_TABLE_LINES:
        raise LimitError(f"{origin_of(path)} is longer than the limit of {MAX_TABLE_LINES:,} lines")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TABLE_BYTES))
    lines = enumerate(text.removesuffix("\n").split("\n"), 1)
    return [(n, line) for n, line in lines if (blanks or line.strip()) and not line.lstrip().startswith("//")]


def possible_headers(
    lines: list[NumberedLine], names: Collection[str]
) -> Iterator[tuple[int, str, list[str]]]:
    """Each early line with one of `names` as a cell: its place, separator, and cells in lower case."""
    for place, (_, line) in enumerate(lines[:FIRST_LINES]):
        splits = [(place, separator, cells_of(line.casefold(), separator)) for separator in SEPARATORS]
        if named := [split for split in splits if any(cell in names for cell in split[2])]:
            yield max(named, key=lambda split: len(split[2]))


def cells_of(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def split_rows(lines: list[NumberedLine], separator: str, origin: str) -> Iterator[TableRow]:
    # A quote that is never closed swallows the blank line added here, which gives it away.
    texts = chain((f"{line}\n" for _, line in lines), ["\n"])
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    while reader.line_num < len(lines):
        number = lines[reader.line_num][0]
        cells = list(map(str.strip, next(reader)))
        while cells and not cells[-1]:
            cells.pop()
        if reader.line_num > len(lines):
            raise InputError(f"{origin}:{number}: a quote opens here and is never closed")
        if cells:
            yield TableRow(number, cells)

"""Finding each row's word and labels in CSV, TSV, JSON Lines and paired files. Cells are still text here."""

import json
import re
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any, NamedTuple

from crasp.data.tables import Line, Row, Table, parse_table, read_lines
from crasp.errors import InputError
from crasp.files import StrPath, origin_of

# The names of each column or key, likeliest first.
NAMES = {
    "word": ("word", "words", "string", "sequence", "sentence", "input", "tokens", "text", "source", "src"),
    "label": ("label", "accepted", "verdict", "accept", "target", "tgt", "output", "class", "member", "y"),
    "prefixes": ("prefixes", "labels"),
    "states": ("states",),
    "following": ("next",),
}
VERDICTS = {
    **dict.fromkeys(["1", "true", "yes", "+", "accept", "accepted", "t", "+1", "1.0"], True),
    **dict.fromkeys(["0", "false", "no", "-", "reject", "rejected", "f", "-1", "0.0", "−"], False),
}


class Record(NamedTuple):
    """A field is text or a JSON value, and None where the file lacks it."""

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
        return [_json_record(line, origin) for line in lines]
    table = parse_table(lines, origin, NAMES["word"], _has_word_and_label)
    return list(_unnamed_records(table) if table.header is None else _named_records(table))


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


def parse_json(text: str, place: str) -> Any:
    """Numbers stay text, as they were typed."""
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{place}: this is not one JSON value: {error.msg} at column {error.colno}"
        ) from None
    except RecursionError:
        raise InputError(f"{place}: this JSON is nested too deeply") from None


def _json_record(line: Line, origin: str) -> Record:
    number, text = line
    row = parse_json(text, f"{origin}:{number}")
    values = {key.strip().casefold(): value for key, value in row.items()} if isinstance(row, dict) else {}
    fields = [next((values[name] for name in names if name in values), None) for names in NAMES.values()]
    if fields[0] is None:
        raise InputError(f'{origin}:{number}: expected one object a line, like {{"word": "ab", "label": 1}}')
    return Record(number, *fields)


def _named_records(table: Table) -> Iterator[Record]:
    header = table.header or []
    columns = [table.column(names) for names in NAMES.values()]
    for name in (header[column] for column in columns if column is not None):
        if header.count(name) > 1:
            raise InputError(f"{table.origin} has two columns named {name}: rename one")
    unnamed = [place for place, name in enumerate(header) if name and place != columns[0]]
    if set(columns[1:]) == {None} and len(unnamed) == 1:
        columns[1] = unnamed[0]
    for row in table.rows:
        if len(row.cells) > len(header):
            raise InputError(
                f"{table.origin}:{row.line}: this row has {len(row.cells)} cells, but the header has "
                f"{len(header)}: put quotes around a cell that holds the separator"
            )
        # Files that were joined repeat their header.
        if [cell.casefold() for cell in row.cells] != header:
            fields: list[Any] = [None if column is None else row.cell(column) for column in columns]
            yield Record(row.line, *fields)


def _is_label(cell: str, word: str) -> bool:
    return cell.casefold() in VERDICTS or (
        0 < len(cell) == len(word) and not cell.strip("01 ") and cell.count(" ") == word.count(" ")
    )


def _has_word_and_label(cells: list[str]) -> bool:
    cells = [cell for cell in cells if cell]
    # `accepted` is both a label and the name of its column.
    if len(cells) != 2 or (_names(cells, "word") and _names(cells, "label")):
        return False
    return _is_label(*cells) or _is_label(cells[1], cells[0])


def _names(cells: list[str], field: str) -> bool:
    return any(cell.casefold() in NAMES[field] for cell in cells)


def _refuse_header_without_word(above: list[Row], rows: list[Row], origin: str) -> None:
    """Under a header such as `label,note`, the other column need not hold words."""
    others = (cell.casefold() for row in rows[1:] for cell in row.cells)
    # A first row with `accepted` is a header if no other row spells its label so.
    is_header = (
        len(rows) > 1
        and any(cell.casefold() in ("accept", "accepted") for cell in rows[0].cells)
        and not any(cell.startswith(("accept", "reject")) for cell in others)
    )
    for line, cells in rows[:1] if is_header else above[-1:]:
        names = [cell.casefold() for cell in cells if cell]
        if len(names) == 2 and names != ["x", "y"] and _names(names, "label") and not _names(names, "word"):
            raise InputError(f"{origin}:{line}: this header has no column of words: name that column word")


def _unnamed_records(table: Table) -> Iterator[Record]:
    above = list(takewhile(lambda row: not _has_word_and_label(row.cells), table.rows))
    rows = table.rows[len(above) :]
    if not rows:
        raise InputError(
            f"{table.origin} has no rows of a word and a label: give it two columns, or a header such as "
            "word,label, or pair it with a file of labels (NAME_src.txt and NAME_tgt.txt)"
        )
    _refuse_header_without_word(above, rows, table.origin)
    word, label = _word_and_label_columns(rows, table.origin)
    letters = set(chain.from_iterable(row.cell(word) for row in rows))
    # A title or a header has other letters than the words. Any other row above them is data gone wrong.
    for row in [*(row for row in above if any(cell and letters >= set(cell) for cell in row.cells)), *rows]:
        if len(row.cells) > max(word, label) + 1:
            raise InputError(f"{table.origin}:{row.line}: expected two cells, a word and a label")
        yield Record(row.line, row.cell(word), row.cell(label))


def _word_and_label_columns(rows: list[Row], origin: str) -> tuple[int, int]:
    left, right = (place for place, cell in enumerate(rows[0].cells) if cell)

    def fit(word: int, label: int) -> tuple[int, int]:
        labels = [(row.cell(label), row.cell(word)) for row in rows]
        return sum(_is_label(*cells) for cells in labels), sum(
            cell.casefold() in VERDICTS for cell, _ in labels
        )

    usual, swapped = fit(left, right), fit(right, left)
    if usual == swapped:
        raise InputError(f"{origin}: either column could hold the labels: add a header such as word,label")
    return (left, right) if usual > swapped else (right, left)

"""Writing labelled words as JSON Lines, CSV, TSV, or paired source and target files."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

from crasp.data.files.printed_lists import LIST_START
from crasp.errors import InputError
from crasp.files import StrPath, replacing
from crasp.logic.alphabet import Token, Tokens, quote
from crasp.logic.words import spell_token

FORMATS = ("jsonl", "csv", "tsv", "paired")

# A row has a `word` of tokens, perhaps its `label` and some of these with a value for each position, and any
# other fields with plain values.
Fields = Mapping[str, Any]
PER_POSITION = ("prefixes", "next", "states", "outputs")

# What a spreadsheet or a data frame would take for a formula, a number, a date, a truth value or a gap.
_NOT_TEXT = re.compile(
    r"[-=+@'#]|(?=.*\d)\S+(?: \S+){0,2}$|(?:true|false|na|n/a|nan|null|none|inf|ε)$", re.IGNORECASE
)
_spelled = lru_cache(maxsize=4096)(spell_token)


def word_text(word: Tokens, *, in_cell: bool = False) -> str:
    """Tokens with spaces between them. Quotes on the first keep it whole, or keep a cell as text."""
    first, *rest = map(_spelled, word)
    text = " ".join([first, *rest])
    is_ambiguous = LIST_START.match(text) if rest else len(first) > 1 or first == "ε"
    return " ".join([quote(word[0]), *rest]) if is_ambiguous or (in_cell and _NOT_TEXT.match(text)) else text


def format_of(path: StrPath | None, format: str | None = None) -> str:
    """`format` if given, else the one that the file's suffix names. JSON Lines is the default."""
    suffix = Path(path or "").suffix.lower()
    chosen = format or {".csv": "csv", ".tsv": "tsv"}.get(suffix, "jsonl")
    if chosen not in FORMATS:
        raise InputError(f"the format is one of {', '.join(FORMATS)}, not {chosen!r}")
    return chosen


def files_of(path: StrPath, format: str) -> list[Path]:
    """Paired files for `NAME` or `NAME.txt` are `NAME_src.txt` and `NAME_tgt.txt`."""
    file = Path(path)
    if format != "paired":
        return [file]
    return [file.with_name(f"{file.stem}_{part}{file.suffix or '.txt'}") for part in ("src", "tgt")]


def write_dataset(path: StrPath, words: Iterable[tuple[Iterable[Token], bool]]) -> None:
    """Writes each word with its verdict, in the format that the suffix names."""
    rows = ({"word": tuple(word), "label": int(accepted)} for word, accepted in words)
    with ExitStack() as files:
        write_rows([open_replacing(files, path)], rows, format_of(path))


def open_replacing(files: ExitStack, path: StrPath) -> TextIO:
    """A file that takes the place of `path` only if the whole stack ends well."""
    return files.enter_context(files.enter_context(replacing(path)).open("w", encoding="utf-8", newline=""))


def write_rows(outputs: list[TextIO], rows: Iterable[Fields], format: str) -> None:
    """`outputs` are one open file, or the two of a pair."""
    table = csv.writer(outputs[0], delimiter="\t" if format == "tsv" else ",", lineterminator="\n")
    for place, row in enumerate(rows):
        if format == "jsonl":
            outputs[0].write(_json(row) + "\n")
        elif format == "paired":
            field = next((name for name in PER_POSITION if name in row), "label")
            outputs[0].write(word_text(row["word"]) + "\n")
            outputs[1].write(_text(field, row[field]) + "\n")
        else:
            if not place:
                table.writerow(row)
            table.writerow(_text(name, value) for name, value in row.items())
    # A full disk must show before any file of a set replaces its predecessor.
    for output in outputs:
        output.flush()


_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def _text(name: str, value: Any) -> str:
    if name == "word":
        return word_text(value, in_cell=True)
    if name in ("next", "outputs"):
        return _json(value)
    return " ".join(map(str, value)) if name in PER_POSITION else str(value)

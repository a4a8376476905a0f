"""JSON, and lists that a data frame has printed into its cells, such as `('a', 'b')`, respelled as JSON."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from crasp.errors import InputError

# How a printed list of tokens begins, and a typed word hardly ever does.
LIST_START = re.compile(
    r"""[\[(](?:'(?:[^'\\]|\\.)*+'[,\s\]]|"(?:[^"\\]|\\.)*+"[,\]]|np\.\w+\(|None,|\d+, \d)|\[\d+[, ]\d"""
)

_ESCAPE = r"""\\(?:[\\'"nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})"""
_ITEM = rf"""'(?:[^'\\]|{_ESCAPE})*+'|"(?:[^"\\]|{_ESCAPE})*+"|-?[0-9][0-9.]*+|True|False|None"""
# NumPy prints arrays without commas, and its scalars as calls.
_PIECE = re.compile(rf"np\.\w++\(({_ITEM})\)|({_ITEM})|[^\s,]")
_AS_JSON = {"(": "[", "[": "[", ")": "]", "]": "]", "None": "null"}

# Numbers stay text, as they were typed.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_BETWEEN_ITEMS = re.compile(r"\s*[\[,]?\s*")


def json_value(text: str, origin: str, numbers: Sequence[int]) -> Any:
    """`numbers` are those that the lines of `text` have in their file."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = f"this is not one JSON value: {error.msg} at column {error.colno}"
        raise InputError(f"{origin}:{numbers[error.lineno - 1]}: {cause}") from None
    except RecursionError:
        raise InputError(f"{origin}:{numbers[0]}: this JSON is nested too deeply") from None


def json_items(lines: list[tuple[int, str]], origin: str) -> list[tuple[int, Any]]:
    """A value on each of the numbered lines, or the items of one array, with the lines that they start on.

    Items that share a line are numbered instead.
    """
    first = lines[0][1].strip() if lines else ""
    if not first.startswith("[") or (lines[1:] and first.endswith("]")):
        return [(line, json_value(text, origin, [line])) for line, text in lines]
    numbers, text = [number for number, _ in lines], "\n".join(line for _, line in lines)
    items, starts = json_value(text, origin, numbers), []
    start = end = above = 0
    for _ in items if len(items) <= len(lines) else ():
        before, start = start, _BETWEEN_ITEMS.match(text, end).end()  # type: ignore[union-attr]
        starts.append(numbers[above := above + text.count("\n", before, start)])
        end = _DECODER.raw_decode(text, start)[1]
    return list(zip(starts, items, strict=True) if len(set(starts)) == len(items) else enumerate(items, 1))


def parse_list(text: str) -> list[Any] | None:
    """A list or tuple as JSON, Python or NumPy prints it, or else None. Numbers stay text."""
    if not text.startswith(("[", "(")) or re.search("[0-9],,", text):
        return None
    with suppress(ValueError, RecursionError):
        return list(_DECODER.decode(text))
    pieces = [_as_json(piece[1] or piece[0]) for piece in _PIECE.finditer(text)]
    with suppress(ValueError, RecursionError):
        joined = (
            after if before == "[" or after == "]" else f",{after}" for before, after in pairwise(pieces)
        )
        return list(_DECODER.decode("[" + "".join(joined)))
    return None


def _as_json(piece: str) -> str:
    """A stray character stays bare, and so makes the JSON wrong."""
    if piece[0] in "'\"" and piece[1:]:
        return json.dumps(piece[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape"))
    return _AS_JSON.get(piece) or (json.dumps(piece) if piece[1:] or piece.isdigit() else "?")

"""JSON, and lists that a data frame has printed into its cells, such as `('a', 'b')`, respelled as JSON."""

import json
import re
from collections.abc import Iterator, Sequence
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
decode_json = _DECODER.decode
_BETWEEN_ITEMS = re.compile(r"\s*[\[,]?\s*")


def json_value(text: str, origin: str, numbers: Sequence[int]) -> Any:
    """`numbers` are those that the lines of `text` have in their file."""
    try:
        return decode_json(text)
    except json.JSONDecodeError as error:
        cause = f"this is not one JSON value: {error.msg} at column {error.colno}"
        raise InputError(f"{origin}:{numbers[error.lineno - 1]}: {cause}") from None
    except RecursionError:
        raise InputError(f"{origin}:{numbers[0]}: this JSON is nested too deeply") from None


def item_lines(text: str, count: int) -> Iterator[int]:
    """For each of the `count` items of a well-formed JSON array, how many lines of `text` are above it."""
    start = end = above = 0
    for _ in range(count):
        before, start = start, _BETWEEN_ITEMS.match(text, end).end()  # type: ignore[union-attr]
        yield (above := above + text.count("\n", before, start))
        end = _DECODER.raw_decode(text, start)[1]


def parse_list(text: str) -> list[Any] | None:
    """A list or tuple as JSON, Python or NumPy prints it, or else None. Numbers stay text."""
    if not text.startswith(("[", "(")) or re.search("[0-9],,", text):
        return None
    with suppress(ValueError, RecursionError):
        return list(decode_json(text))
    pieces = [_as_json(piece[1] or piece[0]) for piece in _PIECE.finditer(text)]
    with suppress(ValueError, RecursionError):
        joined = (
            after if before == "[" or after == "]" else f",{after}" for before, after in pairwise(pieces)
        )
        return list(decode_json("[" + "".join(joined)))
    return None


def _as_json(piece: str) -> str:
    """A stray character stays bare, and so makes the JSON wrong."""
    if piece[0] in "'\"" and piece[1:]:
        return json.dumps(piece[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape"))
    return _AS_JSON.get(piece) or (json.dumps(piece) if piece[1:] or piece.isdigit() else "?")

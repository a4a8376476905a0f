"""Lists that a data frame has printed into its cells, such as `('a', 'b')`. They are respelled as JSON."""

import json
import re
from contextlib import suppress
from itertools import pairwise
from typing import Any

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
decode_json = json.JSONDecoder(parse_int=str, parse_float=str).decode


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

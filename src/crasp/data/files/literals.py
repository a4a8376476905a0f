"""Lists that a data frame has printed into its cells, such as `('a', 'b')`. Nothing is evaluated."""

import json
import re
from typing import Any

# How a printed list of tokens begins, and a typed word hardly ever does.
LIST_START = re.compile(
    r"""[\[(](?:'(?:[^'\\]|\\.)*+'[,\s\]]|"(?:[^"\\]|\\.)*+"[,\]]|np\.\w+\(|None,|\d+, \d)|\[\d+[, ]\d"""
)

_ESCAPE = r"""\\(?:[\\'"nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})"""
_ITEM = rf"""'(?:[^'\\]|{_ESCAPE})*+'|"(?:[^"\\]|{_ESCAPE})*+"|-?[0-9][0-9.]*+|True|False|None"""
# NumPy prints arrays without commas, and its scalars as calls.
_PIECE = re.compile(rf"np\.\w++\(({_ITEM})\)|({_ITEM})|([^\s,])")

# Numbers stay text, as they were typed.
decode_json = json.JSONDecoder(parse_int=str, parse_float=str).decode


def parse_list(text: str) -> list[Any] | None:
    """A list or tuple as JSON, Python or NumPy prints it, or else None. Numbers stay text."""
    if not text.startswith(("[", "(")) or re.search("[0-9],,", text):
        return None
    try:
        return list(decode_json(text))
    except (ValueError, RecursionError):
        return _python_list(text)


def _python_list(text: str) -> list[Any] | None:
    stack: list[list[Any]] = [[]]
    for piece in _PIECE.finditer(text):
        if item := piece[1] or piece[2]:
            stack[-1].append(_value(item))
        elif piece[0] in "[(" and len(stack) < 3:
            stack.append([])
        elif piece[0] in "])" and len(stack) > 1:
            closed = stack.pop()
            stack[-1].append(closed)
        else:
            return None
    return stack[0][0] if len(stack) == len(stack[0]) == 1 else None


def _value(item: str) -> str | None:
    if item[0] in "'\"":
        return item[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
    return None if item == "None" else item

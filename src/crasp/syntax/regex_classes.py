"""What matches one token in a regex: a character, an escape, a quoted string, or a class of those."""

import re
import string
from collections.abc import Callable, Iterator
from typing import NamedTuple

from crasp.syntax.mistakes import Mistake

QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|“[^”]*”|‘[^’]*’)"""
ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)"
_MEMBER = re.compile(rf"({QUOTED})|({ESCAPE}|.)(?:-({ESCAPE}|[^\"']))?", re.DOTALL)
_CLASSES = {"d": string.digits, "w": string.ascii_letters + string.digits + "_", "s": string.whitespace}
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", "v": "\v"}


class OneOf(NamedTuple):
    """One of `tokens`, or with `negated` any other token."""

    tokens: frozenset[str]
    negated: bool = False


def one_of(text: str, offset: int, grow: Callable[[int], None]) -> OneOf:
    """`grow` is told the size of each part of a class before that is written out."""
    if text in (".", "∅"):
        return OneOf(frozenset(), negated=text == ".")
    if text[0] != "[":
        return _member(text, offset)
    negated = text[1] == "^"
    members = list(_members(text[1 + negated : -1], offset + 1 + negated, grow))
    named = frozenset().union(*(member.tokens for member in members if not member.negated))
    if excluded := [member.tokens for member in members if member.negated]:
        return OneOf(frozenset.intersection(*excluded) - named, not negated)
    return OneOf(named, negated)


def _members(text: str, start: int, grow: Callable[[int], None]) -> Iterator[OneOf]:
    """Spaces part quoted tokens. Without those, one space at an end or in a range is a token."""
    matches = list(_MEMBER.finditer(text))
    has_quotes = any(match[1] for match in matches)
    for match in matches:
        quoted, low, high = match.groups()
        offset = start + match.start()
        grow(1)
        if quoted and re.search(r"\].*\[", quoted):
            raise Mistake(offset, "this quote runs from one class into another", f"write \\{quoted[0]}")
        if any(part and part.isspace() for part in (low, high)):
            if has_quotes and not high:
                continue
            is_inside = not high and match.start() > 0 and match.end() < len(text)
            if has_quotes or is_inside or len(re.findall(r"(?<!\\)\s", text)) > 1:
                hint = r"leave it out, or write \x20 for the space token"
                raise Mistake(offset, "a space is ambiguous here in a class", hint)
        if high:
            codes = range(ord(_token(low, offset)), ord(_token(high, offset)) + 1)
            if not codes:
                raise Mistake(offset, f"the range {match[0]} runs backwards", f"write {high}-{low}")
            grow(len(codes))
            yield OneOf(frozenset(map(chr, codes)))
        else:
            yield _member(quoted or low, offset)


def _member(text: str, offset: int) -> OneOf:
    if text[0] == "\\" and text[1:].lower() in _CLASSES:
        return OneOf(frozenset(_CLASSES[text[1].lower()]), negated=text[1].isupper())
    if not (token := _token(text, offset)):
        raise Mistake(offset, "a token cannot be empty", "the empty word is written ε or ()")
    return OneOf(frozenset([token]))


def _token(text: str, offset: int) -> str:
    """A character, an escape or a quoted string, as the token that it stands for."""
    if len(text) == 1:
        return text
    if text[0] != "\\":
        return re.sub(ESCAPE, lambda escape: _token(escape[0], offset + 1 + escape.start()), text[1:-1])
    if len(text) > 2:
        return chr(int(text[2:], 16))
    if text[1].isascii() and text[1].isalnum() and text[1] not in _CONTROLS:
        hint = "back-references, assertions and most LaTeX commands are not read; a complement is ¬(x)"
        raise Mistake(offset, f"{text} is not supported here", hint)
    return _CONTROLS.get(text[1], text[1])

"""Tokens as codes: their places in an alphabet, packed into arrays."""

from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import NamedTuple, TypeAlias

from crasp.errors import InputError
from crasp.logic.alphabet import OTHER, Token, Tokens, quote, quote_some
from crasp.logic.words import Run

Codes: TypeAlias = "array[int]"
CodedRun = tuple[Codes, int]

_SPACE, _NEWLINE, _UNKNOWN = 253, 254, 255
_MARK_TOKENS = b"x" * _SPACE + b"   "


class Batch(NamedTuple):
    """Words of these lengths, none of them 0, one after another."""

    codes: Codes
    lengths: list[int]


# Some plain words, or the runs of one word. Those must be used up before the next item is asked for.
Words = Batch | Iterable[CodedRun]


class Coding:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.typecode = "B" if len(tokens) <= 256 else "I"
        self._places = {token: code for code, token in enumerate(tokens)}

    def codes(self, tokens: Sequence[Token]) -> Codes:
        """A token outside an open alphabet gets the stand-in's code."""
        other = self._places.get(None)
        places = map(self._places.get, tokens, repeat(other))
        try:
            return array(self.typecode, bytes(places) if self.typecode == "B" else places)  # type: ignore[arg-type]
        except TypeError:
            token = next(token for token in tokens if token not in self._places)
            raise InputError(f"{quote(token)} is outside the alphabet {quote_some(self.tokens)}") from None

    def runs(self, runs: Iterable[Run]) -> list[CodedRun]:
        return [(self.codes(block), repeats) for block, repeats in runs if block and repeats]

    def plain_lines(self, text: str, *, spaced: bool = False) -> Batch | None:
        """The non-blank lines of `text`, if each token in it is one bare ASCII character. Otherwise None.

        This is the usual large input, and needs no Python for each token. `spaced` says that the text is
        part of a line that has spaces.
        """
        if self._table is None or not text.isascii() or '"' in text or "^" in text:
            return None
        # One character is found many times faster than several.
        if any(mark[0] in text and mark in text for mark in ("//", OTHER, "eps")):
            return None
        coded = text.encode().translate(self._table)
        spaced = spaced or _SPACE in coded
        if _UNKNOWN in coded or (spaced and b"xx" in coded.translate(_MARK_TOKENS)):
            return None
        if spaced:
            coded = coded.translate(None, bytes([_SPACE]))
        lines = coded.split(bytes([_NEWLINE]))
        return Batch(array("B", b"".join(lines)), list(map(len, filter(None, lines))))

    @cached_property
    def _table(self) -> bytes | None:
        if len(self.tokens) > _SPACE or any(token is not None and len(token) != 1 for token in self.tokens):
            return None
        other = self._places.get(None, _UNKNOWN)
        table = bytearray(_SPACE if c.isspace() else self._places.get(c, other) for c in map(chr, range(256)))
        table[ord("\n")] = _NEWLINE
        for mark in {*",*{'"} - self._places.keys():
            # These may be another notation, which the full reader refuses.
            table[ord(mark)] = _UNKNOWN
        return bytes(table)

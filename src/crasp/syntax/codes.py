"""Tokens as codes: their places in an alphabet, packed into arrays."""

from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import NamedTuple, TypeAlias

from crasp.errors import InputError
from crasp.logic.alphabet import OTHER, Token, Tokens, quote, quote_all
from crasp.logic.words import Run

Codes: TypeAlias = "array[int]"
CodedRun = tuple[Codes, int]

_NEWLINE, _UNKNOWN = 254, 255
_SPACES = bytes(byte for byte in range(128) if chr(byte).isspace() and chr(byte) != "\n")
_MARK_TOKENS = bytes(ord(" " if chr(byte).isspace() else "x") for byte in range(256))


class Batch(NamedTuple):
    """Words of these lengths, none of them 0, one after another."""

    codes: Codes
    lengths: list[int]


class Coding:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self._places = {token: code for code, token in enumerate(tokens)}

    def codes(self, tokens: Sequence[Token]) -> Codes:
        """A token outside an open alphabet gets the stand-in's code."""
        other = self._places.get(None)
        places = map(self._places.get, tokens, repeat(other))
        try:
            return array("B", bytes(places)) if len(self.tokens) <= 256 else array("I", places)  # type: ignore[arg-type]
        except TypeError:
            token = next(token for token in tokens if token not in self._places)
            raise InputError(f"{quote(token)} is outside the alphabet {quote_all(self.tokens)}") from None

    def runs(self, runs: Iterable[Run]) -> list[CodedRun]:
        return [(self.codes(block), repeats) for block, repeats in runs if block and repeats]

    def plain_lines(self, text: str, *, spaced: bool = False) -> Batch | None:
        """The non-blank lines of `text`, if each token in it is one bare ASCII character. Otherwise None.

        This is the usual large input, and needs no Python for each token. `spaced` says that the text is
        part of a line that has spaces.
        """
        if self._table is None or not text.isascii() or '"' in text or "^" in text:
            return None
        if ("/" in text and "//" in text) or ("<" in text and OTHER in text):
            return None
        raw = text.encode()
        coded = raw.translate(self._table, _SPACES)
        if _UNKNOWN in coded or ((spaced or len(coded) < len(raw)) and b"xx" in raw.translate(_MARK_TOKENS)):
            return None
        lines = coded.split(bytes([_NEWLINE]))
        return Batch(array("B", b"".join(lines)), list(map(len, filter(None, lines))))

    @cached_property
    def _table(self) -> bytes | None:
        if len(self.tokens) > _NEWLINE or any(token is not None and len(token) != 1 for token in self.tokens):
            return None
        other = self._places.get(None, _UNKNOWN)
        return bytes(
            _NEWLINE if chr(byte) == "\n" else self._places.get(chr(byte), other) for byte in range(256)
        )

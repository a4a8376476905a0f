"""Words, kept as powers of blocks so that 10^18 tokens are ordinary."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, repeat
from typing import Any

from crasp.errors import InputError
from crasp.logic.alphabet import OTHER, Token, Tokens, quote

Run = tuple[Tokens, int]

# Longer repeats are rare in witnesses, and short words read best without powers.
_LONGEST_BLOCK = 8
_LONGEST_SPELLED_OUT = 12
# A leading - would read as an option, and a leading // as a comment.
_NEEDS_QUOTES = re.compile(rf'^$|[\s"^]|^-|^//|{OTHER}')


@dataclass(frozen=True)
class Word:
    """Each block of tokens, repeated as often as its run says. Iterating gives the tokens."""

    runs: tuple[Run, ...]

    def __post_init__(self) -> None:
        if isinstance(self.runs, str):
            raise InputError("a Word is made of runs: Word.of takes tokens, and functions take text as it is")

    @classmethod
    def of(cls, tokens: Iterable[Token]) -> "Word":
        """The word with its repeats found."""
        return cls.from_runs(((token,), len(list(group))) for token, group in groupby(tokens))

    @classmethod
    def from_runs(cls, runs: Iterable[Run]) -> "Word":
        """The same word as `Word(runs)`, with empty runs dropped and repeats merged."""
        merged: list[Run] = []
        for block, repeats in runs:
            if block and repeats:
                if merged and merged[-1][0] == block:
                    repeats += merged.pop()[1]
                merged.append((block, repeats))
        return cls(tuple(_fold_repeats(merged)))

    @cached_property
    def length(self) -> int:
        return sum(len(block) * repeats for block, repeats in self.runs)

    @property
    def counts(self) -> Counter[Token]:
        """How often each token occurs."""
        counts: Counter[Token] = Counter()
        for block, repeats in self.runs:
            for token in block:
                counts[token] += repeats
        return counts

    @property
    def needs_stand_in(self) -> bool:
        return any(None in block for block, _ in self.runs)

    def __iter__(self) -> Iterator[Token]:
        return chain.from_iterable(chain.from_iterable(repeat(*run) for run in self.runs))

    def to_json(self) -> dict[str, Any]:
        return {"length": self.length, "runs": [[list(block), repeats] for block, repeats in self.runs]}

    def __str__(self) -> str:
        """Text that `crasp run` reads back."""
        match self.runs:
            case [([str(token)], repeats)] if token[1:] and not 1 < repeats <= _LONGEST_SPELLED_OUT:
                # Without a space in the word, an input whose tokens are characters would split this one.
                return quote(token) + f"^{repeats}" * (repeats != 1)
        if self.length <= _LONGEST_SPELLED_OUT or all(repeats == 1 for _, repeats in self.runs):
            return " ".join(spell_token(token) for token in self)
        parts = []
        for block, repeats in self.runs:
            text = " ".join(spell_token(token, compressed=True) for token in block)
            parts.append(
                text if repeats == 1 else f"({text})^{repeats}" if block[1:] else f"{text}^{repeats}"
            )
        return " ".join(parts)

    def __repr__(self) -> str:
        return f"<Word {self}>"


def spell_token(token: Token, *, compressed: bool = False) -> str:
    """A token as it is typed in a word with spaces: bare where that reads back."""
    if token is None or _NEEDS_QUOTES.search(token) or not token.isprintable():
        return quote(token)
    return quote(token) if compressed and ("(" in token or ")" in token) else token


def spell_outputs(names: Iterable[str] | None) -> str:
    """A task's outputs at one position, as in `{a, end}`. None is a position outside the domain."""
    if names is None:
        return "outside the domain"
    return "{" + ", ".join(quote(n) if re.search("[{},]", n) else spell_token(n) for n in names) + "}"


def _fold_repeats(runs: list[Run]) -> Iterator[Run]:
    """Turns a few short runs that repeat in a row into a power of their tokens."""
    start = 0
    while start < len(runs):
        best, covered = runs[start], 1
        block: Tokens = ()
        for width, (tokens, repeats) in enumerate(runs[start : start + _LONGEST_BLOCK], 1):
            if len(block) + len(tokens) * repeats > _LONGEST_BLOCK:
                break
            block += tokens * repeats
            end = start + width
            while runs[end : end + width] == runs[start : start + width]:
                end += width
            if end - start > max(width, covered):
                best, covered = (block, (end - start) // width), end - start
        yield best
        start += covered

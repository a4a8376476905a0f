"""Labelled words, each with the line that it came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word

_LONGEST_SHOWN = 80


class Example(NamedTuple):
    """`labels` are the verdicts on the word's last prefixes: on the word alone, or on every prefix.

    A row may instead have `states`, a name for the state after each prefix, or `following`, the tokens that
    may come after each prefix. It `is_split` if its label and that of its last prefix are opposite.
    """

    word: Tokens
    labels: tuple[bool, ...]
    line: int = 0
    states: tuple[str, ...] = ()
    following: tuple[Tokens, ...] = ()
    is_split: bool = False

    @property
    def accepted(self) -> bool:
        return self.labels[-1]

    def labelled_lengths(self) -> Iterator[tuple[int, bool]]:
        """The length of each prefix that has a verdict, and that verdict."""
        yield from enumerate(self.labels, len(self.word) - len(self.labels) + 1)
        if self.is_split:
            yield len(self.word), not self.accepted


def abridged(word: Tokens) -> str:
    text = str(Word.of(word))
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


@dataclass(frozen=True, repr=False)
class Dataset:
    """`empty_lines` held the empty word, which no question is about, and are left out of `examples`."""

    examples: Sequence[Example]
    origin: str
    empty_lines: tuple[int, ...]

    def __repr__(self) -> str:
        return f"<Dataset of {len(self.examples):,} words from {self.origin}>"

"""Labelled words, each with the line that it came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crasp.errors import InputError
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word

_MOST_NAMED = 5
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


class Contradiction(NamedTuple):
    word: Tokens
    accepted_line: int
    rejected_line: int

    def __str__(self) -> str:
        shown = abridged(self.word)
        return f"line {self.accepted_line} accepts {shown} and line {self.rejected_line} rejects it"


def abridged(word: Tokens) -> str:
    text = str(Word.of(word))
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


@dataclass(frozen=True, repr=False)
class Dataset:
    """`empty_lines` held the empty word, which no question is about, and are left out of `examples`."""

    examples: Sequence[Example]
    origin: str = "<data>"
    empty_lines: tuple[int, ...] = ()

    def __repr__(self) -> str:
        return f"<Dataset of {len(self.examples):,} words from {self.origin}>"

    def contradictions(self) -> list[Contradiction]:
        """For each row, the first word or prefix to which an earlier row gave the opposite verdict."""
        has_prefixes = any(example.labels[1:] for example in self.examples)
        # Prefixes are nodes of a tree: as tuples they would cost the square of a word's length.
        nodes: dict[object, int] = {}
        first: dict[int, tuple[bool, int]] = {}
        found = []
        for example in self.examples:
            path = [0]
            for step in example.word if has_prefixes else [example.word]:
                path.append(nodes.setdefault((path[-1], step), len(nodes) + 1))
            clashes: list[Contradiction] = []
            for length, label in example.labelled_lengths():
                known, line = first.setdefault(path[length - len(example.word) - 1], (label, example.line))
                if known != label and not clashes:
                    lines = (line, example.line) if known else (example.line, line)
                    clashes.append(Contradiction(example.word[:length], *lines))
            found += clashes
        return found

    def require_consistent(self) -> None:
        if found := self.contradictions():
            more = f"\n  and {len(found) - _MOST_NAMED:,} more" if found[_MOST_NAMED:] else ""
            named = "".join(f"\n  {contradiction}" for contradiction in found[:_MOST_NAMED])
            raise InputError(f"{self.origin} contradicts itself:{named}{more}")

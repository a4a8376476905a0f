"""Labelled words in memory, each with the line that it came from, and where they contradict each other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from crasp.errors import InputError
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word

# A message keeps to a line for each word, and to a few words.
_LONGEST_SHOWN, _MOST_NAMED = 80, 5


class LabelledWord(NamedTuple):
    """`labels` are the verdicts on the word's last prefixes: on the word alone, or on every prefix.

    The fields after `line` are empty, or say something else of every position: the name of its state, the
    tokens that may follow it, the outputs that hold, several flags, or the name of its class. A label or a
    set is None outside the domain.
    """

    word: Tokens
    labels: tuple[bool | None, ...]
    line: int = 0
    states: tuple[str, ...] = ()
    following: tuple[Tokens | None, ...] = ()
    outputs: tuple[Tokens | None, ...] = ()
    flags: bytes = b""
    classes: tuple[str, ...] = ()

    @property
    def accepted(self) -> bool | None:
        return self.labels[-1]

    def flag_groups(self) -> list[bytes]:
        """The flags of each position."""
        width = len(self.flags) // len(self.word)
        return [self.flags[start : start + width] for start in range(0, len(self.flags), width)]

    def labelled_lengths(self) -> Iterator[tuple[int, bool]]:
        """The length of each prefix that has a verdict, and that verdict."""
        labels = enumerate(self.labels, len(self.word) - len(self.labels) + 1)
        return ((length, label) for length, label in labels if label is not None)


class Dataset(NamedTuple):
    """The rows of one file. A line whose label is not that of its last prefix gives two rows.

    `empty_rows` are the lines with the empty word, which no question is about, and any verdict on it.
    """

    rows: Sequence[LabelledWord]
    origin: str
    empty_rows: tuple[tuple[int, bool | None], ...] = ()
    next_symbols: "NextSymbols | None" = None


class NextSymbols(NamedTuple):
    """A second file of labels for the accepted words of a data set.

    `starts` has what each line says before the first token: the tokens that may come, and whether the word
    may end. If the lines do not go with the words, `mismatch` says why, and there are no rows.
    """

    dataset: Dataset
    starts: Sequence[tuple[int, Tokens, bool]]
    mismatch: str | None

    def checked(self) -> Dataset:
        if self.mismatch:
            raise InputError(self.mismatch)
        return self.dataset


def abridged(word: Tokens) -> str:
    text = str(Word.of(word))
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


class JointData:
    """The rows of several data sets, one after another."""

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self._name = "the data" if datasets[1:] else datasets[0].origin
        self.rows = [row for dataset in datasets for row in dataset.rows]
        self._files = [f" of {dataset.origin}" * (len(datasets) > 1) for dataset in datasets]
        self._homes = [home for home, dataset in enumerate(datasets) for _ in dataset.rows]

    def place(self, row: int) -> str:
        """Where `rows[row]` stands, for a message."""
        return f"line {self.rows[row].line}{self._files[self._homes[row]]}"

    def tokens(self) -> Tokens:
        """Those of the words, with the stand-in last."""
        seen = set(chain.from_iterable(row.word for row in self.rows))
        return (*sorted(token for token in seen if token is not None), *seen & {None})

    def require_consistent(self, errors: int) -> None:
        """Raises `InputError` if the rows alone show that every program gets more than `errors` wrong."""
        found = list(self._contradictions())
        words = {word for word, _, _ in found}
        votes = Counter((row.word, row.accepted) for row in self.rows if words and row.word in words)
        unavoidable = sum(max(1, min(votes[word, True], votes[word, False])) for word in words)
        if unavoidable > errors:
            named = "".join(
                f"\n  {self.place(accepting)} accepts {abridged(word)} and {self.place(rejecting)} rejects it"
                for word, accepting, rejecting in found[:_MOST_NAMED]
            )
            more = f"\n  and {len(found) - _MOST_NAMED:,} more" if found[_MOST_NAMED:] else ""
            raise InputError(
                f"{self._name} contradicts itself:{named}{more}\n"
                f"hint: to learn all the same, give --errors {unavoidable} or more"
            )

    def _contradictions(self) -> Iterator[tuple[Tokens, int, int]]:
        """Each row's first prefix that an earlier row judged otherwise, with the accepting row first."""
        has_prefixes = any(row.labels[1:] for row in self.rows)
        # Prefixes are nodes of a tree: as tuples they would cost the square of a word's length.
        nodes: dict[object, int] = {}
        first: dict[int, tuple[bool, int]] = {}
        for number, row in enumerate(self.rows):
            path, is_named = [0], False
            for step in row.word if has_prefixes else [row.word]:
                path.append(nodes.setdefault((path[-1], step), len(nodes) + 1))
            for length, label in row.labelled_lengths():
                known, earlier = first.setdefault(path[length - len(row.word) - 1], (label, number))
                if known != label and not is_named:
                    is_named = True
                    accepting, rejecting = (earlier, number) if known else (number, earlier)
                    yield row.word[:length], accepting, rejecting

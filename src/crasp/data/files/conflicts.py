"""The rows of several data sets taken together, and where they contradict each other."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from crasp.data.dataset import Dataset, Example, abridged
from crasp.errors import InputError
from crasp.logic.alphabet import Tokens

_MOST_NAMED = 5


class Contradiction(NamedTuple):
    """A word or prefix, and two rows that give it opposite verdicts."""

    word: Tokens
    accepting: int
    rejecting: int


class Pool:
    """A row is a place in `examples`. A line that gives its word both verdicts is two rows."""

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self._name = "the data" if datasets[1:] else datasets[0].origin
        self.examples: list[Example] = []
        self._files: list[str] = []
        for dataset in datasets:
            for example in dataset.examples:
                if example.is_split:
                    self.examples.append(example._replace(is_split=False))
                    self.examples.append(Example(example.word, (not example.accepted,), example.line))
                else:
                    self.examples.append(example)
            file = f" of {dataset.origin}" if datasets[1:] else ""
            self._files += [file] * (len(self.examples) - len(self._files))

    def place(self, row: int) -> str:
        return f"line {self.examples[row].line}{self._files[row]}"

    def tokens(self) -> Tokens:
        """Those of the words, with the stand-in last."""
        seen = set(chain.from_iterable(example.word for example in self.examples))
        return (*sorted(token for token in seen if token is not None), *seen & {None})

    def contradictions(self) -> list[Contradiction]:
        """For each row, the first word or prefix to which an earlier row gave the opposite verdict."""
        has_prefixes = any(example.labels[1:] for example in self.examples)
        # Prefixes are nodes of a tree: as tuples they would cost the square of a word's length.
        nodes: dict[object, int] = {}
        first: dict[int, tuple[bool, int]] = {}
        found = []
        for row, example in enumerate(self.examples):
            path = [0]
            for step in example.word if has_prefixes else [example.word]:
                path.append(nodes.setdefault((path[-1], step), len(nodes) + 1))
            clashes: list[Contradiction] = []
            for length, label in example.labelled_lengths():
                known, earlier = first.setdefault(path[length - len(example.word) - 1], (label, row))
                if known != label and not clashes:
                    rows = (earlier, row) if known else (row, earlier)
                    clashes.append(Contradiction(example.word[:length], *rows))
            found += clashes
        return found

    def require_consistent(self, errors: int) -> None:
        """Raises `InputError` if the rows alone show that every program gets more than `errors` wrong."""
        found = self.contradictions()
        words = {clash.word for clash in found}
        votes = Counter((row.word, row.accepted) for row in self.examples if words and row.word in words)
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

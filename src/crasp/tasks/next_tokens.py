"""`next:INPUT`: the task of saying, after each prefix of an accepted word, which tokens may come next."""

from collections.abc import Callable, Iterable
from math import inf
from typing import Any

from crasp.automata.mealy import OUTSIDE, Mealy
from crasp.automata.prediction import Predictor
from crasp.automata.regular import Regular, minimal_table
from crasp.automata.task_tables import TableReader
from crasp.budget import Budget
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import OTHER, Token, Tokens, closed_alphabet, joint_tokens
from crasp.machine.reader import Language
from crasp.machine.task import Task


class NextTokens(Task):
    """An output for each token of a regular language, and one for the end. Its domain is the prefixes.

    Over an open alphabet, the tokens that are not mentioned share the output `<other>`, if they can occur.
    """

    def __init__(self, source: Language, alphabet: Iterable[str] | None = None) -> None:
        self.source, self._tokens = source, joint_tokens(source, alphabet=alphabet)
        self.alphabet, self.mentioned = closed_alphabet(self._tokens), source.mentioned
        try:
            table = minimal_table(source, self._tokens, Budget())
        except LimitError as error:
            raise LimitError(f"next: needs a regular language, and {error}") from None
        dead = {state for state in range(len(table)) if table.settled(state) is False}
        may_follow = [
            [accepted or target not in dead for target, accepted in zip(*row, strict=True)]
            for row in zip(table.targets, table.accepts, strict=True)
        ]
        self._has_other = self.alphabet is None and any(row[-1] for row in may_follow)
        names = [token for token in self._tokens if token is not None] + [OTHER] * self._has_other
        self.names = (*names, "<end>" if "end" in names else "end")
        if len(set(self.names)) < len(self.names):
            raise InputError("next: keeps the names <end> and <other> for its outputs: rename that token")

        masks = [sum(allowed << code for code, allowed in enumerate(row)) for row in may_follow]
        labels = [
            tuple(
                (masks[target] | accepted << len(names)) or OUTSIDE
                for target, accepted in zip(*row, strict=True)
            )
            for row in zip(table.targets, table.accepts, strict=True)
        ]
        # One more column takes any token outside a declared alphabet out of the domain.
        outside, width = len(table), table.width + 1
        self._table = Mealy(
            [*((*row, outside) for row in table.targets), (outside,) * width],
            [*((*row, OUTSIDE) for row in labels), (OUTSIDE,) * width],
        )
        self._codes: dict[Token, int] = {None: width - 1} | {t: code for code, t in enumerate(self._tokens)}
        self._readers: dict[Tokens, TableReader] = {}
        self._parts: dict[str | None, Regular] = {}

    def over(self, tokens: Tokens) -> "NextTokens":
        """The task for a question about these tokens. Where they are declared, each has an output."""
        alphabet = closed_alphabet(tokens)
        return self if alphabet in (None, self.alphabet) else NextTokens(self.source, alphabet)

    def reader(self, tokens: Tokens) -> TableReader:
        if tokens not in self._readers:
            table = self._table.with_columns([self._codes.get(token, self._codes[None]) for token in tokens])
            self._readers[tokens] = TableReader(table.minimised(Budget(inf)), len(self.names))
        return self._readers[tokens]

    def domain(self) -> Regular:
        return self._part(None, lambda label: label != OUTSIDE)

    def output(self, name: str) -> Regular:
        bit = 1 << self.names.index(name)
        return self._part(name, lambda label: label != OUTSIDE and bool(label & bit))

    def describe(self, tokens: Tokens) -> dict[str, Any]:
        table = self.reader(tokens).table
        return {
            "fragment": Predictor(table, tokens, Budget()).without_positions.fragment,
            "states": len(table),
        }

    def _part(self, name: str | None, accepts: Callable[[int], bool]) -> Regular:
        if name not in self._parts:
            table = Mealy(self._table.targets, [tuple(map(accepts, row)) for row in self._table.accepts])
            self._parts[name] = Regular(table, self._codes, matches_empty=False, alphabet=self.alphabet)
        return self._parts[name]

    def __repr__(self) -> str:
        return f"<NextTokens of {self.source!r}>"

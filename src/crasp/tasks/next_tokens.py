"""`next:INPUT`: the task of saying, after each prefix of an accepted word, which tokens may come next."""

from collections.abc import Iterable

from crasp.automata.mealy import OUTSIDE, Mealy
from crasp.automata.regular import minimal_table
from crasp.automata.task_tables import TableTask
from crasp.budget import Budget
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import OTHER, Token, Tokens, joint_tokens
from crasp.logic.task_program import end_name
from crasp.machine.reader import Language


class NextTokens(TableTask):
    """An output for each token of a regular language, and one for the end. Its domain is the prefixes.

    Over an open alphabet, the tokens that are not mentioned share the output `<other>`, if they can occur.
    """

    def __init__(self, source: Language, tokens: Iterable[Token] | None = None) -> None:
        self.source, self._tokens = source, joint_tokens(source) if tokens is None else tuple(tokens)
        try:
            table = minimal_table(source, self._tokens, Budget())
        except LimitError as error:
            raise LimitError(f"next: needs a regular language, and {error}") from None
        dead = {state for state in range(len(table)) if table.settled(state) is False}
        may_follow = [
            [accepted or target not in dead for target, accepted in zip(*row, strict=True)]
            for row in zip(table.targets, table.accepts, strict=True)
        ]
        has_other = None in self._tokens and any(row[-1] for row in may_follow)
        names = [token for token in self._tokens if token is not None] + [OTHER] * has_other
        outputs = (*names, end_name(names))
        if len(set(outputs)) < len(outputs):
            raise InputError("next: keeps the names <end> and <other> for its outputs: rename that token")

        masks = [sum(allowed << code for code, allowed in enumerate(row)) for row in may_follow]
        labels = [
            tuple(
                (masks[target] | accepted << len(names)) or OUTSIDE
                for target, accepted in zip(*row, strict=True)
            )
            for row in zip(table.targets, table.accepts, strict=True)
        ]
        super().__init__(Mealy(table.targets, labels), self._tokens, outputs)
        self.mentioned = source.mentioned

    def over(self, tokens: Tokens) -> "NextTokens":
        """The task for a question about these tokens, each of which has an output."""
        is_kept = tokens == self._tokens or (self.alphabet is not None and None in tokens)
        return self if is_kept else NextTokens(self.source, tokens).drawing_like(self)

    def __repr__(self) -> str:
        return f"<NextTokens of {self.source!r}>"

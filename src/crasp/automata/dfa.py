"""Ordinary DFAs, whose verdict belongs to the state."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.mealy import Mealy
from crasp.errors import InputError
from crasp.logic.alphabet import OTHER, Tokens

if TYPE_CHECKING:
    from automata.fa.dfa import DFA


@dataclass(frozen=True)
class Dfa:
    """A complete DFA over token codes. The start is state 0, and states are numbered breadth first."""

    targets: list[tuple[int, ...]]
    accepting: list[bool]

    @classmethod
    def of(cls, table: Mealy, matches_empty: Any = None) -> "Dfa":
        """Minimal if `table` is. With no verdict for the empty word, it gets the one that saves a state."""
        steps = [list(zip(*rows, strict=True)) for rows in zip(table.targets, table.accepts, strict=True)]
        if matches_empty is None:
            matches_empty = {verdict for row in steps for target, verdict in row if target == 0} == {True}
        found = BreadthFirst((0, matches_empty), lambda state: steps[state[0]])
        return cls(found.rows, [verdict for _, verdict in found.nodes])

    def with_end_marker(self, elsewhere: int = False) -> Mealy:
        """The table of the accepted words followed by one more token, whose code is the last.

        Every other step gets the label `elsewhere`.
        """
        dead, width = len(self.targets), len(self.targets[0])
        return Mealy(
            [(*row, dead) for row in [*self.targets, (dead,) * width]],
            [(*(elsewhere,) * width, verdict) for verdict in [*self.accepting, elsewhere]],
        )

    def to_automata_lib(self, tokens: Tokens) -> "DFA":
        from automata.fa.dfa import DFA

        if OTHER in tokens and None in tokens:
            raise InputError(f"the token {OTHER} has the name of the stand-in: declare an alphabet")
        symbols = [OTHER if token is None else token for token in tokens]
        return DFA(
            states=set(range(len(self.targets))),
            input_symbols=set(symbols),
            transitions={
                state: dict(zip(symbols, row, strict=True)) for state, row in enumerate(self.targets)
            },
            initial_state=0,
            final_states={state for state, verdict in enumerate(self.accepting) if verdict},
        )

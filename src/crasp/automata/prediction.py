"""The smallest fragment that defines a table, with all that its program or its obstacle is made from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from crasp.automata.definability import Analysis, Component, split
from crasp.automata.mealy import Mealy
from crasp.automata.positions.product import Sight
from crasp.automata.positions.search import sights_or_stalls
from crasp.automata.stalls import Endings, Stall, merged
from crasp.budget import Budget
from crasp.logic.alphabet import Tokens

Level = Literal["plus", "full", "extended"]
Answer = Literal["plus", "full", "extended", "none", "unknown"]


@dataclass(frozen=True)
class Prediction:
    """A definable table has an `analysis`, and a sight for each of its components that is not split.

    `none` has a `stall`. Only a task with a domain can be `unknown`, or leave a smaller fragment open.
    """

    fragment: Answer
    analysis: Analysis | None = None
    sights: dict[int, Sight] = field(default_factory=dict)
    stall: Stall | None = None
    is_smallest: bool = True


class Predictor:
    """Works on `table`, which has one column for each of the `groups` of codes that act alike in `whole`."""

    def __init__(self, whole: Mealy, tokens: Tokens, budget: Budget) -> None:
        self.tokens, self.budget = tokens, budget
        self.groups = groups = whole.alike_codes()
        self.table = whole.with_columns([group[0] for group in groups])
        self.columns = [tuple(tokens[code] for code in group) for group in groups]
        self.endings = Endings(self.table, budget)
        self._parts = self.table.components()
        self._split: dict[int, Component] = {}

    @cached_property
    def without_positions(self) -> Prediction:
        plus = self._at("plus", is_smallest=True)
        return plus if plus.analysis else self._at("full", is_smallest=plus.fragment == "none")

    @cached_property
    def with_positions(self) -> Prediction:
        """Raises `LimitError` if neither a sight nor evidence is found."""
        without = self.without_positions
        return without if without.analysis else self._at("extended", is_smallest=without.fragment == "none")

    def _at(self, level: Level, *, is_smallest: bool) -> Prediction:
        """Whether this fragment defines the table, with compatible states merged where counts stall."""
        found = self._examine(level, is_smallest, self.table, self.endings)
        if isinstance(found, list) and self.endings.pair_in(found[-1]):
            return Prediction("none", stall=found[-1])
        table: Mealy | None = self.table
        while isinstance(found, list):
            # A stall that matters only after merging may be the fault of the merging.
            if table is None or (table := merged(table, found, self.budget)) is None:
                return Prediction("unknown")
            found = self._examine(level, is_smallest, table, Endings(table, self.budget))
        return found

    def _examine(
        self, level: Level, is_smallest: bool, table: Mealy, endings: Endings
    ) -> Prediction | list[Stall]:
        """If a stall matters, it is the last."""
        parts, known = (self._parts, self._split) if table is self.table else (table.components(), {})
        components, stalls = [], []
        for place, states in enumerate(parts):
            if level != "plus" and place not in known:
                known[place] = split(table, states, self.budget)
            components.append(
                Component(states, [], dict.fromkeys(states, 0)) if level == "plus" else known[place]
            )
            if level != "extended" and not components[-1].is_split:
                stalls.append(Stall(table, components[-1].blocks, range(len(table))))
                if endings.pair_in(stalls[-1]):
                    break
        if stalls:
            return stalls
        analysis = Analysis(table, components)
        found = (
            sights_or_stalls(analysis, lambda stall: bool(endings.pair_in(stall)), self.budget)
            if level == "extended"
            else {}
        )
        return (
            found if isinstance(found, list) else Prediction(level, analysis, found, is_smallest=is_smallest)
        )

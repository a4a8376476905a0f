"""Tasks with finitely many states, as tables.

In place of a verdict, a step of such a table has a *label*: the mask of the outputs that hold, or
`OUTSIDE` the domain. A language's table is one of them, as False and True are the masks of one output.
"""

from collections.abc import Callable, Hashable
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any

from crasp.automata.mealy import MAX_STATES, OUTSIDE, Mealy
from crasp.automata.prediction import Predictor
from crasp.automata.regular import Regular, closed_table, minimal_table
from crasp.budget import Budget
from crasp.logic.alphabet import Token, Tokens, closed_alphabet
from crasp.machine.reader import Reader
from crasp.machine.task import Labels, Task, TaskReader

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def task_table(task: Task, tokens: Tokens, budget: Budget, max_states: int = MAX_STATES) -> Mealy:
    """The minimal table of a task. Raises `LimitError` if its states do not close within the limit."""
    if task.language is not None:
        return minimal_table(task.language, tokens, budget, max_states)
    if isinstance(reader := task.reader(tokens), TableReader):
        return reader.table
    return closed_table(_Labelling(reader), len(tokens), budget, max_states)


class TableTask(Task):
    """The task whose labels over `tokens` are those of `table`."""

    def __init__(self, table: Mealy, tokens: Tokens, names: tuple[str, ...]) -> None:
        self.names, self.alphabet = names, closed_alphabet(tokens)
        self.mentioned = tuple(token for token in tokens if token is not None)
        # One more column takes any token outside a declared alphabet out of the domain.
        outside, width = len(table), table.width + 1
        self._table = Mealy(
            [*((*row, outside) for row in table.targets), (outside,) * width],
            [*((*row, OUTSIDE) for row in table.accepts), (OUTSIDE,) * width],
        )
        self._codes: dict[Token, int] = {None: width - 1} | {t: code for code, t in enumerate(tokens)}
        self._readers: dict[Tokens, TableReader] = {}
        self._parts: dict[str | None, Regular] = {}

    def reader(self, tokens: Tokens) -> "TableReader":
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


class TableReader(TaskReader):
    start = 0

    def __init__(self, table: Mealy, width: int) -> None:
        self.table, self.width = table, width

    def step(self, state: int, code: int) -> tuple[int, int | None]:
        target, label = self.table.step(state, code)
        return target, None if label == OUTSIDE else label

    def is_dead(self, state: int) -> bool:
        return bool(self.table.settled(state) == OUTSIDE)

    def labels(self, codes: "NDArray[np.integer[Any]]") -> Labels:
        kinds, (domain, holds) = self._kinds
        found = kinds[self.table.transitions_taken(codes)]
        return Labels(domain[found], holds[found])

    @cached_property
    def _kinds(self) -> tuple["NDArray[np.intp]", Labels]:
        """Each transition's place among the distinct labels, and what those say."""
        import numpy as np

        places: dict[int, int] = {}
        kinds = [places.setdefault(label, len(places)) for row in self.table.accepts for label in row]
        return np.array(kinds), Labels.of_masks([None if x == OUTSIDE else x for x in places], self.width)


class _Labelling(Reader):
    def __init__(self, reader: TaskReader) -> None:
        self._reader, self.start = reader, reader.start

    def step(self, state: Any, code: int) -> tuple[Hashable, Any]:
        target, mask = self._reader.step(state, code)
        return target, OUTSIDE if mask is None else mask

    def settled(self, state: Any) -> Any:
        return OUTSIDE if self._reader.is_dead(state) else None

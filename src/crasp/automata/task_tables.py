"""Tasks with finitely many states, as tables.

In place of a verdict, a step of such a table has a *label*: the mask of the outputs that hold, or
`OUTSIDE` the domain. A language's table is one of them, as False and True are the masks of one output.
"""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from crasp.automata.mealy import OUTSIDE, Mealy
from crasp.automata.regular import closed_table, minimal_table
from crasp.budget import Budget
from crasp.logic.alphabet import Tokens
from crasp.machine.reader import Reader
from crasp.machine.task import Labels, Task, TaskReader

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def task_table(task: Task, tokens: Tokens, budget: Budget) -> Mealy:
    """The minimal table of a task. Raises `LimitError` if its states do not close within the limit."""
    if task.language is not None:
        return minimal_table(task.language, tokens, budget)
    reader = task.reader(tokens)
    return (
        reader.table
        if isinstance(reader, TableReader)
        else closed_table(_Labelling(reader), len(tokens), budget)
    )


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
        kinds, domain, holds = self._kinds
        found = kinds[self.table.transitions_taken(codes)]
        return Labels(domain[found], holds[found])

    @cached_property
    def _kinds(self) -> tuple["NDArray[np.intp]", "NDArray[np.bool_]", "NDArray[np.bool_]"]:
        """Each transition's place among the distinct labels, and what those say."""
        import numpy as np

        places: dict[int, int] = {}
        kinds = [places.setdefault(label, len(places)) for row in self.table.accepts for label in row]
        holds = [[max(label, 0) >> output & 1 for output in range(self.width)] for label in places]
        return np.array(kinds), np.array([label != OUTSIDE for label in places]), np.array(holds, bool)


class _Labelling(Reader):
    def __init__(self, reader: TaskReader) -> None:
        self._reader, self.start = reader, reader.start

    def step(self, state: Any, code: int) -> tuple[Hashable, Any]:
        target, mask = self._reader.step(state, code)
        return target, OUTSIDE if mask is None else mask

    def settled(self, state: Any) -> Any:
        return OUTSIDE if self._reader.is_dead(state) else None

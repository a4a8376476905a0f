"""One program for each behaviour of a class, all in one store, for questions about the whole class."""

from bisect import bisect_right

import numpy as np

from crasp.budget import Budget, Progress
from crasp.enumeration.behaviours import Behaviours
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.kernel import Ints
from crasp.enumeration.listing import Enumeration, Listed
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import Formula


class Representatives:
    """`values` are the behaviours of the class up to `size`, and `formula(i)` has behaviour `values[i]`."""

    def __init__(
        self, program_class: ProgramClass, tokens: Tokens, budget: Budget, progress: Progress | None
    ) -> None:
        self.enumeration = Enumeration(program_class, tokens, budget, progress)
        self.behaviours = self.enumeration.behaviours
        self.size = 0
        self.values = np.empty(0, np.int64)
        self._listed: set[int] = set()
        self._batches: list[Listed] = []
        self._starts: list[int] = []

    def extend(self) -> None:
        """Adds the next size."""

        def unlisted(_: Behaviours, values: Ints) -> Ints:
            distinct, places = np.unique(values, return_index=True)
            is_new = np.array([value not in self._listed for value in distinct.tolist()], bool)
            self._listed.update(distinct[is_new].tolist())
            return places.compress(is_new)

        parts, total = [self.values], len(self.values)
        for batch in self.enumeration.of_size(self.size + 1, unlisted, one_store=True):
            self._batches.append(batch)
            self._starts.append(total)
            parts.append(batch.values)
            total += len(batch.values)
        self.values, self.size = np.concatenate(parts), self.size + 1

    def formula(self, place: int) -> Formula:
        number = bisect_right(self._starts, place) - 1
        return self._batches[number].formula(place - self._starts[number])

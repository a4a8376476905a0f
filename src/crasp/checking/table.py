"""A task's transitions as arrays, filled in as far as they are asked for."""

from collections.abc import Hashable
from threading import Lock

import numpy as np

from crasp.budget import Budget
from crasp.machine.task import Labels, TaskReader
from crasp.transformer.floating.weights import Integers

# The state after which no position is in the domain, and the label of a position outside the domain.
DEAD = OUTSIDE = 0


class TaskTable:
    """States are numbers, and so are *labels*: the sets of outputs that hold."""

    start = 1

    def __init__(self, reader: TaskReader, n_tokens: int, budget: Budget) -> None:
        self._reader, self._n_tokens, self._budget, self._lock = reader, n_tokens, budget, Lock()
        self._states: list[Hashable] = [None, reader.start]
        self._state_numbers = {reader.start: self.start}
        self._label_numbers: dict[int | None, int] = {None: OUTSIDE}
        self._holds = np.zeros((1, reader.width), bool)
        # The next state and the label for each state and token, or -1.
        self._steps = np.full((2, n_tokens, 2), -1)
        self._steps[DEAD] = DEAD, OUTSIDE

    def step(self, states: Integers) -> tuple[Integers, Integers]:
        """The next state and the label, with a last axis for the token."""
        with self._lock:
            for state in np.unique(states[self._steps[states, 0, 0] < 0]).tolist():
                self._budget.check()
                self._steps[state] = [self._read(state, code) for code in range(self._n_tokens)]
            if len(self._steps) < len(self._states):
                self._steps = np.pad(
                    self._steps, ((0, len(self._states)), (0, 0), (0, 0)), constant_values=-1
                )
            steps = self._steps[states]
        return steps[..., 0], steps[..., 1]

    def labels(self, numbers: Integers) -> Labels:
        return Labels(numbers != OUTSIDE, self._holds[numbers])

    def _read(self, state: int, code: int) -> tuple[int, int]:
        target, mask = self._reader.step(self._states[state], code)
        if mask is not None and mask not in self._label_numbers:
            self._label_numbers[mask] = len(self._holds)
            self._holds = np.vstack([self._holds, [mask >> j & 1 == 1 for j in range(self._reader.width)]])
        if self._reader.is_dead(target):
            return DEAD, self._label_numbers[mask]
        if target not in self._state_numbers:
            self._state_numbers[target] = len(self._states)
            self._states.append(target)
        return self._state_numbers[target], self._label_numbers[mask]

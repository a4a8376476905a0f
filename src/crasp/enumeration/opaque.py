"""*Opaque* behaviours have no automaton here. Two formulas share a number only if they are built alike.

`Behaviours` first applies a few laws of logic, such as `!!x = x` and `x && true = x`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crasp.budget import OutOfBudget
from crasp.enumeration import kernel
from crasp.enumeration import operators as ops
from crasp.enumeration.kernel import Ints

# Opaque numbers start here.
OPAQUE = 1 << 28
FIELD = 2 * OPAQUE - 1


class OpaqueStore:
    """The operator and the two operands of each opaque behaviour, packed into one key."""

    def __init__(self, check: Callable[..., None]) -> None:
        self._check = check
        self.used = 0
        self.keys, self._slots = np.empty(0, np.int64), np.full(1, -1, np.int32)

    def fork(self) -> "OpaqueStore":
        self._check(allocating=self.keys.nbytes + self._slots.nbytes)
        twin = OpaqueStore(self._check)
        twin.used, twin.keys, twin._slots = self.used, self.keys.copy(), self._slots.copy()
        return twin

    def number(self, op: int, lefts: Ints, rights: Ints) -> Ints:
        if self.used + len(lefts) > len(self.keys):
            room = 1 << (self.used + len(lefts)).bit_length()
            if room > OPAQUE:
                raise OutOfBudget("the store of programs is full")
            self._check(allocating=16 * room)
            # The store changes only once the larger one is complete, since `check` may raise meanwhile.
            larger = OpaqueStore(self._check)
            larger.keys, larger._slots = np.empty(room, np.int64), np.full(2 * room, -1, np.int32)
            larger._enter(self.keys[: self.used])
            self.keys, self._slots = larger.keys, larger._slots
        # The offset keeps negative constants apart from the other fields.
        return self._enter(op << 58 | lefts << 29 | rights + (OPAQUE if op > ops.MINUS else 0)) + OPAQUE

    def __getitem__(self, values: Ints) -> tuple[Ints, Ints, Ints]:
        """Operators, left operands and right operands."""
        keys = self.keys[values - OPAQUE]
        operators = keys >> 58
        return operators, keys >> 29 & FIELD, (keys & FIELD) - (operators > ops.MINUS) * OPAQUE

    def _enter(self, keys: Ints) -> Ints:
        numbers = np.empty_like(keys)
        self.used = kernel.run(
            kernel.number_keys, len(keys) // 8, self._check, keys, numbers, self.used, self.keys, self._slots
        )
        return numbers


def evaluate(op: int, left: NDArray[Any], right: NDArray[Any], positions: Ints) -> NDArray[Any]:
    """The outputs of `op` along a corpus, from those of its operands or a column of constants."""
    columns = np.arange(len(positions))

    def totals() -> NDArray[Any]:
        running = left.cumsum(axis=1, dtype=np.int64)
        running -= (running - left)[:, columns - positions]
        return running

    rules: dict[int, Callable[[], NDArray[Any]]] = {
        ops.BOTH: lambda: left & right,
        ops.EITHER: lambda: left | right,
        ops.PLUS: lambda: left + right,
        ops.MINUS: lambda: left - right,
        ops.NOT: lambda: 1 - left,
        ops.TIMES: lambda: left * right,
        ops.AT_LEAST: lambda: totals() >= right,
        ops.BELOW: lambda: totals() < right,
        ops.EXACTLY: lambda: totals() == right,
        ops.PREVIOUSLY: lambda: totals() > left,
        ops.HISTORICALLY: lambda: totals() > positions,
        ops.AGO: lambda: (
            np.take_along_axis(left, np.maximum(columns - right, 0), axis=1) & (positions >= right)
        ),
        ops.PERIOD: lambda: positions % right == left,
    }
    return rules[op]()

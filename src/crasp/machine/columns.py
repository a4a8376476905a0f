"""A machine run one gate at a time over whole arrays, in NumPy. It takes every gate and constant."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crasp.machine.gates import (
    Ago,
    And,
    AtLeast,
    GuardedAtLeast,
    IsToken,
    Machine,
    Period,
    Reads,
    Sum,
    inputs_of,
)
from crasp.machine.stepping import first_memory

Array = NDArray[Any]

# Arrays this long hide the cost of a NumPy call, and together they still fit the processor's cache.
_WORKING_BYTES = 1 << 25
_BEST_TOKENS = 1 << 17


class Columns:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        last_reader = {read: index for index, gate in enumerate(machine.gates) for read in inputs_of(gate)}
        for literal in machine.results:
            last_reader.pop(literal >> 1, None)
        self._done_after = defaultdict(list)
        for read, index in last_reader.items():
            self._done_after[index].append(read)

    @cached_property
    def tokens_at_once(self) -> int:
        """How many tokens keep the arrays that are needed together small."""
        live = most = 1 + len(self.machine.outputs) // 2
        for index in range(len(self.machine.gates)):
            live += 1 - len(self._done_after[index])
            most = max(most, live)
        return max(256, min(_BEST_TOKENS, _WORKING_BYTES // (4 * most)))

    def verdicts(self, codes: Array, memory: list[Any] | None = None) -> NDArray[np.bool_]:
        """The verdict at every position of each row. One row may go on from `memory`, and updates it."""
        machine, (rows, length) = self.machine, codes.shape
        resumes = memory is not None
        if memory is None:
            memory = [first_memory(gate) for gate in machine.gates]
        earlier = memory.copy()
        # A sum's column holds what it has gained in these tokens; `reach` bounds that.
        columns: dict[int, Array] = {}
        reach: dict[int, int] = {}

        def holds(literal: int) -> Array:
            return ~columns[literal >> 1] if literal & 1 else columns[literal >> 1]

        for index, gate in enumerate(machine.gates):
            match gate:
                case And(left, right):
                    column = holds(left) & holds(right)
                case Sum(steps):
                    reach[index] = length * sum(abs(weight) for weight, _ in steps)
                    column = np.zeros(codes.shape, _integers_for(reach[index]))
                    for weight, literal in steps:
                        column += holds(literal) * np.array(weight, column.dtype)
                    np.cumsum(column, axis=1, dtype=column.dtype, out=column)
                    memory[index] += int(column[0, -1])
                case AtLeast(total, bound, before):
                    column = _at_least(columns[total], bound - earlier[total], reach[total])
                    if before:
                        column = np.hstack([np.full((rows, 1), earlier[total] >= bound), column[:, :-1]])
                case IsToken(mask) if mask.bit_count() == 1 and mask.bit_length() <= 256**codes.itemsize:
                    column = codes == mask.bit_length() - 1
                case IsToken(0):
                    column = np.zeros(codes.shape, bool)
                case IsToken(mask):
                    column = _bits(mask, len(machine.tokens))[codes]
                case GuardedAtLeast(summands, bound):
                    most = sum(abs(w) * (reach[t] + abs(earlier[t]) if t else 1) for w, _, t in summands)
                    column = np.zeros(codes.shape, _integers_for(most))
                    for weight, guard, counted in summands:
                        value = columns[counted].astype(column.dtype) + earlier[counted] if counted else 1
                        column += holds(guard) * np.array(weight, column.dtype) * value
                    column = _at_least(column, bound, most)
                case Ago(literal, distance):
                    waiting = min(distance, length)
                    first = _bits(memory[index] & ((1 << waiting) - 1), waiting)
                    column = np.hstack([np.tile(first, (rows, 1)), holds(literal)[:, : length - waiting]])
                    entering = np.packbits(holds(literal)[0, -waiting:], bitorder="little").tobytes()
                    memory[index] >>= waiting
                    memory[index] |= int.from_bytes(entering, "little") << (distance - waiting)
                case Period(modulus):
                    column = np.zeros(codes.shape, bool)
                    column[:, min(memory[index], length) :: min(modulus, length)] = True
                    memory[index] = (memory[index] - length) % modulus
                case Reads(reader) if not resumes:
                    column = reader.verdicts(codes)
                case Reads(reader):
                    state, row = memory[index], []
                    for code in codes[0].tolist():
                        state, verdict = reader.step(state, code)
                        row.append(verdict)
                    memory[index], column = state, np.array([row], bool)
            columns[index] = column
            for read in self._done_after[index]:
                del columns[read]
        return np.stack([*map(holds, machine.results)]) if machine.outputs else holds(machine.output)


def _at_least(column: Array, bound: int, reach: int) -> NDArray[np.bool_]:
    """NumPy before 2.2.2 can crash on a comparison with an integer that the array's type does not hold."""
    return column > min(max(bound - 1, -reach - 1), reach)


def _integers_for(reach: int) -> Any:
    """The narrowest type that holds -reach to reach. Past 64 bits that is Python's own integer."""
    return np.min_scalar_type(-reach - 1)


def _bits(number: int, count: int) -> NDArray[np.bool_]:
    packed = np.frombuffer(number.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(bool)

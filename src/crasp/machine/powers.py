"""Running a power of a block without spelling it out.

A *lap* is a whole number of blocks. If every comparison, `ago`, `period` and reader gives in the next lap
what it gave in the last, then so does every other gate, and each sum gains as much again. So after running
one lap we can compute how many more must be the same, and skip them. Laps nest: a long `period` is crossed
by skipping short laps, and the whole period is then a lap that can be skipped in its turn.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import lcm
from typing import Any

from crasp.budget import Budget
from crasp.machine.gates import Ago, AtLeast, GuardedAtLeast, Period, Reads, Sum
from crasp.machine.stepping import Stepper

# Each level at least doubles the lap, and takes a frame of the stack.
_MOST_LEVELS = 64

# For a weighted sum of sum gates, how far it could fall without changing any comparison in a lap.
_Form = tuple[tuple[int, int], ...]
_Slack = dict[_Form, int]


class _OutOfEffort(Exception):
    pass


def skip_through(
    stepper: Stepper, block: Sequence[int], repeats: int, effort: int, budget: Budget | None
) -> int:
    """Reads `block` up to `repeats` times, at most `effort` of them step by step. Gives how many it read."""
    readers = [gate.reader for gate in stepper.machine.gates if isinstance(gate, Reads)]
    if any(reader.grows_on(code) for reader in readers for code in set(block)):
        return 0
    power = _Power(stepper, block, effort, budget)
    with suppress(_OutOfEffort):
        power.read(repeats)
    return power.tokens_read // len(block)


class _Power:
    def __init__(self, stepper: Stepper, block: Sequence[int], effort: int, budget: Budget | None) -> None:
        self.stepper, self.block, self.effort, self.budget = stepper, block, effort, budget
        self.tokens_read = 0
        gates = stepper.machine.gates
        self.sums = [index for index, gate in enumerate(gates) if isinstance(gate, Sum)]
        self.others = [(i, g) for i, g in enumerate(gates) if isinstance(g, Ago | Period | Reads)]
        # Any other gate may change in a skipped lap.
        self.watched = stepper.machine.inner_gates
        self.comparisons = [
            (i, g) for i in self.watched if isinstance(g := gates[i], AtLeast | GuardedAtLeast)
        ]
        # The tokens in a lap of each level. Each is a multiple of the one before.
        self.laps = [len(block)]

    def read(self, repeats: int) -> None:
        length = repeats * len(self.block)
        cycles = {gate.modulus for i, gate in self.others if isinstance(gate, Period) and i in self.watched}
        cycles |= {self._cycle(i, gate, repeats) for i, gate in self.others if isinstance(gate, Reads)}
        for cycle in sorted(cycles):
            lap = lcm(self.laps[-1], cycle)
            if self.laps[-1] < lap < length and len(self.laps) < _MOST_LEVELS:
                self.laps.append(lap)
        for level in reversed(range(len(self.laps))):
            count, length = divmod(length, self.laps[level])
            self._repeat(level, count, {})

    def _cycle(self, index: int, gate: Reads, repeats: int) -> int:
        """The number of tokens after which the reader's states come round, by Brent's method."""
        state = mark = self.stepper.memory[index]
        marked = 0
        for count in range(1, repeats + 1):
            if gate.reader.settled(state) is not None:
                break
            for code in self._codes():
                state, _ = gate.reader.step(state, code)
            if state == mark:
                return (count - marked) * len(self.block)
            if count > 2 * marked:
                mark, marked = state, count
        return 1

    def _repeat(self, level: int, count: int, outer: _Slack) -> None:
        """Reads `count` laps, and lowers `outer` to the least slack in any of them."""
        memory, lap = self.stepper.memory, self.laps[level]
        while count:
            before = memory.copy()
            slack: _Slack = {}
            if level:
                self._repeat(level - 1, lap // self.laps[level - 1], slack)
            else:
                self._read_block(slack)
            falls = {form: sum(w * (before[total] - memory[total]) for w, total in form) for form in slack}
            limits = [slack[form] // fall for form, fall in falls.items() if fall > 0]
            skipped = min([count - 1, *limits, *self._steady_laps(before, lap)])
            if skipped:
                self._skip(before, lap, skipped)
            for form, fall in falls.items():
                least = slack[form] - max(0, skipped * fall)
                outer[form] = min(least, outer.get(form, least))
            count -= 1 + skipped

    def _read_block(self, slack: _Slack) -> None:
        holds, margins = self.stepper.holds, self.stepper.margins
        for code in self._codes():
            self.stepper.step(code)
            for index, gate in self.comparisons:
                sign, room = (1, margins[index]) if holds[2 * index] else (-1, -1 - margins[index])
                form: _Form
                if isinstance(gate, AtLeast):
                    form = ((sign, gate.sum),)
                else:
                    form = tuple((sign * w, total) for w, on, total in gate.summands if total and holds[on])
                if room <= slack.get(form, room):
                    slack[form] = room
        self.tokens_read += len(self.block)

    def _steady_laps(self, before: list[Any], lap: int) -> list[int]:
        """For each `ago`, `period` and reader that will change, how many laps it first gives as the last."""
        limits = []
        for index, gate in self.others:
            old, new = before[index], self.stepper.memory[index]
            if old == new or (isinstance(gate, Period) and index not in self.watched):
                continue
            if isinstance(gate, Ago):
                changed = old ^ new
                limits.append(((changed & -changed).bit_length() - 1) // lap)
            elif isinstance(gate, Period):
                limits.append(new // lap if old >= lap else 0)
            elif gate.reader.settled(old) is None:
                limits.append(0)
        return limits

    def _skip(self, before: list[Any], lap: int, count: int) -> None:
        memory, length = self.stepper.memory, lap * count
        self.tokens_read += length
        for index in self.sums:
            memory[index] += count * (memory[index] - before[index])
        for index, gate in self.others:
            if isinstance(gate, Period):
                memory[index] = (memory[index] - length) % gate.modulus
            elif isinstance(gate, Ago) and memory[index] != before[index]:
                # Here length < distance: the last lap's inputs enter `count` more times.
                entering = (memory[index] >> (gate.distance - lap)) * ((1 << length) - 1) // ((1 << lap) - 1)
                memory[index] = memory[index] >> length | entering << (gate.distance - length)

    def _codes(self) -> Iterator[int]:
        """The block, to be stepped through once more."""
        if not self.effort:
            raise _OutOfEffort
        self.effort -= 1
        for code in self.block:
            if self.budget:
                self.budget.check()
            yield code

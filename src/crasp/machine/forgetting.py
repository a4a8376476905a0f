"""What of a machine's memory still matters.

A gate is *settled* when it can never change again, like a threshold that a rising sum has reached.
What only settled gates read can be forgotten, which leaves few states, and for many programs finitely many.
"""

from collections.abc import Hashable
from typing import Any

from crasp.machine.gates import Ago, And, AtLeast, IsToken, Machine, Reads, Sum, inputs_of


class Forgetting:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._inputs = [inputs_of(gate) for gate in machine.gates]

    def future(self, memory: list[Any]) -> Hashable:
        """Equal only for memories with the same results from now on. None if nothing more is accepted."""
        settled = self._settled(memory)
        if settled[self._machine.output] is False:
            return None
        needed = [False] * len(memory)
        for literal in self._machine.results:
            needed[literal >> 1] = True
        # Which gates are needed follows from the truths before them in this list.
        truths, kept = bytearray(), []
        for index in reversed(range(len(memory))):
            if needed[index]:
                truth = settled[2 * index]
                truths.append(2 if truth is None else truth)
                if truth is None:
                    if type(self._machine.gates[index]) not in (And, AtLeast, IsToken):
                        kept.append(memory[index])
                    for read in self._inputs[index]:
                        needed[read] = True
        return bytes(truths), *kept

    def _settled(self, memory: list[Any]) -> list[bool | None]:
        """For each literal its truth at all later positions, or None if that is not known."""
        settled: list[bool | None] = []
        # For each sum, the signs of the weights that it can still gain.
        can_move: dict[int, set[bool]] = {}
        for index, gate in enumerate(self._machine.gates):
            truth = None
            if type(gate) is And:
                left, right = settled[gate.left], settled[gate.right]
                truth = False if left is False or right is False else left and right
            elif type(gate) is AtLeast:
                is_reached = memory[gate.sum] >= gate.bound
                truth = None if (not is_reached) in can_move[gate.sum] else is_reached
            elif type(gate) is Sum:
                can_move[index] = {
                    weight > 0 for weight, literal in gate.steps if settled[literal] is not False
                }
            elif type(gate) is IsToken and not gate.mask:
                truth = False
            elif type(gate) is Ago and (entering := settled[gate.literal]) is not None:
                truth = entering if memory[index] == entering * ((1 << gate.distance) - 1) else None
            elif type(gate) is Reads:
                truth = gate.reader.settled(memory[index])
            settled += (None, None) if truth is None else (truth, not truth)
        return settled

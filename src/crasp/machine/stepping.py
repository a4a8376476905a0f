"""A machine run one token at a time, in plain Python. This fixes what every gate means and remembers."""

from typing import Any

from crasp.machine.gates import Ago, And, AtLeast, Gate, GuardedAtLeast, IsToken, Machine, Period, Reads, Sum


def first_memory(gate: Gate) -> Any:
    """What a gate remembers before the first token.

    A sum keeps its total, `Ago` its coming outputs as bits with the next one lowest, `Period` the number
    of positions before it next holds, and `Reads` its reader's state.
    """
    if isinstance(gate, Period):
        return gate.remainder
    return gate.reader.start if isinstance(gate, Reads) else 0


class Stepper:
    """A machine part of the way through a word. All engines can take over its `memory`, a gate an entry."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.memory = [first_memory(gate) for gate in machine.gates]
        # After a step: the truth of each literal, and by how much each comparison passed its bound.
        self.holds = [False] * (2 * len(machine.gates))
        self.margins = [0] * len(machine.gates)

    def step(self, code: int) -> bool:
        """Reads one token, and says whether the word that ends with it is accepted."""
        memory, holds, margins = self.memory, self.holds, self.margins
        earlier = memory.copy()
        # A match statement would read better, but takes five times as long.
        for index, gate in enumerate(self.machine.gates):
            if type(gate) is And:
                truth = holds[gate.left] and holds[gate.right]
            elif type(gate) is AtLeast:
                margins[index] = (earlier if gate.before else memory)[gate.sum] - gate.bound
                truth = margins[index] >= 0
            elif type(gate) is Sum:
                for weight, literal in gate.steps:
                    if holds[literal]:
                        memory[index] += weight
                continue
            elif type(gate) is IsToken:
                truth = gate.mask >> code & 1 == 1
            elif type(gate) is Ago:
                truth = memory[index] & 1 == 1
                memory[index] = memory[index] >> 1 | holds[gate.literal] << (gate.distance - 1)
            elif type(gate) is Period:
                truth = memory[index] == 0
                memory[index] = (memory[index] - 1) % gate.modulus
            elif type(gate) is GuardedAtLeast:
                margins[index] = -gate.bound + sum(
                    weight if total is None else weight * memory[total]
                    for weight, guard, total in gate.summands
                    if holds[guard]
                )
                truth = margins[index] >= 0
            elif type(gate) is Reads:
                memory[index], verdict = gate.reader.step(memory[index], code)
                truth = bool(verdict)
            holds[2 * index], holds[2 * index + 1] = truth, not truth
        return holds[self.machine.output]

"""All variables of a system in one Python integer, so that a step is one addition."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from crasp.decide.system.diagrams import Test
from crasp.decide.system.system import System

# The lowest bits hold the number of the state's region.
REGION_BITS = 32
REGION_MASK = (1 << REGION_BITS) - 1

# A sum that cannot be capped has room for 2^36 of its largest steps or jumps.
_HEADROOM_BITS = 36


class Packing:
    """Each variable has a biased field. A guard bit above each lets one subtraction compare all fields."""

    def __init__(self, system: System) -> None:
        largest_step: defaultdict[int, int] = defaultdict(int)
        for variable, _, amount in system.effects:
            largest_step[variable] += max(map(abs, system.diagrams.leaves(amount)))
        largest_cut = max((abs(cut) for cuts in system.cuts.values() for cut in cuts), default=0)
        self.signed, self._paced = system.falling, system.paced
        # Each variable's shift, mask and bias.
        self.fields: dict[int, tuple[int, int, int]] = {}
        # The largest magnitude from which a step still stays inside the field.
        self.reach: dict[int, int] = {}
        self._guarded: dict[int, int] = {}
        shift = REGION_BITS
        for variable, cuts in system.cuts.items():
            step = largest_step[variable] + 1
            reach = max(map(abs, cuts), default=0) + step
            if variable in system.falling or variable in system.factors:
                reach = (largest_cut + 1) * step << _HEADROOM_BITS
            bits = (reach + step).bit_length() + 1
            self.fields[variable], self.reach[variable] = (shift, (1 << bits) - 1, 1 << bits - 1), reach
            self._guarded[shift + bits] = variable
            shift += bits + 1
        self.guards = sum(1 << bit for bit in self._paced(self._guarded))
        self.all_bits = (1 << shift) - 1

    def pack(self, values: Iterable[tuple[int, int]]) -> int:
        return sum(value + self.fields[v][2] << self.fields[v][0] for v, value in self._paced(values))

    def value(self, variable: int, state: int) -> int:
        shift, mask, bias = self.fields[variable]
        return (state >> shift & mask) - bias

    def mask_of(self, variables: Iterable[int]) -> int:
        return sum(self.fields[v][1] << self.fields[v][0] for v in self._paced(variables))

    def guarded_by(self, guards: int) -> list[int]:
        """The variables whose guard bits these are."""
        variables = []
        while guards:
            bit = guards.bit_length() - 1
            variables.append(self._guarded[bit])
            guards ^= 1 << bit
        return variables

    def differing(self, first: int, second: int) -> list[int]:
        """Where two states of one region differ. Adding all ones carries into those fields' guards."""
        return self.guarded_by((first ^ second) + (self.all_bits ^ self.guards) & self.guards)

    def evaluate(self, diagram: Any, state: int, wires: dict[int, int]) -> int:
        while type(diagram) is Test:
            value = wires.get(diagram.variable)
            if value is None:
                shift, mask, bias = self.fields[diagram.variable]
                value = (state >> shift & mask) - bias
            diagram = diagram.children[bisect_right(diagram.cuts, value)]
        return diagram  # type: ignore[no-any-return]

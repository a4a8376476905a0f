"""A *region* is a box between neighbouring cuts of every variable.

In it each token has one fixed effect and verdict. An *atlas* holds the regions of one system.
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from crasp.budget import OutOfBudget
from crasp.decide.system.diagrams import Box, interval_at
from crasp.decide.system.packing import REGION_MASK, Packing
from crasp.decide.system.system import System, shifted


@dataclass(slots=True, eq=False)
class Region:
    """`low` and `high` are its packed corners, and `moves` what each token adds to a packed state."""

    atlas: "Atlas"
    number: int
    low: int
    high: int
    wires: dict[int, int]
    moves: list[int]
    accepts: list[int]
    # The distinct moves after which a word may still be accepted, each with a token.
    options: dict[int, int]
    # By the fields that have left the region: what to add to the state, and the region that it is then in.
    exits: dict[int, tuple[int, "Region | None"]] = field(default_factory=dict)
    visits: float = 0
    expansions: int = 0
    # The mask and the bits that turn a state into one of the region's residual system.
    forward: tuple[int, int] | None = None


class Atlas:
    """The regions of one system, compiled on demand and numbered by their place in `regions`."""

    def __init__(self, system: System, packing: Packing, regions: dict[int, Region]) -> None:
        self.system, self._packing, self._numbered = system, packing, regions
        self._by_low_corner: dict[int, Region] = {}
        # A variable that has passed its last cut for good is held there.
        self.caps = {
            variable: cuts[-1]
            for variable, cuts in system.cuts.items()
            if variable not in system.falling and variable not in system.factors
        }
        self._ceilings = (
            packing.all_bits - packing.mask_of(system.ceilings) + packing.pack(system.ceilings.items())
        )
        # The effects to recompute when a variable or wire changes.
        self._readers: defaultdict[int, list[int]] = defaultdict(list)
        for index, (variable, _, amount) in system.paced(enumerate(system.effects)):
            for read in {variable, *system.diagrams.cuts(amount)}:
                self._readers[read].append(index)
        self._wire_inputs = {
            variable: {read for part, factor in wire for read in (*system.diagrams.cuts(part), factor)}
            for variable, wire in system.paced(system.wires.items())
        }

    def locate(self, state: int) -> Region:
        packing = self._packing
        sides = {v: self._side(v, packing.value(v, state)) for v in self.system.paced(self.system.cuts)}
        low, high = (packing.pack((v, side[end]) for v, side in sides.items()) for end in (0, 1))
        return self._by_low_corner.get(low) or self._compile(
            low, high | packing.guards | REGION_MASK, None, {*sides}
        )

    def leave(self, origin: Region, state: int, changed: list[int]) -> tuple[int, Region | None]:
        """An entry of `origin.exits`, for a state whose `changed` variables are outside it."""
        low, high, change = origin.low, origin.high, -origin.number
        for variable in self.system.paced(changed):
            shift, mask, bias = self._packing.fields[variable]
            value = (state >> shift & mask) - bias
            if value > self.system.ceilings.get(variable, inf):
                return 0, None
            least, greatest = self._side(variable, value)
            change -= max(0, value - greatest) << shift
            low += least + bias - (low >> shift & mask) << shift
            high += greatest + bias - (high >> shift & mask) << shift
        region = self._by_low_corner.get(low) or self._compile(low, high, origin, set(changed))
        return change + region.number, region

    def box(self, region: Region) -> Box:
        """The values that the region stands for, without caps and the limits of packing."""
        box = {}
        for variable, cuts in self.system.paced(self.system.cuts.items()):
            low = high = self._packing.value(variable, region.low)
            if variable not in self.system.factors:
                low, high = interval_at(cuts, bisect_right(cuts, low))
            box[variable] = low if variable in self._packing.signed else max(low, 0), high
        return box

    def drop_hopeless_options(self, region: Region) -> None:
        """Drops the moves after which nothing is accepted, wherever in the region they start."""
        value, box = self._packing.value, self.box(region)
        for move in self.system.paced(list(region.options)):
            steps = {
                variable: value(variable, region.low + move) - value(variable, region.low) for variable in box
            }
            after = {v: (shifted(low, steps[v]), shifted(high, steps[v])) for v, (low, high) in box.items()}
            if not any(self.system.residual(after).verdicts):
                del region.options[move]

    def steps_to_leave(self, region: Region, state: int, move: int) -> int:
        """How often `move` must be repeated to leave the region, or 0 if it never does.

        The end of a field's range stops the line too, or the jump would spill into the next field.
        """
        packing = self._packing
        fewest, meets_a_cut = 0, False
        for variable in packing.differing(state, state + move):
            value = packing.value(variable, state)
            step = packing.value(variable, state + move) - value
            end = packing.value(variable, region.high if step > 0 else region.low)
            meets_a_cut |= abs(end) != packing.reach[variable]
            steps = (end - value) // step + 1
            fewest = min(fewest, steps) or steps
        return fewest if meets_a_cut else 0

    def _side(self, variable: int, value: int) -> tuple[int, int]:
        """The ends of the region's side that holds `value`."""
        if value >= self.caps.get(variable, inf):
            return self.caps[variable], self.caps[variable]
        reach = self._packing.reach[variable]
        if abs(value) > reach:
            raise OutOfBudget("a sum outgrew the range that the search keeps")
        if variable in self.system.factors:
            return value, value
        cuts = self.system.cuts[variable]
        index = bisect_right(cuts, value)
        least = cuts[index - 1] if index else -reach if variable in self._packing.signed else 0
        return least, cuts[index] - 1 if index < len(cuts) else reach

    def _compile(self, low: int, high: int, neighbour: Region | None, changed: set[int]) -> Region:
        """Works out a region from its neighbour, redoing only what reads a changed variable."""
        system, packing = self.system, self._packing
        evaluate, guards = packing.evaluate, packing.guards
        wires = {} if neighbour is None else dict(neighbour.wires)
        for variable, inputs in system.paced(self._wire_inputs.items()):
            if neighbour is None or not changed.isdisjoint(inputs):
                value = 0
                for diagram, factor in system.wires[variable]:
                    value += evaluate(diagram, low, wires) * (
                        1 if factor is None else packing.value(factor, low)
                    )
                if value != wires.get(variable):
                    wires[variable] = value
                    changed.add(variable)
        moves = [0] * len(system.verdicts) if neighbour is None else list(neighbour.moves)
        for index in system.paced({index for v in changed for index in self._readers.get(v, ())}):
            variable, code, amount = system.effects[index]
            shift, mask, bias = packing.fields[variable]
            cap, change = self.caps.get(variable), 0
            if (low >> shift & mask) - bias != cap:
                change = evaluate(amount, low, wires)
            if neighbour is not None and (neighbour.low >> shift & mask) - bias != cap:
                change -= evaluate(amount, neighbour.low, neighbour.wires)
            if change:
                moves[code] += change << shift
        accepts = [code for code, verdict in enumerate(system.verdicts) if evaluate(verdict, low, wires)]
        options: dict[int, int] = {}
        for code, move in enumerate(moves):
            if move and code not in system.fatal and (self._ceilings - low - move) & guards == guards:
                options.setdefault(move, code)
        region = Region(self, len(self._numbered) + 1, low, high, wires, moves, accepts, options)
        self._numbered[region.number] = self._by_low_corner[low] = region
        return region

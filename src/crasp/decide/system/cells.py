"""Cells: the boxes between neighbouring cuts, in which each token has a fixed effect and verdict."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from crasp.budget import OutOfBudget
from crasp.decide.system.diagrams import Box, interval_at
from crasp.decide.system.packing import CELL_MASK, Packing
from crasp.decide.system.system import System, shifted


@dataclass(slots=True, eq=False)
class Cell:
    """`low` and `high` are its packed corners, and `moves` what each token adds to a packed state."""

    grid: "Grid"
    number: int
    low: int
    high: int
    wires: dict[int, int]
    moves: list[int]
    accepts: list[int]
    # The distinct moves after which a word may still be accepted, each with a token.
    options: dict[int, int]
    # By the fields that have left the cell: what to add to the state, and the cell that it is then in.
    exits: dict[int, tuple[int, "Cell | None"]] = field(default_factory=dict)
    visits: float = 0
    expansions: int = 0
    # The mask and the bits that turn a state into one of the cell's residual system.
    forward: tuple[int, int] | None = None


class Grid:
    """The cells of one system, compiled on demand and numbered by their place in `cells`."""

    def __init__(self, system: System, packing: Packing, cells: dict[int, Cell]) -> None:
        self.system, self._packing, self._numbered = system, packing, cells
        self._by_low_corner: dict[int, Cell] = {}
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
        for index, (variable, _, amount) in enumerate(system.effects):
            for read in {variable, *system.diagrams.cuts(amount)}:
                self._readers[read].append(index)
        self._wire_inputs = {
            variable: {read for part, factor in wire for read in (*system.diagrams.cuts(part), factor)}
            for variable, wire in system.wires.items()
        }

    def locate(self, state: int) -> Cell:
        packing = self._packing
        sides = {v: self._side(v, packing.value(v, state)) for v in packing.paced(self.system.cuts)}
        low, high = (packing.pack((v, side[end]) for v, side in sides.items()) for end in (0, 1))
        return self._by_low_corner.get(low) or self._compile(
            low, high | packing.guards | CELL_MASK, None, {*sides}
        )

    def leave(self, origin: Cell, state: int, changed: list[int]) -> tuple[int, Cell | None]:
        """An entry of `origin.exits`, for a state whose `changed` variables are outside it."""
        low, high, change = origin.low, origin.high, -origin.number
        for variable in self._packing.paced(changed):
            shift, mask, bias = self._packing.fields[variable]
            value = (state >> shift & mask) - bias
            if value > self.system.ceilings.get(variable, inf):
                return 0, None
            least, greatest = self._side(variable, value)
            change -= max(0, value - greatest) << shift
            low += least + bias - (low >> shift & mask) << shift
            high += greatest + bias - (high >> shift & mask) << shift
        cell = self._by_low_corner.get(low) or self._compile(low, high, origin, set(changed))
        return change + cell.number, cell

    def box(self, cell: Cell) -> Box:
        """The values that the cell stands for, without caps and the limits of packing."""
        box = {}
        for variable, cuts in self._packing.paced(self.system.cuts.items()):
            low = high = self._packing.value(variable, cell.low)
            if variable not in self.system.factors:
                low, high = interval_at(cuts, bisect_right(cuts, low))
            box[variable] = low if variable in self._packing.signed else max(low, 0), high
        return box

    def drop_hopeless_options(self, cell: Cell) -> None:
        """Drops the moves after which nothing is accepted, wherever in the cell they start."""
        value, box = self._packing.value, self.box(cell)
        for move in self._packing.paced(list(cell.options)):
            steps = {
                variable: value(variable, cell.low + move) - value(variable, cell.low) for variable in box
            }
            after = {v: (shifted(low, steps[v]), shifted(high, steps[v])) for v, (low, high) in box.items()}
            if not any(self.system.residual(after).verdicts):
                del cell.options[move]

    def steps_to_leave(self, cell: Cell, state: int, move: int) -> int:
        """How often `move` must be repeated to leave the cell, or 0 if it never does.

        The end of a field's range stops the line too, or the jump would spill into the next field.
        """
        packing = self._packing
        fewest, meets_a_cut = 0, False
        for variable in packing.differing(state, state + move):
            value = packing.value(variable, state)
            step = packing.value(variable, state + move) - value
            end = packing.value(variable, cell.high if step > 0 else cell.low)
            meets_a_cut |= abs(end) != packing.reach[variable]
            steps = (end - value) // step + 1
            fewest = min(fewest, steps) or steps
        return fewest if meets_a_cut else 0

    def _side(self, variable: int, value: int) -> tuple[int, int]:
        """The ends of the cell's side that holds `value`."""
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

    def _compile(self, low: int, high: int, neighbour: Cell | None, changed: set[int]) -> Cell:
        """Works out a cell from its neighbour, redoing only what reads a changed variable."""
        system, packing = self.system, self._packing
        evaluate, guards = packing.evaluate, packing.guards
        wires = {} if neighbour is None else dict(neighbour.wires)
        for variable, inputs in packing.paced(self._wire_inputs.items()):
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
        for index in packing.paced({index for v in changed for index in self._readers.get(v, ())}):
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
        cell = Cell(self, len(self._numbered) + 1, low, high, wires, moves, accepts, options)
        self._numbered[cell.number] = self._by_low_corner[low] = cell
        return cell

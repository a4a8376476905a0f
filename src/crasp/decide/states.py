"""A system's states, compiled so that most steps are one addition of Python integers.

A state packs every variable into one integer, above the number of its *cell*: the box between
neighbouring cuts, in which each token has a fixed effect and verdict. Cells are compiled on demand.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from math import inf
from typing import Any

from crasp.budget import Budget, OutOfBudget
from crasp.decide.diagrams import Box, Test, interval_at
from crasp.decide.normalising import Normalised
from crasp.decide.system import System
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.machine.lowering import lower
from crasp.machine.reader import Language, Reader

# The state from which nothing is accepted.
DEAD = 0

_CELL_BITS = 32
_CELL_MASK = (1 << _CELL_BITS) - 1
_HEADROOM_BITS = 36

# A next state, reached by a token repeated so many times.
Successor = tuple[Any, int, int]


def reader_of(language: Language, tokens: Tokens) -> Reader:
    """A program's reader caps and forgets its sums, so `plus` programs and D_k have finitely many states."""
    if not isinstance(language, Program):
        return language.reader(tokens)
    return StateSpace(Normalised(lower(language, tokens), Budget(inf)).system, patience=1 / 3000)


class _Mode:
    """A residual system, with its cells by their lowest corner."""

    def __init__(self, system: System, ceilings: int) -> None:
        self.system, self.ceilings = system, ceilings
        self.cells: dict[int, _Cell] = {}
        # The effects to recompute when a variable or wire changes.
        self.readers: defaultdict[int, list[int]] = defaultdict(list)
        for index, (variable, _, amount) in enumerate(system.effects):
            for read in {variable, *system.diagrams.cuts(amount)}:
                self.readers[read].append(index)
        self.wire_inputs = {
            variable: {read for part, factor in wire for read in (*system.diagrams.cuts(part), factor)}
            for variable, wire in system.wires.items()
        }
        # A variable that has passed its last cut for good is held there.
        self.caps = {
            variable: cuts[-1]
            for variable, cuts in system.cuts.items()
            if variable not in system.falling and variable not in system.factors
        }


class _Cell:
    __slots__ = (
        "accepts",
        "exits",
        "forward",
        "high",
        "low",
        "mode",
        "moves",
        "number",
        "options",
        "wait",
        "wires",
    )
    mode: _Mode
    number: int
    low: int
    high: int
    wires: dict[int, int]
    moves: list[int]
    accepts: list[int]
    # The distinct moves that lead on, each with a token.
    options: dict[int, int]
    # By the fields that have left the cell: what to add to the state, and the cell that it is then in.
    exits: dict[int, tuple[int, "_Cell | None"]]
    # The visits left until the residual system is worked out, and then the mask and bits that lead into it.
    wait: float
    forward: tuple[int, int] | None


class StateSpace(Reader):
    """Residual systems prune and merge states, but cost about their size.

    So a cell gets one only after `patience` times that many visits.
    """

    def __init__(self, system: System, *, patience: float) -> None:
        self._patience = patience
        self._falling = system.falling
        self._lay_out(system)
        self._modes: dict[object, _Mode] = {}
        self._cells: list[_Cell] = [_Cell()]
        self._field_masks: dict[int, int] = {}
        zeros = sum(bias << shift for shift, _, bias in self._fields.values())
        self.start = zeros | self._locate(system, zeros).number if any(system.verdicts) else DEAD

    def step(self, state: int, code: int) -> tuple[int, bool]:
        state = self._visit(state)
        if state == DEAD:
            return DEAD, False
        cell = self._cells[state & _CELL_MASK]
        is_fatal = code in cell.mode.system.fatal
        return DEAD if is_fatal else self._arrive(cell, state + cell.moves[code]), code in cell.accepts

    def settled(self, state: int) -> bool | None:
        if state == DEAD:
            return False
        system = self._cells[state & _CELL_MASK].mode.system
        return True if not (system.cuts or system.wires or system.fatal) and all(system.verdicts) else None

    def expand(self, state: int) -> tuple[int | None, list[Successor]]:
        """A token that ends an accepted word here, or else the successors that a shortest word may need."""
        state = self._visit(state)
        if state == DEAD:
            return None, []
        cell = self._cells[state & _CELL_MASK]
        if cell.accepts:
            return cell.accepts[0], []
        options, guards, low, high = cell.options, self._guards, cell.low, cell.high
        on_a_line = len(options) == 1 or (len(options) == 2 and not sum(options))
        successors = []
        for move, code in options.items():
            target, repeats = state + move, 1
            if ((target | guards) - low) & (high - target) & guards != guards:
                target = self._arrive(cell, target)
            elif on_a_line:
                # Nothing new happens until the line leaves the cell, if it ever does.
                repeats = self._steps_to_leave(cell, state, move)
                target = repeats and self._arrive(cell, state + repeats * move)
            if target:
                successors.append((target, code, repeats))
        return None, successors

    def _lay_out(self, system: System) -> None:
        """Gives each variable a biased field, with a guard bit above it for comparing all fields at once."""
        largest_step: defaultdict[int, int] = defaultdict(int)
        for variable, _, amount in system.effects:
            largest_step[variable] += max(map(abs, system.diagrams.leaves(amount)))
        largest_cut = max((abs(cut) for cuts in system.cuts.values() for cut in cuts), default=0)
        self._fields: dict[int, tuple[int, int, int]] = {}
        self._reach: dict[int, int] = {}
        self._guarded: dict[int, int] = {}
        shift = _CELL_BITS
        for variable, cuts in system.cuts.items():
            step = largest_step[variable] + 1
            reach = max(map(abs, cuts), default=0) + step
            if variable in system.falling or variable in system.factors:
                reach = (largest_cut + 1) * step << _HEADROOM_BITS
            bits = (reach + step).bit_length() + 1
            self._fields[variable], self._reach[variable] = (shift, (1 << bits) - 1, 1 << bits - 1), reach
            self._guarded[shift + bits] = variable
            shift += bits + 1
        self._guards = sum(1 << bit for bit in self._guarded)
        self._all_bits = (1 << shift) - 1

    def _value(self, variable: int, state: int) -> int:
        shift, mask, bias = self._fields[variable]
        return (state >> shift & mask) - bias

    def _evaluate(self, diagram: Any, state: int, wires: dict[int, int]) -> int:
        while type(diagram) is Test:
            value = wires.get(diagram.variable)
            if value is None:
                shift, mask, bias = self._fields[diagram.variable]
                value = (state >> shift & mask) - bias
            diagram = diagram.children[bisect_right(diagram.cuts, value)]
        return diagram  # type: ignore[no-any-return]

    def _bounds(self, mode: _Mode, variable: int, value: int) -> tuple[int, int]:
        """The ends of the cell's side that holds `value`."""
        if value >= mode.caps.get(variable, inf):
            return mode.caps[variable], mode.caps[variable]
        reach = self._reach[variable]
        if abs(value) > reach:
            raise OutOfBudget("a sum outgrew the range that the search keeps")
        if variable in mode.system.factors:
            return value, value
        cuts = mode.system.cuts[variable]
        index = bisect_right(cuts, value)
        least = cuts[index - 1] if index else -reach if variable in self._falling else 0
        return least, cuts[index] - 1 if index < len(cuts) else reach

    def _arrive(self, origin: _Cell, state: int) -> int:
        """Corrects the cell number of a state that may have left `origin`."""
        guards = self._guards
        outside = guards ^ (((state | guards) - origin.low) & (origin.high - state) & guards)
        if not outside:
            return state
        key = state & self._field_masks.get(outside, 0)
        if key not in origin.exits:
            changed = []
            rest = outside
            while rest:
                changed.append(self._guarded[rest.bit_length() - 1])
                rest ^= 1 << rest.bit_length() - 1
            key = state & self._field_masks.setdefault(outside, self._mask_of(changed))
            origin.exits[key] = self._exit(origin, state, changed)
        change, cell = origin.exits[key]
        if cell is None:
            return DEAD
        return self._refined(cell, state + change) if cell.wait < 1 else state + change

    def _mask_of(self, variables: Iterable[int]) -> int:
        return sum(self._fields[variable][1] << self._fields[variable][0] for variable in variables)

    def _exit(self, origin: _Cell, state: int, changed: list[int]) -> tuple[int, _Cell | None]:
        mode, low, high, change = origin.mode, origin.low, origin.high, -origin.number
        for variable in changed:
            shift, mask, bias = self._fields[variable]
            value = (state >> shift & mask) - bias
            if value > mode.system.ceilings.get(variable, inf):
                return 0, None
            least, greatest = self._bounds(mode, variable, value)
            change -= max(0, value - greatest) << shift
            low += least + bias - (low >> shift & mask) << shift
            high += greatest + bias - (high >> shift & mask) << shift
        cell = mode.cells.get(low) or self._compile(mode, low, high, origin, set(changed))
        return change + cell.number, cell

    def _locate(self, system: System, state: int) -> _Cell:
        if system.key not in self._modes:
            tops = ((self._fields[variable], top) for variable, top in system.ceilings.items())
            lowered = sum(mask - bias - top << shift for (shift, mask, bias), top in tops)
            self._modes[system.key] = _Mode(system, self._all_bits - lowered)
        mode = self._modes[system.key]
        low, high = 0, self._guards | _CELL_MASK
        for variable in system.cuts:
            shift, _, bias = self._fields[variable]
            least, greatest = self._bounds(mode, variable, self._value(variable, state))
            low += least + bias << shift
            high += greatest + bias << shift
        return mode.cells.get(low) or self._compile(mode, low, high, None, {*system.cuts, *system.wires})

    def _compile(self, mode: _Mode, low: int, high: int, neighbour: _Cell | None, changed: set[int]) -> _Cell:
        """Works out a cell from its neighbour, redoing only the effects that read a changed variable."""
        system, evaluate, guards = mode.system, self._evaluate, self._guards
        cell = mode.cells[low] = _Cell()
        cell.mode, cell.number, cell.low, cell.high = mode, len(self._cells), low, high
        cell.wait, cell.forward, cell.exits = self._patience * system.size, None, {}
        self._cells.append(cell)
        wires = cell.wires = {} if neighbour is None else dict(neighbour.wires)
        for variable, read in mode.wire_inputs.items():
            if neighbour is None or not changed.isdisjoint(read):
                value = 0
                for diagram, factor in system.wires[variable]:
                    value += evaluate(diagram, low, wires) * (
                        1 if factor is None else self._value(factor, low)
                    )
                if value != wires.get(variable):
                    wires[variable] = value
                    changed.add(variable)
        cell.moves = [0] * len(system.verdicts) if neighbour is None else list(neighbour.moves)
        for index in {index for variable in changed for index in mode.readers.get(variable, ())}:
            variable, code, amount = system.effects[index]
            shift, mask, bias = self._fields[variable]
            cap, change = mode.caps.get(variable), 0
            if (low >> shift & mask) - bias != cap:
                change = evaluate(amount, low, cell.wires)
            if neighbour is not None and (neighbour.low >> shift & mask) - bias != cap:
                change -= evaluate(amount, neighbour.low, neighbour.wires)
            if change:
                cell.moves[code] += change << shift
        cell.accepts = [
            code for code, verdict in enumerate(system.verdicts) if evaluate(verdict, low, cell.wires)
        ]
        cell.options = {}
        for code, move in enumerate(cell.moves):
            if move and code not in system.fatal and (mode.ceilings - low - move) & guards == guards:
                cell.options.setdefault(move, code)
        return cell

    def _sides(self, cell: _Cell) -> Box:
        system = cell.mode.system
        box = {}
        for variable, cuts in system.cuts.items():
            low = high = self._value(variable, cell.low)
            if variable not in system.factors:
                low, high = interval_at(cuts, bisect_right(cuts, low))
            box[variable] = low if variable in self._falling else max(low, 0), high
        return box

    def _visit(self, state: int) -> int:
        if state == DEAD:
            return DEAD
        cell = self._cells[state & _CELL_MASK]
        cell.wait -= 1
        return self._refined(cell, state) if cell.wait < 1 else state

    def _refined(self, cell: _Cell, state: int) -> int:
        """The state in its cell's residual system."""
        if cell.forward is None:
            residual = cell.mode.system.residual(self._sides(cell))
            if not any(residual.verdicts):
                cell.forward = 0, DEAD
            else:
                target = self._locate(residual, state)
                if target.forward is None:
                    target.wait = inf
                # A variable that only the residual caps has to be set to that cap.
                caps = target.mode.caps
                kept = self._mask_of(v for v in residual.cuts if self._value(v, target.low) != caps.get(v))
                cell.forward = kept, target.low & ~kept | target.number
        return state & cell.forward[0] | cell.forward[1]

    def _steps_to_leave(self, cell: _Cell, state: int, move: int) -> int:
        """How often `move` must be repeated to leave the cell, or 0 if it never does."""
        fewest = 0
        moving = state ^ (state + move)
        for variable in cell.mode.system.cuts:
            shift, mask, _ = self._fields[variable]
            if moving >> shift & mask:
                value = self._value(variable, state)
                step = self._value(variable, state + move) - value
                end = self._value(variable, cell.high if step > 0 else cell.low)
                if abs(end) != self._reach[variable]:
                    steps = (end - value) // step + 1
                    fewest = min(fewest, steps) or steps
        return fewest

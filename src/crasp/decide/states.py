"""A system's states, compiled so that most steps are one addition of Python integers.

A state packs every variable into one integer, above the number of its *cell*: the box between
neighbouring cuts, in which each token has a fixed effect and verdict. Cells are compiled on demand.
"""

from bisect import bisect_right
from collections import defaultdict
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
    return StateSpace(Normalised(lower(language, tokens), Budget(inf)).system, credit_per_step=300)


class _Mode:
    """A residual system, with its cells by their lowest corner."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.cells: dict[int, _Cell] = {}
        # The effects to recompute when a variable or wire changes.
        self.readers: defaultdict[int, list[int]] = defaultdict(list)
        for index, (variable, _, amount) in enumerate(system.effects):
            for read in {variable, *system.diagrams.cuts(amount)}:
                self.readers[read].append(index)
        # A variable that has passed its last cut for good is held there.
        self.caps = {
            variable: cuts[-1]
            for variable, cuts in system.cuts.items()
            if variable not in system.falling and variable not in system.factors
        }


class _Cell:
    __slots__ = (
        "accepts",
        "forward",
        "high",
        "is_pending",
        "low",
        "mode",
        "moves",
        "number",
        "options",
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
    # Whether the residual system is still to be worked out, and then the mask and number that lead into it.
    is_pending: bool
    forward: tuple[int, int] | None


class StateSpace(Reader):
    """Residual systems prune and merge states but cost their size, so steps earn the credit that pays for them."""

    def __init__(self, system: System, *, credit_per_step: int = 6) -> None:
        self._credit_per_step = credit_per_step
        self._credit = 50 * credit_per_step
        self._lay_out(system)
        self._modes: dict[object, _Mode] = {}
        self._cells: list[_Cell] = [_Cell()]
        zeros = sum(bias << shift for shift, _, bias in self._fields.values())
        self.start = (
            self._refined(zeros | self._locate(system, zeros).number) if any(system.verdicts) else DEAD
        )

    def step(self, state: int, code: int) -> tuple[int, bool]:
        state = state and self._refined(state)
        cell = self._cells[state & _CELL_MASK]
        if state == DEAD:
            return DEAD, False
        is_fatal = code in cell.mode.system.fatal
        return DEAD if is_fatal else self._arrive(cell, state + cell.moves[code]), code in cell.accepts

    def settled(self, state: int) -> bool | None:
        if state == DEAD:
            return False
        system = self._cells[state & _CELL_MASK].mode.system
        return True if not (system.cuts or system.wires or system.fatal) and all(system.verdicts) else None

    def expand(self, state: int) -> tuple[int | None, list[Successor]]:
        """A token that ends an accepted word here, or else the successors that a shortest word may need."""
        cell = self._cells[state & _CELL_MASK]
        if state and cell.is_pending:
            state = self._refined(state)
            cell = self._cells[state & _CELL_MASK]
        if state == DEAD:
            return None, []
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
        return cuts[index - 1] if index else -reach, cuts[index] - 1 if index < len(cuts) else reach

    def _arrive(self, origin: _Cell, state: int) -> int:
        """Corrects the cell number of a state that may have left `origin`."""
        guards, mode, low, high = self._guards, origin.mode, origin.low, origin.high
        outside = guards ^ (((state | guards) - low) & (high - state) & guards)
        if not outside:
            return state
        changed = []
        while outside:
            bit = outside.bit_length() - 1
            outside ^= 1 << bit
            variable = self._guarded[bit]
            shift, mask, bias = self._fields[variable]
            value = (state >> shift & mask) - bias
            if value > mode.system.ceilings.get(variable, inf):
                return DEAD
            least, greatest = self._bounds(mode, variable, value)
            if value > greatest:
                state -= value - greatest << shift
            low += least + bias - (low >> shift & mask) << shift
            high += greatest + bias - (high >> shift & mask) << shift
            changed.append(variable)
        cell = mode.cells.get(low) or self._compile(mode, low, high, origin, changed)
        return self._refined(state - origin.number + cell.number)

    def _locate(self, system: System, state: int) -> _Cell:
        if system.key not in self._modes:
            self._modes[system.key] = _Mode(system)
        mode = self._modes[system.key]
        low, high = 0, self._guards | _CELL_MASK
        for variable in system.cuts:
            shift, _, bias = self._fields[variable]
            least, greatest = self._bounds(mode, variable, self._value(variable, state))
            low += least + bias << shift
            high += greatest + bias << shift
        return mode.cells.get(low) or self._compile(mode, low, high, None, list(system.cuts))

    def _compile(
        self, mode: _Mode, low: int, high: int, neighbour: _Cell | None, changed: list[int]
    ) -> _Cell:
        """Works out a cell from its neighbour, redoing only the effects that read a changed variable."""
        system, evaluate = mode.system, self._evaluate
        cell = mode.cells[low] = _Cell()
        cell.mode, cell.number, cell.low, cell.high, cell.wires = mode, len(self._cells), low, high, {}
        cell.is_pending, cell.forward = True, None
        self._cells.append(cell)
        for variable, wire in system.wires.items():
            cell.wires[variable] = sum(
                evaluate(diagram, low, cell.wires) * (1 if factor is None else self._value(factor, low))
                for diagram, factor in wire
            )
            if neighbour is not None and neighbour.wires[variable] != cell.wires[variable]:
                changed.append(variable)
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
            if move and code not in system.fatal:
                cell.options.setdefault(move, code)
        return cell

    def _sides(self, cell: _Cell) -> Box:
        system = cell.mode.system
        box = {}
        for variable, cuts in system.cuts.items():
            value = self._value(variable, cell.low)
            is_exact = variable in system.factors
            box[variable] = (value, value) if is_exact else interval_at(cuts, bisect_right(cuts, value))
        return box

    def _refined(self, state: int) -> int:
        """The state in its cell's residual system, once that has been paid for."""
        cell = self._cells[state & _CELL_MASK]
        system = cell.mode.system
        if cell.is_pending and cell.forward is None:
            self._credit += self._credit_per_step
            if self._credit < system.size:
                return state
            self._credit -= system.size
            residual = system.residual(self._sides(cell))
            if not any(residual.verdicts):
                cell.forward = 0, DEAD
            elif residual.key == system.key:
                cell.is_pending = False
            else:
                target = self._locate(residual, state)
                target.is_pending = target.forward is not None
                # A variable that only the residual caps has to be set to that cap.
                held = {v for v, cap in target.mode.caps.items() if self._value(v, target.low) == cap}
                masks = {v: self._fields[v][1] << self._fields[v][0] for v in residual.cuts}
                kept = sum(mask for variable, mask in masks.items() if variable not in held)
                cell.forward = kept, target.low & ~kept | target.number
        return state if cell.forward is None else state & cell.forward[0] | cell.forward[1]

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

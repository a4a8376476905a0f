"""A system's states as packed integers, for the search and as a `Reader`."""

from math import inf
from typing import Any

from crasp.budget import Budget
from crasp.decide.system.cells import Cell, Grid
from crasp.decide.system.normalising import Normalised
from crasp.decide.system.packing import CELL_MASK, Packing
from crasp.decide.system.system import System
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.machine.lowering import lower
from crasp.machine.reader import Language, Reader

# The state from which nothing is accepted.
DEAD = 0

# Looking ahead costs a residual system for each move, and may turn a wide cell into a line.
_EXPANSIONS_BEFORE_LOOKING_AHEAD = 30

# Visits to a cell, for each unit of its system's size, before it gets a residual system.
LAZY, EAGER, AT_ONCE = 8, 1 / 300, 1 / 3000

# A next state, reached by a token repeated so many times.
Successor = tuple[Any, int, int]


def reader_of(language: Language, tokens: Tokens, budget: Budget | None = None) -> Reader:
    """A program's reader caps and forgets its sums, so `plus` programs and D_k have finitely many states."""
    if not isinstance(language, Program):
        return language.reader(tokens)
    system = Normalised(lower(language, tokens, budget), budget or Budget(inf)).system
    return StateSpace(system, budget, patience=AT_ONCE)


class StateSpace(Reader):
    """Residual systems prune and merge states, but cost about their size.

    So a cell gets one only after `patience` times that many visits.
    """

    def __init__(self, system: System, budget: Budget | None, *, patience: float) -> None:
        self._patience = patience
        self._packing = Packing(system, budget)
        self._guards = self._packing.guards
        self._grids: dict[object, Grid] = {}
        self._cells: dict[int, Cell] = {}
        self._field_masks: dict[int, int] = {}
        zeros = self._packing.pack((variable, 0) for variable in system.cuts)
        self.start = zeros | self._locate(system, zeros).number if any(system.verdicts) else DEAD

    def step(self, state: int, code: int) -> tuple[int, bool]:
        state = self._visit(state)
        if state == DEAD:
            return DEAD, False
        cell = self._cells[state & CELL_MASK]
        is_fatal = code in cell.grid.system.fatal
        return DEAD if is_fatal else self._arrive(cell, state + cell.moves[code]), code in cell.accepts

    def settled(self, state: int) -> bool | None:
        if state == DEAD:
            return False
        system = self._cells[state & CELL_MASK].grid.system
        return True if not (system.cuts or system.wires or system.fatal) and all(system.verdicts) else None

    def expand(self, state: int) -> tuple[int | None, list[Successor]]:
        """A token that ends an accepted word here, or else the successors that a shortest word may need."""
        state = self._visit(state)
        if state == DEAD:
            return None, []
        cell = self._cells[state & CELL_MASK]
        if cell.accepts:
            return cell.accepts[0], []
        cell.expansions += 1
        if cell.expansions == _EXPANSIONS_BEFORE_LOOKING_AHEAD * cell.grid.system.size:
            cell.grid.drop_hopeless_options(cell)
        options, guards, low, high = cell.options, self._guards, cell.low, cell.high
        on_a_line = len(options) == 1 or (len(options) == 2 and not sum(options))
        successors = []
        for move, code in options.items():
            target, repeats = state + move, 1
            if ((target | guards) - low) & (high - target) & guards != guards:
                target = self._arrive(cell, target)
            elif on_a_line:
                # Nothing new happens until the line leaves the cell, if it ever does.
                repeats = cell.grid.steps_to_leave(cell, state, move)
                target = repeats and self._arrive(cell, state + repeats * move)
            if target:
                successors.append((target, code, repeats))
        return None, successors

    def _arrive(self, origin: Cell, state: int) -> int:
        """Corrects the cell number of a state that may have left `origin`."""
        guards = self._guards
        outside = guards ^ (((state | guards) - origin.low) & (origin.high - state) & guards)
        if not outside:
            return state
        key = state & self._field_masks.get(outside, 0)
        if key not in origin.exits:
            changed = self._packing.guarded_by(outside)
            key = state & self._field_masks.setdefault(outside, self._packing.mask_of(changed))
            origin.exits[key] = origin.grid.leave(origin, state, changed)
        change, cell = origin.exits[key]
        if cell is None:
            return DEAD
        is_due = cell.visits + 1 > self._patience * cell.grid.system.size
        return self._refined(cell, state + change) if is_due else state + change

    def _visit(self, state: int) -> int:
        if state == DEAD:
            return DEAD
        cell = self._cells[state & CELL_MASK]
        cell.visits += 1
        return self._refined(cell, state) if cell.visits > self._patience * cell.grid.system.size else state

    def _refined(self, cell: Cell, state: int) -> int:
        """The state in its cell's residual system."""
        if cell.forward is None:
            residual = cell.grid.system.residual(cell.grid.box(cell))
            if not any(residual.verdicts):
                cell.forward = 0, DEAD
            else:
                target, packing = self._locate(residual, state), self._packing
                if target.forward is None:
                    target.visits = -inf
                # A variable that only the residual caps has to be set to that cap.
                caps = target.grid.caps
                kept = packing.mask_of(
                    v for v in residual.cuts if packing.value(v, target.low) != caps.get(v)
                )
                cell.forward = kept, target.low & ~kept | target.number
        return state & cell.forward[0] | cell.forward[1]

    def _locate(self, system: System, state: int) -> Cell:
        if system.key not in self._grids:
            self._grids[system.key] = Grid(system, self._packing, self._cells)
        return self._grids[system.key].locate(state)

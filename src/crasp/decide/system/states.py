"""A system's states as packed integers, for the search and as a `Reader`."""

import sys
from collections.abc import Iterator
from math import inf
from typing import Any

from crasp.budget import Budget
from crasp.decide.system.normalising import Normalised
from crasp.decide.system.packing import REGION_MASK, Packing
from crasp.decide.system.regions import Atlas, Region
from crasp.decide.system.system import System
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.machine.lowering import lower
from crasp.machine.reader import Language, Reader

# The state from which nothing is accepted.
DEAD = 0

# Looking ahead costs a residual system for each move, and may turn a wide region into a line.
_EXPANSIONS_BEFORE_LOOKING_AHEAD = 30

# Visits to a region, for each unit of its system's size, before it gets a residual system: once that
# has paid for itself; nearly always; and always but in huge systems, for readers whose states must merge.
LAZY, EAGER, AT_ONCE = 8, 1 / 300, 1 / 3000

# A next state, reached by a token repeated so many times.
Successor = tuple[Any, int, int]


def reader_of(language: Language, tokens: Tokens, budget: Budget | None = None) -> Reader:
    """A program's reader caps and forgets its sums, so `plus` programs and D_k have finitely many states."""
    if not isinstance(language, Program):
        return language.reader(tokens)
    system = Normalised(lower(language, tokens, budget), budget or Budget(inf, sys.maxsize)).system
    return StateSpace(system, patience=AT_ONCE)


class StateSpace(Reader):
    """Residual systems prune and merge states, but cost about their size.

    So a region gets one only after `patience` times that many visits.
    """

    def __init__(self, system: System, *, patience: float) -> None:
        self._patience = patience
        self._packing = Packing(system)
        self._guards = self._packing.guards
        self._atlases: dict[object, Atlas] = {}
        self._regions: dict[int, Region] = {}
        self._field_masks: dict[int, int] = {}
        zeros = self._packing.pack((variable, 0) for variable in system.cuts)
        self.start = zeros | self._locate(system, zeros).number if any(system.verdicts) else DEAD

    def step(self, state: int, code: int) -> tuple[int, bool]:
        state = self._visit(state)
        if state == DEAD:
            return DEAD, False
        region = self._regions[state & REGION_MASK]
        is_fatal = code in region.atlas.system.fatal
        return DEAD if is_fatal else self._arrive(region, state + region.moves[code]), code in region.accepts

    def settled(self, state: int) -> bool | None:
        if state == DEAD:
            return False
        system = self._regions[state & REGION_MASK].atlas.system
        return True if not (system.cuts or system.wires or system.fatal) and all(system.verdicts) else None

    def expand(self, state: int) -> tuple[int | None, list[Successor]]:
        """A token that ends an accepted word here, or else the successors that a shortest word may need."""
        state = self._visit(state)
        if state == DEAD:
            return None, []
        region = self._regions[state & REGION_MASK]
        if region.accepts:
            return region.accepts[0], []
        region.expansions += 1
        if region.expansions == _EXPANSIONS_BEFORE_LOOKING_AHEAD * region.atlas.system.size:
            region.atlas.drop_hopeless_options(region)
        options, guards, low, high = region.options, self._guards, region.low, region.high
        on_a_line = len(options) == 1 or (len(options) == 2 and not sum(options))
        successors = []
        for move, code in options.items():
            target, repeats = state + move, 1
            if ((target | guards) - low) & (high - target) & guards != guards:
                target = self._arrive(region, target)
                # No other token can do better than that, and with many of them the rest would take long.
                if target and self._regions[target & REGION_MASK].accepts:
                    return None, [(target, code, 1)]
            elif on_a_line:
                # Nothing new happens until the line leaves the region, if it ever does.
                repeats = region.atlas.steps_to_leave(region, state, move)
                target = repeats and self._arrive(region, state + repeats * move)
            if target:
                successors.append((target, code, repeats))
        return None, successors

    def prepare(self, state: Any) -> Iterator[None]:
        """Compiles the regions that `expand` will need, with a pause after each."""
        region = self._regions.get(state & REGION_MASK)
        if region and not (region.accepts or region.expansions or region.forward):
            for move in list(region.options):
                target = self._arrive(region, state + move)
                if target and self._regions[target & REGION_MASK].accepts:
                    return
                yield

    def _arrive(self, origin: Region, state: int) -> int:
        """Corrects the region number of a state that may have left `origin`."""
        guards = self._guards
        outside = guards ^ (((state | guards) - origin.low) & (origin.high - state) & guards)
        if not outside:
            return state
        key = state & self._field_masks.get(outside, 0)
        if key not in origin.exits:
            changed = self._packing.guarded_by(outside)
            key = state & self._field_masks.setdefault(outside, self._packing.mask_of(changed))
            origin.exits[key] = origin.atlas.leave(origin, state, changed)
        change, region = origin.exits[key]
        if region is None:
            return DEAD
        is_due = region.visits + 1 > self._patience * region.atlas.system.size
        return self._refined(region, state + change) if is_due else state + change

    def _visit(self, state: int) -> int:
        if state == DEAD:
            return DEAD
        region = self._regions[state & REGION_MASK]
        region.visits += 1
        return (
            self._refined(region, state)
            if region.visits > self._patience * region.atlas.system.size
            else state
        )

    def _refined(self, region: Region, state: int) -> int:
        """The state in its region's residual system."""
        if region.forward is None:
            residual = region.atlas.system.residual(region.atlas.box(region))
            if not any(residual.verdicts):
                region.forward = 0, DEAD
            else:
                target, packing = self._locate(residual, state), self._packing
                if target.forward is None:
                    target.visits = -inf
                # A variable that only the residual caps has to be set to that cap.
                caps = target.atlas.caps
                kept = packing.mask_of(
                    v for v in residual.cuts if packing.value(v, target.low) != caps.get(v)
                )
                region.forward = kept, target.low & ~kept | target.number
        return state & region.forward[0] | region.forward[1]

    def _locate(self, system: System, state: int) -> Region:
        if system.key not in self._atlases:
            self._atlases[system.key] = Atlas(system, self._packing, self._regions)
        return self._atlases[system.key].locate(state)

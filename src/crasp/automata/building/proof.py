"""Proving that a machine agrees with a table, by finding what each gate can do at each transition.

Nothing is taken from the construction that made the machine, and no pairs of states are searched.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress, repeat
from math import inf
from operator import add

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.building.transitions import as_flags, from_flags, from_members, out_of
from crasp.automata.mealy import OUTSIDE, Mealy
from crasp.budget import Budget
from crasp.machine.gates import Ago, And, AtLeast, IsToken, Machine, Period, Sum

# A conjunction is searched this far back for a `previously` and a negated one that exclude each other.
_MOST_PAIRED = 4


def agree(table: Mealy, original: Mealy) -> bool:
    """Whether a table has the original's label wherever that is inside the domain."""
    if table is original:
        return True

    def successors(pair: tuple[int, int]) -> Iterable[tuple[int, int]]:
        return zip(table.targets[pair[0]], original.targets[pair[1]], strict=True)

    pairs = BreadthFirst((0, 0), successors).nodes
    rows = {(table.accepts[ours], original.accepts[theirs]) for ours, theirs in pairs}
    return all(wanted in (found, OUTSIDE) for row in rows for found, wanted in zip(*row, strict=True))


class Prover:
    """`groups` has the machine's codes for each code of the table."""

    def __init__(self, table: Mealy, groups: list[list[int]], budget: Budget) -> None:
        self._table, self._columns, self._budget = table, list(map(from_members, groups)), budget
        self._targets = list(chain.from_iterable(table.targets))
        self._components = table.components()
        self._everything = (1 << len(self._targets)) - 1
        self._labels = list(chain.from_iterable(table.accepts))
        self._domain = from_flags(label != OUTSIDE for label in self._labels)
        # For a set of transitions, those that can come next; for a modulus, each state's possible remainders.
        self._next: dict[int, int] = {}
        self._clocks: dict[int, list[set[int]]] = {}

    def proves(self, machine: Machine, outputs: Sequence[int]) -> bool:
        """True only if these literals are the table's outputs inside its domain. False proves nothing."""
        possible = self.possibilities(machine)
        for output, literal in enumerate(outputs):
            holding = from_flags(label >> output & 1 for label in self._labels)
            if (possible[literal] & ~holding | possible[literal ^ 1] & holding) & self._domain:
                return False
        return True

    def possibilities(self, machine: Machine) -> list[int]:
        """For each literal, every transition at which some word makes it hold, and maybe more."""
        table, columns, budget = self._table, self._columns, self._budget
        self._possible = possible = [self._everything] * (2 * len(machine.gates))
        # For each gate that is a `previously`, the literal that it looks back for.
        self._triggers: dict[int, int] = {}
        # For a literal, the last few of its conjuncts that are a `previously` or the negation of one.
        self._conjuncts: dict[int, list[int]] = {}

        thresholds: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for index, gate in enumerate(machine.gates):
            budget.check()
            if isinstance(gate, AtLeast) and not gate.before and _trigger(machine, gate) is None:
                thresholds[gate.sum].append((gate.bound, index))
        first_column = self._everything // ((1 << table.width) - 1)
        for index, gate in enumerate(machine.gates):
            budget.check()
            if isinstance(gate, And):
                possible[2 * index] = self._both(index, gate)
                possible[2 * index + 1] = possible[gate.left ^ 1] | possible[gate.right ^ 1]
            elif isinstance(gate, IsToken):
                for literal, mask in enumerate((gate.mask, ~gate.mask), 2 * index):
                    possible[literal] = first_column * from_flags(bool(mask & column) for column in columns)
            elif isinstance(gate, Sum) and index in thresholds:
                self._compare(gate, thresholds[index])
            elif isinstance(gate, AtLeast) and (trigger := _trigger(machine, gate)) is not None:
                self._occur(index, trigger, gate.before)
            elif isinstance(gate, Ago):
                held, failed = possible[gate.literal], possible[gate.literal ^ 1]
                for _ in range(gate.distance):
                    budget.check()
                    # Nothing held before the start, whose transitions are the first ones.
                    held, failed = self._after(held), self._after(failed) | (1 << table.width) - 1
                possible[2 * index : 2 * index + 2] = held, failed
            elif isinstance(gate, Period):
                clocks, wanted = self._clocks_modulo(gate.modulus), {gate.remainder}
                possible[2 * index] = out_of(bytes(wanted <= clock for clock in clocks), table.width)
                possible[2 * index + 1] = out_of(bytes(wanted != clock for clock in clocks), table.width)
        return possible

    def _after(self, transitions: int) -> int:
        if transitions not in self._next:
            self._next[transitions] = self._reached(self._ends(transitions), 0)
        return self._next[transitions]

    def _clocks_modulo(self, modulus: int) -> list[set[int]]:
        def successors(node: tuple[int, int]) -> Iterable[tuple[int, int]]:
            self._budget.check()
            return zip(self._table.targets[node[0]], repeat((node[1] + 1) % modulus))

        if modulus not in self._clocks:
            self._clocks[modulus] = [set() for _ in self._table.targets]
            for state, clock in BreadthFirst((0, 0), successors).nodes:
                self._clocks[modulus][state].add(clock)
        return self._clocks[modulus]

    def _occur(self, index: int, trigger: int, before: bool) -> None:
        """The gate says that `trigger` has held: up to this position, or `before` it."""
        firing, quiet = self._possible[trigger], self._possible[trigger ^ 1]
        seen, unseen = self._reached(self._ends(firing), self._everything), self._reached([0], quiet)
        self._possible[2 * index : 2 * index + 2] = (
            (seen, unseen) if before else (seen | firing, unseen & quiet)
        )
        if before:
            self._triggers[index] = trigger
            self._conjuncts.update({literal: [literal] for literal in (2 * index, 2 * index + 1)})

    def _both(self, index: int, gate: And) -> int:
        """`previously(x) && !previously(y)` needs an x with no y before it, and none from there on."""
        possible = self._possible
        both = possible[gate.left] & possible[gate.right]
        left, right = self._conjuncts.get(gate.left, []), self._conjuncts.get(gate.right, [])
        self._conjuncts[2 * index] = (left + right)[-_MOST_PAIRED:]
        for seen, unseen in chain(*(((x, y), (y, x)) for x in left for y in right)):
            if unseen & 1 and not seen & 1:
                quiet = possible[self._triggers[unseen >> 1] ^ 1]
                firing = possible[self._triggers[seen >> 1]] & possible[unseen] & quiet
                both &= self._reached(self._ends(firing), quiet)
        return both

    def _ends(self, transitions: int) -> Iterable[int]:
        return compress(self._targets, as_flags(transitions))

    def _reached(self, starts: Iterable[int], passable: int) -> int:
        """The transitions out of `starts`, and out of the states to which `passable` ones lead from there."""
        targets, width, is_passable = self._table.targets, self._table.width, as_flags(passable)
        states, is_reached = list(set(starts)), bytearray(len(targets))
        for state in states:
            is_reached[state] = True
        for state in states:
            for target in compress(targets[state], is_passable[state * width : (state + 1) * width]):
                if not is_reached[target]:
                    is_reached[target] = True
                    states.append(target)
        return out_of(is_reached, width)

    def _compare(self, total: Sum, thresholds: list[tuple[int, int]]) -> None:
        """Settles the gates that compare `total` with a bound. Lower bounds on `-total` give upper ones."""
        for sign, is_negated in ((1, True), (-1, False)):
            steps = [0] * len(self._targets)
            for weight, literal in total.steps:
                # A weight that lowers the sum counts wherever it can, and one that raises it where it must.
                where = self._possible[literal] if sign * weight < 0 else ~self._possible[literal ^ 1]
                for transition in compress(range(len(steps)), as_flags(where & self._everything)):
                    steps[transition] += sign * weight
            lows = self._lower_bounds(steps)
            waiting = sorted(range(len(lows)), key=lows.__getitem__, reverse=True)
            below = bytearray(len(lows) // 8 + 1)
            for limit, index in sorted((sign * bound - is_negated, index) for bound, index in thresholds):
                while waiting and lows[waiting[-1]] <= limit:
                    transition = waiting.pop()
                    below[transition >> 3] |= 1 << (transition & 7)
                self._possible[2 * index + is_negated] = int.from_bytes(below, "little")

    def _lower_bounds(self, steps: list[int]) -> list[float]:
        """For each transition, a bound on the sum of `steps` along any path that ends with it."""
        targets, width = self._table.targets, self._table.width
        rows = [steps[start : start + width] for start in range(0, len(steps), width)]
        lows: list[float] = [0] + [inf] * (len(rows) - 1)
        for states in self._components:
            self._budget.check()
            entries = {state: lows[state] for state in states}
            order = [min(states, key=lows.__getitem__)]
            floor = lows[order[0]]
            guesses, is_bound, can_fall = {order[0]: floor}, True, False
            for state in order:
                for target, step in zip(targets[state], rows[state], strict=True):
                    if target in entries:
                        if target not in guesses:
                            guesses[target] = guesses[state] + step
                            order.append(target)
                        is_bound &= guesses[target] <= min(guesses[state] + step, entries[target])
                        can_fall |= step < 0
            for state in states:
                low = lows[state] = guesses[state] if is_bound else -inf if can_fall else floor
                for target, step in zip(targets[state], rows[state], strict=True):
                    if target not in entries and low + step < lows[target]:
                        lows[target] = low + step
        return list(map(add, (low for low in lows for _ in range(width)), steps))


def _trigger(machine: Machine, gate: AtLeast) -> int | None:
    """The literal whose first occurrence `gate` waits for, if that is all that it does."""
    total = machine.gates[gate.sum]
    assert isinstance(total, Sum)
    (weight, literal), *others = total.steps
    return literal if gate.bound == weight == 1 and not others else None

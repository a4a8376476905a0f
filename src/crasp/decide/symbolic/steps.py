"""What each token does to a set of states."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, reduce
from operator import and_, or_
from typing import NamedTuple

from oxidd.bcdd import BCDDFunction as Set
from oxidd.bcdd import BCDDManager
from oxidd.util import BooleanOperator

from crasp.decide.chains import chain_links, operands_of
from crasp.decide.symbolic.layout import Key, Register
from crasp.machine.gates import Ago, And, AtLeast, GuardedAtLeast, IsToken, Machine, Period, Sum

# An integer that depends on the state: where it has each of its values.
Amount = dict[int, Set]


class Move(NamedTuple):
    """One token: where it ends an accepted word, where it overflows a register, and how the rest moves on."""

    accepts: Set
    overflows: Set
    relation: Set
    changed: list[int]


class Steps:
    """The machine must have no readers, and no comparison that multiplies a sum by a condition."""

    def __init__(self, machine: Machine, registers: dict[Key, Register], nodes: int) -> None:
        self._machine, self._registers, self._nodes = machine, registers, nodes
        self._bits = sorted(bit for register in registers.values() for bit in register.bits)
        self._manager = manager = BCDDManager(nodes, min(nodes >> 3, 1 << 22), 1)
        self._variables = [manager.var(variable) for variable in manager.add_vars(2 * len(self._bits))]
        self.true, self.false = manager.true(), manager.false()
        self._as_current = Set.make_substitution((bit + 1, self._variables[bit]) for bit in self._bits)
        self._at_least, self._adds = cache(self._at_least), cache(self._adds)  # type: ignore[method-assign]
        self.start = self._all(self._is(register, 0) for register in registers.values())
        links = chain_links(machine)
        self._gates = [(index, gate) for index, gate in enumerate(machine.gates) if 2 * index not in links]
        self._operands = {
            index: operands_of(gate, links) for index, gate in self._gates if isinstance(gate, And)
        }
        moves = [self._move(code) for code in range(len(machine.tokens))]
        hopeful = self._hopeful_states(moves)
        self.moves = [move._replace(relation=move.relation & self._as_next(hopeful, move)) for move in moves]
        self._cubes = [self._all(self._variables[bit] for bit in move.changed) for move in self.moves]

    def after(self, states: Set, code: int) -> Set:
        """The states that the token leads to, without those from which nothing is accepted."""
        self._tidy()
        moved = states.apply_exists(BooleanOperator.AND, self.moves[code].relation, self._cubes[code])
        return moved.substitute(self._as_current)

    def before(self, states: Set, code: int) -> Set:
        move = self.moves[code]
        following = self._all(self._variables[bit + 1] for bit in move.changed)
        return self._as_next(states, move).apply_exists(BooleanOperator.AND, move.relation, following)

    def _as_next(self, states: Set, move: Move) -> Set:
        return states.substitute(
            Set.make_substitution((bit, self._variables[bit + 1]) for bit in move.changed)
        )

    def _tidy(self) -> None:
        if self._manager.approx_num_inner_nodes() > self._nodes // 2:
            self._manager.gc()

    def _all(self, sets: Iterable[Set]) -> Set:
        """Joining from the last variable up is linear, where from the first it would rebuild all for each."""
        return reduce(and_, sorted(sets, key=lambda states: -(states.node_level() or 0)), self.true)

    def _hopeful_states(self, moves: list[Move]) -> Set:
        """The sums that never fall must not be past the values that they have in some accepting state."""
        rising = [register for register in self._registers.values() if register.direction > 0]
        kept = {bit for register in rising for bit in register.bits}
        others = self._all(self._variables[bit] for bit in self._bits if bit not in kept)
        ends = reduce(or_, (move.accepts.exists(others) for move in moves))
        orders = []
        for register in rising:
            is_below = self.true
            for bit in register.bits:
                now, then = self._variables[bit : bit + 2]
                is_below = now.equiv(then).ite(is_below, now)
            orders.append(is_below)
        current = self._all(self._variables[bit] for bit in sorted(kept))
        return ends.apply_exists(BooleanOperator.AND, self._all(orders), current).substitute(self._as_current)

    def _move(self, code: int) -> Move:
        self._tidy()
        holds: dict[int, Set] = {}
        amounts: dict[int, Amount] = {}
        for index, gate in self._gates:
            match gate:
                case IsToken(mask):
                    truth = self.true if mask >> code & 1 else self.false
                case And():
                    truth = self._all(map(holds.__getitem__, self._operands[index]))
                case Sum(steps):
                    amounts[index] = self._total((weight, holds[literal]) for weight, literal in steps)
                    continue
                case AtLeast(source, bound, is_before):
                    truth, register = self.false, self._registers[source, 0]
                    for added, where in ({0: self.true} if is_before else amounts[source]).items():
                        truth |= where & self._at_least(register, bound - added)
                case GuardedAtLeast(summands, bound):
                    values = self._total((weight, holds[guard]) for weight, guard, _ in summands)
                    truth = reduce(
                        or_, (where for value, where in values.items() if value >= bound), self.false
                    )
                case Ago(literal, distance):
                    truth = self._variables[self._registers[literal, distance].bits[0]]
                case Period(modulus, remainder):
                    register = self._registers[index, 0]
                    truth, wraps = self._is(register, remainder), self._is(register, modulus - 1)
                    amounts[index] = {1: ~wraps, 1 - modulus: wraps}
            holds[2 * index], holds[2 * index + 1] = truth, ~truth
        overflows, parts = self.false, []
        changed: list[int] = []
        for (source, back), register in self._registers.items():
            if back:
                incoming = (
                    self._variables[self._registers[source, back - 1].bits[0]] if back > 1 else holds[source]
                )
                parts.append(self._variables[register.bits[0] + 1].equiv(incoming))
            elif any(amounts[source]):
                parts.append(reduce(or_, (x & self._adds(register, n) for n, x in amounts[source].items())))
                for added, where in () if register.direction else amounts[source].items():
                    overflows |= where & ~self._stays_inside(register, added)
            else:
                continue
            changed += reversed(register.bits)
        return Move(holds[self._machine.output], overflows, self._all(parts), changed)

    def _total(self, steps: Iterable[tuple[int, Set]]) -> Amount:
        amount = {0: self.true}
        for weight, condition in steps:
            if condition.satisfiable():
                split: defaultdict[int, Set] = defaultdict(lambda: self.false)
                for value, where in amount.items():
                    split[value + weight] |= where & condition
                    split[value] |= where & ~condition
                amount = {value: where for value, where in split.items() if where.satisfiable()}
        return amount

    def _at_least(self, register: Register, value: int) -> Set:
        if not register.low < value <= register.high:
            return self.true if value <= register.low else self.false
        reached = self.true
        for place, bit in enumerate(register.bits):
            variable = self._variables[bit]
            reached = variable & reached if value - register.low >> place & 1 else variable | reached
        return reached

    def _is(self, register: Register, value: int, *, is_next: bool = False) -> Set:
        bits = (
            (self._variables[bit + is_next], value - register.low >> place & 1)
            for place, bit in enumerate(register.bits)
        )
        return reduce(and_, (variable if is_set else ~variable for variable, is_set in bits))

    def _stays_inside(self, register: Register, added: int) -> Set:
        return self._at_least(register, register.low - added) & ~self._at_least(
            register, register.high + 1 - added
        )

    def _adds(self, register: Register, added: int) -> Set:
        """The relation between a register's value and that value plus a constant."""
        relation, carry = self.true, self.false
        for place, bit in enumerate(register.bits):
            now, then = self._variables[bit : bit + 2]
            is_set = added >> place & 1
            relation &= then.equiv(now ^ (~carry if is_set else carry))
            carry = now | carry if is_set else now & carry
        end = register.high if register.direction > 0 else register.low
        past = self._is(register, end, is_next=True) if register.direction else self.false
        return self._stays_inside(register, added).ite(relation, past)

"""Rewriting a machine by what each token does, which makes many equal parts identical."""

import operator
from collections import Counter
from math import gcd

from crasp.budget import Budget
from crasp.decide.system.diagrams import Diagram, Diagrams, Test, weight
from crasp.decide.system.system import Effect, System, Wire
from crasp.errors import LimitError
from crasp.machine.circuit import Circuit
from crasp.machine.gates import (
    Ago,
    And,
    AtLeast,
    GuardedAtLeast,
    IsToken,
    Machine,
    Period,
    Reads,
    Sum,
    inputs_of,
    moved,
)
from crasp.machine.reader import Reader

# Past these a diagram gets a wire, which bounds the cost of each gate and the depth of recursion.
_MOST_WORK = 2000
_DEEPEST = 100
_HEAVIEST_INLINED_STEP = 10
_MOST_STEP_VALUES = 32
# A reader with more states is searched faster as it is.
_MOST_TABLE_STATES = 1000
# One step of a system with fewer parts is too short to look at the clock.
_LARGE_SYSTEM = 500

# One entry for each token.
Truth = tuple[Diagram, ...]
Steps = tuple[tuple[Diagram, ...], ...]


class Normalised:
    """A machine as a `System`, and as a smaller machine in which gates proved equal are merged."""

    def __init__(self, machine: Machine, budget: Budget) -> None:
        self._machine, self._budget = machine, budget
        self._codes = range(len(machine.tokens))
        self._diagrams = Diagrams()
        self._variables = 0
        self._effects: list[Effect] = []
        self._wires: dict[Wire, int] = {}
        self._counters: dict[Steps, int] = {}
        self._delayed: dict[Truth, Truth] = {}
        self._clocks: dict[int, int] = {}
        self._truths: dict[int, Truth] = {}
        # For each sum gate: a factor, a variable, its steps, and whether it never falls.
        self._sums: dict[int, tuple[int, int, Steps, bool]] = {}
        links = _chain_links(machine)
        for index, gate in budget.paced(enumerate(machine.gates)):
            if 2 * index in links:
                continue
            match gate:
                case Sum(steps):
                    self._sums[index] = self._counter(steps)
                    continue
                case IsToken(mask):
                    truth: Truth = tuple([mask >> code & 1 for code in self._codes])
                case And():
                    truth = self._conjunction(gate, links)
                case AtLeast(total, bound, before):
                    truth = self._at_least(total, bound, before)
                case GuardedAtLeast(summands, bound):
                    truth = tuple(self._guarded(summands, bound, code) for code in budget.paced(self._codes))
                case Ago(literal, distance):
                    truth = self._ago(self._truth(literal), distance)
                case Period(modulus, remainder):
                    truth = self._period(modulus, remainder)
                case Reads(reader):
                    truth = self._table(reader)
            self._truths[2 * index] = truth
        wires = {variable: wire for wire, variable in self._wires.items()}
        is_large = len(self._effects) + len(wires) + len(machine.tokens) > _LARGE_SYSTEM
        verdicts, paced = self._truth(machine.output), budget.paced if is_large else iter
        self.system = System(self._diagrams, verdicts, self._effects, wires, paced=paced)

    def merged(self) -> tuple[Machine, set[int]]:
        """An equivalent machine, and its sum gates that move in one direction only."""
        circuit = Circuit(self._machine.tokens)
        known: dict[Truth, int] = {}
        literals: dict[int, int] = {}
        sums: dict[int, tuple[int, int | None]] = {}
        one_way = set()
        for index, gate in self._budget.paced(enumerate(self._machine.gates)):
            if isinstance(gate, Sum):
                sums[index] = circuit.sum((w, moved(literal, literals)) for w, literal in gate.steps)
                one_way.update([sums[index][1]] if self._sums[index][3] else [])
                continue
            truth = self._truths.get(2 * index)
            if truth is None:
                literals[index] = circuit.copy(gate, literals, sums)
            elif all(isinstance(value, int) for value in truth):
                literals[index] = circuit.among(sum(1 << code for code in self._codes if truth[code]))
            else:
                if truth not in known:
                    known[truth] = circuit.copy(gate, literals, sums)
                    known[self._truth(2 * index + 1)] = known[truth] ^ 1
                literals[index] = known[truth]
        output = moved(self._machine.output, literals)
        places = circuit.needed_by(output)
        return circuit.machine(output), {place for place, index in enumerate(places) if index in one_way}

    def _truth(self, literal: int) -> Truth:
        if literal not in self._truths:
            self._budget.check()
            self._truths[literal] = tuple(map(self._diagrams.negation, self._truths[literal ^ 1]))
        return self._truths[literal]

    def _new_variable(self) -> int:
        self._variables += 1
        return self._variables - 1

    def _wire_reaches(self, wire: Wire, bound: int) -> Diagram:
        if wire not in self._wires:
            self._wires[wire] = self._new_variable()
        return self._diagrams.test(self._wires[wire], (bound,), (0, 1))

    def _conjunction(self, gate: And, links: dict[int, And]) -> Truth:
        """Joins a chain's operands in pairs: one at a time would rebuild the growing diagram for each."""
        truths, pending = [], [gate.right, gate.left]
        while pending:
            literal = pending.pop()
            if literal in links:
                pending += sorted((links[literal].left, links[literal].right), key=links.__contains__)
            else:
                truths.append(self._truth(literal))
        while len(truths) > 1:
            pairs = self._budget.paced(zip(truths[::2], truths[1::2], strict=False))
            truths = [tuple(map(self._both, *pair)) for pair in pairs] + truths[len(truths) // 2 * 2 :]
        return truths[0]

    def _both(self, left: Diagram, right: Diagram) -> Diagram:
        if type(left) is not Test or type(right) is not Test:
            return left and right if type(left) is not Test else right and left
        while not _fit_together(left, right):
            left, right = sorted((left, right), key=weight)
            right = self._wire_reaches(((right, None),), 1)
        return self._diagrams.both(left, right)

    def _counter(self, weighted: tuple[tuple[int, int], ...]) -> tuple[int, int, Steps, bool]:
        combine = self._diagrams.combine
        by_token: list[list[Diagram]] = [[] for _ in self._codes]
        for factor, literal in self._budget.paced(weighted):
            for parts, truth in zip(by_token, self._truth(literal), strict=True):
                if truth:
                    part = truth if factor == 1 else combine(operator.mul, truth, factor)
                    if parts and _fit_together(parts[-1], part):
                        part = combine(operator.add, parts.pop(), part)
                    parts += [part] if part else []
        leaves = [
            leaf for parts in by_token for part in parts for leaf in self._diagrams.leaves(part) if leaf
        ]
        factor = gcd(*leaves) * (1 if leaves[0] > 0 else -1) if leaves else 0
        steps = tuple(
            tuple(parts if factor == 1 else [combine(operator.floordiv, part, factor) for part in parts])
            for parts in by_token
        )
        if steps not in self._counters:
            variable = self._counters[steps] = self._new_variable()
            self._effects += [Effect(variable, code, part) for code in self._codes for part in steps[code]]
        return factor, self._counters[steps], steps, all(leaf * factor > 0 for leaf in leaves)

    def _at_least(self, total: int, bound: int, before: bool) -> Truth:
        factor, variable, steps, never_falls = self._sums[total]
        if not factor:
            return (int(bound <= 0),) * len(self._codes)
        threshold = -((-bound if factor > 0 else bound - 1) // abs(factor))
        by_step = {
            parts: self._reaches(variable, () if before else parts, threshold, never_falls)
            for parts in set(steps)
        }
        truth = tuple([by_step[parts] for parts in steps])
        return truth if factor > 0 else tuple(map(self._diagrams.negation, truth))

    def _reaches(self, variable: int, parts: tuple[Diagram, ...], bound: int, never_falls: bool) -> Diagram:
        """Whether the variable's old value plus `parts` is at least `bound`."""
        diagrams = self._diagrams
        values = {0}
        for part in parts:
            values = {value + leaf for value in values for leaf in diagrams.leaves(part)}
            if len(values) > _MOST_STEP_VALUES:
                break
        wire: Wire = tuple((part, None) for part in parts)
        if len(values) > _MOST_STEP_VALUES:
            amounts = [sum(end(diagrams.leaves(part)) for part in parts) for end in (max, min)]
            enough = [self._wire_reaches((*wire, (1, variable)), bound)]
        else:
            amounts = sorted(values, reverse=True)
            if len(parts) == 1 and weight(parts[0]) <= _HEAVIEST_INLINED_STEP:
                enough = [diagrams.combine(operator.ge, parts[0], amount) for amount in amounts[:-1]]
            else:
                enough = [self._wire_reaches(wire, amount) for amount in amounts[:-1]]
        cuts, cases = [bound - amount for amount in amounts], [0, *enough, 1]
        while never_falls and cuts and cuts[0] <= 0:
            del cuts[0], cases[0]
        if all(not isinstance(case, Test) or case.variable < variable for case in cases):
            return diagrams.test(variable, cuts, cases)
        # A wire is tested before the variable. Each case implies the next, so they are joined by `or`.
        misses = diagrams.negation(cases[0])
        for cut, case in zip(cuts, cases[1:], strict=True):
            hit = diagrams.both(diagrams.test(variable, (cut,), (0, 1)), case)
            misses = diagrams.both(misses, diagrams.negation(hit))
        return diagrams.negation(misses)

    def _guarded(self, summands: tuple[tuple[int, int, int | None], ...], bound: int, code: int) -> Diagram:
        wire: list[tuple[Diagram, int | None]] = []
        for scale, guard, total in summands:
            variable, holds = None, self._truth(guard)[code]
            if total is not None:
                factor, variable, steps, _ = self._sums[total]
                scale *= factor
                for part in steps[code]:
                    step = self._diagrams.combine(operator.mul, holds, part)
                    wire.append((self._diagrams.combine(operator.mul, step, scale), None))
            wire.append((self._diagrams.combine(operator.mul, holds, scale), variable))
        return self._wire_reaches(tuple(summand for summand in wire if summand[0]), bound)

    def _ago(self, truth: Truth, distance: int) -> Truth:
        """A shift register, one variable for each position back. Nested delays share its stages."""
        for _ in self._budget.paced(range(distance)):
            if truth not in self._delayed:
                variable = self._new_variable()
                held = self._diagrams.test(variable, (1,), (0, 1))
                changes = (self._diagrams.combine(operator.sub, incoming, held) for incoming in truth)
                self._effects += [Effect(variable, code, change) for code, change in enumerate(changes)]
                self._delayed[truth] = (held,) * len(self._codes)
            truth = self._delayed[truth]
        return truth

    def _period(self, modulus: int, remainder: int) -> Truth:
        if modulus not in self._clocks:
            variable = self._clocks[modulus] = self._new_variable()
            tick = self._diagrams.test(variable, (modulus - 1,), (1, 1 - modulus))
            self._effects += [Effect(variable, code, tick) for code in self._codes]
        cases = (int(remainder == 0), 1, int(remainder == modulus - 1))
        holds = self._diagrams.test(self._clocks[modulus], (remainder, remainder + 1), cases)
        return (holds,) * len(self._codes)

    def _table(self, reader: Reader) -> Truth:
        """A finite reader's state as one variable, which each token moves to the next state's number."""
        states, numbers = [reader.start], {reader.start: 0}
        moves: list[list[int]] = [[] for _ in self._codes]
        verdicts: list[list[int]] = [[] for _ in self._codes]
        for number, state in self._budget.paced(enumerate(states)):
            if number > _MOST_TABLE_STATES:
                raise LimitError(f"a reader has more than {_MOST_TABLE_STATES:,} states")
            for code in self._codes:
                target, verdict = reader.step(state, code)
                if numbers.setdefault(target, len(states)) == len(states):
                    states.append(target)
                moves[code].append(numbers[target] - number)
                verdicts[code].append(int(verdict))
        variable, cuts = self._new_variable(), range(1, len(states))
        self._effects += [
            Effect(variable, code, self._diagrams.test(variable, cuts, moves[code])) for code in self._codes
        ]
        return tuple(self._diagrams.test(variable, cuts, row) for row in verdicts)


def _chain_links(machine: Machine) -> dict[int, And]:
    """The conjunctions that only one other conjunction reads, by their literal."""
    uses = Counter(index for gate in machine.gates for index in inputs_of(gate))
    operands = (x for gate in machine.gates if isinstance(gate, And) for x in (gate.left, gate.right))
    return {
        literal: gate
        for literal in operands
        if not literal & 1
        and uses[literal >> 1] == 1
        and isinstance(gate := machine.gates[literal >> 1], And)
    }


def _fit_together(left: Diagram, right: Diagram) -> bool:
    if type(left) is not Test or type(right) is not Test:
        return True
    return left.weight * right.weight <= _MOST_WORK and left.depth + right.depth <= _DEEPEST

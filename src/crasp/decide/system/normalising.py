"""Rewriting a machine by what each token does, which makes many equal parts identical."""

import operator
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from itertools import chain, compress, islice
from math import gcd
from typing import Any

from crasp.budget import Budget
from crasp.decide.chains import chain_links, operands_of
from crasp.decide.finding import Engine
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

_DIGITS = bytes.maketrans(b"01", b"\0\1")

# One entry for each token.
Truth = tuple[Diagram, ...]
Steps = tuple[tuple[Diagram, ...], ...]


class Normalised:
    """A machine as a `System`, and as a smaller machine in which gates proved equal are merged.

    The work is done when the system is first needed, or else bit by bit through `work`.
    """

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
        self._system: System | None = None
        self.work = self._work()

    @property
    def is_ready(self) -> bool:
        return self._system is not None

    @property
    def system(self) -> System:
        deque(self.work, maxlen=0)
        assert self._system
        return self._system

    def _work(self) -> Engine:
        machine, budget = self._machine, self._budget
        links = chain_links(machine)
        for index, gate in budget.paced(enumerate(machine.gates)):
            if 2 * index in links:
                continue
            yield False
            match gate:
                case Sum(steps):
                    self._sums[index] = self._counter(steps)
                    continue
                case IsToken(mask):
                    truth: Truth = tuple(f"{mask:0{len(self._codes)}b}"[::-1].encode().translate(_DIGITS))
                case And():
                    truth = yield from self._conjunction(gate, links)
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
        verdicts, paced = self._truth(machine.output), partial(_in_batches, budget) if is_large else iter
        self._system = System(self._diagrams, verdicts, self._effects, wires, paced=paced)

    def merged(self) -> tuple[Machine, dict[int, int]]:
        """An equivalent machine, and the direction, 1 or −1, of each sum gate that moves one way only."""
        deque(self.work, maxlen=0)
        circuit = Circuit(self._machine.tokens)
        known: dict[Truth, int] = {}
        literals: dict[int, int] = {}
        sums: dict[int, tuple[int, int | None]] = {}
        one_way: dict[int | None, int] = {}
        for index, gate in self._budget.paced(enumerate(self._machine.gates)):
            if isinstance(gate, Sum):
                sums[index] = circuit.sum([(w, moved(literal, literals)) for w, literal in gate.steps])
                if self._sums[index][3]:
                    one_way[sums[index][1]] = 1 if sums[index][0] * self._sums[index][0] >= 0 else -1
                continue
            truth = self._truths.get(2 * index)
            if truth is None:
                literals[index] = circuit.copy(gate, literals, sums)
            elif Test not in map(type, truth):
                literals[index] = circuit.among(sum(1 << code for code in self._codes if truth[code]))
            else:
                if truth not in known:
                    known[truth] = circuit.copy(gate, literals, sums)
                    known[self._truth(2 * index + 1)] = known[truth] ^ 1
                literals[index] = known[truth]
        output = moved(self._machine.output, literals)
        places = circuit.needed_by(output)
        return circuit.machine(output), {place: one_way[x] for place, x in enumerate(places) if x in one_way}

    def _truth(self, literal: int) -> Truth:
        if literal not in self._truths:
            self._budget.check()
            self._truths[literal] = _by_token(self._diagrams.negation, self._truths[literal ^ 1])
        return self._truths[literal]

    def _new_variable(self) -> int:
        self._variables += 1
        return self._variables - 1

    def _wire_reaches(self, wire: Wire, bound: int) -> Diagram:
        if wire not in self._wires:
            self._wires[wire] = self._new_variable()
        return self._diagrams.test(self._wires[wire], (bound,), (0, 1))

    def _conjunction(self, gate: And, links: dict[int, And]) -> Generator[bool, None, Truth]:
        """Joins a chain's operands in pairs: one at a time would rebuild the growing diagram for each."""
        truths = deque[Truth]()
        for literal in operands_of(gate, links):
            yield False
            truths.append(self._truth(literal))
        while len(truths) > 1:
            odd_one = [truths.pop()] if len(truths) % 2 else []
            for _ in self._budget.paced(range(len(truths) // 2)):
                yield False
                truths.append(_by_token(self._both, truths.popleft(), truths.popleft()))
            truths += odd_one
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
        by_token: defaultdict[int, list[Diagram]] = defaultdict(list)
        for factor, literal in self._budget.paced(weighted):
            truth = self._truth(literal)
            for code in compress(self._codes, truth):
                parts = by_token[code]
                part = truth[code] if factor == 1 else combine(operator.mul, truth[code], factor)
                if parts and _fit_together(parts[-1], part):
                    part = combine(operator.add, parts.pop(), part)
                parts += [part] if part else []
        moving = sorted(by_token)
        leaves = [x for code in moving for part in by_token[code] for x in self._diagrams.leaves(part) if x]
        factor = gcd(*leaves) * (1 if leaves[0] > 0 else -1) if leaves else 0
        scaled: list[tuple[Diagram, ...]] = [()] * len(self._codes)
        for code in moving:
            scaled[code] = tuple(
                x if factor == 1 else combine(operator.floordiv, x, factor) for x in by_token[code]
            )
        steps = tuple(scaled)
        if steps not in self._counters:
            variable = self._counters[steps] = self._new_variable()
            self._effects += [Effect(variable, code, part) for code in moving for part in steps[code]]
        return factor, self._counters[steps], steps, all(leaf * factor > 0 for leaf in leaves)

    def _at_least(self, total: int, bound: int, before: bool) -> Truth:
        factor, variable, steps, never_falls = self._sums[total]
        if not factor:
            return (int(bound <= 0),) * len(self._codes)
        threshold = -((-bound if factor > 0 else bound - 1) // abs(factor))

        def reaches(parts: tuple[Diagram, ...]) -> Diagram:
            holds = self._reaches(variable, () if before else parts, threshold, never_falls)
            return holds if factor > 0 else self._diagrams.negation(holds)

        return tuple(map({parts: reaches(parts) for parts in dict.fromkeys(steps)}.__getitem__, steps))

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


def _in_batches(budget: Budget, items: Iterable[Any]) -> Iterator[Any]:
    """Like `Budget.paced`, for items so cheap that a check for each would add half to their cost."""
    rest = iter(items)
    return chain.from_iterable(budget.paced(iter(lambda: list(islice(rest, 32)), [])))


def _by_token(function: Callable[..., Diagram], *arguments: tuple[Any, ...]) -> Truth:
    """The function's value for each token. Among many tokens most have the same arguments."""
    if len(arguments[0]) <= 8:
        return tuple(map(function, *arguments))
    rows = list(zip(*arguments, strict=True))
    values = {row: function(*row) for row in dict.fromkeys(rows)}
    return tuple(map(values.__getitem__, rows))


def _fit_together(left: Diagram, right: Diagram) -> bool:
    if type(left) is not Test or type(right) is not Test:
        return True
    return left.weight * right.weight <= _MOST_WORK and left.depth + right.depth <= _DEEPEST

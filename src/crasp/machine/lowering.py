"""From formulas and other inputs to gates."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from crasp.budget import Budget
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens
from crasp.logic.desugar import MAX_CASE_SUMMANDS, is_extreme, split_cases, split_extremes
from crasp.logic.formula import Formula, Node, Op, Term, checked_constant, walk
from crasp.logic.linear import Linear, difference, linear_form
from crasp.logic.program import Program
from crasp.logic.thresholds import thresholds_of
from crasp.machine.circuit import Circuit
from crasp.machine.gates import ALWAYS, NEVER, Ago, GuardedAtLeast, Machine, Period, Reads
from crasp.machine.reader import Language

MAX_GUARDED_SUMMANDS = 200_000

# Plain thresholds suit every engine, but n conditionals can split into 2^n of them.
_MOST_SPLIT_SUMMANDS = 400
# One chain of `min` or `max` against another splits into a square of cases, but a sum of them into more.
_SUMMANDS_PER_PAIR_OF_EXTREMES = 4
# So many take a few seconds, after which a circuit treats them as any other conditionals.
_MOST_EXTREMES_WORK = 300_000
# Looking at the clock costs a tenth as much as a connective.
_NODES_A_CHECK = 8
# Looking a member up in its enumeration takes as long as a call.
_COMPARE, _COUNT, _AND, _OR, _NOT = Op.COMPARE, Op.COUNT, Op.AND, Op.OR, Op.NOT


def lower(language: Language, tokens: Tokens, budget: Budget | None = None) -> Machine:
    lowering = Lowering(tokens, budget)
    return lowering.machine(lowering.add(language))


class Lowering(Circuit):
    """A circuit that takes whole inputs. Those added to one circuit share their common parts."""

    def __init__(self, tokens: Tokens, budget: Budget | None = None) -> None:
        super().__init__(tokens)
        self._budget = budget
        self._codes = {token: code for code, token in enumerate(tokens)}
        self._literals: dict[Node, int] = {}
        self._guarded_summands = self._extremes_work = 0
        # The comparisons without conditionals.
        self._plain: dict[Node, Linear] = {}
        self._without_extremes: dict[Node, Formula] = {}

    def add(self, language: Language) -> int:
        if isinstance(language, Program):
            return self.literal(language.output)
        return 2 * self.place(Reads, language.reader(self.tokens))

    def literal(self, formula: Formula) -> int:
        literals, budget = self._literals, self._budget
        for node in walk(formula, children=self._operands, skip=literals):
            if budget and not len(literals) % _NODES_A_CHECK:
                budget.check()
            # A term is lowered by the comparison that reads it; its entry only marks it as visited.
            literals[node] = self._lower(node) if isinstance(node, Formula) else NEVER
        return literals[formula]

    def _operands(self, node: Node) -> Sequence[Node]:
        """What must be lowered first.

        A comparison with `min` or `max` stands for its split form, so no condition is lowered.
        """
        if node.op is not _COMPARE:
            return node.args
        form = difference(cast(Formula, node))
        counted = [atom.args[0] for atom in form.weights if atom.op is _COUNT]
        if len(counted) == len(form.weights):
            self._plain[node] = form
            return counted
        if self._extremes_work > _MOST_EXTREMES_WORK or not any(map(is_extreme, form.weights)):
            return node.args
        atoms = [atom for side in node.args for atom in linear_form(side).weights if is_extreme(atom)]
        extremes = sum(1 for _ in walk(*atoms, children=_inner_extremes))
        most = min(_SUMMANDS_PER_PAIR_OF_EXTREMES * (extremes + 2) ** 2, MAX_CASE_SUMMANDS)
        try:
            split = self._without_extremes[node] = split_extremes(cast(Formula, node), max_summands=most)
        except LimitError:
            self._extremes_work += extremes + most
            return node.args
        self._extremes_work += sum(1 for _ in walk(split, children=_connected)) + extremes
        return (split,)

    def _lower(self, node: Formula) -> int:
        op, literals = node.op, self._literals
        if op is _COMPARE:
            return self._compare(node)
        operand = literals[node.args[0]] if node.args else NEVER
        if op is _AND:
            return self.both(operand, literals[node.args[1]])
        if op is _OR:
            return self.either(operand, literals[node.args[1]])
        if op is _NOT:
            return operand ^ 1
        match op:
            case Op.TOKEN:
                return self.among(1 << self._codes[node.value])
            case Op.PREVIOUSLY:
                return self.at_least(*self.sum([(1, operand)]), 1, before=True)
            case Op.HISTORICALLY:
                return self.at_least(*self.sum([(1, operand ^ 1)]), 1) ^ 1
            case Op.AGO:
                return self._ago(operand, node.value)
            case Op.PERIOD:
                return ALWAYS if node.value[0] == 1 else 2 * self.place(Period, *node.value)
        return ALWAYS if node.value else NEVER

    def _ago(self, literal: int, distance: int) -> int:
        """What only the position decides needs no memory: it is asked of the later position."""
        gate = self.gates[literal >> 1]
        if not distance or literal == NEVER:
            return literal
        if isinstance(gate, Period):
            later = self.place(Period, gate.modulus, (gate.remainder + distance) % gate.modulus)
            literal = 2 * later + (literal & 1)
        elif literal != ALWAYS:
            return 2 * self.place(Ago, literal, distance)
        return self.both(literal, self.at_least(*self.sum([(1, ALWAYS)]), distance + 1))

    def _compare(self, comparison: Formula) -> int:
        reaches: Callable[[int], int]
        if comparison in self._without_extremes:
            return self._literals[self._without_extremes[comparison]]
        if form := self._plain.pop(comparison, None):
            steps = [(weight, self._literals[atom.args[0]]) for atom, weight in form.weights.items()]
            reaches = partial(self.at_least, *self.sum(steps))
        else:
            form = difference(comparison)
            try:
                return self.literal(split_cases(comparison, max_summands=_MOST_SPLIT_SUMMANDS))
            except LimitError:
                reaches = partial(self._guarded_at_least, self._guarded(form))
        low, high = thresholds_of(comparison.value, -form.constant)
        at_least = ALWAYS if low is None else reaches(low)
        return at_least if high is None else self.both(at_least, reaches(high) ^ 1)

    def _guarded_at_least(self, summands: tuple[tuple[int, int, int | None], ...], bound: int) -> int:
        return 2 * self.place(GuardedAtLeast, summands, bound)

    def _guarded(self, form: Linear) -> tuple[tuple[int, int, int | None], ...]:
        """The form's atoms as summands, each guarded by the conditions on the way to it."""
        summands: defaultdict[tuple[int, int | None], int] = defaultdict(int)
        pending: list[tuple[int, int, Term]] = [(w, ALWAYS, atom) for atom, w in form.weights.items()]
        while pending:
            weight, guard, atom = pending.pop()
            checked_constant(weight)
            self._guarded_summands += 1
            if self._guarded_summands > MAX_GUARDED_SUMMANDS:
                raise LimitError(f"nested conditionals pass the limit of {MAX_GUARDED_SUMMANDS:,} summands")
            operand = self._literals[atom.args[0]]
            if atom.op is Op.COUNT:
                factor, total = self.sum([(1, operand)])
                summands[guard, total] += weight * factor
                continue
            for branch, condition in zip(atom.args[1:], (operand, operand ^ 1), strict=True):
                inner, inner_guard = linear_form(branch), self.both(guard, condition)
                summands[inner_guard, None] += weight * inner.constant
                pending += [(weight * factor, inner_guard, part) for part, factor in inner.weights.items()]
        return tuple(
            (weight, guard, total) for (guard, total), weight in summands.items() if weight and guard
        )


def _inner_extremes(term: Term) -> list[Term]:
    return [atom for branch in term.args[1:] for atom in linear_form(branch).weights if is_extreme(atom)]


def _connected(formula: Formula) -> tuple[Node, ...]:
    return () if formula.op is Op.COMPARE else formula.args

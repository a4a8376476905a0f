"""What a subformula could be replaced by, and what that would do on a sample."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from math import inf

import numpy as np

from crasp.budget import Budget
from crasp.enumeration.classes import ProgramClass
from crasp.learner.parts import Part, Parts
from crasp.learner.sample import Sample
from crasp.learner.spelling import size_of
from crasp.learner.tape import Tape, form_of, operands
from crasp.logic.connectives import fold
from crasp.logic.formula import FALSE, TRUE, Formula, Op, walk

THOROUGH_POOL = 500
MEASURED_PER_SUBFORMULA = 4

_STEPS_PER_SUBFORMULA = 500
_NEAR_SUBFORMULAS = 12
_CONNECTIVES = (Op.NOT, Op.AND, Op.OR)


def replaced(formula: Formula, old: Formula, new: Formula) -> Formula:
    """With constants folded. Unlike in `substituted`, what only turns into `old` on the way stays."""
    images = {old: new}
    for node in walk(formula, skip=images):
        images[node] = fold(node.with_args(images[arg] for arg in node.args))
    return images[formula]


class Context:
    """A formula's subformulas on a sample, and the effect of changing the truth of one.

    A change that still shows past `horizon` counting operators is taken to make endless mistakes.
    """

    def __init__(
        self, formula: Formula, sample: Sample, horizon: float = inf, given: Mapping[Formula, int] = {}
    ) -> None:
        self.formula = formula
        self.sample = sample
        self.horizon = horizon
        self.truths = sample.tape.truths(formula, given)
        self.mistakes = sample.mistakes(self.truths[formula]).bit_count()
        self._operands = {node: operands(node) for node in self.truths}

    def moved(self, formula: Formula, sample: Sample) -> "Context":
        """The context of a similar formula."""
        if sample is not self.sample:
            return Context(formula, sample, self.horizon)
        return self if formula is self.formula else Context(formula, sample, self.horizon, self.truths)

    def truth_of(self, other: Formula) -> int:
        """The truth of a small formula over the subformulas."""
        truths = ChainMap({}, self.truths)
        for node in walk(other, children=operands, skip=self.truths):
            truths[node] = self.sample.tape.apply(node, [truths[operand] for operand in operands(node)])
        return truths[other]

    def above(self, node: Formula) -> dict[Formula, int]:
        """What reads the subformula, lowest first, each with the counting operators on the way to it."""
        levels = {node: 0}
        for other, below in self._operands.items():
            if not levels.keys().isdisjoint(below):
                nearest = min(levels[operand] for operand in below if operand in levels)
                levels[other] = nearest + (other.op not in _CONNECTIVES)
        del levels[node]
        return levels

    def mistakes_with(self, node: Formula, truth: int, above: dict[Formula, int]) -> float:
        truths, changed, apply = self.truths, {node: truth}, self.sample.tape.apply
        for other, level in above.items():
            if changed.keys().isdisjoint(below := self._operands[other]):
                continue
            truth = apply(other, [changed.get(o, truths[o]) for o in below])
            if truth != truths[other]:
                if level > self.horizon:
                    return inf
                changed[other] = truth
        return self.sample.mistakes(changed.get(self.formula, truths[self.formula])).bit_count()

    @cached_property
    def matters(self) -> dict[Formula, int]:
        """For each subformula, roughly the positions at which its truth reaches a label."""
        tape = self.sample.tape
        matters = defaultdict(int, {self.formula: self.sample.labelled})
        for other in reversed(self.truths):
            for place, operand in enumerate(self._operands[other]):
                matters[operand] |= self._passes(other, place, matters[other], tape)
        return matters

    def _passes(self, node: Formula, place: int, matters: int, tape: Tape) -> int:
        match node.op:
            case Op.NOT:
                return matters
            case Op.AND:
                return matters & self.truths[node.args[1 - place]]
            case Op.OR:
                return matters & ~self.truths[node.args[1 - place]]
            case Op.AGO:
                return matters >> int(node.value)
            case Op.HISTORICALLY:
                return tape.everywhere ^ tape.previously(tape.everywhere ^ self.truths[node])
            case Op.PREVIOUSLY:
                return tape.everywhere ^ self.truths[node]
        return tape.everywhere


class Pool:
    """What a subformula may be replaced by: the other subformulas, and `limit` small formulas over them."""

    def __init__(self, context: Context, program_class: ProgramClass, budget: Budget, limit: int) -> None:
        self._parts = parts = Parts(context.sample.tape, program_class, budget)
        parts.grow(limit, [parts.known(node, truth) for node, truth in context.truths.items()])
        self._members = [side for part in parts.found.values() for side in (part, parts.negation(part))]
        self._table = parts.tape.stack([part.truth for part in self._members])
        self._sizes = np.array([part.size for part in self._members])

    def replacements(
        self, node: Formula, context: Context, score: Callable[[float, float], float], *, may_grow: bool
    ) -> list[tuple[float, Part]]:
        """The promising ones, best first, each with the mistakes that the formula then makes."""
        parts, above, truth = self._parts, context.above(node), context.truths[node]
        size = size_of(node)
        wanted, matters = parts.tape.stack([truth, context.matters[node]])
        distances = np.bitwise_count((self._table ^ wanted) & matters).sum(axis=1)
        eligible = np.flatnonzero(self._sizes <= size + (8 if may_grow else len(context.truths) // 16))
        nearest = eligible[np.lexsort((self._sizes[eligible], distances[eligible]))]
        number = 4 + _STEPS_PER_SUBFORMULA // (2 + len(above)) // (1 if may_grow else 3)
        candidates = [
            *(parts.known(other, context.truths.get(other)) for other in (TRUE, FALSE, *operands(node))),
            *(self._members[place] for place in nearest[:number]),
            *(self._retuned(node, context) if node.op is Op.COMPARE else ()),
            *(() if may_grow else self._recounted(node, context)),
        ]
        current = score(size + 1 + len(context.truths) // 16, context.mistakes)
        ranked = []
        for part in candidates:
            if (part.truth != truth or part.size < size) and score(part.size, 0) < current:
                parts.budget.check()
                mistakes = context.mistakes_with(node, part.truth, above)
                if (value := score(part.size, mistakes)) < current:
                    ranked.append((value, mistakes, part))
        ranked.sort(key=lambda entry: entry[:2])
        return [entry[1:] for entry in ranked]

    def _recounted(self, node: Formula, context: Context) -> Iterator[Part]:
        """A threshold that behaves like the subformula, on the count of one a little below it."""
        parts, truth = self._parts, context.truths[node]
        if not (parts.counting and truth and truth == parts.tape.at_least(truth, 1)):
            return
        holds, near = parts.tape.unpack(truth), [node]
        for other in near:
            near += [o for o in operands(other) if o not in near][: _NEAR_SUBFORMULAS - len(near)]
        for other in near[1:]:
            total = parts.sum([(1, parts.known(other, context.truths[other]))])
            found = parts.comparisons(total, [int(total.values[holds].min())])
            yield from (part for part in found if part.truth == truth)

    def _retuned(self, node: Formula, context: Context) -> Iterator[Part]:
        """The comparison with another constant, and with one weight changed or one count dropped."""
        parts, form = self._parts, form_of(node)
        counted = [parts.known(operand, context.truths[operand]) for operand in operands(node)]
        weights, bound = list(form.weights.values()), -form.constant
        variants = [weights] + [
            [*weights[:place], changed, *weights[place + 1 :]]
            for place, weight in enumerate(weights[:6])
            for changed in {0, weight - 1, weight + 1}
        ]
        for variant in filter(any, variants):
            if -1 in parts.signs or min(variant) >= 0 or max(variant) <= 0:
                total = parts.sum(
                    (weight, part) for weight, part in zip(variant, counted, strict=True) if weight
                )
                constants = {bound - 1, bound, bound + 1}
                if variant is weights:
                    steps = [1 << shift for shift in range(1, min(max(3, abs(bound).bit_length()), 16))]
                    constants |= {0, 1, 2, bound + 3, *(bound + sign * s for s in steps for sign in (1, -1))}
                for part in parts.comparisons(total, sorted(constants)):
                    yield from (part, parts.negation(part))

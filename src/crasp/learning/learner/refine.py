"""Local search: replacing one subformula at a time, to make a formula smaller or to mend its mistakes."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from crasp.budget import Budget
from crasp.learning.classes import ProgramClass
from crasp.learning.learner.parts import Part, Parts
from crasp.learning.learner.sample import Sample
from crasp.learning.learner.spelling import size_of, tidy
from crasp.learning.learner.tape import Tape, form_of, operands
from crasp.logic.formula import FALSE, TRUE, Formula, Op, rewritten
from crasp.translate.connectives import fold

_POOL = 500
_ALWAYS_TIDIED = 48
_STEPS_PER_SUBFORMULA = 500
_MEASURED_PER_SUBFORMULA = 4
SIZE_PER_MISTAKE = 1.5


def refinements(
    formula: Formula,
    sample: Sample,
    program_class: ProgramClass,
    budget: Budget,
    *,
    approves: Callable[[Formula], bool] | None = None,
) -> Iterator[Formula]:
    """Ever better formulas of the class.

    With `approves`, each is smaller, makes no more mistakes on the sample, and is approved. Without, each
    is better by its size and mistakes together.
    """
    tape = sample.tape

    def polished(rough: Formula) -> Formula:
        return tidy(rough, tape.tokens, counting=program_class.fragment != "tl")

    def score(size: float, mistakes: int) -> float:
        if approves is None:
            return size + SIZE_PER_MISTAKE * mistakes
        return size if mistakes <= context.mistakes else np.inf

    context = _Context(formula, sample)
    is_thorough = approves is None
    while True:
        start = formula
        pool = _Pool(context, program_class, budget, _POOL if is_thorough else 0)
        tried: set[Formula] = set()
        while (node := next((n for n in reversed(context.truths) if n not in tried), None)) is not None:
            budget.check()
            tried.add(node)
            best = score(size_of(formula), context.mistakes)
            for mistakes, part in pool.replacements(node, context, score, may_grow=approves is None):
                changed = _replaced(formula, node, part.build())
                if size_of(formula) > _ALWAYS_TIDIED and score(size_of(changed), mistakes) >= best:
                    continue
                changed = polished(changed)
                if (
                    score(size_of(changed), mistakes) < best
                    and changed in program_class
                    and (approves is None or approves(changed))
                ):
                    formula, context = changed, _Context(changed, sample)
                    yield formula
                    break
        if formula is start and is_thorough:
            return
        is_thorough = is_thorough or formula is start


def _replaced(formula: Formula, old: Formula, new: Formula) -> Formula:
    return rewritten(formula, lambda node: new if node is old else fold(node))


class _Context:
    """A formula's subformulas on a sample, and the effect of changing the truth of one."""

    def __init__(self, formula: Formula, sample: Sample) -> None:
        self.formula = formula
        self.sample = sample
        self.truths = sample.tape.truths(formula)
        self.mistakes = sample.mistakes(self.truths[formula]).bit_count()

    def above(self, node: Formula) -> list[Formula]:
        reached = {node: None}
        for other in self.truths:
            if not reached.keys().isdisjoint(operands(other)):
                reached[other] = None
        return list(reached)[1:]

    def mistakes_with(self, node: Formula, truth: int, above: list[Formula]) -> int:
        truths, changed, apply = self.truths, {node: truth}, self.sample.tape.apply
        for other in above:
            truth = changed[other] = apply(other, [changed.get(o, truths[o]) for o in operands(other)])
        return self.sample.mistakes(truth).bit_count()

    def matters(self, node: Formula, above: list[Formula]) -> int:
        """Roughly the positions at which the subformula's truth reaches a label."""
        tape = self.sample.tape
        matters = defaultdict(int, {self.formula: self.sample.labelled})
        for other in reversed(above):
            for place, operand in enumerate(operands(other)):
                matters[operand] |= self._passes(other, place, matters[other], tape)
        return matters[node]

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


class _Pool:
    """What a subformula may be replaced by: the other subformulas, and `limit` small formulas over them."""

    def __init__(self, context: _Context, program_class: ProgramClass, budget: Budget, limit: int) -> None:
        self._parts = parts = Parts(context.sample.tape, program_class, budget)
        parts.grow(limit, [parts.known(node, truth) for node, truth in context.truths.items()])
        self._members = [side for part in parts.found.values() for side in (part, parts.negation(part))]
        self._table = parts.tape.stack([part.truth for part in self._members])
        self._sizes = np.array([part.size for part in self._members])

    def replacements(
        self, node: Formula, context: _Context, score: Callable[[float, int], float], *, may_grow: bool
    ) -> list[tuple[int, Part]]:
        """The few most promising, best first, each with the mistakes that the formula then makes."""
        parts, above, truth = self._parts, context.above(node), context.truths[node]
        size = size_of(node)
        wanted, matters = parts.tape.stack([truth, context.matters(node, above)])
        distances = np.bitwise_count((self._table ^ wanted) & matters).sum(axis=1)
        eligible = np.flatnonzero(self._sizes <= size + (8 if may_grow else len(context.truths) // 16))
        nearest = eligible[np.lexsort((self._sizes[eligible], distances[eligible]))]
        number = 4 + _STEPS_PER_SUBFORMULA // (2 + len(above)) // (1 if may_grow else 3)
        candidates = [
            *(parts.known(other, context.truths.get(other)) for other in (TRUE, FALSE, *operands(node))),
            *(self._members[place] for place in nearest[:number]),
            *(self._retuned(node, context) if node.op is Op.COMPARE else ()),
        ]
        current = score(size + 1 + len(context.truths) // 16, context.mistakes)
        ranked = []
        for part in candidates:
            if part.truth != truth or part.size < size:
                parts.budget.check()
                mistakes = context.mistakes_with(node, part.truth, above)
                if (value := score(part.size, mistakes)) < current:
                    ranked.append((value, mistakes, part))
        ranked.sort(key=lambda entry: entry[:2])
        return [entry[1:] for entry in ranked[:_MEASURED_PER_SUBFORMULA]]

    def _retuned(self, node: Formula, context: _Context) -> Iterator[Part]:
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

"""What a subformula could be replaced by, and how many labels the whole formula would then get wrong."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from math import inf

import numpy as np

from crasp.budget import Budget
from crasp.enumeration.classes import ProgramClass
from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.evidence.tape import Tape, form_of, operands
from crasp.learner.guessing.features import Feature, FeatureSet
from crasp.learner.spelling.tidying import size_of
from crasp.logic.connectives import fold
from crasp.logic.formula import FALSE, TRUE, Formula, Op, walk

# Building and measuring a changed formula costs far more than ranking a substitute, so only the best are.
BUILT_PER_SUBFORMULA = 4
# Up to this size a changed formula is tidied before it is measured, which often shows a further gain.
TIDIED_SIZE = 48
# As many features as an early round of guessing lists, which takes some hundredths of a second.
_THOROUGH_FEATURES = 500
# Gates evaluated for one subformula. The more there are above it, the fewer substitutes it gets.
_STEPS_PER_SUBFORMULA = 500
_CONNECTIVES = (Op.NOT, Op.AND, Op.OR)


def replaced(formula: Formula, old: Formula, new: Formula) -> Formula:
    """With constants folded. Unlike in `substituted`, what only turns into `old` on the way stays."""
    images = {old: new}
    for node in walk(formula, skip=images):
        images[node] = fold(node.with_args(images[arg] for arg in node.args))
    return images[formula]


class EvaluatedFormula:
    """A formula with the truth of each subformula on a tape, so that a change to one is judged quickly.

    A change that still shows past `horizon` counting operators is taken to make endless mistakes.
    """

    def __init__(
        self,
        formula: Formula,
        examples: LabelledTape,
        horizon: float = inf,
        given: Mapping[Formula, int] = {},
    ) -> None:
        self.formula = formula
        self.examples = examples
        self.horizon = horizon
        self.truths = examples.tape.truths(formula, given)
        self.mistakes = examples.mistakes(self.truths[formula]).bit_count()
        self._operands = {node: operands(node) for node in self.truths}

    def moved(self, formula: Formula, examples: LabelledTape) -> "EvaluatedFormula":
        """The evaluation of a similar formula, which reuses that of the shared subformulas."""
        if examples is not self.examples:
            return EvaluatedFormula(formula, examples, self.horizon)
        return (
            self
            if formula is self.formula
            else EvaluatedFormula(formula, examples, self.horizon, self.truths)
        )

    def highest_besides(self, tried: set[Formula]) -> Formula | None:
        return next((node for node in reversed(self.truths) if node not in tried), None)

    def truth_of(self, other: Formula) -> int:
        """The truth of a small formula over the subformulas."""
        truths = ChainMap({}, self.truths)
        for node in walk(other, children=operands, skip=self.truths):
            truths[node] = self.examples.tape.apply(node, [truths[operand] for operand in operands(node)])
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
        truths, changed, apply = self.truths, {node: truth}, self.examples.tape.apply
        for other, level in above.items():
            if changed.keys().isdisjoint(below := self._operands[other]):
                continue
            truth = apply(other, [changed.get(o, truths[o]) for o in below])
            if truth != truths[other]:
                if level > self.horizon:
                    return inf
                changed[other] = truth
        return self.examples.mistakes(changed.get(self.formula, truths[self.formula])).bit_count()

    @cached_property
    def matters(self) -> dict[Formula, int]:
        """For each subformula, roughly the positions at which its truth reaches a label."""
        tape = self.examples.tape
        matters = defaultdict(int, {self.formula: self.examples.labelled})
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


class Substitutes:
    """What a subformula may be replaced by: the others, and if thorough also small formulas over them."""

    def __init__(
        self, evaluated: EvaluatedFormula, program_class: ProgramClass, budget: Budget, *, is_thorough: bool
    ) -> None:
        self._features = features = FeatureSet(evaluated.examples.tape, program_class, budget)
        own = [features.known(node, truth) for node, truth in evaluated.truths.items()]
        features.grow(_THOROUGH_FEATURES if is_thorough else 0, own)
        self._members = [
            side for feature in features.found.values() for side in (feature, features.negation(feature))
        ]
        self._table = features.tape.stack([feature.truth for feature in self._members])
        self._sizes = np.array([feature.size for feature in self._members])

    def ranked(
        self,
        node: Formula,
        evaluated: EvaluatedFormula,
        score: Callable[[float, float], float],
        *,
        may_grow: bool,
    ) -> list[tuple[float, Feature]]:
        """The promising ones, by `score` of size and mistakes, each with the formula's mistakes after it."""
        features, above, truth = self._features, evaluated.above(node), evaluated.truths[node]
        size = size_of(node)
        wanted, matters = features.tape.stack([truth, evaluated.matters[node]])
        distances = np.bitwise_count((self._table ^ wanted) & matters).sum(axis=1)
        # A larger substitute can still shrink a large formula, where it is a subformula that stays anyway.
        eligible = np.flatnonzero(self._sizes <= size + (8 if may_grow else len(evaluated.truths) // 16))
        nearest = eligible[np.lexsort((self._sizes[eligible], distances[eligible]))]
        number = 4 + _STEPS_PER_SUBFORMULA // (2 + len(above)) // (1 if may_grow else 3)
        candidates = [
            *(features.known(other, evaluated.truths.get(other)) for other in (TRUE, FALSE, *operands(node))),
            *(self._members[place] for place in nearest[:number]),
            *(self._retuned(node, evaluated) if node.op is Op.COMPARE else ()),
            *(() if may_grow else self._recounted(node, evaluated)),
        ]
        current = score(size + 1 + len(evaluated.truths) // 16, evaluated.mistakes)
        ranked = []
        for feature in candidates:
            if (feature.truth != truth or feature.size < size) and score(feature.size, 0) < current:
                features.budget.check()
                mistakes = evaluated.mistakes_with(node, feature.truth, above)
                if (value := score(feature.size, mistakes)) < current:
                    ranked.append((value, mistakes, feature))
        ranked.sort(key=lambda entry: entry[:2])
        return [entry[1:] for entry in ranked]

    def _recounted(self, node: Formula, evaluated: EvaluatedFormula) -> Iterator[Feature]:
        """A threshold that behaves like the subformula, on the count of one a little below it."""
        features, truth = self._features, evaluated.truths[node]
        if not (features.counting and truth and truth == features.tape.at_least(truth, 1)):
            return
        holds, near = features.tape.unpack(truth), [node]
        # A dozen subformulas reach two links down a chain of nested counts.
        for other in near:
            near += [o for o in operands(other) if o not in near][: 12 - len(near)]
        for other in near[1:]:
            total = features.sum([(1, features.known(other, evaluated.truths[other]))])
            found = features.comparisons(total, [int(total.values[holds].min())])
            yield from (feature for feature in found if feature.truth == truth)

    def _retuned(self, node: Formula, evaluated: EvaluatedFormula) -> Iterator[Feature]:
        """The comparison with another constant, and with one weight changed or one count dropped."""
        features, form = self._features, form_of(node)
        counted = [features.known(operand, evaluated.truths[operand]) for operand in operands(node)]
        weights, bound = list(form.weights.values()), -form.constant
        variants = [weights] + [
            [*weights[:place], changed, *weights[place + 1 :]]
            for place, weight in enumerate(weights[:6])
            for changed in {0, weight - 1, weight + 1}
        ]
        for variant in filter(any, variants):
            if -1 in features.signs or min(variant) >= 0 or max(variant) <= 0:
                total = features.sum(
                    (weight, feature) for weight, feature in zip(variant, counted, strict=True) if weight
                )
                constants = {bound - 1, bound, bound + 1}
                if variant is weights:
                    steps = [1 << shift for shift in range(1, min(max(3, abs(bound).bit_length()), 16))]
                    constants |= {0, 1, 2, bound + 3, *(bound + sign * s for s in steps for sign in (1, -1))}
                for feature in features.comparisons(total, sorted(constants)):
                    yield from (feature, features.negation(feature))

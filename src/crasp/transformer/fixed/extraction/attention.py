"""A head at one query, as comparisons on the counts of what it attends to."""

from collections import defaultdict
from collections.abc import Iterator
from math import gcd
from typing import NamedTuple

import numpy as np

from crasp.logic.connectives import conjoin, disjoin, negate
from crasp.logic.formula import TRUE, Formula
from crasp.transformer.fixed.extraction.context import Context
from crasp.transformer.fixed.extraction.tail import Reals


class Source(NamedTuple):
    """Each position where `formula` holds adds `value`, and one position to the total weight if `is_class`.

    Classes partition the positions. Any other source lies inside one class, and has that class's weight.
    """

    formula: Formula
    weight: int
    value: list[int]
    is_class: bool = True


class View(NamedTuple):
    """What one query sees. `own` is the place in `sources` of the query's own class, where that is known."""

    context: Context
    bos: Source
    sources: list[Source]
    own: int | None = None

    @property
    def certain(self) -> list[Source]:
        """The positions that every word has."""
        return [self.bos] if self.own is None else [self.bos, self.sources[self.own]]

    @property
    def least_total(self) -> int:
        return sum(source.weight for source in self.certain)

    def total_reaches(self, bound: int) -> Formula:
        weights = {source.formula: source.weight for source in self.sources if source.is_class}
        return self.context.at_least(weights, bound - self.bos.weight)

    def blinded(self) -> "View":
        """The view where all weights so far are 0, and so are replaced by equal ones."""
        sources = [source._replace(weight=int(source.weight == 0)) for source in self.sources]
        return self._replace(bos=self.bos._replace(weight=1), sources=sources)

    def regimes(self) -> Iterator["Regime"]:
        """Consecutive ranges of the total weight above 0. In each, the output is linear in the counts."""
        step = gcd(*(source.weight for source in self.sources))
        low = self.least_total or step
        if self.context.model.kind == "fixed":
            wholes = {source.weight * self.context.numbers.one for source in [self.bos, *self.sources]}
            while ends := [whole // (whole // low) for whole in wholes if whole >= low]:
                self.context.spend(len(ends))
                yield Regime(self, low, min(ends))
                if not step:
                    return
                # The total only moves in multiples of the step.
                low += ((min(ends) - low) // step + 1) * step
        yield Regime(self, low, None)

    def is_not_negative(self) -> Formula | None:
        """For a `fixed` head of one output, as Theorem B.11 builds them, whether that output is at least 0.

        With equal weights the share of a position is a factor of the output, so no ranges are needed.
        """
        seen = [source for source in self.sources if source.weight]
        if not self.bos.weight or any(s.weight != self.bos.weight or s.value[0] < 0 for s in seen):
            return None
        context, bound = self.context, -self.bos.value[0]
        adding = _summed([(source.formula, source.value[0]) for source in seen])
        reached = context.at_least(adding, bound)
        attended = [source.formula for source in seen if source.is_class]
        always_adds = all(context.refutes(formula, *map(negate, adding)) for formula in attended)
        if always_adds and min(adding.values(), default=bound) * context.numbers.one >= bound:
            return reached
        return disjoin([reached, context.at_least(dict.fromkeys(attended, 1), context.numbers.one)])


class Regime(NamedTuple):
    """A view while its total weight is from `low` to `high`. None is no end."""

    view: View
    low: int
    high: int | None

    def _share(self, source: Source) -> int:
        return source.weight * self.view.context.numbers.one // self.low

    def corners(self) -> Reals:
        """Points whose hull holds the output before it is rounded. All sources must be classes."""
        view = self.view
        if view.context.model.kind == "log":
            return np.array([source.value for source in [view.bos, *view.sources] if source.weight], float)
        start = sum(self._share(source) * np.array(source.value, float) for source in view.certain)
        room = (self.high or 0) - view.least_total
        steps = [
            room / source.weight * self._share(source) * np.array(source.value, float)
            for source in view.sources
            if 0 < source.weight <= room
        ]
        sums = np.array([start, *(start + step for step in steps)])
        return np.asarray(sums / view.context.numbers.one)

    def at_least(self, coordinate: int, bound: int) -> Formula:
        """Whether the mantissa of an output is at least `bound`. Outside the regime it means nothing."""
        context, bos, sources, _ = self.view
        if context.model.kind == "log":
            weights = [(s.formula, s.weight * (s.value[coordinate] - bound * s.is_class)) for s in sources]
            return context.at_least(_summed(weights), bos.weight * (bound - bos.value[coordinate]))

        room = (self.high or 0) - bos.weight
        seen = [source for source in sources if self._share(source) and source.weight <= room]
        adds = _summed([(source.formula, self._share(source) * source.value[coordinate]) for source in seen])
        needed = bound * context.numbers.one - self._share(bos) * bos.value[coordinate]
        if len({add > 0 for add in adds.values()}) < 2:
            return context.at_least(adds, needed)
        # `plus` has no negative weights. So lift them all, and take that off for each number of positions.
        # Only classes have negative values, so here every source is one.
        lift, classes = -min(adds.values()), {source.formula: 1 for source in seen}
        lifted = {formula: adds.get(formula, 0) + lift for formula in classes}
        most = room // min(source.weight for source in seen)
        # With fewer positions than this the sum always suffices, or else never does.
        fewest = -needed // lift if needed <= 0 else -(-needed // max(adds.values()))
        return disjoin(
            conjoin(
                [
                    TRUE if count == most else negate(context.at_least(classes, count + 1)),
                    context.at_least(lifted, needed + lift * count),
                ]
            )
            for count in range(min(fewest, most), most + 1)
        )


def _summed(summands: list[tuple[Formula, int]]) -> dict[Formula, int]:
    weights: defaultdict[Formula, int] = defaultdict(int)
    for formula, weight in summands:
        weights[formula] += weight
    return {formula: weight for formula, weight in weights.items() if weight}

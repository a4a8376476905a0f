"""A bound on a head's output, as comparisons of counts.

Within a *range* of the total weight, the output is a linear function of the counts, or a ratio of two. A
`log` head has one range, and a `fixed` head one for each way in which the shares round.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import gcd

import numpy as np

from crasp.logic.connectives import conjoin, disjoin, negate
from crasp.logic.formula import TRUE, Formula
from crasp.transformer.fixed.extraction.views import Attended, View
from crasp.transformer.fixed.numbers import Integers


@dataclass(frozen=True)
class TotalRange:
    """A view while its total weight is at least `low`. Shares are exact here, and rounded in the subclass."""

    view: View
    low: int

    def corners(self, scale: int) -> Integers:
        """Points whose hull holds the unrounded output, times `scale` and rounded down. Needs classes."""
        seen = [source for source in [self.view.bos, *self.view.sources] if source.weight]
        return np.array([[value * scale for value in source.value] for source in seen], object)

    def at_least(self, coordinate: int, bound: int) -> Formula:
        """Whether the mantissa of an output is at least `bound`. Outside the range it means nothing."""
        extractor, bos, sources, _ = self.view
        weights = [(s.formula, s.weight * (s.value[coordinate] - bound * s.is_class)) for s in sources]
        return extractor.at_least(_summed(weights), bos.weight * (bound - bos.value[coordinate]))


@dataclass(frozen=True)
class _RoundedRange(TotalRange):
    """No share changes up to a total of `high`. The last range has 0 there, as all its shares are 0."""

    high: int

    def _share(self, source: Attended) -> int:
        return int(self.view.extractor.attention.share(source.weight, self.low)[0])

    def corners(self, scale: int) -> Integers:
        view, room = self.view, self.high - self.view.least_total
        start = sum(self._share(source) * np.array(source.value, object) for source in view.certain) * scale
        steps = [
            room * scale * self._share(source) * np.array(source.value, object) // source.weight
            for source in view.sources
            if 0 < source.weight <= room
        ]
        return np.array([(start + step) // view.extractor.numbers.one for step in [0, *steps]], object)

    def at_least(self, coordinate: int, bound: int) -> Formula:
        extractor, bos, sources, _ = self.view
        room = self.high - bos.weight
        seen = [source for source in sources if self._share(source) and source.weight <= room]
        adds = _summed([(source.formula, self._share(source) * source.value[coordinate]) for source in seen])
        needed = bound * extractor.numbers.one - self._share(bos) * bos.value[coordinate]
        if len({add > 0 for add in adds.values()}) < 2:
            return extractor.at_least(adds, needed)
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
                    TRUE if count == most else negate(extractor.at_least(classes, count + 1)),
                    extractor.at_least(lifted, needed + lift * count),
                ]
            )
            for count in range(min(fewest, most), most + 1)
        )


def ranges_of(view: View) -> Iterator[TotalRange]:
    """Consecutive ranges that hold every total above 0."""
    step = gcd(*(source.weight for source in view.sources))
    low = view.least_total or step
    if not view.extractor.attention.rounds_shares:
        yield TotalRange(view, low)
        return
    wholes = {source.weight * view.extractor.numbers.one for source in [view.bos, *view.sources]}
    while ends := [whole // (whole // low) for whole in wholes if whole >= low]:
        view.extractor.spend(len(ends))
        yield _RoundedRange(view, low, min(ends))
        if not step:
            return
        # The total only moves in multiples of the step.
        low += ((min(ends) - low) // step + 1) * step
    yield _RoundedRange(view, low, 0)


def is_not_negative(view: View) -> Formula | None:
    """For a `fixed` head of one output, as Theorem B.11 builds them, whether that output is at least 0.

    With equal weights the share of a position is a factor of the output, so no ranges are needed.
    """
    seen = [source for source in view.sources if source.weight]
    if not view.bos.weight or any(s.weight != view.bos.weight or s.value[0] < 0 for s in seen):
        return None
    extractor, bound = view.extractor, -view.bos.value[0]
    adding = _summed([(source.formula, source.value[0]) for source in seen])
    reached = extractor.at_least(adding, bound)
    attended = [source.formula for source in seen if source.is_class]
    always_adds = all(extractor.refutes(formula, *map(negate, adding)) for formula in attended)
    if always_adds and min(adding.values(), default=bound) * extractor.numbers.one >= bound:
        return reached
    return disjoin([reached, extractor.at_least(dict.fromkeys(attended, 1), extractor.numbers.one)])


def _summed(summands: list[tuple[Formula, int]]) -> dict[Formula, int]:
    weights: defaultdict[Formula, int] = defaultdict(int)
    for formula, weight in summands:
        weights[formula] += weight
    return {formula: weight for formula, weight in weights.items() if weight}

"""Boxes of token counts, and linear conditions on them.

A *point* is the count of each token, then a *unit*, and then perhaps some *forms*. The unit is the count of
the start token, and also multiplies the constant of each condition. Scaling a point changes neither the
logits nor the conditions. So a box with the unit 1 holds words of bounded length, and one whose unit reaches
down to 0 holds words of every greater length. A form, such as #a − #b, is a coordinate that conditions tie to
the counts. It lets a box be long and thin along the boundary that the task cares about.
"""

from typing import NamedTuple

import numpy as np

from crasp.transformer.floating.weights import Flags, Floats, Integers, rounding


class CountBoxes(NamedTuple):
    """Each holds the points from `low` to `high` that meet its case's conditions."""

    case: Integers
    low: Floats
    high: Floats

    @property
    def is_point(self) -> Flags:
        return np.asarray((self.low == self.high).all(1))

    def rows(self, chosen: Flags | Integers) -> "CountBoxes":
        return CountBoxes(self.case[chosen], self.low[chosen], self.high[chosen])

    def joined(self, other: "CountBoxes") -> "CountBoxes":
        return CountBoxes._make(np.concatenate(pair) for pair in zip(self, other, strict=True))

    def halved(self, axes: Integers, *, is_whole: bool) -> "CountBoxes":
        rows = np.arange(len(axes))
        middle = (self.low + self.high)[rows, axes] / 2
        upper, lower = self.low.copy(), self.high.copy()
        lower[rows, axes] = np.floor(middle) if is_whole else middle
        upper[rows, axes] = lower[rows, axes] + is_whole
        return self._replace(high=lower).joined(self._replace(low=upper))


def narrowed(boxes: CountBoxes, conditions: Floats, *, is_whole: bool) -> CountBoxes:
    """The boxes without what fails a condition. Whole numbers are exact, since all totals are below 2^53."""
    low, high, own = boxes.low, boxes.high, conditions[boxes.case]
    for weights in [*own.swapaxes(0, 1)] * 2 * is_whole:
        room = np.maximum(weights * low, weights * high).sum(1, keepdims=True)
        steps = np.maximum(room, 0) // np.maximum(np.abs(weights), 1)
        low = np.where(weights > 0, np.maximum(low, high - steps), low)
        high = np.where(weights < 0, np.minimum(high, low + steps), high)
    most = np.maximum(own * low[:, None], own * high[:, None]).sum(2)
    if not is_whole:
        most += rounding(low.shape[1]) * (np.abs(own) * high[:, None]).sum(2)
    return CountBoxes(boxes.case, low, high).rows((most >= 0).all(1))


def lowest(slopes: Floats, boxes: CountBoxes, conditions: Floats) -> Floats:
    """A lower bound on `slopes·x` in each box.

    Subtracting a multiple of a condition from the slopes only lowers it. The best multiple cancels one slope.
    """
    low, high, size = boxes.low[:, None], boxes.high[:, None], np.abs(slopes)
    rows = np.arange(len(slopes))
    for weights in conditions[boxes.case].swapaxes(0, 1)[::-1]:
        multiples = np.maximum(0, np.divide(slopes, weights, out=np.zeros_like(slopes), where=weights != 0))
        parts = np.pad(multiples, ((0, 0), (1, 0)))[..., None] * weights[:, None]
        left = slopes[:, None] - parts
        best = parts[rows, np.minimum(left * low, left * high).sum(2).argmax(1)]
        slopes, size = slopes - best, size + np.abs(best)
    own = rounding(slopes.shape[1] + conditions.shape[1]) * (size * np.maximum(-boxes.low, boxes.high)).sum(1)
    return np.asarray(np.minimum(slopes * boxes.low, slopes * boxes.high).sum(1) - own)


def lowest_points(boxes: CountBoxes, slopes: Floats, conditions: Floats) -> CountBoxes:
    """A whole point of most boxes, where `slopes·x` is low. Forms are fixed first."""
    # Narrowing drops boxes, so each gets a case of its own meanwhile.
    cases, own = boxes.case, conditions[boxes.case]
    boxes = boxes._replace(case=np.arange(len(cases)))
    for axis in reversed(range(boxes.low.shape[1])):
        low, high = boxes.low.copy(), boxes.high.copy()
        low[:, axis] = high[:, axis] = np.where(slopes[boxes.case, axis] > 0, low[:, axis], high[:, axis])
        boxes = narrowed(CountBoxes(boxes.case, low, high), own, is_whole=True)
    return boxes._replace(case=cases[boxes.case])

"""Boxes of token counts, and whether a model with one layer and no positions is right throughout one.

A point is the count of each token and then a *unit*: the count of the start token, which also multiplies the
constant of each condition. Scaling a point changes neither the logits nor the conditions. So a box with the
unit 1 holds words of bounded length, and one whose unit reaches down to 0 holds words of every greater
length.
"""

from typing import NamedTuple

import numpy as np

from crasp.checking.counts.cases import Cases
from crasp.checking.evidence import Question
from crasp.checking.leads import Frames, doubts_in
from crasp.transformer.floating.balls import UP
from crasp.transformer.floating.forward import by_head, output_error
from crasp.transformer.floating.weights import Flags, Floats, Integers, rounding

# A weight that underflows is lost in rounding wherever the total is above this.
_LEAST_TOTAL = 1e-200


class Boxes(NamedTuple):
    """Each holds the points from `low` to `high` that meet its case's conditions."""

    case: Integers
    low: Floats
    high: Floats

    def rows(self, chosen: Flags | Integers) -> "Boxes":
        return Boxes(self.case[chosen], self.low[chosen], self.high[chosen])

    def joined(self, other: "Boxes") -> "Boxes":
        return Boxes._make(np.concatenate(pair) for pair in zip(self, other, strict=True))


def narrowed(boxes: Boxes, conditions: Floats, *, is_whole: bool) -> Boxes:
    """The boxes without what fails a condition. Whole numbers are exact, since all totals are below 2^53."""
    low, high, is_empty = boxes.low.copy(), boxes.high.copy(), np.zeros(len(boxes.case), bool)
    for _ in range(2 if is_whole else 1):
        for weights in conditions[boxes.case].swapaxes(0, 1):
            room = np.maximum(weights * low, weights * high).sum(1, keepdims=True)
            if is_whole:
                steps = np.maximum(room, 0) // np.maximum(np.abs(weights), 1)
                low = np.where(weights > 0, np.maximum(low, high - steps), low)
                high = np.where(weights < 0, np.minimum(high, low + steps), high)
            else:
                room += rounding(low.shape[1]) * (np.abs(weights) * high).sum(1, keepdims=True)
            is_empty |= room[:, 0] < 0
    if is_whole:
        # Narrowing for one condition can break an earlier one.
        weights = conditions[boxes.case]
        is_empty |= (np.maximum(weights * low[:, None], weights * high[:, None]).sum(2) < 0).any(1)
    return Boxes(boxes.case, low, high).rows(~is_empty)


class Judgement(NamedTuple):
    """For each box: whether it is right or wrong throughout, and a direction in which the margin grows."""

    is_right: Flags
    is_wrong: Flags
    slopes: Floats


class BoxJudge:
    def __init__(self, question: Question, cases: Cases) -> None:
        self._question, self._cases, posed = question, cases, question.posed
        layer = question.architecture.layers[0]
        self._has_start = bool(len(posed.start))
        ids = np.append(posed.ids, posed.start if self._has_start else posed.ids[0])
        self._x = question.architecture.embedded(ids, 0 * ids)
        queries, keys, values = layer.queries_keys_values(self._x, 0 * ids)
        heads = layer.heads
        scores = by_head(layer.score_scale * queries.center, heads) @ by_head(keys.center, heads).swapaxes(
            1, 2
        )
        self._scores = scores.transpose(1, 2, 0)  # [last token, token, head]
        self._values = values.center.reshape(len(ids), heads, -1)
        self._radius = output_error(layer, queries, keys, values)

    def judge(self, boxes: Boxes, conditions: Floats, goal: float = 0.0) -> Judgement:
        last, (rows, size) = self._cases.last[boxes.case], boxes.low.shape
        weights = self._weights(boxes)
        usual = np.einsum("bt,bth->bh", (boxes.low + boxes.high) / 2, weights)
        least = np.einsum("bt,bth->bh", boxes.low, weights)
        is_bounded = (least > _LEAST_TOTAL).all(1)
        weights = weights / usual[:, None]
        origin = np.einsum("bt,bth,thc->bhc", (boxes.low + boxes.high) / 2, weights, self._values)
        sums = (weights[..., None] * (self._values - origin[:, None])).reshape(rows, size, -1)
        axes = np.concatenate([sums, weights], 2)
        frames = Frames(
            axes, 0 * axes[:, 0], least / usual / UP, origin.reshape(rows, -1), self._radius[last]
        )
        holds = self._cases.holds[boxes.case]
        doubts = doubts_in(self._question, frames, boxes.low, boxes.high, self._x[last], holds, goal)
        where = boxes.rows(doubts.boxes)
        remains = ~(_lowest(doubts.slopes, where, conditions[where.case]) > doubts.limits)
        is_right, is_wrong, slopes = is_bounded.copy(), np.zeros(rows, bool), np.zeros((rows, size))
        is_right[doubts.boxes[remains]] = False
        is_wrong[doubts.boxes[remains & doubts.is_lost]] = True
        slopes[doubts.boxes[remains]] = doubts.slopes[remains]
        return Judgement(is_right, is_wrong & is_bounded, slopes)

    def halves(self, boxes: Boxes, *, is_whole: bool) -> Boxes:
        """Splits each box along the count that can change a head's total weight by the greatest share."""
        weights, width = self._weights(boxes), boxes.high - boxes.low
        totals = np.einsum("bt,bth->bh", boxes.low, weights) + _LEAST_TOTAL
        effects = width * ((weights / totals[:, None]).max(2) + 0.01 / boxes.high.sum(1, keepdims=True))
        rows, axis = np.arange(len(width)), effects.argmax(1)
        middle = (boxes.low + boxes.high)[rows, axis] / 2
        upper, lower = boxes.low.copy(), boxes.high.copy()
        lower[rows, axis] = np.floor(middle) if is_whole else middle
        upper[rows, axis] = lower[rows, axis] + is_whole
        return boxes._replace(high=lower).joined(boxes._replace(low=upper))

    def _weights(self, boxes: Boxes) -> Floats:
        """[box, token, head], with 1 for the heaviest token that occurs."""
        occurs = boxes.high > 0
        occurs[:, -1] &= self._has_start
        scores = np.where(occurs[..., None], self._scores[self._cases.last[boxes.case]], -np.inf)
        return np.asarray(
            np.maximum(np.exp(scores - scores.max(1, keepdims=True)), 1e-250) * occurs[..., None]
        )


def _lowest(slopes: Floats, boxes: Boxes, conditions: Floats) -> Floats:
    """A lower bound on `slopes·x` in each box.

    Subtracting a multiple of a condition from the slopes only lowers it. The best multiple cancels one slope.
    """
    low, high, size = boxes.low[:, None], boxes.high[:, None], np.abs(slopes)
    rows = np.arange(len(slopes))
    for weights in conditions.swapaxes(0, 1)[::-1]:
        multiples = np.maximum(0, np.divide(slopes, weights, out=np.zeros_like(slopes), where=weights != 0))
        parts = np.pad(multiples, ((0, 0), (1, 0)))[..., None] * weights[:, None]
        left = slopes[:, None] - parts
        best = parts[rows, np.minimum(left * low, left * high).sum(2).argmax(1)]
        slopes, size = slopes - best, size + np.abs(best)
    own = rounding(slopes.shape[1] + conditions.shape[1]) * (size * boxes.high).sum(1)
    return np.asarray(np.minimum(slopes * boxes.low, slopes * boxes.high).sum(1) - own)

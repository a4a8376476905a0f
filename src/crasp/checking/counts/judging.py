"""Whether a model with one layer and no positions is right throughout a box of counts."""

from typing import NamedTuple

import numpy as np

from crasp.checking.counts.boxes import CountBoxes, lowest
from crasp.checking.counts.cases import Cases
from crasp.checking.evidence import Question
from crasp.checking.leads import LEAST_TOTAL, LEAST_WEIGHT, Frames, doubts_in
from crasp.transformer.floating.balls import UP, lengths
from crasp.transformer.floating.forward import by_head, output_error
from crasp.transformer.floating.weights import Flags, Floats, Integers, rounding


class Judgement(NamedTuple):
    """For each box: whether it is right or wrong throughout, and a direction in which the margin grows."""

    is_right: Flags
    is_wrong: Flags
    slopes: Floats


class BoxJudge:
    def __init__(self, question: Question, cases: Cases) -> None:
        self._question, self._cases, posed = question, cases, question.posed
        layer, self._has_start = question.architecture.layers[0], bool(len(posed.start))
        ids = np.append(posed.ids, posed.start if self._has_start else posed.ids[0])
        self._x = question.architecture.embedded(ids, 0 * ids)
        queries, keys, values = layer.queries_keys_values(self._x, 0 * ids)
        scaled = by_head(layer.score_scale * queries.center, layer.heads)
        # [last token, token, head]
        self._scores = (scaled @ by_head(keys.center, layer.heads).swapaxes(1, 2)).transpose(1, 2, 0)
        self._values = values.center.reshape(len(ids), layer.heads, -1)
        self._radius = output_error(layer, queries, keys, values)

    def judge(self, boxes: CountBoxes, conditions: Floats, goal: float = 0.0) -> Judgement:
        (frames, is_bounded), last = self._frames(boxes), self._cases.last[boxes.case]
        holds = self._cases.holds[boxes.case]
        doubts = doubts_in(self._question, frames, boxes.low, boxes.high, self._x[last], holds, goal)
        remains = ~(lowest(doubts.slopes, boxes.rows(doubts.boxes), conditions) > doubts.limits)
        is_right, is_wrong, slopes = is_bounded.copy(), np.zeros_like(is_bounded), np.zeros_like(boxes.low)
        is_right[doubts.boxes[remains]] = False
        is_wrong[doubts.boxes[remains & doubts.is_lost]] = True
        slopes[doubts.boxes[remains]] = doubts.slopes[remains]
        return Judgement(is_right, is_wrong & is_bounded, slopes)

    def widest_axes(self, boxes: CountBoxes) -> Integers:
        """For each box, the coordinate whose range loosens the bounds most."""
        frames, widths = self._frames(boxes)[0], boxes.high - boxes.low
        width = frames.origin.shape[1]
        moves = lengths(frames.axes[..., :width]) * widths
        # A change of the total weight matters only through the division.
        swings = (np.abs(frames.axes[..., width:]) / (frames.floor[:, None] + LEAST_TOTAL)).max(2) * widths
        effects = moves + swings * (moves.sum(1, keepdims=True) + 1e-12) + 1e-300 * widths
        return np.asarray(effects.argmax(1))

    def _frames(self, boxes: CountBoxes) -> tuple[Frames, Flags]:
        """Each box's frame, and whether its total weights are safely above 0."""
        (rows, size), counted = boxes.low.shape, len(self._values)
        low, high, last = boxes.low[:, :counted], boxes.high[:, :counted], self._cases.last[boxes.case]
        occurs = high > 0
        occurs[:, -1] &= self._has_start
        scores = np.where(occurs[..., None], self._scores[last], -np.inf)
        weights = np.maximum(np.exp(scores - scores.max(1, keepdims=True)), LEAST_WEIGHT) * occurs[..., None]
        least, usual = (np.einsum("bt,bth->bh", counts, weights) for counts in (low, (low + high) / 2))
        weights /= usual[:, None]
        origin = np.einsum("bt,bth,thc->bhc", (low + high) / 2, weights, self._values)
        sums = (weights[..., None] * (self._values - origin[:, None])).reshape(rows, counted, origin[0].size)
        axes = np.pad(np.concatenate([sums, weights], 2), ((0, 0), (0, size - counted), (0, 0)))
        slack = np.zeros_like(axes[:, 0])
        if size > counted:
            axes, slack = _along_forms(axes, boxes, self._cases.ties[boxes.case], sums.shape[2])
        frames = Frames(axes, slack, least / usual / UP, origin.reshape(rows, -1), self._radius[last])
        return frames, np.asarray((least > LEAST_TOTAL).all(1))


def _along_forms(axes: Floats, boxes: CountBoxes, ties: Floats, width: int) -> tuple[Floats, Floats]:
    """Trades a count for a form wherever that makes the first `width` sums vary less, and gives the slack.

    A tie is 0 at every point, so any multiple of it may be subtracted from the axes.
    """
    rows, widths, size = np.arange(len(axes)), boxes.high - boxes.low, np.abs(axes)
    for tie in ties.swapaxes(0, 1):
        multiples = np.divide(axes, tie[..., None], out=np.zeros_like(axes), where=tie[..., None] != 0)
        multiples = np.pad(multiples, ((0, 0), (1, 0), (0, 0)))
        choices = axes[:, None, :, :width] - tie[:, None, :, None] * multiples[:, :, None, :width]
        best = (lengths(choices) * widths[:, None]).sum(2).argmin(1)
        part = tie[..., None] * multiples[rows, best][:, None]
        axes, size = axes - part, size + np.abs(part)
    reach = np.maximum(-boxes.low, boxes.high)
    return axes, rounding(0) * (reach[:, None] @ size)[:, 0]

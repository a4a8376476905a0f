"""Linear bounds on a model's margin over boxes of attention outputs. Both kinds of proof end in this step.

A head's output is a weighted mean: a sum of weighted values over a sum of weights. A *frame* gives both sums
as linear functions of a few coordinates, and a *box* is a range for each coordinate.
"""

from typing import Any, NamedTuple

import numpy as np

from crasp.checking.evidence import Question
from crasp.transformer.floating.balls import Balls
from crasp.transformer.floating.weights import Flags, Floats, Integers, rounding
from crasp.transformer.floating.zonotopes import Zonotopes

# A weight is raised to the first, and that is lost in rounding wherever the total is above the second.
LEAST_WEIGHT, LEAST_TOTAL = 1e-250, 1e-200
# Generators held at once, so that they stay in the processor's cache.
_NUMBERS_AT_ONCE = 1 << 18


class Frames(NamedTuple):
    """At coordinates x, `x @ axes` is (u, t) give or take `slack`, and head h gives `origin + u / t[h]`.

    That is within `radius` of the real output, and t is at least `floor`. Each array has a row for each box.
    """

    axes: Floats
    slack: Floats
    floor: Floats
    origin: Floats
    radius: Any


class Doubts(NamedTuple):
    """A row for each contest that may be lost in some box.

    It is won wherever `slopes·x > limits`. `is_lost` says that it is lost throughout the box.
    """

    boxes: Integers
    slopes: Floats
    limits: Floats
    is_lost: Flags


def doubts_in(
    question: Question, frames: Frames, low: Floats, high: Floats, x: Balls, holds: Flags, goal: float = 0.0
) -> Doubts:
    """Where the margin may not be above `goal`, given the last layer's input `x` and the labels `holds`."""
    mlp = question.architecture.layers[-1].mlp
    widest = max(len(mlp.up.bias), question.posed.model.library.width)
    size = max(1, _NUMBERS_AT_ONCE // (widest * (low.shape[1] + 3 * len(mlp.down.bias))))
    parts = []
    for at in range(0, len(low), size):
        question.budget.check()
        rows = slice(at, at + size)
        some = Frames(*(array[rows] for array in frames))
        with np.errstate(all="ignore"):
            found = _doubts(question, some, low[rows], high[rows], x[rows], holds[rows], goal)
        parts.append(found._replace(boxes=found.boxes + at))
    return Doubts(*map(np.concatenate, zip(*parts, strict=True)))


def _doubts(
    question: Question, frames: Frames, low: Floats, high: Floats, x: Balls, holds: Flags, goal: float
) -> Doubts:
    model, width, coordinates = question.architecture, frames.origin.shape[1], low.shape[1]
    sums = Zonotopes.of_boxes(low, high, frames.axes).widened(frames.slack)
    attended = sums.columns(slice(width)).divided(sums.columns(slice(width, None)), frames.floor)
    output = model.layers[-1].after_attention(x, attended.plus(Balls(frames.origin, frames.radius)))
    readout, middle = question.posed.readout, model.logits(Balls.exactly(output.center)).center
    winners, losers, asked = readout.contests(middle, holds)
    shift = np.zeros((len(low), middle.shape[1] + 1))
    if goal:
        # No logit both wins and loses, but for the one that is 0.
        np.put_along_axis(shift, np.where(asked, losers, winners), goal, 1)
        np.put_along_axis(shift, winners, -goal, 1)
        shift[:, -1] = 0
        shift /= 1 if readout.read == "sets" or middle.shape[1] == 1 else 2
    logits = model.scaled_logits(output, shift)

    def at(array: Floats, places: Integers) -> Floats:
        return np.take_along_axis(array, places if array.ndim == 2 else places[:, None], -1)

    own = logits.slack + rounding(0) * logits.size
    leads = Zonotopes(
        at(logits.center, winners) - at(logits.center, losers),
        at(logits.generators, winners) - at(logits.generators, losers),
        at(own, winners) + at(own, losers) + 1e-200,
    )
    if model.final_norm is not None:
        # However wide a box is, the norm keeps its points within a sphere. Under very sharp attention that
        # proves a wide margin at once, where splitting would take minutes.
        asked = asked & ~(model.least_leads(winners, losers) > goal)
    # This way round, a bound that overflowed leaves a doubt.
    boxes, contests = np.nonzero(asked & ~(leads.center > leads.radius))
    center, radius = leads.center[boxes, contests], leads.radius[boxes, contests]
    linear, half = leads.generators[boxes, :coordinates, contests], (high - low)[boxes] / 2
    slopes = np.divide(linear, half, out=np.zeros_like(half), where=half > 0)
    size = (np.abs(slopes) * np.maximum(-low, high)[boxes]).sum(1) + np.abs(center) + radius
    limits = (slopes * (low + high)[boxes] / 2).sum(1) - center + radius - np.abs(linear).sum(1)
    limits += rounding(2 * coordinates) * size
    is_sound = np.isfinite(limits) & (size < 1e100)
    slopes, limits = np.where(is_sound[:, None], slopes, 0), np.where(is_sound, limits, 1)
    return Doubts(boxes, slopes, limits, center < -radius)

"""Proving that a model is right throughout an enclosure, by splitting it into boxes.

A box is settled if the bounds on the margin are above 0 in all of it, or in all of it that paths reach. The
second is shown by a *cut*: a direction in which every path lies beyond the part of the box that is in doubt.
"""

from collections.abc import Sequence

import numpy as np

from crasp.checking.evidence import Evidence, Question
from crasp.checking.leads import Doubts, Frames, doubts_in
from crasp.checking.paths.enclosures import EndAttention, PathEnclosure
from crasp.machine.task import Labels
from crasp.transformer.floating.balls import Balls
from crasp.transformer.floating.weights import Flags, Floats, Integers, rounding

METHOD = "bounds over paths"

# At 16 boxes, near failures took four times as long; past this many, splitting the paths is as quick.
_MOST_BOXES = 200
# Each box is halved twice in a round, since a round of few boxes costs as much as one of many.
_SPLITS = 2
# Without these further cuts, near failures took ten times as many boxes.
_CUT_STEPS = 6
_STEP_SIZES = np.array([0.03, 0.08, 0.16, 0.3, 0.5, 0.75, 1])[:, None, None]


def settle(question: Question, evidence: Evidence, enclosures: Sequence[PathEnclosure], goal: float) -> Flags:
    """Which enclosures are proved within a few boxes each. Failures that turn up go to `evidence`."""
    frames = Frames(*map(np.array, zip(*(each.frame for each in enclosures), strict=True)))
    x, holds = _ends([each.attention for each in enclosures])
    low, high, sway = (
        np.array([getattr(each, name) for each in enclosures]) for name in ("low", "high", "sway")
    )
    owners, spent = np.arange(len(enclosures)), np.zeros(len(enclosures), int)
    is_open = np.zeros(len(enclosures), bool)
    length = enclosures[0].attention.paths.end.length
    while len(owners):
        spent += np.bincount(owners, minlength=len(spent))
        boxes = Frames(*(array[owners] for array in frames))
        doubts = doubts_in(question, boxes, low, high, x[owners], holds[owners], goal)
        stays, suspects = np.zeros(len(owners), bool), []
        for owner in np.unique(owners[doubts.boxes]):
            question.budget.check()
            own = Doubts(*(array[owners[doubts.boxes] == owner] for array in doubts))
            remains, paths = _cut(enclosures[owner], own, low[own.boxes], high[own.boxes])
            if remains.any():
                stays[own.boxes[remains]] = True
                suspects.append((attention := enclosures[owner].attention, paths))
                is_open[owner] |= (own.is_lost & remains).any() or attention.paths.is_one_word
        if suspects:
            _try_paths(question, evidence, suspects)
        left = np.bincount(owners[stays], minlength=len(spent))
        is_moot = evidence.last_open(question) < length
        is_open |= (left > 0) & (is_moot | (spent + 2**_SPLITS * left > _MOST_BOXES))
        stays &= ~is_open[owners]
        owners, low, high = owners[stays], low[stays], high[stays]
        for _ in range(_SPLITS):
            rows, axis = np.arange(len(owners)), ((high - low) * sway[owners]).argmax(1)
            upper_low, lower_high = low.copy(), high.copy()
            upper_low[rows, axis] = lower_high[rows, axis] = (low + high)[rows, axis] / 2
            owners, low, high = np.tile(owners, 2), np.vstack([low, upper_low]), np.vstack([lower_high, high])
    return ~is_open


def _try_paths(question: Question, evidence: Evidence, suspects: list[tuple[EndAttention, Integers]]) -> None:
    """Runs some paths to some ends. The worst of all goes to `evidence`."""
    model = question.architecture
    owners = np.repeat(np.arange(len(suspects)), [len(paths) for _, paths in suspects])
    x, holds = _ends([attention for attention, _ in suspects])
    attended = Balls.exactly(np.vstack([attention.outputs(paths) for attention, paths in suspects]))
    logits = model.logits(model.layers[-1].after_attention(x[owners], attended))
    margins, _ = question.margins(logits, Labels(np.ones(len(owners), bool), holds[owners]))
    attention, path = suspects[owners[row := margins.argmin()]][0], np.vstack([p for _, p in suspects])[row]
    evidence.saw(attention.paths.end.length, margins[row])
    if margins[row] < 0 and attention.paths.end.length <= evidence.last_open(question):
        evidence.judge(question, question.word_of(attention.codes(path)), METHOD)


def _ends(attentions: Sequence[EndAttention]) -> tuple[Balls, Flags]:
    ends = [each.paths.end for each in attentions]
    x = Balls(np.array([end.x.center for end in ends]), np.array([end.x.radius for end in ends]))
    return x, np.array([end.holds for end in ends])


def _cut(enclosure: PathEnclosure, doubts: Doubts, low: Floats, high: Floats) -> tuple[Flags, Integers]:
    """Which doubts no cut removes, and the paths that they point at.

    The first direction is the doubt's own. The next ones come from the Frank-Wolfe method, which moves a
    mixture of paths towards the part of the box in doubt, and turns to the direction that still separates the
    two.
    """
    slopes, limits = doubts.slopes, doubts.limits
    bounds, points, paths = enclosure.lowest(slopes)
    remains = ~(bounds > limits)
    half = (high - low) / 2 + 1e-100
    reach = np.maximum(-enclosure.low, enclosure.high)
    scale = np.linalg.norm(slopes * half, axis=1) + 1e-100

    def excess(points: Floats, rows: Integers) -> tuple[Floats, Floats]:
        """How far outside the box, and how far past the limit."""
        outside = (points - np.clip(points, low[rows], high[rows])) / half[rows]
        return outside, np.maximum(0, (points * slopes[rows]).sum(-1) - limits[rows]) / scale[rows]

    rows = np.flatnonzero(remains)
    for _ in range(_CUT_STEPS):
        outside, past = excess(points[rows], rows)
        is_apart = np.abs(outside).sum(1) + past > 1e-3
        rows, outside, past = rows[is_apart], outside[is_apart], past[is_apart]
        if not len(rows):
            break
        wall, share = outside / half[rows], past / scale[rows]
        pull = share[:, None] * slopes[rows]
        bounds, extreme, _ = enclosure.lowest(wall + pull)
        most = np.maximum(wall * low[rows], wall * high[rows]).sum(1) + share * limits[rows]
        most += rounding(len(reach)) * ((np.abs(wall) + np.abs(pull)) @ reach + share * np.abs(limits[rows]))
        remains[rows[bounds > most]] = False
        trials = points[rows] + _STEP_SIZES * (extreme - points[rows])
        outside, past = excess(trials, rows)
        points[rows] = trials[((outside**2).sum(-1) + past**2).argmin(0), np.arange(len(rows))]
        rows = rows[remains[rows]]
    return remains, paths

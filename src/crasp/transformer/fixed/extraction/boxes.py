"""Labelled boxes that hold every output that attention can give. Nothing is left out without a proof."""

from itertools import combinations
from math import prod

import numpy as np

from crasp.transformer.fixed.extraction.extractor import (
    MAX_CANDIDATES,
    Extractor,
    check_candidates,
    check_classes,
)
from crasp.transformer.fixed.extraction.ranges import TotalRange, ranges_of
from crasp.transformer.fixed.extraction.tail import Readout
from crasp.transformer.fixed.extraction.trees import Boxes
from crasp.transformer.fixed.extraction.views import View
from crasp.transformer.fixed.grouping import distinct
from crasp.transformer.fixed.numbers import Integers, product

# Vectors of counts that are run at once: enough to hide the cost of a NumPy call.
_CHUNK = 1 << 16
# Corners and directions of hulls are held in these fractions of a step, which lose next to nothing.
_FINENESS = 1 << 16
# NumPy's limit.
_MOST_DIMENSIONS = 64


def boxes_on_line(extractor: Extractor, readout: Readout, low: int, high: int) -> Boxes:
    """The maximal stretches of one output on which the results are constant. The range may be huge."""
    lows, highs = np.array([[low]]), np.array([[high]])
    starts = []
    while len(lows):
        extractor.spend(len(lows))
        is_done = (lows == highs)[:, 0] | readout.tail.is_constant_between(
            readout.inputs(lows), readout.inputs(highs)
        )
        starts.append(lows[is_done])
        lows, highs = lows[~is_done], highs[~is_done]
        middles = np.where((lows < 0) & (highs >= 0), 0, (lows + highs + 1) >> 1)
        lows, highs = np.vstack([lows, middles]), np.vstack([middles - 1, highs])
    lows = np.sort(np.vstack(starts), axis=0)
    labels = readout.labels(lows)
    changes = np.append(True, (labels[1:] != labels[:-1]).any(axis=1))
    check_classes(int(changes.sum()))
    return Boxes(lows[changes], np.vstack([lows[changes][1:] - 1, [[high]]]), labels[changes])


def boxes_of_counts(extractor: Extractor, readout: Readout, views: list[View]) -> Boxes | None:
    """For `fixed` heads, boxes of the counts of the classes themselves. None if those are too many.

    A count stops mattering once it alone makes every share round to 0.
    """
    one = extractor.numbers.one
    lows = np.zeros(len(views[0].sources), dtype=np.int64)
    lows[views[0].own] = 1
    caps = lows.tolist()
    for view in views:
        heaviest = max(source.weight for source in [view.bos, *view.sources])
        for place, source in enumerate(view.sources):
            unweighted = 0 if view.least_total else one
            cap = extractor.attention.saturation(source.weight, heaviest) if source.weight else unweighted
            caps[place] = max(caps[place], cap)
    sides = [cap + 1 - low for cap, low in zip(caps, lows.tolist(), strict=True)]
    longest = sides.index(max(sides))
    lines = prod(sides) // sides[longest]
    if lines * min(sides[longest], one) > MAX_CANDIDATES or len(sides) > _MOST_DIMENSIONS:
        return None
    # Past 2^s a class has no share of its own, so along the longest side only new ranges change anything.
    plain = np.arange(lows[longest], min(caps[longest], one + 1) + 1)
    steps = [
        (
            np.array([source.weight for source in view.sources]),
            [r.low - view.bos.weight for r in ranges_of(view)],
        )
        for view in views
        if view.sources[longest].weight and sides[longest] > 4 * one
    ]
    plain = plain if steps else np.arange(lows[longest], caps[longest] + 1)
    per_line = len(plain) + sum(len(totals) for _, totals in steps)
    greatest_total = sum(caps) * max(source.weight for view in views for source in [view.bos, *view.sources])
    if lines * per_line > MAX_CANDIDATES or max(greatest_total, *caps) >= 2**62:
        return None
    sides[longest] = 1
    starts, labels = [], []
    for first in range(0, lines, chunk := 1 + _CHUNK // per_line):
        extractor.budget.check()
        bases = np.array(np.unravel_index(np.arange(first, min(first + chunk, lines)), sides)).T + lows
        bases[:, longest] = 0
        entries = [-(((bases @ weights)[:, None] - totals) // weights[longest]) for weights, totals in steps]
        along = np.hstack([np.tile(plain, (len(bases), 1)), *entries]).clip(lows[longest], caps[longest])
        counts = bases.repeat(per_line, axis=0)
        counts[:, longest] = np.sort(along).ravel()
        outputs, groups = distinct(outputs_at(views, counts.T))
        results = readout.labels(outputs)[groups]
        # A run of equal results becomes one box.
        is_start = np.append(True, (results[1:] != results[:-1]).any(axis=1))
        is_start[::per_line] = True
        starts.append(counts[is_start])
        labels.append(results[is_start])
    firsts = np.vstack(starts)
    lasts, following = firsts.copy(), np.roll(firsts[:, longest], -1)
    lasts[:, longest] = np.where(following == lows[longest], caps[longest], following - 1)
    return Boxes(firsts, lasts, np.vstack(labels))


def outputs_at(views: list[View], counts: Integers) -> Integers:
    """The outputs of all heads side by side, for each column of counts of the classes."""
    counts = np.vstack([np.ones_like(counts[:1]), counts])
    parts = []
    for view in views:
        weights = np.array([[source.weight] for source in [view.bos, *view.sources]])
        values = np.array([source.value for source in [view.bos, *view.sources]])
        parts.append(view.extractor.attention.mix(weights, counts, values.T))
    return np.vstack(parts).T


def boxes_near_hulls(extractor: Extractor, readout: Readout, ranges: list[TotalRange]) -> Boxes:
    """Every grid point that the heads' outputs may round to, each head taken on its own."""
    points = np.zeros((1, 0), dtype=np.int64)
    for total_range in ranges:
        points = _pairs(points, _points_near(extractor, total_range.corners(_FINENESS)))
    return Boxes(points, points, readout.labels(points))


def _pairs(left: Integers, right: Integers) -> Integers:
    # Wide rows count for more, as they take more memory.
    check_candidates(len(left) * len(right) * (1 + left.shape[1] // 4))
    return np.hstack([left.repeat(len(right), axis=0), np.tile(right, (len(left), 1))])


def _points_near(extractor: Extractor, corners: Integers) -> Integers:
    """The grid points to which some point of the hull may round down, as far as a few directions show."""
    origin = corners.min(axis=0) // _FINENESS
    corners = corners - origin * _FINENESS
    check_candidates(corners.max() // _FINENESS)
    corners, points = corners.astype(np.int64), np.zeros((1, 0), dtype=np.int64)
    for column in range(corners.shape[1]):
        extractor.budget.check()
        known = corners[:, : column + 1]
        points = _pairs(points, np.arange(known[:, -1].max() // _FINENESS + 1)[:, None])
        # The principal axes follow a thin hull, and the diagonals cut the corners of a fat one. Doubles only
        # choose them: the test is exact, and true for any direction.
        axes = np.linalg.eigh(np.atleast_2d(np.cov(known.T, bias=True)))[1].T
        diagonals = [
            a + sign * b for a, b in combinations(np.eye(column + 1), 2) if b[-1] for sign in (1, -1)
        ]
        for direction in (np.array([*axes, *diagonals]) * _FINENESS).astype(np.int64):
            reach, along = product(known, direction), points @ direction
            up, down = int(direction.clip(min=0).sum()), int(direction.clip(max=0).sum())
            # Rounding took less than 1 from each entry, of a corner as of a point.
            low, high = (int(reach.min()) + down) // _FINENESS, (int(reach.max()) + up) // _FINENESS
            points = points[(along >= low - up) & (along <= high - down)]
    return np.asarray(points + origin.astype(np.int64))

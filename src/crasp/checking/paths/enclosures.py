"""Boxes that hold the attention outputs of all paths to one end.

Since the heads' sums are sums along the path, the path that is extreme in any direction takes one pass over
the edges. An *enclosure* takes its axes from a few sample paths, and its exact extent along each from such
passes.
"""

from abc import ABC, abstractmethod
from functools import cache

import numpy as np

from crasp.checking.leads import LEAST_TOTAL, LEAST_WEIGHT, Frames
from crasp.checking.paths import kernels
from crasp.checking.paths.graph import Cells, PathSet
from crasp.compiling import run_compiled
from crasp.transformer.floating.architecture import FloatLayer
from crasp.transformer.floating.balls import UP, lengths
from crasp.transformer.floating.weights import Floats, Integers, rounding

# Extreme paths show a set's long axes, and ordinary paths its short ones.
_EXTREME_SAMPLES, _RANDOM_SAMPLES = 2, 8
# Dinkelbach's iteration mostly needs three or four passes. Under very sharp attention it creeps through the
# scales of the weights, so after that every other pass halves the gap instead.
_PLAIN_PASSES, _MOST_PASSES = 3, 30


@cache
def _noise(rows: int, columns: int) -> Floats:
    return np.random.default_rng(0).standard_normal((rows, columns))


class EndAttention:
    """What each cell adds to the heads' sums under one end's query, and some sample paths.

    A row of `weighted` is the cell's weighted values, head after head, and then its `weights`. From here on
    those count as exact, and the real output is within `radius` of what they give.
    """

    def __init__(self, layer: FloatLayer, cells: Cells, paths: PathSet) -> None:
        self.layer, self.cells, self.paths, heads = layer, cells, paths, layer.heads
        query = layer.score_scale * paths.end.query.reshape(heads, -1)
        self.weights, self.weighted = run_compiled(
            kernels.weigh, cells.keys.center, cells.values.center, paths.cells, query, LEAST_WEIGHT
        )
        self.longest, self.radius = float(cells.values.length.max()), paths.end.radius
        gains = self.weighted @ _sampling_directions(heads, query.size)
        gains[:, -_RANDOM_SAMPLES:] = _noise(1 << len(gains).bit_length(), _RANDOM_SAMPLES)[: len(gains)]
        totals, samples = paths.best(gains)
        own = rounding(paths.steps)
        self.most, self.least = totals[:heads] * (1 + own), totals[heads : 2 * heads] * (own - 1)
        # By what factor a head's total weight can differ between paths.
        self.unevenness = float((self.most / self.least).max())
        self.sample_sums = run_compiled(kernels.add_up, self.weighted, samples)
        self.sample_means = self.means(self.sample_sums)
        self.origin = self.sample_means.sum(0) / len(samples)

    def means(self, sums: Floats) -> Floats:
        """Each head's output, [row, head, coordinate], from sums of `weighted`."""
        heads = self.layer.heads
        return sums[:, :-heads].reshape(len(sums), heads, -1) / sums[:, -heads:, None]

    def outputs(self, paths: Integers) -> Floats:
        sums = run_compiled(kernels.add_up, self.weighted, np.ascontiguousarray(paths, np.int32))
        return self.means(sums).reshape(len(paths), -1)

    def linearised(self, direction: Floats) -> Floats:
        """The direction in the sums that moves the outputs of the usual paths in this one."""
        by_head = direction.reshape(self.origin.shape) / self.most[:, None]
        return np.concatenate([by_head.ravel(), -(by_head * self.origin).sum(1)])

    def codes(self, path: Integers) -> Integers:
        """A path's word."""
        codes = self.cells.codes[self.paths.cells[path]]
        return np.asarray(codes[codes >= 0])


@cache
def _sampling_directions(heads: int, width: int) -> Floats:
    """Columns for the greatest and the least total weights, for extreme paths, and room for random ones."""
    totals, others = np.eye(width + heads)[:, width:], _noise(width + heads, _EXTREME_SAMPLES)
    return np.hstack([totals, -totals, others, -others, np.zeros((width + heads, _RANDOM_SAMPLES))])


class PathEnclosure(ABC):
    """Every path has coordinates from `low` to `high`, and `frame` turns them into its attention output.

    `sway` says roughly how much a unit of each coordinate moves the residual stream.
    """

    attention: EndAttention
    frame: Frames
    low: Floats
    high: Floats
    sway: Floats

    @abstractmethod
    def lowest(self, slopes: Floats) -> tuple[Floats, Floats, Integers]:
        """For each row, a lower bound on `slopes·x`, coordinates that come close to it, and some paths."""


def _principal_axes(points: Floats) -> tuple[Floats, float]:
    """The points' principal axes as the columns of a matrix, and how far that is from orthogonal."""
    spread = points - points.sum(-2, keepdims=True) / points.shape[-2]
    axes = np.linalg.eigh(spread.swapaxes(-1, -2) @ spread)[1]
    size = axes.shape[-1]
    skew = (axes @ axes.swapaxes(-1, -2) - np.eye(size)).ravel()
    return axes, float(skew @ skew) ** 0.5 + size * rounding(size)


class HeadsTogether(PathEnclosure):
    """Coordinates for both sums of all heads at once. Heads stay correlated, which suits soft attention."""

    def __init__(self, attention: EndAttention) -> None:
        self.attention, paths, origin = attention, attention.paths, attention.origin
        size, width = origin.shape[1], origin.size
        usual = (attention.most + attention.least) / 2
        # Totals get the unit in which a change matters about as much as one in the weighted values.
        unit = np.abs(attention.sample_means - origin).max((0, 2)) + (0.01 * attention.longest + 1e-100)
        # This takes a path's sums to the frame's (u, t), with t in that unit.
        centring = np.diag(np.concatenate([np.ones(width), unit]))
        centring[width + np.arange(width) // size, np.arange(width)] = -origin.ravel()
        centring /= np.concatenate([usual.repeat(size), usual])
        axes, skew = _principal_axes(attention.sample_sums @ centring)
        self._coordinates = centring @ axes
        # No path's sums are longer than this, at any stage.
        longest = (attention.most / usual) @ (2 * attention.longest + unit)
        self._error = 3 * longest * (skew + rounding(paths.steps))
        both_ways = np.concatenate([self._coordinates, -self._coordinates], 1)
        totals = paths.best(attention.weighted @ both_ways, with_paths=False)[0] + self._error
        self.high, self.low = totals[: len(axes)], -totals[len(axes) :]
        scale = np.concatenate([np.ones(width), 1 / unit])
        floor = attention.least / usual / UP
        self.frame = Frames(axes.T * scale, self._error * scale, floor, origin.ravel(), attention.radius)
        projection = attention.layer.projection
        self.sway = (
            lengths(axes.T[:, :width] @ projection.weight)
            + lengths(axes.T[:, width:]) * projection.stretch / 2
        )

    def lowest(self, slopes: Floats) -> tuple[Floats, Floats, Integers]:
        weighted = self.attention.weighted
        totals, paths = self.attention.paths.best(weighted @ (self._coordinates @ -slopes.T))
        points = run_compiled(kernels.add_up, weighted, paths) @ self._coordinates
        return -totals - self._error * np.abs(slopes).sum(1), points, paths


class HeadsAlone(PathEnclosure):
    """Coordinates for each head's output by itself. Nothing is divided, which suits sharp attention."""

    def __init__(self, attention: EndAttention) -> None:
        self.attention, origin = attention, attention.origin
        (heads, size), width = origin.shape, origin.size
        axes, skew = _principal_axes(attention.sample_means.swapaxes(0, 1))
        values = attention.cells.values.center[attention.paths.cells].reshape(-1, heads, size)
        self._offsets = (values - origin).swapaxes(0, 1) @ axes  # [head, cell, axis]
        along = self._offsets.swapaxes(0, 1).reshape(-1, width)
        highest, _ = self._highest_means(
            np.hstack([along, -along]), np.arange(2 * width) % width // size, 0.02
        )
        # The frame's totals are coordinates that are always 1.
        self.high = np.concatenate([highest[:width], np.ones(heads)])
        self.low = np.concatenate([-highest[width:], np.ones(heads)])
        matrix = np.eye(width + heads)
        for head in range(heads):
            matrix[head * size : (head + 1) * size, head * size : (head + 1) * size] = axes[head].T
        error = 2 * heads**0.5 * skew * (attention.longest + np.linalg.norm(origin))
        self.frame = Frames(
            matrix, np.zeros(width + heads), np.ones(heads), origin.ravel(), attention.radius + error
        )
        self.sway = lengths(matrix[:, :width] @ attention.layer.projection.weight)

    def lowest(self, slopes: Floats) -> tuple[Floats, Floats, Integers]:
        (heads, _, size), rows = self._offsets.shape, len(slopes)
        by_head = slopes[:, :-heads].reshape(rows, heads, size)
        numbers = (self._offsets @ -by_head.transpose(1, 2, 0)).transpose(1, 2, 0).reshape(-1, rows * heads)
        head = np.arange(rows * heads) % heads
        highest, best = self._highest_means(numbers, head, 0.002)
        _, paths = self.attention.paths.best(
            self.attention.weights[:, head] * (numbers - best + 1e-9 * np.abs(best))
        )
        weights = self.attention.weights[paths, head[:, None]]
        means = (
            np.einsum("ps,psc->pc", weights, self._offsets[head[:, None], paths]) / weights.sum(1)[:, None]
        )
        own = rounding(size + heads) * np.abs(slopes).sum(1) * max(1, np.abs(self._offsets).max())
        bounds = slopes[:, -heads:].sum(1) - highest.reshape(rows, heads).sum(1) - own
        return bounds, np.hstack([means.reshape(rows, -1), np.ones((rows, heads))]), paths

    def _highest_means(self, numbers: Floats, head: Integers, precision: float) -> tuple[Floats, Floats]:
        """For each column, a bound on its weighted mean along any path, and the best mean that was met.

        This is Dinkelbach's iteration: no mean is above m if no path has Σ weight·(number − m) above 0.
        """
        attention, paths = self.attention, self.attention.paths
        weights, least = attention.weights.take(head, 1), attention.least[head]
        arrays = paths.source, paths.target, paths.cell, weights, np.ascontiguousarray(numbers)
        bounds, means, guess = numbers.max(0), np.full(len(head), -np.inf), np.zeros(len(head))
        own = 4 * rounding(paths.steps) * np.maximum(bounds, -numbers.min(0)) + 1e-300
        # Where the total weight may have underflowed, the greatest number is all that bounds the mean.
        unsafe = np.where(least > LEAST_TOTAL, 0, np.inf)
        for turn in range(_MOST_PASSES):
            totals, taken = run_compiled(kernels.best_means, *arrays, guess)
            bounds = np.minimum(bounds, guess + own + unsafe + UP * np.maximum(totals, 0) / least)
            means = np.maximum(means, guess + totals / taken)
            allowed = precision * np.abs(means) + 4 * own
            if (bounds - means <= allowed).all():
                break
            guess = (means + bounds) / 2 if turn >= _PLAIN_PASSES and turn % 2 else means + allowed / 2
        return bounds, means

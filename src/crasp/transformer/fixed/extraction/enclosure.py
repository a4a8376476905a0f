"""Bounding a tail's verdict over a whole region, in doubles that are rounded outwards.

An *enclosure* is a set of vectors: a point in the hull of some *corners*, plus each of some *errors* times
any number from −1 to 1. An affine map acts on both, so values that cancel stay known to cancel. What is not
affine adds an error: a ReLU, a clamp, the model's rounding, and the rounding of the doubles here.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from crasp.transformer.fixed.extraction.tail import Tail
from crasp.transformer.fixed.numbers import Doubles


def doubt(sizes: Doubles, terms: int) -> Doubles:
    """Bounds the rounding in a sum of `terms` products whose absolute values add up to `sizes`.

    In any order that is under `terms`·2^-53 of `sizes`, however far the sum cancels. The rest pays for the
    few further operations of a step, for conversion from integers, and for underflow.
    """
    return (sizes + 1) * ((terms + 64) * 2.0**-52)


_identity = lru_cache(maxsize=4)(np.eye)


class _RealMap(NamedTuple):
    """An affine map in doubles. The model rounds each output down by `floored`, give or take as much."""

    weight: Doubles
    bias: Doubles
    floored: Doubles


@lru_cache(maxsize=1)
def _real_maps(tail: Tail) -> list[_RealMap]:
    """Up and down for each stage, and then the output."""
    assert tail.output is not None
    one = tail.numbers.one
    return [
        _RealMap(weight.T / one, bias.astype(float), (weight % one).any(axis=1) * ((1 - 1 / one) / 2))
        for weight, bias in [*(part for stage in tail.stages for part in stage), tail.output]
    ]


class Enclosure(NamedTuple):
    """The first `corners` of the `rows` are corners, and the rest are errors."""

    rows: Doubles
    corners: int

    def widened(self, radii: Doubles) -> "Enclosure":
        # After an overflow a radius is NaN. It is kept, and then fails every test.
        errors = _identity(len(radii)).compress(radii != 0, axis=0) * radii
        return Enclosure(np.concatenate([self.rows, errors]), self.corners)

    def bounds(self) -> tuple[Doubles, Doubles, Doubles]:
        """For each coordinate its least, its greatest, and a bound on the sizes of its parts added up."""
        corners, radii = self.rows[: self.corners], np.abs(self.rows[self.corners :]).sum(axis=0)
        low, high = corners.min(axis=0), corners.max(axis=0)
        sizes = np.maximum(-low, high) + radii
        radii += doubt(sizes, len(self.rows) - self.corners)
        return low - radii, high + radii, sizes

    def clamped(self, floor: int, ceiling: int) -> "Enclosure":
        low, high, sizes = self.bounds()
        raised = self._raised(float(floor), low, high, sizes) if np.count_nonzero(low < floor) else self
        if not np.count_nonzero(high > ceiling):
            return raised
        mirrored = Enclosure(-raised.rows, self.corners)
        return Enclosure(-mirrored._raised(float(-ceiling), *mirrored.bounds()).rows, self.corners)

    def _raised(self, floor: float, low: Doubles, high: Doubles, sizes: Doubles) -> "Enclosure":
        """max(x, floor), which lies between its chord and the parallel through its bend."""
        under, over = np.maximum(floor - low, 0), np.maximum(high - floor, 0)
        slope = np.divide(over, over + under, out=np.zeros_like(over), where=over > 0)
        gap = slope * under / 2
        rows = self.rows * slope
        rows[: self.corners] += floor * (1 - slope) + gap
        is_rounded = (under > 0) & ((over > 0) | (floor != 0))
        radii = gap + is_rounded * doubt(sizes * (over > 0) + abs(floor), 0)
        return Enclosure(rows, self.corners).widened(radii)

    def mapped(self, affine: _RealMap, onto: "Enclosure | None" = None) -> "Enclosure":
        """`Affine.unclamped`, plus `onto`, which is an earlier step on the way to this enclosure."""
        weight, bias, floored = affine
        rows, sizes = self.rows @ weight, np.abs(self.rows).sum(axis=0) @ np.abs(weight) + np.abs(bias)
        rows[: self.corners] += bias - floored
        if onto is not None:
            rows[: len(onto.rows)] += onto.rows
            sizes += np.abs(onto.rows).sum(axis=0)
        return Enclosure(rows, self.corners).widened(floored + doubt(sizes, len(weight)))


@np.errstate(all="ignore")
def verdict_within(tail: Tail, corners: Doubles, radii: Doubles) -> bool | None:
    """The verdict, if it is proved the same for all inputs within `radii` of the hull of `corners`."""
    numbers, maps = tail.numbers, _real_maps(tail)
    stream = Enclosure(corners, len(corners)).widened(radii).clamped(numbers.smallest, numbers.largest)
    for up, down in zip(maps[:-1:2], maps[1::2], strict=True):
        hidden = stream.mapped(up).clamped(0, numbers.largest)
        stream = hidden.mapped(down, onto=stream).clamped(numbers.smallest, numbers.largest)
    (low,), (high,), _ = stream.mapped(maps[-1]).bounds()
    return True if low > 0 else False if high < 1 else None

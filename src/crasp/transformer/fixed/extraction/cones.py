"""For `log` heads over few classes: cutting the space of counts where an output steps, until results settle.

A region is a cone of vectors (1, counts), kept as its edges. An output is an average, so over a region it
lies in the hull of its values on the edges. All geometry is in exact integers.
"""

from math import gcd, prod
from operator import mul
from typing import NamedTuple

import numpy as np

from crasp.transformer.fixed.extraction.boxes import outputs_at
from crasp.transformer.fixed.extraction.enclosure import doubt, verdict_within
from crasp.transformer.fixed.extraction.extractor import Extractor, check_classes
from crasp.transformer.fixed.extraction.tail import Readout
from crasp.transformer.fixed.extraction.trees import Boxes
from crasp.transformer.fixed.extraction.views import View
from crasp.transformer.fixed.grouping import distinct
from crasp.transformer.fixed.numbers import Integers, product

Vector = tuple[int, ...]

# The edges of a cone multiply with each further class.
MOST_CLASSES = 6

# Running so many points costs about as much as a few more cuts.
_MOST_LISTED = 4096


def _dot(left: Vector, right: Vector) -> int:
    return sum(map(mul, left, right))


class _Cone(NamedTuple):
    """The vectors whose product with each of `walls` is at least 0. Each edge has a mask of its walls."""

    walls: tuple[Vector, ...]
    edges: list[tuple[Vector, int]]

    @classmethod
    def everything(cls, size: int) -> "_Cone":
        units = tuple(tuple(int(i == j) for j in range(size)) for i in range(size))
        return cls(units, [(unit, (1 << size) - 1 - (1 << place)) for place, unit in enumerate(units)])

    def cut(self, wall: Vector) -> "_Cone | None":
        """The part on the inner side of `wall`, which moves in to the next integer points. None if empty."""
        divisor = gcd(*wall[1:]) or 1
        wall = tuple(entry // divisor for entry in wall)
        sides = [(_dot(wall, edge), edge, mask) for edge, mask in self.edges]
        bit = 1 << len(self.walls)
        edges = [(edge, mask | bit * (side == 0)) for side, edge, mask in sides if side >= 0]
        outside = [entry for entry in sides if entry[0] < 0]
        for inner, kept, kept_mask in (entry for entry in sides if entry[0] > 0):
            for outer, dropped, dropped_mask in outside:
                shared = kept_mask & dropped_mask
                # Two edges are neighbours if no third lies on all the walls that they share.
                if sum(mask & shared == shared for _, mask in self.edges) == 2:
                    crossing = [inner * b - outer * a for a, b in zip(kept, dropped, strict=True)]
                    divisor = gcd(*crossing)
                    edges.append((tuple(entry // divisor for entry in crossing), shared | bit))
        return _Cone((*self.walls, wall), edges) if any(edge[0] for edge, _ in edges) else None

    def counts(self) -> Integers | None:
        """Its integer points as columns, if they are few."""
        edges = [edge for edge, _ in self.edges]
        if not all(edge[0] for edge in edges):
            return None
        lows = [min(-(-edge[i] // edge[0]) for edge in edges) for i in range(1, len(edges[0]))]
        highs = [max(edge[i] // edge[0] for edge in edges) for i in range(1, len(edges[0]))]
        sizes = [max(0, high + 1 - low) for low, high in zip(lows, highs, strict=True)]
        if prod(max(1, size) for size in sizes[:-1]) > _MOST_LISTED or max(highs) >= 2**31:
            return None
        # List all counts but the last, whose range the walls then give.
        heads = np.indices([1, *sizes[:-1]]).reshape(len(sizes), -1) + np.array([1, *lows[:-1]])[:, None]
        low, high = np.full(heads.shape[1], lows[-1]), np.full(heads.shape[1], highs[-1])
        touched = [wall for i, wall in enumerate(self.walls) if any(mask >> i & 1 for _, mask in self.edges)]
        for wall, rest in zip(touched, product(np.array(touched, dtype=object)[:, :-1], heads), strict=True):
            slope = wall[-1]
            rest = rest.astype(object) if abs(slope) >= 2**62 else rest
            if slope > 0:
                low = np.maximum(low, -(rest // slope))
            else:
                high = np.minimum(high, rest // -slope if slope else np.where(rest < 0, -1, high))
        repeats = np.maximum(high + 1 - low, 0).astype(np.int64)
        if repeats.sum() > _MOST_LISTED:
            return None
        lasts = (low - repeats.cumsum() + repeats).repeat(repeats) + np.arange(repeats.sum())
        return np.vstack([heads[1:].repeat(repeats, axis=1), lasts.astype(np.int64)])


def boxes_of_cones(extractor: Extractor, readout: Readout, views: list[View]) -> Boxes | None:
    """Boxes of the heads' outputs, side by side. None if no word gives every view a weight above 0."""
    size, own = 1 + len(views[0].sources), views[0].own
    assert own is not None
    weights = [tuple(source.weight for source in [view.bos, *view.sources]) for view in views]
    # Output i is sums[i]·n / totals[i]·n, rounded down.
    sums, totals = [], []
    for view, total in zip(views, weights, strict=True):
        for values in zip(*(source.value for source in [view.bos, *view.sources]), strict=True):
            sums.append(tuple(map(mul, total, values)))
            totals.append(total)
    sum_rows, total_rows = np.array(sums, dtype=object), np.array(totals, dtype=object)
    heads = np.repeat(np.arange(len(views)), [len(view.bos.value) for view in views])

    whole: _Cone | None = _Cone.everything(size)
    for wall in [tuple(int(i == own + 1) for i in range(size)), *weights]:
        whole = whole and whole.cut((wall[0] - 1, *wall[1:]))
    numbers = extractor.numbers
    pending = [(whole, np.full(len(sums), numbers.smallest), np.full(len(sums), numbers.largest))]
    boxes: list[Boxes] = []
    seen: set[tuple[int, ...]] = set()

    def add(lows: Integers, highs: Integers, labels: Integers) -> None:
        extractor.spend(len(lows) // 16)
        boxes.append(Boxes(lows, highs, labels))
        seen.update(map(tuple, (distinct(labels)[0] if len(labels) > 1 else labels).tolist()))
        check_classes(len(seen))

    while pending:
        cone, lows, highs = pending.pop()
        if cone is None:
            continue
        extractor.spend(4)
        edges = np.array([edge for edge, _ in cone.edges], dtype=object).T
        above, below = sum_rows @ edges, total_rows @ edges
        # A head's output does not move along an edge that the head gives no weight.
        is_seen = below != 0
        if not is_seen.all():
            stand_in = np.arange(len(sums))[:, None], is_seen.argmax(axis=1)[:, None]
            above, below = (np.where(is_seen, part, part[stand_in]) for part in (above, below))
        floors = (above // below).astype(np.int64)
        lows, highs = np.maximum(lows, floors.min(axis=1)), np.minimum(highs, floors.max(axis=1))
        if (lows > highs).any():
            continue
        if (lows == highs).all():
            add(lows[None], highs[None], readout.labels(lows[None]))
        elif (verdict := _verdict(readout, (above / below).astype(float), heads, lows, highs)) is not None:
            add(lows[None], highs[None], np.array([[int(verdict)]]))
        elif (counts := cone.counts()) is not None:
            if counts.size:
                points = distinct(outputs_at(views, counts))[0]
                labels = readout.labels(points)
                if (labels == labels[0]).all():
                    add(points.min(axis=0)[None], points.max(axis=0)[None], labels[:1])
                else:
                    add(points, points, labels)
        else:
            column = int((highs - lows).argmax())
            bound = int(lows[column] + highs[column] + 1) >> 1
            wall = tuple(a - bound * b for a, b in zip(sums[column], totals[column], strict=True))
            opposite = (-wall[0] - 1, *(-entry for entry in wall[1:]))
            is_cut = np.arange(len(sums)) == column
            pending.append((cone.cut(wall), np.where(is_cut, bound, lows), highs))
            pending.append((cone.cut(opposite), lows, np.where(is_cut, bound - 1, highs)))
    return Boxes(*map(np.vstack, zip(*boxes, strict=True))) if boxes else None


def _verdict(
    readout: Readout, averages: Integers, heads: Integers, lows: Integers, highs: Integers
) -> bool | None:
    """The verdict, if it is proved the same all over a region with these `averages` on its edges."""
    if readout.tail.output is None:
        return None
    # Rounding down moves an average by half a step, give or take half. A settled output is known exactly.
    is_open = lows < highs
    centres = np.where(is_open[:, None], averages - 0.5, lows[:, None])
    radii = is_open * 0.5
    corners = start = readout.row[None].astype(float)
    for head in range(heads[-1] + 1):
        own = heads == head
        moves = centres[own].T @ readout.scatter[own]
        if len(corners) * len(moves) > _MOST_LISTED:
            moves = ((lows + highs) / 2)[own][None] @ readout.scatter[own]
            radii[own] = (highs - lows)[own] / 2
        corners = (corners[:, None] + moves).reshape(-1, corners.shape[1])
    # The corners are sums of doubles that may have cancelled, so their rounding goes by the summands.
    sizes = np.maximum(np.abs(centres).max(axis=1), np.maximum(-lows, highs)) @ readout.scatter + np.abs(
        start[0]
    )
    return verdict_within(readout.tail, corners, radii @ readout.scatter + doubt(sizes, len(heads)))

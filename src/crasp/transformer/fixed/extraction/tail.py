"""A *tail* is the part of a layer between some attention outputs and the results that are wanted of them."""

import numpy as np

from crasp.transformer.fixed.numbers import FixedPoint, Integers, Mask, holding
from crasp.transformer.fixed.pruning import needed_for
from crasp.transformer.fixed.weights import Affine, Stage


class Tail:
    """Gives the `targets` after `stages`, or with `output` the verdict. Its inputs are the `columns`."""

    def __init__(
        self, numbers: FixedPoint, stages: list[Stage], targets: Mask, output: Affine | None
    ) -> None:
        stages, lives = needed_for(targets, stages)
        self.numbers, self.columns = numbers, np.flatnonzero(lives[0])
        self.stages = [Stage(up.inputs(lives[0]), down.outputs(lives[0])) for up, down in stages]
        self.targets = targets[lives[0]]
        self.output = None if output is None else output.inputs(lives[0])

    def labels(self, sums: Integers) -> Integers:
        """The results for rows of inputs, which are not yet clamped."""
        rows = self.numbers.clamp(sums)
        for stage in self.stages:
            rows = stage.apply(self.numbers, rows)
        if self.output is None:
            return rows[:, self.targets]
        return (self.output.apply(self.numbers, rows) > 0).astype(np.int64)

    def is_constant_between(self, starts: Integers, ends: Integers) -> Mask:
        """For rows that differ in one column, whether the results are proved equal at all points between.

        While no value crosses a bend and none that varies is rounded, every value is linear in that column.
        """
        numbers = self.numbers
        is_linear = np.ones(len(starts), dtype=bool)

        def clamped(pair: list[Integers], floor: int) -> list[Integers]:
            for bend in (floor, numbers.largest):
                is_linear[((np.minimum(*pair) < bend) & (np.maximum(*pair) > bend)).any(axis=1)] = False
            return [np.maximum(numbers.clamp(side), floor) for side in pair]

        def mapped(affine: Affine, pair: list[Integers]) -> list[Integers]:
            rounds = (affine.weight % numbers.one).any(axis=0)
            is_linear[(pair[0] != pair[1])[:, rounds].any(axis=1)] = False
            return [affine.unclamped(numbers, side) for side in pair]

        rows = clamped([starts, ends], numbers.smallest)
        for up, down in self.stages:
            changes = mapped(down, clamped(mapped(up, rows), 0))
            rows = clamped(
                [row + change for row, change in zip(rows, changes, strict=True)], numbers.smallest
            )
        if self.output is None:
            return np.asarray(is_linear & (rows[0] == rows[1])[:, self.targets].all(axis=1))
        first, last = (self.output.unclamped(numbers, side)[:, 0] > 0 for side in rows)
        # The output is linear before it is rounded, so its sign changes at most once.
        return np.asarray(is_linear & (first == last))


class Readout:
    """A tail at one input row. Attention output i is added to input `places[i]`."""

    def __init__(self, tail: Tail, row: Integers, places: Integers) -> None:
        self.tail = tail
        self.row = holding(row, (len(places) + 1) * -tail.numbers.smallest)
        self.scatter = np.eye(len(row), dtype=np.int64)[places]
        self._places = places.tolist()

    def inputs(self, outputs: Integers) -> Integers:
        sums = self.row[None].repeat(len(outputs), axis=0)
        for column, place in zip(outputs.T, self._places, strict=True):
            sums[:, place] += column
        return sums

    def labels(self, outputs: Integers) -> Integers:
        return self.tail.labels(self.inputs(outputs))

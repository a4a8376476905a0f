"""A model without the weights that cannot affect its verdict. Compiled models are mostly zeros."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crasp.transformer.fixed.numbers import FixedPoint, Integers, Mask, holding
from crasp.transformer.fixed.weights import Affine, Stage, Weights


class PrunedHead(NamedTuple):
    """`value` gives only the coordinates in `writes`. `bos_key` and `bos_value` are those of BOS."""

    query: Affine
    key: Affine
    value: Affine
    writes: Integers
    bos_key: Integers
    bos_value: Integers


class PrunedLayer(NamedTuple):
    """`live[i]` marks the coordinates that are still read after i stages."""

    heads: list[PrunedHead]
    stages: list[Stage]
    live: list[Mask]

    def finish(self, numbers: FixedPoint, sums: Integers) -> Integers:
        """The layer's outputs, from its inputs plus those of its heads. Dead coordinates come out as 0."""
        rows = numbers.clamp(sums)
        for stage in self.stages:
            rows = stage.apply(numbers, rows)
        return rows * self.live[-1]

    def widened(self, numbers: FixedPoint, rows: Integers) -> Integers:
        """A copy of `rows` to which every head can add."""
        return holding(rows, (len(self.heads) + 1) * -numbers.smallest).copy()


def needed_for(coordinates: Mask, stages: Sequence[Stage]) -> tuple[list[Stage], list[Mask]]:
    """The parts of `stages` that `coordinates` depend on, and what is still read after 0, 1, … of them."""
    parts, lives = [], [coordinates]
    for stage in reversed(stages):
        parts.append(stage.writing(lives[-1]))
        lives.append(lives[-1] | parts[-1].up.reads)
    return parts[::-1], lives[::-1]


def prune(model: Weights) -> list[PrunedLayer]:
    """A coordinate is *live* while the verdict may still depend on it. BOS is run here, once."""
    live = model.output.reads
    backwards = []
    for layer in reversed(model.layers):
        stages, lives = needed_for(live, layer.stages)
        heads, live = [], lives[0]
        for query, key, value in layer.heads:
            scored = query.writes & key.writes
            writes = np.flatnonzero(value.writes & lives[0])
            if writes.size:
                heads.append((query.outputs(scored), key.outputs(scored), value.outputs(writes), writes))
                live = np.logical_or.reduce([live, *(affine.reads for affine in heads[-1][:3])])
        backwards.append((heads, stages, lives))

    numbers, bos, layers = model.numbers, model.bos, []
    for heads, stages, lives in reversed(backwards):
        pruned = [
            PrunedHead(*head, head[1].apply(numbers, bos), head[2].apply(numbers, bos)) for head in heads
        ]
        layers.append(PrunedLayer(pruned, stages, lives))
        sums = layers[-1].widened(numbers, bos)
        for head in pruned:
            # BOS sees only itself, so it gets its own value whatever its score.
            sums[head.writes] += head.bos_value
        bos = layers[-1].finish(numbers, sums)
    return layers

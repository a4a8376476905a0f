"""The forward pass with hundreds of bits, for the few words on which float64 cannot tell a margin's sign.

Every number is one of FLINT's intervals, which round outwards by themselves. It is a thousand times slower.
"""

from dataclasses import dataclass
from threading import Lock
from typing import Any, cast

import numpy as np
from flint import arb, arb_mat, ctx

from crasp.transformer.floating.activations import Activation
from crasp.transformer.floating.architecture import Architecture
from crasp.transformer.floating.balls import UP, Balls, lengths
from crasp.transformer.floating.weights import Dense, Floats, Integers, Norm, Rotary

# Intervals widen by some twenty bits in a layer with sharp attention.
_BITS, _BITS_A_LAYER = 128, 32
# FLINT's precision belongs to the whole process.
_one_at_a_time = Lock()

_intervals = np.frompyfunc(arb, 1, 1)


def _product(left: Any, right: Any) -> Any:
    return np.array((arb_mat(left.tolist()) * arb_mat(right.tolist())).tolist(), object)


@dataclass(frozen=True)
class Intervals:
    """A row of intervals for each position. It offers what `Balls` do."""

    rows: Any

    def __getitem__(self, index: Any) -> "Intervals":
        return Intervals(self.rows[index])

    def plus(self, other: "Intervals") -> "Intervals":
        return Intervals(self.rows + other.rows)

    def times(self, other: "Intervals") -> "Intervals":
        return Intervals(self.rows * other.rows)

    def through(self, dense: Dense) -> "Intervals":
        return Intervals(_product(self.rows, dense.weight) + dense.bias)

    def activated(self, activation: Activation) -> "Intervals":
        return Intervals(np.frompyfunc(activation.on_interval, 1, 1)(self.rows))

    def normed(self, norm: Norm) -> "Intervals":
        width = len(norm.gain)
        z = self.rows - self.rows.sum(1, keepdims=True) / width if norm.centres else self.rows
        return Intervals(
            z / np.sqrt((z * z).sum(1, keepdims=True) / width + norm.epsilon) * norm.gain + norm.bias
        )

    def rotated(self, rotary: Rotary, heads: int, positions: Integers) -> "Intervals":
        angles, pairs = _intervals(positions)[:, None, None] * rotary.frequencies, len(rotary.frequencies)
        cos, sin = np.cos(angles) * rotary.scale, np.sin(angles) * rotary.scale
        turned = self.rows.reshape(len(positions), heads, -1).copy()
        first, second = turned[..., :pairs], turned[..., pairs : 2 * pairs]
        first[:], second[:] = first * cos - second * sin, second * cos + first * sin
        return Intervals(turned.reshape(self.rows.shape))


def precise_logits(model: Architecture, ids: Integers, repeats: Floats) -> Balls:
    """The logits after `ids`, as one row. Each is seen `repeats` times: once, unless only counts matter."""
    with _one_at_a_time, ctx.workprec(_BITS + _BITS_A_LAYER * len(model.layers)):
        positions = np.arange(len(ids))
        # The description's steps are typed for balls and zonotopes.
        x: Any = Intervals(_intervals(model.embedding[ids]))
        if model.position_table is not None:
            x = Intervals(x.rows + model.position_table[positions])
        for layer in model.layers:
            queries, keys, values = (
                cast(Any, part).rows.reshape(len(ids), layer.heads, -1).swapaxes(0, 1)
                for part in layer.queries_keys_values(x, positions)
            )
            asking = positions[-1:] if layer is model.layers[-1] else positions
            seen, heads = (asking[:, None] >= positions) * repeats, []
            for query, key, value in zip(queries, keys, values, strict=True):
                weights = np.exp(_product(query[asking], key.T) * layer.score_scale) * seen
                heads.append(_product(weights, value) / weights.sum(1, keepdims=True))
            x = layer.after_attention(x[asking], cast(Any, Intervals(np.hstack(heads))))
        (logits,) = cast(Any, model.logits(x)).rows
        center = np.array([[float(logit.mid()) for logit in logits]])
        radius = UP * sum(float(logit.rad()) for logit in logits)
    return Balls(center, radius + 2.0**-52 * lengths(center))

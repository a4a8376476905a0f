"""One description of a floating-point transformer, for GPT-2, Llama, GPT-NeoX and PyTorch's own encoder.

All that follows attention is written once here, for balls (one word) and for zonotopes (a set of words).
"""

from dataclasses import dataclass
from enum import Enum
from typing import TypeVar

import numpy as np

from crasp.transformer.floating.activations import Activation
from crasp.transformer.floating.balls import UP, Balls, lengths
from crasp.transformer.floating.weights import Dense, Floats, Integers, Norm, Rotary, computed_once
from crasp.transformer.floating.zonotopes import Zonotopes

Vectors = TypeVar("Vectors", Balls, Zonotopes)


class Order(Enum):
    """Where a layer's two norms stand."""

    NORM_FIRST = "x += attention(norm(x)); x += mlp(norm(x))"
    PARALLEL = "x += attention(norm(x)) + mlp(norm(x))"
    NORM_LAST = "x = norm(x + attention(x)); x = norm(x + mlp(x))"


@dataclass(frozen=True, eq=False)
class Mlp:
    """`down(activation(up(x)))`, with the activation multiplied by `gated(x)` if there is one."""

    up: Dense
    activation: Activation
    down: Dense
    gated: Dense | None = None

    def __call__(self, x: Vectors) -> Vectors:
        hidden = x.through(self.up).activated(self.activation)
        return (hidden if self.gated is None else hidden.times(x.through(self.gated))).through(self.down)


@dataclass(frozen=True, eq=False)
class FloatLayer:
    """Causal softmax attention, then an MLP. Heads that share keys and values have a copy each."""

    order: Order
    attention_norm: Norm
    query: Dense
    key: Dense
    value: Dense
    heads: int
    score_scale: float
    projection: Dense
    mlp_norm: Norm
    mlp: Mlp
    rotary: Rotary | None = None

    def queries_keys_values(self, x: Balls, positions: Integers) -> tuple[Balls, Balls, Balls]:
        seen = x if self.order is Order.NORM_LAST else x.normed(self.attention_norm)
        queries, keys = seen.through(self.query), seen.through(self.key)
        if self.rotary is not None:
            queries, keys = (part.rotated(self.rotary, self.heads, positions) for part in (queries, keys))
        return queries, keys, seen.through(self.value)

    def after_attention(self, x: Balls, attended: Vectors) -> Vectors:
        """The layer's output, from its input and its heads' outputs side by side."""
        mixed = attended.through(self.projection).plus(x)
        if self.order is Order.PARALLEL:
            return mixed.plus(self.mlp(x.normed(self.mlp_norm)))
        if self.order is Order.NORM_FIRST:
            return self.mlp(mixed.normed(self.mlp_norm)).plus(mixed)
        mixed = mixed.normed(self.attention_norm)
        return self.mlp(mixed).plus(mixed).normed(self.mlp_norm)


@dataclass(frozen=True, eq=False)
class Architecture:
    """`position_table` has a row for each learned position, which is added to the token's `embedding`."""

    embedding: Floats
    position_table: Floats | None
    layers: tuple[FloatLayer, ...]
    final_norm: Norm | None
    head: Dense

    @property
    def width(self) -> int:
        return int(self.embedding.shape[1])

    @property
    def positions(self) -> str:
        if self.position_table is not None:
            return "learned"
        return "rotary" if any(layer.rotary for layer in self.layers) else "none"

    def embedded(self, ids: Integers, positions: Integers) -> Balls:
        x = Balls.exactly(self.embedding[ids])
        return x if self.position_table is None else x.plus(Balls.exactly(self.position_table[positions]))

    def logits(self, x: Balls) -> Balls:
        return (x if self.final_norm is None else x.normed(self.final_norm)).through(self.head)

    def least_leads(self, winners: Integers, losers: Integers) -> Floats:
        """By how much logits lead others on any word at all. It needs a final norm. The last logit is 0."""
        assert self.final_norm is not None
        gain, offsets = self.final_norm.gain, Balls.exactly(self.final_norm.bias).through(self._padded_head)
        columns = self._padded_head.weight.T
        reach = UP * len(gain) ** 0.5 * lengths((columns[winners] - columns[losers]) * gain)
        return np.asarray(offsets.center[winners] - offsets.center[losers] - reach - 3 * offsets.radius)

    @computed_once
    def _padded_head(self) -> Dense:
        return Dense(np.pad(self.head.weight, ((0, 0), (0, 1))), np.pad(self.head.bias, (0, 1)))

    def scaled_logits(self, x: Zonotopes, shift: Floats) -> Zonotopes:
        """The logits and a last one that is 0, each plus `shift`, and all times one positive number.

        That number is what the final norm divides by. Which logit is greater does not depend on it, and
        bounds are tighter without the division.
        """
        padded = self._padded_head
        if self.final_norm is None:
            return x.through(padded).plus(Balls.exactly(shift))
        z, spread = x.with_spread(self.final_norm)
        offsets = Balls.exactly(self.final_norm.bias).through(padded).plus(Balls.exactly(shift))
        shifted = spread.scaled(offsets.center).widened(spread.size * offsets.radius[:, None])
        return z.scaled(self.final_norm.gain).through(Dense(padded.weight, 0 * padded.bias)).plus(shifted)

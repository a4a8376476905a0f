"""The forward pass in ball arithmetic: on whole words, and without positions on token counts."""

import numpy as np
import torch

from crasp.transformer.floating.architecture import Architecture, FloatLayer
from crasp.transformer.floating.balls import UP, Balls
from crasp.transformer.floating.weights import Flags, Floats, Integers, rounding

# Attention scores held at once: 16 MB.
_SCORES_AT_ONCE = 1 << 21
# The rounding of `exp`, and of adding the logarithm of a count below 2^53 to a score.
_LOGARITHMS = rounding(120)


def by_head(vectors: Floats, heads: int) -> Floats:
    """[..., position, coordinate] as [..., head, position, coordinate of the head]."""
    return vectors.reshape(*vectors.shape[:-1], heads, -1).swapaxes(-2, -3)


def _weight_error(layer: FloatLayer, queries: Balls, key_length: Floats, key_radius: Floats) -> Floats:
    """No attention weight is off by more than this share, given the longest key and the widest radius."""
    own = rounding(queries.center.shape[-1] // layer.heads) * (queries.length * key_length)
    moved = queries.length * key_radius + queries.radius * (key_length + key_radius)
    with np.errstate(over="ignore"):
        return UP * np.expm1(2 * abs(layer.score_scale) * (moved + own) + _LOGARITHMS)


def output_error(layer: FloatLayer, queries: Balls, keys: Balls, values: Balls) -> Floats:
    """How far rounding can move the heads' outputs for each query, whichever of these keys it sees."""
    moved = np.fmin(_weight_error(layer, queries, keys.length.max(), keys.radius.max()), 2)
    return np.asarray(UP * layer.heads**0.5 * (values.radius.max() + moved * values.length.max()))


def attend(layer: FloatLayer, queries: Balls, keys: Balls, values: Balls, times: Floats | Flags) -> Balls:
    """The heads' outputs side by side. Query i sees key j `times[..., i, j]` times: a mask, or counts."""
    heads, times = layer.heads, times[..., None, :, :]
    scores = by_head(layer.score_scale * queries.center, heads) @ by_head(keys.center, heads).swapaxes(-1, -2)
    scores += np.log(times, out=np.full(times.shape, -np.inf), where=times > 0, dtype=float)
    weights = torch.from_numpy(scores).softmax(-1).numpy()
    # One product gives the means of the values and of their squared lengths.
    split = by_head(values.center, heads)
    sums = weights @ np.concatenate([split, np.einsum("...i,...i->...", split, split)[..., None]], -1)
    means = sums[..., :-1]
    attended = Balls.exactly(means.swapaxes(-2, -3).reshape(*means.shape[:-3], means.shape[-2], -1))

    def most(array: Floats) -> Floats:
        return np.asarray(array.max(-1, keepdims=True))

    # Wrong weights move a mean by at most their error times the values' standard deviation.
    longest = heads**0.5 * most(values.length)
    own = rounding(2 * times.shape[-1] + values.center.shape[-1]) * longest
    variance = np.abs(sums[..., -1].sum(-2) - attended.length**2) + 4 * own * longest
    with np.errstate(over="ignore", invalid="ignore"):
        moved = _weight_error(layer, queries, most(keys.length), most(keys.radius)) * np.sqrt(variance)
    return Balls(attended.center, UP * (heads**0.5 * most(values.radius) + np.fmin(moved, 2 * longest) + own))


def from_counts(model: Architecture, ids: Integers, counts: Floats, last: Integers) -> Balls:
    """The first layer's output, in a model without positions, for each row of `counts`.

    A row says how often each of `ids` has been seen, and `last` which of them came last.
    """
    layer, x = model.layers[0], model.embedded(ids, 0 * ids)
    queries, keys, values = layer.queries_keys_values(x, 0 * ids)
    return layer.after_attention(x[last], attend(layer, queries[last], keys, values, counts))


def forward(model: Architecture, ids: Integers, *, only_last: bool = False) -> Balls:
    """The logits at each position of each row of `ids`, or at the last one."""
    rows, length = ids.shape
    positions = np.arange(length)
    x = model.embedded(ids, positions)
    for depth, layer in enumerate(model.layers):
        first = length - 1 if only_last and layer is model.layers[-1] else 0
        if depth == 0 and model.positions == "none" and (seen := np.unique(ids)).size < length:
            last = np.searchsorted(seen, ids)
            counts = np.cumsum(last[..., None] == np.arange(len(seen)), 1, dtype=float)
            x = from_counts(model, seen, counts[:, first:], last[:, first:])
            continue
        queries, keys, values = layer.queries_keys_values(x, positions)
        parts, step = [], max(1, _SCORES_AT_ONCE // (rows * length * layer.heads))
        for start in range(first, length, step):
            asking, end = slice(start, start + step), start + step
            mask = positions[asking, None] >= positions[:end]
            parts.append(attend(layer, queries[:, asking], keys[:, :end], values[:, :end], mask))
        x = layer.after_attention(x[:, first:], Balls.joined(parts, 1))
    return model.logits(x)

"""A compiled model's weights for floating-point arithmetic with softmax attention.

Nothing is rounded to a grid there, so a sum that misses its bound by 1 gives an average of only −1/(n + 1).
Values are therefore amplified, and shifted so that rounding errors cannot cross 0. The stage that reads an
average then gives exactly 0 or 1, and errors do not build up from layer to layer.
"""

from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crasp.errors import LimitError, UnsupportedError
from crasp.transformer.fixed.files import digest
from crasp.transformer.fixed.model import Affine, Head, Transformer
from crasp.transformer.fixed.plan import NOT_BOS

Doubles = NDArray[np.float64]

# Makes exp of a hiding score underflow to exactly 0.
_SHARPNESS = 1024
# Roundings in one attention output beyond one for each position: exp, the division and the like.
_OTHER_ROUNDINGS = 8


class RealAffine(NamedTuple):
    weight: Doubles
    bias: Doubles


class RealLayer(NamedTuple):
    """The usual layout: heads of one `head_size` side by side, unscaled scores, and an output map."""

    heads: int
    query: RealAffine
    key: RealAffine
    value: RealAffine
    out: RealAffine
    stages: list[tuple[RealAffine, RealAffine]]


class RealModel(NamedTuple):
    """The last row of `embedding` is BOS. Verdicts are exact on words of up to `max_length` tokens."""

    embedding: Doubles
    layers: list[RealLayer]
    output: RealAffine
    head_size: int
    max_length: int


def as_floats(model: Transformer, significand_bits: int) -> RealModel:
    if model.seal != digest(model):
        raise UnsupportedError(
            "only a model as `compile` made it has an exact floating-point form, and these weights were "
            "trained or changed: crasp.compile(model) compiles their program afresh"
        )
    one, width = model.numbers.one, model.width
    heads = [head for layer in model.layers for head in layer.heads]
    max_length = _exact_length(heads, significand_bits)
    gain = 1 << (3 * (max_length + 1) - 1).bit_length()
    size = max((max(head.query.bias.size, int(head.value.writes.sum())) for head in heads), default=1)

    def real(affine: Affine, factor: int = 1) -> RealAffine:
        return RealAffine(affine.weight / one * factor, affine.bias / one * factor)

    def stacked(maps: list[RealAffine]) -> RealAffine:
        weight, bias = np.zeros((len(maps), size, width)), np.zeros((len(maps), size))
        for place, part in enumerate(maps):
            weight[place, : len(part.bias)], bias[place, : len(part.bias)] = part
        return RealAffine(weight.reshape(-1, width), bias.ravel())

    layers = []
    for layer in model.layers:
        values = [real(head.value.outputs(head.value.writes), gain) for head in layer.heads]
        spreads = [np.eye(width)[head.value.writes] for head in layer.heads]
        layers.append(
            RealLayer(
                len(layer.heads),
                stacked([real(head.query) for head in layer.heads]),
                stacked([real(head.key, _SHARPNESS) for head in layer.heads]),
                stacked([RealAffine(weight, bias + 1 / one) for weight, bias in values]),
                RealAffine(
                    stacked([RealAffine(s, np.zeros(len(s))) for s in spreads]).weight.T, np.zeros(width)
                ),
                [(real(up), real(down)) for up, down in layer.stages],
            )
        )
    return RealModel(
        np.vstack([model.embedding, model.bos]) / one, layers, real(model.output), size, max_length
    )


def _exact_length(heads: list[Head], significand_bits: int) -> int:
    """The longest n for which a gain of at most 6(n + 1) keeps values exact and errors below one step."""
    exact = 1 << significand_bits
    step = bound = 1  # the most that a token adds to a sum, and the largest bound
    for head in heads:
        adds = head.value.weight.copy()
        adds[:, NOT_BOS] += head.value.bias
        step, bound = max(step, int(np.abs(adds).sum(axis=1).max())), max(bound, -int(head.value.bias.min()))
    # Where its sign is in doubt, an average of n terms is off by at most 2·step·gain·2(n + 8)/exact.
    length = min(isqrt(exact // (24 * step)) - _OTHER_ROUNDINGS, exact // (12 * (bound + step)) - 1)
    if length < 1:
        raise LimitError(
            f"the model's constants are too large for floats with {significand_bits} significant bits"
        )
    return length

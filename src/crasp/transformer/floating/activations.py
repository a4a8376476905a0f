"""Activation functions, and the two parallel lines between which each lies on an interval."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from flint import arb
from torch.nn import functional

from crasp.transformer.floating.weights import Floats, rounding

# No activation here is steeper: GELU reaches 1.129.
STEEPEST = 1.14

# The gap to a line is sampled at these shares of an interval. Between them curvature adds 1/36 of the worst.
_SAMPLES = np.linspace(0, 1, 7)[:, None, None]


@dataclass(frozen=True)
class Activation:
    """`curvature(t)` bounds the second derivative wherever |x| ≥ t. ReLU has a kink instead."""

    name: str
    function: Callable[[torch.Tensor], torch.Tensor]
    on_interval: Callable[[Any], Any]
    curvature: Callable[[Floats], Floats] | None

    def __call__(self, x: Floats) -> Floats:
        return self.function(torch.from_numpy(x)).numpy()

    def between_lines(self, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
        """A slope, an offset and an error: from `low` to `high`, |f(x) − slope·x − offset| ≤ error."""
        width = high - low
        if self.curvature is None:
            points, between = np.stack([low, np.clip(0, low, high), high]), 0 * width
        else:
            points = low + _SAMPLES * width
            from_zero = np.maximum(0, np.maximum(low, -high))
            between = self.curvature(from_zero) * (width / (len(_SAMPLES) - 1)) ** 2 / 8
        values = self(points)
        # Any slope is sound, and the chord's is the best.
        slope = np.clip((values[-1] - values[0]) / (width + 1e-300), -STEEPEST, STEEPEST)
        gaps = values - slope * points
        least, most = gaps.min(0), gaps.max(0)
        own_rounding = rounding(16) * (np.maximum(-low, high) + between)
        return slope, (least + most) / 2, (most - least) / 2 + between + own_rounding


def _gelu_tanh(x: torch.Tensor) -> torch.Tensor:
    """(1 + tanh(u)) / 2 is sigmoid(2u), which takes a third of the time."""
    return (x * x).mul_(0.044715 * (8 / np.pi) ** 0.5).add_((8 / np.pi) ** 0.5).mul_(x).sigmoid_().mul_(x)


def _gelu_tanh_on_interval(x: Any) -> Any:
    return x / (1 + (-(8 / arb.pi()).sqrt() * x * (1 + x * x * 44715 / 10**6)).exp())


def _gelu_curvature(t: Floats) -> Floats:
    return 0.81 * np.exp(-t * t / 4)


def _silu_curvature(t: Floats) -> Floats:
    return 0.51 * np.exp(0.7 * np.minimum(0, 1.5 - t))


RELU = Activation("relu", functional.relu, lambda x: (x + abs(x)) / 2, None)
GELU = Activation("gelu", functional.gelu, lambda x: x * (-x / arb(2).sqrt()).erfc() / 2, _gelu_curvature)
GELU_TANH = Activation("gelu_tanh", _gelu_tanh, _gelu_tanh_on_interval, _gelu_curvature)
SILU = Activation("silu", functional.silu, lambda x: x / (1 + (-x).exp()), _silu_curvature)

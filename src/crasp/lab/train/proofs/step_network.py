"""A *step network*: a transformer whose attention is uniform, and whose activations are 0 or 1.

A *feature* is true or false at each position. The first features are the tokens. Each layer has *sums*, which
add up weighted features over the prefix and give their sign, and *gates*, which weigh those signs and the
position's own features, and give new features. With so few states, `diff` can prove a deep model.
"""

from copy import deepcopy
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn

from crasp.lab.train.settings import TrainingSettings
from crasp.logic.alphabet import Tokens
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.numbers import FixedPoint, Integers
from crasp.transformer.fixed.weights import Affine, Head, Layer, Stage
from crasp.transformer.torch.module import linear_of


class StepNetwork(nn.Module):
    """`settings.width` is the number of sums in a layer, and `settings.hidden` that of its gates.

    Until it is `hard`, sigmoids stand in for the steps. `maps` has sums and gates in turn, then the output.
    """

    def __init__(self, tokens: Tokens, settings: TrainingSettings, generator: torch.Generator) -> None:
        super().__init__()

        def linear(inputs: int, outputs: int, scale: float, bias: float = 0.0) -> nn.Linear:
            weight = torch.randn(outputs, inputs, generator=generator) * scale
            return linear_of(weight, torch.full((outputs,), bias))

        self.tokens, self.hard, maps = tokens, False, []
        for depth in range(settings.layers):
            features = len(tokens) + depth * settings.hidden
            # Gates start mostly off, so that the next layer's sums start near their steps.
            maps += [linear(features, settings.width, 0.5)]
            maps += [linear(features + settings.width, settings.hidden, 1.0, -3.0)]
        self.maps = nn.ModuleList([*maps, linear(settings.hidden, 1, 0.2)])
        # A part of each sum's bias, in units of its largest weight. Adam would never reach a threshold of 20
        # with a bias that moves as slowly as the weights.
        spread = max(0, settings.length - 12) / 2
        self.shifts = nn.Parameter(torch.randn(settings.layers, settings.width, generator=generator) * spread)

    @property
    def linears(self) -> list[nn.Linear]:
        return [part for part in self.maps if isinstance(part, nn.Linear)]

    def forward(self, codes: Tensor, noise: float = 0.0, generator: torch.Generator | None = None) -> Tensor:
        """The output at each position. Above 0 accepts."""
        return self.activations(codes, noise, generator)[-1][..., 0]

    def activations(
        self, codes: Tensor, noise: float = 0.0, generator: torch.Generator | None = None
    ) -> list[Tensor]:
        """What each of `maps` reads, and then the output. Under `noise`, only a sigmoid's ends are of use."""

        def step(values: Tensor) -> Tensor:
            if self.hard:
                return (values > 0).to(values)
            if noise:
                # Uniform noise serves as well as Gaussian, and is far quicker to draw.
                values = values + (torch.rand(values.shape, generator=generator).to(values) - 0.5) * noise
            return values.sigmoid()

        *inner, output = self.linears
        features, read = nn.functional.one_hot(codes, len(self.tokens)).to(output.weight), []
        for sums, gates, shifts in zip(inner[::2], inner[1::2], self.shifts, strict=True):
            signs = step((features @ sums.weight.T).cumsum(1) + _bias(sums, shifts))
            read += [features, torch.cat([features, signs], -1)]
            new = step(gates(read[-1]))
            features = torch.cat([features, new], -1)
        return [*read, new, output(new)]

    def hardened(self) -> "StepNetwork":
        network = deepcopy(self).requires_grad_(False)
        for sums, shifts in zip(network.linears[:-1:2], network.shifts, strict=True):
            sums.bias.copy_(_bias(sums, shifts))
        network.shifts.zero_()
        network.hard = True
        return network

    def as_model(self) -> Transformer:
        """The `log` model that computes the same as a hard network with whole weights.

        Its coordinates are a mark for the start token, the features, and each layer's averages and signs.
        """
        *inner, output = (
            Affine(*(part.detach().long().cpu().numpy() for part in (each.weight, each.bias)))
            for each in self.linears
        )
        n_sums, n_gates, n_tokens = len(inner[0].bias), len(inner[1].bias), len(self.tokens)
        sizes = [1, n_tokens + len(inner) // 2 * n_gates, *[n_sums] * len(inner)]
        start, features, *scratch = np.split(np.eye(sum(sizes), dtype=np.int64), list(accumulate(sizes))[:-1])
        nothing = Affine(0 * start, np.zeros(1, np.int64))
        layers = []
        for depth in range(0, len(inner), 2):
            (sums, gates), (averages, signs) = inner[depth : depth + 2], scratch[depth : depth + 2]
            known, new = np.split(features, [sums.weight.shape[1], sums.weight.shape[1] + n_gates])[:2]
            # The start token has no features and carries the bias. A floored average keeps a sum's sign.
            values = averages.T @ (sums.weight @ known + (sums.bias - 1)[:, None] * start)
            weighed = gates.weight @ np.vstack([known, signs])
            weighed -= (gates.weight.clip(min=0).sum(1) + gates.bias).clip(min=0)[:, None] * start
            stages = (
                _step(Affine(averages, np.ones(n_sums, np.int64)), signs),
                _step(Affine(weighed, gates.bias), new),
            )
            layers.append(Layer((Head(nothing, nothing, Affine(values, 0 * start[0])),), stages))
        largest = max(
            int((np.abs(each.weight).sum(1) + np.abs(each.bias)).max()) for each in [*inner, output]
        )
        numbers, output = FixedPoint(largest.bit_length() + 3, 0), Affine(output.weight @ new, output.bias)
        return Transformer("log", numbers, self.tokens, start[0], features[:n_tokens], tuple(layers), output)


def _bias(sums: nn.Linear, shifts: Tensor) -> Tensor:
    return sums.bias + shifts * sums.weight.abs().amax(1)


def _step(affine: Affine, targets: Integers) -> Stage:
    """Writes 1 where `affine` is above 0: for a whole number x, that is relu(x) − relu(x − 1)."""
    up = Affine(np.vstack([affine.weight] * 2), np.concatenate([affine.bias, affine.bias - 1]))
    return Stage(up, Affine(np.hstack([targets.T, -targets.T]), np.zeros(targets.shape[1], np.int64)))

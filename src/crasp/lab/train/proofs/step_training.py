"""The loss of a step network, and making its weights whole and few."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from crasp.budget import Budget
from crasp.lab.train.proofs.step_network import StepNetwork
from crasp.lab.train.training_set import TrainingSet

# The noise spans the whole slope of a sigmoid, from 5% to 95%.
_NOISE = 6.0
# This much of the sums' absolute weights joins the loss. A faint weight would show only on long words.
_SPARSITY = 3e-4
# A sum's largest weight becomes the first of these that costs no verdict. Only small ones balance exactly.
_SCALES = (1, 2, 3, 4, 5, 6, 8, 12)
# Gates read only 0 and 1, so they need no more than to be fine enough.
_GATE_SCALE = 32


def noisy_loss(
    network: StepNetwork, parts: Sequence[TrainingSet], size: int, done: float, random: np.random.Generator
) -> Tensor:
    """On `size` positions of each part. `done` is the share of the steps so far: noise sets in over half."""
    generator = torch.Generator().manual_seed(int(random.integers(2**63)))
    loss = _SPARSITY * torch.cat([sums.weight.flatten() for sums in network.linears[:-1:2]]).abs().sum()
    for batch in (part.batch(size, random) for part in parts):
        loss = loss + batch.loss(network(batch.codes, _NOISE * min(1, 2 * done), generator))[0]
    return loss


def wrong_share(network: StepNetwork, parts: Sequence[TrainingSet]) -> float:
    """The weight of the wrong verdicts."""
    return sum(float(part.weights[(network(part.codes) > 0) != part.labels].sum()) for part in parts)


class Simplifier:
    """Changes a hard network wherever that costs no verdict on `parts`.

    What the words do not need is where a model fails on longer ones, and what makes its proof slow.
    """

    def __init__(self, network: StepNetwork, parts: Sequence[TrainingSet], budget: Budget) -> None:
        self._network, self._parts, self._budget = network, parts, budget
        self._wrong = wrong_share(network, parts)

    def simplified(self) -> StepNetwork:
        """With whole weights, most of them 0. Without any words, they are only made whole."""
        linears = self._network.linears
        for place, linear in reversed(list(enumerate(linears))):
            is_sums = place % 2 == 0 and linear is not linears[-1]
            if self._parts:
                # A gate that loses an input goes on as if that had its usual value.
                usual = self._network.activations(self._parts[0].codes)[place].mean((0, 1)).round()
                units = torch.arange(linear.weight.numel(), device=usual.device).view_as(linear.weight)
                for groups in units, linear.weight.abs().flatten().argsort()[:, None]:
                    self._prune(linear, groups, usual * (not is_sums))
            if not (is_sums and self._parts):
                _set(linear, *_whole(linear, _GATE_SCALE))
            else:
                for row in range(len(linear.bias)):
                    if not any(self._try(linear, *_whole(linear, scale, row)) for scale in _SCALES):
                        _set(linear, *_whole(linear, _GATE_SCALE, row))
            self._wrong = wrong_share(self._network, self._parts)
        return self._network

    def _prune(self, linear: nn.Linear, groups: Tensor, usual: Tensor) -> None:
        """Each row of `groups` lists weights that go together. It tries all, and then each half."""
        groups = groups[linear.weight.flatten()[groups].any(1)]
        dropped = torch.zeros_like(linear.weight)
        dropped.view(-1)[groups] = linear.weight.view(-1)[groups]
        if len(groups) and not self._try(linear, linear.weight - dropped, linear.bias + dropped @ usual):
            for half in groups.chunk(2) if len(groups) > 1 else ():
                self._prune(linear, half, usual)

    def _try(self, linear: nn.Linear, weight: Tensor, bias: Tensor) -> bool:
        self._budget.check()
        before = linear.weight.clone(), linear.bias.clone()
        _set(linear, weight, bias)
        if (wrong := wrong_share(self._network, self._parts)) > self._wrong:
            _set(linear, *before)
            return False
        self._wrong = wrong
        return True


def _whole(linear: nn.Linear, scale: int, rows: int | slice = slice(None)) -> tuple[Tensor, Tensor]:
    """The weights and biases with these rows whole, and their largest weight `scale`."""
    weight, bias = linear.weight.clone(), linear.bias.clone()
    unit = weight[rows].abs().amax(-1) / scale
    unit = unit.where(unit > 0, 1)
    weight[rows], bias[rows] = (weight[rows] / unit[..., None]).round(), (bias[rows] / unit).ceil()
    return weight, bias


def _set(linear: nn.Linear, weight: Tensor, bias: Tensor) -> None:
    linear.weight.copy_(weight)
    linear.bias.copy_(bias)

"""Gradient steps. A step's batch follows from the seed and its number, so a run resumes exactly."""

from collections.abc import Sequence

import numpy as np
import torch

from crasp.lab.train.adam import Adam
from crasp.lab.train.network import Arithmetic, Network, Rounded
from crasp.lab.train.settings import TrainingSettings
from crasp.lab.train.training_set import TrainingSet
from crasp.logic.alphabet import Tokens


class Trainer:
    """`start` counts the fresh starts before this one, each of which had other initial weights."""

    def __init__(
        self, tokens: Tokens, settings: TrainingSettings, device: torch.device, start: int, exact: bool
    ) -> None:
        self.settings, self.device, self.start = settings, device, start
        seed = int(np.random.default_rng([settings.seed, start]).integers(2**63))
        network = Network(tokens, settings, torch.Generator().manual_seed(seed))
        self.network = network.to(device, torch.float64 if exact else torch.float32)
        self.adam = Adam(self.network)

    def step(
        self, parts: Sequence[TrainingSet], arithmetic: Arithmetic, *, rate: float = 1, if_wrong: bool = False
    ) -> bool:
        """A step of Adam at `rate` times the learning rate, in which each part weighs the same.

        With `if_wrong` it is taken only if a verdict in the batch is wrong. Returns whether it was taken.
        """
        # A rounded output of 0 rejects, so the line between the verdicts lies half a step above it.
        line = arithmetic.step / 2 if isinstance(arithmetic, Rounded) else 0.0
        losses, wrong = [], []
        size, key = (
            self.settings.batch * self.settings.length,
            [self.settings.seed, self.start, self.adam.steps],
        )
        for batch in TrainingSet.merged([part.batch(size, np.random.default_rng(key)) for part in parts]):
            outputs = batch.outputs(self.network, arithmetic) - line
            shortfalls = torch.where(batch.labels, -outputs, outputs)
            losses.append((torch.nn.functional.softplus(shortfalls) * batch.weights).sum())
            wrong.append((shortfalls.detach() * batch.weights > 0).any())
        if taken := not if_wrong or any(wrong):
            self.adam.descend(torch.stack(losses).sum(), rate * self.settings.learning_rate)
        return taken

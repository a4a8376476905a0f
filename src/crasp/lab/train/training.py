"""A training run of the fixed-point model, from its data to its model file."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch

from crasp.lab.coded import CodedTask
from crasp.lab.train.adam import training_mode
from crasp.lab.train.network import REAL, Arithmetic, Network, Rounded
from crasp.lab.train.results import Training
from crasp.lab.train.rounding import TrainingVerdicts, faithful_rounding
from crasp.lab.train.runs import Facts, Run
from crasp.lab.train.settings import RunOptions, TrainingSettings
from crasp.lab.train.training_set import TrainingSet
from crasp.transformer.fixed.files import check_model_name


class FixedRun(Run[TrainingSettings]):
    """`drawn` is the training set of the present start."""

    drawn: TrainingSet

    def __init__(
        self, task: CodedTask, settings: TrainingSettings, options: RunOptions, identity: Facts
    ) -> None:
        if options.out is not None:
            check_model_name(options.out)
        self._words = cache(lambda length, count: task.words(range(1, length + 1), count, settings.seed))
        super().__init__(task, settings, options, identity)

    def new_network(self, settings: TrainingSettings, seed: int) -> Any:
        network = Network(self.task.tokens, settings, torch.Generator().manual_seed(seed))
        # Rounded arithmetic is exact only in doubles.
        return network.double() if settings.round_aware else network.float()

    @property
    def takes_counts(self) -> bool:
        return isinstance(self.network, Network) and self.network.sees_only_counts

    def fit(self, description: str = "training") -> None:
        words = self._words(self.settings.length, self.settings.words)
        drawn = TrainingSet.of_prefixes(self.task, words, as_counts=self.takes_counts).to(self.device)
        self.drawn = drawn.balanced() if self.settings.stepwise else drawn
        super().fit(description)

    def step(self, rate: float) -> None:
        is_rounded = self.settings.round_aware and rate < 1
        self.descend([self.drawn], Rounded.of(self.settings) if is_rounded else REAL, rate)

    def descend(
        self, parts: Sequence[TrainingSet], arithmetic: Arithmetic, rate: float, *, if_wrong: bool = False
    ) -> bool:
        """A step of Adam at `rate` times the learning rate, in which each part weighs the same.

        With `if_wrong` it is taken only if a verdict in the batch is wrong. Returns whether it was taken.
        """
        # A rounded output of 0 rejects, so the line between the verdicts lies half a step above it.
        line = arithmetic.step / 2 if isinstance(arithmetic, Rounded) else 0.0
        size = self.settings.batch * self.settings.length
        batches = TrainingSet.merged([part.batch(size, self.random()) for part in parts])
        losses, wrong = zip(
            *(b.loss(b.outputs(self.network, arithmetic) - line) for b in batches), strict=True
        )
        if taken := not if_wrong or any(wrong):
            self.adam.descend(torch.stack(losses).sum(), rate * self.settings.learning_rate)
        return taken

    def verdicts(self, network: Any, settings: TrainingSettings) -> TrainingVerdicts:
        words = self._words(settings.length, settings.words)
        return TrainingVerdicts(network, self.task, words, settings.batch)


def train_plainly(task: CodedTask, settings: TrainingSettings, options: RunOptions) -> Training:
    with training_mode(settings, options.one_thread):
        run = FixedRun(task, settings, options, {"until_proved": False, **settings.chosen})
        facts, network = run.fitted(), run.network
        run.require_finite()
        settings, model, rounding = faithful_rounding(network, settings, run.verdicts(network, settings))
        facts = run.finish(facts, model.save)
    return Training(**facts, model=model, network=network, settings=settings, rounding=rounding, task=task)

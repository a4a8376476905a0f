"""A training run of the fixed-point model, from its data to its model file."""

from functools import cache, partial
from math import inf
from typing import Any

from torch import Tensor, nn

from crasp.budget import Budget, OutOfBudget
from crasp.files import unfinished_path
from crasp.lab.coded import CodedInput, mixed_words
from crasp.lab.train.adam import device_named, training_mode
from crasp.lab.train.network import REAL, Network, Rounded
from crasp.lab.train.results import Training
from crasp.lab.train.rounding import TrainingVerdicts, faithful_rounding
from crasp.lab.train.runs import Facts, Fill, Run
from crasp.lab.train.settings import RunOptions, TrainingSettings
from crasp.lab.train.trainer import Trainer
from crasp.lab.train.training_set import TrainingSet
from crasp.transformer.fixed.files import check_model_name
from crasp.transformer.fixed.model import Transformer


class FixedRun(Run):
    """Trains the fixed-point model. `identity` has the settings that a checkpoint must share."""

    def __init__(
        self, task: CodedInput, settings: TrainingSettings, options: RunOptions, identity: Facts
    ) -> None:
        if options.out is not None:
            check_model_name(options.out)
        self.task, self.settings, self.device = task, settings, device_named(options.device)
        self.trainer = self.new_trainer(settings, 0)
        # Drawn outside the time limit, so that a resumed run has the same.
        self._words = cache(partial(_drawn_words, task, settings.seed))
        super().__init__(options, {"task": task.fingerprint, **identity})

    def new_trainer(self, settings: TrainingSettings, start: int) -> Trainer:
        return Trainer(self.task.tokens, settings, self.device, start, exact=settings.round_aware)

    @property
    def takes_counts(self) -> bool:
        return isinstance(self.trainer.network, Network) and self.trainer.network.sees_only_counts

    def drawn(self, settings: TrainingSettings) -> TrainingSet:
        words = self._words(settings.length, settings.words)
        return TrainingSet.of_prefixes(self.task, words, as_counts=self.takes_counts).to(self.device)

    def snapshot(self) -> tuple[Facts, dict[str, Tensor]]:
        return {"start": self.trainer.start, "steps": self.trainer.adam.steps}, self.trainer.adam.tensors()

    def restore(self, facts: Facts, fill: Fill) -> None:
        self.trainer = self.new_trainer(self.settings, facts["start"])
        self.trainer.adam.steps = int(facts["steps"])
        fill(self.trainer.adam.tensors())

    def verdicts(self, network: nn.Module, settings: TrainingSettings) -> TrainingVerdicts:
        return TrainingVerdicts(
            network, self.task, self._words(settings.length, settings.words), settings.batch
        )

    def finish(
        self, network: Any, model: Transformer, settings: TrainingSettings, verdict: Any, **facts: Any
    ) -> Training:
        if (out := self.options.out) is not None:
            model.save(out := unfinished_path(out) if verdict == "unknown" else out)
        self.close(can_go_on=verdict == "unknown")
        rounding = facts.pop("rounding", None) or self.verdicts(network, settings).report(model)
        facts |= {"path": out and str(out), "resumed": self.resumed}
        return Training(
            verdict, model, network, settings, self.trainer.adam.steps, rounding, self.task, **facts
        )


def _drawn_words(task: CodedInput, seed: int, length: int, count: int) -> list[bytes]:
    return mixed_words(task.sampler(seed, Budget(inf)), range(1, length + 1), count)


def train_plainly(task: CodedInput, settings: TrainingSettings, options: RunOptions) -> Training:
    with training_mode(settings, options.one_thread):
        run = FixedRun(task, settings, options, {"until_proved": False, **settings.chosen})
        trainer, drawn, done = run.trainer, run.drawn(settings), 0
        facts: Facts = {"verdict": "trained"}
        try:
            while (done := trainer.adam.steps) < settings.steps:
                run.tick("training", done, settings.steps)
                # The learning rate falls to zero over the last third.
                rate = min(1.0, 3 * (1 - done / settings.steps))
                arithmetic = Rounded.of(settings) if settings.round_aware and rate < 1 else REAL
                trainer.step([drawn], arithmetic, rate=rate)
        except OutOfBudget as stop:
            facts = {"verdict": "unknown", "reason": f"{stop} after {done:,} of {settings.steps:,} steps"}
        run.require_finite(trainer.network.parameters())
        settings, model, rounding = faithful_rounding(
            trainer.network, settings, run.verdicts(trainer.network, settings)
        )
        return run.finish(trainer.network, model, settings, rounding=rounding, **facts)

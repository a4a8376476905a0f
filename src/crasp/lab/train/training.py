"""A training run, from its data to its model file."""

from dataclasses import replace
from math import inf
from typing import Any

from crasp.budget import Budget, OutOfBudget, Progress
from crasp.errors import InputError
from crasp.files import StrPath
from crasp.lab.coded import CodedInput, mixed_words
from crasp.lab.train.checkpoints import Checkpoints, State
from crasp.lab.train.network import REAL, Network, Rounded
from crasp.lab.train.results import Training
from crasp.lab.train.rounding import rounded_model, rounding_report
from crasp.lab.train.settings import TrainingSettings
from crasp.lab.train.trainer import Trainer, device_named
from crasp.lab.train.training_set import TrainingSet
from crasp.transformer.fixed.files import check_model_name


def training_words(task: CodedInput, settings: TrainingSettings) -> list[bytes]:
    """Drawn outside the time limit, so that a resumed run has the same."""
    sampler = task.sampler(settings.seed, Budget(inf))
    return mixed_words(sampler, range(1, settings.length + 1), settings.words)


class Run:
    """Picks up where its checkpoint left off."""

    def __init__(
        self,
        task: CodedInput,
        settings: TrainingSettings,
        words: list[bytes],
        *,
        until_proved: bool,
        out: StrPath | None,
        device: str,
        budget: Budget,
        progress: Progress | None,
    ) -> None:
        if out is not None:
            check_model_name(out)
        self.task, self.words, self.budget, self.progress = task, words, budget, progress
        self.settings, self._out, self._device = settings, out, device_named(device)
        self._exact = until_proved or settings.round_aware
        self.examples = TrainingSet.of_prefixes(task, words, as_counts=settings.layers == 1).to(self._device)
        self.checkpoints = Checkpoints(out, task, settings, until_proved)
        saved = self.checkpoints.load(self.fresh_trainer)
        self._resumed, self.state = saved is not None, saved or State(self.fresh_trainer(0), [])
        # A folder that cannot be written shows now, and not after training.
        self.checkpoints.save(self.state)

    def fresh_trainer(self, start: int) -> Trainer:
        return Trainer(self.task.tokens, self.settings, self._device, start=start, exact=self._exact)

    def tick(self, description: str, done: int, total: int | None) -> None:
        """Called between steps."""
        self.checkpoints.save_if_due(self.state)
        self.budget.check()
        if self.progress:
            self.progress(description, done, total)

    def finish(self, network: Network, verdict: Any, **facts: Any) -> Training:
        settings = self.settings
        if not all(weight.isfinite().all() for weight in network.parameters()):
            self.checkpoints.remove()
            raise InputError("training diverged: lower the learning rate")
        model = rounded_model(network, settings)
        if self._out is not None:
            model.save(self._out)
        if verdict == "unknown":
            self.checkpoints.save(self.state)
        else:
            self.checkpoints.remove()
        trainer, rounding = (
            self.state.trainer,
            rounding_report(network, model, self.task, self.words, settings),
        )
        result = Training(verdict, model, network, settings, trainer.steps, rounding, **facts)
        path = None if self._out is None else str(self._out)
        return replace(result, path=path, resumed=self._resumed)


def train_plainly(task: CodedInput, settings: TrainingSettings, **options: Any) -> Training:
    """`options` are those of `Run`."""
    run = Run(task, settings, training_words(task, settings), until_proved=False, **options)
    trainer = run.state.trainer
    try:
        while trainer.steps < settings.steps:
            run.tick("training", trainer.steps, settings.steps)
            # The learning rate falls to zero over the last third.
            rate = min(1.0, 3 * (1 - trainer.steps / settings.steps))
            arithmetic = Rounded.of(settings) if settings.round_aware and rate < 1 else REAL
            trainer.step([run.examples], arithmetic, rate=rate)
    except OutOfBudget as stop:
        reason = f"{stop} after {trainer.steps:,} of {settings.steps:,} steps"
        return run.finish(trainer.network, "unknown", reason=reason)
    return run.finish(trainer.network, "trained")

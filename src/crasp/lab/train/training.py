"""A training run of the fixed-point model, from its data to its model file."""

from dataclasses import dataclass
from math import inf
from typing import Any

from crasp.budget import Budget, OutOfBudget, Progress
from crasp.errors import InputError
from crasp.files import StrPath, unfinished_path
from crasp.lab.coded import CodedInput, mixed_words
from crasp.lab.train.checkpoints import Checkpoints, State
from crasp.lab.train.network import REAL, Network, Rounded
from crasp.lab.train.results import Training
from crasp.lab.train.rounding import rounded_model, rounding_report
from crasp.lab.train.settings import TrainingSettings
from crasp.lab.train.trainer import Trainer, device_named, training_mode
from crasp.lab.train.training_set import TrainingSet
from crasp.transformer.fixed.files import check_model_name


def training_words(task: CodedInput, settings: TrainingSettings) -> list[bytes]:
    """Drawn outside the time limit, so that a resumed run has the same."""
    sampler = task.sampler(settings.seed, Budget(inf))
    return mixed_words(sampler, range(1, settings.length + 1), settings.words)


@dataclass(frozen=True)
class RunOptions:
    """Where and how long a run works. Unlike its settings, these may change when it is resumed."""

    budget: Budget
    device: str = "cpu"
    out: StrPath | None = None
    progress: Progress | None = None
    one_thread: bool = False


class Run:
    """The data, trainer and checkpoints of one call of `train`. It picks up where its checkpoint left off."""

    def __init__(
        self, task: CodedInput, settings: TrainingSettings, options: RunOptions, proving: bool
    ) -> None:
        if options.out is not None:
            check_model_name(options.out)
        self.task, self.settings, self.options = task, settings, options
        self._device, self._exact = device_named(options.device), proving or settings.round_aware
        self.checkpoints = Checkpoints(options.out, task.fingerprint, settings, proving)
        saved = self.checkpoints.load(self.fresh_trainer)
        self._resumed, self.state = saved is not None, saved or State(self.fresh_trainer(0), [])
        self.words, as_counts = training_words(task, settings), self.state.trainer.network.sees_only_counts
        self.examples = TrainingSet.of_prefixes(task, self.words, as_counts=as_counts).to(self._device)
        # A folder that cannot be written shows now, and not after training.
        self.checkpoints.save(self.state)

    def fresh_trainer(self, start: int) -> Trainer:
        return Trainer(self.task.tokens, self.settings, self._device, start, self._exact)

    def tick(self, description: str, done: int, total: int | None) -> None:
        """Called between steps."""
        self.checkpoints.save(self.state, if_due=True)
        self.options.budget.check()
        if self.options.progress:
            self.options.progress(description, done, total)

    def finish(self, network: Network, verdict: Any, **facts: Any) -> Training:
        settings, out = self.settings, self.options.out
        if not all(weight.isfinite().all() for weight in network.parameters()):
            self.checkpoints.remove()
            raise InputError("training diverged: lower the learning rate")
        model = rounded_model(network, settings)
        if out is not None:
            model.save(out := unfinished_path(out) if verdict == "unknown" else out)
        if verdict == "unknown":
            self.checkpoints.save(self.state)
        else:
            self.checkpoints.remove()
        rounding = rounding_report(network, model, self.task, self.words, settings)
        facts |= {"path": out and str(out), "resumed": self._resumed}
        return Training(verdict, model, network, settings, self.state.trainer.steps, rounding, **facts)


def train_plainly(task: CodedInput, settings: TrainingSettings, options: RunOptions) -> Training:
    with training_mode(settings, options.one_thread):
        run = Run(task, settings, options, proving=False)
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

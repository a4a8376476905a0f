"""A *run* is one call of `train`. It reports progress, watches its budget, and keeps a checkpoint.

A *start* trains new random weights. All chance follows from the seed and the numbers of start and step, so
a run resumes exactly.
A checkpoint lets a run go on: safetensors with the weights and Adam's moments, and a JSON description.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, Generic, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from crasp.budget import OutOfBudget
from crasp.errors import InputError
from crasp.files import StrPath, replacing, unfinished_path
from crasp.lab.coded import CodedTask
from crasp.lab.train.adam import Adam, device_named
from crasp.lab.train.settings import ArchSettings, RunOptions, TrainingSettings
from crasp.logic.words import Word

VERSION = 2

_KEY = "crasp-checkpoint"
# A kill costs about a second's work, unless saving that often would take more than this share of the time.
_SECONDS_BETWEEN, _SAVING_SHARE = 1.0, 0.05

Facts = dict[str, Any]
# Overwrites the tensors with those that were saved under their names.
Fill = Callable[[Mapping[str, Tensor]], None]
Settings = TypeVar("Settings", TrainingSettings, ArchSettings)


class Run(ABC, Generic[Settings]):
    """`identity` is what a checkpoint must share with the run. A run that writes no model keeps none."""

    def __init__(self, task: CodedTask, settings: Settings, options: RunOptions, identity: Facts) -> None:
        self.settings: Settings = settings
        self.task, self.options, self.device = task, options, device_named(options.device)
        self._identity, self._due = {"task": task.fingerprint, **identity}, 0.0
        self.start_afresh(0)
        self._path = None if options.out is None else Path(f"{Path(options.out)}.checkpoint")
        self.resumed = self._path is not None and self._path.exists()
        if self.resumed:
            self._load()
        # A folder that cannot be written shows now, and not after training.
        self.save()

    @abstractmethod
    def new_network(self, settings: Settings, seed: int) -> Any: ...

    @abstractmethod
    def step(self, rate: float) -> None:
        """A step of plain training, at this share of the learning rate."""

    def start_afresh(self, start: int) -> None:
        seed = int(np.random.default_rng([self.settings.seed, start]).integers(2**63))
        self.start, self.network = start, self.new_network(self.settings, seed).to(self.device)
        self.adam = Adam(self.network, getattr(self.settings, "weight_decay", 0.0))

    def random(self) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, self.start, self.adam.steps])

    def fit(self, description: str = "training") -> None:
        """The steps of plain training that are still to be done. The rate falls to 0 over the last third."""
        while (done := self.adam.steps) < self.settings.steps:
            self.tick(description, done, self.settings.steps)
            self.step(min(1.0, 3 * (1 - done / self.settings.steps)))
        self.require_finite()

    def fitted(self) -> Facts:
        """The verdict of `fit`."""
        try:
            self.fit()
        except OutOfBudget as stop:
            steps = f"{self.adam.steps:,} of {self.settings.steps:,} steps"
            return {"verdict": "unknown", "reason": f"{stop} after {steps}"}
        return {"verdict": "trained"}

    def finish(self, facts: Facts, write: Callable[[StrPath], None], *, beside: bool = False) -> Facts:
        """Has the model written, and adds what every result reports. An unfinished one replaces nothing."""
        is_unfinished = facts["verdict"] == "unknown"
        if (out := self.options.out) is not None:
            write(out := unfinished_path(out) if is_unfinished or beside else out)
        self.save() if is_unfinished else self._forget()
        counts = {"steps": self.adam.steps, "starts": self.start + 1}
        return facts | counts | {"path": out and str(out), "resumed": self.resumed}

    def snapshot(self) -> tuple[Facts, dict[str, Tensor]]:
        """All that the run has done so far."""
        return {"start": self.start, "steps": self.adam.steps}, self.adam.tensors()

    def restore(self, facts: Facts, fill: Fill) -> None:
        """The inverse of `snapshot`."""
        self.start_afresh(facts["start"])
        self.adam.steps = int(facts["steps"])
        fill(self.adam.tensors())

    def tick(self, description: str, done: int, total: int | None) -> None:
        """Called between steps."""
        if monotonic() >= self._due:
            self.save()
        self.options.budget.check()
        if self.options.progress:
            self.options.progress(description, done, total)

    def save(self) -> None:
        if self._path is None:
            return
        began, (facts, tensors) = monotonic(), self.snapshot()
        description = json.dumps({"version": VERSION, "run": self._identity, **facts})
        with replacing(self._path) as scratch:
            scratch.write_bytes(save(tensors, {_KEY: description}))
        self._due = began + max(_SECONDS_BETWEEN, (monotonic() - began) / _SAVING_SHARE)

    def _forget(self) -> None:
        if self._path is not None:
            self._path.unlink(missing_ok=True)

    def require_finite(self) -> None:
        if not all(weight.isfinite().all() for weight in self.network.parameters()):
            self._forget()
            raise InputError("training diverged: lower the learning rate")

    def _load(self) -> None:
        def fill(file: Any, tensors: Mapping[str, Tensor]) -> None:
            for name, tensor in tensors.items():
                tensor.detach().copy_(file.get_tensor(name).view_as(tensor))

        try:
            with safe_open(str(self._path), framework="pt") as file:
                facts = json.loads(file.metadata()[_KEY])
                if (version := facts["version"]) not in (1, VERSION):
                    raise self.refusal(f"has format version {version}, and this crasp reads 1 and {VERSION}")
                if changed := [name for name, own in self._identity.items() if facts["run"].get(name) != own]:
                    raise self.refusal(f"is from a run that differs in {', '.join(changed)}")
                self.restore(facts, partial(fill, file))
        except InputError:
            raise
        except (SafetensorError, OSError, LookupError, TypeError, ValueError, RuntimeError, AttributeError):
            raise self.refusal("is damaged") from None

    def refusal(self, cause: str) -> InputError:
        return InputError(
            f"the checkpoint {self._path} {cause}: delete it to start afresh, or use another -o"
        )


def saved_word(saved: Facts) -> Word:
    return Word.from_runs((tuple(block), repeats) for block, repeats in saved["runs"])

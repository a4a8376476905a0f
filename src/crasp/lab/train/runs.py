"""A *run* is one call of `train`. It reports progress, watches its budget, and keeps a checkpoint.

A checkpoint lets a run go on: safetensors with the weights and Adam's moments, and a JSON description.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from time import monotonic
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from crasp.errors import InputError
from crasp.files import replacing
from crasp.lab.train.settings import RunOptions
from crasp.logic.words import Word

VERSION = 2

_KEY = "crasp-checkpoint"
# A kill costs about a second's work, unless saving that often would take more than this share of the time.
_SECONDS_BETWEEN, _SAVING_SHARE = 1.0, 0.05

Facts = dict[str, Any]
# Overwrites the tensors with those that were saved under their names.
Fill = Callable[[Mapping[str, Tensor]], None]


class Run(ABC):
    """`identity` is what a checkpoint must share with the run. A run that writes no model keeps none."""

    def __init__(self, options: RunOptions, identity: Facts) -> None:
        self.options, self._identity, self._due = options, identity, 0.0
        self._path = None if options.out is None else Path(f"{Path(options.out)}.checkpoint")
        self.resumed = self._path is not None and self._path.exists()
        if self.resumed:
            self._load()
        # A folder that cannot be written shows now, and not after training.
        self.save()

    @abstractmethod
    def snapshot(self) -> tuple[Facts, dict[str, Tensor]]:
        """All that the run has done so far."""

    @abstractmethod
    def restore(self, facts: Facts, fill: Fill) -> None:
        """The inverse of `snapshot`."""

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

    def close(self, *, can_go_on: bool) -> None:
        if can_go_on:
            self.save()
        elif self._path is not None:
            self._path.unlink(missing_ok=True)

    def require_finite(self, weights: Iterable[Tensor]) -> None:
        if not all(weight.isfinite().all() for weight in weights):
            self.close(can_go_on=False)
            raise InputError("training diverged: lower the learning rate")

    def _load(self) -> None:
        def fill(tensors: Mapping[str, Tensor]) -> None:
            for name, tensor in tensors.items():
                tensor.detach().copy_(file.get_tensor(name).view_as(tensor))

        try:
            with safe_open(str(self._path), framework="pt") as file:
                facts = json.loads(file.metadata()[_KEY])
                if (version := facts["version"]) not in (1, VERSION):
                    raise self.refusal(f"has format version {version}, and this crasp reads 1 and {VERSION}")
                if changed := [name for name, own in self._identity.items() if facts["run"].get(name) != own]:
                    raise self.refusal(f"is from a run that differs in {', '.join(changed)}")
                self.restore(facts, fill)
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

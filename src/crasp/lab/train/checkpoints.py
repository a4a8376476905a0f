"""A checkpoint lets a run go on: safetensors with weights, Adam's moments and a JSON description."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from time import monotonic
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from crasp.decide.finding import Finding
from crasp.errors import InputError
from crasp.files import StrPath, replacing
from crasp.lab.train.network import Network
from crasp.lab.train.results import Failure
from crasp.lab.train.settings import TrainingSettings
from crasp.lab.train.trainer import Trainer
from crasp.logic.words import Word

VERSION = 1

_KEY = "crasp-checkpoint"
# A kill costs about a second's work, unless saving that often would take more than this share of the time.
_SECONDS_BETWEEN, _SAVING_SHARE = 1.0, 0.05


@dataclass
class State:
    """All that a run has done so far. `best` is the network that was right the furthest."""

    trainer: Trainer
    failures: list[Failure]
    best: tuple[Finding, Network] | None = None


class Checkpoints:
    """Keeps a run's state beside its model file. A run that writes no model file keeps none."""

    def __init__(self, out: StrPath | None, task: str, settings: TrainingSettings, proving: bool) -> None:
        self.path = None if out is None else Path(f"{out}.checkpoint")
        self._run = {"task": task, "until_proved": proving, **asdict(settings)}
        self._due = 0.0

    def save(self, state: State, *, if_due: bool = False) -> None:
        if self.path is None or (if_due and monotonic() < self._due):
            return
        began, trainer = monotonic(), state.trainer
        description = {
            "version": VERSION,
            "run": self._run,
            "start": trainer.start,
            "steps": trainer.steps,
            "failures": [failure.to_json() for failure in state.failures],
        }
        tensors = trainer.tensors()
        if state.best:
            finding, network = state.best
            word = finding.word and finding.word.to_json()
            description["best"] = {"none_up_to": finding.none_up_to, "word": word}
            tensors |= {f"best/{name}": weight.detach() for name, weight in network.named_parameters()}
        with replacing(self.path) as scratch:
            scratch.write_bytes(save(tensors, {_KEY: json.dumps(description)}))
        self._due = began + max(_SECONDS_BETWEEN, (monotonic() - began) / _SAVING_SHARE)

    def load(self, fresh: Callable[[int], Trainer]) -> State | None:
        """The saved state, if any. `fresh` makes the trainer of a numbered start."""
        if self.path is None or not self.path.exists():
            return None
        try:
            with safe_open(self.path, framework="pt") as file:
                description = json.loads(file.metadata()[_KEY])
                if (version := description["version"]) != VERSION:
                    raise self._refusal(f"has format version {version}, and this crasp reads {VERSION}")
                if changed := [name for name in self._run if description["run"][name] != self._run[name]]:
                    raise self._refusal(f"is from a run that differs in {', '.join(changed)}")
                trainer = fresh(description["start"])
                trainer.steps = int(description["steps"])
                for name, tensor in trainer.tensors().items():
                    tensor.copy_(file.get_tensor(name).view_as(tensor))
                failures = [Failure(item["start"], _word(item["word"])) for item in description["failures"]]
                state = State(trainer, failures)
                if best := description.get("best"):
                    network = fresh(0).network
                    for name, weight in network.named_parameters():
                        weight.detach().copy_(file.get_tensor(f"best/{name}").view_as(weight))
                    state.best = Finding(best["word"] and _word(best["word"]), best["none_up_to"]), network
        except InputError:
            raise
        except (SafetensorError, OSError, LookupError, TypeError, ValueError, RuntimeError):
            raise self._refusal("is damaged") from None
        return state

    def remove(self) -> None:
        if self.path is not None:
            self.path.unlink(missing_ok=True)

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"the checkpoint {self.path} {cause}: delete it to start afresh, or use another -o")


def _word(saved: dict[str, Any]) -> Word:
    return Word.from_runs((tuple(block), repeats) for block, repeats in saved["runs"])

"""What training reports."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from textwrap import shorten
from typing import TYPE_CHECKING, Any, Literal

from crasp.budget import Budget
from crasp.lab.coded import CodedTask
from crasp.lab.train.first_failures import FirstFailure, by_probing
from crasp.lab.train.settings import ArchSettings, TrainingSettings
from crasp.logic.alphabet import Token, quote
from crasp.logic.words import Word
from crasp.transformer.fixed.model import Transformer

if TYPE_CHECKING:
    from crasp.transformer.floating.model import FloatTransformer

# As far as `probe` looks by default, and no longer than a small model takes to train.
_PROBED_LENGTH, _PROBE_SECONDS = 256, 5.0


@dataclass(frozen=True)
class Failure:
    """A word on which the rounded model was wrong, after `start` fresh starts."""

    start: int
    word: Word

    def to_json(self) -> dict[str, Any]:
        return {"start": self.start, "word": self.word.to_json()}


@dataclass(frozen=True)
class Rounding:
    """What rounding changed. Verdicts and accuracies are over the prefixes of the training words.

    `ignored` lists each first-layer head, from 0, with a token to which it now gives no weight at all.
    """

    largest_change: float
    clamped_weights: int
    verdicts: int
    changed_verdicts: int
    accuracy_before: float
    accuracy_after: float
    ignored: tuple[tuple[int, Token], ...]

    def __str__(self) -> str:
        lines = [
            f"Rounding moved no weight by more than {self.largest_change:.2g}, "
            f"clamped {self.clamped_weights:,}, "
            f"and changed {self.changed_verdicts:,} of {self.verdicts:,} verdicts.",
            f"Training accuracy: {percent(self.accuracy_before)} before rounding, "
            f"{percent(self.accuracy_after)} after.",
        ]
        if listed := ", ".join(f"{quote(token)} in head {head}" for head, token in self.ignored):
            lines.append(shorten(f"Attention floors to zero for {listed}.", 120, placeholder=" …"))
        return "\n".join(lines)


@dataclass(frozen=True, kw_only=True)
class RunResult(ABC):
    """What any training reports. `network` is the PyTorch module.

    The verdict is `trained`, `proved`, or `unknown` with the `reason` for stopping. In a search for a proof,
    the model is right up to length `none_up_to`, and wrong on `witness` if any.
    """

    verdict: Literal["trained", "proved", "unknown"]
    network: Any = field(repr=False)
    settings: TrainingSettings | ArchSettings = field(repr=False)
    steps: int
    starts: int
    path: str | None
    resumed: bool
    method: str | None = None
    witness: Word | None = None
    none_up_to: int | None = None
    reason: str | None = None

    @property
    def proved(self) -> bool:
        return self.verdict == "proved"

    def to_json(self) -> dict[str, Any]:
        names = [each.name for each in fields(self) if each.name not in ("network", "task", "files")]
        keys = {name: getattr(self, name) for name in (*names, "proved")}
        return keys | {"witness": self.witness and self.witness.to_json()}

    @abstractmethod
    def _described(self) -> tuple[str, list[str]]:
        """What a proof shows, and the lines about the model."""

    def __str__(self) -> str:
        claim, details = self._described()
        headline = {
            "trained": f"{self.steps:,} steps on words up to length {self.settings.length}",
            "proved": f"{claim} (by {self.method})",
            "unknown": self.reason,
        }[self.verdict]
        lines = [f"{self.verdict}: {headline}", *details]
        if self.starts > 1:
            lines.append(f"Starts from random weights: {self.starts}.")
        if self.verdict == "unknown" and self.none_up_to is not None:
            wrong = f", and wrong on {self.witness}" if self.witness else ""
            lines.append(f"This model is right up to length {self.none_up_to:,}{wrong}.")
        if self.path and self.verdict == "unknown":
            lines.append(f"Wrote the unfinished model to {self.path}. Run the same command again to go on.")
        elif self.path:
            lines.append(f"{'Resumed a checkpoint, and wrote' if self.resumed else 'Wrote'} {self.path}.")
        return "\n".join(lines)


@dataclass(frozen=True, kw_only=True)
class Training(RunResult):
    """`model` is the rounded model, and `network` the PyTorch module that it was rounded from.

    The verdict is `trained`, `proved` (right at every length), or `unknown` with its `reason`.
    """

    settings: TrainingSettings = field(repr=False)
    model: Transformer
    rounding: Rounding = field(repr=False)
    task: CodedTask = field(repr=False)
    failures: tuple[Failure, ...] = field(default=(), repr=False)
    endings: tuple[str, ...] = field(default=(), repr=False)

    @cached_property
    def first_failures(self) -> dict[str, FirstFailure]:
        """After plain training, those of the `network` and of the `model`, as a short `probe` finds them."""
        longest, seed = max(_PROBED_LENGTH, 2 * self.settings.length), self.settings.seed
        return {
            name: by_probing(getattr(self, name), self.task, longest, seed, Budget(_PROBE_SECONDS))
            for name in ("network", "model")
            if self.verdict == "trained"
        }

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "first_failures": {name: found.to_json() for name, found in self.first_failures.items()},
            "endings": list(self.endings),
            "model": self.model.to_json(),
            "settings": self.settings.chosen | {"stepwise": self.settings.stepwise},
            "rounding": asdict(self.rounding),
            "failures": [failure.to_json() for failure in self.failures],
        }

    def _described(self) -> tuple[str, list[str]]:
        lines = [f"Model: {self.model}."]
        if lengths := [f"{failure.word.length:,}" for failure in self.failures]:
            listed = "; ".join(lengths if len(lengths) <= 12 else ["…", *lengths[-12:]])
            lines.append(f"Failures retrained on: {len(lengths)}, of length {listed}.")
        if self.settings.stepwise:
            lines.append("It was trained as a step network: uniform attention, and activations of 0 or 1.")
            lines.append(f"Training accuracy: {percent(self.rounding.accuracy_after)}.")
        else:
            lines.append(str(self.rounding))
        for when, found in zip(("before", "after"), self.first_failures.values(), strict=False):
            lines.append(f"First failure {when} rounding: {found}.")
        return "the rounded model is right at every length", lines


@dataclass(frozen=True, kw_only=True)
class ArchTraining(RunResult):
    """What `train` gives with `arch`: `network` is the `transformers` model, and `tokens` names its ids.

    The verdict is `trained`, `proved` (right up to length `none_up_to`), or `unknown` with its `reason`.
    `accuracy` is the share of training words that are right throughout. `added` lists the words that had to
    join them for a proof, and `files` holds the content of the model's folder.
    """

    settings: ArchSettings = field(repr=False)
    tokens: tuple[str, ...] = field(repr=False)
    accuracy: float
    files: dict[str, bytes] = field(repr=False)
    added: tuple[Word, ...] = field(repr=False)

    @cached_property
    def model(self) -> "FloatTransformer":
        """The model as an input, which needs no options."""
        from crasp.transformer.floating.model import FloatTransformer, Naming

        return FloatTransformer.from_module(self.network, Naming(self.tokens))

    def to_json(self) -> dict[str, Any]:
        added = [word.to_json() for word in self.added]
        return super().to_json() | {
            "tokens": list(self.tokens),
            "settings": asdict(self.settings),
            "added": added,
        }

    def _described(self) -> tuple[str, list[str]]:
        settings = self.settings
        lines = [
            f"Model: {type(self.network).__name__}: depth {settings.layers}, width {settings.width}, "
            f"heads a layer {settings.heads}, positions {settings.positions}, read as {settings.read}.",
            f"Training accuracy: {percent(self.accuracy)} of words are right throughout.",
        ]
        if lengths := [word.length for word in self.added]:
            lines.append(
                f"Words added to the training data: {len(lengths):,}, of length {min(lengths):,} to "
                f"{max(lengths):,}. The first was {self.added[0]}."
            )
        return f"the model is right on every word up to length {self.none_up_to}", lines


def percent(share: float) -> str:
    """Never rounds up to 100%."""
    return f"{int(share * 10_000 + 1e-9) / 100:g}%"

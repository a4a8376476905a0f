"""What training reports."""

from dataclasses import asdict, dataclass, field
from textwrap import shorten
from typing import TYPE_CHECKING, Any, Literal

from crasp.lab.train.settings import TrainingSettings
from crasp.logic.alphabet import Token, quote
from crasp.logic.words import Word
from crasp.transformer.fixed.model import Transformer

if TYPE_CHECKING:
    from crasp.lab.train.network import Network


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


@dataclass(frozen=True)
class Training:
    """`model` is the rounded model, and `network` the PyTorch module that it was rounded from.

    The verdict is `trained`, `proved` (right at every length), or `unknown` with the `reason` for stopping.
    In a search for a proof, the model is right up to length `none_up_to`, and wrong on `witness` if any.
    """

    verdict: Literal["trained", "proved", "unknown"]
    model: Transformer
    network: "Network" = field(repr=False)
    settings: TrainingSettings = field(repr=False)
    steps: int
    rounding: Rounding = field(repr=False)
    path: str | None = None
    resumed: bool = False
    failures: tuple[Failure, ...] = field(default=(), repr=False)
    starts: int = 1
    method: str | None = None
    witness: Word | None = None
    none_up_to: int | None = None
    reason: str | None = None

    @property
    def proved(self) -> bool:
        return self.verdict == "proved"

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: value for name, value in vars(self).items() if name != "network"},
            "proved": self.proved,
            "model": self.model.to_json(),
            "settings": asdict(self.settings),
            "rounding": asdict(self.rounding),
            "failures": [failure.to_json() for failure in self.failures],
            "witness": self.witness and self.witness.to_json(),
        }

    def __str__(self) -> str:
        headline = {
            "trained": f"{self.steps:,} steps on words up to length {self.settings.length}",
            "proved": f"the rounded model is right at every length (by {self.method})",
            "unknown": self.reason,
        }[self.verdict]
        lines = [f"{self.verdict}: {headline}", f"Model: {self.model}."]
        if lengths := [f"{failure.word.length:,}" for failure in self.failures]:
            listed = "; ".join(lengths if len(lengths) <= 12 else ["…", *lengths[-12:]])
            lines.append(f"Failures retrained on: {len(lengths)}, of length {listed}.")
        if self.starts > 1:
            lines.append(f"Starts from random weights: {self.starts}.")
        if self.none_up_to is not None:
            wrong = f", and wrong on {self.witness}" if self.witness else ""
            lines.append(f"The best model so far is right up to length {self.none_up_to:,}{wrong}.")
        lines.append(str(self.rounding))
        if self.path and self.verdict == "unknown":
            lines.append(f"Wrote the unfinished model to {self.path}. Run the same command again to go on.")
        elif self.path:
            lines.append(f"{'Resumed a checkpoint, and wrote' if self.resumed else 'Wrote'} {self.path}.")
        return "\n".join(lines)


def percent(share: float) -> str:
    """Never rounds up to 100%."""
    return f"{int(share * 10_000 + 1e-9) / 100:g}%"

"""Where a trained model first goes wrong."""

from typing import Any, NamedTuple

from crasp.budget import Budget
from crasp.decide.finding import Finding
from crasp.lab.coded import CodedTask
from crasp.lab.probe.conventions import Conventions
from crasp.lab.probe.posing import subject_of
from crasp.lab.probe.probing import Prober
from crasp.logic.words import Word
from crasp.machine.lowered_tasks import as_task
from crasp.transformer.fixed.model import Transformer


class FirstFailure(NamedTuple):
    """The shortest failure found, if any. There is none up to `none_up_to`, or at all if that is None."""

    witness: Word | None
    none_up_to: int | None

    @classmethod
    def of(cls, finding: Finding) -> "FirstFailure":
        return cls(finding.word, None if finding.is_empty else finding.none_up_to)

    @property
    def shortest(self) -> bool | None:
        return None if self.witness is None else self.witness.length - 1 <= (self.none_up_to or 0)

    def to_json(self) -> dict[str, Any]:
        witness = self.witness and self.witness.to_json()
        return {"witness": witness, "shortest": self.shortest, "none_up_to": self.none_up_to}

    def __str__(self) -> str:
        if self.witness is not None:
            return f"{'' if self.shortest else 'at most '}{self.witness.length}, on {self.witness}"
        return "none (proved)" if self.none_up_to is None else f"none found, and none up to {self.none_up_to}"


def by_probing(model: Any, task: CodedTask, max_length: int, seed: int, budget: Budget) -> FirstFailure:
    """For a fixed-point model, or the PyTorch module that it was rounded from."""
    examined = as_task(model) if isinstance(model, Transformer) else model
    with subject_of(examined, task.task, task.tokens, Conventions(), budget) as subject:
        probe = Prober(subject, task.task, budget, task.tokens, seed=seed).run(max_length)
    return FirstFailure(probe.witness, probe.none_up_to)

"""Where a trained model first goes wrong."""

from math import inf
from typing import Any, NamedTuple

from crasp.budget import Budget
from crasp.decide.finding import Finding
from crasp.decide.questions import find_difference
from crasp.lab.coded import CodedInput
from crasp.lab.probe.conventions import Conventions
from crasp.lab.probe.probing import Prober, probe_language
from crasp.logic.words import Word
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
        if self.witness is None:
            return (
                "none (proved)"
                if self.none_up_to is None
                else f"none found, and none up to {self.none_up_to}"
            )
        return f"{'' if self.shortest else 'at most '}{self.witness.length}, on {self.witness}"


def of_model(
    model: Transformer,
    task: CodedInput,
    max_length: int,
    seed: int,
    seconds: float = inf,
    then: Budget | None = None,
) -> FirstFailure:
    """By `probe` for so many seconds. If that does not settle it, `then` limits a call of `diff`."""
    probe = probe_language(model, task.language, task.tokens, Budget(seconds), max_length, seed=seed)
    found = FirstFailure(probe.witness, probe.none_up_to)
    if found.shortest or then is None:
        return found
    finding = find_difference(model, task.language, task.tokens, Budget(then.timeout, then.memory))
    if found.witness is not None:
        finding.found(found.witness, "search")
    finding.exclude_up_to(found.none_up_to or 0, "search")
    return FirstFailure.of(finding)


def of_network(
    network: Any, task: CodedInput, max_length: int, seed: int, seconds: float = inf
) -> FirstFailure:
    """The same for the PyTorch module that a model was rounded from, which only `probe` can examine."""
    from crasp.lab.probe.modules import of_module

    target, budget = task.as_task.task, Budget(seconds)
    with of_module(network, target, task.tokens, Conventions(), budget) as subject:
        probe = Prober(subject, target, budget, task.tokens, seed=seed).run(max_length)
    return FirstFailure(probe.witness, probe.none_up_to)

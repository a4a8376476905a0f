"""Training a transformer on a task."""

from math import inf
from typing import Any

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.budget import DEFAULT_MEMORY, Budget, Progress
from crasp.errors import needs_extra
from crasp.files import StrPath
from crasp.lab.coded import CodedInput
from crasp.lab.train.results import Training
from crasp.lab.train.settings import TrainingSettings

_PROOF_TIMEOUT = 120.0


def train(
    task: Source,
    *,
    out: StrPath | None = None,
    until_proved: bool = False,
    device: str = "cpu",
    alphabet: Alphabet = None,
    timeout: float | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
    **settings: Any,
) -> Training:
    """Trains a small causal transformer on `task`, and rounds it to a `log` or `fixed` model.

    With `until_proved` it retrains on the shortest failures that `diff` finds, until `diff` proves the model
    right at every length or `timeout` passes (by default two minutes; plain training has no limit).
    With `out` it writes the model file, and an interrupted call resumes when it is repeated.
    If time runs out and `out` exists, the unfinished model goes beside it, to the result's `path`.

    The settings are `length`, `kind`, `layers`, `heads`, `width`, `hidden`, `value_width`, `bits`,
    `fraction`, `words`, `steps`, `batch`, `learning_rate`, `round_aware` and `seed`.
    """
    (language,), tokens = load_together(task, alphabet=alphabet)
    target = CodedInput(language, tokens)
    chosen = TrainingSettings.of(settings, len(tokens), proving=until_proved)
    with needs_extra("torch"):
        from crasp.lab.train.training import RunOptions, train_plainly

    budget = Budget((_PROOF_TIMEOUT if until_proved else inf) if timeout is None else timeout, memory)
    if not until_proved:
        return train_plainly(target, chosen, RunOptions(budget, device, out, progress))
    from crasp.lab.train.proving import train_until_proved

    return train_until_proved(target, settings, RunOptions(budget, device, out, progress))

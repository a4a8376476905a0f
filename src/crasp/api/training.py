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

    The settings are `length`, `kind`, `layers`, `heads`, `width`, `hidden`, `value_width`, `bits`,
    `fraction`, `words`, `steps`, `batch`, `learning_rate`, `round_aware` and `seed`.
    """
    chosen = TrainingSettings.of(settings, until_proved=until_proved)
    (language,), tokens = load_together(task, alphabet=alphabet)
    target = CodedInput(language, tokens)
    chosen.check_alphabet(len(tokens))
    with needs_extra("torch"):
        from crasp.lab.train.trainer import fitting_threads
        from crasp.lab.train.training import train_plainly

    default_timeout = _PROOF_TIMEOUT if until_proved else inf
    budget = Budget(default_timeout if timeout is None else timeout, memory)
    options = {"out": out, "device": device, "budget": budget, "progress": progress}
    with fitting_threads(chosen):
        if not until_proved:
            return train_plainly(target, chosen, **options)
        from crasp.lab.train.proving import train_until_proved

        return train_until_proved(target, settings, **options)

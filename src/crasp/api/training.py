"""Training a transformer on a task."""

from math import inf
from typing import Any

from crasp.api.inputs import Alphabet, Source, load_tasks
from crasp.budget import DEFAULT_MEMORY, Budget, Progress
from crasp.errors import InputError, needs_extra
from crasp.files import StrPath
from crasp.lab.coded import CodedTask
from crasp.lab.train.results import ArchTraining, Training
from crasp.lab.train.settings import ArchSettings, RunOptions, TrainingSettings
from crasp.lab.train.theory import warn_if_ruled_out

_PROOF_TIMEOUT = 300.0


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
) -> Training | ArchTraining:
    """Trains a small causal transformer on `task`.

    With `arch`, "gpt2" or "llama", it is a Hugging Face model, and `out` is its folder. With `until_length`,
    it is then retrained on its failures until `diff` proves it right up to that length.

    Without `arch` it is rounded to a `log` or `fixed` model, and `out` is its file. With `until_proved`, it
    is retrained on its failures until `diff` proves it right at every length.

    Both stop after `timeout`, by default five minutes; plain training has no limit. An interrupted call
    resumes when it is repeated. An unfinished model never replaces `out`: it goes beside it, to the result's
    `path`.

    The settings are `length`, `layers`, `heads`, `width`, `hidden`, `words`, `steps`, `batch`,
    `learning_rate` and `seed`; with `arch` also `positions`, `offsets`, `weight_decay`, `context` and
    `read`; and without it `kind`, `value_width`, `bits`, `fraction` and `round_aware`.
    """
    is_proving = until_proved or settings.get("until_length") is not None
    budget = Budget((_PROOF_TIMEOUT if is_proving else inf) if timeout is None else timeout, memory)
    options = RunOptions(budget, device, out, progress)
    (loaded,), tokens = load_tasks(task, alphabet=alphabet)
    target = CodedTask(loaded, tokens)
    if settings.get("arch") is not None:
        if until_proved:
            raise InputError("--until-proved is for the fixed-point model: with --arch, use --until-length N")
        shape = ArchSettings.of(settings)
        with needs_extra("hf"):
            from crasp.lab.train.library.extending import train_until_length
            from crasp.lab.train.library.fitting import train_arch
        warn_if_ruled_out(target.closed, shape)
        return (train_until_length if is_proving else train_arch)(target.closed, shape, options)
    target.require_language()
    chosen = TrainingSettings.of(settings, len(tokens), proving=until_proved)
    with needs_extra("torch"):
        from crasp.lab.train.proofs.proving import train_until_proved
        from crasp.lab.train.training import train_plainly
    if until_proved:
        return train_until_proved(target, settings, options)
    warn_if_ruled_out(target, chosen)
    return train_plainly(target, chosen, options)

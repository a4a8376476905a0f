"""Probing any model for failures."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from crasp.api.inputs import Alphabet, Source, load, load_language
from crasp.api.sources import is_library_model
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.errors import InputError, whole_number
from crasp.lab.probe.conventions import Conventions
from crasp.lab.probe.posing import question_tokens, subject_of
from crasp.lab.probe.probing import Probe, Prober, probe_length
from crasp.machine import narrowing
from crasp.machine.lowered_tasks import as_task


def probe(
    model: Source | Callable[..., Any],
    task: Source,
    *,
    within: Source | None = None,
    max_length: int = 256,
    counts_only: bool = False,
    tokens: Sequence[str] | None = None,
    token_ids: Mapping[str, int] | None = None,
    bos: int | str | None = None,
    read: str | None = None,
    threshold: float | None = None,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    seed: int = 0,
    progress: Progress | None = None,
) -> Probe:
    """The shortest word up to `max_length` that can be found on which `model` gets `task` wrong.

    `model` is any input; a function from a list of tokens to a verdict or to names of outputs; or a PyTorch
    module from ids [batch, position] to logits, for each word or each position. Only words in the task's
    domain count, and with `within` only those that it accepts.

    A module's ids are the places in the alphabet, unless `tokens` names them in order or `token_ids` maps
    to them. `bos` is put first, `read` is `verdict`, `sets` or `top`, and a logit says yes above `threshold`:
    give 0.5 for a probability. Modules from `train` and `to_torch` need none of these.

    The check is exhaustive where both depend only on token counts and the last token. That is known of
    one-layer models without positions; `counts_only` says it of any other model, and is only spot-checked.
    """
    max_length, seed = probe_length("max_length", max_length), whole_number("seed", seed, least=0)
    if tokens is not None and token_ids is not None:
        raise InputError("tokens and token_ids say the same thing: give one")
    budget = Budget(timeout, memory)
    given = Conventions.of(token_ids if tokens is None else tokens, bos, read, threshold)
    target, domains = as_task(load(task)), [] if within is None else [load_language(within)]
    if is_library_model(model):
        ids = given.ids
        if ids is None and not isinstance(model, str | os.PathLike):
            ids = given.ids_for(question_tokens(model, given, target, *domains, alphabet=alphabet))
        model = load(model, tokens=ids, bos=bos, read=read)
        given = Conventions(threshold=threshold)
    elif not callable(model):
        model = as_task(load(model))
    question = question_tokens(model, given, target, *domains, alphabet=alphabet)
    target = target.over(question)
    narrowed = narrowing.within(target, domains[0]) if domains else target
    with subject_of(model, target, question, given, budget) as subject:
        options: dict[str, Any] = {"counts_only": counts_only, "seed": seed, "progress": progress}
        return Prober(subject, narrowed, budget, question, **options).run(max_length)

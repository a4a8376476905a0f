"""Probing any model for failures."""

import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from crasp.api.inputs import Alphabet, Source, load, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.errors import InputError, whole_number
from crasp.lab.coded import CodedInput
from crasp.lab.probe.probing import Probe, Prober, probe_length
from crasp.lab.probe.subjects import Subject, of_function, of_language


def probe(
    model: Source | Callable[..., Any],
    task: Source,
    *,
    max_length: int = 256,
    counts_only: bool = False,
    token_ids: Mapping[str, int] | None = None,
    bos: int | None = None,
    threshold: float | None = None,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    seed: int = 0,
    progress: Progress | None = None,
) -> Probe:
    """The shortest word up to `max_length` that can be found on which `model` and `task` disagree.

    `model` is any input, a function from a list of tokens to True or False, or a PyTorch module from ids
    [batch, position] to one logit or two, for each word or each position. A token's id is its place in the
    alphabet unless `token_ids` gives it, and `bos` is an id to put first. A single output accepts above
    `threshold`: give 0.5 for a probability. Modules from `train` and `to_torch` need none of these three.

    The check is exhaustive where both depend only on token counts and the last token. That is known of
    one-layer model files; `counts_only` says it of any other model, and is only spot-checked.
    """
    max_length, seed = probe_length("max_length", max_length), whole_number("seed", seed, least=0)
    budget, torch = Budget(timeout, memory), sys.modules.get("torch")
    reading: AbstractContextManager[Subject]
    if torch is not None and isinstance(model, torch.nn.Module):
        from crasp.lab.probe.modules import Conventions, of_module, tokens_for

        language = load(task)
        tokens = tokens_for(model, language, alphabet)
        reading = of_module(model, tokens, Conventions(token_ids, bos, threshold), budget)
    elif (token_ids, bos, threshold) != (None, None, None):
        raise InputError("token ids, a start id and a threshold apply only to a PyTorch module")
    elif callable(model):
        (language,), tokens = load_together(task, alphabet=alphabet)
        reading = nullcontext(of_function(model, tokens, budget))
    else:
        (examined, language), tokens = load_together(model, task, alphabet=alphabet)
        reading = nullcontext(of_language(CodedInput(examined, tokens)))
    target = CodedInput(language, tokens)
    with reading as subject:
        prober = Prober(subject, target, budget, counts_only=counts_only, seed=seed, progress=progress)
        return prober.run(max_length)

"""Sampling labelled words from an input."""

import os
from collections.abc import Iterable

from crasp.api.inputs import Alphabet, Source, load_tasks
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.data.sampling.assembling import assemble
from crasp.data.sampling.request import Lengths, Request, Shares
from crasp.data.sampling.sample import Sample
from crasp.data.sampling.tasks import TaskSampler


def sample(
    source: Source,
    *,
    lengths: Lengths = "1-50",
    count: int = 1000,
    kinds: Shares | None = None,
    labels: str | Iterable[str] = "verdict",
    splits: Shares = (),
    alphabet: Alphabet = None,
    seed: int = 0,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Sample:
    """`count` distinct labelled words for each bin of `lengths`, as in `"1-50,100"` or `[range(1, 51), 100]`.

    For a language, `kinds` are `accepted` and `rejected` (the default), `near` and `boundary`, and `labels`
    adds `prefixes`, `next` or `states` to each word's verdict. The rows of a task have its `outputs` at each
    position. A kind that falls short is reported in the result's `notes`, and never padded.
    """
    request = Request(lengths, count, kinds, labels, splits, seed)
    (task,), tokens = load_tasks(source, alphabet=alphabet)
    sampler = TaskSampler(task, tokens, seed=request.seed, budget=Budget(timeout, memory))
    return assemble(
        request, sampler, str(source) if isinstance(source, str | os.PathLike) else None, progress
    )

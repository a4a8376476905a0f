"""Sampling labelled words from an input."""

import os
from collections.abc import Iterable
from pathlib import Path

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.data.sampling.assembling import assemble
from crasp.data.sampling.kinds import Sampler
from crasp.data.sampling.request import Lengths, Request, Shares
from crasp.data.sampling.sample import Sample


def sample(
    source: Source,
    *,
    lengths: Lengths = "1-50",
    count: int = 1000,
    kinds: Shares = ("accepted", "rejected"),
    labels: str | Iterable[str] = "verdict",
    splits: Shares = (),
    alphabet: Alphabet = None,
    seed: int = 0,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Sample:
    """`count` distinct labelled words for each bin of `lengths`, as in `"1-50,100"` or `[range(1, 51), 100]`.

    `kinds` are `accepted`, `rejected`, `near` and `boundary`. `labels` adds `prefixes`, `next` or `states` to
    each word's verdict. A kind that falls short is reported in the result's `notes`, and never padded.
    """
    request = Request(lengths, count, kinds, labels, splits, seed)
    (language,), tokens = load_together(source, alphabet=alphabet)
    sampler = Sampler(language, tokens, seed=request.seed, budget=Budget(timeout, memory))
    is_file = isinstance(source, str | os.PathLike) and os.path.isfile(source)  # noqa: PTH113
    return assemble(request, sampler, Path(str(source)) if is_file else None, progress)

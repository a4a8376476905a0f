"""Sampling labelled words from an input."""

import os
from collections.abc import Iterable

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.automata.regular import Regular
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.data.sampling.kinds import Sampler
from crasp.data.sampling.request import Lengths, Request, Shares
from crasp.data.sampling.sample import Sample
from crasp.data.sampling.splits import compose
from crasp.logic.program import Program
from crasp.machine.reader import Language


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
    request = Request.of(lengths, count, kinds, labels, splits, seed)
    (language,), tokens = load_together(source, alphabet=alphabet)
    sampler = Sampler(language, tokens, seed=request.seed, budget=Budget(timeout, memory))
    return compose(request, sampler, _described(source, language), progress)


def _described(source: Source, language: Language) -> str:
    if isinstance(language, Regular) and language.reading is not None:
        return f"re:{language.reading}"
    is_file = isinstance(source, str | os.PathLike) and not isinstance(language, Program)
    return str(source if is_file else language)

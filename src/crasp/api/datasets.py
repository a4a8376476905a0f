"""Sampling data sets, and checking other people's."""

import os
import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import accumulate, pairwise
from math import inf
from random import Random

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.automata.regular import Regular
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.data.audit import Audit, audit
from crasp.data.labels import Labeller
from crasp.data.reading import read_dataset, read_datasets
from crasp.data.sampled import Drawn, Part, Sample
from crasp.data.sampling import Sampler, check_lengths
from crasp.errors import InputError, LimitError
from crasp.files import StrPath
from crasp.logic.program import Program
from crasp.machine.reader import Language

MAX_SAMPLE_WORDS = 2_000_000
MAX_SAMPLE_TOKENS = 500_000_000

# In the order of drawing: the uniform kinds come first, while no word is taken, and the slowest last.
_KINDS = {
    "accepted": Sampler.accepted,
    "rejected": Sampler.rejected,
    "near": Sampler.near_misses,
    "boundary": Sampler.boundary,
}
_LABELS = ("verdict", "prefixes", "next", "states")

Lengths = str | int | range | Iterable[str | int | range]
# Names with equal shares, names with their weights, or text such as "train=8,test=2".
Shares = str | Iterable[str] | Mapping[str, float]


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
    bins, kinds, splits = _bins(lengths), _shares(kinds, "kind", _KINDS), _shares(splits, "split")
    labels = tuple(_shares(labels, "label", _LABELS))
    _check_size(bins, count, kinds)
    (language,), tokens = load_together(source, alphabet=alphabet)
    budget, random = Budget(timeout, memory), Random(seed)
    sampler = Sampler(language, tokens, seed=seed, budget=budget)
    labeller = sampler.labeller
    if "states" in labels:
        # A language that has no DFA fails here, before any word is drawn.
        labeller.states(b"")
    quotas = _apportion(count, kinds)
    parts: list[Part] = []
    drawn: dict[str, list[Drawn]] = {name: [] for name in bins}
    for kind in filter(quotas.get, _KINDS):
        for name, bin in bins.items():
            if progress:
                progress("sampling", sum(part.wanted for part in parts), count * len(bins))
            words = _KINDS[kind](sampler, bin, quotas[kind])
            parts.append(
                Part(name, kind, quotas[kind], len(words), words.uniform, words.exhaustive, words.stopped)
            )
            homes = [split for split, size in _apportion(len(words), splits).items() for _ in range(size)]
            drawn[name] += (Drawn(word, name, kind, homes.pop() if homes else None) for word in words)
    shuffled = [word for words in drawn.values() for word in random.sample(words, len(words))]
    if "next" in labels:
        # These can need a solver. It answers now, within the time limit, and the labeller remembers.
        for done, word in enumerate(shuffled):
            labeller.following(word.codes)
            if progress:
                progress("labelling", done, len(shuffled))
    return Sample(_described(source, language), seed, labels, splits, tuple(parts), shuffled, labeller)


def check(
    source: Source,
    data: StrPath | Iterable[StrPath],
    *,
    targets: StrPath | None = None,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
) -> Audit:
    """Finds wrong labels, repeated rows, and words that the files share.

    `NAME_src.txt` is paired with `NAME_tgt.txt`; `targets` gives one source file a partner of another name.
    The limits apply to the searches that labels with states or next tokens need.
    """
    paths = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not paths or (targets is not None and paths[1:]):
        raise InputError("give at least one data file, and only one with a file of targets")
    (language,), tokens = load_together(source, alphabet=alphabet)
    if targets is None:
        datasets = read_datasets(paths, tokens=tokens, need_labels=False)
    else:
        datasets = [read_dataset(paths[0], targets, tokens=tokens, need_labels=False)]
    return audit(datasets, Labeller(language, tokens, Budget(timeout, memory)))


def _bins(lengths: Lengths) -> dict[str, range]:
    bins = {}
    listed = (
        lengths.split(",")
        if isinstance(lengths, str)
        else [lengths]
        if isinstance(lengths, int | range)
        else lengths
    )
    for bin in listed:
        if not isinstance(bin, range):
            match = re.fullmatch(r"\s*([0-9]{1,30})\s*(?:[-–]\s*([0-9]{1,30})\s*)?", str(bin))
            if not match:
                raise InputError(f"a bin of lengths is written like 100 or 1-50, not {bin!r}")
            bin = range(int(match[1]), int(match[2] or match[1]) + 1)
        check_lengths(bin)
        bins[f"{bin[0]}-{bin[-1]}" if bin[1:] else str(bin[0])] = bin
    return bins


def _shares(shares: Shares, noun: str, known: Iterable[str] = ()) -> dict[str, float]:
    items = shares.split(",") if isinstance(shares, str) else shares
    pairs = items.items() if isinstance(items, Mapping) else (item.partition("=")[::2] for item in items)
    weights = {}
    for text, weight in pairs:
        name = text.strip()
        if known and name not in known:
            raise InputError(f"a {noun} is one of {', '.join(known)}, not {name!r}")
        if not re.fullmatch(r"\w+", name):
            raise InputError(f"a {noun} is named with letters, digits and _, not {name!r}")
        try:
            weights[name] = 1.0 if weight == "" else float(weight)
        except ValueError:
            weights[name] = 0.0
        if not 0 < weights[name] < inf:
            raise InputError(f"the share of the {noun} {name} is a number above 0, not {weight!r}")
    return weights


def _check_size(bins: dict[str, range], count: int, kinds: dict[str, float]) -> None:
    if count < 1 or not bins or not kinds:
        raise InputError("a sample needs a count of 1 or more, a bin of lengths and a kind of word")
    if count * len(bins) > MAX_SAMPLE_WORDS:
        raise LimitError(f"the sample would pass the limit of {MAX_SAMPLE_WORDS:,} words")
    if count * sum(bin[-1] for bin in bins.values()) > MAX_SAMPLE_TOKENS:
        raise LimitError(f"the sample could pass the limit of {MAX_SAMPLE_TOKENS:,} tokens")


def _apportion(count: int, weights: dict[str, float]) -> dict[str, int]:
    """Whole shares that add up to `count`. Halves go to the earlier name."""
    ends = list(accumulate(map(Fraction, weights.values())))
    cuts = [0, *(int(count * end / ends[-1] + Fraction(1, 2)) for end in ends)]
    return {name: end - start for name, (start, end) in zip(weights, pairwise(cuts), strict=True)}


def _described(source: Source, language: Language) -> str:
    if isinstance(language, Regular) and language.reading is not None:
        return f"re:{language.reading}"
    is_file = isinstance(source, str | os.PathLike) and not isinstance(language, Program)
    return str(source if is_file else language)

"""What a sample is to hold: its options, read and checked."""

import re
import shlex
from collections.abc import Iterable, Mapping
from math import inf
from typing import Any

from crasp.data.files.layouts import paired_names
from crasp.data.sampling.kinds import KINDS, check_lengths
from crasp.errors import InputError, LimitError, whole_number
from crasp.machine.task import Task

MAX_SAMPLE_WORDS = 2_000_000
MAX_SAMPLE_TOKENS = 500_000_000

Bin = str | int | range
Lengths = Bin | Iterable[Bin]
# Names with equal shares, names with their weights, or text such as "train=8,test=2".
Shares = str | Iterable[str] | Mapping[str, float]

_LABELS = ("verdict", "prefixes", "next", "states", "outputs")


class Request:
    """`count` words for each bin, divided among the kinds and among the splits by their weights."""

    def __init__(
        self, lengths: Lengths, count: int, kinds: Shares | None, labels: Shares, splits: Shares, seed: int
    ) -> None:
        self.bins = dict(map(named_bin, _listed(lengths)))
        self.count, self.seed = whole_number("count", count, least=1), whole_number("seed", seed, least=0)
        self._kinds = None if kinds is None else _shares(kinds, "kind", KINDS)
        self.splits = _shares(splits, "split")
        self.labels = tuple(_shares(labels, "label", _LABELS))
        if not self.bins or self._kinds == {}:
            raise InputError("a sample needs a bin of lengths and a kind of word")
        if self.count * len(self.bins) > MAX_SAMPLE_WORDS:
            raise LimitError(f"the sample would pass the limit of {MAX_SAMPLE_WORDS:,} words")
        if self.count * sum(bin[-1] for bin in self.bins.values()) > MAX_SAMPLE_TOKENS:
            raise LimitError(f"the sample could pass the limit of {MAX_SAMPLE_TOKENS:,} tokens")
        for pair in (pair for split in self.splits for pair in paired_names(split)):
            if set(pair) <= self.splits.keys():
                raise InputError(
                    f"the files of the splits {' and '.join(pair)} would read back as words and their "
                    "labels: rename one"
                )

    def kinds(self, task: Task) -> dict[str, float]:
        """Raises `InputError` if the kinds or the labels are not those that such a task has."""
        if task.language is not None:
            return self._kinds or {"accepted": 1, "rejected": 1}
        if strays := sorted({*(self._kinds or ()), *self.labels} - {"accepted", "verdict", "outputs"}):
            raise InputError(
                f"a task's rows have its outputs, and {strays[0]} is for a language: pick an output, "
                f"as in --output {shlex.quote(task.names[-1])}"
            )
        return {"accepted": 1}


def named_bin(bin: Bin) -> tuple[str, range]:
    if not isinstance(bin, range):
        match = re.fullmatch(r"\s*([0-9]{1,30})\s*(?:[-–]\s*([0-9]{1,30})\s*)?", str(bin))
        if not match:
            raise InputError(f"a bin of lengths is written like 100 or 1-50, not {bin!r}")
        bin = range(int(match[1]), int(match[2] or match[1]) + 1)
    check_lengths(bin)
    return f"{bin[0]}-{bin[-1]}" if bin[1:] else str(bin[0]), bin


def _listed(option: Any) -> Iterable[Any]:
    if isinstance(option, str):
        return option.split(",")
    return option if isinstance(option, Iterable) and not isinstance(option, range) else [option]


def _shares(shares: Shares, noun: str, known: Iterable[str] = ()) -> dict[str, float]:
    weights = {}
    for item in _listed(shares):
        if not isinstance(item, str):
            example = "train" if not known else next(iter(known))
            raise InputError(f'each {noun} needs a name, as in {{"{example}": 0.8, …}}, not just {item!r}')
        text, weight = (item, shares[item]) if isinstance(shares, Mapping) else item.partition("=")[::2]
        name = text.strip()
        if known and name not in known:
            raise InputError(f"a {noun} is one of {', '.join(known)}, not {name!r}")
        if not re.fullmatch(r"\w+", name):
            raise InputError(f"a {noun} is named with letters, digits and _, not {name!r}")
        try:
            weights[name] = 1.0 if weight == "" else float(weight)
        except (TypeError, ValueError, OverflowError):
            weights[name] = 0.0
        if not 0 < weights[name] < inf:
            raise InputError(f"the share of the {noun} {name} is a number above 0, not {weight!r}")
    return weights

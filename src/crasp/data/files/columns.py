"""Which column or key holds the words, and which their labels."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from crasp.errors import InputError

_CLEAR_LABELS = ("label", "accepted", "verdict", "accept", "member")
# Any of these may as well hold a model's answers.
_VAGUE_LABELS = ("target", "tgt", "output", "class", "y")
# The names of each column or key, likeliest first.
NAMES = {
    "word": ("word", "words", "string", "sequence", "sentence", "input", "tokens", "text", "source", "src"),
    "label": (*_CLEAR_LABELS, *_VAGUE_LABELS),
    "prefixes": ("prefixes", "labels"),
    "states": ("states",),
    "following": ("next",),
    "outputs": ("outputs",),
}
VERDICTS = {
    **dict.fromkeys(["1", "true", "yes", "+", "accept", "accepted", "t", "y", "+1", "1.0"], True),
    **dict.fromkeys(["0", "false", "no", "-", "reject", "rejected", "f", "n", "-1", "0.0", "−"], False),
}
# The labels that need no spaces between them.
RUN_TOGETHER = ("01+-", "yn", "tf")
# How the text of a list of sets of names begins. A list of lists of numbers holds flags.
SETS_START = re.compile(r"""[\[(]\s*(?:null|None|[\[(]\s*["'\])nN])""")

_NEVER_LABELS = re.compile(rf"|id|idx|index|unnamed: \d+|length|len|weight|seed|{'|'.join(NAMES['word'])}")


def field_names(
    header: Sequence[str], values: Callable[[str], Iterable[Any]], origin: str
) -> list[str | None]:
    """For each field of `NAMES`, its name in a lower-case `header`, if any. `values` gives a column."""
    word, label, *others = (next((n for n in names if n in header), None) for names in NAMES.values())
    if others[-1] and not SETS_START.match(str(next(filter(None, values("outputs")), ""))):
        # A column of that name may as well hold verdicts.
        others[-1] = None
    if label not in _CLEAR_LABELS:
        spare = [name for name in header if name not in (word, *others) and not _NEVER_LABELS.fullmatch(name)]
        is_needless = "labels" in header or (label is None and any(others))
        label = None if is_needless else _likely_label(spare, values, origin)
    names = [word, label, *others]
    for name in filter(None, names):
        if header.count(name) > 1:
            raise InputError(f"{origin} has two columns named {name}: rename one")
    return names


def _likely_label(spare: list[str], values: Callable[[str], Iterable[Any]], origin: str) -> str:
    possible = [name for name in spare if name in _VAGUE_LABELS or _are_labels(values(name))]
    if possible[1:]:
        raise InputError(f"{origin}: {' or '.join(possible)} could hold the labels: name the right one label")
    label = next((name for name in spare if name in _VAGUE_LABELS or not spare[1:]), None)
    if label is None:
        raise InputError(f"{origin} has no column or key of labels: name one label")
    if "reject" in label:
        raise InputError(
            f"{origin}: under {label}, 1 may mean accepted or rejected: name it label, with 1 for accepted"
        )
    return label


def _are_labels(values: Iterable[Any]) -> bool:
    """Most suffice, so that a gap or a slip does not hide a column."""
    texts = [str(value).casefold() for value in values if value not in (None, "")]
    return 2 * sum(text in VERDICTS or not text.strip("01 ,[]'") for text in texts) > len(texts)

"""Reading a row's labels: verdicts, several flags for each position, names of classes or states, and sets."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import Any

from crasp.data.dataset import LabelledWord
from crasp.data.files.columns import RUN_TOGETHER, SETS_START, VERDICTS
from crasp.data.files.layouts import RawRow
from crasp.data.files.printed_lists import parse_list
from crasp.errors import InputError
from crasp.logic.alphabet import Tokens, quote

# So many rows show how a file is labelled.
_TELLING_ROWS = 200


def with_sets_as_outputs(rows: list[RawRow]) -> list[RawRow]:
    """Labels that are a list of names for each position are outputs, whatever their column is called."""
    for field in ("prefixes", "label") if not any(map(attrgetter("outputs"), rows)) else ():
        cells = islice(filter(None, map(attrgetter(field), rows)), _TELLING_ROWS)
        if any(SETS_START.match(str(cell[:1] if isinstance(cell, list | tuple) else cell)) for cell in cells):
            return [row._replace(outputs=getattr(row, field), **{field: None}) for row in rows]  # type: ignore[arg-type]
    return rows


class LabelCells:
    """Reads the labels of one file. Its `width` is how many flags a position has, or 0 for a class name."""

    def __init__(self, rows: Sequence[RawRow], words: Sequence[Tokens]) -> None:
        step = len(rows) // _TELLING_ROWS + 1
        votes = Counter(map(_width, rows[::step], map(len, words[::step])))
        total = votes.total()
        del votes[None]
        # Some rows of class names may look like verdicts, and a slip in a verdict is no class.
        has_classes = 4 * votes[0] > total and votes.pop(0) >= min(2, total)
        self.width = 0 if has_classes else max(filter(None, votes), key=votes.__getitem__, default=1)

    def labelled(self, row: RawRow, word: Tokens) -> list[LabelledWord]:
        """Two rows if the word's label is not that of its last prefix."""
        cell, length = _cell(row), len(word)
        labels: tuple[bool, ...] = ()
        flags, classes = b"", _names(cell, length) if self.width == 0 else ()
        if self.width == 1:
            labels = _verdicts(cell)
            _check_count(labels if labels[1:] else (), "labels", length)
        elif self.width and len(flags := bytes(_verdicts(cell))) != self.width * length:
            found_here = f"{len(flags):,} flags for a word of {length:,} tokens"
            raise InputError(f"{found_here}, but other rows have {self.width} for each")
        _check_count(classes, "class names", length)
        if labels and row.prefixes is row.states is row.following is row.outputs is None:
            return [LabelledWord(word, labels, row.line)]
        verdict = () if row.prefixes is None or row.label is None else _verdicts(_text(row.label))
        states = () if row.states is None else _states(row.states, length)
        following = _sets(row.following, "next tokens", length)
        outputs = _sets(row.outputs, "outputs", length)
        found = LabelledWord(word, labels or verdict, row.line, states, following, outputs, flags, classes)
        if not (found.labels or states or following or outputs or flags or classes):
            raise InputError("this word has no label that says if it is accepted")
        if labels and verdict and verdict[-1] != labels[-1]:
            return [found, LabelledWord(word, verdict[-1:], row.line)]
        return [found]


def _cell(row: RawRow) -> str:
    """The text that may hold labels for each position."""
    cell = row.label if row.prefixes is None else row.prefixes
    return "" if cell is None else _text(cell)


def _width(row: RawRow, length: int) -> int | None:
    """What this row alone suggests, if anything."""
    cell = _cell(row)
    with suppress(InputError):
        count = len(_verdicts(cell))
        return 1 if count == 1 else count // length if count and length and not count % length else None
    return 0 if len(_names(cell, length)) == length > 1 else None


def _check_count(values: Sequence[object], name: str, length: int) -> None:
    if len(values) not in (0, length):
        raise InputError(f"{len(values):,} {name} for a word of {length:,} tokens")


def _text(labels: Any) -> str:
    """A list as its items with spaces between them. Flags may come as a list for each position."""
    if not isinstance(labels, list | tuple):
        return str(labels)
    if labels and isinstance(labels[0], list | tuple):
        labels = [
            flag for flags in labels for flag in (flags if isinstance(flags, list | tuple) else [flags])
        ]
    return " ".join(map(str, labels))


@lru_cache(maxsize=32)
def _verdicts(cell: str) -> tuple[bool, ...]:
    pieces = _text(parse_list(cell) or cell).split()
    with suppress(KeyError):
        return tuple(VERDICTS[piece.casefold()] for piece in pieces)
    # Labels of one character may be run together, whole or by position.
    run = "".join(pieces).casefold()
    if len(set(map(len, pieces))) == 1 and any(not run.strip(letters) for letters in RUN_TOGETHER):
        return tuple(map(VERDICTS.__getitem__, run))
    stray = next(piece for piece in pieces if piece.casefold() not in VERDICTS)
    letters = max(RUN_TOGETHER, key=lambda letters: sum(map(run.count, letters)))
    slips = [place for place, letter in enumerate(stray) if letter.casefold() not in letters]
    shown = quote(stray[:60])
    if 0 < 4 * len(slips) <= len(stray) and len(pieces) == 1:
        shown = f"{quote(stray[slips[0]])}, character {slips[0] + 1:,} of the labels,"
    raise InputError(
        f"{shown} is not a label: write 1 or 0, true or false, yes or no, + or -, accept or reject"
    )


def _names(cell: str, length: int) -> tuple[str, ...]:
    """Names with spaces between them, or run together: each one character, or a letter and digits."""
    names = _text(parse_list(cell) or cell).split()
    if len(names) != 1 or length == 1:
        return tuple(names)
    return tuple((len(names[0]) != length and _numbered(names[0])) or names[0])


def _numbered(text: str) -> list[str] | None:
    """The names in text such as q0q1q10."""
    return re.findall(r"[^\W\d]\d+", text) if re.fullmatch(r"(?:[^\W\d]\d+)++", text) else None


def is_token_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(issubclass(t, str | None) for t in set(map(type, value)))


def _states(value: Any, length: int) -> tuple[str, ...]:
    if isinstance(value, str):
        value = _numbered(value) or parse_list(value) or value.split()
    if not is_token_list(value):
        raise InputError("states are a list of names, one for each position")
    # Some data sets also give the state before the first token.
    states = tuple(map(str, value[len(value) == length + 1 :]))
    _check_count(states, "states", length)
    return states


def _sets(value: Any, name: str, length: int) -> tuple[Tokens | None, ...]:
    if not value:
        return ()
    sets = parse_list(value) if isinstance(value, str) else value
    with suppress(TypeError):
        if isinstance(sets, list | tuple) and set(map(type, sets)) <= {list, tuple, type(None)}:
            # Few sets are distinct, so each is checked and kept once.
            kept: dict[Tokens | None, Tokens | None] = {}
            listed = [None if names is None else tuple(names) for names in sets]
            found = tuple(map(kept.setdefault, listed, listed))
            if all(map(is_token_list, filter(None, kept))):
                _check_count(found, "sets", length)
                return found
    raise InputError(f'{name} are a JSON list for each position, like [["a", "b"], ["b"]]')

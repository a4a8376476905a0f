"""How logits become outputs, and how far they are from being wrong.

The *margin* at a position is above 0 where the model is right. It is the least lead in some *contests*,
each of which says that one logit must beat another. A logit that is always 0 stands after the model's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from crasp.errors import InputError
from crasp.logic.alphabet import quote, quote_all
from crasp.machine.task import ACCEPT, Labels
from crasp.transformer.floating.weights import Flags, Floats, Integers

Read = Literal["verdict", "sets", "top"]

# What the output for the end of a word may be called.
END = "end", "<end>"


class Contests(NamedTuple):
    """Arrays of [..., contest]: which logit must win against which, and whether that is asked at all."""

    winners: Integers
    losers: Integers
    asked: Flags


@dataclass(frozen=True)
class ReadOut:
    """`places` gives the logit of each of the task's outputs. A verdict needs none."""

    read: Read
    places: tuple[int, ...] = ()

    def outputs(self, logits: Floats) -> Flags:
        """Which outputs the logits claim."""
        if self.read == "verdict":
            return logits[..., -1:] > (logits[..., :1] if logits.shape[-1] == 2 else 0)
        if self.read == "sets":
            return logits[..., self.places] > 0
        return np.asarray(logits.argmax(-1)[..., None] == np.array(self.places))

    def contests(self, logits: Floats, holds: Flags) -> Contests:
        """The contests for these labels. With `top`, the right logit that is highest in `logits` must win."""
        zero = logits.shape[-1]
        if self.read == "top":
            is_right = np.zeros(logits.shape, bool)
            is_right[..., self.places] = holds
            best = np.where(is_right, logits, -np.inf).argmax(-1)[..., None]
            winners, losers = np.broadcast_arrays(best, np.arange(zero))
            # Where no output holds, logit 0 meets itself, and cannot win.
            return Contests(winners, losers, ~is_right)
        yes, no = (self.places, zero) if self.read == "sets" else (zero - 1, 0 if zero == 2 else zero)
        return Contests(np.where(holds, yes, no), np.where(holds, no, yes), np.ones_like(holds))

    def margins(self, logits: Floats, labels: Labels) -> Floats:
        """The margin at each position, which is infinite outside the domain."""
        winners, losers, asked = self.contests(logits, labels.holds)
        padded = np.concatenate([logits, np.zeros_like(logits[..., :1])], -1)
        leads = np.take_along_axis(padded, winners, -1) - np.take_along_axis(padded, losers, -1)
        if self.read == "top":
            leads[~labels.holds.any(-1)] -= 1
        return np.asarray(np.where(asked & labels.domain[..., None], leads, np.inf).min(-1))


def checked_read(read: Any) -> Read:
    if read not in get_args(Read):
        raise InputError(f"read must be verdict, sets or top, not {read!r}")
    return read  # type: ignore[no-any-return]


def read_out(
    read: Read, width: int, logit_names: Sequence[str | None] | None, outputs: Sequence[str], end: int | None
) -> ReadOut:
    """Matches `width` logits with a task's `outputs`: by name, or in order if the logits have no names.

    `end` is the logit of a language model's end token, which also answers to the output `end`.
    """
    if read == "verdict":
        if width > 2:
            raise InputError(
                f"a verdict is one logit or two, and the model has {width}: use --read sets or top"
            )
        if len(outputs) > 1:
            raise InputError(
                f"the model gives a verdict, and the task has the outputs {quote_all(outputs[:30])}: "
                "pick one with --output, or use --read sets or top"
            )
        return ReadOut(read)
    if tuple(outputs) == (ACCEPT,) and width > 1:
        other = ", or use --read verdict" * (width == 2)
        raise InputError(
            f"the task only accepts or rejects, and the model has {width} logits, read as {read}: "
            f"give a task with outputs, such as next:task:dyck or next:re:a*b{other}"
        )
    if logit_names is None or tuple(outputs) == (ACCEPT,):
        if width != len(outputs):
            raise InputError(
                f"the model has {width} classes without names, and the task has {len(outputs)} outputs: "
                "name the classes in id2label"
            )
        return ReadOut(read, tuple(range(width)))
    if read == "top" and len(outputs) == 1 < width:
        raise InputError("the top logit is judged against all of a task's outputs: leave --output out")
    places = {name: place for place, name in enumerate(logit_names)}
    if end is not None and logit_names[end] not in outputs:
        places = dict.fromkeys(END, end) | places
    if missing := [name for name in outputs if name not in places]:
        named = quote_all(name for name in logit_names[:30] if name is not None)
        raise InputError(f"no logit stands for the task's output {quote(missing[0])}: the model has {named}")
    return ReadOut(read, tuple(places[name] for name in outputs))

"""Many tokens at once: arrays of codes go to NumPy, or to compiled code once that pays."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from crasp.budget import Budget
from crasp.errors import InputError
from crasp.logic.alphabet import quote_all
from crasp.machine.columns import Array, Columns
from crasp.machine.gates import Machine, Reads
from crasp.machine.stepping import Stepper

if TYPE_CHECKING:
    from crasp.machine.abreast import Abreast
    from crasp.machine.kernel import Kernel

Verdicts = NDArray[np.bool_]

# NumPy reads these in a fraction of the time that compiling takes, but such a batch seldom comes alone.
_TOKENS_WORTH_COMPILING = 500_000
# Compiled code cannot be interrupted, so one call gets a fraction of a second's work.
_WORK_PER_CALL = 1 << 28
# Past so many gates, compiling takes longer than interpreting millions of tokens, if words fill the lanes.
# Sampling a program of thousands of gates is five to seven times as slow without the interpreter.
_FEWEST_INTERPRETED_GATES, _FEWEST_WORDS_ABREAST = 256, 16
# NumPy takes as long for so many gates times tokens as the interpreter takes to start.
_WORK_WORTH_INTERPRETING = 20_000_000
# Keeps the memory for a task with many outputs small, where only the ends of words are wanted.
_VERDICTS_AT_ONCE = 1 << 25


class Bulk:
    """Each method gives the verdict at the end of each word, or with `every` at every position.

    For a task's machine, the first axis of the answer runs over its `results`.
    """

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._columns = Columns(machine)
        self._tokens_seen = 0
        self._abreast: Abreast | None = None
        self._kernels: dict[int, Kernel | None] = {}
        self._tokens_per_call = max(1 << 16, _WORK_PER_CALL // len(machine.gates))

    def checked(self, codes: Array, lengths: Any, *, every: bool) -> Any:
        """`rows`, or with `lengths` `padded`, for a user's array of one word or several."""
        if codes.dtype.kind not in "iub" or codes.ndim not in (1, 2) or not codes.shape[-1]:
            raise InputError(
                "an array holds integer codes in one or two dimensions, with at least one token a word: "
                f"this one is {codes.dtype} of shape {codes.shape}"
            )
        rows = np.atleast_2d(codes)
        if lengths is None or not len(rows):
            found = self.rows(rows, every=every)
        else:
            sizes = np.atleast_1d(lengths)
            is_valid = sizes.dtype.kind in "iu" and sizes.shape == (len(rows),)
            if not (is_valid and int(sizes.min()) >= 1 and int(sizes.max()) <= rows.shape[1]):
                raise InputError(f"lengths needs one integer from 1 to {rows.shape[1]} for each word")
            found = self.padded(rows, sizes, every=every)
        if codes.ndim == 1:
            found = found[..., 0, :] if every else found[..., 0]
        return found if found.ndim else bool(found)

    def rows(self, codes: ArrayLike, *, every: bool = False) -> Verdicts:
        """Each row of `codes` is a word."""
        table = _unsigned(codes)
        count, length = table.shape
        verdicts = self._empty(*table.shape) if every else self._empty(count)
        if not verdicts.size:
            return verdicts
        abreast = self._abreast_for(count, length)
        kernel = None if abreast else self._kernel_for(table)
        # With one verdict a word, there is no last axis.
        by_position = verdicts if every else verdicts[..., None]
        at_once = self._tokens_per_call if kernel else self._columns.tokens_at_once
        if abreast:
            at_once = max(64 * length, _VERDICTS_AT_ONCE // len(self.machine.results))
        if length > at_once and not self.machine.has_readers:
            for row, word in enumerate(table):
                found = self._resume(kernel, Stepper(self.machine).memory, word, every, None)
                by_position[..., row, :] = found if every else found[..., -1:]
            return verdicts
        step = max(1, at_once // length)
        for first in range(0, count, step):
            part = table[first : first + step]
            if kernel:
                starts = np.arange(0, part.size, length)
                found = self._call(kernel, part.ravel(), starts, starts + length, every)
                found = found.reshape(*self.machine.planes, *part.shape) if every else found
            else:
                found = (abreast or self._columns).verdicts(self._known(part))[
                    ..., slice(None) if every else -1
                ]
            if len(part) == count:
                return found
            by_position[..., first : first + step, :] = found if every else found[..., None]
        return verdicts

    def ragged(self, codes: ArrayLike, lengths: ArrayLike, *, every: bool = False) -> Verdicts:
        """`codes` holds words of these `lengths`, one after another."""
        flat, sizes = _unsigned(codes), np.asarray(lengths, np.int64)
        ends, last = np.cumsum(sizes), self.machine.gates[-1]
        is_alone = self.machine.results == (2 * len(self.machine.gates) - 2,) and not every
        if is_alone and isinstance(last, Reads) and (on_word := last.reader.on_word):
            return np.array([on_word(word.tolist()) for word in np.split(self._known(flat), ends[:-1])], bool)
        if not self._abreast_for(len(sizes), int(sizes.mean())) and (kernel := self._kernel_for(flat)):
            return self._call(kernel, flat, ends - sizes, ends, every)
        verdicts = self._empty(len(flat if every else sizes))
        starts, padded = ends - sizes, np.concatenate([flat, np.zeros(sizes.max(), flat.dtype)])
        for words in _of_like_length(sizes, _VERDICTS_AT_ONCE // len(self.machine.results)):
            # What follows a word serves as its padding: no verdict depends on a later token.
            width = sizes[words].max()
            found = self.rows(sliding_window_view(padded, width)[starts[words]], every=True)
            if every:
                inside = np.arange(width) < sizes[words, None]
                places = (starts[words, None] + np.arange(width))[inside]
                for plane, values in zip(
                    np.atleast_2d(verdicts), found.reshape(-1, *inside.shape), strict=True
                ):
                    plane[places] = values[inside]
            else:
                verdicts[..., words] = found[..., np.arange(len(words)), sizes[words] - 1]
        return verdicts

    def padded(self, codes: ArrayLike, lengths: ArrayLike, *, every: bool = False) -> Verdicts:
        """Each row starts with a word of that length. The rest may be anything, and gets False."""
        table, sizes = _unsigned(codes), np.asarray(lengths, np.int64)
        starts, width = np.arange(len(table)) * table.shape[1], table.shape[1]
        if not self._abreast_for(*table.shape) and (kernel := self._kernel_for(table)):
            found = self._call(kernel, table.ravel(), starts, starts + sizes, every)
            shape = *self.machine.planes, *table.shape
            return found.reshape(shape) & (np.arange(width) < sizes[:, None]) if every else found
        inside = np.arange(width) < sizes[:, None]
        found = self.ragged(table[inside], sizes, every=every)
        if not every:
            return found
        verdicts = np.zeros((len(self.machine.results), *table.shape), bool)
        for plane, values in zip(verdicts, np.atleast_2d(found), strict=True):
            plane[inside] = values
        return verdicts.reshape(*self.machine.planes, *table.shape)

    def resume(
        self, memory: list[Any], codes: ArrayLike, *, every: bool = False, budget: Budget | None = None
    ) -> Verdicts:
        """Goes on with one word from a `Stepper`'s memory, and updates that."""
        flat = _unsigned(codes)
        return self._resume(self._kernel_for(flat), memory, flat, every, budget)

    def _empty(self, *shape: int) -> Verdicts:
        return np.empty((*self.machine.planes, *shape), bool)

    def _known(self, codes: Array) -> Array:
        if int(codes.max()) >= len(self.machine.tokens):
            self._refuse_codes()
        return codes

    def _refuse_codes(self) -> NoReturn:
        last, tokens = len(self.machine.tokens) - 1, quote_all(self.machine.tokens[:30])
        raise InputError(f"the array holds a code outside 0 to {last}, which stand for {tokens}")

    def _resume(
        self, kernel: "Kernel | None", memory: list[Any], codes: Array, every: bool, budget: Budget | None
    ) -> Verdicts:
        if kernel and not kernel.can_resume(memory):
            kernel = None
        at_once = self._tokens_per_call if kernel else self._columns.tokens_at_once
        verdicts = self._empty(len(codes) if every else 1)
        for first in range(0, len(codes), at_once):
            if budget:
                budget.check()
            part = codes[first : first + at_once]
            if kernel:
                found = self._call(kernel, part, [0], [len(part)], every, memory)
            else:
                found = self._columns.verdicts(self._known(part)[None], memory)[..., 0, :]
            if every:
                verdicts[..., first : first + at_once] = found
            else:
                verdicts[..., 0] = found[..., -1]
        return verdicts

    def _call(
        self,
        kernel: "Kernel",
        codes: Array,
        starts: ArrayLike,
        ends: ArrayLike,
        every: bool,
        memory: list[Any] | None = None,
    ) -> Verdicts:
        verdicts, codes_are_known = kernel(codes, starts, ends, every, memory)
        if not codes_are_known:
            self._refuse_codes()
        return verdicts

    def _abreast_for(self, words: int, length: int) -> "Abreast | None":
        gates = len(self.machine.gates)
        # Empty lanes cost nothing on a short word, beside NumPy's calls for each gate.
        is_narrow = words < _FEWEST_WORDS_ABREAST and length > 16 * _FEWEST_WORDS_ABREAST
        if gates < _FEWEST_INTERPRETED_GATES or is_narrow or self.machine.has_readers:
            return None
        if self._abreast is None and gates * (self._tokens_seen + words * length) >= _WORK_WORTH_INTERPRETING:
            from crasp.machine.abreast import Abreast

            self._abreast = Abreast(self.machine)
        is_short = 64 * length * gates <= _WORK_PER_CALL
        return self._abreast if self._abreast and is_short and self._abreast.fits(length) else None

    def _kernel_for(self, codes: Array) -> "Kernel | None":
        self._tokens_seen += codes.size
        if self._tokens_seen < _TOKENS_WORTH_COMPILING or self.machine.has_readers:
            return None
        if codes.itemsize not in self._kernels:
            from crasp.machine.kernel import compile_kernel

            self._kernels[codes.itemsize] = compile_kernel(self.machine, codes.itemsize)
        return self._kernels[codes.itemsize]


def _unsigned(codes: ArrayLike) -> Array:
    """Negative codes turn into large ones, so one comparison checks both ends."""
    array = np.asarray(codes)
    if array.dtype == np.int8 and array.size and array.min() < 0:
        array = array.astype(np.int64)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return array.view(f"u{array.itemsize}")


def _of_like_length(lengths: Array, most_tokens: int) -> Iterator[Array]:
    """Groups of indices within which lengths differ by less than half."""
    classes = (2 * np.log2(lengths)).astype(np.int8)
    for group in np.unique(classes):
        words = np.flatnonzero(classes == group)
        step = max(1, most_tokens // int(lengths[words].max()))
        yield from (words[first : first + step] for first in range(0, len(words), step))

"""Numbers for what formulas and sums do, such that equal numbers prove equal behaviour on every word.

All of `plus` gets the number of its minimal automaton. A sum that both rises and falls, `ago`, `period` and
whatever is built on them get an *opaque* number, which two formulas share only if they are built alike.
"""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crasp.learning import kernel
from crasp.learning.kernel import (
    AT_LEAST,
    BELOW,
    BOTH,
    EITHER,
    EXACTLY,
    FALSE,
    HISTORICALLY,
    IS_NEGATIVE,
    MINUS,
    NOT,
    PLUS,
    PREVIOUSLY,
    SELF,
    TIMES,
    TRUE,
)

Ints = NDArray[np.int64]

# A period's left operand is its remainder, and no behaviour.
AGO, PERIOD = HISTORICALLY + 1, HISTORICALLY + 2
OPAQUE = 1 << 28
_OPERAND_MASK = 2 * OPAQUE - 1

# About a tenth of a second of work, after which the budget is checked.
_STEPS_A_CALL = 1 << 18


class Tape(NamedTuple):
    """Words end to end: each token's code, and its 0-based position in its word."""

    codes: Ints
    positions: Ints

    @classmethod
    def of(cls, words: Sequence[Sequence[int] | Ints]) -> "Tape":
        lengths = np.array(list(map(len, words)))
        starts = (lengths.cumsum() - lengths).repeat(lengths)
        return cls(np.concatenate(words, dtype=np.int64), np.arange(len(starts)) - starts)


class Behaviours:
    """`check` is that of a `Budget`. Every method works on whole arrays of behaviours."""

    def __init__(self, n_tokens: int, check: Callable[..., None]) -> None:
        self.check = check
        self._width = 2 * n_tokens
        self._opaque: dict[int, int] = {}
        self._recipes = np.empty((3, 0), np.int64)  # op, left and right of each opaque behaviour
        self._slots = np.empty(0, np.int64)
        # The store starts empty but for these stateless machines, which `combine` then enters properly.
        self.used = n_tokens + 2
        check(allocating=8 * self._width * self.used)
        drafts = np.full((self.used, n_tokens, 2), SELF, np.int32)
        drafts[:, :, 0] = np.vstack([np.zeros(n_tokens), np.ones(n_tokens), np.eye(n_tokens)])
        self._nodes = drafts.ravel()
        self._grow(max(1 << 10, 1 << (2 * self.used).bit_length()))
        # Each entry lands on its own draft or an earlier one, so no draft is overwritten before it is read.
        drafted, self.used = np.arange(self.used), 0
        self.tokens = self._combine(TIMES, drafted, np.ones_like(drafted))[2:]

    def fork(self) -> "Behaviours":
        """A copy to extend on another thread and then throw away."""
        self.check(allocating=self._nodes.nbytes + self._slots.nbytes + self._memo.nbytes)
        twin = copy.copy(self)
        for name in ("_nodes", "_slots", "_memo", "_opaque", "_recipes"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def apply(self, op: int, lefts: Ints, rights: Ints) -> Ints:
        """`op` on each pair of operands."""
        if op >= AGO:
            return self._intern(op, lefts, rights)
        is_opaque = (np.maximum(lefts, rights) if op <= MINUS else lefts) >= OPAQUE
        if not is_opaque.any():
            return self._combine(op, lefts, rights)
        results = np.empty_like(lefts)
        results[is_opaque] = self._apply_opaque(op, lefts[is_opaque], rights[is_opaque])
        results[~is_opaque] = self._combine(op, lefts[~is_opaque], rights[~is_opaque])
        return results

    def compare_signed(self, op: int, sums: Ints, bounds: Ints) -> Ints:
        """`apply` for a comparison whose sums may fall. One that never rises is compared as its negation."""
        regular = np.flatnonzero(sums < OPAQUE)
        zeros = np.zeros_like(regular)
        negated = self._combine(MINUS, zeros, sums[regular])
        never_falls = self._combine(IS_NEGATIVE, sums[regular], zeros) == FALSE
        only_falls = ~never_falls & (self._combine(IS_NEGATIVE, negated, zeros) == FALSE)
        rising, falling = regular[never_falls], regular[only_falls]
        results = np.full_like(sums, -1)
        results[rising] = self._combine(op, sums[rising], bounds[rising])
        mirrored = {AT_LEAST: BELOW, BELOW: AT_LEAST, EXACTLY: EXACTLY}[op]
        results[falling] = self._combine(mirrored, negated[only_falls], (op != EXACTLY) - bounds[falling])
        rest = results < 0
        results[rest] = self._intern(op, sums[rest], bounds[rest])
        return results

    def outputs(self, values: Ints, tape: Tape) -> NDArray[np.int32]:
        """A row for each behaviour, with its output at every token of the tape."""
        self.check()
        outputs = np.empty((len(values), len(tape.codes)), np.int32)
        is_opaque = values >= OPAQUE
        if not is_opaque.any():
            starts = np.ascontiguousarray(values)
            kernel.run(
                kernel.read, outputs.size // 16, starts, *tape, outputs.ravel(), self._width, self._nodes
            )
            return outputs
        outputs[~is_opaque] = self.outputs(values[~is_opaque], tape)
        rows = np.flatnonzero(is_opaque)
        ops, lefts, rights = self._recipes[:, values[rows] - OPAQUE]
        # Recursion goes no deeper than the enumerated size.
        below, places = np.unique(
            [np.where(ops == PERIOD, 0, lefts), np.where(ops <= MINUS, rights, 0)], return_inverse=True
        )
        operands = self.outputs(below, tape)
        for op in np.unique(ops).tolist():
            same = ops == op
            left = lefts[same, None] if op == PERIOD else operands[places[0, same]]
            right = operands[places[1, same]] if op <= MINUS else rights[same, None]
            outputs[rows[same]] = _evaluate(op, left, right, tape.positions)
        return outputs

    def count_mistakes(self, values: Ints, runs: Ints, mistakes: Ints, most: int) -> None:
        """`kernel.count_mistakes`, for values that are not opaque."""
        self.check()
        kernel.run(kernel.count_mistakes, len(values), values, runs, mistakes, most, self._width, self._nodes)

    def _combine(self, op: int, lefts: Ints, rights: Ints) -> Ints:
        results = np.empty(len(lefts), np.int64)
        done = 0
        while done < len(lefts):
            self.check()
            part = slice(done, done + max(1, _STEPS_A_CALL // self._width))
            asked = len(results[part])
            operands = np.ascontiguousarray(lefts[part]), np.ascontiguousarray(rights[part])
            # No frame is touched until it is needed, so this costs address space and not memory.
            stack = np.empty(len(self._nodes) // self._width * (self._width + 3), np.int32)
            store = self._width, self.used, self._nodes, self._slots, self._memo, stack
            made, self.used = kernel.run(
                kernel.combine, asked * self._width, op, *operands, results[part], *store
            )
            done += made
            if made < asked:
                self._grow(2 * len(self._nodes) // self._width)
        return results

    def _grow(self, room: int) -> None:
        if room > OPAQUE:
            raise MemoryError
        self.check(allocating=room * (4 * self._width + 24))
        nodes, slots = np.zeros(room * self._width, np.int32), np.full(2 * room, -1)
        nodes[: len(self._nodes)] = self._nodes
        kernel.run(kernel.rehash, len(self._slots) // 64, self._slots, slots)
        self._nodes, self._slots, self._memo = nodes, slots, np.zeros(room, np.int64)

    def _apply_opaque(self, op: int, lefts: Ints, rights: Ints) -> Ints:
        results = np.full_like(lefts, -1)
        if op <= PLUS:
            lefts, rights = np.minimum(lefts, rights), np.maximum(lefts, rights)
        if op <= EITHER:
            results = np.where((lefts <= TRUE) | (lefts == rights), rights, results)
            results[lefts == (FALSE if op == BOTH else TRUE)] = FALSE if op == BOTH else TRUE
        if op == NOT:
            inner, operands, bounds = self._recipes[:, lefts - OPAQUE]
            results[inner == NOT] = operands[inner == NOT]
            for relation, opposite in (AT_LEAST, BELOW), (BELOW, AT_LEAST):
                same = inner == relation
                results[same] = self._intern(opposite, operands[same], bounds[same])
        rest = results < 0
        results[rest] = self._intern(op, lefts[rest], rights[rest])
        return results

    def _intern(self, op: int, lefts: Ints, rights: Ints) -> Ints:
        self.check()
        known = self._opaque
        keys = (op << 58 | lefts << 29 | rights & _OPERAND_MASK).tolist()
        places = np.array([known.setdefault(key, len(known)) for key in keys], np.int64)
        if len(known) > self._recipes.shape[1]:
            self._recipes = np.hstack([self._recipes, np.empty((3, len(known)), np.int64)])
        self._recipes[:, places] = np.full_like(lefts, op), lefts, rights
        return places + OPAQUE


def _evaluate(
    op: int, left: NDArray[np.integer], right: NDArray[np.integer], positions: Ints
) -> NDArray[np.generic]:
    columns = np.arange(len(positions))

    def totals() -> NDArray[np.int64]:
        running = left.cumsum(axis=1, dtype=np.int64)
        return running - (running - left)[:, columns - positions]

    rules: dict[int, Callable[[], NDArray[np.generic]]] = {
        BOTH: lambda: left & right,
        EITHER: lambda: left | right,
        PLUS: lambda: left + right,
        MINUS: lambda: left - right,
        NOT: lambda: 1 - left,
        TIMES: lambda: left * right,
        AT_LEAST: lambda: totals() >= right,
        BELOW: lambda: totals() < right,
        EXACTLY: lambda: totals() == right,
        PREVIOUSLY: lambda: totals() > left,
        HISTORICALLY: lambda: totals() > positions,
        AGO: lambda: np.take_along_axis(left, np.maximum(columns - right, 0), axis=1) & (positions >= right),
        PERIOD: lambda: positions % right == left,
    }
    return rules[op]()

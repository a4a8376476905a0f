"""A number for what each formula or sum does, such that equal numbers prove equivalence.

A *behaviour* is what a formula outputs at each position of each word, or what each position adds to a sum,
and its number is its *value*. All of `plus` gets the number of its minimal automaton (`kernel`). A threshold
on a sum that both rises and falls, `ago`, `period` and whatever is built on them are *opaque* (`opaque`).
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crasp.budget import OutOfBudget
from crasp.compiling import run_compiled
from crasp.enumeration import kernel
from crasp.enumeration import operators as ops
from crasp.enumeration.counter_loop import prove_equal
from crasp.enumeration.kernel import FALSE, SELF, TRUE, Ints
from crasp.enumeration.opaque import OPAQUE, OpaqueStore, evaluate

# About a tenth of a second of work, after which the budget is checked.
_STEPS_A_CALL, _PROOFS_A_CALL = 1 << 18, 1 << 8
_MIRRORED = {ops.AT_LEAST: ops.BELOW, ops.BELOW: ops.AT_LEAST, ops.EXACTLY: ops.EXACTLY}


class Corpus(NamedTuple):
    """Words end to end: each token's code, and its 0-based position in its word."""

    codes: Ints
    positions: Ints

    @classmethod
    def of(cls, words: Sequence[Sequence[int] | Ints]) -> "Corpus":
        lengths = np.array(list(map(len, words)))
        starts = (lengths.cumsum() - lengths).repeat(lengths)
        return cls(np.concatenate(words, dtype=np.int64), np.arange(len(starts)) - starts)


class Behaviours:
    """The store of values. Every method works on whole arrays of them. `check` is that of a `Budget`."""

    def __init__(self, n_tokens: int, check: Callable[..., None]) -> None:
        self.check = check
        self._width = 2 * n_tokens
        self._opaque = OpaqueStore(check)
        self._slots = np.empty(0, np.int64)
        self._paths, self._measured = np.zeros((2, 0), np.int32), 0
        # The store starts empty but for these stateless machines, which `combine` then enters properly.
        self._used = n_tokens + 2
        check(allocating=8 * self._width * self._used)
        drafts = np.full((self._used, n_tokens, 2), SELF, np.int32)
        drafts[:, :, 0] = np.vstack([np.zeros(n_tokens), np.ones(n_tokens), np.eye(n_tokens)])
        self._nodes = drafts.ravel()
        self._grow(max(1 << 10, 1 << (2 * self._used).bit_length()))
        # Each entry lands on its own draft or an earlier one, so no draft is overwritten before it is read.
        drafted, self._used = np.arange(self._used), 0
        self.tokens = self._combine(ops.TIMES, drafted, np.ones_like(drafted))[2:]

    def __len__(self) -> int:
        return self._used + self._opaque.used

    @property
    def counts(self) -> tuple[int, int]:
        """How many values there are of automata, and how many opaque ones."""
        return self._used, self._opaque.used

    def fork(self) -> "Behaviours":
        """A copy to extend on another thread and then throw away."""
        self.check(allocating=self._nodes.nbytes + self._slots.nbytes + self._memo.nbytes)
        twin = copy.copy(self)
        twin._nodes, twin._slots, twin._memo = self._nodes.copy(), self._slots.copy(), self._memo.copy()
        twin._stack = np.empty_like(self._stack)
        twin._opaque, twin._paths = self._opaque.fork(), self._paths[:, : self._measured].copy()
        return twin

    def apply(self, op: int, lefts: Ints, rights: Ints) -> Ints:
        """`op` on each pair of operands."""
        if op >= ops.AGO:
            return self._opaque.number(op, lefts, rights)
        is_opaque = (np.maximum(lefts, rights) if op <= ops.MINUS else lefts) >= OPAQUE
        if not is_opaque.any():
            return self._combine(op, lefts, rights)
        results = np.empty_like(lefts)
        results[is_opaque] = self._apply_opaque(op, lefts[is_opaque], rights[is_opaque])
        results[~is_opaque] = self._combine(op, lefts[~is_opaque], rights[~is_opaque])
        return results

    def compare_signed(self, op: int, sums: Ints, bounds: Ints) -> Ints:
        """`apply` for a comparison whose sums may fall. Of a sum and its negation, one is compared."""
        regular = np.flatnonzero(sums < OPAQUE)
        own, zeros = sums[regular], np.zeros_like(regular)
        negated = self._combine(ops.MINUS, zeros, own)
        falls = self._combine(ops.IS_NEGATIVE, own, zeros) != FALSE
        rises = self._combine(ops.IS_NEGATIVE, negated, zeros) != FALSE
        flips = falls & (~rises | (negated < own))
        is_flipped, is_counter = np.zeros((2, len(sums)), bool)
        is_flipped[regular], is_counter[regular] = flips, ~(falls & rises)
        sums, bounds = sums.copy(), np.where(is_flipped, (op != ops.EXACTLY) - bounds, bounds)
        sums[is_flipped] = negated[flips]
        results = np.empty_like(sums)
        for relation, side in (op, ~is_flipped), (_MIRRORED[op], is_flipped):
            for build, rows in (self._combine, side & is_counter), (self._opaque.number, side & ~is_counter):
                results[rows] = build(relation, sums[rows], bounds[rows])
        return results

    def outputs(self, values: Ints, corpus: Corpus) -> NDArray[np.int32]:
        """A row for each behaviour, with its output at every token of the corpus."""
        outputs = np.empty((len(values), len(corpus.codes)), np.int32)
        is_opaque = values >= OPAQUE
        if not is_opaque.any():
            starts = np.ascontiguousarray(values)
            self._run(kernel.read, outputs.size // 16, starts, *corpus, outputs.ravel())
            return outputs
        outputs[~is_opaque] = self.outputs(values[~is_opaque], corpus)
        rows = np.flatnonzero(is_opaque)
        operators, lefts, rights = self._opaque[values[rows]]
        # Recursion goes no deeper than the enumerated size.
        below, places = np.unique(
            [np.where(operators == ops.PERIOD, 0, lefts), np.where(operators <= ops.MINUS, rights, 0)],
            return_inverse=True,
        )
        operands = self.outputs(below, corpus)
        for op in np.unique(operators).tolist():
            same = operators == op
            left = lefts[same, None] if op == ops.PERIOD else operands[places[0, same]]
            right = operands[places[1, same]] if op <= ops.MINUS else rights[same, None]
            outputs[rows[same]] = evaluate(op, left, right, corpus.positions)
        return outputs

    def count_mistakes(self, values: Ints, runs: Ints, mistakes: Ints, most: int) -> None:
        """`kernel.count_mistakes`, for values that are not opaque."""
        self._run(kernel.count_mistakes, len(values), values, runs, mistakes, most)

    def paths(self, values: Ints) -> tuple[Ints, Ints]:
        """`kernel.measure_paths` of each value. An opaque one has no known word and a boundless height."""
        if self._measured < self._used:
            if self._paths.shape[1] < self._used:
                self._paths = np.pad(self._paths, [(0, 0), (0, 2 * self._used - self._paths.shape[1])])
            steps = (self._used - self._measured) // 4
            self._run(kernel.measure_paths, steps, *self._paths, self._measured, self._used)
            self._measured = self._used
        is_opaque = values >= OPAQUE
        shortest, heights = self._paths[:, np.where(is_opaque, FALSE, values)].astype(np.int64)
        return shortest, np.where(is_opaque, 1 << 60, heights)

    def first_differences(self, values: Ints, other: int) -> Ints:
        """The length of the shortest word on which each automaton disagrees with `other`, or 0."""
        return self.paths(self._combine(ops.MINUS, values, np.full_like(values, other)))[0]

    def provably_equal(self, values: Ints, other: int) -> NDArray[np.bool_]:
        """Which formulas `counter_loop` proves equivalent to `other`. False says nothing."""
        proved = np.zeros(len(values), bool)
        for start in range(0, len(values), _PROOFS_A_CALL):
            self.check()
            part, store = slice(start, start + _PROOFS_A_CALL), (self._opaque.keys, self._width, self._nodes)
            run_compiled(prove_equal, values[part].copy(), other, proved[part], *store, check=self.check)
        return proved

    def witnesses(self, values: Ints, other: int) -> Iterator[tuple[Ints, bool]]:
        """Shortest words on which the automata disagree with `other`, each once and with its verdict."""
        differences = np.unique(self._combine(ops.MINUS, values, np.full_like(values, other)))
        seen: set[bytes] = set()
        for difference, length in zip(differences.tolist(), self.paths(differences)[0].tolist(), strict=True):
            codes = np.empty(length, np.int32)
            excess = self._run(kernel.spell_shortest, length, difference, codes, self._paths[0])
            if codes.tobytes() not in seen:
                seen.add(codes.tobytes())
                yield codes, excess < 0

    def _run(self, loop: Callable[..., Any], steps: int, *arguments: Any) -> Any:
        return kernel.run(loop, steps, self.check, *arguments, self._width, self._nodes)

    def _combine(self, op: int, lefts: Ints, rights: Ints) -> Ints:
        results = np.empty(len(lefts), np.int64)
        done = 0
        while done < len(lefts):
            part = slice(done, done + max(1, _STEPS_A_CALL // self._width))
            asked = len(results[part])
            operands = np.ascontiguousarray(lefts[part]), np.ascontiguousarray(rights[part])
            store = self._used, self._slots, self._memo, self._stack
            made, self._used = self._run(
                kernel.combine, asked * self._width, op, *operands, results[part], *store
            )
            done += made
            if made < asked:
                self._grow(2 * len(self._nodes) // self._width)
        return results

    def _grow(self, room: int) -> None:
        if room > OPAQUE:
            raise OutOfBudget("the store of programs is full")
        self.check(allocating=room * (4 * self._width + 24))
        nodes, slots = np.zeros(room * self._width, np.int32), np.full(2 * room, -1)
        nodes[: len(self._nodes)] = self._nodes
        kernel.run(kernel.rehash, len(self._slots) // 64, self.check, self._slots, slots)
        self._nodes, self._slots, self._memo = nodes, slots, np.zeros(room, np.int64)
        # No frame is touched until it is needed, so this costs address space and not memory.
        self._stack = np.empty(room * (self._width + 3), np.int32)

    def _apply_opaque(self, op: int, lefts: Ints, rights: Ints) -> Ints:
        """Operands are put in order, and constants, repeats and negations are folded."""
        results = np.full_like(lefts, -1)
        if op <= ops.PLUS:
            lefts, rights = np.minimum(lefts, rights), np.maximum(lefts, rights)
        if op <= ops.EITHER:
            results = np.where((lefts <= TRUE) | (lefts == rights), rights, results)
            results[lefts == (FALSE if op == ops.BOTH else TRUE)] = FALSE if op == ops.BOTH else TRUE
        if op == ops.NOT:
            inner, operands, bounds = self._opaque[lefts]
            results[inner == ops.NOT] = operands[inner == ops.NOT]
            for relation, opposite in (ops.AT_LEAST, ops.BELOW), (ops.BELOW, ops.AT_LEAST):
                same = inner == relation
                results[same] = self._opaque.number(opposite, operands[same], bounds[same])
        rest = results < 0
        results[rest] = self._opaque.number(op, lefts[rest], rights[rest])
        return results

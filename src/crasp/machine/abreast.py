"""A machine run on 64 words abreast, by one fixed native loop that interprets its gates.

Compiling a machine of thousands of gates takes seconds, and NumPy's columns for it outgrow the cache. Here a
gate at one position is one instruction for all 64 words: a truth is an integer with a bit for each word, and
a sum is a vector with a lane for each. A *plane* keeps a truth for every position.
"""

import ctypes
import re
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crasp.machine.gates import (
    ALWAYS,
    NEVER,
    Ago,
    And,
    AtLeast,
    GuardedAtLeast,
    IsToken,
    Machine,
    Period,
    Sum,
)
from crasp.machine.kernel import native_engine

_WORDS = 64
# An instruction is an operation, a place to write, and the operands a, b and c:
_AND = 0  # truth[out] = truth[a] and truth[b]
_ADD = 1  # sum[out] += c * sum[b] where truth[a]
_AT_LEAST = 2  # truth[out] = sum[a] >= c
_TOKEN = 3  # truth[out] = truth[a] or b <= code <= b + c
_SAVE = 4  # plane[out] here = truth[a]
_LOAD = 5  # truth[out] = plane[a], c positions back
# The first two sums are the constant 1, and room for a comparison with guards.
_ONE, _SPARE = 0, 1

_FUNCTION = """
define void @run(ptr %first, ptr %last, ptr %codes, i64 %length, ptr %truths, ptr %sums, ptr %planes) {
entry:
  br label %position
position:
  %at = phi i64 [0, %entry], [%next_at, %position_done]
  %tokens_at = getelementptr LANES, ptr %codes, i64 %at
  %tokens = load LANES, ptr %tokens_at, align 1
  %column = getelementptr i64, ptr %planes, i64 %at
  br label %fetch
fetch:
  %here = phi ptr [%first, %position], [%next, %done]
  %fields = load [5 x i64], ptr %here
  %operation = extractvalue [5 x i64] %fields, 0
  %out = extractvalue [5 x i64] %fields, 1
  %a = extractvalue [5 x i64] %fields, 2
  %b = extractvalue [5 x i64] %fields, 3
  %c = extractvalue [5 x i64] %fields, 4
  %a_at = getelementptr i64, ptr %truths, i64 %a
  switch i64 %operation, label %and [
    i64 1, label %add  i64 2, label %at_least  i64 3, label %token  i64 4, label %save  i64 5, label %load]
and:
  %left = load i64, ptr %a_at
  %b_at = getelementptr i64, ptr %truths, i64 %b
  %right = load i64, ptr %b_at
  %both = and i64 %left, %right
  br label %write
add:
  %guard = load i64, ptr %a_at
  %guards = bitcast i64 %guard to <64 x i1>
  %factor_at = getelementptr LANES, ptr %sums, i64 %b
  %factor = load LANES, ptr %factor_at, align 1
  %weight = SPLAT %c
  %product = mul LANES %factor, %weight
  %total_at = getelementptr LANES, ptr %sums, i64 %out
  %total = load LANES, ptr %total_at, align 1
  %more = add LANES %total, %product
  %updated = select <64 x i1> %guards, LANES %more, LANES %total
  store LANES %updated, ptr %total_at, align 1
  br label %done
at_least:
  %sum_at = getelementptr LANES, ptr %sums, i64 %a
  %sum = load LANES, ptr %sum_at, align 1
  %bound = SPLAT %c
  %reaches = icmp sge LANES %sum, %bound
  %reached = bitcast <64 x i1> %reaches to i64
  br label %write
token:
  %lowest = SPLAT %b
  %span = SPLAT %c
  %above = sub LANES %tokens, %lowest
  %insides = icmp ule LANES %above, %span
  %inside = bitcast <64 x i1> %insides to i64
  %earlier = load i64, ptr %a_at
  %either = or i64 %earlier, %inside
  br label %write
save:
  %saved = load i64, ptr %a_at
  %saved_offset = mul i64 %out, %length
  %saved_at = getelementptr i64, ptr %column, i64 %saved_offset
  store i64 %saved, ptr %saved_at
  br label %done
load:
  %is_early = icmp ult i64 %at, %c
  br i1 %is_early, label %write, label %look_back
look_back:
  %plane_offset = mul i64 %a, %length
  %loaded_offset = sub i64 %plane_offset, %c
  %loaded_at = getelementptr i64, ptr %column, i64 %loaded_offset
  %loaded = load i64, ptr %loaded_at
  br label %write
write:
  %truth = phi i64 [%both, %and], [%reached, %at_least], [%either, %token], [0, %load], [%loaded, %look_back]
  %negated = xor i64 %truth, -1
  %truth_at = getelementptr i64, ptr %truths, i64 %out
  store i64 %truth, ptr %truth_at
  %negated_at = getelementptr i64, ptr %truth_at, i64 1
  store i64 %negated, ptr %negated_at
  br label %done
done:
  %next = getelementptr [5 x i64], ptr %here, i64 1
  %is_last = icmp eq ptr %next, %last
  br i1 %is_last, label %position_done, label %fetch
position_done:
  %next_at = add i64 %at, 1
  %is_end = icmp eq i64 %next_at, %length
  br i1 %is_end, label %exit, label %position
exit:
  ret void
}
"""
_SPLAT = r"""\1.lane = trunc i64 \2 to LANE
  \1.first = insertelement LANES poison, LANE \1.lane, i32 0
  \1 = shufflevector LANES \1.first, LANES poison, <64 x i32> zeroinitializer"""
_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, ctypes.c_int64, *[ctypes.c_void_p] * 3)


@cache
def _compiled(bits: int) -> tuple[Any, Any]:
    """The loop for lanes of so many bits, and the engine that owns its code."""
    text = re.sub(r"(%\w+) = SPLAT (%\w)", _SPLAT, _FUNCTION)
    engine = native_engine(text.replace("LANES", "<64 x LANE>").replace("LANE", f"i{bits}"))
    return _SIGNATURE(engine.get_function_address("run")), engine


class Abreast:
    """The instructions of a machine without `Reads` gates."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._n_planes = machine, len(machine.results)
        self._periods: dict[int, Period] = {}
        # Where each sum gate is kept, and the most that one token changes it by.
        self._sums: dict[int | None, tuple[int, int]] = {None: (_ONE, 1)}
        self._steepest = 1
        # A comparison with a sum's value before this token comes ahead of all that changes the sum.
        self._early: list[tuple[int, ...]] = []
        self._later: list[tuple[int, ...]] = []
        for index, gate in enumerate(machine.gates):
            self._add(index, gate)
        saves = [(_SAVE, plane, literal, 0, 0) for plane, literal in enumerate(machine.results)]
        listed = [*self._early, *self._later, *saves]
        self._instructions = np.array(listed, object).clip(-(1 << 62), 1 << 62).astype(np.int64)

    def fits(self, length: int) -> bool:
        """Whether every sum stays within 32 bits on words of this length."""
        return self._reach(length) < (1 << 31) - 1

    def verdicts(self, codes: NDArray[Any]) -> NDArray[np.bool_]:
        """The verdict at every position of each row, as `Columns.verdicts` gives it. The rows must fit."""
        machine, (rows, length) = self._machine, codes.shape
        reach = self._reach(length)
        lane = np.dtype(np.int16 if reach < (1 << 15) - 1 else np.int32)
        program = self._instructions.copy()
        compares = program[:, 0] == _AT_LEAST
        program[compares, 4] = program[compares, 4].clip(-reach, reach + 1)
        tokens, sums = np.zeros((length, _WORDS), lane), np.zeros((len(self._sums) + 1, _WORDS), lane)
        truths = np.zeros(2 * len(machine.gates), np.int64)
        planes = np.zeros((self._n_planes, length), np.int64)
        for plane, period in self._periods.items():
            planes[plane, min(period.remainder, length) :: min(period.modulus, length)] = -1
        truths[ALWAYS], sums[_ONE] = -1, 1
        found = np.empty((-(-rows // _WORDS), len(machine.results), length), np.int64)
        run, first = _compiled(8 * lane.itemsize)[0], program.ctypes.data
        memory = truths.ctypes.data, sums.ctypes.data, planes.ctypes.data
        for block, results in enumerate(found):
            words = codes[block * _WORDS : (block + 1) * _WORDS]
            tokens[:, : len(words)], sums[_SPARE:] = words.T, 0
            run(first, first + program.nbytes, tokens.ctypes.data, length, *memory)
            results[:] = planes[: len(results)]
        packed = np.ascontiguousarray(found.transpose(1, 2, 0), "<i8").view(np.uint8)
        bits = np.unpackbits(packed, axis=2, bitorder="little").view(bool)[..., :rows].transpose(0, 2, 1)
        return bits if machine.outputs else bits[0]

    def _reach(self, length: int) -> int:
        return max(length * self._steepest, len(self._machine.tokens))

    def _add(self, index: int, gate: object) -> None:
        out, emit, plane = 2 * index, self._later.append, self._n_planes
        match gate:
            case And(left, right):
                emit((_AND, out, left, right, 0))
            case IsToken(mask):
                for number, run in enumerate(re.finditer("1+", f"{mask:b}"[::-1])):
                    emit((_TOKEN, out, out if number else NEVER, run.start(), len(run[0]) - 1))
                if not mask:
                    emit((_AND, out, NEVER, NEVER, 0))
            case Sum(steps):
                place, slope = self._sums[index] = len(self._sums) + 1, sum(abs(w) for w, _ in steps)
                self._steepest = max(self._steepest, slope)
                self._later += [(_ADD, place, literal, _ONE, weight) for weight, literal in steps]
            case AtLeast(total, bound, before):
                (self._early if before else self._later).append(
                    (_AT_LEAST, out, self._sums[total][0], 0, bound)
                )
            case GuardedAtLeast(summands, bound):
                self._steepest = max(self._steepest, sum(abs(w) * self._sums[t][1] for w, _, t in summands))
                emit((_ADD, _SPARE, ALWAYS, _SPARE, -1))
                self._later += [(_ADD, _SPARE, guard, self._sums[t][0], w) for w, guard, t in summands]
                emit((_AT_LEAST, out, _SPARE, 0, bound))
            case Ago(literal, distance):
                self._later += [(_SAVE, plane, literal, 0, 0), (_LOAD, out, plane, 0, distance)]
                self._n_planes += 1
            case Period():
                self._periods[plane] = gate
                emit((_LOAD, out, plane, 0, 0))
                self._n_planes += 1

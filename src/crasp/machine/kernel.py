"""A machine compiled to native code that reads 64 tokens of a word at a time.

A gate's truth is a 64-bit integer with a bit for each token. A sum is a 64-bit total from earlier tokens plus
a vector of what these tokens add, so the vector's lanes stay narrow however long the word is.
"""

import ctypes
import re
from functools import cache
from typing import Any, NamedTuple, cast

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import ArrayLike, NDArray

from crasp.machine.gates import Ago, And, AtLeast, Gate, IsToken, Machine, Period, Sum
from crasp.machine.stepping import Stepper

_LANES = 64
# Compiling more takes over a second, and cannot be interrupted.
_MOST_INSTRUCTIONS = 10_000
# Totals start below 2^60, and one call cannot add as much again. So a bound past 2^62 acts like 2^62.
_LARGEST_WEIGHT = 1 << 20
_LARGEST_MEMORY = 1 << 60
_LARGEST_BOUND = 1 << 62

_FUNCTION = """
define zeroext i1 @run(
  ptr %codes, i64 %total, ptr %spans, i64 %words, ptr %memory, ptr %finals, ptr %every
) {{
entry:
  %scratch = alloca {codes}
  store {codes} zeroinitializer, ptr %scratch
  %wants_every = icmp ne ptr %every, null
{loads}
  br label %word
word:
  %index = phi i64 [0, %entry], [%next_index, %word_done]
  %bad_before = phi i64 [0, %entry], [%bad, %word_done]
  %start_at = getelementptr i64, ptr %spans, i64 %index
  %start = load i64, ptr %start_at
  %end_at = getelementptr i64, ptr %start_at, i64 %words
  %end = load i64, ptr %end_at
  br label %chunk
chunk:
  %at = phi i64 [%start, %word], [%next_at, %chunk_done]
  %bad_so_far = phi i64 [%bad_before, %word], [%bad, %chunk_done]
{phis}
  %next_at = add i64 %at, 64
  %source = getelementptr {code}, ptr %codes, i64 %at
  %overruns = icmp ugt i64 %next_at, %total
  br i1 %overruns, label %copy, label %gates
copy:
  %rest = sub i64 %total, %at
  %rest_bytes = mul i64 %rest, {code_bytes}
  call void @llvm.memcpy.p0.p0.i64(ptr %scratch, ptr %source, i64 %rest_bytes, i1 false)
  br label %gates
gates:
  %readable = phi ptr [%source, %chunk], [%scratch, %copy]
  %tokens = load {codes}, ptr %readable, align 1
  %left = sub i64 %end, %at
  %count = call i64 @llvm.umin.i64(i64 %left, i64 64)
  %unused = sub i64 64, %count
  %live = lshr i64 -1, %unused
  %unknown = icmp ugt {codes} %tokens, splat ({code} {last_code})
  %unknown_bits = bitcast <64 x i1> %unknown to i64
  %bad_here = and i64 %unknown_bits, %live
  %bad = or i64 %bad_so_far, %bad_here
{gates}
  br i1 %wants_every, label %write, label %chunk_done
write:
  %plane = add i64 %total, 64
{write_every}
  br label %chunk_done
chunk_done:
  %has_more = icmp ult i64 %next_at, %end
  br i1 %has_more, label %chunk, label %word_done
word_done:
{write_finals}
  %next_index = add i64 %index, 1
  %has_words = icmp ult i64 %next_index, %words
  br i1 %has_words, label %word, label %exit
exit:
{stores}
  %known = icmp eq i64 %bad, 0
  ret i1 %known
}}
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i64 @llvm.ctpop.i64(i64)
declare i64 @llvm.umin.i64(i64, i64)
declare i64 @llvm.smin.i64(i64, i64)
declare i64 @llvm.smax.i64(i64, i64)
"""

# The verdicts of result number j follow all those of the results before it.
_WRITE_EVERY = """
  %lanes{j} = bitcast i64 {truth} to <64 x i1>
  %bytes{j} = zext <64 x i1> %lanes{j} to <64 x i8>
  %skipped{j} = mul i64 %plane, {j}
  %offset{j} = add i64 %skipped{j}, %at
  %target{j} = getelementptr i8, ptr %every, i64 %offset{j}
  store <64 x i8> %bytes{j}, ptr %target{j}, align 1"""
_WRITE_FINAL = """
  %last_on_top{j} = shl i64 {truth}, %unused
  %accepted{j} = icmp slt i64 %last_on_top{j}, 0
  %final{j} = zext i1 %accepted{j} to i8
  %finals_skipped{j} = mul i64 %words, {j}
  %final_offset{j} = add i64 %finals_skipped{j}, %index
  %final_at{j} = getelementptr i8, ptr %finals, i64 %final_offset{j}
  store i8 %final{j}, ptr %final_at{j}"""

_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_bool, *[ctypes.c_void_p, ctypes.c_int64] * 2, *[ctypes.c_void_p] * 3)


def compile_kernel(machine: Machine, code_bytes: int) -> "Kernel | None":
    """Native code for unsigned codes of that size. None if the machine is too large or has a rare gate."""
    if not all(map(_fits, machine.gates)):
        return None
    writer = _Writer(machine, code_bytes)
    writing = len(machine.outputs) * (_WRITE_EVERY + _WRITE_FINAL).count("\n")
    for index, gate in enumerate(machine.gates):
        writer.add(index, gate)
        if len(writer.lines) + writing > _MOST_INSTRUCTIONS:
            return None
    return Kernel(writer.function(), list(writer.next_memory), machine)


def _fits(gate: Gate) -> bool:
    match gate:
        case Sum(steps):
            return sum(abs(weight) for weight, _ in steps) < _LARGEST_WEIGHT
        case Ago(_, distance):
            return 1 << distance <= _LARGEST_MEMORY
        case Period(modulus):
            return modulus < _LARGEST_MEMORY
    return isinstance(gate, IsToken | And | AtLeast)


class Kernel:
    def __init__(self, function: str, remembering: list[int], machine: Machine) -> None:
        self._remembering, self._first_memory = remembering, Stepper(machine).memory
        self._planes = machine.planes
        self._engine = native_engine(function)
        self._run = _SIGNATURE(self._engine.get_function_address("run"))

    def can_resume(self, memory: list[Any]) -> bool:
        return all(abs(memory[index]) < _LARGEST_MEMORY for index in self._remembering)

    def __call__(
        self, codes: NDArray[Any], starts: ArrayLike, ends: ArrayLike, every: bool, memory: list[Any] | None
    ) -> tuple[NDArray[np.bool_], bool]:
        """The verdicts of the words at these rising places, and whether all their codes were known."""
        codes, spans = np.require(codes, None, ["C", "A"]), np.array([starts, ends], np.int64)
        memory = memory or self._first_memory.copy()
        state = np.array([memory[index] for index in self._remembering], np.int64)
        finals = np.empty((*self._planes, spans.shape[1]), bool)
        verdicts = np.empty((*self._planes, len(codes) + _LANES if every else 0), bool)
        outputs = state.ctypes.data, finals.ctypes.data, verdicts.ctypes.data if every else None
        codes_are_known = self._run(codes.ctypes.data, len(codes), spans.ctypes.data, len(spans[0]), *outputs)
        for index, value in zip(self._remembering, state.tolist(), strict=True):
            memory[index] = value
        return verdicts[..., : len(codes)] if every else finals, codes_are_known


def native_engine(function: str) -> Any:
    """Compiles LLVM text. The engine owns the code, and must live as long as that is called."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    target = llvm.Target.from_default_triple().create_target_machine(cpu, features, opt=2, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(function), target)
    engine.finalize_object()
    return engine


class _Gains(NamedTuple):
    """What each token adds to a sum and the running total of that, as vectors, with the total's range."""

    bits: int
    each: str
    running: str
    least: int
    most: int


class _Writer:
    """Writes LLVM's text form. Gate N's truth is `truths[N]`, and its memory before the chunk `%mN`."""

    def __init__(self, machine: Machine, code_bytes: int) -> None:
        self.machine, self.code_bytes = machine, code_bytes
        self.last_code = min(len(machine.tokens), 256**code_bytes) - 1
        self.lines: list[str] = []
        self.next_memory: dict[int, str] = {}
        self.truths: dict[int, str] = {}
        self.gains: dict[int, _Gains] = {}

    def function(self) -> str:
        truths = list(enumerate(map(self._literal, self.machine.results)))
        loads, phis, stores = [], [], []
        for slot, (index, updated) in enumerate(self.next_memory.items()):
            loads.append(f"%slot{index} = getelementptr i64, ptr %memory, i64 {slot}")
            loads.append(f"%first{index} = load i64, ptr %slot{index}")
            phis.append(f"%m{index} = phi i64 [%first{index}, %word], [{updated}, %chunk_done]")
            stores.append(f"store i64 {updated}, ptr %slot{index}")
        parts = {"loads": loads, "phis": phis, "stores": stores, "gates": self.lines}
        return _FUNCTION.format(
            code=f"i{8 * self.code_bytes}",
            codes=f"<64 x i{8 * self.code_bytes}>",
            code_bytes=self.code_bytes,
            last_code=self.last_code,
            write_every="".join(_WRITE_EVERY.format(j=j, truth=truth) for j, truth in truths),
            write_finals="".join(_WRITE_FINAL.format(j=j, truth=truth) for j, truth in truths),
            **{name: "\n".join(lines) for name, lines in parts.items()},
        )

    def add(self, index: int, gate: Gate) -> None:
        emit, memory = self._emit, f"%m{index}"
        match gate:
            case IsToken(mask):
                self.truths[index] = self._is_token(mask)
            case And(left, right):
                self.truths[index] = emit(f"and i64 {self._literal(left)}, {self._literal(right)}")
            case Sum(steps):
                for weight, literal in steps:
                    count = emit(
                        f"call i64 @llvm.ctpop.i64(i64 {emit(f'and i64 {self._literal(literal)}, %live')})"
                    )
                    memory = emit(f"add i64 {memory}, {emit(f'mul i64 {count}, {weight}')}")
                self.next_memory[index] = memory
            case AtLeast():
                self.truths[index] = self._at_least(gate)
            case Ago(literal, distance):
                entering = emit(f"shl i128 {emit(f'zext i64 {self._literal(literal)} to i128')}, {distance}")
                queue = emit(f"or i128 {entering}, {emit(f'zext i64 {memory} to i128')}")
                self.truths[index] = emit(f"trunc i128 {queue} to i64")
                rest = emit(f"lshr i128 {queue}, {emit('zext i64 %count to i128')}")
                rest = emit(f"trunc i128 {rest} to i64")
                self.next_memory[index] = emit(f"and i64 {rest}, {(1 << distance) - 1}")
            case Period(modulus):
                pattern = emit(f"shl i64 {sum(1 << lane for lane in range(0, _LANES, modulus))}, {memory}")
                self.truths[index] = emit(
                    f"select i1 {emit(f'icmp ult i64 {memory}, 64')}, i64 {pattern}, i64 0"
                )
                ahead = emit(f"add i64 {memory}, {modulus * (_LANES // modulus + 1)}")
                self.next_memory[index] = emit(f"urem i64 {emit(f'sub i64 {ahead}, %count')}, {modulus}")

    def _is_token(self, mask: int) -> str:
        """One unsigned comparison for each stretch of consecutive codes."""
        code, truth = f"i{8 * self.code_bytes}", "0"
        for stretch in re.finditer("1+", f"{mask:b}"[::-1][: self.last_code + 1]):
            offset = self._emit(f"sub <64 x {code}> %tokens, splat ({code} {stretch.start()})")
            inside = self._bits(f"icmp ule <64 x {code}> {offset}, splat ({code} {len(stretch[0]) - 1})")
            truth = self._emit(f"or i64 {truth}, {inside}")
        return truth

    def _at_least(self, gate: AtLeast) -> str:
        emit, memory = self._emit, f"%m{gate.sum}"
        steps = cast(Sum, self.machine.gates[gate.sum]).steps
        if gate.bound == 1 and len(steps) == 1 and steps[0][0] == 1:
            # The temporal operators need no vector: x and -x differ exactly above the lowest bit of x.
            hits = self._literal(steps[0][1])
            since = emit(f"{'xor' if gate.before else 'or'} i64 {hits}, {emit(f'sub i64 0, {hits}')}")
            return emit(f"select i1 {emit(f'icmp sgt i64 {memory}, 0')}, i64 -1, i64 {since}")
        if gate.sum not in self.gains:
            self.gains[gate.sum] = self._gains(steps)
        bits, each, running, least, most = self.gains[gate.sum]
        lanes = f"<64 x i{bits}>"
        if gate.before:
            running = emit(f"sub {lanes} {running}, {each}")
        needed = emit(f"sub i64 {max(-_LARGEST_BOUND, min(gate.bound, _LARGEST_BOUND))}, {memory}")
        needed = emit(f"call i64 @llvm.smax.i64(i64 {needed}, i64 {least})")
        needed = emit(f"call i64 @llvm.smin.i64(i64 {needed}, i64 {most + 1})")
        needed = emit(
            f"insertelement {lanes} poison, i{bits} {emit(f'trunc i64 {needed} to i{bits}')}, i32 0"
        )
        needed = emit(f"shufflevector {lanes} {needed}, {lanes} poison, <64 x i32> zeroinitializer")
        return self._bits(f"icmp sge {lanes} {running}, {needed}")

    def _gains(self, steps: tuple[tuple[int, int], ...]) -> _Gains:
        emit = self._emit
        least = _LANES * sum(min(weight, 0) for weight, _ in steps)
        most = _LANES * sum(max(weight, 0) for weight, _ in steps)
        bits = next(bits for bits in (8, 16, 32) if max(-least, most + 2) <= 1 << (bits - 1))
        lanes, each = f"<64 x i{bits}>", "zeroinitializer"
        for weight, literal in steps:
            holds = emit(f"bitcast i64 {self._literal(literal)} to <64 x i1>")
            part = emit(
                f"select <64 x i1> {holds}, {lanes} splat (i{bits} {weight}), {lanes} zeroinitializer"
            )
            each = emit(f"add {lanes} {each}, {part}")
        running = each
        for shuffle in _running_total_shuffles(bits):
            moved = emit(f"shufflevector {lanes} {running}, {lanes} zeroinitializer, {shuffle}")
            running = emit(f"add {lanes} {running}, {moved}")
        return _Gains(bits, each, running, least, most)

    def _literal(self, literal: int) -> str:
        truth = self.truths[literal >> 1]
        return self._emit(f"xor i64 {truth}, -1") if literal & 1 else truth

    def _bits(self, comparison: str) -> str:
        return self._emit(f"bitcast <64 x i1> {self._emit(comparison)} to i64")

    def _emit(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name


@cache
def _running_total_shuffles(bits: int) -> list[str]:
    """Adding each of these shuffles of (vector, zeros) in turn gives running totals.

    Processors shift cheaply within 128 bits; across those, each upper half gets its lower half's total.
    """
    group, shuffles = 128 // bits, []
    for span in (1, 2, 4, 8, 16, 32):
        if span < group:
            sources = [lane - span if lane % group >= span else _LANES + lane for lane in range(_LANES)]
        else:
            sources = [lane // span * span - 1 if lane & span else _LANES + lane for lane in range(_LANES)]
        shuffles.append(f"<64 x i32> <{', '.join(f'i32 {source}' for source in sources)}>")
    return shuffles

"""Z3 in processes of its own, because only killing one is sure to stop it in time."""

import atexit
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from typing import TypeVar

from crasp.budget import Budget, OutOfBudget
from crasp.errors import UnsupportedError

T = TypeVar("T")
# Part of an engine: yields True while it waits, and returns a value.
Waiting = Generator[bool, None, T]

_END = b"end-of-reply"
_MOST_IDLE = 3
_CHUNK = 1 << 16
# Z3 reads its memory limit as a 32-bit number, and Python converts no more than 4,300 digits.
_MOST_MEGABYTES = 1 << 30
_MOST_DIGITS = 4000

# Z3's two arithmetic solvers. The older is several times faster where the Boolean structure is the hard
# part, and the newer, with its cuts, where large coefficients are.
OLDER, NEWER = 2, 6


@cache
def z3_path() -> str:
    """The executable that the z3-solver package installs."""
    import sysconfig

    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        path = os.path.join(sysconfig.get_path("scripts", scheme), "z3" + sysconfig.get_config_var("EXE"))  # noqa: PTH118
        if os.access(path, os.X_OK):
            return path
    from importlib.metadata import files

    for file in files("z3-solver") or ():
        if file.name in ("z3", "z3.exe") and os.access(file.locate(), os.X_OK):
            return str(file.locate())
    raise UnsupportedError(
        "the z3 executable is missing: reinstall it with  pip install --force-reinstall z3-solver"
    )


class _Process:
    """Z3 behind pipes that never block."""

    def __init__(self, arithmetic: int) -> None:
        self._arithmetic = arithmetic
        # Its own process group spares it the terminal's Ctrl-C, which is ours to handle.
        self._child = subprocess.Popen(
            [z3_path(), "-in"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        assert self._child.stdin and self._child.stdout
        self._input, self._output = self._child.stdin.fileno(), self._child.stdout.fileno()
        os.set_blocking(self._input, False)
        os.set_blocking(self._output, False)
        self.is_busy = False
        self.prepare()

    def prepare(self) -> None:
        """The push makes Z3 set itself up, which an idle process then does before it is needed."""
        with suppress(OSError):
            os.write(self._input, b"(reset)(set-option :smt.arith.solver %d)(push)\n" % self._arithmetic)

    def exchange(self, text: str, budget: Budget) -> Waiting[str]:
        self.is_busy = True
        unsent, reply = memoryview(text.encode() + b'\n(echo "%s")\n' % _END), b""
        while not reply.rstrip().endswith(_END):
            try:
                if unsent:
                    unsent = unsent[os.write(self._input, unsent[:_CHUNK]) :]
                elif received := os.read(self._output, _CHUNK):
                    reply += received
                else:
                    raise BrokenPipeError
            except BlockingIOError:
                budget.check()
                yield True
            except BrokenPipeError:
                raise OutOfBudget("the solver stopped, most likely at its memory limit") from None
        if b"(error" in reply:
            raise OutOfBudget(f"the solver stopped: {reply.decode().splitlines()[0][:200]}")
        self.is_busy = False
        return reply.rstrip().removesuffix(_END).decode().strip()

    def kill(self) -> None:
        with self._child:
            self._child.kill()


_idle: defaultdict[int, list[_Process]] = defaultdict(list)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _kill_idle() -> None:
    for process in chain(*_idle.values()):
        process.kill()


class Solver:
    """One conversation in SMT-LIB. Commands are collected and sent with the next question."""

    def __init__(self, process: _Process, budget: Budget) -> None:
        self._process, self._budget = process, budget
        self._commands: list[str] = []

    def add(self, command: str) -> None:
        self._commands.append(command)

    def _ask(self, command: str) -> Waiting[str]:
        # Z3's own limit ends a process whose parent was killed outright.
        milliseconds = int(min(self._budget.seconds_left + 1, 4e6) * 1000)
        text = "\n".join([f"(set-option :timeout {milliseconds})", *self._commands, command])
        self._commands.clear()
        return self._process.exchange(text, self._budget)

    def check(self, command: str = "(check-sat)") -> Waiting[bool]:
        answer = yield from self._ask(command)
        if answer not in ("sat", "unsat"):
            raise OutOfBudget("the solver gave up")
        return answer == "sat"

    def values(self, names: Sequence[str]) -> Waiting[dict[str, int]]:
        """The model's values of Booleans and natural numbers."""
        reply = yield from self._ask(f"(get-value ({' '.join(names)}))")
        pairs = re.findall(r"\((\w+)\s+(\w+)\)", reply)
        if any(len(value) > _MOST_DIGITS for _, value in pairs):
            raise OutOfBudget(f"the solver found a length of more than {_MOST_DIGITS:,} digits")
        return {name: int({"true": "1", "false": "0"}.get(value, value)) for name, value in pairs}


@contextmanager
def open_solver(budget: Budget, arithmetic: int = OLDER) -> Iterator[Solver]:
    """A fresh solver. Its process is reused if the block ends between questions, and killed otherwise."""
    try:
        process = _idle[arithmetic].pop()
    except IndexError:
        process = _Process(arithmetic)
    solver = Solver(process, budget)
    # The search and a few solvers share the memory limit.
    solver.add(f"(set-option :memory_max_size {min(max(100, budget.memory // 4), _MOST_MEGABYTES)})")
    try:
        yield solver
    finally:
        if process.is_busy or len(_idle[arithmetic]) >= _MOST_IDLE:
            process.kill()
        else:
            process.prepare()
            _idle[arithmetic].append(process)

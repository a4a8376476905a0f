"""Solvers in processes of their own, because only killing one is sure to stop it in time."""

import atexit
import os
import shutil
import sysconfig
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from itertools import chain
from subprocess import PIPE, STDOUT, Popen
from typing import TypeVar

from crasp.budget import Budget, OutOfBudget
from crasp.errors import CraspError

T = TypeVar("T")
# Part of an engine: yields True while it waits, and returns a value.
Waiting = Generator[bool, None, T]

END = "end-of-reply"
# As many as one question usually runs at once.
_MOST_IDLE = 3
_PIPE_BYTES = 1 << 16


class SolverError(CraspError):
    """A solver is missing or refuses its input. No limit would help, so this is never an `unknown`."""


@cache
def z3_path() -> str:
    """The executable of the z3-solver package: where pip puts scripts, also with --target, or on the PATH."""
    package = find_spec("z3")
    folders = [f"{package.origin[: -len('z3/__init__.py')]}bin"] if package and package.origin else []
    schemes = sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")
    folders += [*(sysconfig.get_path("scripts", scheme) for scheme in schemes), *os.get_exec_path()]
    if path := shutil.which("z3", path=os.pathsep.join(folders)):
        return path
    raise SolverError("the z3 executable is missing: run  pip install --force-reinstall z3-solver")


class Process:
    """A solver behind pipes that never block. It ends each reply with `END`."""

    def __init__(self, command: list[str], environment: Mapping[str, str] | None = None) -> None:
        self._name, self.is_busy = " ".join(command), False
        group = _guarded_group() if os.name == "posix" else None
        self._child = Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, env=environment, process_group=group
        )
        assert self._child.stdin and self._child.stdout
        self._input, self._output = self._child.stdin.fileno(), self._child.stdout.fileno()
        os.set_blocking(self._input, False)
        os.set_blocking(self._output, False)

    def tell(self, line: str) -> None:
        """A short line that has no reply. If the solver has died, the next exchange says so."""
        with suppress(OSError):
            os.write(self._input, f"{line}\n".encode())

    def exchange(self, text: str, budget: Budget) -> Waiting[str]:
        self.is_busy = True
        unsent, reply = memoryview(text.encode()), b""
        while not reply.rstrip().endswith(END.encode()):
            try:
                unsent = unsent[os.write(self._input, unsent[:_PIPE_BYTES]) :] if unsent else unsent
            except OSError as error:
                # A broken pipe, which is EINVAL on Windows, leaves the solver's last words to be read.
                unsent = unsent if isinstance(error, BlockingIOError) else unsent[:0]
            try:
                reply += (received := os.read(self._output, _PIPE_BYTES))
            except BlockingIOError:
                budget.check()
                yield True
                continue
            if not received or (b"(error" in reply and received.endswith(b"\n")):
                budget.check()
                if b"memory" in reply or b"bad_alloc" in reply or (not received and self._child.wait() < 0):
                    raise OutOfBudget("the solver stopped, most likely at its memory limit")
                raise SolverError(f"{self._name} failed: {reply[-300:].decode(errors='replace')}")
        self.is_busy = False
        return reply.rstrip().removesuffix(END.encode()).decode().strip()

    def kill(self) -> None:
        with self._child:
            self._child.kill()


_idle: defaultdict[int, list[Process]] = defaultdict(list)
_guards: list[Popen[bytes]] = []


def _guarded_group() -> int:
    """A process group whose leader kills it when its pipe from us closes, however we end.

    A busy solver would not notice. The group also spares it the terminal's Ctrl-C, which is ours to handle.
    """
    if not _guards or _guards[-1].poll() is not None:
        _guards.append(Popen("read _; kill -9 0", shell=True, stdin=PIPE, process_group=0))
    return _guards[-1].pid


@atexit.register
def _end_all() -> None:
    for process in chain(*_idle.values()):
        process.kill()
    for guard in _guards:
        guard.communicate()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_guards.clear)


@contextmanager
def borrowed_z3(arithmetic: int) -> Iterator[Process]:
    """A Z3 without assertions. It is reused if the block ends between questions, and else killed."""
    # The push makes Z3 set itself up, which an idle process then does before it is needed.
    reset = f"(reset)(set-option :smt.arith.solver {arithmetic})(push)"
    try:
        process = _idle[arithmetic].pop()
    except IndexError:
        process = Process([z3_path(), "-in"])
        process.tell(reset)
    try:
        yield process
    finally:
        if process.is_busy or len(_idle[arithmetic]) >= _MOST_IDLE:
            process.kill()
        else:
            process.tell(reset)
            _idle[arithmetic].append(process)

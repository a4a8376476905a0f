"""Z3 in processes of its own, because only killing one is sure to stop it in time."""

import atexit
import os
import re
import subprocess
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from queue import SimpleQueue
from typing import TypeVar

from crasp.budget import Budget, OutOfBudget
from crasp.errors import UnsupportedError

T = TypeVar("T")
# Part of an engine: yields True while it waits, and returns a value.
Waiting = Generator[bool, None, T]

_END = "end-of-reply"
_MOST_IDLE = 4

# Set whenever a reply arrives, so that a scheduler with nothing else to do can sleep on it.
replied = threading.Event()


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
        if file.name in ("z3", "z3.exe") and os.access(file.locate(), os.X_OK):  # type: ignore[arg-type]
            return str(file.locate())
    raise UnsupportedError(
        "the z3 executable is missing: reinstall it with  pip install --force-reinstall z3-solver"
    )


class _Process:
    def __init__(self) -> None:
        # Its own session spares it the terminal's Ctrl-C, which is ours to handle.
        self._child = subprocess.Popen(
            [z3_path(), "-in"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            start_new_session=True,
        )
        self._requests: SimpleQueue[tuple[str, list[str | None]] | None] = SimpleQueue()
        self.owner = os.getpid()
        self.is_busy = False
        threading.Thread(target=self._serve, daemon=True).start()

    def send(self, text: str) -> list[str | None]:
        """Returns a list that will receive the reply, or None if the process dies."""
        reply: list[str | None] = []
        self._requests.put((text, reply))
        return reply

    def kill(self) -> None:
        if self.owner == os.getpid():
            self._child.kill()
            self._requests.put(None)

    def _serve(self) -> None:
        with suppress(OSError), self._child as child:
            assert child.stdin and child.stdout
            while request := self._requests.get():
                text, reply = request
                lines = [""]
                with suppress(OSError):
                    child.stdin.write(f'{text}\n(echo "{_END}")\n')
                    child.stdin.flush()
                    for line in child.stdout:
                        lines.append(line)
                        if line.startswith(_END):
                            break
                reply.append("".join(lines[:-1]) if lines[-1].startswith(_END) else None)
                replied.set()


_idle: list[_Process] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _kill_idle() -> None:
    for process in _idle:
        process.kill()


class Solver:
    """One conversation in SMT-LIB. Commands are collected and sent with the next question."""

    def __init__(self, process: _Process, budget: Budget) -> None:
        self._process, self._budget = process, budget
        self._commands: list[str] = []

    def add(self, command: str) -> None:
        self._commands.append(command)

    def ask(self, command: str) -> Waiting[str]:
        # Z3's own limit ends a process whose parent was killed outright.
        milliseconds = int(min(self._budget.seconds_left + 1, 4e6) * 1000)
        text = "\n".join([f"(set-option :timeout {milliseconds})", *self._commands, command])
        self._commands.clear()
        self._process.is_busy = True
        reply = self._process.send(text)
        while not reply:
            yield True
        if reply[0] is None or "(error" in reply[0]:
            raise OutOfBudget(f"the solver stopped: {(reply[0] or 'it ran out of memory').strip()[:200]}")
        self._process.is_busy = False
        return reply[0].strip()

    def check(self, command: str = "(check-sat)") -> Waiting[bool]:
        answer = yield from self.ask(command)
        if answer not in ("sat", "unsat"):
            raise OutOfBudget("the solver gave up")
        return answer == "sat"

    def values(self, names: Sequence[str]) -> Waiting[dict[str, int]]:
        """The model's values of Booleans and natural numbers."""
        reply = yield from self.ask(f"(get-value ({' '.join(names)}))")
        pairs = re.findall(r"\((\w+)\s+(\w+)\)", reply)
        return {name: int({"true": "1", "false": "0"}.get(value, value)) for name, value in pairs}


@contextmanager
def open_solver(budget: Budget) -> Iterator[Solver]:
    """A fresh solver. Its process is reused if the block ends between questions, and killed otherwise."""
    try:
        process = _idle.pop()
    except IndexError:
        process = _Process()
    solver = Solver(process, budget)
    # The search and a few solvers share the memory limit.
    solver.add(f"(set-option :memory_max_size {max(100, budget.memory // 4)})")
    try:
        yield solver
    finally:
        if process.is_busy or len(_idle) >= _MOST_IDLE:
            process.kill()
        else:
            process.send("(reset)")
            _idle.append(process)

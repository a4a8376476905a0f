"""What the benchmark scripts share: timing calls and commands, and printing tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

CRASP = (sys.executable, "-m", "crasp")

# A child's peak memory starts at its parent's, so a small process in between starts the command.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
seconds = time.perf_counter() - start
print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    status: int


def best_of(call: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of `call`, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def command_cost(*command: object, repeats: int = 1) -> Cost:
    """The quickest of some runs of a whole command, as in `command_cost(*CRASP, "info", path)`."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    costs = []
    for _ in range(repeats):
        arguments = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
        seconds, cpu_seconds, peak, status = subprocess.check_output(arguments, env=environment).split()
        megabytes = int(peak) / (2**20 if sys.platform == "darwin" else 2**10)
        costs.append(Cost(float(seconds), float(cpu_seconds), megabytes, int(status)))
    return min(costs)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it is known. Floats get about three digits."""
    print(f"### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
    print()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value).replace("|", "\\|")

"""The time, memory and cores that a search may spend."""

import copy
import gc
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from math import ceil
from time import monotonic
from typing import TypeVar

from crasp.errors import CraspError, InputError

T = TypeVar("T")
# Told what is being done, how much of it is done, and the total if that is known.
Progress = Callable[[str, float, float | None], None]

DEFAULT_TIMEOUT = 60.0
DEFAULT_MEMORY = 4096

# Reading the process's memory costs a system call, and most searches end before the first one.
_MEMORY_CHECK_SECONDS = 0.05
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class OutOfBudget(CraspError):
    """Time or memory ran out. Functions whose result has a verdict answer `unknown` instead."""


class Budget:
    """`timeout` seconds from now, and `memory` megabytes more than the process holds at the start."""

    def __init__(self, timeout: float = DEFAULT_TIMEOUT, memory: int = DEFAULT_MEMORY) -> None:
        for name, limit in ("timeout", timeout), ("memory", memory):
            if not (hasattr(limit, "__float__") and limit > 0):
                raise InputError(f"{name} must be a number above 0, not {limit!r}")
        self.timeout, self.memory = float(timeout), ceil(min(memory, sys.maxsize))
        self._deadline = monotonic() + self.timeout
        self._next_memory_check = monotonic() + _MEMORY_CHECK_SECONDS
        # Shares hold the same dictionary, so that all count from the first reading.
        self._first_reading: dict[int, int] = {}

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._deadline - monotonic())

    def share(self, seconds: float) -> "Budget":
        """A part of this budget that ends after `seconds` at the latest."""
        part = copy.copy(self)
        part._deadline = min(self._deadline, monotonic() + seconds)
        return part

    def check(self, *, allocating: int = 0) -> None:
        """Raises `OutOfBudget` past either limit, or if `allocating` more bytes would pass one."""
        now = monotonic()
        if now >= self._deadline:
            raise OutOfBudget(f"the time limit of {self.timeout:g} s ran out")
        # Less than a megabyte is not worth a reading of its own.
        if allocating >> 20 or now >= self._next_memory_check:
            self._next_memory_check = now + _MEMORY_CHECK_SECONDS
            if self._memory_growth() + allocating > self.memory << 20:
                raise OutOfBudget(f"the memory limit of {self.memory} MB ran out")

    def paced(self, items: Iterable[T]) -> Iterator[T]:
        """The items, with a check before each."""
        for item in items:
            self.check()
            yield item

    def _memory_growth(self) -> int:
        import psutil

        resident: int = psutil.Process().memory_info().rss
        return resident - self._first_reading.setdefault(os.getpid(), resident)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """For work that makes many small objects and keeps them: looking for cycles can double its time."""
    before = gc.get_threshold()
    # Of several threads, only one that saw the host's own setting changes it and puts it back.
    is_ours = 0 < before[0] < _OBJECTS_BETWEEN_COLLECTIONS
    if is_ours:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        if is_ours:
            gc.set_threshold(*before)

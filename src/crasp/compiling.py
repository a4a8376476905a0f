"""Loops that Numba compiles on first use. They release the interpreter's lock, so threads share the cores."""

from collections.abc import Callable
from functools import cache
from typing import Any

_caches_on_disk = True


def run_compiled(loop: Callable[..., Any], *arguments: Any) -> Any:
    global _caches_on_disk
    try:
        return _compiled(loop, _caches_on_disk)(*arguments)
    except (RuntimeError, OSError):
        # The cache only saves time. Numba refuses one if no folder is writable, and a disk may be full.
        _caches_on_disk = False
        return _compiled(loop, _caches_on_disk)(*arguments)


@cache
def _compiled(loop: Callable[..., Any], on_disk: bool) -> Any:
    import numba

    return numba.njit(loop, cache=on_disk, nogil=True)

"""Loops that Numba compiles on first use. They release the interpreter's lock, so threads share the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

_SECONDS_BETWEEN_CHECKS = 0.05
_caches_on_disk = True


def run_compiled(loop: Callable[..., Any], *arguments: Any, check: Callable[[], None] | None = None) -> Any:
    """`check` may raise to stop waiting for the compiler, which then goes on by itself to fill the cache."""
    global _caches_on_disk
    try:
        return _ready(_compiled(loop, _caches_on_disk), arguments, check)(*arguments)
    except (RuntimeError, OSError):
        # The cache only saves time. Numba refuses one if no folder is writable, and a disk may be full.
        _caches_on_disk = False
        return _ready(_compiled(loop, _caches_on_disk), arguments, check)(*arguments)


@cache
def _compiled(loop: Callable[..., Any], on_disk: bool) -> Any:
    import numba

    return numba.njit(loop, cache=on_disk, nogil=True)


def _ready(compiled: Any, arguments: tuple[Any, ...], check: Callable[[], None] | None) -> Any:
    if check and not compiled.signatures:
        import numba

        compiler = ThreadPoolExecutor(1)
        compiling = compiler.submit(compiled.compile, tuple(map(numba.typeof, arguments)))
        compiler.shutdown(wait=False)
        while wait([compiling], _SECONDS_BETWEEN_CHECKS).not_done:
            check()
        compiling.result()
    return compiled

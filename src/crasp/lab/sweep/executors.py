"""Where the jobs of a sweep run: in local processes, on a Dask cluster, or on the caller's executor."""

import logging
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from multiprocessing import get_context
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any, NamedTuple

from crasp.budget import usable_cores
from crasp.errors import InputError, needs_extra, whole_number

# Python refuses more on Windows.
_MOST_PROCESSES = 61 if sys.platform == "win32" else sys.maxsize
_CONNECT_SECONDS = 10
# A scheduler that is only busy answers well within this.
_SILENT_SECONDS = 120


class Workers(NamedTuple):
    """`lost` is asked while nothing finishes. It gives the cause if nothing ever will."""

    submit: Callable[..., Future[Any]]
    lost: Callable[[], str | None] = lambda: None


# Starts nothing until its block is entered.
Starting = AbstractContextManager[Workers]


def chosen_workers(executor: Executor | None, cluster: str | None, count: int | None) -> Starting:
    if sum(choice is not None for choice in (executor, cluster, count)) > 1:
        raise InputError("choose one of an executor, a cluster and a number of workers")
    if executor is not None:
        return nullcontext(Workers(executor.submit))
    if cluster is not None:
        return _dask_workers(cluster)
    return _local_workers(usable_cores() if count is None else whole_number("workers", count, least=1))


@contextmanager
def _local_workers(count: int) -> Iterator[Workers]:
    """Processes that end with the block or with this process, even if it is killed."""
    # A forked copy of PyTorch's threads or of CUDA hangs.
    context = get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(min(count, _MOST_PROCESSES), context, _follow, (lifeline,))
    with lifeline, held:
        try:
            yield Workers(executor.submit)
        finally:
            executor.shutdown(wait=False, cancel_futures=True)


def _follow(lifeline: Connection) -> None:
    def watch() -> None:
        try:
            lifeline.poll(None)
        finally:  # On Windows a closed pipe raises.
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


class _Call(partial[Any]):
    """Is made when it is unpickled. A scheduler sees only bytes, and so needs no crasp."""

    def __reduce__(self) -> tuple[Any, ...]:
        return self.func, self.args


@contextmanager
def _dask_workers(address: str) -> Iterator[Workers]:
    with needs_extra("dask"):
        from distributed import Client
        from distributed.comm import get_address_host
    try:
        # A client that was given a malformed address hangs when it is closed.
        get_address_host(address)
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    executor, warn_once = client.get_executor(pure=False), cache(logging.getLogger("crasp").warning)

    def lost() -> str | None:
        try:
            if not client.sync(client.scheduler.ncores, callback_timeout=_SILENT_SECONDS):
                warn_once(f"the Dask scheduler at {address} has no workers: waiting for one")
        except (OSError, AttributeError, RuntimeError):
            return f"lost the Dask scheduler at {address}"
        return None

    with client:
        yield Workers(lambda *call: executor.submit(pickle.loads, pickle.dumps(_Call(*call))), lost)

"""Where the runs of a sweep happen."""

import os
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from multiprocessing import get_context
from multiprocessing.connection import Connection
from threading import Thread

from crasp.budget import usable_cores
from crasp.errors import InputError, needs_extra, whole_number

_CONNECT_SECONDS = 10


def chosen_executor(
    executor: Executor | None, cluster: str | None, workers: int | None
) -> AbstractContextManager[Executor]:
    """Starts nothing until its block is entered."""
    if sum(choice is not None for choice in (executor, cluster, workers)) > 1:
        raise InputError("choose one of an executor, a cluster and a number of workers")
    if executor is not None:
        return nullcontext(executor)
    if cluster is not None:
        return _dask_executor(cluster)
    return _local_executor(usable_cores() if workers is None else whole_number("workers", workers, least=1))


@contextmanager
def _local_executor(workers: int) -> Iterator[Executor]:
    """Processes that end with the block or with this process, even if it is killed."""
    # A forked copy of PyTorch's threads or of CUDA hangs.
    context = get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(workers, context, _follow, (lifeline,))
    with lifeline, held:
        try:
            yield executor
        finally:
            executor.shutdown(wait=False, cancel_futures=True)


def _follow(lifeline: Connection) -> None:
    def watch() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


@contextmanager
def _dask_executor(address: str) -> Iterator[Executor]:
    with needs_extra("dask"):
        from distributed import Client
        from distributed.comm import get_address_host
    try:
        # A client that was given a malformed address hangs when it is closed.
        get_address_host(address)
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)

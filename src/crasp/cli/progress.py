"""Progress bars on standard error, for every command."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from crasp.budget import Progress

if TYPE_CHECKING:
    import rich.progress


@contextmanager
def progress_display() -> Iterator[Progress | None]:
    """Gives the `progress` callback of the API, or None off a terminal.

    There is one bar, which a new description starts afresh. A quick answer never waits for its library.
    """
    with ExitStack() as stack:
        bars = cache(lambda: stack.enter_context(_bars()))

        def report(description: str, done: float, total: float | None) -> None:
            if max(done, total or 0) > sys.maxsize:
                done, total = 0, None
            for task in bars().tasks:
                if task.description == description:
                    return bars().update(task.id, completed=done, total=total)
                bars().remove_task(task.id)
            bars().add_task(description, completed=int(done), total=total)
            return None

        yield report if sys.stderr.isatty() else None


def _bars() -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(text_format_no_percentage="{task.completed:,}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )

"""Progress bars on standard error, for every command."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_display() -> Iterator[Callable[[str, float, float | None], None] | None]:
    """Gives the `progress(description, done, total)` callback of the API, or None off a terminal.

    There is one bar, which a new description starts afresh. A total of None means that it is not known.
    """
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as display:

        def report(description: str, done: float, total: float | None) -> None:
            for task in display.tasks:
                if task.description == description:
                    return display.update(task.id, completed=done, total=total)
                display.remove_task(task.id)
            display.add_task(description, completed=int(done), total=total)
            return None

        yield report

"""A sweep: the runs of a grid are trained, kept in a folder so that none is done twice, and tabulated."""

from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Future
from dataclasses import dataclass, field
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any

from crasp.budget import Progress
from crasp.errors import CraspError, needs_extra
from crasp.files import StrPath, write_text
from crasp.lab.sweep.executors import Starting, Workers
from crasp.lab.sweep.folder import Folder
from crasp.lab.sweep.grid import FIXED_POINT, SweepGrid
from crasp.lab.sweep.jobs import Cells, Job, run_job
from crasp.lab.sweep.tables import latex, summary
from crasp.lab.train.settings import ArchSettings
from crasp.lab.train.theory import outlook

_SECONDS_BETWEEN_CHECKS = 5


@dataclass(frozen=True)
class Sweep:
    """`rows` is `results.csv`: an entry for each run, or without bins for each run and test length.

    `bounds` has each task's training length as a bracket. `reused` of the `runs` were finished before.
    """

    rows: tuple[Cells, ...] = field(repr=False)
    bounds: tuple[Cells, ...] = field(repr=False)
    runs: int
    reused: int
    files: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {name: list(getattr(self, name)) for name in ("rows", "bounds", "files")}

    def __str__(self) -> str:
        lines = [f"Runs: {self.runs}, of which {self.reused} were finished before. First failure by seed:"]
        lines += summary(self.rows)
        if len(versions := sorted({row["crasp_version"] for row in self.rows})) > 1:
            lines.append(f"The runs are from crasp {' and '.join(versions)}: see the column crasp_version.")
        return "\n".join([*lines, f"Wrote {', '.join(self.files)}."])


def run_sweep(
    grid: SweepGrid, out: StrPath, workers: Starting, bracket: Callable[..., Cells], progress: Progress
) -> Sweep:
    """`bracket(task, testing)` gives the `lower` and `upper` of a task's training length."""
    with needs_extra("plot"):
        from crasp.lab.sweep.plots import plot_accuracy, plot_first_failure

    folder, testing = Folder(out), grid.testing
    records = {key: record for key in grid.jobs if (record := folder.read(key)) is not None}
    if (reused := len(records)) < len(grid.jobs):
        with workers as started:
            _run_missing(grid.jobs, records, folder, started, progress)
    predict = cache(lambda name, *shape: outlook(grid.tasks[name], *shape, seconds=testing.timeout))
    rows = [row for name, key in grid.runs for row in _tidy_rows(name, grid.jobs[key], records[key], predict)]
    bounds: list[Cells] = []
    for name in (bounded := dict.fromkeys(row["task"] for row in rows if row["arch"] == FIXED_POINT)):
        progress("bounding training lengths", len(bounds), len(bounded))
        task = grid.tasks[name]
        key = f"bound-{task.fingerprint[:20]}-{testing.timeout:g}-{testing.memory}"
        if (record := folder.read(key)) is None:
            folder.write(key, record := bracket(task, testing))
        bounds.append({"task": name, **record})
    # Nothing is replaced until all is known, so a stopped sweep leaves the last one's files as a whole.
    files = [folder.write_table("results.csv", rows)]
    files += [folder.write_table("bounds.csv", bounds)] if bounds else []
    files.append(plot_accuracy(rows, folder.path / "accuracy.png"))
    files.append(plot_first_failure(rows, bounds, folder.path / "first_failure.png"))
    write_text(table := folder.path / "results.tex", latex(rows))
    return Sweep(tuple(rows), tuple(bounds), len(grid.jobs), reused, tuple(map(str, [*files, table])))


def _run_missing(
    jobs: Mapping[str, Job], records: dict[str, Cells], folder: Folder, workers: Workers, progress: Progress
) -> None:
    """Adds to `records` and to the folder. A job that fails does not stop the others."""
    futures = {workers.submit(run_job, job): key for key, job in jobs.items() if key not in records}
    finished, errors = SimpleQueue[Future[Any]](), list[BaseException]()
    for future in futures:
        future.add_done_callback(finished.put)
    try:
        while futures:
            progress("training", len(records), len(jobs))
            try:
                key = futures.pop(future := finished.get(timeout=_SECONDS_BETWEEN_CHECKS))
            except Empty:
                if lost := workers.lost():
                    errors.insert(0, CraspError(lost))
                    break
                continue
            if error := CancelledError() if future.cancelled() else future.exception():
                errors.append(error)
                continue
            records[key] = folder.write_run(key, *future.result())
    finally:
        for future in futures:
            future.cancel()
    if errors:
        kept = f"{len(records)} of {len(jobs)} runs are kept in {folder.path}: run the sweep again to go on"
        kind = type(errors[0]) if isinstance(errors[0], CraspError) else CraspError
        raise kind(f"{_cause(errors[0])}. {kept}") from errors[0]


def _cause(error: BaseException) -> str:
    if isinstance(error, BrokenExecutor):
        return 'a worker died (a script must call sweep under  if __name__ == "__main__":)'
    if isinstance(error, CancelledError):
        return "the runs were cancelled, or their scheduler was lost"
    if isinstance(error, ImportError):
        return f"a worker lacks {error.name}: each needs this version of crasp, with the extras torch and hf"
    if type(error).__name__ == "KilledWorker":
        return "every worker that tried a run died, perhaps for lack of memory"
    return str(error) if isinstance(error, CraspError) else f"a run failed with {error!r}"


def _tidy_rows(name: str, job: Job, record: Cells, predict: Callable[..., str]) -> list[Cells]:
    settings = job.settings
    arch, positions = (
        (settings.arch, settings.positions) if isinstance(settings, ArchSettings) else (FIXED_POINT, "none")
    )
    run = {"task": name, "train_length": settings.length, "seed": settings.seed}
    # Not every record has the later columns: those of release 0.1.0 have none.
    later = {
        "arch": arch,
        "positions": positions,
        "layers": settings.layers,
        "prediction": predict(name, settings.layers, positions != "none", getattr(settings, "kind", None)),
        "none_up_to": record.get("none_up_to", record["first_failure"] - 1 if record["shortest"] else None),
        **{column: record.get(column) for column in ("network_first_failure", "network_shortest")},
    }
    outcome = {column: value for column, value in record.items() if column not in ("tests", *later)}
    return [run | test | outcome | later for test in record["tests"]]

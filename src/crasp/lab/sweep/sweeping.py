"""A grid of training runs, kept in a folder so that none is done twice."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from crasp.budget import Progress
from crasp.errors import CraspError, needs_extra
from crasp.files import StrPath
from crasp.lab.coded import CodedInput
from crasp.lab.sweep.folder import Folder
from crasp.lab.sweep.grid import SweepGrid
from crasp.lab.sweep.jobs import Job, Row, Testing, run_job


@dataclass(frozen=True)
class Sweep:
    """`rows` has one entry for each task, training length, seed and test length, as `results.csv` does.

    `bounds` has each task's training length as a bracket. `reused` of the `runs` were finished before.
    """

    rows: tuple[Row, ...] = field(repr=False)
    bounds: tuple[Row, ...] = field(repr=False)
    runs: int
    reused: int
    files: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {
            name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()
        }

    def __str__(self) -> str:
        lines = [f"Runs: {self.runs}, of which {self.reused} were finished before. First failure by seed:"]
        for task, by_length in first_failures(self.rows).items():
            lines.append(task)
            for length, runs in by_length.items():
                lines.append(f"  trained up to {length}: {', '.join(map(_summary, runs))}")
        if len(versions := sorted({row["crasp_version"] for row in self.rows})) > 1:
            lines.append(f"The runs are from crasp {' and '.join(versions)}: see the column crasp_version.")
        return "\n".join([*lines, f"Wrote {', '.join(self.files)}."])


def _summary(run: Row) -> str:
    if run["verdict"] != "different":
        return "none (proved)" if run["verdict"] == "equivalent" else "none found"
    return f"{'' if run['shortest'] else 'at most '}{run['first_failure']}"


def first_failures(rows: Sequence[Row]) -> dict[str, dict[int, list[Row]]]:
    """One row of each run, by task and training length."""
    grouped: dict[str, dict[int, list[Row]]] = {}
    for row in rows:
        if row["test_length"] == rows[0]["test_length"]:
            grouped.setdefault(row["task"], {}).setdefault(row["train_length"], []).append(row)
    return grouped


def run_sweep(
    grid: SweepGrid,
    out: StrPath,
    executor: AbstractContextManager[Executor],
    bracket: Callable[[CodedInput, Testing], Row],
    progress: Progress,
) -> Sweep:
    """`bracket` gives the `lower` and `upper` of a task's training length."""
    with needs_extra("plot"):
        from crasp.lab.sweep.plots import plot_accuracy, plot_first_failure

    folder, testing = Folder(out), grid.testing
    records, reused = _run_jobs(grid.jobs, folder, executor, progress)
    rows = [row for name, key in grid.runs for row in _tidy_rows(name, grid.jobs[key], records[key])]
    files, bounds = [folder.write_table("results.csv", rows)], list[Row]()
    for name, task in grid.tasks.items():
        progress("bounding training lengths", len(bounds), len(grid.tasks))
        key = f"bound-{task.fingerprint[:20]}-{testing.timeout:g}-{testing.memory}"
        if (record := folder.read(key)) is None:
            record = bracket(task, testing)
            folder.write(key, record)
        bounds.append({"task": name, **record})
    files.append(folder.write_table("bounds.csv", bounds))
    files.append(plot_accuracy(rows, folder.path / "accuracy.png"))
    files.append(plot_first_failure(rows, bounds, folder.path / "first_failure.png"))
    return Sweep(tuple(rows), tuple(bounds), len(grid.jobs), reused, tuple(map(str, files)))


def _run_jobs(
    jobs: Mapping[str, Job],
    folder: Folder,
    executor: AbstractContextManager[Executor],
    progress: Progress,
) -> tuple[dict[str, Row], int]:
    """Each job's record by its key, and how many were in the folder already."""
    records = {key: record for key in jobs if (record := folder.read(key)) is not None}
    reused = len(records)
    if reused == len(jobs):
        return records, reused
    progress("training", reused, len(jobs))
    with executor as workers:
        futures = {workers.submit(run_job, job): key for key, job in jobs.items() if key not in records}
        try:
            for future in as_completed(futures):
                key, (record, model) = futures.pop(future), future.result()
                records[key] = {**record, "model": f"runs/{key}.safetensors"}
                model.save(folder.path / records[key]["model"])
                folder.write(key, records[key])
                progress("training", len(records), len(jobs))
        except BrokenExecutor:
            raise CraspError(
                f"a worker died after {len(records)} of {len(jobs)} runs: run the sweep again to go on. "
                'A script must call it under  if __name__ == "__main__":'
            ) from None
        finally:
            for future in futures:
                future.cancel()
    return records, reused


def _tidy_rows(name: str, job: Job, record: Row) -> list[Row]:
    run = {"task": name, "train_length": job.settings.length, "seed": job.settings.seed}
    outcome = {column: value for column, value in record.items() if column != "tests"}
    return [run | test | outcome for test in record["tests"]]

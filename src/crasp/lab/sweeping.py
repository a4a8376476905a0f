"""A grid of training runs, kept in a folder so that none is done twice."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crasp.budget import Progress
from crasp.errors import CraspError, InputError
from crasp.files import StrPath, write_text
from crasp.lab.jobs import Job, Record, run_job

VERSION = 1
MAX_SWEEP_RUNS = 100_000


@dataclass(frozen=True)
class Sweep:
    """`rows` has one entry for each task, training length, seed and test length, as `results.csv` does.

    `bounds` has each task's training length as a bracket. `reused` of the `runs` were finished before.
    """

    rows: tuple[Record, ...] = field(repr=False)
    bounds: tuple[Record, ...] = field(repr=False)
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
        return "\n".join([*lines, f"Wrote {', '.join(self.files)}."])


def _summary(run: Record) -> str:
    if run["verdict"] != "different":
        return "none (proved)" if run["verdict"] == "equivalent" else "none found"
    return f"{'' if run['shortest'] else 'at most '}{run['first_failure']}"


def first_failures(rows: Sequence[Record]) -> dict[str, dict[int, list[Record]]]:
    """One row of each run, by task and training length."""
    grouped: dict[str, dict[int, list[Record]]] = {}
    for row in rows:
        if row["test_length"] == rows[0]["test_length"]:
            grouped.setdefault(row["task"], {}).setdefault(row["train_length"], []).append(row)
    return grouped


class Folder:
    """A record is written after its model, and both atomically, so a kill spoils nothing."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        try:
            (self.path / "runs").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None

    def read(self, key: str) -> Record | None:
        file = self.path / "runs" / f"{key}.json"
        if not file.exists():
            return None
        try:
            record: Record = json.loads(file.read_bytes())
            version = record.pop("version")
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{file} is damaged: delete it, and that run will be repeated") from None
        if version != VERSION:
            raise InputError(f"{file} has format version {version}, and this crasp reads version {VERSION}")
        return record

    def write(self, key: str, record: Record) -> None:
        write_text(self.path / "runs" / f"{key}.json", json.dumps({"version": VERSION, **record}) + "\n")

    def write_table(self, name: str, rows: Sequence[Record]) -> Path:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [rows[0], *(map(_cell, row.values()) for row in rows)]
        )
        write_text(self.path / name, text.getvalue())
        return self.path / name


def _cell(value: Any) -> Any:
    # A spreadsheet would compute these.
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def run_jobs(
    jobs: Mapping[str, Job],
    folder: Folder,
    executor: AbstractContextManager[Executor],
    progress: Progress,
) -> tuple[dict[str, Record], int]:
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


def tidy_rows(name: str, job: Job, record: Record) -> list[Record]:
    run = {"task": name, "train_length": job.settings.length, "seed": job.settings.seed}
    outcome = {column: value for column, value in record.items() if column != "tests"}
    return [run | test | outcome for test in record["tests"]]

"""The time that `crasp sample` takes to write 10,000 long rows of each task of the catalogue.

python benchmarks/tasks.py
"""

import tempfile
from pathlib import Path

from harness import CRASP, command_cost, print_table

from crasp.tasks.catalogue.lookup import CATALOGUE


def rows(file):
    for name in CATALOGUE:
        command = ["sample", f"task:{name}", "--lengths", "100-150", "-n", "10000", "-o", file]
        seconds = command_cost(*CRASP, *command).cpu_seconds
        yield name, len(file.read_text("utf-8").splitlines()), seconds
        file.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "Sampling the catalogue", ("task", "rows", "CPU seconds"), rows(Path(folder, "rows.jsonl"))
        )

"""A sweep's rows, and their summary as text and as LaTeX.

A *group* is the runs of one task that differ only in their seeds.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from crasp.lab.sweep.jobs import Cells
from crasp.lab.train.results import percent

# The columns that tell groups apart, and how a label words each.
_SHAPE = {"arch": "{}", "positions": "positions {}", "layers": "depth {}", "train_length": "trained up to {}"}
_HEADINGS = "Task", "Model", "Positions", "Layers", "Trained to", "Prediction"
_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "#$%&_{}"}
    | {letter: f"\\symbol{{{ord(letter)}}}" for letter in '\\^~"'}
    | dict.fromkeys("\n\r\t\f\v", " ")
)


class RunGroup(NamedTuple):
    """`runs` has one row for each seed, and `rows` all of them. `label` names what varies in the sweep."""

    label: str
    runs: list[Cells]
    rows: list[Cells]

    def mean(self, column: str) -> float | None:
        known = [run[column] for run in self.runs if run[column] is not None]
        return fmean(known) if known else None

    def accuracies(self) -> list[str]:
        """The mean in each bin."""
        return [
            "none" if (mean := self.mean(column)) is None else percent(mean) for column in bins_of(self.rows)
        ]


def bins_of(rows: Sequence[Cells]) -> dict[str, str]:
    """Each bin's lengths, by its column."""
    return {column: column.partition("_")[2] for column in rows[0] if column.startswith("accuracy_")}


def grouped(rows: Sequence[Cells]) -> dict[str, list[RunGroup]]:
    """By task."""
    varying = [column for column in _SHAPE if len({row[column] for row in rows}) > 1] or ["train_length"]
    groups: dict[str, dict[str, RunGroup]] = {}
    for row in rows:
        label = ", ".join(_SHAPE[column].format(row[column]) for column in varying)
        group = groups.setdefault(row["task"], {}).setdefault(label, RunGroup(label, [], []))
        group.rows.append(row)
        if row.get("test_length") == rows[0].get("test_length"):
            group.runs.append(row)
    return {task: list(own.values()) for task, own in groups.items()}


def summary(rows: Sequence[Cells]) -> list[str]:
    lines = []
    for task, groups in grouped(rows).items():
        lines.append(task)
        for group in groups:
            parts = [f"  {group.label}: {', '.join(map(_first_failure, group.runs))}"]
            if any(run["network_first_failure"] not in (None, run["first_failure"]) for run in group.runs):
                before = (
                    _length(run["network_first_failure"], run["network_shortest"]) for run in group.runs
                )
                parts.append(f"before rounding {', '.join(before)}")
            if accuracies := group.accuracies():
                parts.append(f"accuracy by bin {', '.join(accuracies)}")
            lines.append("; ".join([*parts, f"prediction: {group.runs[0]['prediction']}"]))
    return lines


def latex(rows: Sequence[Cells]) -> str:
    """A `tabular` with a row for each group. It needs no package."""
    bins = [lengths.replace("-", "--") for lengths in bins_of(rows).values()]
    header = [*_HEADINGS, *bins, "Proved to", "First failure"]
    lines = [f"\\begin{{tabular}}{{lllrrl{'r' * len(bins)}ll}}", r"\hline", " & ".join(header) + r" \\"]
    for task, groups in grouped(rows).items():
        lines.append(r"\hline")
        for group in groups:
            cells = [*(str(group.runs[0][column]) for column in (*_SHAPE, "prediction")), *group.accuracies()]
            cells += [", ".join(map(cell, group.runs)) for cell in (_proved, _first_failure)]
            escaped = (cell.translate(_LATEX).replace("at most ", r"$\le$") for cell in cells)
            lines.append(" & ".join([f"\\texttt{{{task.translate(_LATEX)}}}", *escaped]) + r" \\")
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])


def _proved(run: Cells) -> str:
    return "all" if run["verdict"] == "equivalent" else str(run["none_up_to"] or 0)


def _first_failure(run: Cells) -> str:
    if run["verdict"] == "agrees":
        return f"none up to {run['none_up_to']}"
    return (
        "none (proved)" if run["verdict"] == "equivalent" else _length(run["first_failure"], run["shortest"])
    )


def _length(length: int | None, is_shortest: bool | None) -> str:
    return "none found" if length is None else f"{'' if is_shortest else 'at most '}{length}"

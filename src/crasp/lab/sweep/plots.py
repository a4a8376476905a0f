"""A sweep's two pictures, with a panel for each task."""

from collections.abc import Iterator, Sequence
from math import isqrt
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, ScalarFormatter

from crasp.files import replacing
from crasp.lab.sweep.jobs import Cells
from crasp.lab.sweep.tables import RunGroup, bins_of, grouped

_PANEL_INCHES = 5.0, 3.8
# More would be unreadable, and take minutes to draw.
_MOST_PANELS = 64
_LINES = {"random": ":", "balanced": "--", "boundary": "-"}
_PREDICTED = {"generalizes": "-", "fails": "--", "unknown": ":"}
_OUTCOMES = (
    ("different", True, "C0o", "shortest failure"),
    ("different", False, "C1v", "a failure, perhaps not the shortest"),
    ("equivalent", None, "C2*", "none, proved"),
    ("agrees", None, "C2^", "none, as far as was asked"),
    ("unknown", None, "C7^", "none found"),
)


def plot_accuracy(rows: Sequence[Cells], path: Path) -> Path:
    """The mean over seeds, with a colour for each group."""
    figure, tasks = Figure(layout="constrained"), grouped(rows)
    for task, axes in _panels(figure, list(tasks)):
        (_accuracy_by_bin if bins_of(rows) else _accuracy_by_length)(axes, tasks[task])
        axes.set(ylabel="accuracy", ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(fontsize="small")
    return _save(figure, path)


def _accuracy_by_bin(axes: Axes, groups: list[RunGroup]) -> None:
    """A line style for each prediction, and a dot for each seed."""
    bins = bins_of(groups[0].rows)
    for place, group in enumerate(groups):
        colour, prediction = f"C{place % 10}", group.runs[0]["prediction"]
        means: Any = list(map(group.mean, bins))
        axes.plot(means, colour + _PREDICTED[prediction], label=f"{group.label} (prediction: {prediction})")
        for run in group.runs:
            axes.plot([run[column] for column in bins], f"{colour}.", alpha=0.5)
    axes.set_xticks(range(len(bins)), list(bins.values()))
    axes.set(xlabel="length bin")


def _accuracy_by_length(axes: Axes, groups: list[RunGroup]) -> None:
    """A line style for each kind of word."""
    for colour, group in enumerate(groups):
        for kind, style in _LINES.items():
            points: dict[int, list[float]] = {}
            for row in group.rows:
                if (accuracy := row[f"{kind}_accuracy"]) is not None:
                    points.setdefault(row["test_length"], []).append(accuracy)
            axes.plot(list(points), list(map(fmean, points.values())), f"C{colour % 10}.{style}")
        axes.plot([], [], f"C{colour % 10}s", label=group.label)
    for kind, style in _LINES.items():
        axes.plot([], [], f"k{style}", label=f"{kind} words")
    axes.set(xlabel="test length", xscale="log")
    _ticks_at(axes, {row["test_length"] for row in groups[0].rows})


def plot_first_failure(rows: Sequence[Cells], bounds: Sequence[Cells], path: Path) -> Path:
    """A point for each run, over its training length or its group. Those without a failure are on top."""
    figure, tasks = Figure(layout="constrained"), grouped(rows)
    brackets = {bound["task"]: bound for bound in bounds}
    for task, axes in _panels(figure, list(tasks)):
        groups = tasks[task]
        lengths = [group.runs[0]["train_length"] for group in groups]
        is_by_length = len(set(lengths)) == len(groups)
        places = lengths if is_by_length else list(range(len(groups)))
        runs = [(place, run) for place, group in zip(places, groups, strict=True) for run in group.runs]
        top = 2 * max(*lengths, *(run["first_failure"] or 0 for _, run in runs))
        for verdict, shortest, style, label in _OUTCOMES:
            own = [(x, run) for x, run in runs if (run["verdict"], run["shortest"]) == (verdict, shortest)]
            if points := [(x, run["first_failure"] or top) for x, run in own]:
                axes.plot(*zip(*points, strict=True), style, alpha=0.6, label=label)
        axes.plot(places, lengths, ":", color="grey", label="training length")
        if is_by_length and task in brackets and (lower := brackets[task]["lower"]):
            rest = {lower: "", None: " or more"}.get(upper := brackets[task]["upper"], f" to {upper}")
            axes.axvline(lower, color="C3", linestyle="--", label=f"bound: {lower}{rest}")
        if is_by_length:
            axes.set(xlabel="training length", xscale="log")
            _ticks_at(axes, set(lengths))
        else:
            axes.set_xticks(places, [group.label.replace(", ", "\n") for group in groups], fontsize="small")
            axes.set(xlim=(-0.5, len(groups) - 0.5))
        axes.set(ylabel="length of the first failure", yscale="log")
        axes.yaxis.set_major_formatter(ScalarFormatter())
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.legend(fontsize="small")
    return _save(figure, path)


def _panels(figure: Figure, tasks: list[str]) -> Iterator[tuple[str, Axes]]:
    tasks = tasks[:_MOST_PANELS]
    columns = isqrt(len(tasks) - 1) + 1
    lines = -(-len(tasks) // columns)
    figure.set_size_inches(_PANEL_INCHES[0] * columns, _PANEL_INCHES[1] * lines)
    for place, task in enumerate(tasks, 1):
        axes = figure.add_subplot(lines, columns, place)
        axes.set_title(task if len(task) <= 50 else task[:49] + "…", parse_math=False)
        axes.grid(alpha=0.2)
        yield task, axes


def _ticks_at(axes: Axes, lengths: set[int]) -> None:
    axes.set_xticks(sorted(lengths), map(str, sorted(lengths)))
    axes.set_xticks([], minor=True)


def _save(figure: Figure, path: Path) -> Path:
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=110)
    return path

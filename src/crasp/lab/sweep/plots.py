"""A sweep's two pictures, with a panel for each task."""

from collections.abc import Iterator, Sequence
from math import isqrt
from pathlib import Path
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, ScalarFormatter

from crasp.files import replacing
from crasp.lab.sweep.jobs import Row, first_failures

_PANEL_INCHES = 5.0, 3.8
_MOST_PANELS = 64
_LINES = {"random": ":", "balanced": "--", "boundary": "-"}


def plot_accuracy(rows: Sequence[Row], path: Path) -> Path:
    """The mean over seeds: a colour for each training length, and a line style for each kind of word."""
    figure, tasks = Figure(layout="constrained"), first_failures(rows)
    for task, axes in _panels(figure, list(tasks)):
        for colour, length in enumerate(tasks[task]):
            own = [row for row in rows if (row["task"], row["train_length"]) == (task, length)]
            for kind, style in _LINES.items():
                points: dict[int, list[float]] = {}
                for row in own:
                    if (accuracy := row[f"{kind}_accuracy"]) is not None:
                        points.setdefault(row["test_length"], []).append(accuracy)
                axes.plot(list(points), list(map(fmean, points.values())), f"C{colour % 10}.{style}")
            axes.plot([], [], f"C{colour % 10}s", label=f"trained up to {length}")
        for kind, style in _LINES.items():
            axes.plot([], [], f"k{style}", label=f"{kind} words")
        axes.set(xlabel="test length", ylabel="accuracy", xscale="log", ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        _ticks_at(axes, {row["test_length"] for row in rows})
        axes.legend(fontsize="small", loc="lower left")
    return _save(figure, path)


def plot_first_failure(rows: Sequence[Row], bounds: Sequence[Row], path: Path) -> Path:
    """A point for each run. Those without a failure sit along the top."""
    figure, tasks = Figure(layout="constrained"), first_failures(rows)
    brackets = {bound["task"]: bound for bound in bounds}
    for task, axes in _panels(figure, list(tasks)):
        runs, lengths = [run for runs in tasks[task].values() for run in runs], sorted(tasks[task])
        top = 2 * max(*lengths, *(run["first_failure"] or 0 for run in runs))
        for verdict, shortest, style, label in (
            ("different", True, "C0o", "shortest failure"),
            ("different", False, "C1v", "a failure, perhaps not the shortest"),
            ("equivalent", None, "C2*", "none, proved"),
            ("unknown", None, "C7^", "none found"),
        ):
            if own := [run for run in runs if (run["verdict"], run["shortest"]) == (verdict, shortest)]:
                heights = [run["first_failure"] or top for run in own]
                axes.plot([run["train_length"] for run in own], heights, style, alpha=0.6, label=label)
        axes.plot(lengths, lengths, ":", color="grey", label="training length")
        if lower := brackets[task]["lower"]:
            rest = {lower: "", None: " or more"}.get(upper := brackets[task]["upper"], f" to {upper}")
            axes.axvline(lower, color="C3", linestyle="--", label=f"bound: {lower}{rest}")
        axes.set(xlabel="training length", ylabel="length of the first failure", xscale="log", yscale="log")
        axes.yaxis.set_major_formatter(ScalarFormatter())
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        _ticks_at(axes, set(lengths))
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

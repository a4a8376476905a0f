"""A picture of how the training length grows with the size of the rivals."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from crasp.bounds.training_length import SizeBracket
from crasp.files import StrPath, replacing

# A formula's upper end can be so large that it would flatten everything else, or overflow a float.
_MOST_ABOVE_LOWER, _LARGEST = 10**6, 10**300


def plot_by_size(rows: Sequence[SizeBracket], title: str, path: StrPath) -> None:
    """The format is SVG or PDF if the suffix says so, and otherwise PNG."""
    figure = Figure(figsize=(6.0, 4.0), layout="constrained")
    axes = figure.add_subplot()
    rows = [row for row in rows if 0 < row.lower < _LARGEST and row.size < _LARGEST]
    top = min(_LARGEST, _MOST_ABOVE_LOWER * max((row.lower for row in rows), default=1))
    for style, label, points in (
        ("C0o", "exact", [(row.size, row.lower) for row in rows if row.lower == row.upper]),
        ("C1^", "at least", [(row.size, row.lower) for row in rows if row.lower != row.upper]),
        (
            "C7v",
            "at most",
            [(row.size, row.upper) for row in rows if row.upper and row.lower < row.upper < top],
        ),
    ):
        if points:
            axes.plot(
                *([float(number) for number in column] for column in zip(*points, strict=True)),
                style,
                label=label,
            )
            axes.legend()
    axes.set(xlabel="largest size of a rival", ylabel="training length")
    axes.set_title(title, parse_math=False)
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:,.6g}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    suffix = Path(path).suffix.lower()[1:]
    with replacing(path) as scratch:
        figure.savefig(scratch, format=suffix if suffix in ("svg", "pdf") else "png", dpi=110)

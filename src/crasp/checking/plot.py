"""The picture of a model's worst margin by length."""

from matplotlib.figure import Figure

from crasp.checking.curves import Curves
from crasp.checking.evidence import Evidence
from crasp.files import StrPath, replacing


def plot_margins(curves: Curves, evidence: Evidence, path: StrPath) -> None:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.axhline(0, color="black", linewidth=0.8)
    if evidence.none_up_to or evidence.is_empty:
        last = max(curves.found, default=1) if evidence.is_empty else evidence.none_up_to
        label = "proved right at every length" if evidence.is_empty else f"proved right up to {last:,}"
        axes.axvspan(1, last, color="C2", alpha=0.08, label=label)
    lines = (curves.found, "C0.-", "worst word found"), (curves.proved, "C2.--", "proved lower bound")
    for curve, style, label in lines:
        for parity, name in (1, label), (0, None):
            lengths = [length for length in curve if length % 2 == parity]
            axes.plot(lengths, [curve[length] for length in lengths], style, label=name)
    if evidence.word and evidence.margin is not None:
        label = f"{'first' if evidence.proved else 'shortest known'} failure: {evidence.word.length:,}"
        axes.plot([evidence.word.length], [evidence.margin], "C3X", markersize=10, label=label)
    axes.set(xlabel="length (a line each for odd and even)", ylabel="margin (logits)")
    if max(curves.found, default=0) > 1000:
        axes.set_xscale("log")
    axes.legend(fontsize="small")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=120)

from pathlib import Path
from typing import Any

import click

import crasp
from crasp.cli.options import (
    UNKNOWN,
    YES,
    finish,
    input_options,
    json_option,
    load_input,
    memory_option,
    seed_option,
    stacked,
    timeout_option,
)
from crasp.cli.out_option import out_option
from crasp.cli.progress import progress_display
from crasp.lab.train.settings import FOR_PROOFS, TrainingSettings

_DEFAULT_OUT = "model.safetensors"


def _setting(name: str, kind: Any, text: str) -> Any:
    """An option that is None unless given, as its default depends on --until-proved."""
    default = getattr(TrainingSettings, name) or "all"
    for_proofs = f"; for proofs {FOR_PROOFS[name]}" if name in FOR_PROOFS else ""
    return click.option(
        f"--{name.replace('_', '-')}", type=kind, help=f"{text}  [default: {default}{for_proofs}]"
    )


settings_options = stacked(
    _setting("kind", click.Choice(["log", "fixed"]), "How the model file rounds attention."),
    _setting("layers", int, "Layers of attention, each with one ReLU stage."),
    _setting("heads", int, "Heads in a layer."),
    _setting("width", int, "Coordinates of the residual stream."),
    _setting("hidden", int, "Units in a ReLU stage."),
    _setting("value_width", int, "Coordinates that each head writes."),
    _setting("bits", int, "Bits in a number of the model file; the default follows --fraction."),
    _setting("fraction", int, "How many of them follow the point."),
    _setting("words", int, "Training words to draw."),
    _setting("steps", int, "Steps of Adam."),
    _setting("batch", int, "Words in a step."),
    _setting("learning_rate", float, "Adam's learning rate."),
    click.option(
        "--round-aware", is_flag=True, help="Train the rounded model in the last third of the steps."
    ),
    click.option("--device", default="cpu", show_default=True, help="cpu, cuda or cuda:N."),
)


@click.command("train")
@click.argument("source", metavar="TASK")
@out_option(f"The model file to write.  [default: {_DEFAULT_OUT}]")
@click.option("--until-proved", is_flag=True, help="Retrain on failures until it is right at every length.")
@_setting("length", int, "The longest training word.")
@settings_options
@timeout_option(None, "Stop after this long, and keep a checkpoint.  [default: never; for proofs 120]")
@memory_option
@seed_option
@input_options
@json_option
def command(
    source: str, out: str | None, output: str | None, plus_is_union: bool, as_json: bool, **options: Any
) -> None:
    """Train a small transformer on TASK, and round it to a model file.

    An interrupted run goes on when the same command is repeated. Exits with 3 if time runs out.

    \b
    Example:
      crasp train example:at_least_5 --until-proved -o five.safetensors
    """
    if out is None and Path(_DEFAULT_OUT).exists() and not Path(f"{_DEFAULT_OUT}.checkpoint").exists():
        raise click.UsageError(f"{_DEFAULT_OUT} exists: name it with -o to replace it, or name another file")
    task = load_input(source, output=output, plus_is_union=plus_is_union)
    with progress_display() as progress:
        training = crasp.train(task, out=out or _DEFAULT_OUT, progress=progress, **options)
    finish(training, as_json=as_json, status=UNKNOWN if training.verdict == "unknown" else YES)

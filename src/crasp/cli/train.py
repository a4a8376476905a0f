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
from crasp.lab.train.settings import FOR_PROOFS, ArchSettings, TrainingSettings

_DEFAULT_FILE, _DEFAULT_FOLDER = "model.safetensors", "model"


def _setting(name: str, kind: Any, text: str) -> Any:
    """An option that is None unless given, as its default depends on --arch and --until-proved."""
    plain, with_arch = getattr(TrainingSettings, name, None), getattr(ArchSettings, name, None)
    defaults = [str(plain)] * (plain is not None)
    defaults += [f"with --arch {with_arch}"] * (with_arch not in (None, plain))
    defaults += [f"for proofs {FOR_PROOFS.get(name)}"] * (name in FOR_PROOFS)
    shown = f"  [default: {'; '.join(defaults)}]" if defaults else ""
    return click.option(f"--{name.replace('_', '-')}", type=kind, help=text + shown)


settings_options = stacked(
    _setting("kind", click.Choice(["log", "fixed"]), "How the model file rounds attention."),
    click.option("--offsets", is_flag=True, help="Start each word at a random learned position."),
    _setting("read", click.Choice(["verdict", "sets", "top"]), "With --arch, the head; else from the task."),
    _setting("context", int, "With --arch, the number of positions; else enough for 3 times the length."),
    _setting("heads", int, "Heads in a layer."),
    _setting("width", int, "Coordinates of the residual stream."),
    _setting("hidden", int, "Units in an MLP; with --arch, 4 times the width."),
    _setting("value_width", int, "Coordinates that each head writes; else all."),
    _setting("bits", int, "Bits in a number of the model file; the default follows --fraction."),
    _setting("fraction", int, "How many of them follow the point."),
    _setting("words", int, "Training words to draw."),
    _setting("steps", int, "Steps of Adam."),
    _setting("batch", int, "Words in a step."),
    _setting("learning_rate", float, "Adam's learning rate."),
    _setting("weight_decay", float, "As in AdamW; 0.3 for most proofs by --until-length."),
    click.option(
        "--round-aware", is_flag=True, help="Train the rounded model in the last third of the steps."
    ),
    click.option("--device", default="cpu", show_default=True, help="cpu, cuda or cuda:N."),
)


@click.command("train")
@click.argument("source", metavar="TASK")
@out_option(f"The model file, or with --arch its folder.  [default: {_DEFAULT_FILE}, or {_DEFAULT_FOLDER}]")
@_setting("arch", click.Choice(["gpt2", "llama"]), "Train this Hugging Face model, not the fixed-point one.")
@_setting("positions", click.Choice(["none", "learned", "rotary"]), "Learned for gpt2, rotary for llama.")
@_setting("layers", int, "Layers of attention, each with an MLP.")
@_setting("until_length", int, "With --arch, retrain on failures until it is proved right up to this length.")
@click.option("--until-proved", is_flag=True, help="Retrain on failures until it is right at every length.")
@_setting("length", int, "The longest training word.")
@settings_options
@timeout_option(None, "Stop after this long, and keep a checkpoint.  [default: never; for proofs 300]")
@memory_option
@seed_option
@input_options
@json_option
def command(
    source: str, out: str | None, output: str | None, plus_is_union: bool, as_json: bool, **options: Any
) -> None:
    """Train a small transformer on TASK: a fixed-point model file, or a Hugging Face folder.

    An interrupted run goes on when the same command is repeated. Exits with 3 if time runs out.

    \b
    Examples:
      crasp train example:dyck --arch gpt2 --until-length 100 -o dyck
      crasp train example:at_least_5 --until-proved -o five.safetensors
    """
    default = _DEFAULT_FOLDER if options["arch"] else _DEFAULT_FILE
    if out is None and Path(default).exists() and not Path(f"{default}.checkpoint").exists():
        raise click.UsageError(f"{default} exists: name it with -o to replace it, or choose another name")
    task = load_input(source, output=output, plus_is_union=plus_is_union)
    with progress_display() as progress:
        training = crasp.train(task, out=out or default, progress=progress, **options)
    finish(training, as_json=as_json, status=UNKNOWN if training.verdict == "unknown" else YES)

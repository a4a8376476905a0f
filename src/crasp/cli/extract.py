import json
from typing import Any

import click

import crasp
from crasp.cli.options import alphabet_option, budget_options, json_option
from crasp.cli.out_option import out_option
from crasp.files import write_text


@click.command("extract")
@click.argument("model", metavar="MODEL")
@click.option(
    "--to",
    type=click.Choice(["cr", "tl"], case_sensitive=False),
    default="cr",
    help="tl goes on to a program without counts, which every fixed model has.",
)
@click.option(
    "--max-size",
    type=click.IntRange(1),
    metavar="N",
    help="Stop after building this many summands and connectives.  [default: 1000000]",
)
@out_option("Write the program here instead of printing it.")
@alphabet_option
@budget_options
@json_option
def command(model: str, out: str | None, as_json: bool, **options: Any) -> None:
    """Read a model's program off its weights.

    \b
    Example:
      crasp compile example:at_least_5 -o model.safetensors
      crasp extract model.safetensors
    """
    program = crasp.extract(model, **{name: value for name, value in options.items() if value is not None})
    text = str(program)
    if out is not None:
        write_text(out, text)
    if as_json:
        click.echo(json.dumps({"program": text}))
    elif out is None:
        click.echo(text, nl=False)

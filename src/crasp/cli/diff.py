from typing import Any

import click

import crasp
from crasp.cli.options import (
    NO,
    UNKNOWN,
    YES,
    budget_options,
    finish,
    input_options,
    json_option,
    load_input,
    load_inputs,
    model_options,
)
from crasp.cli.progress import progress_display


@click.command("diff")
@click.argument("left", metavar="A")
@click.argument("right", metavar="B")
@click.option("--subset", is_flag=True, help="Look only for words in A but not in B.")
@click.option("--within", metavar="INPUT", multiple=True, help="Look only among the words that this accepts.")
@click.option(
    "--max-length", metavar="N", type=click.IntRange(1), help="Check a Hugging Face model up to here."
)
@click.option("--plot", metavar="FILE", help="Draw such a model's worst margin at each length.")
@click.option("--device", help="Where the search for its failures runs, such as cuda.")
@model_options
@input_options
@budget_options
@json_option
def command(
    left: str, right: str, within: tuple[str, ...], plus_is_union: bool, as_json: bool, **options: Any
) -> None:
    """Find a shortest word on which A and B differ, or prove them equivalent.

    Tasks are compared output by output, on the words in both domains. A Hugging Face model is checked
    against the other input. --output picks the output or line of that name in both A and B.
    Exits with 0 for equivalent, included or agrees, 1 for different and 3 for unknown.

    \b
    Example:
      crasp diff example:dyck example:dyck_4
    """
    if within[1:]:
        raise click.UsageError("--within takes one input: join the conditions with &&")
    reading = {name: options.pop(name) for name in ("output", "tokens", "bos", "read")}
    first, second = load_inputs(left, right, plus_is_union=plus_is_union, keeps_domains=True, **reading)
    among = load_input(within[0], plus_is_union=plus_is_union) if within else None
    with progress_display() as progress:
        answer = crasp.diff(first, second, within=among, progress=progress, **options)
    finish(answer, as_json=as_json, status={"different": NO, "unknown": UNKNOWN}.get(answer.verdict, YES))

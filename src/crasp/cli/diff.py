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
)
from crasp.cli.progress import progress_display


@click.command("diff")
@click.argument("left", metavar="A")
@click.argument("right", metavar="B")
@click.option("--subset", is_flag=True, help="Look only for words in A but not in B.")
@click.option("--within", metavar="INPUT", multiple=True, help="Look only among the words that this accepts.")
@input_options
@budget_options
@json_option
def command(
    left: str,
    right: str,
    within: tuple[str, ...],
    output: str | None,
    plus_is_union: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find a shortest word on which A and B differ, or prove them equivalent.

    Exits with 0 for equivalent or included, 1 for different and 3 for unknown.
    --output picks the line of that name in both A and B.

    \b
    Example:
      crasp diff example:dyck example:dyck_4
    """
    if within[1:]:
        raise click.UsageError("--within takes one input: join the conditions with &&")
    first, second = load_inputs(left, right, output=output, plus_is_union=plus_is_union)
    among = load_input(within[0], plus_is_union=plus_is_union) if within else None
    with progress_display() as progress:
        answer = crasp.diff(first, second, within=among, progress=progress, **options)
    finish(answer, as_json=as_json, status={"different": NO, "unknown": UNKNOWN}.get(answer.verdict, YES))

from functools import partial
from typing import Any

import click

import crasp
from crasp.cli.options import NO, UNKNOWN, YES, budget_options, finish, input_options, json_option, load_input


@click.command("diff")
@click.argument("left", metavar="A")
@click.argument("right", metavar="B")
@click.option("--subset", is_flag=True, help="Look only for words in A but not in B.")
@click.option("--within", metavar="INPUT", help="Look only among the words that this accepts.")
@input_options
@budget_options
@json_option
def command(
    left: str,
    right: str,
    within: str | None,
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
    load = partial(load_input, plus_is_union=plus_is_union)
    first, second = load(left, output=output), load(right, output=output)
    answer = crasp.diff(first, second, within=None if within is None else load(within), **options)
    finish(answer, as_json=as_json, status={"different": NO, "unknown": UNKNOWN}.get(answer.verdict, YES))

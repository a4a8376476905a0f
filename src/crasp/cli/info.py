from typing import Any

import click

import crasp
from crasp.cli.options import finish, input_options, json_option, load_input, model_options


@click.command("info")
@click.argument("source", metavar="INPUT")
@input_options
@model_options
@json_option
def command(source: str, alphabet: list[str] | None, as_json: bool, **reading: Any) -> None:
    """Show size, depth, precision, girth and fragment.

    \b
    Example:
      crasp info example:dyck_4
    """
    finish(crasp.info(load_input(source, **reading), alphabet=alphabet), as_json=as_json)

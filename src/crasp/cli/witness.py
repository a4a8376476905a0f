from typing import Any

import click

import crasp
from crasp.cli.options import NO, UNKNOWN, YES, budget_options, finish, input_options, json_option, load_input
from crasp.cli.progress import progress_display


@click.command("witness")
@click.argument("source", metavar="INPUT")
@input_options
@budget_options
@json_option
def command(source: str, output: str | None, plus_is_union: bool, as_json: bool, **options: Any) -> None:
    """Find a shortest accepted word, or prove that there is none.

    For a task, the word is one of its domain at which some output holds.
    Exits with 0 for nonempty, 1 for empty and 3 for unknown.

    \b
    Example:
      crasp witness '7 * #"a" + 11 * #"b" == 400'
    """
    language = load_input(source, output=output, plus_is_union=plus_is_union)
    with progress_display() as progress:
        answer = crasp.witness(language, progress=progress, **options)
    finish(answer, as_json=as_json, status={"empty": NO, "unknown": UNKNOWN}.get(answer.verdict, YES))

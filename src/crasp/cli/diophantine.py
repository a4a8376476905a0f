import re

import click

import crasp
from crasp.cli.options import NO, UNKNOWN, YES, budget_options, finish, json_option
from crasp.cli.out_option import out_option
from crasp.cli.progress import progress_display
from crasp.files import read_text, write_text


class _Command(click.Command):
    """Lets an equation start with a minus sign, which would otherwise make it an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" not in args and any(re.match("-[^-].*=", arg) for arg in args):
            equations = [arg for arg in args if "=" in arg and not arg.startswith("--")]
            args = [*(arg for arg in args if arg not in equations), "--", *equations]
        return super().parse_args(ctx, args)


@click.command("diophantine", cls=_Command)
@click.argument("equations", metavar="EQUATION...", nargs=-1, required=True)
@click.option("--solve", is_flag=True, help="Search for an accepted word, and decode it.")
@out_option("Write the program here instead of printing it.")
@budget_options
@json_option
def command(
    equations: tuple[str, ...], solve: bool, out: str | None, timeout: float, memory: int, as_json: bool
) -> None:
    """Turn polynomial equations into a depth-2 program, or solve them.

    Variables are natural numbers, 0 included. The program accepts a word exactly when the equations have a
    solution. An EQUATION may hold several, separated by commas, and - reads them from standard input.
    With --solve, exits with 0 for solved, 1 for unsolvable and 3 for unknown.

    \b
    Example:
      crasp diophantine 'x*y = 91' 'x = y + 6' --solve
    """
    from crasp.syntax.equations import MAX_EQUATION_CHARACTERS

    texts = [
        read_text("-", max_characters=MAX_EQUATION_CHARACTERS) if text == "-" else text for text in equations
    ]
    with progress_display() as progress:
        result = crasp.diophantine(texts, solve=solve, timeout=timeout, memory=memory, progress=progress)
    if out is not None:
        write_text(out, result.text)
    if out is None or solve or as_json:
        status = {"unsolvable": NO, "unknown": UNKNOWN}.get(result.verdict or "", YES)
        finish(result, as_json=as_json, status=status)

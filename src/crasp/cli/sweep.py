from typing import Any

import click

import crasp
from crasp.cli.options import (
    finish,
    input_options,
    json_option,
    list_option,
    load_inputs,
    memory_option,
    timeout_option,
)
from crasp.cli.out_option import out_option
from crasp.cli.progress import progress_display
from crasp.cli.train import settings_options


def _numbers(name: str, example: str, text: str) -> Any:
    """None unless it is given, as most defaults depend on --arch."""

    def split(_context: click.Context, _option: click.Parameter, parts: tuple[str, ...]) -> list[int] | None:
        try:
            return (
                [int(number) for part in parts for number in part.replace(",", " ").split()]
                if parts
                else None
            )
        except ValueError:
            raise click.BadParameter(
                f"expected whole numbers such as {example}, not {','.join(parts)!r}"
            ) from None

    return click.option(
        name, metavar="N,N", multiple=True, callback=split, help=f"{text}  [default: {example}]"
    )


def _listed(name: str, metavar: str, text: str) -> Any:
    return list_option(name, metavar, text, read=lambda listed: listed or None)


@click.command("sweep")
@click.argument("sources", metavar="TASK...", nargs=-1, required=True)
@out_option("Where runs, tables and plots go.", metavar="FOLDER", required=True)
@_listed("--arch", "A,B", "Of gpt2, llama and fixed-point.  [default: fixed-point]")
@_listed("--positions", "A,B", "Of none, learned (for gpt2) and rotary (for llama).  [default: none]")
@_numbers("--layers", "1", "The numbers of layers; with --arch, 2 unless given.")
@_numbers("--lengths", "10,20,40", "The training lengths; with --arch, 50 unless given.")
@_numbers("--seeds", "0,1,2", "The seeds, each of which gives a run.")
@_listed("--bins", "A-B,C-D", "Where to measure accuracy.  [default with --arch: 1-50,51-100,101-150]")
@_numbers("--test-lengths", "10,20,50,100,200", "Where to measure it without bins.")
@click.option(
    "--test-words", default=200, show_default=True, help="Words in a bin, or of each kind at a length."
)
@click.option("--max-length", default=256, show_default=True, help="How far to look for a failure.")
@click.option("--workers", type=int, help="Local processes.  [default: one a core]")
@click.option("--cluster", metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
@timeout_option(10.0, "For each call of diff and bound.")
@memory_option
@settings_options
@input_options
@json_option
def command(
    sources: tuple[str, ...], output: str | None, plus_is_union: bool, as_json: bool, **options: Any
) -> None:
    """Train on a grid of tasks, models, lengths and seeds; tabulate and plot accuracy and first failures.

    Runs that are already in FOLDER are not repeated, so a killed sweep goes on when it is run again.

    \b
    Examples:
      crasp sweep next:task:dyck_2 task:parity --arch gpt2 --positions none,learned --offsets -o paper
      crasp sweep example:at_least_5 example:majority --lengths 10,20 --seeds 0,1 -o results
    """
    tasks = dict(zip(sources, load_inputs(*sources, output=output, plus_is_union=plus_is_union), strict=True))
    with progress_display() as progress:
        given = {name: value for name, value in options.items() if value is not None}
        result = crasp.sweep(tasks, progress=progress, **given)
    finish(result, as_json=as_json)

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


def _numbers(name: str, default: str, text: str) -> Any:
    def split(listed: str) -> list[int]:
        try:
            return [int(number) for number in listed.replace(",", " ").split()]
        except ValueError:
            raise click.BadParameter(f"expected whole numbers such as {default}, not {listed!r}") from None

    return list_option(name, "N,N", text, default, split)


@click.command("sweep")
@click.argument("sources", metavar="TASK...", nargs=-1, required=True)
@out_option("Where runs, tables and plots go.", metavar="FOLDER", required=True)
@_numbers("--lengths", "10,20,40", "The training lengths.")
@_numbers("--seeds", "0,1,2", "The seeds, each of which gives a run.")
@_numbers("--test-lengths", "10,20,50,100,200", "Where to measure accuracy.")
@click.option("--test-words", default=200, show_default=True, help="Words of each kind at a test length.")
@click.option("--max-length", default=256, show_default=True, help="Probe this far before calling diff.")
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
    """Train on a grid of tasks, lengths and seeds; tabulate and plot accuracy and first failures.

    Runs that are already in FOLDER are not repeated, so a killed sweep goes on when it is run again.

    \b
    Example:
      crasp sweep example:at_least_5 example:majority --lengths 10,20 --seeds 0,1 -o results
    """
    tasks = dict(zip(sources, load_inputs(*sources, output=output, plus_is_union=plus_is_union), strict=True))
    with progress_display() as progress:
        result = crasp.sweep(tasks, progress=progress, **options)
    finish(result, as_json=as_json)

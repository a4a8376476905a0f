from typing import Any

import click

import crasp
from crasp.cli.class_options import class_options
from crasp.cli.options import (
    NO,
    UNKNOWN,
    YES,
    budget_options,
    finish,
    input_options,
    json_option,
    load_inputs,
    seed_option,
)
from crasp.cli.out_option import out_option
from crasp.cli.progress import progress_display
from crasp.files import write_text


@click.command("learn")
@click.argument("data", nargs=-1)
@click.option("--target", metavar="INPUT", help="Learn this input from its answers to queries alone.")
@click.option("--minimize", metavar="INPUT", help="Find a smaller program that is equivalent to this input.")
@click.option("--labels", metavar="FILE", help="The labels of DATA's words, line by line.")
@click.option("--errors", metavar="N", type=click.IntRange(0), default=0, help="Let N labels be wrong.")
@class_options
@click.option("--prove", is_flag=True, help="Spend up to the time limit on proving the program minimal.")
@out_option("Also write the program to this file.")
@input_options
@budget_options
@seed_option
@json_option
def command(
    data: tuple[str, ...],
    target: str | None,
    minimize: str | None,
    out: str | None,
    output: str | None,
    plus_is_union: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find a small program that fits labelled words, or that equals an input.

    DATA is CSV, TSV, JSON Lines, or NAME_src.txt beside NAME_tgt.txt. Exits with 1 if no program
    of the class would do, and with 3 if none was found.

    \b
    Examples:
      crasp learn words.csv --errors 3
      crasp learn --target 're:a+b+'
      crasp learn --minimize example:three_blocks
    """
    inputs = {name: text for name, text in (("target", target), ("minimize", minimize)) if text is not None}
    if len(inputs) + bool(data) != 1:
        raise click.UsageError("give exactly one of DATA, --target and --minimize")
    options.update(
        zip(inputs, load_inputs(*inputs.values(), output=output, plus_is_union=plus_is_union), strict=True)
    )
    with progress_display() as progress:
        learned = crasp.learn(data or None, progress=progress, **options)
    status = {"none": NO, "unknown": UNKNOWN}.get(learned.verdict, YES)
    try:
        finish(learned, as_json=as_json, status=status)
    finally:
        # The result is shown first, so that a file that cannot be written loses nothing.
        if out is not None and status == YES:
            write_text(out, str(learned))

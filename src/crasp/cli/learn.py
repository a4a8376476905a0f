import re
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
    load_input,
    model_options,
    seed_option,
)
from crasp.cli.out_option import out_option
from crasp.cli.progress import progress_display
from crasp.files import write_text

_KIND = re.compile("(re|example|task|next|py):")


@click.command("learn")
@click.argument("data", nargs=-1)
@click.option("--target", metavar="INPUT", help="Learn this input from its answers to queries alone.")
@click.option("--minimize", metavar="INPUT", help="Find a smaller program that is equivalent to this input.")
@click.option("--within", metavar="INPUT", help="Only the words that it accepts, or of its domain, count.")
@click.option(
    "--max-length", type=click.IntRange(1), help="Fit a Hugging Face model on all words up to this length."
)
@click.option(
    "--labels", metavar="FILE", multiple=True, help="The labels of a DATA file's words, line by line."
)
@click.option("--errors", metavar="N", type=click.IntRange(0), default=0, help="Let N labels be wrong.")
@class_options
@click.option("--prove", is_flag=True, help="Spend up to the time limit on proving the program minimal.")
@out_option("Also write the program to this file.")
@input_options
@model_options
@budget_options
@seed_option
@json_option
def command(
    data: tuple[str, ...],
    target: str | None,
    minimize: str | None,
    within: str | None,
    out: str | None,
    plus_is_union: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find a small program that fits labelled words, or that equals an input.

    DATA is CSV, TSV, JSON Lines, or NAME_src.txt beside NAME_tgt.txt. Of a task, --output is
    learned, within the domain. Exits with 1 if no program of the class would do, and with 3 if none
    was found.

    \b
    Examples:
      crasp learn words.csv --errors 3
      crasp learn --target 're:a+b+'
      crasp learn --minimize example:three_blocks
      crasp learn --target next:task:dyck --output b
    """
    inputs = {name: text for name, text in (("target", target), ("minimize", minimize)) if text is not None}
    if len(inputs) + bool(data) != 1:
        raise click.UsageError("give exactly one of DATA, --target and --minimize")
    if programs := [name for name in data if name.lower().endswith((".cr", ".crasp")) or _KIND.match(name)]:
        raise click.UsageError(f"{programs[0]} is an INPUT, not data: put --target or --minimize before it")
    options["labels"] = options["labels"] or None
    naming = {name: options.pop(name) for name in ("tokens", "bos", "read")}
    if data and any(value is not None for value in naming.values()):
        raise click.UsageError("--tokens, --bos and --read are for a Hugging Face model as --target")
    for name, text in inputs.items():
        loaded = load_input(
            text, output=options["output"], whole_tasks=True, plus_is_union=plus_is_union, **naming
        )
        # The line of a plain program has now been picked.
        options.update({name: loaded}, **{"output": None} if isinstance(loaded, crasp.Program) else {})
    if within is not None:
        options["within"] = load_input(within, plus_is_union=plus_is_union)
    with progress_display() as progress:
        learned = crasp.learn(data or None, progress=progress, **options)
    status = {"none": NO, "unknown": UNKNOWN}.get(learned.verdict, YES)
    try:
        finish(learned, as_json=as_json, status=status)
    finally:
        # The result is shown first, so that a file that cannot be written loses nothing.
        if out is not None and status == YES:
            write_text(out, str(learned))

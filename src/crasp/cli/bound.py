from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import crasp
from crasp.cli.class_options import class_options
from crasp.cli.options import (
    UNKNOWN,
    YES,
    budget_options,
    finish,
    input_options,
    json_option,
    load_inputs,
)
from crasp.cli.out_option import out_option
from crasp.cli.progress import progress_display


@click.command("bound")
@click.argument("source", metavar="INPUT", required=False)
@class_options
@click.option(
    "--class", "whole_class", is_flag=True, help="Bound every pair of the class; INPUT is optional."
)
@click.option(
    "--teach", metavar="FILE", help="Write a small labelled set of words that rules out every rival."
)
@out_option("Write the impostor here. A model's goes to a temporary file otherwise.")
@input_options
@budget_options
@json_option
def command(
    source: str | None,
    whole_class: bool,
    teach: str | None,
    out: str | None,
    output: str | None,
    plus_is_union: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Say how long training strings must be.

    A learner that returns any program of a class that fits all words up to this length is right at every
    length. With shorter words it may return the impostor. By default the class is the programs of INPUT's own
    fragment and size, or the models of its shape.

    \b
    Examples:
      crasp bound example:at_least_5
      crasp bound example:only_a --fragment plus --size 10 --teach words.csv
      crasp bound --class --fragment plus --size 8
    """
    if whole_class and (teach or out):
        raise click.UsageError("--teach and --out are about one target, so they do not go with --class")
    given = [] if source is None else [source]
    language = next(iter(load_inputs(*given, output=output, plus_is_union=plus_is_union)), None)
    if whole_class:
        with progress_display() as progress:
            complexity = crasp.class_bound(language, progress=progress, **options)
        finish(complexity, as_json=as_json)
    if language is None:
        raise click.UsageError("give an INPUT, or --class and --size for a whole class")
    with progress_display() as progress:
        result = crasp.bound(language, teach=teach is not None, progress=progress, **options)
    if result.impostor and not isinstance(result.impostor, crasp.Program):
        from tempfile import mkdtemp

        out = out or str(Path(mkdtemp(prefix="crasp-")) / "impostor.safetensors")
        result = replace(result, impostor_file=out)
    is_untaught = teach is not None and result.teaching_set is None
    if is_untaught:
        click.echo(f"{teach} was not written: {result.reason}", err=True)
    try:
        finish(result, as_json=as_json, status=UNKNOWN if is_untaught else YES)
    finally:
        # The result is shown first, so that a file that cannot be written loses nothing.
        if out is not None and Path(written := result.saved(out).impostor_file or out) != Path(out):
            click.echo(f"{result.reason}, so {out} was kept and the impostor is in {written}", err=True)
        if teach is not None and result.teaching_set is not None:
            from crasp.data.files.writing import write_dataset

            write_dataset(teach, result.teaching_set)

from dataclasses import replace
from pathlib import Path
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
)
from crasp.cli.out_option import out_option
from crasp.cli.progress import progress_display
from crasp.errors import needs_extra
from crasp.files import unfinished_path


@click.command("bound")
@click.argument("source", metavar="INPUT", required=False)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@class_options
@click.option(
    "--class", "whole_class", is_flag=True, help="Bound every pair of the class; INPUT is optional."
)
@click.option(
    "--teach", metavar="FILE", help="Write a small labelled set of words that rules out every rival."
)
@click.option(
    "--data",
    metavar="FILE",
    multiple=True,
    help="Ask whether this training set rules out every rival. Further arguments are more of its files.",
)
@click.option("--labels", metavar="FILE", help="With --data: the labels of its words, line by line.")
@click.option("--plot", metavar="FILE", help="Draw the training length for each size, as PNG, SVG or PDF.")
@out_option("Write the impostor here. A model's goes to a temporary file otherwise.")
@input_options
@budget_options
@json_option
def command(
    source: str | None,
    files: tuple[str, ...],
    data: tuple[str, ...],
    labels: str | None,
    plot: str | None,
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
    size and fragment (at least plus), or the models of its shape. With --data it exits with 1 if an impostor
    fits the training set, and with 3 if that stays open.

    \b
    Examples:
      crasp bound example:at_least_5
      crasp bound example:only_a --fragment plus --size 10 --teach words.csv
      crasp bound example:at_least_5 --data train.csv
      crasp bound --class --fragment plus --size 8
    """
    if whole_class and (teach or out or data or plot):
        raise click.UsageError(
            "--teach, --data, --plot and --out are about one target, so they do not go with --class"
        )
    if data and (teach or plot):
        raise click.UsageError("--teach and --plot are about all words, so they do not go with --data")
    if (files or labels) and not data:
        raise click.UsageError(
            f"bound takes one INPUT; for a training set, write --data {[*files, 'FILE'][0]}"
        )
    if plot:
        # A missing library must show before the search, and not after it.
        with needs_extra("plot"):
            import matplotlib  # noqa: F401
    given = [] if source is None else [source]
    language = next(iter(load_inputs(*given, output=output, plus_is_union=plus_is_union)), None)
    if whole_class:
        with progress_display() as progress:
            complexity = crasp.class_bound(language, progress=progress, **options)
        finish(complexity, as_json=as_json)
    if language is None:
        raise click.UsageError("give an INPUT, or --class and --size for a whole class")
    if data:
        with progress_display() as progress:
            answer = crasp.bound(language, data=[*data, *files], labels=labels, progress=progress, **options)
        try:
            finish(answer, as_json=as_json, status={True: YES, False: NO, None: UNKNOWN}[answer.enough])
        finally:
            if out is not None:
                answer.save_impostor(out)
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
        if plot is not None:
            result.plot(written := str(unfinished_path(plot)) if result.is_cut_short else plot)
            if Path(written) != Path(plot):
                click.echo(f"{result.reason}, so {plot} was kept and the plot is in {written}", err=True)

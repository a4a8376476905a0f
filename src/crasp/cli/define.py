from typing import Any

import click

import crasp
from crasp.cli.options import (
    ERROR,
    NO,
    UNKNOWN,
    YES,
    budget_options,
    finish,
    input_options,
    json_option,
)
from crasp.cli.out_option import out_option
from crasp.cli.progress import progress_display
from crasp.files import write_text

_LIST_SUFFIXES = (".csv", ".tsv", ".txt")


@click.command("define")
@click.argument("source", metavar="[INPUT]", required=False)
@click.option("--file", "path", metavar="F", help="A list or table of regexes, or - for standard input.")
@click.option(
    "--positions", is_flag=True, help="Allow ago and period, as for a model with position encodings."
)
@click.option("--end-marker", is_flag=True, help="Read the verdict at an extra final token.")
@click.option("--classify", is_flag=True, help="Find only the fragment, without program or reason.")
@out_option("Also write the program to this file.")
@input_options
@budget_options
@json_option
def command(
    source: str | None,
    path: str | None,
    classify: bool,
    out: str | None,
    output: str | None,
    plus_is_union: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Decide whether a program defines a regular language or task.

    The answer is plus, full or (with --positions) extended, with a proved program;
    or none, with the reason.
    An INPUT that ends in .csv, .tsv or .txt is a file of regexes.

    \b
    Examples:
      crasp define 're:(ab)*' --alphabet a,b
      crasp define 'next:re:(aa)*' --positions
    """
    from crasp.api.inputs import load_all

    if (source is None) == (path is None):
        raise click.UsageError("give either an INPUT, such as 're:(ab)*', or --file")
    is_list = source is None or (source.lower().endswith(_LIST_SUFFIXES) and not source.startswith("re:"))
    if out is not None and (is_list or classify):
        raise click.UsageError("--out writes one program: it takes one input, and no --classify")
    if output is not None and is_list:
        raise click.UsageError("--output picks a line of a program, and a file of regexes has none")
    if source is not None and not is_list:
        language = load_all(
            [source], output=output, plus_is_union=plus_is_union, alphabet=options["alphabet"]
        )[0]
        answer = crasp.define(language, classify=classify, **options)
        if out is not None and answer.program is not None:
            write_text(out, str(answer.program))
        status = NO if answer.fragment == "none" else UNKNOWN if answer.is_unfinished else YES
        finish(answer, as_json=as_json, status=status)
    with progress_display() as progress:
        answers = crasp.define_file(
            source or path or "",
            classify=classify,
            plus_is_union=plus_is_union,
            progress=progress,
            **options,
        )
    errors = [row.error for row in answers.rows if row.error is not None]
    for error in errors:
        click.echo(f"error: {error}", err=True)
    is_unfinished = any(row.definition and row.definition.is_unfinished for row in answers.rows)
    finish(answers, as_json=as_json, status=ERROR if errors else UNKNOWN if is_unfinished else YES)

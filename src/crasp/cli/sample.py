import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import crasp
from crasp.cli.options import (
    UNKNOWN,
    YES,
    budget_options,
    input_options,
    json_option,
    list_option,
    load_input,
    seed_option,
)
from crasp.cli.out_option import out_option
from crasp.cli.progress import progress_display


@click.command("sample")
@click.argument("source", metavar="INPUT")
@list_option("--lengths", "BINS", "Bins, as in 1-50,51-100,500.", "1-50")
@click.option(
    "-n", "--count", type=click.IntRange(1), default=1000, show_default=True, help="Words in each bin."
)
@list_option(
    "--kinds",
    "KIND[=SHARE],...",
    "Any of accepted, rejected, near (near misses) and boundary. By default the first two.",
)
@list_option(
    "--labels",
    "LABEL,...",
    "Add, for each position: prefixes (verdicts), next (tokens that may follow) or states (of the DFA).",
    "verdict",
)
@list_option("--splits", "NAME=SHARE,...", "Disjoint splits, as in train=8,test=2; a file each.")
@out_option("Write here, with a manifest, and not to standard output.")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv", "tsv", "paired"]),
    help="By default that of FILE's suffix, or else JSON Lines.",
)
@click.option("--per-bin", is_flag=True, help="Write a file for each bin.")
@input_options
@seed_option
@budget_options
@json_option
def command(
    source: str,
    kinds: str,
    splits: str,
    out: str | None,
    format: str | None,
    per_bin: bool,
    output: str | None,
    plus_is_union: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Draw distinct labelled words, in bins of lengths.

    Accepted and rejected words are uniform at each length, unless a note says otherwise. A bin with too few
    words is reported, not padded. A task's rows have its outputs at each position.

    \b
    Example:
      crasp sample example:dyck_4 --lengths 1-50,51-100 --splits train=8,test=2 -o dyck.csv
    """
    from crasp.data.files.writing import format_of, write_rows
    from crasp.data.sampling.saving import manifest_of

    out = None if out == "-" else out
    if not out and (per_bin or format == "paired"):
        raise click.UsageError("--per-bin and --format paired write several files: name them with -o")
    # A model's manifest names its file, so a source is loaded here only if an option changes its reading.
    language = (
        load_input(source, output=output, plus_is_union=plus_is_union) if output or plus_is_union else source
    )
    with progress_display() as progress:
        sample = crasp.sample(
            language, kinds=kinds or None, splits=splits or (), progress=progress, **options
        )
    if language is not source and sample.input.startswith("<"):
        # What was loaded has no text of its own, so the manifest says how it was named.
        given = [source, *["--output", output or ""] * bool(output), *["--plus-is-union"] * plus_is_union]
        sample = replace(sample, input=" ".join(given))
    is_short = any(part.stopped for part in sample.parts)
    if out:
        paths = replace(sample, input_files=(Path(source),)).save(out, format=format, per_bin=per_bin)
        files = list(map(str, paths))
        text = f"{sample}\nwrote {', '.join(files)}"
        click.echo(json.dumps({**sample.to_json(), "files": files}) if as_json else text)
        if not sample.is_finished and paths[-1] not in (Path(out), manifest_of(Path(out))):
            is_short = True
            click.echo(f"note: the sample is unfinished, so the files of {out} stay as they were", err=True)
    elif as_json:
        click.echo(json.dumps({**sample.to_json(), "rows": list(sample)}))
    else:
        write_rows([sys.stdout], sample, format_of(None, format))
        for note in sample.notes:
            click.echo(f"note: {note}", err=True)
    sys.exit(UNKNOWN if is_short else YES)

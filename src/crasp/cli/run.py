import json
import os
import sys
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

import crasp
from crasp.cli.options import NO, YES, finish, input_options, json_option, load_input, model_options
from crasp.cli.out_option import out_option
from crasp.files import origin_of, write_text

if TYPE_CHECKING:
    from crasp.results.trace import Trace

_VERDICTS = ("reject", "accept")
_JSON_VERDICTS = ('{"accepted": false}', '{"accepted": true}')
_DIGITS = bytes.maketrans(b"\0\1", b"01")


@click.command("run")
@click.argument("source", metavar="INPUT")
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option("--file", "files", metavar="F", multiple=True, help="Read a word a line; - is standard input.")
@click.option("--positions", is_flag=True, help="Also give the verdict of every prefix, as 0s and 1s.")
@click.option("--trace", is_flag=True, help="Show each named line at each position.")
@out_option("Write the traces as one HTML page.", metavar="PAGE.html")
@click.option(
    "--check",
    "datasets",
    metavar="DATA",
    multiple=True,
    help="Report the wrong labels and blind spots of a data set. Further arguments are more data sets.",
)
@click.option(
    "--labels", metavar="FILE", multiple=True, help="With --check: for each DATA, its labels line by line."
)
@input_options
@model_options
@json_option
def command(
    source: str,
    words: tuple[str, ...],
    files: tuple[str, ...],
    positions: bool,
    trace: bool,
    out: str | None,
    datasets: tuple[str, ...],
    labels: tuple[str, ...],
    alphabet: list[str] | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Accept or reject words, or give the outputs of a task on them.

    A WORD is aabb, 'open open close' or 'a^1000 (a b)^50'. With no WORD and no --file, words are read from
    standard input.

    \b
    Example:
      crasp run example:dyck_4 aabb 'a^5 b^5' '(a b)^1000000000000000000'
    """
    from crasp.api.running import run_stream, trace_stream
    from crasp.machine.lowered_tasks import as_task

    if datasets and (files or positions or trace):
        raise click.UsageError(
            "--check reads its words from DATA, and takes no --file, --positions or --trace"
        )
    if labels and not datasets:
        raise click.UsageError("--labels goes with --check")
    files = files or (() if words or datasets else ("-",))
    if source == "-" and "-" in (*files, *datasets):
        raise click.UsageError(
            "INPUT comes from standard input, so give the words as arguments or with --file"
        )
    if out and not trace:
        raise click.UsageError("--out writes the page of --trace: add that, or redirect the verdicts with >")
    if positions and trace:
        raise click.UsageError("--trace already shows every position: leave out --positions")
    for word in () if datasets else words:
        # Path.is_file raises on a word that is too long to be a name.
        if "." in word and os.path.isfile(word):  # noqa: PTH113
            raise click.UsageError(f"{word} is a file: read its words with --file, or its data with --check")
    language = load_input(source, **reading)
    show = _show if as_task(language).is_language else _show_outputs
    if datasets:
        audit = crasp.check(language, [*datasets, *words], labels=labels, alphabet=alphabet)
        # Repeats and overlap may be meant.
        finish(audit, as_json=as_json, status=NO if audit.wrong_labels else YES)
    if trace:
        typed = (crasp.trace(language, word, alphabet=alphabet) for word in words)
        read = (trace_stream(language, file, alphabet=alphabet) for file in files)
        _show_traces(chain(typed, chain.from_iterable(read)), out, as_json)
        return
    if words:
        show(crasp.run(language, words, positions=positions, alphabet=alphabet), positions, as_json)
    for file in files:
        if file == "-" and sys.stdin.isatty():
            click.echo("Type a word a line; Ctrl-D ends.", err=True)
        verdicts = None
        for verdicts in run_stream(language, file, positions=positions, alphabet=alphabet):
            show(verdicts, positions, as_json)
        if verdicts is None:
            click.echo(f"note: {origin_of(file)} holds no words", err=True)


def _show(verdicts: list[Any], positions: bool, as_json: bool) -> None:
    lines: Iterable[str]
    if not positions:
        lines = map((_JSON_VERDICTS if as_json else _VERDICTS).__getitem__, verdicts)
    elif as_json:
        lines = (
            json.dumps({"accepted": bool(row[-1]), "prefixes": list(map(bool, row))}) for row in verdicts
        )
    else:
        lines = (f"{_VERDICTS[row[-1]]} {bytes(row).translate(_DIGITS).decode()}" for row in verdicts)
    print("\n".join(lines), flush=True)


def _show_outputs(answers: list[Any], positions: bool, as_json: bool) -> None:
    from crasp.logic.words import spell_outputs

    spelled = cache(json.dumps if as_json else spell_outputs)

    def spell(names: Iterable[str] | None) -> str:
        return spelled(None if names is None else tuple(names))

    lines: Iterable[str]
    if not positions:
        lines = map(('{{"outputs": {}}}' if as_json else "{}").format, map(spell, answers))
    elif as_json:
        lines = (json.dumps({"outputs": row[-1], "prefixes": row}) for row in answers)
    else:
        lines = (" ".join("-" if names is None else spell(names) for names in row) for row in answers)
    print("\n".join(lines), flush=True)


def _show_traces(traces: "Iterable[Trace]", out: str | None, as_json: bool) -> None:
    from crasp.results.trace import html_page

    if out:
        traces = list(traces)
        write_text(out, html_page(traces))
    for trace in traces:
        click.echo(json.dumps(trace.to_json()) if as_json else trace.verdict if out else trace)

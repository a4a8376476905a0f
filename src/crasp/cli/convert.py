from typing import Any

import click

import crasp
from crasp.cli.options import budget_options, finish, input_options, json_option, load_input
from crasp.cli.out_option import out_option
from crasp.files import write_text


@click.command("convert")
@click.argument("source", metavar="INPUT")
@click.option("--to", "form", metavar="FORM", required=True, help="One of the forms above.")
@out_option("Write the result here instead of printing it.")
@input_options
@budget_options
@json_option
def command(source: str, form: str, out: str | None, as_json: bool, **options: Any) -> None:
    """Translate an input into another form.

    \b
    cr          a program
    core        ... without conditionals, min and max
    decomposed  ... whose comparisons all read #φ >= c (from plus)
    tl          ... without counts (from plus)
    depth2      ... of depth at most 2, over a larger alphabet
    dfa         the minimal automaton, as text
    dot, svg    ... as a picture
    latex       the program in the paper's notation
    smt2        Horn clauses for an SMT solver
    mona        a formula for MONA

    \b
    Example:
      crasp convert '#"a" >= 3' --to tl
    """
    language = load_input(source, output=options.pop("output"), plus_is_union=options.pop("plus_is_union"))
    result = crasp.convert(language, form.lower(), **options)
    if out is not None:
        write_text(out, result.text)
    if out is None or as_json:
        finish(result, as_json=as_json)

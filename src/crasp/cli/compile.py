from typing import Any, Literal

import click

import crasp
from crasp.cli.options import budget_options, finish, input_options, json_option, load_input
from crasp.cli.out_option import out_option


@click.command("compile")
@click.argument("source", metavar="INPUT")
@click.option(
    "--kind",
    type=click.Choice(["fixed", "log"], case_sensitive=False),
    help="fixed is (1,1) precision and takes plus programs; log is (1, log n) and takes full ones. "
    "The default is fixed where that applies.",
)
@click.option("--one-head", is_flag=True, help="Give a fixed model one head a layer, at twice the depth.")
@out_option("The .safetensors file to write.", required=True)
@input_options
@budget_options
@json_option
def command(
    source: str,
    kind: Literal["fixed", "log"] | None,
    one_head: bool,
    out: str,
    alphabet: list[str] | None,
    timeout: float,
    memory: int,
    as_json: bool,
    **reading: Any,
) -> None:
    """Build a transformer that is exact at every length.

    \b
    Example:
      crasp compile example:dyck_4 --kind log -o dyck_4.safetensors
    """
    language = load_input(source, **reading)
    model = crasp.compile(
        language, kind, one_head=one_head, alphabet=alphabet, timeout=timeout, memory=memory
    )
    model.save(out)
    finish(model, as_json=as_json)

"""Options and output that several commands share."""

import csv
import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

import click

import crasp
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT

if TYPE_CHECKING:
    from crasp.machine.reader import Language

YES, NO, UNKNOWN = 0, 1, 3

Decorator = Callable[[Any], Any]


class Result(Protocol):
    def to_json(self) -> dict[str, Any]: ...


def stacked(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _split_alphabet(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    if text is None:
        return None
    return [
        token.strip() or token
        for row in csv.reader(text.splitlines(), skipinitialspace=True)
        for token in row
        if token
    ]


alphabet_option = click.option(
    "--alphabet", metavar="A,B", callback=_split_alphabet, help="The only tokens; overrides any declaration."
)

# Gives the command `alphabet`, and `output` and `plus_is_union` for `load_input`.
input_options = stacked(
    alphabet_option,
    click.option("--output", metavar="NAME", help="The program's line to use as its output."),
    click.option("--plus-is-union", is_flag=True, help="Read + in a regex as union, as papers do."),
)

budget_options = stacked(
    click.option(
        "--timeout",
        metavar="SECONDS",
        type=click.FloatRange(0, min_open=True),
        default=DEFAULT_TIMEOUT,
        show_default=True,
        help="Stop searching after this long.",
    ),
    click.option(
        "--memory",
        metavar="MB",
        type=click.IntRange(1),
        default=DEFAULT_MEMORY,
        show_default=True,
        help="Stop searching past this much memory.",
    ),
)

json_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    callback=lambda context, _option, value: context.meta.setdefault("json", value),
    help="Print JSON.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Fixes random choices."
)


def load_input(source: str, *, output: str | None = None, plus_is_union: bool = False) -> "Language":
    """`crasp.load`, which also shows how a regex in the papers' notation was read."""
    language = crasp.load(source, output=output, plus_is_union=plus_is_union)
    if plus_is_union and (reading := getattr(language, "reading", None)):
        click.echo(f"read {source} as {reading}", err=True)
    return language


def finish(result: Result, *, as_json: bool, status: int = YES) -> NoReturn:
    """Prints a result of the API, as JSON or as its `str`, and exits."""
    click.echo(json.dumps(result.to_json()) if as_json else str(result).rstrip("\n"))
    sys.exit(status)

"""Options and output that several commands share."""

import csv
import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

import click

from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT

if TYPE_CHECKING:
    from crasp.api.inputs import Loaded

YES, NO, ERROR, UNKNOWN = range(4)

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
    if text[1:] and "," not in text and not text.startswith('"'):
        raise click.BadParameter(f"put commas between tokens, as in a,b; for the one token, write '{text},'")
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
    click.option("--output", metavar="NAME", help="Use only this output of a task, or line of a program."),
    click.option("--plus-is-union", is_flag=True, help="Read + in a regex as union, as papers do."),
)

# Gives the command `tokens`, `bos` and `read` for `load_input`.
model_options = stacked(
    click.option(
        "--tokens",
        metavar="A,B",
        callback=_split_alphabet,
        help="A Hugging Face model's tokens, in the order of their ids.",
    ),
    click.option(
        "--bos",
        metavar="TOKEN|ID",
        callback=lambda _context, _option, text: int(text) if text and text.isdecimal() else text,
        help="What the model reads before the word.",
    ),
    click.option(
        "--read",
        type=click.Choice(["verdict", "sets", "top"]),
        help="How its logits become outputs; follows its head.",
    ),
)


def timeout_option(default: float | None, text: str) -> Decorator:
    seconds = click.FloatRange(0, min_open=True)
    return click.option(
        "--timeout", metavar="SECONDS", type=seconds, default=default, show_default=True, help=text
    )


memory_option = click.option(
    "--memory",
    metavar="MB",
    type=click.IntRange(1),
    default=DEFAULT_MEMORY,
    show_default=True,
    help="Stop past this much memory.",
)

budget_options = stacked(timeout_option(DEFAULT_TIMEOUT, "Stop searching after this long."), memory_option)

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


def list_option(
    name: str, metavar: str, text: str, default: str = "", read: Callable[[str], Any] = str
) -> Decorator:
    """A list with commas, which may also be given in several parts."""
    return click.option(
        name,
        metavar=metavar,
        multiple=True,
        default=[default] if default else [],
        show_default=bool(default),
        callback=lambda _context, _option, parts: read(",".join(parts)),
        help=text,
    )


def load_inputs(*sources: str, plus_is_union: bool = False, **reading: Any) -> "list[Loaded]":
    """`crasp.load` for each. Regexes in the papers' notation are shown as they were read."""
    from crasp.api.inputs import load_all

    alphabet = click.get_current_context().params.get("alphabet")
    inputs = load_all(sources, alphabet=alphabet, plus_is_union=plus_is_union, **reading)
    for source, loaded in zip(sources, inputs, strict=True):
        if plus_is_union and (shown := getattr(loaded, "reading", None)):
            click.echo(f"read {source} as {shown}", err=True)
    return inputs


def load_input(source: str, **reading: Any) -> "Loaded":
    return load_inputs(source, **reading)[0]


def finish(result: Result, *, as_json: bool, status: int = YES) -> NoReturn:
    """Prints a result of the API, as JSON or as its `str`, and exits."""
    click.echo(json.dumps(result.to_json()) if as_json else str(result).rstrip("\n"))
    sys.exit(status)

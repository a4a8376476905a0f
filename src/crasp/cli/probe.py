import re
import sys
from importlib import import_module
from pathlib import Path
from runpy import run_path
from typing import Any

import click

import crasp
from crasp.cli.options import (
    NO,
    UNKNOWN,
    YES,
    budget_options,
    finish,
    input_options,
    json_option,
    load_input,
    seed_option,
)
from crasp.cli.progress import progress_display
from crasp.errors import InputError

_IN_FILE = re.compile(r"(?!re:)(.+\.py):(\w+)")
_IN_MODULE = re.compile(r"py:([\w.]+):(\w+)")


def _python_object(text: str) -> Any:
    """What `FILE.py:NAME` or `py:MODULE:NAME` names, or None for any other text."""
    if not (match := _IN_FILE.fullmatch(text) or _IN_MODULE.fullmatch(text)):
        if text.endswith(".py"):
            raise InputError(f"say which function or module of the file to probe, as in {text}:NAME")
        return None
    place, name = match.groups()
    try:
        if match.re is _IN_FILE:
            # As when Python runs the file, it can import its neighbours.
            sys.path.insert(0, str(Path(place).resolve().parent))
            names = run_path(place, run_name=Path(place).stem)
        else:
            names = vars(import_module(place))
    except Exception as error:
        raise InputError(f"loading {place} raised {type(error).__name__}: {error}") from error
    if not callable(names.get(name)):
        raise InputError(f"{place} defines no function or PyTorch module named {name}")
    return names[name]


@click.command("probe")
@click.argument("model")
@click.argument("task")
@click.option(
    "--max-length", type=click.IntRange(1), default=256, show_default=True, help="The longest word."
)
@click.option("--counts-only", is_flag=True, help="MODEL depends only on token counts and the last token.")
@click.option("--bos", metavar="ID", type=click.IntRange(0), help="An id to put first, for a PyTorch module.")
@click.option(
    "--threshold", type=float, help="A module's single output accepts above this: 0.5 for a probability."
)
@input_options
@budget_options
@seed_option
@json_option
def command(
    model: str, task: str, output: str | None, plus_is_union: bool, as_json: bool, **options: Any
) -> None:
    """Find the shortest word on which MODEL gets TASK wrong, by running it.

    MODEL is an INPUT, or a function or PyTorch module named as FILE.py:NAME or py:MODULE:NAME, whose code
    is run. Exits with 1 for a failure, 0 if there is provably none up to --max-length, and otherwise 3.

    \b
    Example:
      crasp probe example:dyck_4 example:dyck
    """
    examined = _python_object(model)
    if examined is None:
        examined = load_input(model, plus_is_union=plus_is_union)
    target = load_input(task, output=output, plus_is_union=plus_is_union)
    with progress_display() as progress:
        result = crasp.probe(examined, target, progress=progress, **options)
    finish(
        result, as_json=as_json, status={"different": NO, "agrees": YES, "unknown": UNKNOWN}[result.verdict]
    )

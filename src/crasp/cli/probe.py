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
    model_options,
    seed_option,
)
from crasp.cli.progress import progress_display
from crasp.errors import InputError
from crasp.tasks.python_objects import names_python, python_object


@click.command("probe")
@click.argument("model")
@click.argument("task")
@click.option(
    "--max-length", type=click.IntRange(1), default=256, show_default=True, help="The longest word."
)
@click.option("--counts-only", is_flag=True, help="MODEL depends only on token counts and the last token.")
@click.option("--within", metavar="INPUT", multiple=True, help="Look only among the words that this accepts.")
@model_options
@click.option(
    "--threshold", type=float, help="A module's single output accepts above this: 0.5 for a probability."
)
@input_options
@budget_options
@seed_option
@json_option
def command(
    model: str,
    task: str,
    within: tuple[str, ...],
    output: str | None,
    plus_is_union: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the shortest word on which MODEL gets TASK wrong, by running it.

    MODEL is an INPUT, such as a model's folder, or a function or PyTorch module named as FILE.py:NAME or
    py:MODULE:NAME, whose code is run. --tokens, --bos and --read apply to any such module too.
    Exits with 1 for a failure, 0 if there is provably none up to --max-length, and otherwise 3.

    \b
    Example:
      crasp probe example:dyck_4 example:dyck
    """
    from crasp.api.sources import is_library_model
    from crasp.machine.lowered_tasks import as_task

    if within[1:]:
        raise click.UsageError("--within takes one input: join the conditions with &&")
    among = load_input(within[0], plus_is_union=plus_is_union) if within else None
    naming = {name: options.pop(name) for name in ("tokens", "bos", "read")}
    reading = {"plus_is_union": plus_is_union, **(naming if is_library_model(task) else {})}
    target = load_input(task, output=output, keeps_domains=True, **reading)
    if names_python(model):
        examined = python_object(model)
        if isinstance(examined, str):
            raise InputError(f"{model} is a str, not a function, a PyTorch module or a task")
        options |= naming
    else:
        is_named = is_library_model(model) or not is_library_model(task)
        examined = load_input(model, plus_is_union=plus_is_union, **naming if is_named else {})
        if output is not None and not as_task(examined).is_language:
            examined = crasp.load(examined, output=output)
    with progress_display() as progress:
        result = crasp.probe(examined, target, within=among, progress=progress, **options)
    finish(
        result, as_json=as_json, status={"different": NO, "agrees": YES, "unknown": UNKNOWN}[result.verdict]
    )

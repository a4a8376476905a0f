"""What `crasp run --check` does."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import click

import crasp
from crasp.budget import OutOfBudget
from crasp.cli.options import NO, UNKNOWN, YES, finish

if TYPE_CHECKING:
    from crasp.machine.reader import Language


@contextmanager
def unknown_past_limits() -> Iterator[None]:
    """Labels that cannot be worked out in time are unknown, and not an error."""
    try:
        yield
    except OutOfBudget as stop:
        click.echo(f"unknown: {stop}", err=True)
        sys.exit(UNKNOWN)


def check_files(
    language: "Language", paths: Sequence[str], *, alphabet: list[str] | None, as_json: bool
) -> NoReturn:
    """Prints the audit. Only wrong labels fail it: repeats and overlap may be meant."""
    with unknown_past_limits():
        audit = crasp.check(language, paths, alphabet=alphabet)
    finish(audit, as_json=as_json, status=NO if audit.wrong_labels else YES)

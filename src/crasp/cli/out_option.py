"""The option that names a file to write, which must not cost the user another."""

import os
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from crasp.cli.options import Decorator, stacked

# The parameters of commands that can name files.
_READ = ("source", "sources", "model", "data", "target", "minimize", "labels", "files", "within")
_WRITTEN = ("out", "teach", "plot")


def out_option(text: str, *, metavar: str = "FILE", required: bool = False) -> Decorator:
    return stacked(click.option("-o", "--out", metavar=metavar, required=required, help=text), _guarded)


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def checking(**options: Any) -> None:
        read = _paths(options, _READ)
        if options.get("data"):
            from crasp.data.files.reading import files_read

            read += [str(file) for path in _paths(options, ("data",)) for file in files_read(path)]
        taken = {os.path.realpath(_file_of(source)) for source in read}
        for path in _paths(options, _WRITTEN):
            if path.lower().endswith(".crasp"):
                raise click.UsageError(f"{path} could not be read back: programs are written as .cr")
            if os.path.realpath(path) in taken or _is_of_a_model(path, taken):
                raise click.UsageError(f"{path} is another file of this command: choose a new name")
            taken.add(os.path.realpath(path))
        command(**options)

    return checking


def _file_of(source: str) -> str:
    """The file in `next:FILE` or `FILE.py:NAME`."""
    return re.sub(r"^next:|(?<=\.py):\w+$", "", source)


def _is_of_a_model(path: str, read: set[str]) -> bool:
    file = Path(path).resolve()
    return file.is_file() and str(file.parent) in read and (file.parent / "config.json").is_file()


def _paths(options: dict[str, Any], names: tuple[str, ...]) -> list[str]:
    values = (options.get(name) or () for name in names)
    paths = (path for value in values for path in ([value] if isinstance(value, str) else value))
    return [path for path in paths if path != "-" and not path.startswith("/dev/")]

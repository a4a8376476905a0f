"""Objects that the user names as `FILE.py:NAME` or `py:MODULE:NAME`. Loading one runs the user's code."""

import re
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from runpy import run_path
from traceback import extract_tb
from typing import Any

from crasp.errors import CraspError, InputError

# A regex or a formula, even one with a comment, is never taken for the name of a file.
_IN_FILE = re.compile(r'(?!re:|next:|py:|.*\s//|//)([^\n"]+\.py):(\w+)')
_IN_MODULE = re.compile(r"py:([\w.]+):(\w+)")


def names_python(text: str) -> bool:
    """Whether the text is meant to name an object, even if it lacks the NAME."""
    return text.startswith("py:") or bool(_IN_FILE.fullmatch(text) or _IN_FILE.fullmatch(f"{text}:NAME"))


def python_object(text: str) -> Any:
    """The object, after running its file or importing its module."""
    match = _IN_FILE.fullmatch(text) or _IN_MODULE.fullmatch(text)
    if match is None:
        spelling = "py:MODULE:NAME" if text.startswith("py:") else f"{text}:NAME"
        raise InputError(f"say which object of {text} is meant, as in {spelling}")
    place, name = match.groups()
    if match.re is _IN_FILE and not Path(place).is_file():
        raise InputError(f"cannot read {place}: there is no such file")
    try:
        if match.re is _IN_FILE:
            # As when Python runs the file, it can import its neighbours.
            with suppress(ValueError):
                sys.path.remove(folder := str(Path(place).resolve().parent))
            sys.path.insert(0, folder)
            names = run_path(place, run_name=Path(place).stem)
        else:
            names = vars(import_module(place))
    except (Exception, SystemExit) as error:
        raise InputError(f"loading {place} {what_was_raised(error)}") from error
    if name not in names:
        raise InputError(f"{place} defines nothing named {name}")
    return names[name]


def what_was_raised(error: BaseException) -> str:
    """An exception from the user's code, with the line of that code, for a message."""
    own = str(Path(__file__).parents[1]), "<frozen", import_module.__code__.co_filename
    frames = [f for f in extract_tb(error.__traceback__) if not f.filename.startswith(own)]
    place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    return (
        f"{'failed' if isinstance(error, CraspError) else f'raised {type(error).__name__}'}{place}: {error}"
    )

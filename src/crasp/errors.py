"""Every error that crasp raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

_CONTEXT = 60


class CraspError(Exception):
    """The root of all errors. Its message is written for the user."""


class InputError(CraspError, ValueError):
    """An input or option is wrong."""


class LimitError(CraspError):
    """An input or a result is past one of the stated limits."""


class UnsupportedError(CraspError):
    """A construction does not apply to this input, or needs something that is not installed."""


class ParseError(InputError):
    """Text is malformed at a known place."""

    line: int
    column: int

    @classmethod
    def at(
        cls, text: str, offset: int, cause: str, *, origin: str, hint: str = "", first_line: int = 1
    ) -> "ParseError":
        """Points a caret at `text[offset]`; `origin` names the file or argument that held the text."""
        start = text.rfind("\n", 0, offset) + 1
        line, column = first_line + text.count("\n", 0, offset), offset - start + 1
        before = text[max(start, offset - _CONTEXT) : offset]
        excerpt = before + text[offset : offset + _CONTEXT].partition("\n")[0]
        shown = "".join(character if character.isprintable() else " " for character in excerpt)
        message = f"{origin}:{line}:{column}: {cause}\n  {shown}\n  {' ' * len(before)}^"
        error = cls(f"{message}\nhint: {hint}" if hint else message)
        error.line, error.column = line, column
        return error


def whole_number(name: str, value: Any, *, least: int) -> int:
    """An argument as a plain `int`. NumPy's integers are taken too."""
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turns a failed import of an optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnsupportedError(
            f'this needs {error.name}: in a clone of crasp, run  pip install ".[{extra}]"'
        ) from None

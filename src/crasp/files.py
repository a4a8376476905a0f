"""Reading text and writing files, the same way everywhere."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import TextIO

from crasp.errors import InputError, LimitError

StrPath = str | os.PathLike[str]


def origin_of(path: StrPath) -> str:
    """How messages name a file."""
    return "<stdin>" if path == "-" else os.fspath(path)


@contextmanager
def open_text(path: StrPath) -> Iterator[TextIO]:
    """Opens a UTF-8 file, or standard input for `-`. CRLF reads as LF; a byte-order mark is dropped."""
    is_stdin = path == "-"
    try:
        with open(
            sys.stdin.fileno() if is_stdin else path, encoding="utf-8-sig", closefd=not is_stdin
        ) as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{origin_of(path)} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        # Errors of the block itself, such as a closed output pipe, name no file.
        if error.filename is None:
            raise
        raise InputError(f"cannot read {origin_of(path)}: {error.strerror}") from None


def read_text(path: StrPath, *, max_characters: int) -> str:
    with open_text(path) as file:
        text = file.read(max_characters + 1)
    if len(text) > max_characters:
        raise LimitError(f"{origin_of(path)} is longer than the limit of {max_characters:,} characters")
    return text


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Gives a scratch path that takes the place of `path` only if the block finishes.

    A file that is replaced keeps its permissions.
    """
    target = Path(path)
    try:
        if target.exists() and not target.is_file():
            # Renaming over a device or pipe such as /dev/stdout would destroy it.
            yield target
            return
        target = target.resolve()
        scratch = target.with_name(f".{os.urandom(4).hex()}.{target.name}")
        try:
            if is_replaced := target.exists():
                # A private file's new content is never open to others, not even while it is written.
                scratch.touch(0o600)
            yield scratch
            if is_replaced:
                with suppress(FileNotFoundError):
                    shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def unfinished_path(path: StrPath, files: Callable[[Path], Iterable[Path]] = lambda path: [path]) -> Path:
    """Where an unfinished result goes: `path` if that costs no file or folder, else a free name beside it.

    `files` gives all that a result under some name is written to.
    """
    path = Path(path)
    names = (f"{path.stem}.unfinished{number if number > 1 else ''}{path.suffix}" for number in count(1))
    choices = chain([path], (path.parent / name for name in names))
    return next(choice for choice in choices if not any(map(_is_taken, files(choice))))


def _is_taken(path: Path) -> bool:
    return path.is_file() or (path.is_dir() and any(path.iterdir()))


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")

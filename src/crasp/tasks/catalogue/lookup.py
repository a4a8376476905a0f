"""The catalogue's entries, and the task that `task:NAME(parameter=value)` names."""

import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import lru_cache, partial
from inspect import getdoc, signature
from typing import Any, NamedTuple

from crasp.errors import InputError, LimitError
from crasp.machine.task import Task
from crasp.tasks.catalogue import answers, languages

MAX_TASK_PARAMETER = 1_000

_HUANG = "Huang et al., arXiv 2410.02140"
_CALL = re.compile(r"\s*([\w-]*)\s*(?:\((.*)\))?\s*", re.DOTALL)
# For each type of parameter: how a value is written, and how that is said.
_VALUES = {
    bool: (r"true|false", "true or false"),
    int: (r"0*[1-9][0-9]*", "a whole number from 1"),
    float: (r"[0-9]+\.?[0-9]*|\.[0-9]+", "a number such as 0.5"),
}


class Entry(NamedTuple):
    """`make` builds the task from its parameters, and `source` says where it was posed."""

    make: Callable[..., Task]
    description: str
    source: str

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: given.default for name, given in signature(self.make).parameters.items()}

    def spelled(self, name: str) -> str:
        """With its parameters, at their defaults."""
        given = ", ".join(f"{key}={str(value).lower()}" for key, value in self.defaults.items())
        return f"task:{name}({given})" if given else f"task:{name}"


def _entries(source: str, *makers: Callable[..., Task]) -> dict[str, Entry]:
    return {make.__name__: Entry(make, getdoc(make) or "", source) for make in makers}


def _dyck(depth: int) -> Entry:
    return Entry(
        lambda: languages.bounded_dyck(depth=depth), f"D_{depth}: bounded_dyck of depth {depth}.", _HUANG
    )


CATALOGUE: Mapping[str, Entry] = {
    **_entries(_HUANG, answers.binary_majority, answers.majority, answers.interleaved_majority, answers.sort),
    **_entries(_HUANG, answers.unique_copy, answers.repeat_copy, answers.parity, answers.addition),
    **{
        name: Entry(partial(languages.stated, letters, text, None), description, _HUANG)
        for name, (description, letters, text) in languages.STATED.items()
    },
    **_entries(_HUANG, languages.bounded_dyck),
    **{f"dyck_{depth}": _dyck(depth) for depth in (2, 3, 4, 12)},
    **_entries("Yang, Cadilhac and Chiang", languages.blocks),
    **_entries("Liu et al.", languages.flip_flop),
    **_entries("a standard counter language", languages.dyck, languages.shuffled_dyck, languages.anbncn),
}


@lru_cache(maxsize=16)
def catalogue_task(text: str) -> Task:
    """The task `NAME` or `NAME(parameter=value, …)`."""
    name, entry, given = _find(text)
    parameters: dict[str, Any] = {}
    for setting in filter(str.strip, given.split(",")):
        key, has_value, value = map(str.strip, setting.lower().partition("="))
        if not has_value or key not in entry.defaults or key in parameters:
            raise InputError(f"cannot use {setting.strip()!r:.40} here: the task is {entry.spelled(name)}")
        parameters[key] = _value(key, value, type(entry.defaults[key]))
    return entry.make(**parameters)


def as_text(text: str) -> str:
    """What the task is and where it comes from, as comments, and then its program if it has one."""
    (name, entry, _), task = _find(text), catalogue_task(text)
    notes = [entry.description, f"Source: {entry.source}"]
    notes += [f"By default: {entry.spelled(name)}"] * bool(entry.defaults)
    if task.program is None:
        regex = getattr(task.language, "reading", None)
        notes.append(f"No program states it. It is {f'the regex {regex}' if regex else 'written in Python'}.")
    program = "" if task.program is None else str(task.language or task.program)
    return "".join(f"// {note}\n" for note in notes) + program


def _find(text: str) -> tuple[str, Entry, str]:
    """The name, its entry, and the text of the parameters. Letter case, `_` and `-` make no difference."""
    if not (call := _CALL.fullmatch(text)):
        raise InputError(f"task:{text:.60} is not of the form task:NAME or task:NAME(tokens=26)")
    plain = partial(re.sub, "[_-]", "")
    names, asked = {plain(name): name for name in CATALOGUE}, plain(call[1].lower())
    if asked not in names:
        close = " or ".join(f"task:{names[name]}" for name in get_close_matches(asked, names, 2, 0.5))
        hint = f"did you mean {close}? " * bool(close)
        raise InputError(f"there is no task {call[1]!r:.60}: {hint}`crasp examples` lists them")
    return names[asked], CATALOGUE[names[asked]], call[2] or ""


def _value(key: str, text: str, kind: Any) -> Any:
    pattern, expected = _VALUES[kind]
    if not re.fullmatch(pattern, text):
        raise InputError(f"{key} must be {expected}, not {text!r:.40}")
    if kind is bool:
        return text == "true"
    if float(text) > MAX_TASK_PARAMETER:
        raise LimitError(f"{key} is past the limit of {MAX_TASK_PARAMETER:,} for a task's parameter")
    return kind(float(text))

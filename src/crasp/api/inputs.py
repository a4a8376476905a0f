"""Loading the inputs of a question, as languages or as tasks."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from crasp.api.sources import Loaded as Loaded
from crasp.api.sources import Source as Source
from crasp.api.sources import examples as examples
from crasp.api.sources import is_library_model, read_source
from crasp.errors import InputError
from crasp.logic.alphabet import Tokens, joint_tokens, quote_some
from crasp.logic.program import Program
from crasp.logic.task_program import TaskProgram
from crasp.machine.lowered_tasks import as_task, pick
from crasp.machine.narrowing import only_output
from crasp.machine.reader import Language, Recognizer
from crasp.machine.task import Task, is_float_model
from crasp.syntax.programs import ProgramText

Alphabet: TypeAlias = Iterable[str] | None


def load(
    source: Source,
    *,
    output: str | None = None,
    plus_is_union: bool = False,
    tokens: Sequence[str] | Mapping[str, int] | None = None,
    bos: int | str | None = None,
    read: str | None = None,
) -> Loaded:
    """Reads any input: a program, a regular language, a model or a task.

    A string is a file or folder, program text, `re:PATTERN`, `example:NAME`, `task:NAME`, `next:INPUT`,
    `FILE.py:NAME`, `py:MODULE:NAME` (these two run that code), or `-` for standard input.

    `output` picks an output or a line. `plus_is_union` reads `+` in a regex as papers write it. For a
    Hugging Face model, `tokens` names its ids, `bos` is put first, and `read` is `verdict`, `sets` or `top`.
    Every public function calls this on its inputs, so call it only to set these or to reuse the result.
    """
    if isinstance(source, Program | TaskProgram) and output is tokens is bos is read is None:
        return source
    (loaded,) = load_all(
        [source], output=output, plus_is_union=plus_is_union, tokens=tokens, bos=bos, read=read
    )
    return loaded


def load_all(
    sources: Sequence[Source],
    *,
    output: str | None = None,
    plus_is_union: bool = False,
    alphabet: Alphabet = None,
    whole_tasks: bool = False,
    keeps_domains: bool = False,
    **naming: Any,
) -> list[Loaded]:
    """`load` for several inputs. Beside a task, a program that lacks the line `output` stays whole.

    With `whole_tasks`, tasks stay whole too, and the caller picks from them. With `keeps_domains`, a picked
    output is still a task with its domain, and a Hugging Face model stays whole, to be matched with it by
    name.
    """
    given = [option for option, value in naming.items() if value is not None]
    if given and not any(map(is_library_model, sources)):
        raise InputError(f"--{given[0]} is for a Hugging Face model, and there is none here")
    inputs = [read_source(source, plus_is_union, naming) for source in sources]
    has_task = any(map(_has_outputs, inputs))
    if output is not None and not has_task and not any(isinstance(read, ProgramText) for read in inputs):
        raise InputError(
            "--output picks an output or a line of a program, and this input has none; -o names a file"
        )

    def picked(read: Loaded | ProgramText) -> Loaded:
        name = None if whole_tasks and _has_outputs(read) else output
        if keeps_domains and isinstance(read, ProgramText) and read.is_task:
            read = read.program(None)
        if isinstance(read, ProgramText):
            is_meant = name is not None and (read.is_task or not has_task or read.has(name))
            return read.program(name if is_meant else None)
        if name is None or not _has_outputs(read):
            return read
        if keeps_domains and is_float_model(read):
            return read
        task = as_task(read)
        task = task.over(joint_tokens(task, alphabet=alphabet))
        return only_output(task, name) if keeps_domains and name in task.names else pick(task, name)

    return list(map(picked, inputs))


def _has_outputs(read: Loaded | ProgramText) -> bool:
    if isinstance(read, ProgramText):
        return read.is_task
    return isinstance(read, TaskProgram) or (isinstance(read, Task) and not read.is_language)


def load_language(source: Source) -> Language:
    """An input of a command that needs a verdict for every word."""
    loaded = load(source)
    if isinstance(loaded, Program | Recognizer):
        return loaded
    task = as_task(loaded)
    if task.language is None:
        names, last = quote_some(task.names), task.names[-1]
        has = f"the outputs {names}" if task.names[1:] else "a domain"
        raise InputError(
            f"this needs one verdict for each word, and the task has {has}: pick an output, as in "
            f"--output {shlex.quote(last)}, or in Python crasp.load(…, output={last!r})"
        )
    return task.language


def load_together(*sources: Source, alphabet: Alphabet = None) -> tuple[list[Language], Tokens]:
    """The inputs of one question as languages, and the tokens that it is about."""
    languages = list(map(load_language, sources))
    return languages, joint_tokens(*languages, alphabet=alphabet)


def load_tasks(*sources: Source, alphabet: Alphabet = None) -> tuple[list[Task], Tokens]:
    """The inputs of one question as tasks, and the tokens that it is about."""
    tasks = [as_task(load(source)) for source in sources]
    tokens = joint_tokens(*tasks, alphabet=alphabet)
    return [task.over(tokens) for task in tasks], tokens

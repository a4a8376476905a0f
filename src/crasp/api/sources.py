"""What each kind of input names: a program, a regular language, a model or a task."""

import os
import re
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from crasp.errors import InputError, ParseError, needs_extra
from crasp.files import StrPath, origin_of, read_text
from crasp.logic.formula import Formula
from crasp.logic.program import Program
from crasp.logic.task_program import TaskProgram
from crasp.machine.lowered_tasks import as_task
from crasp.machine.reader import Language, Recognizer
from crasp.machine.task import Task
from crasp.syntax.programs import MAX_PROGRAM_CHARACTERS, ProgramText
from crasp.tasks.python_objects import names_python, python_object

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

Loaded: TypeAlias = Language | TaskProgram | Task
Source: TypeAlias = Union[str, os.PathLike[str], Formula, Program, Recognizer, TaskProgram, Task, "DFA"]

# No formula ends in a dot and letters, unless in a comment.
_FILE_NAME = re.compile(r"(?!.*//)[^\n]*\.\w*[A-Za-z]\w*|/dev/[\w/]+")
# Repeats or unions, without the quotes, counts and spaces of a formula.
_REGEX_LIKE = re.compile(r"(?=.*[*+?|])[\w()|*+?.,^{}\[\]]+")
# A path, or a name as on a model hub.
_FOLDER_LIKE = re.compile(r"[A-Za-z][\w.-]*(?:/[\w.-]*)+|[A-Za-z]+[\d-][\w.-]*")


def read_source(source: Source, plus_is_union: bool, naming: dict[str, Any]) -> Loaded | ProgramText:
    """Program text comes back with its output still to be picked. `naming` is for a Hugging Face model."""
    if isinstance(source, Program | Recognizer | TaskProgram | Task):
        return source
    if isinstance(source, Formula):
        return Program(source)
    if is_library_model(source):
        return _library_model(source, naming)
    if isinstance(source, str):
        return _read_string(source, plus_is_union)
    if isinstance(source, os.PathLike):
        return _read_file(source)
    if type(source).__module__.startswith("automata."):
        from crasp.automata.regular import Regular

        return Regular.from_dfa(source)
    raise InputError(f"expected a program, a formula, a path, a DFA, a model or a task, not {source!r}")


def _read_string(source: str, plus_is_union: bool) -> Loaded | ProgramText:
    match source.partition(":"):
        case "re", ":", pattern:
            from crasp.automata.regular import Regular

            return Regular.from_pattern(pattern, plus_is_union=plus_is_union)
        case "next", ":", inner:
            return _next_tokens(inner, plus_is_union)
        case "task", ":", name:
            from crasp.tasks.catalogue.lookup import catalogue_task

            return catalogue_task(name)
        case "example", ":", name:
            if name not in (texts := examples()):
                raise InputError(f"there is no example {name!r}: the examples are {', '.join(texts)}")
            return ProgramText(texts[name], source)
    if names_python(source):
        return _python_input(source)
    return _read_file(source) if _names_a_file(source) else _inline(source)


def _next_tokens(source: str, plus_is_union: bool) -> Task:
    from crasp.tasks.next_tokens import NextTokens

    read = None if not source or source.startswith("next:") else read_source(source, plus_is_union, {})
    task = None if read is None else as_task(read.program() if isinstance(read, ProgramText) else read)
    if task is None or task.language is None:
        raise InputError("next: goes before a regular language, not a task, as in next:re:a*b")
    return (task.next_tokens() or NextTokens(task.language)).drawing_like(task)


def _python_input(source: str) -> Loaded:
    found = python_object(source)
    if isinstance(found, Formula | Program | Recognizer | TaskProgram | Task):
        return Program(found) if isinstance(found, Formula) else found
    hint = '\nhint: give it tokens, as in  task = crasp.PythonTask(["a", "b"], function)' * callable(found)
    raise InputError(f"{source} is a {type(found).__name__}, not a task or a program{hint}")


def _read_file(path: StrPath) -> Loaded | ProgramText:
    if Path(path).name in ("config.json", "model.safetensors") and is_library_model(Path(path).parent):
        # One of our own models may lie there too.
        with suppress(InputError):
            if Path(path).suffix != ".json":
                return _fixed_model(path)
        raise InputError(f"{path} is part of a Hugging Face model: name its folder, {Path(path).parent}")
    match Path(path).suffix.lower():
        case ".safetensors":
            return _fixed_model(path)
        case ".att":
            from crasp.automata.files.att import read_att

            return read_att(path)
        case ".dot" | ".gv":
            from crasp.automata.files.dot import read_dot

            return read_dot(path)
    if os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"{path} is a folder, and has no config.json of a Hugging Face model")
    try:
        return ProgramText(read_text(path, max_characters=MAX_PROGRAM_CHARACTERS), origin_of(path))
    except ParseError:
        if Path(path).suffix.lower() not in (".csv", ".tsv", ".jsonl"):
            raise
        hint = "learn finds a program for labelled words, and run INPUT --check audits them"
        raise InputError(f"{path} is data, and a program is needed here\nhint: {hint}") from None


def _fixed_model(path: StrPath) -> Recognizer:
    from crasp.transformer.fixed.model import Transformer

    return Transformer.load(path)


def is_library_model(source: Any) -> bool:
    """Whether it is a Hugging Face model, or the folder of one."""
    if isinstance(source, str | os.PathLike):
        return os.path.isfile(os.path.join(source, "config.json"))  # noqa: PTH113, PTH118
    return hasattr(source, "save_pretrained") and hasattr(source, "config")


def _library_model(source: Any, naming: dict[str, Any]) -> Task:
    with needs_extra("hf"):
        from crasp.transformer.floating.model import FloatTransformer, Naming

        if isinstance(source, str | os.PathLike):
            return FloatTransformer.from_folder(Path(source), Naming(**naming))
        return FloatTransformer.from_module(source, Naming(**naming))


def _inline(text: str) -> ProgramText:
    try:
        return ProgramText(text, "<formula>")
    except ParseError as error:
        if _FOLDER_LIKE.fullmatch(text):
            hint = f'a model is a local folder, and is never downloaded; a token is written "{text}"'
            raise InputError(f"{text} is no file, folder or formula\nhint: {hint}") from None
        if not _REGEX_LIKE.fullmatch(text):
            raise
        hint = "if it is a regex, put re: before it"
        raise ParseError.at(
            text, error.column - 1, "this is not a formula", origin="<formula>", hint=hint
        ) from None


def _names_a_file(text: str) -> bool:
    # Path.exists raises on a formula that is too long to be a name.
    return text == "-" or bool(_FILE_NAME.fullmatch(text)) or os.path.exists(text)  # noqa: PTH110


def examples() -> dict[str, str]:
    """The text of each example program, by name. `example:NAME` is an input."""
    files = sorted(resources.files("crasp_examples").iterdir(), key=lambda file: file.name)
    return {file.name[:-3]: file.read_text(encoding="utf-8") for file in files if file.name.endswith(".cr")}

"""Turning whatever names an input into a program, a regular language, a model or a task."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from crasp.errors import InputError, ParseError, needs_extra
from crasp.files import StrPath, origin_of, read_text
from crasp.logic.alphabet import Tokens, joint_tokens, quote_all
from crasp.logic.formula import Formula
from crasp.logic.program import Program
from crasp.logic.task_program import TaskProgram
from crasp.machine.lowered_tasks import as_task, pick
from crasp.machine.reader import Language, Recognizer
from crasp.machine.task import Task
from crasp.syntax.programs import MAX_PROGRAM_CHARACTERS, ProgramText

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

Loaded: TypeAlias = Language | TaskProgram | Task
Source: TypeAlias = Union[str, os.PathLike[str], Formula, Program, Recognizer, TaskProgram, Task, "DFA"]
Alphabet: TypeAlias = Iterable[str] | None

# No formula ends in a dot and letters, unless in a comment.
_FILE_NAME = re.compile(r"(?!.*//)[^\n]*\.\w*[A-Za-z]\w*|/dev/[\w/]+")
# Repeats or unions, without the quotes, counts and spaces of a formula.
_REGEX_LIKE = re.compile(r"(?=.*[*+?|])[\w()|*+?.,^{}\[\]]+")


def load(
    source: Source,
    *,
    output: str | None = None,
    plus_is_union: bool = False,
    tokens: Sequence[str] | Mapping[str, int] | None = None,
    bos: int | str | None = None,
    read: str | None = None,
) -> Loaded:
    """Reads any input: a file, program text, `re:PATTERN`, `example:NAME`, a model, or `-`.

    `output` picks an output or a line. `plus_is_union` reads `+` in a regex as papers write it. For a
    Hugging Face model, `tokens` names its ids, `bos` is put first, and `read` is `verdict`, `sets` or `top`.
    Every public function calls this on its inputs, so call it only to set these or to reuse the result.
    """
    return load_all([source], output=output, plus_is_union=plus_is_union, tokens=tokens, bos=bos, read=read)[
        0
    ]


def load_all(
    sources: Sequence[Source],
    *,
    output: str | None = None,
    plus_is_union: bool = False,
    alphabet: Alphabet = None,
    **naming: Any,
) -> list[Loaded]:
    """`load` for several inputs. Beside a task, a program that lacks the line `output` stays whole."""
    given = [option for option, value in naming.items() if value is not None]
    if given and not any(map(_is_library_model, sources)):
        raise InputError(f"--{given[0]} is for a Hugging Face model, and there is none here")
    inputs = [_library_model(x, naming) if _is_library_model(x) else _read(x, plus_is_union) for x in sources]
    has_task = any(
        isinstance(x, TaskProgram | Task) or (isinstance(x, ProgramText) and x.is_task) for x in inputs
    )
    if output is not None and not has_task and not any(isinstance(x, ProgramText) for x in inputs):
        raise InputError(
            "--output picks an output or a line of a program, and this input has none; -o names a file"
        )

    def picked(read: Loaded | ProgramText) -> Loaded:
        if isinstance(read, ProgramText):
            is_meant = read.is_task or not has_task or (output is not None and read.has(output))
            return read.program(output if is_meant else None)
        if output is None or not isinstance(read, TaskProgram | Task):
            return read
        task = as_task(read)
        return (
            read
            if task.is_language and len(inputs) > 1
            else pick(task.over(joint_tokens(task, alphabet=alphabet)), output)
        )

    return list(map(picked, inputs))


def load_language(source: Source) -> Language:
    """An input of a command that needs a verdict for every word."""
    loaded = load(source)
    if not isinstance(loaded, TaskProgram | Task):
        return loaded
    task = as_task(loaded)
    if task.language is None:
        has = (
            f"the outputs {quote_all(task.names[:30])}{' …' * (len(task.names) > 30)}"
            if task.names[1:]
            else "a domain"
        )
        raise InputError(
            f"this needs one verdict for each word, and the task has {has}: pick an output, as in "
            f"--output {shlex.quote(task.names[-1])}, or in Python crasp.load(…, output={task.names[-1]!r})"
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


def _read(source: Source, plus_is_union: bool) -> Loaded | ProgramText:
    if isinstance(source, Program | Recognizer | TaskProgram | Task):
        return source
    if isinstance(source, Formula):
        return Program(source)
    if isinstance(source, str) and source.startswith("re:"):
        from crasp.automata.regular import Regular

        return Regular.from_pattern(source.removeprefix("re:"), plus_is_union=plus_is_union)
    if isinstance(source, str) and source.startswith("next:"):
        from crasp.tasks.next_tokens import NextTokens

        if source.startswith("next:next:") or source == "next:":
            raise InputError("next: goes before a regular language, as in next:re:a*b")
        return NextTokens(load_language(load(source.removeprefix("next:"), plus_is_union=plus_is_union)))
    if isinstance(source, str) and source.startswith("example:"):
        texts, name = examples(), source.removeprefix("example:")
        if name not in texts:
            raise InputError(f"there is no example {name!r}: the examples are {', '.join(texts)}")
        return ProgramText(texts[name], source)
    if isinstance(source, str) and not _names_a_file(source):
        return _inline(source)
    if not isinstance(source, str | os.PathLike):
        if type(source).__module__.startswith("automata."):
            from crasp.automata.regular import Regular

            return Regular.from_dfa(source)
        raise InputError(f"expected a program, a formula, a path, a DFA or a model, not {source!r}")
    return _read_file(source)


def _read_file(path: StrPath) -> Language | ProgramText:
    match Path(path).suffix.lower():
        case ".safetensors":
            from crasp.transformer.fixed.model import Transformer

            return Transformer.load(path)
        case ".att":
            from crasp.automata.files.att import read_att

            return read_att(path)
        case ".dot" | ".gv":
            from crasp.automata.files.dot import read_dot

            return read_dot(path)
    if os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"{path} is a folder, and has no config.json of a Hugging Face model")
    return ProgramText(read_text(path, max_characters=MAX_PROGRAM_CHARACTERS), origin_of(path))


def _is_library_model(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return os.path.isfile(Path(source, "config.json"))  # noqa: PTH113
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

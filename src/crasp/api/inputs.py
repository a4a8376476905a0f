"""Turning whatever names an input into a program, a regular language or a model."""

import os
import re
from collections.abc import Iterable
from importlib import resources
from typing import TYPE_CHECKING, TypeAlias, Union

from crasp.errors import InputError, ParseError
from crasp.files import origin_of, read_text
from crasp.logic.alphabet import Tokens, joint_tokens
from crasp.logic.formula import Formula
from crasp.logic.program import Program
from crasp.machine.reader import Language, Recognizer
from crasp.syntax.programs import MAX_PROGRAM_CHARACTERS, parse

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

Source: TypeAlias = Union[str, os.PathLike[str], Formula, Program, Recognizer, "DFA"]
Alphabet: TypeAlias = Iterable[str] | None

# No formula ends in a dot and letters, unless in a comment.
_FILE_NAME = re.compile(r"(?!.*//)[^\n]*\.\w*[A-Za-z]\w*|/dev/[\w/]+")
# Repeats or unions, without the quotes, counts and spaces of a formula.
_REGEX_LIKE = re.compile(r"(?=.*[*+?|])[\w()|*+?.,^{}\[\]]+")


def load(source: Source, *, output: str | None = None, plus_is_union: bool = False) -> Language:
    """Reads a `.cr`, `.crasp` or `.safetensors` file, program text, `re:PATTERN`, `example:NAME` or `-`.

    `output` picks a program's output line. `plus_is_union` reads `+` in a regex as papers write it.
    Every public function calls this on its inputs, so call it only to set these or to reuse the result.
    """
    if output is not None and not is_program_text(source):
        raise InputError(
            "--output picks a line of a program's text, and this input has none; -o names a file"
        )
    if isinstance(source, Program | Recognizer):
        return source
    if isinstance(source, Formula):
        return Program(source)
    if isinstance(source, str) and source.startswith("re:"):
        from crasp.automata.regular import Regular

        return Regular.from_pattern(source.removeprefix("re:"), plus_is_union=plus_is_union)
    if isinstance(source, str) and source.startswith("example:"):
        texts, name = examples(), source.removeprefix("example:")
        if name not in texts:
            raise InputError(f"there is no example {name!r}: the examples are {', '.join(texts)}")
        return parse(texts[name], output=output, origin=source)
    if isinstance(source, str) and not _names_a_file(source):
        return _inline(source, output)
    if not isinstance(source, str | os.PathLike):
        if type(source).__module__.startswith("automata."):
            from crasp.automata.regular import Regular

            return Regular.from_dfa(source)
        raise InputError(f"expected a program, a formula, a path, a DFA or a model, not {source!r}")
    if not is_program_text(source):
        from crasp.transformer.fixed.files import load_model

        return load_model(source)
    text = read_text(source, max_characters=MAX_PROGRAM_CHARACTERS)
    return parse(text, output=output, origin=origin_of(source))


def is_program_text(source: Source) -> bool:
    """Whether `load` would parse it, or the file that it names, as a program."""
    is_regex = isinstance(source, str) and source.startswith("re:")
    is_text = isinstance(source, str | os.PathLike) and not is_regex
    return is_text and not str(source).lower().endswith(".safetensors")


def _inline(text: str, output: str | None) -> Program:
    try:
        return parse(text, output=output)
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


def load_together(*sources: Source, alphabet: Alphabet = None) -> tuple[list[Language], Tokens]:
    """The inputs of one question, and the tokens that it is about."""
    languages = [load(source) for source in sources]
    return languages, joint_tokens(*languages, alphabet=alphabet)


def examples() -> dict[str, str]:
    """The text of each example program, by name. `example:NAME` is an input."""
    files = sorted(resources.files("crasp_examples").iterdir(), key=lambda file: file.name)
    return {file.name[:-3]: file.read_text(encoding="utf-8") for file in files if file.name.endswith(".cr")}

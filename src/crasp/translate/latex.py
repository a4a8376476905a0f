"""Programs in the paper's notation, for a LaTeX document that loads amsmath and amssymb."""

import re

from crasp.logic.alphabet import quote
from crasp.logic.printing import print_lines, print_task_lines
from crasp.logic.program import Program
from crasp.logic.task_program import TaskProgram

_LEXEME = re.compile(r'"(?:[^"\\]|\\.)*"|\w+|&&|\|\||[<>=!]=|.')
_SYMBOLS = {
    "=": "&:=",
    "&&": r"\land",
    "||": r"\lor",
    "!": r"\lnot ",
    "==": "=",
    "!=": r"\neq",
    "<=": r"\leq",
    ">=": r"\geq",
    "*": r"\cdot",
    "#": r"\#",
    "true": r"\top",
    "false": r"\bot",
    "if": r"\text{ if }",
    "else": r"\text{ else }",
}
_CALLS = {"previously": r"\Diamond", "historically": r"{\boxminus}", "min": r"\min", "max": r"\max"}
_ESCAPES = str.maketrans(
    {
        **{character: rf"\{character}" for character in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        # After ! or ? a plain one would join it into another sign.
        "`": r"\textasciigrave{}",
        " ": r"\ ",
    }
)
_BREAKS_BEFORE = ("&&", "||", "+", "else")
_ROW_WIDTH = 40


def to_latex(program: Program | TaskProgram) -> str:
    """An `align*` with a row for each line. It respells the printed program, and so groups alike."""
    rows = []
    if program.alphabet is not None:
        listed = ", ".join(_token(quote(token)) for token in program.alphabet)
        rows.append(rf"\Sigma &= \{{{listed}\}}")
    names = [(line.name, line.node) for line in program.lines]
    if isinstance(program, Program):
        lines = print_lines(program.output, names)
    else:
        heads = {"domain =" if head == "domain" else head: node for head, node in program.statements.items()}
        lines = print_task_lines(heads, names)
    for line in lines:
        match lexemes := _LEXEME.findall(line):
            case ["output", " ", name, " ", "=", *rest]:
                rows.append(rf"\varphi_{{{_token(name)}}} &:={_row(rest)}")
            case _:
                rows.append(("" if lexemes[2:3] == ["="] else r"\varphi &:= ") + _row(lexemes))
    return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}\n"


def _row(lexemes: list[str]) -> str:
    pieces, width = [], 0
    for lexeme, following in zip(lexemes, [*lexemes[1:], ""], strict=True):
        if width > _ROW_WIDTH and lexeme in _BREAKS_BEFORE:
            pieces.append("\\\\\n  &\\qquad ")
            width = 0
        is_call = following == "(" and lexeme.isalpha()
        pieces.append(_CALLS.get(lexeme, rf"\operatorname{{{lexeme}}}") if is_call else _spell(lexeme))
        width += 1 if is_call else len(lexeme.strip('" '))
    return "".join(pieces)


def _spell(lexeme: str) -> str:
    if lexeme in _SYMBOLS:
        return _SYMBOLS[lexeme]
    if lexeme.startswith('"'):
        return _token(lexeme)
    if not re.match(r"(?![0-9])\w", lexeme):
        return lexeme
    if numbered := re.fullmatch("([A-Za-z])_([0-9]+)", lexeme):
        return f"{numbered[1]}_{{{numbered[2]}}}"
    return rf"\textit{{{lexeme.translate(_ESCAPES)}}}"


def _token(quoted: str) -> str:
    """Letters stand out by their font. Other tokens keep their quotes, or ( would read as mathematics."""
    return rf"\texttt{{{(quoted[1:-1] if quoted[1:-1].isalpha() else quoted).translate(_ESCAPES)}}}"

"""Reading programs in the `.cr` and `.crasp` dialects."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from crasp.budget import seldom_collecting
from crasp.errors import InputError, LimitError
from crasp.logic.builder import period
from crasp.logic.formula import Formula
from crasp.logic.program import Line, Program
from crasp.syntax.grammar import names_in, parse_statements
from crasp.syntax.meaning import Meaning, Statement, unquote
from crasp.syntax.mistakes import Mistake
from crasp.syntax.slips import refuse_divisions, refuse_ignored_lines

MAX_PROGRAM_CHARACTERS = 10_000_000

_NO_RECURSION = "C-RASP has no recursion, not even through a delay: to flip at every position, use a period"
_CRASP_HEADER = re.compile(r"^[^\S\n]*alphabet[^\S\n]*:", re.IGNORECASE | re.MULTILINE)


@seldom_collecting()
def parse(text: str, *, output: str | None = None, origin: str = "<formula>") -> Program:
    """Reads program text. An `ALPHABET:` header, or an `origin` that ends in `.crasp`, selects that dialect.

    `output` names the line to use as the output, and `origin` names the text in errors.
    """
    if len(text) > MAX_PROGRAM_CHARACTERS:
        raise LimitError(f"{origin} is longer than the limit of {MAX_PROGRAM_CHARACTERS:,} characters")
    is_cr = not (origin.lower().endswith(".crasp") or _CRASP_HEADER.search(text))
    meaning = Meaning(text)
    try:
        trees = parse_statements(text, is_cr=is_cr)
        statements = list((_cr_lines if is_cr else _crasp_rules)(trees, meaning))
        if not statements:
            raise Mistake(0, "there is no formula here", 'write one, such as #"a" > #"b"')
        refuse_divisions(meaning, is_cr)
        if is_cr and not output:
            refuse_ignored_lines(statements, text)
        formula = _output(statements, output or (None if is_cr else "Out"), meaning, origin)
    except Mistake as mistake:
        raise mistake.placed(text, origin) from None
    lines = [
        Line(name, span.node, tree.children[0].line) for name, span, tree in statements if name is not None
    ]
    return Program(formula, alphabet=meaning.declared, lines=lines)


def _output(statements: list[Statement], name: str | None, meaning: Meaning, origin: str) -> Formula:
    spans = {line_name: span for line_name, span, _ in statements}
    if name is not None and name not in spans:
        names = ", ".join([line_name for line_name in spans if line_name][-20:]) or "none"
        hint = "; to write a file, use -o" if "." in name else ""
        raise InputError(
            f"{origin} has no line named {name}: pick one with --output (its lines: {names}){hint}"
        )
    return meaning.formula(statements[-1][1] if name is None else spans[name])


def _cr_lines(trees: list[Any], meaning: Meaning) -> Iterator[Statement]:
    for keyword, *tokens in (tree.children for tree in trees if tree.data == "alphabet"):
        _declare(meaning, keyword.start_pos, [unquote(token) for token in tokens])
    for tree in trees:
        first = tree.children[0]
        if tree.data == "use":
            library = first.split()[1]
            if library == "pos_even":
                meaning.names[library] = period(2, 0)
            elif not re.fullmatch("pred([0-9]*|N)", library):
                hint = "the imports are pred, predN and pos_even"
                raise Mistake(first.start_pos, f"there is no import {library}", hint)
        elif tree.data == "bare":
            span = meaning.of(first)
            if tree is not next(last for last in reversed(trees) if last.data != "alphabet"):
                hint = "give it a name, or join it to the next line with && or ||"
                raise Mistake(span.start_pos, "only the last line may be a bare formula", hint)
            yield Statement(None, span, tree)
        elif tree.data == "define":
            if first in ("true", "false", "⊤", "⊥"):
                raise Mistake(first.start_pos, f"{first} cannot be assigned", "choose another name")
            try:
                span = meaning.of(tree.children[1])
            except Mistake:
                if first not in meaning.names and first in names_in(tree):
                    raise Mistake(first.start_pos, f"{first} depends on itself", _NO_RECURSION) from None
                raise
            meaning.names[str(first)] = span.node
            yield Statement(str(first), span, tree)


def _crasp_rules(trees: list[Any], meaning: Meaning) -> Iterator[Statement]:
    rules: dict[str, Any] = {}
    for tree in trees:
        first = tree.children[0]
        if tree.data == "header":
            _declare(meaning, first.start_pos, re.findall(r"[^\s,;]+", first.partition(":")[2]))
        elif tree.children[1] != "=":
            raise Mistake(tree.children[1].start_pos, "a rule starts with its name and =", "write Name = …")
        elif rules.setdefault(str(first), tree) is not tree:
            raise Mistake(first.start_pos, f"{first} is defined twice", "rename one of the two rules")
    uses = {name: names_in(tree) for name, tree in rules.items()}
    try:
        order = [name for name in TopologicalSorter(uses).static_order() if name in rules]
    except CycleError as error:
        cycle = error.args[1]
        cause = f"{cycle[0]} depends on itself: {' <- '.join(cycle[:10])}"
        raise Mistake(rules[cycle[0]].children[0].start_pos, cause, _NO_RECURSION) from None
    for name in order:
        span = meaning.of(rules[name].children[-1])
        meaning.names[name] = span.node
        yield Statement(name, span, rules[name])


def _declare(meaning: Meaning, offset: int, tokens: list[str]) -> None:
    if meaning.declared is not None or not tokens:
        raise Mistake(
            offset, "a program declares one alphabet, with at least one token", "list all tokens once"
        )
    meaning.declared = dict.fromkeys(tokens)

"""Reading programs in the `.cr` and `.crasp` dialects."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from typing import Any

from crasp.budget import seldom_collecting
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import quote, quote_some
from crasp.logic.builder import period
from crasp.logic.formula import TRUE, Formula
from crasp.logic.program import Line, Program
from crasp.logic.task_program import ACCEPT, TaskProgram
from crasp.syntax.grammar import names_in, parse_statements
from crasp.syntax.meaning import Meaning, Statement, unquote
from crasp.syntax.mistakes import Mistake
from crasp.syntax.slips import refuse_divisions, refuse_ignored_lines, refuse_ignored_task_lines

MAX_PROGRAM_CHARACTERS = 10_000_000

_NO_RECURSION = "C-RASP has no recursion, not even through a delay: to flip at every position, use a period"
_TASK_FORMS = ("output", "domain")
_CRASP_HEADER = re.compile(r"^[^\S\n]*alphabet[^\S\n]*:", re.IGNORECASE | re.MULTILINE)


@seldom_collecting()
def parse(text: str, *, output: str | None = None, origin: str = "<formula>") -> Program | TaskProgram:
    """Reads program text. An `ALPHABET:` header, or an `origin` that ends in `.crasp`, selects that dialect.

    Text with `output "name" = …` or `domain …` lines gives a `TaskProgram`. `output` picks one output
    or line, which gives a `Program`. `origin` names the text in errors.
    """
    return ProgramText(text, origin).program(output)


class ProgramText:
    """Parsed text, whose output is still to be chosen."""

    @seldom_collecting()
    def __init__(self, text: str, origin: str) -> None:
        if len(text) > MAX_PROGRAM_CHARACTERS:
            raise LimitError(f"{origin} is longer than the limit of {MAX_PROGRAM_CHARACTERS:,} characters")
        self._origin, self._meaning = origin, Meaning(text)
        self._is_cr = not (origin.lower().endswith(".crasp") or _CRASP_HEADER.search(text))
        with self._placing():
            trees = parse_statements(text, is_cr=self._is_cr)
            statements = list((_cr_lines if self._is_cr else _crasp_rules)(trees, self._meaning))
            self._lines = [line for line in statements if line.tree.data not in _TASK_FORMS]
            self._outputs = _by_name(statements, "output", self._meaning)
            self._domain = _by_name(statements, "domain", self._meaning).get("domain")
            if not (self._lines or self._outputs):
                raise Mistake(0, "there is no formula here", 'write one, such as #"a" > #"b"')
            refuse_divisions(self._meaning, self._is_cr)
            if self._outputs:
                refuse_ignored_task_lines(statements)
        self._named = {name: span for name, span, _ in self._lines if name is not None}
        self.is_task = bool(self._outputs) or self._domain is not None

    def has(self, name: str) -> bool:
        return name in self._outputs or name in self._named or (self.is_task and name in self._unwritten)

    @property
    def _unwritten(self) -> list[str]:
        return ["domain"] if self._outputs else ["domain", ACCEPT]

    def program(self, name: str | None = None) -> Program | TaskProgram:
        """The whole text, or the output, line or domain of that name."""
        name = name if name is not None or self._is_cr else "Out"
        if name is not None and not self.has(name):
            raise self._missing(name)
        alphabet, domain = self._meaning.declared, TRUE if self._domain is None else self._domain
        lines = [Line(n, span.node, tree.children[0].line) for n, span, tree in self._lines if n is not None]
        with self._placing():
            if name in self._named and name not in self._outputs:
                return Program(self._meaning.formula(self._named[name]), alphabet=alphabet, lines=lines)
            if name == "domain" and name not in self._outputs:
                return Program(domain, alphabet=alphabet, lines=lines)
            outputs = self._outputs or {ACCEPT: self._last_line()}
        if not self.is_task:
            return Program(outputs[ACCEPT], alphabet=alphabet, lines=lines)
        task = TaskProgram(outputs, domain=domain, alphabet=alphabet, lines=lines)
        return task if name is None else task.pick(name)

    def _last_line(self) -> Formula:
        refuse_ignored_lines(self._lines, self._meaning.text)
        return self._meaning.formula(self._lines[-1].span)

    def _missing(self, name: str) -> InputError:
        kind, known = "line", f"its lines: {', '.join([*self._named][-20:]) or 'none'}"
        if self._outputs:
            kind, known = "output or line", f"its outputs: {quote_some(self._outputs)}; {known}"
        hint = "; to write a file, use -o" if "." in name else ""
        return InputError(
            f"{self._origin} has no {kind} named {name}: pick one with --output ({known}){hint}"
        )

    @contextmanager
    def _placing(self) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            raise mistake.placed(self._meaning.text, self._origin) from None


def _by_name(statements: list[Statement], form: str, meaning: Meaning) -> dict[str, Formula]:
    """The formulas of the `output` lines, or of the `domain` line."""
    formulas: dict[str, Formula] = {}
    for name, span, tree in statements:
        if tree.data == form and name is not None:
            if name in formulas:
                what = "the domain" if form == "domain" else f"the output {quote(name)}"
                raise Mistake(
                    tree.children[0].start_pos, f"{what} is defined twice", "join the two with && or ||"
                )
            formulas[name] = meaning.formula(span)
    return formulas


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
        elif tree.data in _TASK_FORMS:
            label = tree.children[-2]
            name = unquote(label) if label.type == "STRING" else str(label)
            yield Statement(name, meaning.of(tree.children[-1]), tree)
            meaning.outputs.add(name)
        elif tree.data == "bare":
            span = meaning.of(first)
            if tree is not next(
                last for last in reversed(trees) if last.data not in ("alphabet", *_TASK_FORMS)
            ):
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

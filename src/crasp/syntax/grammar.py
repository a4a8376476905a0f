"""The two program grammars, and their syntax errors."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from lark import Lark, Token, UnexpectedCharacters, UnexpectedInput
from lark.lark import PostLex

from crasp.syntax.mistakes import Mistake

# The symbols of papers are spellings of the same operators.
_SHARED = r"""
start: statement? (_END statement?)*
?negation: comparison | NOT negation -> negate
?comparison: sum | sum (RELATION sum)+ -> compare
?sum: product | sum "+" product -> add | sum MINUS product -> subtract
?product: signed | product _TIMES signed -> multiply
?signed: counted | MINUS signed -> minus
?operand: atom | NOT operand -> negate
NOT: /!(?!=)|¬/
MINUS: /-(?!>)|−/
_TIMES: /[*·×]/
HASH: "#"
OPEN: "("
CLOSE: ")"
NUMBER: /[0-9]+/
_END: /[\n;]/
%ignore /[^\S\n]+|\/\/[^\n]*|\/\*[\s\S]*?\*\//
"""

_CR = r"""
?statement: NAME "=" expression -> define | expression -> bare | ALPHABET (STRING ","?)+ -> alphabet
          | IMPORT -> use | DOMAIN expression -> domain
          | OUTPUT (STRING | NAME | NUMBER) "=" expression -> output
%declare DOMAIN OUTPUT
?expression: equivalence | equivalence "if" equivalence "else" expression -> conditional
?equivalence: implication | equivalence _IFF implication -> iff
?implication: disjunction | disjunction _IMPLIES implication -> implies
?disjunction: conjunction | disjunction _OR conjunction -> either
?conjunction: negation | conjunction _AND negation -> both
?counted: atom | HASH operand -> count | PRED operand -> pred
?atom: NUMBER -> number | STRING -> token | NAME -> name | OPEN expression CLOSE -> group
     | NAME OPEN expression ("," expression)* CLOSE -> call
ALPHABET: "alphabet"
IMPORT.2: /#import[^\S\n]+\w+/
PRED.2: /#\s*\[\s*pred[0-9]*\s*\]/
STRING: /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|“[^”\n]*”|‘[^’\n]*’/
NAME: /(?![0-9])\w+|[⊤⊥]/
RELATION.1: /<=|>=|==|!=|<(?!->)|[>≤≥≠]/
_IFF: /<->|↔/
_IMPLIES: /->|→/
_OR: /\|\||∨/
_AND: /&&|∧/
"""

_CRASP = r"""
?statement: RULE RELATION expression -> rule | HEADER -> header
?expression: disjunction | disjunction "?" expression ":" expression -> choice
?disjunction: conjunction | disjunction _OR conjunction -> either
?conjunction: negation | conjunction _AND negation -> both
?counted: atom | HASH operand -> count | WINDOW operand -> window
?atom: NUMBER -> number | LETTER -> letter | RULE -> name | OPEN expression CLOSE -> group
     | LETTER OPEN expression ("," expression)* CLOSE -> call | PERCENT NUMBER RELATION NUMBER -> modulo
HEADER.2: /(?i:alphabet)[^\S\n]*:(?:(?!\/[\/*])[^\n])*/
WINDOW.2: /#\s*<\s*\(\s*[0-9]+\s*(?:,\s*[0-9]+\s*)?\)/
RULE: /[A-Z]\w*/
LETTER: /(?![A-Z0-9])\w+/
PERCENT: "%"
RELATION: /[<>=!]=|[<>=≤≥≠]/
_OR: /\|\|?|∨/
_AND: /&&?|∧/
"""

_CONTINUES_LINE = {"_AND", "_OR", "_IFF", "_IMPLIES", "_TIMES", "PLUS", "MINUS", "RELATION"}

_STARTS_OPERAND = {"NAME", "STRING", "NUMBER", "OPEN", "HASH", "PRED", "NOT"}

_DEFINITION = re.compile(r"\s*(?:\w+\s*=(?!=)|output\s|domain\s)")

NO_DIVISION = "there is no division: multiply the other side; or write the comment as /* … */"
_SPELLINGS = {
    "&": "write && for and",
    "and": "write && for and",
    "|": "write || for or",
    "or": "write || for or",
    "~": "write ! for not",
    "=": "write == to compare; = only gives a line its name",
    ":": "write = to name a line, and `t if φ else u` for a conditional",
    "?": "write `t if φ else u` for a conditional",
    "◇": "write previously(φ)",
    "◊": "write previously(φ)",
    "⊟": "write historically(φ)",
    "[": "write #(φ), with round brackets",
    "/": NO_DIVISION,
    "%": "write period(m, r) for positions that are r modulo m",
    ".": "constants are integers",
    ")": "this ) has no partner, or something is missing before it",
    "#": 'write an operator before this count, as in 2 * #"a"',
    **dict.fromkeys("\"'“”‘’", "a token is written between two matching quotes on one line"),
}


class _JoinLines(PostLex):
    """A statement goes on inside parentheses, after an operator, and before `&&` or `||`."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return _with_keywords(self._joined(stream))

    def _joined(self, stream: Iterator[Token]) -> Iterator[Token]:
        opened: list[Token] = []
        previous, end = "", None
        for token in stream:
            if token.type == "_END":
                if end is None and not opened and previous not in _CONTINUES_LINE:
                    end = token
                continue
            if end is not None and token.type not in ("_AND", "_OR"):
                yield end
            if token.type == "OPEN":
                opened.append(token)
            elif token.type == "CLOSE" and opened:
                opened.pop()
            previous, end = token.type, None
            yield token
        if opened:
            raise _never_closed(opened[-1])


def _with_keywords(stream: Iterator[Token]) -> Iterator[Token]:
    """`domain` and `output` are keywords where they start a line and no name could stand."""
    starts_line, assigned = True, set()
    for token in stream:
        if starts_line and token in ("domain", "output") and (following := next(stream, None)):
            if following == "=":
                assigned.add(str(token))
            is_keyword = following.type in _STARTS_OPERAND or (
                following.type == "MINUS" and token not in assigned
            )
            yield token.update(token.upper()) if is_keyword else token
            token = following
        yield token
        starts_line = token.type == "_END"


def _never_closed(bracket: Token) -> Mistake:
    return Mistake(
        bracket.start_pos or 0,
        "this ( is never closed",
        "add the missing ), and see that no // comment hides it",
    )


@cache
def _parser(is_cr: bool) -> Lark:
    return Lark(_SHARED + (_CR if is_cr else _CRASP), parser="lalr", lexer="basic", postlex=_JoinLines())


def names_in(tree: Any) -> list[str]:
    return [str(form.children[0]) for form in tree.iter_subtrees_topdown() if form.data == "name"]


def parse_statements(text: str, *, is_cr: bool) -> list[Any]:
    """One parse tree for each statement."""
    try:
        return _parser(is_cr).parse(text).children
    except UnexpectedCharacters as error:
        hint = _SPELLINGS.get(error.char) if is_cr else None
        if is_cr and text.endswith("domain", 0, error.pos_in_stream):
            hint = "write domain φ"
        raise Mistake(error.pos_in_stream or 0, f"unexpected {error.char!r}", hint or "remove it") from None
    except UnexpectedInput as error:
        token: Token = error.token  # type: ignore[attr-defined]
        if any(getattr(part, "type", "") == "OUTPUT" for part in error.state.value_stack[-2:]):
            raise Mistake(
                token.start_pos or 0, "an output has a name and a formula", 'write output "name" = φ'
            ) from None
        if token.type in ("$END", "_END"):
            place = token.start_pos if token.type == "_END" else token.end_pos
            raise Mistake(place or 0, "the line ends too early", "an operand is missing") from None
        start = token.start_pos or 0
        stack = error.state.value_stack
        opened = [part for part in stack if isinstance(part, Token) and part.type == "OPEN"]
        if opened and opened[-1].line != token.line and _DEFINITION.match(text, text.rfind("\n", 0, start)):
            raise _never_closed(opened[-1]) from None
        hint = _SPELLINGS.get(token) if is_cr else None
        if is_cr and re.search(r"\bnot\s+$", text[max(0, start - 20) : start]):
            hint = "write ! for not"
        if is_cr and re.search(r"\balphabet\s+$", text[max(0, start - 20) : start]):
            hint = 'quote each token: alphabet "a" "b"'
        raise Mistake(
            start, f"unexpected {token[:40]}", hint or "an operator or an operand is missing"
        ) from None

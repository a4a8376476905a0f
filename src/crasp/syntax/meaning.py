"""What each form of either dialect means, with its type errors."""

import json
import operator
import re
from collections.abc import Callable
from difflib import get_close_matches
from itertools import pairwise
from typing import Any, NamedTuple

from lark import Token, Tree

from crasp.errors import CraspError
from crasp.logic import builder
from crasp.logic.alphabet import quote, quote_some
from crasp.logic.formula import FALSE, MAX_DIGITS, TRUE, Formula, Node, Op, Term, as_term
from crasp.syntax.mistakes import Mistake

MAX_WINDOW = 10_000

_RELATIONS = {"=": "==", "≤": "<=", "≥": ">=", "≠": "!="}
_COMMENT = re.compile(r"[^\S\n]*//(?P<body>[ \t(-]*+(?P<word>[^\W\d]\w*)?.*?)(?=//| # |$)", re.MULTILINE)
_CONSTANTS = {"true": TRUE, "false": FALSE, "⊤": TRUE, "⊥": FALSE}
# Each call's function and the kinds of its arguments: a formula, a term or a constant.
_CALLS: dict[str, tuple[Callable[..., Node], str, str]] = {
    "previously": (builder.previously, "f", "previously(φ)"),
    "historically": (builder.historically, "f", "historically(φ)"),
    "ago": (builder.ago, "fk", "ago(φ, k)"),
    "period": (builder.period, "kk", "period(m, r)"),
    "min": (builder.minimum, "tt", "min(t, u)"),
    "max": (builder.maximum, "tt", "max(t, u)"),
}


class Span(NamedTuple):
    """A node and where its text lies, under the names that lark gives a token's place."""

    node: Any
    start_pos: int
    end_pos: int


class Statement(NamedTuple):
    """A line of a program, which has no name if it is a bare formula."""

    name: str | None
    span: Span
    tree: Any


class Meaning:
    """Turns parse trees into nodes. Each public method after `of` is named for a form of the grammar."""

    def __init__(self, text: str) -> None:
        self.text, self._has_comments = text, "//" in text
        self.names: dict[str, Node] = dict(_CONSTANTS)
        self.outputs: set[str] = set()
        self.declared: dict[str, None] | None = None
        self.comments_after_terms: dict[int, re.Match[str]] = {}

    def of(self, tree: Tree[Token]) -> Span:
        preorder, pending = [], [tree]
        while pending:
            preorder.append(pending.pop())
            pending += [child for child in preorder[-1].children if isinstance(child, Tree)]
        spans: dict[int, Span] = {}
        for form in reversed(preorder):
            parts: list[Any] = [spans.pop(id(child), child) for child in form.children]
            try:
                node = getattr(self, form.data)(*parts)
            except CraspError as error:
                raise Mistake(parts[0].start_pos, str(error), "see docs/language.md") from None
            spans[id(form)] = Span(node, parts[0].start_pos, parts[-1].end_pos)
            if (
                self._has_comments
                and isinstance(node, Term)
                and (comment := _COMMENT.match(self.text, parts[-1].end_pos))
            ):
                self.comments_after_terms[comment.start()] = comment
        return spans[id(tree)]

    def number(self, digits: str) -> Term:
        return as_term(_integer(digits))

    def token(self, literal: Token) -> Formula:
        return self._mention(unquote(literal), literal)

    def letter(self, name: Token) -> Formula:
        if name in _CONSTANTS and name not in (self.declared or ()):
            return _CONSTANTS[name]
        return self._mention(str(name), name)

    def name(self, name: Token) -> Node:
        if name in self.names:
            return self.names[name]
        close = get_close_matches(name, [*self.names, *_CALLS], n=1)
        hint = f'define it on an earlier line, or write "{name}" for the token'
        if name == "pos_even":
            hint = "add the line #import pos_even"
        elif name in self.outputs:
            hint = f"an output is not a name: write {name} = φ first, and then output {name} = {name}"
        elif close:
            hint = f"did you mean {close[0]}? Otherwise {hint}"
        raise Mistake(name.start_pos, f"{name} is not defined", hint)

    def group(self, _open: Token, inner: Span, _close: Token) -> Any:
        return inner.node

    def call(self, name: Token, _open: Token, *rest: Any) -> Node:
        if name == "rp":
            hint = "only the parity of the position can be said: period(2, 0), or % 2 = 0 in a .crasp file"
            raise Mistake(name.start_pos, "rp is the parity of a run of tokens, which C-RASP lacks", hint)
        if name not in _CALLS:
            raise Mistake(name.start_pos, f"{name} is not a call", f"the calls are {', '.join(_CALLS)}")
        function, kinds, usage = _CALLS[name]
        if len(rest) - 1 != len(kinds):
            raise Mistake(name.start_pos, f"{name} has the wrong number of arguments", f"write {usage}")
        readers: dict[str, Callable[[Span], Any]]
        readers = {"f": self.formula, "t": self._term, "k": self._constant}
        return function(*(readers[kind](span) for kind, span in zip(kinds, rest, strict=False)))

    def count(self, _hash: Token, operand: Span) -> Term:
        return builder.count(self.formula(operand))

    def pred(self, prefix: Token, operand: Span) -> Term:
        distance = _integer(re.sub(r"\D", "", prefix) or "1")
        return builder.where(builder.ago(self.formula(operand), distance), 1, 0)

    def window(self, prefix: Token, operand: Span) -> Term:
        ends = [_integer(digits) for digits in re.findall("[0-9]+", prefix)]
        if not 0 <= ends[-1] - ends[0] < MAX_WINDOW:
            cause = f"a window spans 1 to {MAX_WINDOW:,} positions"
            raise Mistake(prefix.start_pos, cause, "write #<(i,j) with the nearer end first")
        formula = self.formula(operand)
        first, *rest = (builder.where(builder.ago(formula, k), 1, 0) for k in range(ends[0], ends[-1] + 1))
        return sum(rest, first)

    def modulo(self, _percent: Token, modulus: Token, equals: Token, remainder: Token) -> Formula:
        if equals != "=":
            raise Mistake(equals.start_pos, f"unexpected {equals}", "write % m = r")
        return builder.period(_integer(modulus), _integer(remainder))

    def minus(self, _sign: Token, operand: Span) -> Term:
        return -self._term(operand)

    def multiply(self, left: Span, right: Span) -> Term:
        return self._term(left) * self._term(right)

    def add(self, left: Span, right: Span) -> Term:
        return self._term(left) + self._term(right)

    def subtract(self, left: Span, _sign: Token, right: Span) -> Term:
        return self._term(left) - self._term(right)

    def compare(self, *parts: Any) -> Formula:
        sides = pairwise(map(self._term, parts[::2]))
        return builder.all_of(
            left.compare(_RELATIONS.get(relation, str(relation)), right)
            for (left, right), relation in zip(sides, parts[1::2], strict=True)
        )

    def negate(self, _sign: Token, operand: Span) -> Formula:
        return ~self.formula(operand)

    def both(self, left: Span, right: Span) -> Formula:
        return self._connect(operator.and_, left, right)

    def either(self, left: Span, right: Span) -> Formula:
        return self._connect(operator.or_, left, right)

    def implies(self, left: Span, right: Span) -> Formula:
        return self._connect(builder.implies, left, right)

    def iff(self, left: Span, right: Span) -> Formula:
        return self._connect(builder.iff, left, right)

    def conditional(self, then: Span, condition: Span, otherwise: Span) -> Term:
        return self.choice(condition, then, otherwise)

    def choice(self, condition: Span, then: Span, otherwise: Span) -> Term:
        return builder.where(self.formula(condition), self._term(then), self._term(otherwise))

    def formula(self, span: Span, hint: str = "") -> Formula:
        if isinstance(span.node, Formula):
            return span.node
        text = self._text(span)
        hint = hint or f"compare it: {text} >= 1"
        hint += " (// starts a comment: there is no division)" * (span.end_pos in self.comments_after_terms)
        raise Mistake(span.start_pos, f"{text} is a number, not a formula", hint)

    def _connect(self, connective: Callable[[Formula, Formula], Formula], left: Span, right: Span) -> Formula:
        hint = ""
        if left.node.op is Op.COUNT and self.text[left.start_pos] == "#":
            inner = self._text(Span(None, left.start_pos + 1, right.end_pos))
            hint = f"# takes one operand: write #({inner}), or compare the count with a number"
        return connective(self.formula(left, hint), self.formula(right))

    def _term(self, span: Span) -> Term:
        if isinstance(span.node, Term):
            return span.node
        text = self._text(span)
        counted = f"#({text})" if " " in text and text[0] != "(" else f"#{text}"
        raise Mistake(span.start_pos, f"{text} is a formula, not a number", f"count it: {counted}")

    def _constant(self, span: Span) -> int:
        if span.node.op is not Op.CONSTANT:
            raise Mistake(span.start_pos, f"{self._text(span)} is not a constant", "write an integer here")
        return int(span.node.value)

    def _mention(self, token: str, place: Token) -> Formula:
        if self.declared is not None and token not in self.declared:
            cause = f"{quote(token)} is outside the alphabet {quote_some(self.declared)}"
            raise Mistake(place.start_pos, cause, "add it to the alphabet")
        return builder.token(token)

    def _text(self, span: Span) -> str:
        text = " ".join(self.text[span.start_pos : span.end_pos].split())
        return text if len(text) <= 60 else f"{text[:30]} … {text[-30:]}"


def unquote(literal: Token) -> str:
    """A quoted token's text. Escapes are those of JSON, and `\\'`."""
    body = re.sub(r"""\\.|\"""", lambda m: {"\\'": "'", '"': '\\"'}.get(m[0], m[0]), literal[1:-1])
    try:
        return str(json.loads(f'"{body}"', strict=False))
    except ValueError:
        raise Mistake(
            literal.start_pos, "this token has an unknown escape", "write \\\\ for a backslash"
        ) from None


def _integer(digits: str) -> int:
    # One digit too many is enough for the limit's own error, and spares Python's quadratic conversion.
    return int(digits.lstrip("0")[: MAX_DIGITS + 1] or "0")

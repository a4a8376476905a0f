"""Formulas, which are true or false at each position of a word, and terms, which are integers there."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

from crasp.errors import InputError, LimitError
from crasp.logic.nodes import Node as Node
from crasp.logic.nodes import Op as Op
from crasp.logic.nodes import walk as walk
from crasp.logic.printing import one_line_repr, print_formula

MAX_DIGITS = 1000
_TOO_LARGE = 10**MAX_DIGITS

RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}


DEEPENING = (Op.COUNT, Op.PREVIOUSLY, Op.HISTORICALLY, Op.AGO)


class _Sameness(int):
    """What `==` says of two formulas. It is no bool, which `&` would quietly take for `true` or `false`."""

    def __repr__(self) -> str:
        return str(bool(self))


_DIFFERENT, _SAME = _Sameness(False), _Sameness(True)


class Formula(Node):
    """True or false at each position. Combine with `&`, `|` and `~`; a string stands for its token."""

    __slots__ = ()
    __hash__, __str__, __repr__ = Node.__hash__, print_formula, one_line_repr

    def __eq__(self, other: object) -> Any:
        return _SAME if self is other else _DIFFERENT

    def __ne__(self, other: object) -> Any:
        return _DIFFERENT if self is other else _SAME

    def __invert__(self) -> Formula:
        return Formula(Op.NOT, (self,))

    def __and__(self, other: FormulaLike) -> Formula:
        return Formula(Op.AND, (self, as_formula(other)))

    def __or__(self, other: FormulaLike) -> Formula:
        return Formula(Op.OR, (self, as_formula(other)))

    def __rand__(self, other: FormulaLike) -> Formula:
        return as_formula(other) & self

    def __ror__(self, other: FormulaLike) -> Formula:
        return as_formula(other) | self


class Term(Node):
    """An integer at each position. Comparing terms, also with `==`, gives a formula."""

    # `linear.py` keeps a term's linear form here once it is known.
    __slots__ = ("linear",)
    linear: Any
    __hash__, __str__, __repr__ = Node.__hash__, print_formula, one_line_repr

    def compare(self, relation: str, other: TermLike) -> Formula:
        if relation == "!=":
            return ~self.compare("==", other)
        return Formula(Op.COMPARE, (self, as_term(other)), relation)

    def __add__(self, other: TermLike) -> Term:
        right = as_term(other)
        if self.op is right.op is Op.CONSTANT:
            return as_term(self.value + right.value)
        return Term(Op.ADD, (self, right))

    def __sub__(self, other: TermLike) -> Term:
        right = as_term(other)
        if self.op is right.op is Op.CONSTANT:
            return as_term(self.value - right.value)
        return Term(Op.SUBTRACT, (self, right))

    def __mul__(self, other: TermLike) -> Term:
        factor, term = as_term(other), self
        if factor.op is not Op.CONSTANT:
            factor, term = term, factor
        if factor.op is not Op.CONSTANT:
            raise InputError("one side of * must be a constant")
        if term.op is Op.CONSTANT:
            return as_term(factor.value * term.value)
        return Term(Op.SCALE, (term,), factor.value)

    __rmul__ = __mul__

    def __radd__(self, other: TermLike) -> Term:
        return as_term(other) + self

    def __rsub__(self, other: TermLike) -> Term:
        return as_term(other) - self

    def __neg__(self) -> Term:
        return self * -1

    def __lt__(self, other: TermLike) -> Formula:
        return self.compare("<", other)

    def __le__(self, other: TermLike) -> Formula:
        return self.compare("<=", other)

    def __eq__(self, other: TermLike) -> Formula:  # type: ignore[override]
        return self.compare("==", other)

    def __ne__(self, other: TermLike) -> Formula:  # type: ignore[override]
        return self.compare("!=", other)

    def __ge__(self, other: TermLike) -> Formula:
        return self.compare(">=", other)

    def __gt__(self, other: TermLike) -> Formula:
        return self.compare(">", other)


FormulaLike = Formula | str | bool
TermLike = Term | int

TRUE = Formula(Op.BOOL, (), True)
FALSE = Formula(Op.BOOL, (), False)


def as_formula(value: FormulaLike) -> Formula:
    if isinstance(value, Formula):
        return value
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, str):
        return Formula(Op.TOKEN, (), str(value))
    if isinstance(value, _Sameness):
        raise InputError("== and != only tell whether two formulas are one: write iff(p, q) or ~iff(p, q)")
    raise InputError(f"expected a formula, a token or a bool, not {value!r}")


def as_term(value: TermLike) -> Term:
    if isinstance(value, Term):
        return value
    if not hasattr(value, "__index__"):
        raise InputError(f"expected a term or an integer, not {value!r}")
    return Term(Op.CONSTANT, (), checked_constant(operator.index(value)))


def checked_constant(value: int) -> int:
    if abs(value) >= _TOO_LARGE:
        raise LimitError(f"a constant is longer than the limit of {MAX_DIGITS} digits")
    return value


def rewrite(roots: Iterable[Node], rule: Callable[[Any], Node]) -> dict[Node, Any]:
    """Maps each node to `rule` of that node with its arguments already rewritten."""
    images: dict[Node, Any] = {}
    for node in walk(*roots):
        images[node] = rule(node.with_args(images[arg] for arg in node.args))
    return images


def rewritten(formula: Formula, rule: Callable[[Any], Node]) -> Formula:
    image: Formula = rewrite([formula], rule)[formula]
    return image


def substituted(formula: Formula, old: Formula, new: Formula) -> Formula:
    return rewritten(formula, lambda node: new if node is old else node)

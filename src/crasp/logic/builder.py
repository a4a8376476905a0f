"""The language's calls as Python functions. Wherever a formula is expected, a string is its token."""

import operator
from collections.abc import Iterable
from functools import reduce

from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import (
    FALSE,
    TRUE,
    Formula,
    FormulaLike,
    Op,
    Term,
    TermLike,
    as_formula,
    as_term,
    checked_constant,
)

MAX_AGO = 100_000


def token(name: str) -> Formula:
    """Holds where the current token is `name`."""
    return as_formula(name)


def count(formula: FormulaLike) -> Term:
    """The number of positions, up to and including this one, where `formula` holds."""
    return Term(Op.COUNT, (as_formula(formula),))


def previously(formula: FormulaLike) -> Formula:
    """`formula` held at some earlier position."""
    return Formula(Op.PREVIOUSLY, (as_formula(formula),))


def historically(formula: FormulaLike) -> Formula:
    """`formula` has held at all positions so far, this one included."""
    return Formula(Op.HISTORICALLY, (as_formula(formula),))


def ago(formula: FormulaLike, distance: int) -> Formula:
    """`formula` held exactly `distance` positions back; false near the start."""
    if distance < 0:
        raise InputError("ago cannot look ahead: its distance must be 0 or more")
    if distance > MAX_AGO:
        raise LimitError(f"ago looks further back than the limit of {MAX_AGO:,} positions")
    return Formula(Op.AGO, (as_formula(formula),), operator.index(distance))


def period(modulus: int, remainder: int) -> Formula:
    """The 0-based position is `remainder` modulo `modulus`."""
    if not 0 <= remainder < modulus:
        raise InputError("period(m, r) needs 0 <= r < m")
    return Formula(Op.PERIOD, (), (checked_constant(operator.index(modulus)), operator.index(remainder)))


def implies(premise: FormulaLike, conclusion: FormulaLike) -> Formula:
    """`premise -> conclusion`."""
    return ~as_formula(premise) | conclusion


def iff(left: FormulaLike, right: FormulaLike) -> Formula:
    """`left <-> right`."""
    p, q = as_formula(left), as_formula(right)
    return p & q | ~p & ~q


def all_of(formulas: Iterable[FormulaLike]) -> Formula:
    """The conjunction of the formulas; true if there are none."""
    return reduce(operator.and_, [as_formula(formula) for formula in formulas] or [TRUE])


def any_of(formulas: Iterable[FormulaLike]) -> Formula:
    """The disjunction of the formulas; false if there are none."""
    return reduce(operator.or_, [as_formula(formula) for formula in formulas] or [FALSE])


def letters(tokens: Tokens) -> list[Formula]:
    """The formula of each token. The stand-in's says that the token is none of the others."""
    named = [token(name) for name in tokens if name is not None]
    return [token(name) if name is not None else ~any_of(named) if named else TRUE for name in tokens]


def where(condition: FormulaLike, then: TermLike, otherwise: TermLike) -> Term:
    """The term `then if condition else otherwise`."""
    return Term(Op.IF, (as_formula(condition), as_term(then), as_term(otherwise)))


def minimum(left: TermLike, right: TermLike) -> Term:
    """`min(left, right)`."""
    return where(as_term(left).compare("<=", right), left, right)


def maximum(left: TermLike, right: TermLike) -> Term:
    """`max(left, right)`."""
    return where(as_term(left).compare(">=", right), left, right)

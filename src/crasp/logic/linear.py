"""Terms as weighted sums: counts on the left, equal ones merged, constants folded."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from crasp.logic.formula import Formula, Op, Term, as_term, checked_constant, walk

_ARITHMETIC = _ADD, _, _SCALE = Op.ADD, Op.SUBTRACT, Op.SCALE
# Nearly all terms have fewer nodes, and reading these as trees is four times as fast.
_SHORT = 24


class Linear(NamedTuple):
    """`constant` plus each weight times its atom, a count or a conditional. No weight is 0."""

    weights: dict[Term, int]
    constant: int = 0

    def compare(self, relation: str) -> Formula:
        """`self ∼ 0`, written as `α·#φ ± … ∼ k`."""
        total = as_term(0)
        for place, (atom, weight) in enumerate(self.weights.items()):
            factor = abs(weight) if place else weight
            summand = atom if factor == 1 else atom * factor
            total = summand if not place else total + summand if weight > 0 else total - summand
        return total.compare(relation, -self.constant)


def combine(parts: Iterable[tuple[int, Linear]]) -> Linear:
    """The sum of each factor times its form."""
    weights: defaultdict[Term, int] = defaultdict(int)
    constant = 0
    for factor, form in parts:
        constant += factor * form.constant
        for atom, weight in form.weights.items():
            weights[atom] += factor * weight
    kept = {atom: checked_constant(weight) for atom, weight in weights.items() if weight}
    return Linear(kept, checked_constant(constant))


def linear_form(term: Term) -> Linear:
    if not hasattr(term, "linear"):
        if term.op is Op.CONSTANT:
            return Linear({}, term.value)
        if term.op not in _ARITHMETIC:
            return Linear({term: 1})
        term.linear = _spelled_out(term) or _flatten(term)
    form: Linear = term.linear
    return form


def difference(comparison: Formula) -> Linear:
    """A comparison's left side minus its right side."""
    left, right = comparison.args
    if right.op is Op.CONSTANT:
        weights, constant = linear_form(left)
        return Linear(weights, checked_constant(constant - right.value))
    return combine([(1, linear_form(left)), (-1, linear_form(right))])


def _spelled_out(root: Term) -> Linear | None:
    """The form of a short term, read as a tree. None for a longer one, whose shared parts may be many."""
    weights: dict[Term, int] = {}
    constant, pending = 0, [(1, root)]
    for _ in range(_SHORT):
        factor, term = pending.pop()
        if (op := term.op) is _SCALE:
            pending.append((checked_constant(factor * term.value), term.args[0]))
        elif op in _ARITHMETIC:
            pending += (factor if op is _ADD else -factor, term.args[1]), (factor, term.args[0])
        elif term.args:
            weights[term] = weights.get(term, 0) + factor
        else:
            constant += factor * term.value
        if not pending:
            return Linear(
                {x: checked_constant(w) for x, w in weights.items() if w}, checked_constant(constant)
            )
    return None


def _flatten(root: Term) -> Linear:
    """Pushes factors down from the root, so that a long sum costs its length and not its square."""

    # Looked up once, since another thread may give a term its form meanwhile.
    summands: dict[Term, tuple[Term, ...]] = {}

    def enter(term: Term) -> tuple[Term, ...]:
        return summands.setdefault(
            term, () if hasattr(term, "linear") or term.op not in _ARITHMETIC else term.args
        )

    terms = list(walk(root, children=enter))
    factors = defaultdict(int, {root: 1})
    for term in reversed(terms):
        scales = (term.value,) if term.op is Op.SCALE else (1, -1 if term.op is Op.SUBTRACT else 1)
        for summand, scale in zip(summands[term], scales, strict=False):
            factors[summand] = checked_constant(factors[summand] + factors[term] * scale)
    return combine((factors[term], linear_form(term)) for term in terms if not summands[term])

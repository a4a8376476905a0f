"""Rewriting sugar away: conditionals (Lemma B.4) and the temporal operators."""

import operator
from collections.abc import Callable
from typing import Any

from crasp.errors import LimitError
from crasp.logic.builder import count
from crasp.logic.connectives import conjoin
from crasp.logic.formula import TRUE, Formula, Op, Term, rewritten
from crasp.logic.linear import Linear, combine, difference, linear_form
from crasp.logic.thresholds import thresholds_of

MAX_CASE_SUMMANDS = 100_000


def split_cases(comparison: Formula, *, max_summands: int = MAX_CASE_SUMMANDS) -> Formula:
    """The comparison as a Boolean combination of its conditions and of comparisons `α·#φ ± … ∼ k`.

    Cases that come out equal are shared. n conditionals can still give 2^n, hence the limit.
    """

    def join(atom: Term, _weight: int, then: Formula, otherwise: Formula) -> Formula:
        condition: Formula = atom.args[0]
        return condition & then | ~condition & otherwise

    return _expand(difference(comparison), comparison.value, _is_conditional, join, max_summands)


def split_extremes(comparison: Formula, *, max_summands: int) -> Formula:
    """Without `min` and `max` or their conditions: `max(t, u) >= k` is `t >= k || u >= k`."""

    def join(atom: Term, weight: int, then: Formula, otherwise: Formula) -> Formula:
        is_max = atom.args[0].value in (">", ">=")
        return then | otherwise if is_max == (weight > 0) else then & otherwise

    def reaches(bound: int) -> Formula:
        return _expand(Linear(form.weights, -bound), ">=", is_extreme, join, max_summands)

    form = difference(comparison)
    low, high = thresholds_of(comparison.value, -form.constant)
    return conjoin([TRUE if low is None else reaches(low), TRUE if high is None else ~reaches(high)])


def is_extreme(term: Term) -> bool:
    """Whether the term is the smaller or the larger of its two branches."""
    if term.op is not Op.IF or (condition := term.args[0]).op is not Op.COMPARE or condition.value == "==":
        return False
    return all(map(operator.is_, condition.args, term.args[1:]))


def _is_conditional(term: Term) -> bool:
    return term.op is Op.IF


def _expand(
    root: Linear,
    relation: str,
    is_split: Callable[[Term], bool],
    join: Callable[[Term, int, Formula, Formula], Formula],
    max_summands: int,
) -> Formula:
    """`root ∼ 0`, where `join` puts together the cases for the two branches of each atom that is split."""

    def key(form: Linear) -> tuple[Any, ...]:
        return form.constant, *((atom.serial, weight) for atom, weight in form.weights.items())

    cases: dict[tuple[Any, ...], Formula] = {}
    pending = [root]
    summands = 0
    while pending:
        form = pending[-1]
        atom = next(filter(is_split, form.weights), None)
        if atom is None:
            cases[key(pending.pop())] = form.compare(relation)
            continue
        weight = form.weights[atom]
        then, otherwise = (
            combine([(1, form), (-weight, linear_form(atom)), (weight, linear_form(branch))])
            for branch in atom.args[1:]
        )
        if missing := [case for case in (otherwise, then) if key(case) not in cases]:
            summands += sum(1 + len(case.weights) for case in missing)
            if summands > max_summands:
                raise LimitError(
                    f"the conditionals of one comparison expand past the limit of {max_summands:,} summands"
                )
            pending += missing
        else:
            cases[key(pending.pop())] = join(atom, weight, cases[key(then)], cases[key(otherwise)])
    return cases[key(root)]


def without_conditionals(formula: Formula) -> Formula:
    """An equivalent formula of the same depth in which every comparison reads `α·#φ ± … ∼ k`."""
    return rewritten(formula, lambda node: split_cases(node) if node.op is Op.COMPARE else node)


def temporal_as_counts(node: Formula) -> Formula:
    """A `rewrite` rule that spells `previously` and `historically` with counts."""
    if node.op is Op.HISTORICALLY:
        return count(~node.args[0]) == 0
    if node.op is Op.PREVIOUSLY:
        operand: Formula = node.args[0]
        return (count(operand) >= 2) | ~operand & (count(operand) >= 1)
    return node

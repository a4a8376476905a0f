"""Rewriting sugar away: conditionals (Lemma B.4) and the temporal operators."""

from typing import Any

from crasp.errors import LimitError
from crasp.logic.builder import count
from crasp.logic.formula import Formula, Op, rewritten
from crasp.logic.linear import Linear, combine, difference, linear_form

MAX_CASE_SUMMANDS = 100_000


def split_cases(comparison: Formula, *, max_summands: int = MAX_CASE_SUMMANDS) -> Formula:
    """The comparison as a Boolean combination of its conditions and of comparisons `α·#φ ± … ∼ k`.

    Cases that come out equal are shared. n conditionals can still give 2^n, hence the limit.
    """

    def key(form: Linear) -> tuple[Any, ...]:
        return form.constant, *((atom.serial, weight) for atom, weight in form.weights.items())

    cases: dict[tuple[Any, ...], Formula] = {}
    root = difference(comparison)
    pending = [root]
    summands = 0
    while pending:
        form = pending[-1]
        atom = next((atom for atom in form.weights if atom.op is Op.IF), None)
        if atom is None:
            cases[key(pending.pop())] = form.compare(comparison.value)
            continue
        condition, *branches = atom.args
        weight = form.weights[atom]
        then, otherwise = (
            combine([(1, form), (-weight, linear_form(atom)), (weight, linear_form(branch))])
            for branch in branches
        )
        if missing := [case for case in (otherwise, then) if key(case) not in cases]:
            summands += sum(1 + len(case.weights) for case in missing)
            if summands > max_summands:
                raise LimitError(
                    f"the conditionals of one comparison expand past the limit of {max_summands:,} summands"
                )
            pending += missing
        else:
            cases[key(pending.pop())] = condition & cases[key(then)] | ~condition & cases[key(otherwise)]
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

"""Boolean connectives that fold constants, for constructions whose corner cases produce them."""

from collections.abc import Iterable
from typing import cast

from crasp.logic.builder import all_of, any_of
from crasp.logic.formula import FALSE, TRUE, Formula, Op


def negate(formula: Formula) -> Formula:
    if formula.op is Op.BOOL:
        return FALSE if formula.value else TRUE
    return formula.args[0] if formula.op is Op.NOT else ~formula


def conjoin(formulas: Iterable[Formula]) -> Formula:
    kept = dict.fromkeys(formula for formula in formulas if formula is not TRUE)
    return FALSE if FALSE in kept else all_of(kept)


def disjoin(formulas: Iterable[Formula]) -> Formula:
    kept = dict.fromkeys(formula for formula in formulas if formula is not FALSE)
    return TRUE if TRUE in kept else any_of(kept)


def fold(node: Formula) -> Formula:
    """A `rewrite` rule that removes constant and repeated operands, and double negations."""
    match node.op:
        case Op.NOT:
            return negate(node.args[0])
        case Op.AND:
            return conjoin(node.args)
        case Op.OR:
            return disjoin(node.args)
        case Op.PREVIOUSLY | Op.AGO if node.args[0] is FALSE:
            return FALSE
        case Op.HISTORICALLY if node.args[0].op in (Op.BOOL, Op.HISTORICALLY):
            return cast(Formula, node.args[0])
    return node

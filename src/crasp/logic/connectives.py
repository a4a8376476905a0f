"""Boolean connectives that fold constants, for constructions whose corner cases produce them."""

from collections.abc import Iterable

from crasp.logic.builder import all_of, any_of
from crasp.logic.formula import FALSE, RELATIONS, TRUE, Formula, Op, as_formula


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
    operands: tuple[Formula, ...] = node.args
    match node.op:
        case Op.NOT:
            return negate(operands[0])
        case Op.AND:
            return conjoin(operands)
        case Op.OR:
            return disjoin(operands)
        case Op.PREVIOUSLY | Op.AGO if operands[0] is FALSE:
            return FALSE
        case Op.HISTORICALLY if operands[0].op in (Op.BOOL, Op.HISTORICALLY):
            return operands[0]
        case Op.COMPARE if operands[0].op is operands[1].op is Op.CONSTANT:
            return as_formula(RELATIONS[node.value](operands[0].value, operands[1].value))
    return node

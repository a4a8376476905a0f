"""Programs in the syntax of Definition 2.1: no conditionals, `min` or `max` (Lemma B.4)."""

from math import prod

from crasp.budget import Budget
from crasp.errors import LimitError
from crasp.logic.desugar import split_cases
from crasp.logic.formula import Formula, Node, Op, walk
from crasp.logic.program import Program
from crasp.translate.connectives import fold
from crasp.translate.passes import MAX_RESULT_SIZE, rewrite_program, spell_amount

# A case's comparison and constant, and the connectives that select it; then a count with its sign.
_SIZE_OF_CASE = 8
_SIZE_OF_SUMMAND = 3


def to_core(program: Program, budget: Budget) -> Program:
    """An equivalent program, no deeper, in which every comparison reads `α·#φ ± … ∼ k`."""
    built: set[Node] = set()

    def split(node: Formula) -> Formula:
        if node.op is not Op.COMPARE:
            return node
        cases = split_cases(node)
        built.update(list(walk(cases, skip=built)))
        if len(built) > MAX_RESULT_SIZE:
            raise LimitError(f"the cases pass the limit of {MAX_RESULT_SIZE:,} in size")
        return cases

    try:
        return rewrite_program(rewrite_program(program, split, budget), fold, budget)
    except LimitError as error:
        size = spell_amount(_size_without_sharing(program.output))
        raise LimitError(f"the core form has a predicted size of up to {size}: {error}") from None


def _size_without_sharing(formula: Formula) -> int:
    """Equal cases are shared, often nearly all, so this figure explains a refusal but cannot decide one."""
    cases: dict[Node, int] = {}
    summands: dict[Node, int] = {}
    size = 0
    for node in walk(formula):
        terms = [arg for arg in node.args if not isinstance(arg, Formula)]
        is_choice = node.op is Op.IF
        # Nesting squares the number of cases at each level; no message needs more than this.
        cases[node] = min(10**1000, (sum if is_choice else prod)([cases[term] for term in terms]))
        summands[node] = (node.op is Op.COUNT) + (max if is_choice else sum)(
            [summands[term] for term in terms]
        )
        size += (
            cases[node] * (_SIZE_OF_CASE + _SIZE_OF_SUMMAND * summands[node]) if node.op is Op.COMPARE else 1
        )
    return size

"""Programs in the syntax of Definition 2.1: no conditionals, `min` or `max` (Lemma B.4)."""

import random
from typing import NamedTuple

from crasp.budget import Budget
from crasp.logic.connectives import fold
from crasp.logic.desugar import split_cases
from crasp.logic.formula import Formula, Op, Term, walk
from crasp.logic.linear import Linear, difference, linear_form
from crasp.translate.rewriting import (
    MAX_RESULT_SIZE,
    AnyProgram,
    check_size,
    rewrite_program,
    roots_of,
)

# The connectives and conditions that choose between two cases; and a count with its sign.
_SIZE_OF_CHOICE = 5
_SIZE_OF_SUMMAND = 2

# More would make the prediction slower than a refusal may be.
_MOST_FINGERPRINTS = 5000
# Nesting can square the number of cases at each level, and no message needs more than this.
_COUNTLESS = 10**1000


def to_core(program: AnyProgram, budget: Budget) -> AnyProgram:
    """An equivalent program, no deeper, in which every comparison reads `α·#φ ± … ∼ k`."""
    size = _size_of_cases(roots_of(program), budget)
    check_size("core", size, "each conditional, min or max in a comparison can double its cases")
    return rewrite_program(rewrite_program(program, _split, budget), fold, budget)


def _split(node: Formula) -> Formula:
    return split_cases(node, max_summands=MAX_RESULT_SIZE) if node.op is Op.COMPARE else node


class _Cases(NamedTuple):
    """The sums that a term can stand for. While they are few, a fingerprint of each tells equal ones."""

    number: int
    summands: int
    fingerprints: set[int] | None

    @classmethod
    def of(cls, fingerprints: set[int], summands: int) -> "_Cases":
        return cls(len(fingerprints), summands, fingerprints)


def _size_of_cases(roots: list[Formula], budget: Budget) -> int:
    """About how much splitting adds. Equal cases are shared, so n conditionals need not give 2^n."""
    rng = random.Random(0)
    atoms: dict[Term, _Cases] = {}
    size = 0

    def fits(number: int) -> bool:
        return number <= _MOST_FINGERPRINTS and size <= MAX_RESULT_SIZE

    def cases_of(form: Linear) -> tuple[_Cases, int]:
        """Also the number of choices on the way to them."""
        total, choices = _Cases.of({form.constant}, 0), 0
        for atom, weight in form.weights.items():
            part = atoms[atom]
            choices += total.number * (part.number - 1)
            number, summands = min(total.number * part.number, _COUNTLESS), total.summands + part.summands
            if total.fingerprints and part.fingerprints and fits(number):
                total = _Cases.of(
                    {x + weight * y for x in total.fingerprints for y in part.fingerprints}, summands
                )
            else:
                total = _Cases(number, summands, None)
        return total, choices

    for node in budget.paced(walk(*roots)):
        if node.op is Op.COUNT:
            atoms[node] = _Cases.of({rng.getrandbits(64)}, 1)
        elif node.op is Op.IF:
            then, otherwise = (cases_of(linear_form(branch))[0] for branch in node.args[1:])
            number, summands = then.number + otherwise.number, max(then.summands, otherwise.summands)
            if then.fingerprints and otherwise.fingerprints and fits(number):
                atoms[node] = _Cases.of(then.fingerprints | otherwise.fingerprints, summands)
            else:
                atoms[node] = _Cases(number, summands, None)
        elif node.op is Op.COMPARE:
            total, choices = cases_of(difference(node))
            if choices:
                size += _SIZE_OF_CHOICE * choices + total.number * _SIZE_OF_SUMMAND * (total.summands + 1)
    return size

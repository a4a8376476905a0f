"""Comparisons in the normal form `Σ α·#φ ≥ k`."""

from math import gcd
from typing import NamedTuple

from crasp.logic.builder import count
from crasp.logic.connectives import conjoin, fold, negate
from crasp.logic.formula import FALSE, Formula, Op
from crasp.logic.linear import Linear, difference


class Threshold(NamedTuple):
    """`Σ weights[φ]·#φ ≥ bound`.

    In normal form the bound is at least 1, no weight is 0 and one is positive. Where all are positive,
    as everywhere in a `plus` program, none is above the bound.
    """

    weights: dict[Formula, int]
    bound: int

    @classmethod
    def of(cls, comparison: Formula) -> "Threshold":
        """The summands and constant of a comparison without conditionals, whatever its relation."""
        form = difference(comparison)
        return cls({atom.args[0]: weight for atom, weight in form.weights.items()}, -form.constant)

    def formula(self) -> Formula:
        """The threshold in normal form, or the negation of one, or a constant."""
        weights = {
            operand: weight for operand, weight in self.weights.items() if weight and operand is not FALSE
        }
        if self.bound <= 0:
            opposite = Threshold({operand: -weight for operand, weight in weights.items()}, 1 - self.bound)
            return negate(opposite.formula())
        if all(weight < 0 for weight in weights.values()):
            return FALSE
        if all(weight > 0 for weight in weights.values()):
            weights = {operand: min(weight, self.bound) for operand, weight in weights.items()}
        divisor = gcd(*weights.values())
        summands = {count(operand): weight // divisor for operand, weight in weights.items()}
        return Linear(summands, -self.bound // divisor).compare(">=")


def comparison_as_thresholds(node: Formula) -> Formula:
    """A `rewrite` rule that spells a comparison without conditionals with at most two thresholds."""
    if node.op is not Op.COMPARE:
        return fold(node)
    weights, bound = Threshold.of(node)
    relation = node.value
    if relation == "==":
        return conjoin([Threshold(weights, bound).formula(), negate(Threshold(weights, bound + 1).formula())])
    reached = Threshold(weights, bound + (relation in (">", "<="))).formula()
    return negate(reached) if relation in ("<", "<=") else reached

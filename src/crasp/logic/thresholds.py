"""Comparisons as thresholds. A *threshold* says that a sum has reached a bound: `Σ α·#φ ≥ k`."""

from math import gcd
from typing import NamedTuple

from crasp.logic.builder import count
from crasp.logic.connectives import conjoin, fold, negate
from crasp.logic.formula import FALSE, TRUE, Formula, Op
from crasp.logic.linear import Linear, difference


def thresholds_of(relation: str, bound: int) -> tuple[int | None, int | None]:
    """`(low, high)` such that an integer x has `x ∼ bound` exactly when `low <= x < high`. None: no limit."""
    low = None if relation in ("<", "<=") else bound + (relation == ">")
    high = None if relation in (">", ">=") else bound + (relation != "<")
    return low, high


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
    low, high = thresholds_of(node.value, bound)
    reaches_low = TRUE if low is None else Threshold(weights, low).formula()
    return reaches_low if high is None else conjoin([reaches_low, negate(Threshold(weights, high).formula())])

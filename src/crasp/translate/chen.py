"""Chen et al.'s two-layer class (Definition A.1), and why it holds no D_k (Theorem A.4)."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import gcd

from crasp.errors import InputError
from crasp.logic.builder import count, historically, token
from crasp.logic.formula import TRUE, Formula, Op, Term, as_term
from crasp.logic.linear import Linear, difference
from crasp.logic.program import Program
from crasp.logic.simplify import simplify
from crasp.logic.thresholds import thresholds_of
from crasp.logic.words import Word
from crasp.machine.evaluate import accepts
from crasp.machine.lowering import lower

TOKENS = ("a", "b")


def dyck(depth: int) -> Program:
    """D_k of Example 2.3: balanced words over a and b, nested at most `depth` deep."""
    if depth < 1:
        raise InputError("the depth of a Dyck language is at least 1")
    height = count("a") - count("b")
    output = historically((as_term(0) <= height) & (height <= depth)) & (height == 0)
    return Program(output, alphabet=TOKENS, lines={"height": height, "out": output})


@dataclass(frozen=True)
class ChenMember:
    """`Σ λ·#ψ > z·#true` over a and b, where each ψ is `α·#a > β·#true`. `weights` maps each β/α to its λ."""

    weights: Mapping[Fraction, int]
    z: int

    def __post_init__(self) -> None:
        if not all(isinstance(slope, Fraction) and 0 < slope < 1 for slope in self.weights):
            raise InputError("each slope β/α must be a Fraction strictly between 0 and 1")
        if not 0 <= self.z < sum(self.weights.values()):
            raise InputError("z must be at least 0, and less than the sum of the weights λ")

    @property
    def heads(self) -> int:
        """K, the number of inner formulas."""
        return len(self.weights)

    @property
    def precision(self) -> int:
        """The least T that admits these constants. There are fewer than T² slopes, so K ≤ T² follows."""
        return max(self.z, *map(abs, self.weights.values()), *(slope.denominator for slope in self.weights))

    @property
    def program(self) -> Program:
        inner = {
            f"psi_{number}": _weighted({token("a"): slope.denominator}) > _weighted({TRUE: slope.numerator})
            for number, slope in enumerate(self.weights, 1)
        }
        total = _weighted(dict(zip(inner.values(), self.weights.values(), strict=True)))
        output = total > _weighted({TRUE: self.z})
        return Program(output, alphabet=TOKENS, lines={**inner, "out": output})

    def dyck_counterexample(self) -> Word:
        """A word on which this member differs from D_k, for every k ≥ 1 at once.

        After (ab)^T, along both abab and baaa, the share of a's crosses no slope but ½ and is above ½ twice.
        So the member has one verdict for both words, and only the first is in D_k.
        """
        prefix = (TOKENS, self.precision)
        balanced = Word.from_runs([prefix, (TOKENS, 2)])
        if accepts(lower(self.program, TOKENS), balanced):
            return Word.from_runs([prefix, (("b",), 1), (("a",), 3)])
        return balanced


def _weighted(weights: dict[Formula, int]) -> Term:
    form = Linear({count(operand): weight for operand, weight in weights.items() if weight})
    total: Term = form.compare(">").args[0]
    return total


def recognise(program: Program) -> ChenMember | None:
    """The member that `program` spells, up to rearranging and scaling each of its comparisons."""
    if not set(program.mentioned) <= set(TOKENS) or set(program.alphabet or TOKENS) != set(TOKENS):
        return None
    outer = _above_zero(simplify(program.output, TOKENS))
    if outer is None:
        return None
    z = -outer.pop(TRUE, 0)
    weights: Counter[Fraction] = Counter()
    for inner, weight in outer.items():
        if (slope := _slope(inner)) is None:
            return None
        weights[slope] += weight
    if not 0 <= z < weights.total():
        return None
    divisor = gcd(z, *weights.values())
    return ChenMember({slope: weight // divisor for slope, weight in weights.items() if weight}, z // divisor)


def _above_zero(formula: Formula) -> dict[Formula, int] | None:
    """The weight of each counted formula, if `formula` says that their sum is above 0."""
    if formula.op is not Op.COMPARE or formula.value == "==":
        return None
    form = difference(formula)
    low, high = thresholds_of(formula.value, -form.constant)
    sign, least = (1, low or 0) if high is None else (-1, 1 - high)
    if any(atom.op is not Op.COUNT for atom in form.weights) or not 0 < least <= gcd(*form.weights.values()):
        return None
    return {atom.args[0]: sign * weight for atom, weight in form.weights.items()}


def _slope(inner: Formula) -> Fraction | None:
    weights = _above_zero(inner)
    if weights is None or any(operand.op not in (Op.TOKEN, Op.BOOL) for operand in weights):
        return None
    per_a, per_b = (weights.get(token(name), 0) + weights.get(TRUE, 0) for name in TOKENS)
    return Fraction(-per_b, per_a - per_b) if per_b < 0 < per_a else None

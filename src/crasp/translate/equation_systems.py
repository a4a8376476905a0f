"""Polynomial equations as a system of `x = c`, `x + y = z` and `x * y = z` over the natural numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import count
from typing import Literal, NamedTuple

from crasp.errors import LimitError
from crasp.syntax.equations import Equations, Monomial, Polynomial

MAX_SYSTEM_EQUATIONS = 10_000


class Constant(NamedTuple):
    result: str
    value: int

    def __str__(self) -> str:
        return f"{self.result} = {self.value}"


class Operation(NamedTuple):
    left: str
    operator: Literal["+", "*"]
    right: str
    result: str

    def __str__(self) -> str:
        return f"{self.left} {self.operator} {self.right} = {self.result}"


@dataclass(frozen=True)
class EquationSystem:
    """Any variable beyond `variables` is first met as a result, so a solution extends in exactly one way.

    Unless a product's left factor is a constant, its result is in no earlier product of that kind.
    """

    variables: tuple[str, ...]
    equations: tuple[Constant | Operation, ...]

    def extend(self, solution: dict[str, int]) -> dict[str, int]:
        values = dict(solution)
        for equation in self.equations:
            if isinstance(equation, Constant):
                values.setdefault(equation.result, equation.value)
            else:
                left, right = values[equation.left], values[equation.right]
                values.setdefault(equation.result, left + right if equation.operator == "+" else left * right)
        return values


def to_system(equations: Equations) -> EquationSystem:
    """Equal constants, powers, products and sums get one variable between them."""
    writer = _SystemWriter(equations.variables)
    for polynomial in equations.polynomials:
        writer.equate_to_zero(polynomial)
    return EquationSystem(equations.variables, tuple(writer.equations))


class _SystemWriter:
    def __init__(self, variables: tuple[str, ...]) -> None:
        self.equations: list[Constant | Operation] = []
        self._variables = set(variables)
        self._new_names: Iterator[str] = (name for n in count(1) if (name := f"v{n}") not in self._variables)
        self._results: dict[object, str] = {}
        self._factors: set[str] = set()

    def equate_to_zero(self, polynomial: Polynomial) -> None:
        # The simpler side becomes a variable, and the last step of the other side has it as its result.
        simple, other = sorted(
            (
                {term: factor * sign for term, factor in polynomial.items() if factor * sign > 0}
                for sign in (1, -1)
            ),
            key=lambda side: (len(side), sum(power for term in side for _, power in term)),
        )
        if not any(simple):
            self._add(Constant(self._sum(other), simple.get((), 0)))
            return
        result = self._sum(simple)
        if (total := self._sum(other, into=result)) != result:
            self._add(Operation(total, "+", self._constant(0), result))

    def _sum(self, side: Polynomial, into: str | None = None) -> str:
        if len(side) == 1:
            return self._multiple(*next(iter(side.items())), into)
        *first, last = [self._multiple(term, factor) for term, factor in side.items()] or [self._constant(0)]
        if not first:
            return last
        return self._apply(reduce(lambda left, right: self._apply(left, "+", right), first), "+", last, into)

    def _multiple(self, term: Monomial, factor: int, into: str | None = None) -> str:
        if not term:
            return self._constant(factor)
        if factor != 1:
            return self._apply(self._constant(factor), "*", self._monomial(term), into)
        is_unclaimed = into in self._variables and into not in self._factors and into not in dict(term)
        return self._monomial(term, into if is_unclaimed else None)

    def _monomial(self, term: Monomial, into: str | None = None) -> str:
        """By squaring, so that x^1000 takes 14 products."""
        product = ""
        for place, (name, exponent) in enumerate(term, 1):
            power = name
            steps = "".join("s" if bit == "0" else "sm" for bit in f"{exponent:b}"[1:])
            for step, kind in enumerate(steps, 1):
                is_last = len(term) == 1 and step == len(steps)
                power = self._multiply(power, power if kind == "s" else name, into if is_last else None)
            product = (
                self._multiply(product, power, into if place == len(term) else None) if product else power
            )
        return product

    def _multiply(self, left: str, right: str, into: str | None) -> str:
        key = (left, "*", right)
        if key not in self._results:
            self._results[key] = self._apply(left, "*", right, into)
            self._factors |= {left, right, self._results[key]}
        return self._results[key]

    def _apply(self, left: str, operator: Literal["+", "*"], right: str, into: str | None = None) -> str:
        if into is not None:
            return self._add(Operation(left, operator, right, into))
        key = (left, operator, right)
        if key not in self._results:
            self._results[key] = self._add(Operation(*key, next(self._new_names)))
        return self._results[key]

    def _constant(self, value: int) -> str:
        if value not in self._results:
            self._results[value] = self._add(Constant(next(self._new_names), value))
        return self._results[value]

    def _add(self, equation: Constant | Operation) -> str:
        if len(self.equations) == MAX_SYSTEM_EQUATIONS:
            raise LimitError(f"the system has more than the limit of {MAX_SYSTEM_EQUATIONS:,} equations")
        self.equations.append(equation)
        return equation.result

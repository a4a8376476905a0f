"""Fixed-point numbers. Arrays hold integer *mantissas*, and R(x) is x rounded down and clamped to them.

Nothing may overflow. A mantissa lies within 2^61 and an int64 from `holding` or `product` within 2^62, so
one of those plus two mantissas still fits.
"""

from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from math import floor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crasp.errors import InputError, LimitError

MAX_PRECISION = 62

# int64, or Python integers where a result could pass it.
Integers = NDArray[Any]
Mask = NDArray[np.bool_]
Doubles = NDArray[np.float64]

# Far above the error of a double's exp, and far below the spacing of the grid.
_EXP_DOUBT = 1e-12
# exp of this passes every format's largest number, and exp of its negative every format's grid.
_EXP_RANGE = 50


def magnitude(array: Integers) -> int:
    return max(int(array.max(initial=0)), -int(array.min(initial=0)))


def holding(array: Integers, bound: int) -> Integers:
    """`array` in a type that has room for results as large as `bound`."""
    return array.astype(np.int64 if bound < 2**62 else object, copy=False)


def product(left: Integers, right: Integers) -> Integers:
    """The exact matrix product."""
    bound = max(1, magnitude(left)) * max(1, magnitude(right)) * max(1, left.shape[-1])
    result: Integers
    if bound < 2**53:
        # Doubles are exact here, and only they reach BLAS.
        result = (left.astype(float) @ right.astype(float)).astype(np.int64)
    else:
        result = holding(left, bound) @ holding(right, bound)
    return result


@dataclass(frozen=True)
class FixedPoint:
    """The numbers m / 2^`fraction`, for m of `precision` bits in two's complement."""

    precision: int
    fraction: int

    def __post_init__(self) -> None:
        if self.precision > MAX_PRECISION:
            raise LimitError(f"a precision of {self.precision} bits passes the limit of {MAX_PRECISION}")
        if not 0 <= self.fraction <= self.precision - 2:
            raise InputError(
                f"{self.precision} bits of precision cannot have {self.fraction} fractional bits: "
                "the sign and the units take one each"
            )

    @property
    def one(self) -> int:
        return 1 << self.fraction

    @property
    def smallest(self) -> int:
        return -(1 << (self.precision - 1))

    @property
    def largest(self) -> int:
        return (1 << (self.precision - 1)) - 1

    def clamp(self, mantissas: Integers) -> Integers:
        clamped: Integers = np.minimum(np.maximum(mantissas, self.smallest), self.largest)
        return clamped.astype(np.int64, copy=False)

    def nearest(self, reals: ArrayLike) -> Integers:
        """The mantissas closest to floating-point weights."""
        scaled = np.asarray(reals, dtype=float) * self.one
        if not np.isfinite(scaled).all():
            raise InputError("a weight is infinite or not a number")
        return self.clamp(np.rint(scaled).clip(-(2.0**62), 2.0**62).astype(np.int64))

    def exp(self, scores: Integers) -> Integers:
        """R(exp(score)), for exact scores, which have twice the fractional bits."""
        reals = (scores.astype(float) / 4.0**self.fraction).clip(-_EXP_RANGE, _EXP_RANGE)
        estimate = np.minimum(np.exp(reals) * self.one, 2.0**self.precision)
        weights = self.clamp((estimate * (1 - _EXP_DOUBT)).astype(np.int64))
        doubtful = weights != self.clamp((estimate * (1 + _EXP_DOUBT)).astype(np.int64))
        if doubtful.any():
            distinct, places = np.unique(scores[doubtful], return_inverse=True)
            exact = [min(_floor_exp(score, self.fraction), self.largest) for score in distinct.tolist()]
            weights[doubtful] = np.array(exact)[places]
        return weights


@lru_cache(maxsize=1 << 16)
def _floor_exp(score: int, fraction: int) -> int:
    if score == 0:
        return 1 << fraction
    # The exp of any other rational is irrational, so enough digits always settle its floor.
    exponent = Decimal(f"{score * 25**fraction}e-{2 * fraction}")
    digits = 40
    while True:
        context = Context(prec=digits)
        result = context.exp(exponent)
        low, high = (
            floor(Fraction(neighbour) * 2**fraction)
            for neighbour in (context.next_minus(result), context.next_plus(result))
        )
        if low == high:
            return int(low)
        digits *= 2

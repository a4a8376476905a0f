"""The parts of a floating-point transformer. Arrays are float64, which holds any stored weight exactly."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
T = TypeVar("T")


def rounding(terms: int) -> float:
    """Bounds the error of a sum of so many products, as a share of the sum of their sizes.

    That holds in any order of summation. It is twice the textbook bound, with eight terms to spare, which
    covers the few roundings around each sum and the last places of `exp`, `sqrt` and the like.
    """
    return (terms + 8) * 2.0**-52


class computed_once(Generic[T]):
    """Like `functools.cached_property`, which before Python 3.12 makes all threads wait for one another."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: Any = None) -> T:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


@dataclass(frozen=True, eq=False)
class Dense:
    """`x @ weight + bias`."""

    weight: Floats
    bias: Floats

    @cached_property
    def stretch(self) -> float:
        """No vector grows by more than this factor. The last factor covers LAPACK's rounding."""
        return float(np.linalg.norm(self.weight, 2)) * (1 + 1e-9)

    @cached_property
    def sizes(self) -> tuple[float, float]:
        """The Euclidean lengths of all weights and of the bias."""
        return float(np.linalg.norm(self.weight)), float(np.linalg.norm(self.bias))


@dataclass(frozen=True, eq=False)
class Norm:
    """`z / sqrt(mean(z²) + epsilon) * gain + bias`. Layer norm centres `z` first, and RMS norm does not."""

    gain: Floats
    bias: Floats
    epsilon: float
    centres: bool


@dataclass(frozen=True, eq=False)
class Rotary:
    """Rotary positions: coordinates i and i + len(frequencies) of a head turn by position × frequency i."""

    frequencies: Floats
    scale: float

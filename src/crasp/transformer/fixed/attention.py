"""The two kinds of attention.

A query gives each position so far a *weight*, R(exp(query·key)), or 1 if all those are 0: the query is then
*blind*. A position's *share* is its weight over the *total* of the weights. The output is the sum of share ×
value, rounded down, and the kinds differ only in whether each share is rounded first.

`Attention.mix` is the definition. `reader`, `extraction.ranges` and training need other forms of it, and
each is tested against this one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar, Literal

import numpy as np

from crasp.errors import InputError
from crasp.transformer.fixed.numbers import FixedPoint, Integers, holding, magnitude, product

Kind = Literal["fixed", "log"]


@dataclass(frozen=True)
class Attention(ABC):
    numbers: FixedPoint
    fragment: ClassVar[Literal["plus", "full"]]
    rounds_shares: ClassVar[bool]

    @abstractmethod
    def share(self, weight: Any, total: Any) -> tuple[Any, Any]:
        """A position's share as a numerator and a denominator, for integers or arrays of them."""

    @abstractmethod
    def saturation(self, weight: int, heaviest: int) -> Any:
        """How many positions of this weight make every share 0 for good, if none outweighs `heaviest`."""

    def weights(self, keys: Integers, queries: Integers) -> Integers:
        """Keys × queries, before blind queries get equal weights."""
        return self.numbers.exp(product(keys, queries.mT))

    def mix(self, weights: Integers, counts: Integers, values: Integers) -> Integers:
        """A head's outputs (coordinates × queries) over sources that each occur `counts` times.

        `weights` and `counts` are sources × queries, and `values` is coordinates × sources.
        """
        room = max(magnitude(counts) * counts.shape[-2], self.numbers.one)
        weights = holding(weights, max(1, magnitude(weights)) * room)
        totals = (weights * counts).sum(axis=-2, keepdims=True)
        if not totals.all():
            weights = np.where(totals == 0, 1, weights)
            totals = (weights * counts).sum(axis=-2, keepdims=True)
        numerators, denominators = self.share(weights, totals)
        return np.asarray(product(values, numerators * counts) // denominators, dtype=np.int64)


class FixedAttention(Attention):
    """The paper's (1, 1) precision. Shares are rounded down, so long words drown every position."""

    fragment, rounds_shares = "plus", True

    def share(self, weight: Any, total: Any) -> tuple[Any, Any]:
        return (weight << self.numbers.fraction) // total, self.numbers.one

    def saturation(self, weight: int, heaviest: int) -> int:
        return heaviest * self.numbers.one // weight + 1


class LogAttention(Attention):
    """The paper's (1, log n) precision. Shares are exact, so the output is an average at every length."""

    fragment, rounds_shares = "full", False

    def share(self, weight: Any, total: Any) -> tuple[Any, Any]:
        return weight, total

    def saturation(self, weight: int, heaviest: int) -> float:
        return inf


def attention_of(kind: str) -> type[Attention]:
    if kind not in ("fixed", "log"):
        raise InputError(f"a model's kind is fixed or log, not {kind!r}")
    return FixedAttention if kind == "fixed" else LogAttention

"""Arithmetic that knows its own rounding.

A *ball* is a computed vector and a radius: the vector that real arithmetic would give lies within that
Euclidean distance. Each operation widens the radius by how it stretches errors, and by its own rounding.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from crasp.transformer.floating.activations import STEEPEST, Activation
from crasp.transformer.floating.weights import Dense, Floats, Integers, Norm, Rotary, computed_once, rounding

# A radius is a sum of positive terms, so this factor covers the rounding of the radius itself.
UP = 1 + 1e-9


def lengths(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("...i,...i->...", vectors, vectors)
    return np.sqrt(squares)


@dataclass(frozen=True)
class Balls:
    """`center` has one more axis than `radius`: the coordinates."""

    center: Floats
    radius: Floats

    @classmethod
    def exactly(cls, center: Floats) -> "Balls":
        return cls(center, np.zeros(center.shape[:-1]))

    @classmethod
    def joined(cls, parts: "list[Balls]", axis: int = 0) -> "Balls":
        return cls(*(np.concatenate(arrays, axis) for arrays in zip(*(p.arrays for p in parts), strict=True)))

    @property
    def arrays(self) -> tuple[Floats, Floats]:
        return self.center, self.radius

    @computed_once
    def length(self) -> Floats:
        return lengths(self.center)

    def __getitem__(self, index: Any) -> "Balls":
        return Balls(self.center[index], self.radius[index])

    def plus(self, other: "Balls") -> "Balls":
        total = self.center + other.center
        return Balls(total, UP * (self.radius + other.radius) + 2.0**-52 * lengths(total))

    def times(self, other: "Balls") -> "Balls":
        """The product, coordinate by coordinate."""
        product = self.center * other.center
        moved = self.radius * (other.length + other.radius) + other.radius * self.length
        return Balls(product, UP * moved + 2.0**-52 * lengths(product))

    def through(self, dense: Dense) -> "Balls":
        inputs = len(dense.weight)
        center = self.center.reshape(-1, inputs) @ dense.weight
        center += dense.bias
        own = rounding(inputs) * (dense.sizes[0] * self.length + dense.sizes[1])
        return Balls(center.reshape(*self.radius.shape, -1), dense.stretch * self.radius + own)

    def activated(self, activation: Activation) -> "Balls":
        return Balls(activation(self.center), STEEPEST * self.radius + rounding(8) * self.length)

    def normed(self, norm: Norm) -> "Balls":
        width = len(norm.gain)
        z = self.center - self.center @ np.full((width, 1), 1 / width) if norm.centres else self.center
        radius = UP * self.radius + rounding(width) * self.length
        spread = np.sqrt(np.einsum("...i,...i->...", z, z) / width + norm.epsilon)
        # Dividing by the spread stretches a small change by at most 1 / spread.
        least = np.maximum(spread / UP - radius / width**0.5, norm.epsilon**0.5 / UP)
        center = z / spread[..., None]
        center *= norm.gain
        center += norm.bias
        gain = np.abs(norm.gain).max()
        own = rounding(width) * (gain * width**0.5 + np.linalg.norm(norm.bias))
        return Balls(center, UP * gain * radius / least + own)

    def rotated(self, rotary: Rotary, heads: int, positions: Integers) -> "Balls":
        """`positions` has the shape of the radius, or of its last axis."""
        angles = positions[..., None, None] * rotary.frequencies
        cos, sin = rotary.scale * np.cos(angles), rotary.scale * np.sin(angles)
        pairs = len(rotary.frequencies)
        turned = self.center.reshape(*self.radius.shape, heads, -1).copy()
        first, second = turned[..., :pairs], turned[..., pairs : 2 * pairs]
        first[:], second[:] = first * cos - second * sin, second * cos + first * sin
        own = rounding(8) + 2.0**-52 * np.abs(angles).max()
        stretch = UP * max(1, abs(rotary.scale))
        return Balls(turned.reshape(self.center.shape), stretch * (self.radius + own * self.length))

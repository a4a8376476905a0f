"""Affine arithmetic: bounds on a computation over a whole set of inputs.

A *zonotope* is `center + Σ εₖ·generatorₖ`, give or take `slack` in each coordinate, where each *symbol* εₖ is
an unknown from −1 to 1. Results keep the symbols of their inputs, so errors that cancel are seen to cancel.
New symbols are appended, and so the first ones always mean what the caller made them mean. Whatever is not
linear goes into new symbols or into the slack, and so does all rounding.
"""

from dataclasses import dataclass

import numpy as np

from crasp.transformer.floating.activations import Activation
from crasp.transformer.floating.balls import Balls, lengths
from crasp.transformer.floating.weights import Dense, Floats, Norm, computed_once, rounding


@dataclass(frozen=True)
class Zonotopes:
    center: Floats  # [set, coordinate]
    generators: Floats  # [set, symbol, coordinate]
    slack: Floats  # [set, coordinate]

    @classmethod
    def of_boxes(cls, low: Floats, high: Floats, axes: Floats) -> "Zonotopes":
        """All `x @ axes` with x from `low` to `high`. Symbol k goes from −1 to 1 with xₖ."""
        center = ((low + high)[:, None] / 2 @ axes)[:, 0]
        size = (np.maximum(-low, high)[:, None] @ np.abs(axes))[:, 0]
        return cls(center, (high - low)[..., None] / 2 * axes, rounding(low.shape[1]) * size)

    @computed_once
    def radius(self) -> Floats:
        total: Floats = np.einsum("skc->sc", np.abs(self.generators)) + self.slack
        return total + rounding(self.generators.shape[1]) * total + 2.0**-51 * np.abs(self.center)

    @computed_once
    def size(self) -> Floats:
        return np.abs(self.center) + self.radius

    def columns(self, chosen: slice) -> "Zonotopes":
        return Zonotopes(self.center[:, chosen], self.generators[..., chosen], self.slack[:, chosen])

    def widened(self, slack: Floats) -> "Zonotopes":
        return Zonotopes(self.center, self.generators, self.slack + slack)

    def scaled(self, factor: Floats, offset: Floats | float = 0.0) -> "Zonotopes":
        """`x * factor + offset`, coordinate by coordinate."""
        own = rounding(0) * (np.abs(factor) * self.size + np.abs(offset))
        generators = self.generators * factor[..., None, :]
        return Zonotopes(self.center * factor + offset, generators, np.abs(factor) * self.slack + own)

    def plus(self, other: "Zonotopes | Balls") -> "Zonotopes":
        """The symbols of `other` must be the first ones of `self`."""
        if isinstance(other, Balls):
            center = self.center + other.center
            own = rounding(0) * (np.abs(center) + self.slack + other.radius[:, None])
            return Zonotopes(center, self.generators, self.slack + other.radius[:, None] + own)
        generators = self.generators.copy()
        generators[:, : other.generators.shape[1]] += other.generators
        own = rounding(0) * (self.size + other.size)
        return Zonotopes(self.center + other.center, generators, self.slack + other.slack + own)

    def times(self, other: "Zonotopes") -> "Zonotopes":
        """The product, coordinate by coordinate. Both must have the same symbols."""
        generators = self.generators * other.center[:, None] + other.generators * self.center[:, None]
        slack = np.abs(self.center) * other.slack + np.abs(other.center) * self.slack
        slack += self.radius * other.radius + rounding(0) * self.size * other.size
        return Zonotopes(self.center * other.center, generators, slack)

    def through(self, dense: Dense) -> "Zonotopes":
        """Each coordinate's slack becomes a symbol, which is the same one in every call."""
        sets, symbols, inputs = self.generators.shape
        generators = np.empty((sets, symbols + inputs, len(dense.bias)))
        np.matmul(self.generators, dense.weight, out=generators[:, :symbols])
        np.multiply(self.slack[..., None], dense.weight, out=generators[:, symbols:])
        own = rounding(inputs) * (self.size @ np.abs(dense.weight) + np.abs(dense.bias))
        return Zonotopes(self.center @ dense.weight + dense.bias, generators, own)

    def activated(self, activation: Activation) -> "Zonotopes":
        slope, offset, error = activation.between_lines(self.center - self.radius, self.center + self.radius)
        return self.scaled(slope, offset).widened(error)

    def normed(self, norm: Norm) -> "Zonotopes":
        z, spread = self.with_spread(norm)
        return z.divided(spread, np.full((1, 1), norm.epsilon**0.5 * (1 - rounding(0)))).scaled(
            norm.gain, norm.bias
        )

    def with_spread(self, norm: Norm) -> tuple["Zonotopes", "Zonotopes"]:
        """What a norm divides, and by what. Both have the symbols of `self`."""
        z, width = self, len(norm.gain)
        if norm.centres:
            mean = np.full((width, 1), 1 / width)
            slack = self.slack + self.slack @ mean + rounding(width) * (self.size + self.size @ mean)
            z = Zonotopes(self.center - self.center @ mean, self.generators - self.generators @ mean, slack)
        # The spread is the length of (z / √width, √epsilon). Its part along the center is linear in z,
        # and its part across adds a little, by Pythagoras.
        middle = np.sqrt(lengths(z.center) ** 2 / width + norm.epsilon)[:, None]
        gradient = z.center / (width * middle)
        along = Zonotopes(
            middle, z.generators @ gradient[..., None], (np.abs(gradient) * z.slack).sum(1, keepdims=True)
        )
        across = np.einsum("skc->sc", np.abs(z.generators - along.generators * (z.center / middle)[:, None]))
        own = rounding(2 * width + z.generators.shape[1]) * (middle + lengths(z.radius)[:, None])
        aside = (lengths(across) + lengths(z.slack))[:, None] / width**0.5 + own
        aside = np.hypot(aside, norm.epsilon**0.5 * along.radius / middle)
        least = middle - along.radius - own
        extra = (np.hypot(least, aside) - least) / 2
        return z, Zonotopes(middle + extra, along.generators, along.slack + extra + 2 * own)

    def divided(self, divisors: "Zonotopes", floor: Floats) -> "Zonotopes":
        """Cuts the coordinates into equal groups, and divides each by one of the `divisors`.

        Those have the same symbols, and are known to be at least `floor`, which is positive.
        """
        low = np.maximum(divisors.center - divisors.radius, floor)
        high = np.maximum(divisors.center + divisors.radius, low)
        # 1/x lies between its chord and the tangent of the same slope.
        chord, tangent = 1 / low + 1 / high, 2 / np.sqrt(low * high)
        factors = divisors.scaled(-1 / (low * high), (chord + tangent) / 2)
        return self.multiplied(factors.widened(np.abs(chord - tangent) / 2 + rounding(0) * chord))

    def multiplied(self, factors: "Zonotopes") -> "Zonotopes":
        """Cuts the coordinates into equal groups, and multiplies each by one of the `factors`."""
        width, groups = self.center.shape[1], factors.center.shape[1]

        def spread_out(array: Floats) -> Floats:
            return array if groups == 1 else np.repeat(array, width // groups, -1)

        middle, sway = spread_out(factors.center), spread_out(factors.radius)
        linear = self.generators * middle[:, None] + spread_out(factors.generators) * self.center[:, None]
        # What is left is (the center × the factor's slack), which is a new symbol for each group, and
        # (the radius × the factor's sway).
        new = (self.center * spread_out(factors.slack))[:, None] * spread_out(np.eye(groups))
        slack = np.abs(middle) * self.slack + self.radius * sway
        slack += rounding(8) * self.size * spread_out(factors.size)
        return Zonotopes(self.center * middle, np.concatenate([linear, new], 1), slack)

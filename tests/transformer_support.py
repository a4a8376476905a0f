"""Random models, and the forward pass read straight off the definition: rationals, and quadratic time."""

from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache
from math import floor

import numpy as np

from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.numbers import FixedPoint
from crasp.transformer.fixed.weights import Affine, Head, Layer, Stage


def random_model(seed, kind, precision, fraction, width, layers, *, heads=1, stages=1, tokens="ab", scale=1):
    """Every weight is drawn evenly from the grid points of [-scale, scale]."""
    rng, numbers = np.random.default_rng(seed), FixedPoint(precision, fraction)

    def draw(*shape):
        return numbers.clamp(rng.integers(-scale * numbers.one, scale * numbers.one, shape, endpoint=True))

    def affine(outputs=width):
        return Affine(draw(outputs, width), draw(outputs))

    def layer():
        return Layer(
            tuple(Head(affine(), affine(), affine()) for _ in range(heads)),
            tuple(Stage(affine(), affine()) for _ in range(stages)),
        )

    stack = tuple(layer() for _ in range(layers))
    return Transformer(kind, numbers, tuple(tokens), draw(width), draw(len(tokens), width), stack, affine(1))


def balanced(model, length=12):
    """`model` with its output bias moved so that it accepts about half of the short words."""
    codes = np.random.default_rng(0).integers(len(model.tokens), size=(200, length))
    middle = int(np.median(model.reader(model.tokens).logits(codes)))
    return model.with_arrays({"output.bias": model.numbers.clamp(model.output.bias - middle)})


@cache
def _exp(score):
    with localcontext(prec=120):
        return Fraction((Decimal(score.numerator) / score.denominator).max(-99).min(99).exp())


def outputs(model, word, *, clamps_total=False, averages_unrounded=False):
    """The output at each position of `word`. The two options are the misreadings that break the theory."""
    one, numbers = model.numbers.one, model.numbers

    def rounded(x):
        return Fraction(max(numbers.smallest, min(numbers.largest, floor(x * one))), one)

    def reals(mantissas):
        return [Fraction(m, one) for m in mantissas.tolist()]

    def dot(xs, ys):
        return sum((x * y for x, y in zip(xs, ys, strict=True) if x and y), Fraction(0))

    def exact(affine, x):
        return [dot(reals(row), x) + b for row, b in zip(affine.weight, reals(affine.bias), strict=True)]

    def mapped(affine, x):
        return [rounded(y) for y in exact(affine, x)]

    def attend(head, hs):
        queries, keys, values = ([mapped(affine, h) for h in hs] for affine in head)
        for i, query in enumerate(queries):
            weights = [rounded(_exp(dot(query, key))) for key in keys[: i + 1]]
            is_blind = not any(weights)
            weights = [Fraction(1)] * (i + 1) if is_blind else weights
            total = rounded(sum(weights)) if clamps_total else sum(weights)
            shares = [weight / total for weight in weights]
            if model.kind == "fixed" and not (is_blind and averages_unrounded):
                shares = [rounded(share) for share in shares]
            yield [rounded(dot(shares, column)) for column in zip(*values[: i + 1], strict=True)]

    hs = [reals(model.bos), *map(reals, model.embed(tuple(word)))]
    for layer in model.layers:
        mixed = [attend(head, hs) for head in layer.heads]
        hs = [[rounded(sum(xs)) for xs in zip(*parts, strict=True)] for parts in zip(hs, *mixed, strict=True)]
        for up, down in layer.stages:
            changes = [exact(down, [max(0, y) for y in mapped(up, h)]) for h in hs]
            hs = [list(map(lambda x, y: rounded(x + y), h, c)) for h, c in zip(hs, changes, strict=True)]
    return [mapped(model.output, h)[0] for h in hs[1:]]


def verdicts(model, word, tokens=None):
    """The fast forward pass on one word."""
    tokens = tokens or model.tokens
    return model.reader(tokens).verdicts(np.array([[tokens.index(token) for token in word]]))[0].tolist()

"""A transformer's weights. All are int64 arrays of mantissas; `FixedPoint.nearest` makes them from floats."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import Tokens, closed_alphabet, quote, quote_all
from crasp.transformer.fixed.attention import Attention, Kind, attention_of
from crasp.transformer.fixed.numbers import FixedPoint, Integers, Mask, product

MAX_WEIGHTS = 100_000_000


class Affine(NamedTuple):
    """`weight` is outputs × inputs, as in `torch.nn.Linear`."""

    weight: Integers
    bias: Integers

    def unclamped(self, numbers: FixedPoint, rows: Integers) -> Integers:
        result: Integers = (product(rows, self.weight.T) >> numbers.fraction) + self.bias
        return result

    def apply(self, numbers: FixedPoint, rows: Integers) -> Integers:
        """R(Wx + b) for each row x."""
        return numbers.clamp(self.unclamped(numbers, rows))

    def outputs(self, chosen: Any) -> "Affine":
        return Affine(self.weight[chosen], self.bias[chosen])

    def inputs(self, chosen: Any) -> "Affine":
        return Affine(self.weight[:, chosen], self.bias)

    @property
    def reads(self) -> Mask:
        return np.asarray(self.weight.any(axis=0))

    @property
    def writes(self) -> Mask:
        return np.asarray(self.weight.any(axis=1) | (self.bias != 0))


class Head(NamedTuple):
    """Scores are not scaled, and `value` has the model's width: fold any scale and output map into these."""

    query: Affine
    key: Affine
    value: Affine


class Stage(NamedTuple):
    """A feed-forward step: h ← R(h + down(relu(R(up(h)))))."""

    up: Affine
    down: Affine

    def apply(self, numbers: FixedPoint, rows: Integers) -> Integers:
        hidden = np.maximum(self.up.apply(numbers, rows), 0)
        return numbers.clamp(rows + self.down.unclamped(numbers, hidden))

    def writing(self, coordinates: Mask) -> "Stage":
        """The part of the stage that these coordinates depend on. It leaves all others as they are."""
        down = Affine(self.down.weight * coordinates[:, None], self.down.bias * coordinates)
        return Stage(self.up.outputs(down.reads), down.inputs(down.reads))


class Layer(NamedTuple):
    heads: tuple[Head, ...]
    stages: tuple[Stage, ...]


class Vocabulary(NamedTuple):
    """The token of each row of an embedding. They end in None if the alphabet is open."""

    tokens: Tokens

    @property
    def alphabet(self) -> tuple[str, ...] | None:
        return closed_alphabet(self.tokens)

    @property
    def mentioned(self) -> tuple[str, ...]:
        # A closed model has no stand-in, and --alphabet may leave out any of its tokens.
        return () if self.alphabet else tuple(token for token in self.tokens if token is not None)

    def rows(self, tokens: Tokens) -> list[int]:
        """The row for each token of a question."""
        rows = {token: row for row, token in enumerate(self.tokens)}
        if None not in rows and (unknown := [token for token in tokens if token not in rows]):
            raise InputError(
                f"the model has no embedding for {quote(unknown[0])}, only for {quote_all(self.tokens)}"
            )
        return [rows.get(token, len(rows) - 1) for token in tokens]


@dataclass(frozen=True, eq=False, repr=False)
class Weights:
    """All that decides what a model computes. `model.Transformer` adds what can be done with it.

    `embedding` has a row for each of `tokens`, which end in None if the alphabet is open. `names` label the
    coordinates. `seal` is the digest that the weights had when `compile` made them.
    """

    kind: Kind
    numbers: FixedPoint
    tokens: Tokens
    bos: Integers
    embedding: Integers
    layers: tuple[Layer, ...]
    output: Affine
    names: tuple[str, ...] = ()
    seal: str | None = None

    def __post_init__(self) -> None:
        attention_of(self.kind)
        if not self.tokens or len(set(self.tokens)) < len(self.tokens) or None in self.tokens[:-1]:
            raise InputError("a model needs distinct tokens, with the stand-in last if it has one")
        if self.names and len(self.names) != self.width:
            raise InputError(f"the model has {len(self.names)} names for {self.width} coordinates")
        check_weight_count(self.weight_count)
        for name, array, shape in self._shaped():
            if array.shape != shape or array.dtype != np.int64:
                raise InputError(f"{name} must be int64 of shape {shape}, not {array.dtype} of {array.shape}")
            if array.min(initial=0) < self.numbers.smallest or array.max(initial=0) > self.numbers.largest:
                raise InputError(f"{name} has a mantissa that does not fit in {self.numbers.precision} bits")

    @cached_property
    def attention(self) -> Attention:
        return attention_of(self.kind)(self.numbers)

    @property
    def width(self) -> int:
        return self.bos.size

    @property
    def sees_only_counts(self) -> bool:
        """Whether the verdict is known to follow from the counts of the tokens and the last token."""
        return not any(layer.heads for layer in self.layers[1:])

    @property
    def weight_count(self) -> int:
        return sum(array.size for array in self.arrays().values())

    def arrays(self) -> dict[str, Integers]:
        """Every weight array, under its name in a model file."""
        return {name: array for name, array, _ in self._shaped()}

    def with_arrays(self, changed: dict[str, Integers]) -> Self:
        """This model with some of its `arrays` replaced."""
        arrays = self.arrays()
        if unknown := changed.keys() - arrays.keys():
            raise InputError(f"the model has no array named {min(unknown)!r}")
        return replace(self, **assemble((arrays | changed).__getitem__, self.layout))

    @property
    def layout(self) -> list[tuple[int, int]]:
        """Each layer's numbers of heads and stages."""
        return [(len(layer.heads), len(layer.stages)) for layer in self.layers]

    def _shaped(self) -> Iterator[tuple[str, Integers, tuple[int, ...]]]:
        width = self.width
        maps = [("output", self.output, 1, width)]
        for depth, layer in enumerate(self.layers):
            for place, (query, key, value) in enumerate(layer.heads):
                name, size = f"layers.{depth}.heads.{place}", query.bias.size
                maps += [(f"{name}.query", query, size, width), (f"{name}.key", key, size, width)]
                maps += [(f"{name}.value", value, width, width)]
            for place, (up, down) in enumerate(layer.stages):
                name, size = f"layers.{depth}.stages.{place}", up.bias.size
                maps += [(f"{name}.up", up, size, width), (f"{name}.down", down, width, size)]
        yield "bos", self.bos, (width,)
        yield "embedding", self.embedding, (len(self.tokens), width)
        for name, affine, outputs, inputs in maps:
            yield f"{name}.weight", affine.weight, (outputs, inputs)
            yield f"{name}.bias", affine.bias, (outputs,)

    def embed(self, tokens: Tokens) -> Integers:
        """The embedding of each token of a question."""
        return self.embedding[Vocabulary(self.tokens).rows(tokens)]


def check_weight_count(count: int) -> None:
    if count > MAX_WEIGHTS:
        raise LimitError(f"the model has more weights than the limit of {MAX_WEIGHTS:,}")


def assemble(array: Callable[[str], Integers], layout: list[tuple[int, int]]) -> dict[str, Any]:
    """The weight fields of `Weights`, from arrays that are looked up by name."""

    def maps(prefix: str, *names: str) -> list[Affine]:
        return [Affine(array(f"{prefix}{name}.weight"), array(f"{prefix}{name}.bias")) for name in names]

    layers = tuple(
        Layer(
            tuple(Head(*maps(f"layers.{depth}.heads.{place}.", *Head._fields)) for place in range(heads)),
            tuple(Stage(*maps(f"layers.{depth}.stages.{place}.", *Stage._fields)) for place in range(stages)),
        )
        for depth, (heads, stages) in enumerate(layout)
    )
    (output,) = maps("", "output")
    return {"bos": array("bos"), "embedding": array("embedding"), "layers": layers, "output": output}

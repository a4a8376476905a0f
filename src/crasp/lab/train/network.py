"""The module that `train` trains: its random start, and the rounded arithmetic of model files."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from crasp.lab.train.settings import TrainingSettings
from crasp.logic.alphabet import Tokens
from crasp.transformer.fixed.attention import attention_of
from crasp.transformer.torch.module import REAL as REAL
from crasp.transformer.torch.module import Arithmetic as Arithmetic
from crasp.transformer.torch.module import HeadMaps, LayerModule, TransformerModule, linear_of

# Small queries and keys start attention near uniform, where every token has a gradient.
_QUERY_KEY_SCALE = 0.3


@dataclass(frozen=True)
class Rounded(Arithmetic):
    """The arithmetic of a model file. Gradients pass through each rounding as if it were not there."""

    kind: str
    bits: int
    fraction: int

    @classmethod
    def of(cls, settings: TrainingSettings) -> "Rounded":
        return cls(settings.kind, settings.bits, settings.fraction)

    @property
    def step(self) -> float:
        return 2.0**-self.fraction

    def mantissas(self, value: Tensor) -> Tensor:
        """Overwrites `value`, behind the back of automatic differentiation."""
        end = 1 << (self.bits - 1)
        return value.detach().div_(self.step).floor_().clamp_(-end, end - 1)

    def weight(self, weight: Tensor) -> Tensor:
        return self.result(weight + self.step / 2)

    def result(self, value: Tensor) -> Tensor:
        self.mantissas(value).mul_(self.step)
        return value

    def apply(self, linear: nn.Linear, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs, self.weight(linear.weight), self.weight(linear.bias))

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        scores = query @ key.mT
        return self.mix(scores, scores.new_ones(scores.shape[2:]).tril(), value)

    def mix(self, scores: Tensor, counts: Tensor, values: Tensor) -> Tensor:
        seen = counts > 0
        weights = self.mantissas(scores.detach().exp()) * seen
        weights = torch.where(weights.any(-1, keepdim=True), weights, seen)
        # The factor is 1, and gives softmax's gradient at the rounded weights. A weight of 0 then has none:
        # otherwise a million ignored tokens would outweigh the rest.
        weights = weights * (scores - scores.detach()).exp()
        total = (weights * counts).sum(-1, keepdim=True)
        if attention_of(self.kind).rounds_shares:
            return self.result(self.result(weights / total) * counts @ values)
        return self.result(weights * counts @ values / total)


class SumOfHeads(nn.Module):
    """Adds up heads of the stream's width, each on the coordinates where its row of `written` is 1."""

    written: Tensor

    def __init__(self, settings: TrainingSettings) -> None:
        super().__init__()
        written = torch.ones(settings.heads, settings.width)
        if settings.value_width is not None:
            written *= (
                torch.arange(settings.width) // settings.value_width == torch.arange(len(written))[:, None]
            )
        self.register_buffer("written", written, persistent=False)

    def forward(self, mixed: Tensor) -> Tensor:
        return torch.sum(mixed.unflatten(-1, self.written.shape) * self.written, -2)


class Network(TransformerModule):
    """A causal transformer with random weights, a start token and no position encoding."""

    def __init__(self, tokens: Tokens, settings: TrainingSettings, generator: torch.Generator) -> None:
        width, heads, hidden = settings.width, settings.heads, settings.hidden

        def linear(inputs: int, outputs: int, scale: float = 1.0) -> nn.Linear:
            weight = torch.randn(outputs, inputs, generator=generator) * (scale * inputs**-0.5)
            return linear_of(weight, torch.zeros(outputs))

        def block() -> LayerModule:
            small = _QUERY_KEY_SCALE * (4 / width) ** 0.25
            query, key, value = (linear(width, heads * width, scale) for scale in (small, small, 1.0))
            maps = HeadMaps(heads, query, key, value, SumOfHeads(settings))
            return LayerModule(maps, linear(width, hidden), linear(hidden, width))

        embedding = torch.randn(len(tokens) + 1, width, generator=generator)
        super().__init__(tokens, embedding, [block() for _ in range(settings.layers)], linear(width, 1))

    def forward(self, codes: Tensor, arithmetic: Arithmetic = REAL) -> Tensor:
        """The output at each position of each row of token codes. Above 0 accepts."""
        codes = self.with_bos(codes)
        counts = nn.functional.one_hot(codes, len(self.embedding)).cumsum(1).to(self.embedding.dtype)
        return self.from_counts(counts, codes, arithmetic)[:, 1:]

    def from_counts(self, counts: Tensor, codes: Tensor, arithmetic: Arithmetic) -> Tensor:
        """The same from each position's code and its counts of every code so far, the start token included.

        The first layer needs no more, so with `sees_only_counts` the positions need not form a word.
        """
        embedding, (first, *later) = arithmetic.weight(self.embedding), self.blocks
        assert isinstance(first, LayerModule)
        query, key, value = (part[0] for part in first.project(embedding[None], arithmetic))
        mixed = arithmetic.mix((query @ key.mT)[:, codes.flatten()], counts.flatten(0, 1), value)
        stream = first(embedding[codes], arithmetic, mixed.transpose(0, 1))
        for block in later:
            stream = block(stream, arithmetic)
        return arithmetic.result(arithmetic.apply(self.output, stream))[..., 0]

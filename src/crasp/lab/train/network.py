"""The architecture of model files as a trainable PyTorch module, in real or in rounded arithmetic."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from crasp.lab.train.settings import Settings
from crasp.logic.alphabet import Tokens

# Small queries and keys start attention near uniform, where every token has a gradient.
_QUERY_KEY_SCALE = 0.3


@dataclass(frozen=True)
class Arithmetic:
    """Real numbers and softmax."""

    def weight(self, weight: Tensor) -> Tensor:
        return weight

    def result(self, value: Tensor) -> Tensor:
        """Rounds a freshly computed value, in place."""
        return value

    def attend(self, scores: Tensor, counts: Tensor, values: Tensor) -> Tensor:
        """Averages `values`, of which each query sees `counts` copies."""
        return (scores + counts.log()).softmax(-1) @ values


@dataclass(frozen=True)
class Rounded(Arithmetic):
    """The arithmetic of a model file. Gradients pass through each rounding as if it were not there."""

    kind: str
    bits: int
    fraction: int

    @classmethod
    def of(cls, settings: Settings) -> "Rounded":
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

    def attend(self, scores: Tensor, counts: Tensor, values: Tensor) -> Tensor:
        seen = counts > 0
        weights = self.mantissas(scores.detach().exp()) * seen
        weights = torch.where(weights.any(-1, keepdim=True), weights, seen)
        # The factor is 1, and gives softmax's gradient at the rounded weights. A weight of 0 then has none:
        # otherwise a million ignored tokens would outweigh the rest.
        weights = weights * (scores - scores.detach()).exp()
        total = (weights * counts).sum(-1, keepdim=True)
        if self.kind == "fixed":
            return self.result(self.result(weights / total) * counts @ values)
        return self.result(weights * counts @ values / total)


REAL = Arithmetic()


def _random(*shape: int, generator: torch.Generator, scale: float = 1.0) -> Tensor:
    return torch.randn(*shape, generator=generator) * scale


class Affine(nn.Module):
    def __init__(self, inputs: int, outputs: int, generator: torch.Generator, scale: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(_random(outputs, inputs, generator=generator, scale=scale * inputs**-0.5))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, inputs: Tensor, arithmetic: Arithmetic) -> Tensor:
        return nn.functional.linear(inputs, arithmetic.weight(self.weight), arithmetic.weight(self.bias))


class Block(nn.Module):
    """Attention heads summed into the residual stream, then a ReLU stage. Heads lie one after another."""

    written: Tensor

    def __init__(self, settings: Settings, generator: torch.Generator) -> None:
        super().__init__()
        width, heads = settings.width, settings.heads
        self.query = Affine(width, heads * width, generator, _QUERY_KEY_SCALE * (4 / width) ** 0.25)
        self.key = Affine(width, heads * width, generator, _QUERY_KEY_SCALE * (4 / width) ** 0.25)
        self.value = Affine(width, heads * width, generator)
        self.up = Affine(width, settings.hidden, generator)
        self.down = Affine(settings.hidden, width, generator)
        written = torch.ones(heads, width)
        if settings.value_width is not None:
            written *= torch.arange(width) // settings.value_width == torch.arange(heads)[:, None]
        self.register_buffer("written", written, persistent=False)

    def project(self, stream: Tensor, arithmetic: Arithmetic) -> tuple[Tensor, Tensor]:
        """Scores [batch, head, query, key] and values [batch, head, key, width] of a batch of sequences."""
        query, key, value = (
            arithmetic.result(affine(stream, arithmetic)).unflatten(-1, self.written.shape).transpose(1, 2)
            for affine in (self.query, self.key, self.value)
        )
        return query @ key.mT, value * self.written[:, None]

    def update(self, stream: Tensor, attended: Tensor, arithmetic: Arithmetic) -> Tensor:
        stream = arithmetic.result(stream + attended)
        hidden = arithmetic.result(self.up(stream, arithmetic)).relu()
        return arithmetic.result(stream + self.down(hidden, arithmetic))


class Network(nn.Module):
    """A causal transformer with a start token and no position encoding.

    A code is a place in `tokens`, and the start token has the one after those.
    """

    def __init__(self, tokens: Tokens, settings: Settings, generator: torch.Generator) -> None:
        super().__init__()
        self.tokens = tokens
        self.embedding = nn.Parameter(_random(len(tokens) + 1, settings.width, generator=generator))
        self.blocks = nn.ModuleList(Block(settings, generator) for _ in range(settings.layers))
        self.output = Affine(settings.width, 1, generator)

    @property
    def sees_only_counts(self) -> bool:
        return len(self.blocks) <= 1

    def forward(self, codes: Tensor, arithmetic: Arithmetic = REAL) -> Tensor:
        """The output at each position of each row of token codes. Above 0 accepts."""
        start = len(self.embedding) - 1
        codes = nn.functional.pad(codes, (1, 0), value=start)
        counts = nn.functional.one_hot(codes, start + 1).cumsum(1).to(self.embedding.dtype)
        return self.from_counts(counts, codes, arithmetic)[:, 1:]

    def from_counts(self, counts: Tensor, codes: Tensor, arithmetic: Arithmetic) -> Tensor:
        """The same from each position's code and its counts of every code so far, the start token included.

        The first layer needs no more than that, so for one layer the positions need not form a word.
        """
        embedding = arithmetic.weight(self.embedding)
        stream = embedding[codes]
        for depth, block in enumerate(self.blocks):
            assert isinstance(block, Block)
            if depth == 0:
                scores, values = block.project(embedding[None], arithmetic)
                attended = arithmetic.attend(scores[0][:, codes.flatten()], counts.flatten(0, 1), values[0])
                attended = attended.sum(0).view_as(stream)
            else:
                scores, values = block.project(stream, arithmetic)
                attended = arithmetic.attend(scores, scores.new_ones(scores.shape[2:]).tril(), values).sum(1)
            stream = block.update(stream, attended, arithmetic)
        return arithmetic.result(self.output(stream, arithmetic))[..., 0]

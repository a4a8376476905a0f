"""The architecture of model files as a PyTorch module, which `train` and `to_torch` fill with weights."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from crasp.logic.alphabet import Tokens

# A bias is spelled out for so many queries at a time, so that memory stays linear in the length.
_QUERIES_AT_ONCE = 256


class Arithmetic:
    """How a module computes: here in floating point, with softmax. Training has a rounded form too."""

    def weight(self, weight: Tensor) -> Tensor:
        return weight

    def result(self, value: Tensor) -> Tensor:
        """Rounds a freshly computed value, in place."""
        return value

    def apply(self, linear: nn.Linear, inputs: Tensor) -> Tensor:
        return linear(inputs)  # type: ignore[no-any-return]

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Causal attention with unscaled scores. Each tensor is batch × head × position × size."""
        return nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True, scale=1.0)

    def mix(self, scores: Tensor, counts: Tensor, values: Tensor) -> Tensor:
        """Attention over `values`, of which each query sees `counts` copies."""
        return (scores + counts.log()).softmax(-1) @ values


REAL = Arithmetic()


def linear_of(weight: Tensor, bias: Tensor) -> nn.Linear:
    linear = nn.Linear(weight.shape[1], len(bias), device="meta")
    linear.weight, linear.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return linear


class RelativeBias(nn.Module):
    """Attention that adds `table[head, d]` to the score of the key d positions back, and 0 past its end."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.table = nn.Parameter(table)

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        places, parts = torch.arange(query.shape[2], device=query.device), []
        # The last two columns serve for keys that are further back, and for those ahead.
        table = nn.functional.pad(nn.functional.pad(self.table, (0, 1)), (0, 1), value=-torch.inf)
        for first in range(0, len(places), _QUERIES_AT_ONCE):
            end = first + _QUERIES_AT_ONCE
            bias = table[None, :, (places[first:end, None] - places[:end]).clamp(-1, self.table.shape[1])]
            seen = query[:, :, first:end], key[:, :, :end], value[:, :, :end]
            parts.append(nn.functional.scaled_dot_product_attention(*seen, bias, scale=1.0))
        return torch.cat(parts, 2)


class HeadMaps(NamedTuple):
    """The maps of `heads` heads of one size, side by side. `out` takes their outputs to the stream."""

    heads: int
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    out: nn.Module
    relative: RelativeBias | None = None


class LayerModule(nn.Module):
    """Attention, if it has any heads, and then one ReLU stage. Each adds to the residual stream."""

    def __init__(self, maps: HeadMaps | None, up: nn.Linear, down: nn.Linear) -> None:
        super().__init__()
        self.heads = 0
        self.relative: RelativeBias | None = None
        if maps is not None:
            self.heads, self.query, self.key, self.value, self.out, self.relative = maps
        self.up, self.down = up, down

    def project(self, stream: Tensor, arithmetic: Arithmetic) -> list[Tensor]:
        """The queries, keys and values."""
        return [
            arithmetic.result(arithmetic.apply(part, stream)).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        ]

    def forward(self, stream: Tensor, arithmetic: Arithmetic = REAL, mixed: Tensor | None = None) -> Tensor:
        """`mixed` is the heads' outputs, where the caller has a cheaper way to them."""
        if self.heads:
            if mixed is None:
                mixed = (self.relative or arithmetic.attend)(*self.project(stream, arithmetic)).transpose(
                    1, 2
                )
            stream = arithmetic.result(stream + self.out(mixed.reshape(*stream.shape[:2], -1)))
        hidden = arithmetic.result(arithmetic.apply(self.up, stream)).relu()
        return arithmetic.result(stream + arithmetic.apply(self.down, hidden))


class TransformerModule(nn.Module):
    """Takes codes, which are places in `tokens`, and puts BOS first itself. That is the last embedding."""

    # Gives what is added to the embeddings of a word of some length, with BOS.
    positions: nn.Module | None

    def __init__(
        self, tokens: Tokens, embedding: Tensor, blocks: Iterable[LayerModule], output: nn.Linear
    ) -> None:
        super().__init__()
        self.tokens, self.embedding = tokens, nn.Parameter(embedding)
        self.blocks, self.output = nn.ModuleList(blocks), output
        self.positions = None

    @property
    def sees_only_counts(self) -> bool:
        """Whether the verdict is known to follow from the counts of the tokens and the last token."""
        has_positions = self.positions is not None or any(block.relative for block in self.blocks)
        return not has_positions and not any(block.heads for block in self.blocks[1:])

    def with_bos(self, codes: Tensor) -> Tensor:
        return nn.functional.pad(codes, (1, 0), value=len(self.tokens))

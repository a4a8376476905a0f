"""A compiled model as an ordinary PyTorch module."""

from collections.abc import Iterable
from math import log2

import torch
from torch import Tensor, nn

from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import Token, Tokens
from crasp.logic.words import Word
from crasp.syntax.codes import Coding
from crasp.syntax.words import parse_word
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.torch.weights import RealAffine, RealLayer, as_floats


def significand_bits(dtype: torch.dtype) -> int:
    if dtype not in (torch.float32, torch.float64):
        raise InputError(f"the dtype is torch.float32 or torch.float64, not {dtype}")
    return 1 - round(log2(torch.finfo(dtype).eps))


def check_length(length: int, max_length: int) -> None:
    if length > max_length:
        raise LimitError(f"this floating-point model is exact up to {max_length:,} tokens, not {length:,}")


def encode(word: str | Iterable[Token], tokens: Tokens, max_length: int) -> Tensor:
    """A batch of one word, as places in `tokens`."""
    if isinstance(word, str):
        word = parse_word(word, tokens)
    if isinstance(word, Word):
        check_length(word.length, max_length)
    codes = Coding(tokens).codes(list(word))
    check_length(len(codes), max_length)
    return torch.tensor([codes.tolist()], dtype=torch.long)


def _linear(affine: RealAffine, dtype: torch.dtype) -> nn.Linear:
    linear = nn.Linear(affine.weight.shape[1], len(affine.bias), device="meta")
    linear.weight, linear.bias = (
        nn.Parameter(torch.tensor(part, dtype=dtype).contiguous()) for part in affine
    )
    return linear


class Block(nn.Module):
    def __init__(self, layer: RealLayer, dtype: torch.dtype) -> None:
        super().__init__()
        self.heads = layer.heads
        self.query, self.key = _linear(layer.query, dtype), _linear(layer.key, dtype)
        self.value, self.out = _linear(layer.value, dtype), _linear(layer.out, dtype)
        self.stages = nn.ModuleList(
            nn.Sequential(_linear(up, dtype), nn.ReLU(), _linear(down, dtype)) for up, down in layer.stages
        )

    def forward(self, stream: Tensor) -> Tensor:
        query, key, value = (
            linear(stream).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for linear in (self.query, self.key, self.value)
        )
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True, scale=1.0)
        stream = torch.add(stream, self.out(mixed.transpose(1, 2).flatten(2)))
        for stage in self.stages:
            stream = torch.add(stream, stage(stream))
        return stream


class SoftmaxTransformer(nn.Module):
    """Maps codes (batch × length, places in `tokens`) to 1 where the prefix is accepted, and else 0.

    That is exact up to `max_length` tokens, and longer input raises `LimitError`. BOS is added here.
    """

    def __init__(self, model: Transformer, dtype: torch.dtype = torch.float64) -> None:
        super().__init__()
        real = as_floats(model, significand_bits(dtype))
        self.tokens, self.names, self.max_length, self._dtype = (
            model.tokens,
            model.names,
            real.max_length,
            dtype,
        )
        self.embedding = nn.Embedding.from_pretrained(torch.tensor(real.embedding, dtype=dtype), freeze=False)
        self.blocks = nn.Sequential(*(Block(layer, dtype) for layer in real.layers))
        self.output = _linear(real.output, dtype)

    def encode(self, word: str | Iterable[Token]) -> Tensor:
        """A batch of one word. A string is read as on the command line."""
        return encode(word, self.tokens, self.max_length).to(self.output.weight.device)

    def residuals(self, codes: Tensor) -> Tensor:
        """The final residual stream (batch × length × width), whose coordinates are called `names`."""
        if self.output.weight.dtype != self._dtype:
            raise InputError(
                f"these weights are scaled for {self._dtype}: pass another dtype to crasp.to_torch"
            )
        if codes.dim() != 2 or ((codes < 0) | (codes >= len(self.tokens))).any():
            raise InputError(f"codes must be batch × length, each from 0 to {len(self.tokens) - 1}")
        check_length(codes.shape[1], self.max_length)
        stream: Tensor = self.blocks(self.embedding(nn.functional.pad(codes, (1, 0), value=len(self.tokens))))
        return stream[:, 1:]

    def forward(self, codes: Tensor) -> Tensor:
        outputs: Tensor = self.output(self.residuals(codes))
        return outputs[..., 0]

    def extra_repr(self) -> str:
        return f"exact up to max_length={self.max_length}"

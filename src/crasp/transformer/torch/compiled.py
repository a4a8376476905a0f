"""A compiled model with floating-point weights and softmax attention.

Nothing is rounded to a grid there, so a sum that misses its bound by 1 gives an average of only −1/(n + 1).
Values are therefore amplified, and shifted so that rounding errors cannot cross 0. The stage that reads an
average then gives exactly 0 or 1, and errors do not build up from layer to layer.

Floating-point models may have positions too. `period` is an embedding that repeats, and `ago` is a head whose
relative bias shows it one position beside BOS.
"""

from collections.abc import Iterable
from math import isqrt, log2

import numpy as np
import torch
from torch import Tensor, nn

from crasp.errors import InputError, LimitError, UnsupportedError
from crasp.logic.alphabet import Token
from crasp.logic.words import Word
from crasp.machine.gates import Period
from crasp.syntax.codes import Coding
from crasp.syntax.words import parse_word
from crasp.transformer.fixed.compiler import Positions
from crasp.transformer.fixed.files import digest
from crasp.transformer.fixed.plan import NOT_BOS
from crasp.transformer.fixed.weights import Affine, Head, Weights
from crasp.transformer.torch.module import HeadMaps, LayerModule, RelativeBias, TransformerModule, linear_of

# Makes exp of a hiding score underflow to exactly 0.
_SHARPNESS = 1024
# Roundings in one attention output beyond one for each position: exp, the division and the like.
_OTHER_ROUNDINGS = 8


class PeriodicEmbedding(nn.Module):
    """Adds row i of `weight` at the positions where the i-th period holds, and nothing at BOS."""

    moduli: Tensor
    remainders: Tensor

    def __init__(self, periods: dict[int, Period], width: int, dtype: torch.dtype) -> None:
        super().__init__()
        # No word reaches the positions at which larger numbers would tell.
        self.register_buffer("moduli", torch.tensor([min(p.modulus, 2**62) for p in periods.values()]))
        self.register_buffer("remainders", torch.tensor([min(p.remainder, 2**61) for p in periods.values()]))
        self.weight = nn.Parameter(torch.eye(width, dtype=dtype)[list(periods)])

    def forward(self, length: int) -> Tensor:
        holds = torch.arange(length, device=self.weight.device)[:, None] % self.moduli == self.remainders
        return nn.functional.pad(holds.to(self.weight.dtype) @ self.weight, (0, 0, 1, 0))


class SoftmaxTransformer(TransformerModule):
    """Maps codes (batch × length, places in `tokens`) to 1 where the prefix is accepted, and else 0.

    That is exact up to `max_length` tokens, and longer input raises `LimitError`. BOS is added here.
    """

    def __init__(
        self, model: Weights, dtype: torch.dtype = torch.float64, positions: Positions | None = None
    ) -> None:
        if dtype not in (torch.float32, torch.float64):
            raise InputError(f"the dtype is torch.float32 or torch.float64, not {dtype}")
        if model.seal != digest(model):
            raise UnsupportedError(
                "only a model as `compile` made it has an exact floating-point form, and these weights were "
                "trained or changed: crasp.compile(model) compiles their program afresh"
            )
        one, heads = model.numbers.one, [head for layer in model.layers for head in layer.heads]
        max_length = _exact_length(heads, 1 - round(log2(torch.finfo(dtype).eps)))
        gain = 1 << (3 * (max_length + 1) - 1).bit_length()
        size = max((max(head.query.bias.size, int(head.value.writes.sum())) for head in heads), default=1)

        def linear(affine: Affine, factor: int = 1, shift: int = 0) -> nn.Linear:
            weight, bias = affine.weight / one * factor, (affine.bias * float(factor) + shift) / one
            return linear_of(torch.tensor(weight, dtype=dtype), torch.tensor(bias, dtype=dtype))

        def stacked(maps: Iterable[Affine]) -> Affine:
            padded = [
                (np.pad(w, ((0, size - len(b)), (0, 0))), np.pad(b, (0, size - len(b)))) for w, b in maps
            ]
            return Affine(*map(np.concatenate, zip(*padded, strict=True)))

        def side_by_side(heads: tuple[Head, ...], distances: list[int]) -> HeadMaps:
            queries, keys, values = zip(*heads, strict=True)
            units = Affine(one * np.eye(model.width, dtype=np.int64), np.zeros_like(model.bos))
            out = Affine(stacked(units.outputs(value.writes) for value in values).weight.T, units.bias)
            value = linear(stacked(value.outputs(value.writes) for value in values), gain, 1)
            query, key = linear(stacked(queries)), linear(stacked(keys), _SHARPNESS)
            return HeadMaps(len(heads), query, key, value, linear(out), _relative_bias(distances, dtype))

        periods, distances = positions or Positions({}, [[] for _ in model.layers])
        blocks = [
            LayerModule(
                side_by_side(layer.heads, own) if layer.heads and not place else None, *map(linear, stage)
            )
            for layer, own in zip(model.layers, distances, strict=True)
            for place, stage in enumerate(layer.stages)
        ]
        embedding = torch.tensor(np.vstack([model.embedding, model.bos]) / one, dtype=dtype)
        super().__init__(model.tokens, embedding, blocks, linear(model.output))
        self.positions = PeriodicEmbedding(periods, model.width, dtype) if periods else None
        self.names, self.max_length, self.head_size, self._dtype = model.names, max_length, size, dtype

    def check_length(self, length: int) -> None:
        if length > self.max_length:
            raise LimitError(
                f"this floating-point model is exact up to {self.max_length:,} tokens, not {length:,}"
            )

    def encode(self, word: str | Iterable[Token]) -> Tensor:
        """A batch of one word. A string is read as on the command line."""
        if isinstance(word, str):
            word = parse_word(word, self.tokens)
        if isinstance(word, Word):
            self.check_length(word.length)
        codes = Coding(self.tokens).codes(list(word))
        self.check_length(len(codes))
        return torch.tensor([codes.tolist()], dtype=torch.long, device=self.embedding.device)

    def residuals(self, codes: Tensor) -> Tensor:
        """The final residual stream (batch × length × width), whose coordinates are called `names`."""
        if self.embedding.dtype != self._dtype:
            raise InputError(
                f"these weights are scaled for {self._dtype}: pass another dtype to crasp.to_torch"
            )
        if self._dtype == torch.float32 and not _multiplies_in_full(codes.device):
            raise InputError(
                "PyTorch is set to multiply float32 in fewer bits, which is not exact: "
                'call torch.set_float32_matmul_precision("highest"), or use float64'
            )
        if codes.dim() != 2 or ((codes < 0) | (codes >= len(self.tokens))).any():
            raise InputError(f"codes must be batch × length, each from 0 to {len(self.tokens) - 1}")
        self.check_length(codes.shape[1])
        stream = self.embedding[self.with_bos(codes)]
        with torch.autocast(codes.device.type, enabled=False):
            if self.positions is not None:
                stream = stream + self.positions(codes.shape[1])
            for block in self.blocks:
                stream = block(stream)
        return stream[:, 1:]

    def forward(self, codes: Tensor) -> Tensor:
        with torch.autocast(codes.device.type, enabled=False):
            outputs: Tensor = self.output(self.residuals(codes))
        return outputs[..., 0]

    def extra_repr(self) -> str:
        return f"exact up to max_length={self.max_length}"


def _relative_bias(distances: list[int], dtype: torch.dtype) -> RelativeBias | None:
    if not any(distances):
        return None
    table = nn.functional.one_hot(torch.tensor(distances)).to(dtype) * _SHARPNESS
    # A head of distance 0 counts, and has no bias.
    table[:, 0] = 0
    return RelativeBias(table)


def _multiplies_in_full(device: torch.device) -> bool:
    library = torch.backends.cuda if device.type == "cuda" else torch.backends.mkldnn
    # PyTorch has a setting for each library from 2.9 on, and one for all before that.
    setting = getattr(getattr(library, "matmul", None), "fp32_precision", None)
    return (setting or torch.get_float32_matmul_precision()) in ("none", "ieee", "highest")


def _exact_length(heads: list[Head], significand_bits: int) -> int:
    """The longest n for which a gain of at most 6(n + 1) keeps values exact and errors below one step."""
    exact = 1 << significand_bits
    step = bound = 1  # the most that a token adds to a sum, and the largest bound
    for head in heads:
        adds = head.value.weight.copy()
        adds[:, NOT_BOS] += head.value.bias
        step, bound = max(step, int(np.abs(adds).sum(axis=1).max())), max(bound, -int(head.value.bias.min()))
    # Where its sign is in doubt, an average of n terms is off by at most 2·step·gain·2(n + 8)/exact.
    length = min(isqrt(exact // (24 * step)) - _OTHER_ROUNDINGS, exact // (12 * (bound + step)) - 1)
    if length < 1:
        raise LimitError(
            f"the model's constants are too large for floats with {significand_bits} significant bits"
        )
    return length

"""A compiled model in TransformerLens."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformer_lens.config import TransformerBridgeConfig
from transformer_lens.model_bridge.sources import build_bridge_from_module
from transformer_lens.model_bridge.sources.native import NativeModel

from crasp.errors import InputError
from crasp.logic.alphabet import Token, Tokens
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.torch.compiled import SoftmaxTransformer

# TransformerLens keeps a square mask of this side for each block.
MAX_LENS_LENGTH = 16_384


@dataclass(frozen=True)
class Lens:
    """`bridge` is the `TransformerBridge`, and `names` label the coordinates of its residual stream."""

    bridge: Any = field(repr=False)
    tokens: Tokens
    names: tuple[str, ...]
    max_length: int
    _module: SoftmaxTransformer = field(repr=False)

    def encode(self, word: str | Iterable[Token]) -> Tensor:
        """The bridge's input for one word, starting with BOS. A string is read as on the command line."""
        return self._module.with_bos(self._module.encode(word))

    def run_with_cache(self, word: str | Iterable[Token] | Tensor, **options: Any) -> tuple[Tensor, Any]:
        """The bridge's own method, on a word or on the result of `encode`. Position 0 is BOS."""
        logits, cache = self.bridge.run_with_cache(
            word if isinstance(word, Tensor) else self.encode(word), **options
        )
        return logits, cache

    def coordinates(self, cache: Any, block: int = -1) -> dict[str, Tensor]:
        """Each named coordinate after a block, by batch and position."""
        stream = cache[f"blocks.{range(self.bridge.cfg.n_layers)[block]}.hook_resid_post"]
        return dict(zip(self.names, stream.unbind(-1), strict=True))


def as_lens(model: Transformer, max_length: int) -> Lens:
    if not 1 <= max_length <= MAX_LENS_LENGTH:
        raise InputError(f"max_length must be from 1 to the limit of {MAX_LENS_LENGTH:,}")
    module, dtype = SoftmaxTransformer(model), torch.float64
    module.check_length(max_length)
    module.max_length = max_length
    blocks: list[Any] = list(module.blocks)
    config = TransformerBridgeConfig(
        d_model=model.width,
        d_head=module.head_size,
        n_heads=max((block.heads for block in blocks), default=1),
        n_layers=max(1, len(blocks)),
        n_ctx=max_length + 1,
        d_mlp=max((block.up.out_features for block in blocks), default=1),
        d_vocab=len(module.embedding),
        d_vocab_out=1,
        act_fn="relu",
        normalization_type=None,
        dtype=dtype,
        device="cpu",
    )
    native = NativeModel(config).to(dtype)

    def fill(parameter: Tensor, values: Tensor) -> None:
        parameter[tuple(map(slice, values.shape))] = values

    def load(linear: Any, ours: Any, factor: int = 1) -> None:
        fill(linear.weight, ours.weight * factor)
        fill(linear.bias, ours.bias * factor)

    with torch.no_grad():
        for parameter in native.parameters():
            parameter.zero_()
        fill(native.tok_embed.weight, module.embedding)
        fill(native.head.weight, module.output.weight)
        for block, layer in zip(native.layers, blocks, strict=False):
            load(block.mlp.fc_in, layer.up)
            load(block.mlp.fc_out, layer.down)
            if layer.heads:
                load(block.attn.q, layer.query)
                # The library divides scores by the root of the head's size, and a whole factor stays exact.
                load(block.attn.k, layer.key, module.head_size)
                load(block.attn.v, layer.value)
                load(block.attn.o, layer.out)
    bridge = build_bridge_from_module(
        native, architecture="TransformerLensNative", tl_config=config, dtype=dtype
    )
    return Lens(bridge, model.tokens, model.names, max_length, module)

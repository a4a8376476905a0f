"""From a PyTorch module to its `Architecture`. Whatever is not known to fit is refused, with the reason."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from crasp.transformer.floating.activations import GELU, GELU_TANH, RELU, SILU, Activation
from crasp.transformer.floating.architecture import Architecture, FloatLayer, Mlp, Order
from crasp.transformer.floating.modules import Encoder, NoPositions
from crasp.transformer.floating.weights import Dense, Floats, Norm, Rotary

# Bounds on rounding say nothing long before this, and the description would take gigabytes.
_MOST_WEIGHTS = 30_000_000
# Below this no score or sum of values can overflow, which the passes over paths rely on.
_LARGEST_WEIGHT = 1e15

# By the name of the class or function. Those that round their constants otherwise are left out.
_ACTIVATIONS = {
    **dict.fromkeys(["ReLU", "relu"], RELU),
    **dict.fromkeys(["GELU", "GELUActivation", "gelu"], GELU),
    **dict.fromkeys(
        ["NewGELUActivation", "GELUTanh", "PytorchGELUTanh", "AccurateGELUActivation"], GELU_TANH
    ),
    **dict.fromkeys(["SiLU", "SiLUActivation", "silu"], SILU),
}
# These kinds of rotary positions turn by fixed frequencies. The others depend on the word's length.
_FIXED_ROTARY = "default", "linear", "llama3", "yarn"


class Undescribed(Exception):
    """The message says what does not fit."""


def describe(module: Any) -> Architecture:
    if sum(weight.numel() for weight in module.parameters()) > _MOST_WEIGHTS:
        raise Undescribed(f"it has more than {_MOST_WEIGHTS:,} weights")
    for part in module.modules():
        hooks = [*part._forward_hooks.values(), *part._forward_pre_hooks.values()]
        if not isinstance(part, Encoder | NoPositions) and not all(map(_is_library, [part.forward, *hooks])):
            raise Undescribed(f"its {type(part).__name__} runs code that is not the library's")
    if max(weight.abs().max() for weight in module.parameters() if weight.numel()).item() > _LARGEST_WEIGHT:
        raise Undescribed(f"it has weights above {_LARGEST_WEIGHT:g}")
    model = _encoder(module) if isinstance(module, Encoder) else _hugging_face(module)
    if not model.layers:
        raise Undescribed("it has no layers")
    return model


def _hugging_face(module: Any) -> Architecture:
    if (attention := module.config._attn_implementation) not in ("eager", "sdpa"):
        raise Undescribed(f"its attention is {attention}, and not eager or sdpa")
    kind = module.config.model_type
    if kind not in _DESCRIBERS:
        raise Undescribed(f"it is a {kind} model, and not GPT-2, Llama or GPT-NeoX")
    heads = [part for part in module.children() if part is not module.base_model and [*part.parameters()]]
    if len(heads) != 1:
        raise Undescribed("its head is not one linear map")
    return _DESCRIBERS[kind](module.base_model, _dense(heads[0]))


def _is_library(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith(("torch.", "transformers."))


def _gpt2(base: Any, head: Dense) -> Architecture:
    layers = tuple(
        FloatLayer(
            Order.NORM_FIRST,
            _norm(block.ln_1),
            *_thirds(_dense(block.attn.c_attn)),
            block.attn.num_heads,
            block.attn.scaling,
            _dense(block.attn.c_proj),
            _norm(block.ln_2),
            Mlp(_dense(block.mlp.c_fc), _activation(block.mlp.act), _dense(block.mlp.c_proj)),
        )
        for block in base.h
    )
    table = None if isinstance(base.wpe, NoPositions) else _table(base.wpe)
    return Architecture(_table(base.wte), table, layers, _norm(base.ln_f), head)


def _llama(base: Any, head: Dense) -> Architecture:
    def layer(block: Any) -> FloatLayer:
        attention, mlp, heads = block.self_attn, block.mlp, base.config.num_attention_heads
        shared = np.arange(heads)[:, None] // attention.num_key_value_groups
        columns = (shared * attention.head_dim + np.arange(attention.head_dim)).ravel()
        return FloatLayer(
            Order.NORM_FIRST,
            _norm(block.input_layernorm),
            _dense(attention.q_proj),
            _columns(_dense(attention.k_proj), columns),
            _columns(_dense(attention.v_proj), columns),
            heads,
            attention.scaling,
            _dense(attention.o_proj),
            _norm(block.post_attention_layernorm),
            Mlp(_dense(mlp.gate_proj), _activation(mlp.act_fn), _dense(mlp.down_proj), _dense(mlp.up_proj)),
            _rotary(base.rotary_emb),
        )

    return Architecture(
        _table(base.embed_tokens), None, tuple(map(layer, base.layers)), _norm(base.norm), head
    )


def _neox(base: Any, head: Dense) -> Architecture:
    def layer(block: Any) -> FloatLayer:
        attention, mlp, heads = block.attention, block.mlp, base.config.num_attention_heads
        # Each head's query, key and value stand together.
        columns = np.arange(3 * heads * attention.head_size).reshape(heads, 3, -1).swapaxes(0, 1).ravel()
        return FloatLayer(
            Order.PARALLEL if block.use_parallel_residual else Order.NORM_FIRST,
            _norm(block.input_layernorm),
            *_thirds(_columns(_dense(attention.query_key_value), columns)),
            heads,
            attention.scaling,
            _dense(attention.dense),
            _norm(block.post_attention_layernorm),
            Mlp(_dense(mlp.dense_h_to_4h), _activation(mlp.act), _dense(mlp.dense_4h_to_h)),
            _rotary(base.rotary_emb),
        )

    layers = tuple(map(layer, base.layers))
    return Architecture(_table(base.embed_in), None, layers, _norm(base.final_layer_norm), head)


_DESCRIBERS: dict[str, Callable[[Any, Dense], Architecture]] = {
    "gpt2": _gpt2,
    "llama": _llama,
    "gpt_neox": _neox,
}


def _encoder(module: Encoder) -> Architecture:
    def layer(block: Any) -> FloatLayer:
        attention = block.self_attn
        return FloatLayer(
            Order.NORM_FIRST if block.norm_first else Order.NORM_LAST,
            _norm(block.norm1),
            *_thirds(_affine(attention.in_proj_weight.T, attention.in_proj_bias)),
            attention.num_heads,
            attention.head_dim**-0.5,
            _dense(attention.out_proj),
            _norm(block.norm2),
            Mlp(_dense(block.linear1), _activation(block.activation), _dense(block.linear2)),
        )

    encoder = module.encoder
    return Architecture(
        _table(module.embedding),
        None if module.position_table is None else _array(module.position_table),
        tuple(map(layer, encoder.layers)),
        None if encoder.norm is None else _norm(encoder.norm),
        _dense(module.head),
    )


def _array(tensor: torch.Tensor) -> Floats:
    return np.ascontiguousarray(tensor.detach().cpu().double().numpy())


def _affine(weight: torch.Tensor, bias: torch.Tensor | None) -> Dense:
    return Dense(_array(weight), np.zeros(weight.shape[1]) if bias is None else _array(bias))


def _dense(part: Any) -> Dense:
    if isinstance(part, nn.Linear):
        return _affine(part.weight.T, part.bias)
    if type(part).__name__ == "Conv1D":
        return _affine(part.weight, part.bias)
    raise Undescribed(f"it has a {type(part).__name__} in the place of a linear map")


def _columns(dense: Dense, chosen: Any) -> Dense:
    return Dense(np.ascontiguousarray(dense.weight[:, chosen]), dense.bias[chosen])


def _thirds(dense: Dense) -> tuple[Dense, Dense, Dense]:
    first, second, third = (_columns(dense, part) for part in np.split(np.arange(len(dense.bias)), 3))
    return first, second, third


def _table(part: Any) -> Floats:
    if type(part) is not nn.Embedding or part.max_norm is not None:
        raise Undescribed(f"it has a {type(part).__name__} in the place of a plain embedding")
    return _array(part.weight)


def _norm(part: Any) -> Norm:
    is_layer_norm = isinstance(part, nn.LayerNorm)
    if not (is_layer_norm or type(part).__name__ == "LlamaRMSNorm"):
        raise Undescribed(f"it has a {type(part).__name__} in the place of a norm")
    epsilon = part.eps if is_layer_norm else part.variance_epsilon
    if not epsilon > 0:
        raise Undescribed("a norm's epsilon is not above 0")
    gain = np.ones(part.normalized_shape) if part.weight is None else _array(part.weight)
    bias = 0 * gain if getattr(part, "bias", None) is None else _array(part.bias)
    return Norm(gain, bias, float(epsilon), is_layer_norm)


def _activation(part: Any) -> Activation:
    name = getattr(part, "__name__", type(part).__name__)
    if name not in _ACTIVATIONS or not _is_library(part):
        raise Undescribed(f"its activation is {name}, and not ReLU, GELU or SiLU")
    return GELU_TANH if getattr(part, "approximate", None) == "tanh" else _ACTIVATIONS[name]


def _rotary(part: Any) -> Rotary | None:
    if part.rope_type not in _FIXED_ROTARY:
        raise Undescribed(f"its rotary positions are of the kind {part.rope_type}")
    frequencies, scale = _array(part.inv_freq), float(part.attention_scaling)
    return Rotary(frequencies, scale) if frequencies.any() or scale != 1 else None

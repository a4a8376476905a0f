"""A new library model for a task: its ids, its head and its positions."""

from collections.abc import Iterable
from dataclasses import dataclass
from threading import Lock
from typing import Any

import torch
import transformers

from crasp.lab.train.settings import ArchSettings
from crasp.logic.alphabet import Tokens
from crasp.transformer.floating.readout import END

# The library draws initial weights from PyTorch's one global generator.
_SEEDING = Lock()


@dataclass(frozen=True)
class IdLayout:
    """`tokens` names the ids: first the task's codes, then the start token, then perhaps an end token.

    `classes` names the logits, or is None for a language model, whose logits are the ids.
    `places` gives the logit of each of the task's outputs.
    """

    tokens: tuple[str, ...]
    start: int
    classes: tuple[str, ...] | None
    places: tuple[int, ...]

    @classmethod
    def of(cls, tokens: Tokens, outputs: tuple[str, ...], read: str) -> "IdLayout":
        """The head is the one for which `read` is the default, so that `diff` needs no options."""
        named = tuple(map(str, tokens))
        named += (_unused("<bos>", named),)
        others = tuple(name for name in outputs if name not in tokens)
        if read == "verdict":
            return cls(named, len(tokens), ("reject", "accept"), (1,))
        if read == "top" and (not others or (len(others) == 1 and others[0] in END)):
            named += others
            return cls(named, len(tokens), None, tuple(map(named.index, outputs)))
        classes = outputs
        while read == "top" and len(classes) < 3:
            classes += (_unused("<none>", classes),)
        return cls(named, len(tokens), classes, tuple(range(len(outputs))))


def _unused(name: str, taken: Iterable[str]) -> str:
    return _unused(f"<{name}>", taken) if name in taken else name


def new_model(settings: ArchSettings, layout: IdLayout, seed: int) -> Any:
    """`settings` has its `read` and its `context`."""
    options: dict[str, Any] = {
        "vocab_size": len(layout.tokens),
        "bos_token_id": layout.start,
        "eos_token_id": layout.start + 1 if layout.tokens[layout.start + 1 :] else None,
        "hidden_size": settings.width,
        "num_hidden_layers": settings.layers,
        "num_attention_heads": settings.heads,
        "max_position_embeddings": settings.context,
        # The library's 0.02 suits a width of 768, and leaves a narrow model on a plateau for long.
        "initializer_range": 0.4 / settings.width**0.5,
        **(_gpt2(settings) if settings.arch == "gpt2" else _llama(settings)),
    }
    head: Any = transformers.AutoModelForCausalLM
    if layout.classes is not None:
        head = transformers.AutoModelForTokenClassification
        options |= {"id2label": dict(enumerate(layout.classes)), "classifier_dropout": 0.0}
        options["label2id"] = {name: place for place, name in enumerate(layout.classes)}
        options["problem_type"] = "multi_label_classification" if settings.read == "sets" else None
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = head.from_config(transformers.AutoConfig.for_model(settings.arch, **options)).float()
    if (settings.arch, settings.positions) == ("gpt2", "none"):
        model.base_model.wpe.weight.requires_grad_(False).zero_()
    # There is no dropout, so the mode changes nothing, and this is the one that users expect back.
    return model.eval()


def _gpt2(settings: ArchSettings) -> dict[str, Any]:
    dropout = dict.fromkeys(["resid_pdrop", "embd_pdrop", "attn_pdrop"], 0.0)
    # This is GPT-2's own activation, in one call.
    return {"n_inner": settings.hidden, "activation_function": "gelu_pytorch_tanh", **dropout}


def _llama(settings: ArchSettings) -> dict[str, Any]:
    rotary: dict[str, Any] = {"rope_type": "default", "rope_theta": 10_000.0}
    if settings.positions == "none":
        # Dividing by this makes every frequency exactly 0, and the config still loads by itself.
        rotary |= {"rope_type": "linear", "factor": 1e300}
    return {"intermediate_size": settings.hidden, "rope_parameters": rotary}

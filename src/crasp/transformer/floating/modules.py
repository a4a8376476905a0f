"""Running a model by its own library, which is the judge of our description and of every witness."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from crasp.errors import InputError
from crasp.transformer.floating.weights import Floats, Integers

# A call holds about so many attention scores for each head, and so many logits.
_SCORES_AT_ONCE = 1 << 21
_LOGITS_AT_ONCE = 1 << 24


class NoPositions(nn.Module):
    """Stands in for a position table of zeros, and has no last position."""

    def forward(self, positions: torch.Tensor) -> torch.Tensor:
        return torch.zeros((), device=positions.device)


class Encoder(nn.Module):
    """An `nn.TransformerEncoder` under a causal mask, between its embedding and its head."""

    position_table: torch.Tensor | None

    def __init__(self, encoder: Any, embedding: Any, head: Any, positions: Any) -> None:
        super().__init__()
        if not (isinstance(embedding, nn.Module) and isinstance(head, nn.Module)):
            raise InputError("an nn.TransformerEncoder needs its embedding and its head, as modules")
        if not any(isinstance(part, nn.Embedding) for part in embedding.modules()):
            raise InputError("the embedding must be an nn.Embedding, or hold one")
        table = positions.weight if type(positions) is nn.Embedding else positions
        if table is not None and not (isinstance(table, torch.Tensor) and table.dim() == 2):
            raise InputError(
                "positions must be a plain nn.Embedding, or a tensor with a row for each position"
            )
        self.encoder, self.embedding, self.head = encoder, embedding, head
        self.register_buffer("position_table", table.detach() if table is not None and table.any() else None)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        x, length = self.embedding(ids), ids.shape[1]
        if self.position_table is not None:
            x = x + self.position_table[:length]
        mask = nn.Transformer.generate_square_subsequent_mask(length, x.device, x.dtype)
        order = (0, 1, 2) if self.encoder.layers[0].self_attn.batch_first else (1, 0, 2)
        return self.head(self.encoder(x.permute(order), mask, is_causal=True).permute(order))  # type: ignore[no-any-return]


class LibraryModel:
    """A module that is ours alone, in evaluation mode. It takes ids as [row, position]."""

    def __init__(self, module: Any) -> None:
        self.module = module.eval()
        self.config = getattr(module, "config", None)
        if self.config is not None and module.base_model is module:
            raise InputError(f"a {type(module).__name__} has no head: give a model that has logits")
        for name, weight in module.state_dict().items():
            if not weight.isfinite().all():
                raise InputError(f"the weight {name} has numbers that are not finite")
        # Such a head reads only the last position that is not padding.
        self.pools = type(module).__name__.endswith("ForSequenceClassification")
        self.padding = module.config.pad_token_id if self.pools else None
        if self.pools and self.padding is None:
            # Without a pad id the library refuses batches. No token has this one.
            module.config.pad_token_id = -1
        table = getattr(getattr(module, "base_model", None), "wpe", None)
        if table is not None and _gives_zeros(table):
            module.base_model.wpe = NoPositions()

    @cached_property
    def precise(self) -> "LibraryModel":
        """The same in float64, on the CPU."""
        other = copy.copy(self)
        other.module = copy.deepcopy(self.module).cpu().double()
        for part in other.module.modules():
            if hasattr(part, "reorder_and_upcast_attn"):
                # With this GPT-2 insists on float32.
                part.reorder_and_upcast_attn = False
        return other

    @cached_property
    def width(self) -> int:
        """The number of logits."""
        return int(self._call(np.zeros((1, 1), np.int64), every=False).shape[-1])

    @property
    def vocabulary(self) -> int:
        """The number of ids."""
        module = self.module
        parts = (module.embedding if self.config is None else module.get_input_embeddings()).modules()
        return next(part.num_embeddings for part in parts if isinstance(part, nn.Embedding))

    @property
    def dtype(self) -> str:
        return str(next(self.module.parameters()).dtype).removeprefix("torch.")

    def move_to(self, device: str) -> None:
        try:
            self.module.to(device)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"cannot use the device {device!r}: {str(error).splitlines()[0]}") from None

    def last_logits(self, ids: Integers) -> Floats:
        """What the model says of each whole row."""
        return self._in_batches(ids, every=False)

    def logits(self, ids: Integers, *, is_causal: bool) -> Floats:
        """What it says of every prefix: in one pass if no position sees a later one, or else in one each."""
        if is_causal:
            return self._in_batches(ids, every=True)
        return np.stack([self.last_logits(ids[:, : end + 1]) for end in range(ids.shape[1])], 1)

    def _in_batches(self, ids: Integers, *, every: bool) -> Floats:
        length = ids.shape[1]
        rows = max(1, min(_SCORES_AT_ONCE // length**2, _LOGITS_AT_ONCE // (length * self.width)))
        return np.concatenate([self._call(ids[at : at + rows], every) for at in range(0, len(ids), rows)])

    def _call(self, ids: Integers, every: bool) -> Floats:
        module, device = self.module, next(self.module.parameters()).device
        given = torch.as_tensor(ids, dtype=torch.long, device=device)
        options = {} if self.config is None else {"attention_mask": torch.ones_like(given)}
        try:
            with torch.inference_mode(), torch.autocast(device.type, enabled=False):
                if self.pools and every:
                    logits = module.score(module.base_model(given, **options)[0])
                else:
                    logits = module(given, **options)
                    logits = logits if self.config is None else logits[0]
                logits = logits if every or logits.dim() == 2 else logits[:, -1]
                found: Floats = logits.cpu().double().numpy()
        except Exception as error:
            cause = f"{type(error).__name__}: {str(error)[:300]}"
            raise InputError(f"on {ids.shape[1]} positions the model raised {cause}") from error
        if not np.isfinite(found).all():
            raise InputError(f"on {ids.shape[1]} positions the model gave logits that are not finite")
        return found


def _gives_zeros(table: Any) -> bool:
    """Whether a position table, or a module without weights in its place, adds nothing."""
    if table._forward_hooks or table._forward_pre_hooks:
        return False
    if type(table) is nn.Embedding:
        return not table.weight.any()
    return (
        not any(True for _ in table.parameters())
        and not torch.as_tensor(table(torch.arange(4096)[None])).any()
    )

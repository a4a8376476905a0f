"""Labelled words as a library model trains on them, and its loss."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from crasp.checking.rows import padded
from crasp.lab.coded import CodedTask

# Labels are worked out for about so many positions at once, and then packed into bits.
_POSITIONS_AT_ONCE = 1 << 16


class RowBatch(NamedTuple):
    """`codes` and `scored` are [row, position]. `holds` is [scored position, output]."""

    codes: Tensor
    lengths: Tensor
    scored: Tensor
    holds: Tensor


class LabelledRows:
    """Words from the shortest to the longest. A position is *scored* if it is in the word and the domain."""

    def __init__(self, task: CodedTask, words: Sequence[bytes]) -> None:
        self._codes, inside = padded(sorted(words, key=len))
        self._lengths, self._outputs = inside.sum(1), len(task.names)
        self._scored, self._bits = inside, np.zeros((*inside.shape, -(-self._outputs // 8)), np.uint8)
        for rows in self.chunks():
            width = self._lengths[rows[-1]]
            domain, holds = task.labels(self._codes[rows, :width])
            self._scored[rows, :width] &= domain
            self._bits[rows, :width] = np.packbits(holds, axis=-1)

    def __len__(self) -> int:
        return len(self._codes)

    @property
    def longest(self) -> int:
        return int(self._codes.shape[1])

    def chunks(self) -> list[np.ndarray]:
        """All rows, in parts that are small enough for one pass of a model."""
        size = max(1, min(_POSITIONS_AT_ONCE // self.longest, 32 * _POSITIONS_AT_ONCE // self.longest**2))
        return np.split(np.arange(len(self)), range(size, len(self), size))

    def outputs_holding(self) -> set[int]:
        """How many outputs hold at once, over the scored positions."""
        return set(np.unpackbits(np.unique(self._bits[self._scored], axis=0), axis=-1).sum(-1).tolist())

    def batch(self, rows: np.ndarray, device: torch.device) -> RowBatch:
        width = self._lengths[rows].max()
        scored = self._scored[rows, :width]
        holds = np.unpackbits(self._bits[rows, :width][scored], axis=-1, count=self._outputs).view(bool)
        parts = self._codes[rows, :width].astype(np.int64), self._lengths[rows], scored, holds
        return RowBatch(*(torch.from_numpy(part).to(device) for part in parts))


def losses(logits: Tensor, holds: Tensor, read: str, places: Tensor) -> Tensor:
    """The cross-entropy at each position. With `top`, the outputs that hold share the probability evenly."""
    if read == "top":
        return -(logits.log_softmax(-1)[:, places] * holds).sum(-1) / holds.sum(-1)
    claims = logits[:, 1:] - logits[:, :1] if read == "verdict" else logits
    return softplus(torch.where(holds, -claims, claims)).sum(-1)

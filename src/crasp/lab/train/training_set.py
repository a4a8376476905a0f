"""A training set: labelled words, in one of the two forms that a network trains on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from crasp.checking.rows import padded
from crasp.lab.coded import CodedTask
from crasp.lab.train.network import Arithmetic, Network
from crasp.logic.words import Word
from crasp.machine.evaluate import accepts
from crasp.machine.lowering import lower
from crasp.transformer.fixed.grouping import distinct, group


@dataclass(frozen=True)
class TrainingSet:
    """Rows of positions. Their `weights` in the loss add up to 1, and are 0 for padding.

    With `counts`, a row is just one position and its token counts: all that a one-layer model can see of a
    word. A word of a million tokens then costs as little as any other.
    """

    codes: Tensor
    labels: Tensor
    weights: Tensor
    counts: Tensor | None = None

    @classmethod
    def of_prefixes(cls, task: CodedTask, words: Sequence[bytes], *, as_counts: bool) -> "TrainingSet":
        """Every prefix of the words. As counts, prefixes that look alike are kept once."""
        codes, inside = padded(words)
        labels = task.verdicts(codes)
        if not as_counts:
            weights = torch.tensor(inside / inside.sum(), dtype=torch.float32)
            return cls(torch.tensor(codes, dtype=torch.int64), torch.tensor(labels), weights)
        counts = [(codes == code).cumsum(1, dtype=np.int16)[inside] for code in range(len(task.tokens))]
        columns = [codes[inside], labels[inside], *counts]
        kept, _ = group((column.astype(np.int64) for column in columns), len(columns[0]))
        return cls._of_rows(np.column_stack([column[kept] for column in columns]).astype(np.int64))

    @classmethod
    def of_counts(cls, task: CodedTask, words: Sequence[Word]) -> "TrainingSet":
        """The words alone, which are never spelled out."""
        machine, rows = lower(task.language, task.tokens), []
        for word in words:
            counts = word.counts
            last = task.tokens.index(word.runs[-1][0][-1])
            rows.append([last, accepts(machine, word), *(counts[token] for token in task.tokens)])
        return cls._of_rows(distinct(np.array(rows, dtype=np.int64))[0])

    @classmethod
    def _of_rows(cls, rows: np.ndarray) -> "TrainingSet":
        """Each row is a code, a label and the counts."""
        table = torch.tensor(rows)[:, None]
        counts = torch.nn.functional.pad(table[..., 2:], (0, 1), value=1)
        return cls(table[..., 0], table[..., 1] > 0, torch.full((len(rows), 1), 1 / len(rows)), counts)

    def __len__(self) -> int:
        return len(self.codes)

    def mapped(self, change: Callable[[Tensor], Tensor]) -> "TrainingSet":
        counts = None if self.counts is None else change(self.counts)
        return TrainingSet(change(self.codes), change(self.labels), change(self.weights), counts)

    def to(self, device: torch.device) -> "TrainingSet":
        return self.mapped(lambda part: part.to(device))

    def batch(self, positions: int, random: np.random.Generator) -> "TrainingSet":
        """Random rows with about so many positions in all."""
        size = max(1, positions // self.codes.shape[1])
        if len(self) <= size:
            return self
        chosen = torch.tensor(random.integers(len(self), size=size), device=self.codes.device)
        batch = self.mapped(lambda part: part[chosen])
        return replace(batch, weights=batch.weights / batch.weights.sum())

    def balanced(self) -> "TrainingSet":
        """With the same weight on accepting as on rejecting, however rare one is."""
        accepting = self.weights[self.labels].sum()
        weights = self.weights / torch.where(self.labels, accepting, 1 - accepting).clamp(min=1e-6)
        return replace(self, weights=weights / weights.sum())

    @staticmethod
    def merged(parts: Sequence["TrainingSet"]) -> Sequence["TrainingSet"]:
        """Rows of counts all have one shape, so one pass of the network serves them all."""
        if len(parts) == 1 or parts[0].counts is None:
            return parts
        return [TrainingSet(*map(torch.cat, zip(*(vars(part).values() for part in parts), strict=True)))]

    def outputs(self, network: Network, arithmetic: Arithmetic) -> Tensor:
        if self.counts is None:
            return network.forward(self.codes, arithmetic)
        return network.from_counts(self.counts.to(network.embedding.dtype), self.codes, arithmetic)

    def loss(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """The cross-entropy of a network's outputs on these rows, and whether any verdict is wrong."""
        shortfalls = torch.where(self.labels, -outputs, outputs)
        loss = (torch.nn.functional.softplus(shortfalls) * self.weights).sum()
        return loss, (shortfalls.detach() * self.weights > 0).any()

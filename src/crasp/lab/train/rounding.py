"""From a trained network to a model file's integers, and what that changed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crasp.checking.rows import padded
from crasp.lab.coded import CodedTask
from crasp.lab.train.network import Network, Rounded
from crasp.lab.train.results import Rounding
from crasp.lab.train.settings import TrainingSettings
from crasp.logic.alphabet import Token
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.numbers import FixedPoint, Integers
from crasp.transformer.fixed.weights import Affine, Head, Layer, Stage

# The report reads about so many tokens at most, and so many tokens times weights.
_REPORTED_TOKENS = 100_000
_REPORTED_WORK = 5 * 10**9
# Bits and fractional bits. Both ends grow, since exp(score) is clamped above and floored to 0 below.
_FINER_GRIDS = [(28, 12), (36, 16), (48, 22), (62, 30)]


def rounded_model(network: Network, settings: TrainingSettings) -> Transformer:
    """Computes exactly what the network does in `Rounded` arithmetic."""
    arithmetic = Rounded.of(settings)

    def mantissas(weight: Tensor) -> Integers:
        return arithmetic.mantissas(arithmetic.weight(weight.double())).long().cpu().numpy()

    def affine(module: nn.Linear) -> Affine:
        return Affine(mantissas(module.weight), mantissas(module.bias))

    def layer(block: Any) -> Layer:
        maps, heads = [affine(block.query), affine(block.key), affine(block.value)], []
        for place, written in enumerate(block.out.written.long().cpu().numpy()):
            rows = slice(place * settings.width, (place + 1) * settings.width)
            query, key, value = (stacked.outputs(rows) for stacked in maps)
            heads.append(Head(query, key, Affine(value.weight * written[:, None], value.bias * written)))
        return Layer(tuple(heads), (Stage(affine(block.up), affine(block.down)),))

    embedding = mantissas(network.embedding)
    layers = tuple(layer(block) for block in network.blocks)
    numbers = FixedPoint(settings.bits, settings.fraction)
    return Transformer(
        settings.kind, numbers, network.tokens, embedding[-1], embedding[:-1], layers, affine(network.output)
    )


class TrainingVerdicts:
    """What a network and its task say on the prefixes of the training words, or of an even sample of many."""

    @torch.no_grad()
    def __init__(self, network: nn.Module, task: CodedTask, words: Sequence[bytes], batch: int) -> None:
        self._weights = torch.cat([weight.flatten() for weight in network.parameters()]).double()
        most = min(_REPORTED_TOKENS, _REPORTED_WORK // len(self._weights))
        self._codes, self._inside = padded(words[:: -(-sum(map(len, words)) // most)])
        batches = torch.tensor(self._codes, dtype=torch.int64, device=self._weights.device).split(batch)
        self._before = torch.cat([network(rows) > 0 for rows in batches]).cpu().numpy()[self._inside]
        self._labels = task.verdicts(self._codes)[self._inside]

    def report(self, model: Transformer) -> Rounding:
        arithmetic = Rounded(model.kind, model.numbers.precision, model.numbers.fraction)
        changes = (arithmetic.weight(self._weights) - self._weights).abs()
        after = model.reader(model.tokens).verdicts(self._codes)[self._inside]
        return Rounding(
            largest_change=float(changes.max()),
            clamped_weights=int((changes > arithmetic.step / 2).sum()),
            verdicts=len(self._labels),
            changed_verdicts=int((self._before != after).sum()),
            accuracy_before=float((self._before == self._labels).mean()),
            accuracy_after=float((after == self._labels).mean()),
            ignored=_ignored(model),
        )


def faithful_rounding(
    network: Network, settings: TrainingSettings, verdicts: TrainingVerdicts
) -> tuple[TrainingSettings, Transformer, Rounding]:
    """On the first grid that changes no training verdict, or else the fewest. A chosen grid is kept."""
    tried = []
    for bits, fraction in [(settings.bits, settings.fraction), *_FINER_GRIDS * settings.may_refine]:
        model = rounded_model(network, refined := replace(settings, bits=bits, fraction=fraction))
        tried.append((refined, model, report := verdicts.report(model)))
        if not report.changed_verdicts:
            break
    return min(tried, key=lambda attempt: attempt[2].changed_verdicts)


def _ignored(model: Transformer) -> tuple[tuple[int, Token], ...]:
    numbers, found = model.numbers, list[tuple[int, Token]]()
    for place, head in enumerate(model.layers[0].heads):
        queries, keys = (affine.apply(numbers, model.embedding) for affine in (head.query, head.key))
        weighed = model.attention.weights(keys, queries).any(axis=1)
        found += [(place, model.tokens[code]) for code in np.flatnonzero(~weighed)]
    return tuple(found)

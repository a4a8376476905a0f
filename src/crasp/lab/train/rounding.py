"""From a trained network to a model file's integers, and what that changed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crasp.lab.coded import CodedInput, padded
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


@torch.no_grad()
def rounding_report(
    network: Network, model: Transformer, task: CodedInput, words: Sequence[bytes], settings: TrainingSettings
) -> Rounding:
    arithmetic = Rounded.of(settings)
    weights = torch.cat([weight.flatten() for weight in network.parameters()]).double()
    changes = (arithmetic.weight(weights) - weights).abs()
    most = min(_REPORTED_TOKENS, _REPORTED_WORK // len(weights))
    codes, inside = padded(words[:: -(-sum(map(len, words)) // most)])
    batches = torch.tensor(codes, dtype=torch.int64, device=weights.device).split(settings.batch)
    before = torch.cat([network(batch) > 0 for batch in batches]).cpu().numpy()[inside]
    after, labels = model.reader(task.tokens).verdicts(codes)[inside], task.verdicts(codes)[inside]
    return Rounding(
        largest_change=float(changes.max()),
        clamped_weights=int((changes > arithmetic.step / 2).sum()),
        verdicts=len(labels),
        changed_verdicts=int((before != after).sum()),
        accuracy_before=float((before == labels).mean()),
        accuracy_after=float((after == labels).mean()),
        ignored=_ignored(model),
    )


def _ignored(model: Transformer) -> tuple[tuple[int, Token], ...]:
    numbers, found = model.numbers, list[tuple[int, Token]]()
    for place, head in enumerate(model.layers[0].heads):
        queries, keys = (affine.apply(numbers, model.embedding) for affine in (head.query, head.key))
        weighed = model.attention.weights(keys, queries).any(axis=1)
        found += [(place, model.tokens[code]) for code in np.flatnonzero(~weighed)]
    return tuple(found)

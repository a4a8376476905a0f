"""The exact forward pass, for a batch of words.

Positions hold an index into a table of distinct vectors, so matrices are applied once to each vector, and
attention needs only running counts of the distinct keys and values.
"""

import numpy as np

from crasp.transformer.fixed.grouping import distinct, group
from crasp.transformer.fixed.numbers import Integers
from crasp.transformer.fixed.pruning import PrunedHead, PrunedLayer
from crasp.transformer.fixed.weights import Weights

# Array sizes that stay in cache, yet make NumPy's cost for each call small.
_BATCH_TOKENS = 1 << 17
_ENTRIES_AT_ONCE = 1 << 17


def logits(model: Weights, layers: list[PrunedLayer], embedding: Integers, codes: Integers) -> Integers:
    """The mantissa of the output at every position of each row of `codes`, which index `embedding`."""
    results = np.empty(codes.shape, dtype=np.int64)
    words = max(1, _BATCH_TOKENS // max(1, codes.shape[1]))
    for start in range(0, len(codes) if codes.size else 0, words):
        vectors, places = embedding, codes[start : start + words].astype(np.int64)
        for layer in layers:
            vectors, places = _run_layer(model, layer, vectors, places)
        results[start : start + words] = model.output.apply(model.numbers, vectors)[:, 0][places]
    return results


def _run_layer(
    model: Weights, layer: PrunedLayer, vectors: Integers, places: Integers
) -> tuple[Integers, Integers]:
    sums, groups = layer.widened(model.numbers, vectors), places.ravel()
    for head in layer.heads:
        outputs = _attend(model, head, vectors, places).reshape(len(head.writes), -1)
        members, finer = group([groups, *outputs], places.size)
        sums, groups = sums[groups[members]], finer
        sums[:, head.writes] += outputs[:, members].T
    vectors, merged = distinct(layer.finish(model.numbers, sums))
    return vectors, merged[groups].reshape(places.shape)


def _attend(model: Weights, head: PrunedHead, vectors: Integers, places: Integers) -> Integers:
    """The head's outputs, as coordinates × words × positions."""
    numbers, attention, size = model.numbers, model.attention, len(head.bos_key)
    queries, query_of = distinct(head.query.apply(numbers, vectors))
    pairs, source_of = distinct(
        np.hstack([head.key.apply(numbers, vectors), head.value.apply(numbers, vectors)])
    )
    # Attended 0 is BOS.
    keys, values = np.vstack([head.bos_key, pairs[:, :size]]), np.vstack([head.bos_value, pairs[:, size:]])
    asked, sources = query_of[places], source_of[places] + 1
    words, length = places.shape
    outputs = np.empty((len(head.writes), words, length), dtype=np.int64)

    if len(pairs) > 2 * length and length**2 <= _ENTRIES_AT_ONCE:
        # Short words with many distinct vectors: each position is a source of its own.
        step, causal = (
            _ENTRIES_AT_ONCE // length**2,
            np.triu(np.ones((length + 1, length), dtype=np.int64), -1),
        )
        for start in range(0, words, step):
            rows = slice(start, start + step)
            seen = np.pad(sources[rows], ((0, 0), (1, 0)))
            weights = attention.weights(keys[seen], queries[asked[rows]])
            outputs[:, rows] = attention.mix(weights, causal, values[seen].mT).swapaxes(0, 1)
        return outputs

    step = 1 if len(pairs) > length else max(1, _ENTRIES_AT_ONCE // (len(keys) * length))
    for start in range(0, words, step):
        rows = slice(start, start + step)
        present = np.flatnonzero(np.bincount(np.append(sources[rows], 0)))
        before = (present == 0).astype(np.int64)[:, None, None]
        stretch = max(1, _ENTRIES_AT_ONCE // (len(present) * step))
        for first in range(0, length, stretch):
            block = rows, slice(first, first + stretch)
            counts = (sources[block] == present[:, None, None]).cumsum(axis=2) + before
            before = counts[:, :, -1:]
            members, columns = group([asked[block].ravel()], asked[block].size)
            weights = attention.weights(keys[present], queries[asked[block].ravel()[members]])
            if len(members) > 1:
                weights = weights[:, columns]
            mixed = attention.mix(weights, counts.reshape(len(present), -1), values[present].T)
            outputs[:, *block] = mixed.reshape(-1, *counts.shape[1:])
    return outputs

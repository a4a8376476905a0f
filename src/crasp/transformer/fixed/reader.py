"""A model as a machine that reads one token at a time, so that searches can walk its own states.

A head's state says, for each key, how often it has occurred and what its values add up to. A count stops at
the key's *cap*, where it alone makes every share 0. For speed, a step is `Attention.mix` in Python integers.
"""

from bisect import bisect_left
from collections.abc import Callable, Hashable
from functools import lru_cache
from operator import add, mul
from typing import Any

import numpy as np

from crasp.logic.alphabet import Tokens
from crasp.machine.reader import Reader
from crasp.transformer.fixed.forward import logits
from crasp.transformer.fixed.numbers import Integers, Mask
from crasp.transformer.fixed.pruning import PrunedHead, PrunedLayer, prune
from crasp.transformer.fixed.weights import Weights

Vector = tuple[int, ...]
# Sorted entries (key, count, *sums of values). None once a `fixed` head gives 0 for ever.
HeadState = tuple[Vector, ...] | None

# Entries in each cache, which then stays within some tens of megabytes.
_REMEMBERED = 1 << 16
# States with more keys seldom recur, and are slow to hash.
_MOST_KEYS_REMEMBERED = 64


class _Numbering(dict[Vector, int]):
    """Gives vectors small numbers, which are cheap to hash."""

    def __init__(self) -> None:
        self.vectors: list[Vector] = []

    def __missing__(self, vector: Vector) -> int:
        self[vector] = len(self.vectors)
        self.vectors.append(vector)
        return self[vector]

    def array(self, number: int) -> Integers:
        return np.array(self.vectors[number], dtype=np.int64)


class _HeadReader:
    """`inputs` holds every vector that can reach the head, where that is known."""

    def __init__(self, model: Weights, head: PrunedHead, inputs: Integers | None) -> None:
        self.head, self.numbers, self.attention = head, model.numbers, model.attention
        self.zeros = (0,) * len(head.writes)
        self.keys, self.queries = _Numbering(), _Numbering()
        self.weights: list[list[int]] = []  # by query, then by key
        self.caps: list[float] = []
        self.all_queries: Integers | None = None
        if inputs is not None or not head.query.reads.any():
            asking = model.bos[None] if inputs is None else inputs
            self.all_queries = np.unique(head.query.apply(self.numbers, asking), axis=0)
            for query in self.all_queries.tolist():
                self.weights.insert(self.queries[tuple(query)], [])
            of_bos = self.attention.weights(head.bos_key[None], self.all_queries)[0]
            self.may_be_blind = not of_bos.all()
            heaviest = np.full_like(of_bos, self.numbers.largest)
            if inputs is not None or not head.key.reads.any():
                heaviest = self.attention.weights(head.key.apply(self.numbers, asking), self.all_queries).max(
                    axis=0
                )
            self.heaviest = np.maximum(heaviest, of_bos).tolist()  # by query
        self.start: HeadState = ((self._key(head.bos_key), 1, *head.bos_value.tolist()),)
        # A `log` head's latest state and query, with the total weight and the weighted sums that they gave.
        self._latest: tuple[HeadState, int, int, list[int]] = None, 0, 0, []

    def _key(self, key: Integers) -> int:
        if self.all_queries is None:
            number = self.keys[tuple(key.tolist())]
            if number == len(self.caps):
                self.caps.append(self.attention.saturation(1, self.numbers.largest))
            return number
        # Keys that every query weighs alike are one key.
        weights = self.attention.weights(key[None], self.all_queries)[0].tolist()
        number = self.keys[tuple(weights)]
        if number == len(self.caps):
            pairs = [*zip(weights, self.heaviest, strict=True), *[(1, 1)] * self.may_be_blind]
            self.caps.append(max((self.attention.saturation(*pair) for pair in pairs if pair[0]), default=0))
            for row, weight in zip(self.weights, weights, strict=True):
                row.append(weight)
        return number

    def project(self, vector: Integers) -> tuple[int, Vector]:
        """A vector's query, and the entry that it adds to a state."""
        query, key, value = (affine.apply(self.numbers, vector) for affine in self.head[:3])
        number = self.queries[tuple(query.tolist())]
        if number == len(self.weights):
            self.weights.append([])
        return number, (self._key(key), 1, *value.tolist())

    def step(self, state: HeadState, query: int, entry: Vector) -> tuple[HeadState, Vector]:
        if state is None:
            return None, self.zeros
        before, added, key = state, entry[2:], entry[0]
        if cap := self.caps[key]:
            place = end = bisect_left(state, (key,))
            if place < len(state) and state[place][0] == key:
                entry, end = (key, *map(add, state[place][1:], entry[1:])), place + 1
            if entry[1] >= cap:
                entry = (key, int(cap), *self.zeros)
            state = (*state[:place], entry, *state[end:])
        row = self.weights[query]
        if len(row) < len(self.caps):
            unseen = np.array(self.keys.vectors[len(row) :], dtype=np.int64)
            row += self.attention.weights(unseen, self.queries.array(query)[None])[:, 0].tolist()
        latest, latest_query, total, weighted = self._latest
        if latest is before and latest_query == query:
            weight = row[key]
            weighted = [so_far + weight * value for so_far, value in zip(weighted, added, strict=True)]
            return self._average(state, query, total + weight, weighted)
        keys, counts, *sums = zip(*state, strict=True)
        weights = [row[key] for key in keys]
        total = sum(map(mul, weights, counts))
        if total and not self.attention.rounds_shares:
            return self._average(state, query, total, [sum(map(mul, weights, column)) for column in sums])
        if not total:
            weights, total = [1] * len(keys), sum(counts)
        if not self.attention.rounds_shares:
            return state, tuple([sum(column) // total for column in sums])
        fraction = self.numbers.fraction
        shares = [(weight << fraction) // total for weight in weights]
        if not any(shares):
            return None if self._is_spent(keys, counts) else state, self.zeros
        return state, tuple([sum(map(mul, shares, column)) >> fraction for column in sums])

    def _average(self, state: HeadState, query: int, total: int, sums: list[int]) -> tuple[HeadState, Vector]:
        """Keeps the sums, so that the next token of the same word need not add up every key again."""
        self._latest = state, query, total, sums
        return state, tuple([weighted // total for weighted in sums])

    def _is_spent(self, keys: Vector, counts: Vector) -> bool:
        return self.all_queries is not None and all(
            sum(row[key] * count for key, count in zip(keys, counts, strict=True)) > most * self.numbers.one
            if most
            else sum(counts) > self.numbers.one
            for row, most in zip(self.weights, self.heaviest, strict=True)
        )


class _LayerReader:
    def __init__(
        self, model: Weights, layer: PrunedLayer, vectors: _Numbering, inputs: Integers | None
    ) -> None:
        self.layer, self.numbers, self.vectors = layer, model.numbers, vectors
        self.heads = [_HeadReader(model, head, inputs) for head in layer.heads]
        self.start = tuple(head.start for head in self.heads)
        self.project = lru_cache(_REMEMBERED)(self._project)
        self.finish = lru_cache(_REMEMBERED)(self._finish)
        self.step: Callable[..., Any] = lru_cache(_REMEMBERED)(self._step)

    def _project(self, vector: int) -> list[tuple[int, Vector]]:
        if any(len(head.caps) > _MOST_KEYS_REMEMBERED for head in self.heads):
            self.step = self._step
        return [head.project(self.vectors.array(vector)) for head in self.heads]

    def _finish(self, vector: int, outputs: tuple[Vector, ...]) -> int:
        sums = self.layer.widened(self.numbers, self.vectors.array(vector))
        for head, output in zip(self.layer.heads, outputs, strict=True):
            sums[head.writes] += output
        return self.vectors[tuple(self.layer.finish(self.numbers, sums).tolist())]

    def _step(self, states: tuple[HeadState, ...], vector: int) -> tuple[tuple[HeadState, ...], int]:
        following, outputs = [], []
        for head, state, (query, entry) in zip(self.heads, states, self.project(vector), strict=True):
            state, output = head.step(state, query, entry)
            following.append(state)
            outputs.append(output)
        return tuple(following), self.finish(vector, tuple(outputs))


class ModelReader(Reader):
    def __init__(self, model: Weights, tokens: Tokens) -> None:
        self._model, self._pruned, self._embedding = model, prune(model), model.embed(tokens)
        self._vectors = _Numbering()
        self._embedded = [self._vectors[tuple(row)] for row in self._embedding.tolist()]
        self._layers = [
            _LayerReader(model, layer, self._vectors, None if depth else self._embedding)
            for depth, layer in enumerate(self._pruned)
        ]
        self._accepts = lru_cache(_REMEMBERED)(self._verdict)
        self.start = tuple(layer.start for layer in self._layers)

    def _verdict(self, vector: int) -> bool:
        return bool(self._model.output.apply(self._model.numbers, self._vectors.array(vector))[0] > 0)

    def step(self, state: Any, code: int) -> tuple[Hashable, bool]:
        vector, following = self._embedded[code], []
        for layer, heads in zip(self._layers, state, strict=True):
            heads, vector = layer.step(heads, vector)
            following.append(heads)
        return tuple(following), self._accepts(vector)

    def grows_on(self, code: int) -> bool:
        return any(
            head.caps[entry[0]] == np.inf
            for layer in self._layers[:1]
            for head, (_, entry) in zip(layer.heads, layer.project(self._embedded[code]), strict=True)
        )

    def logits(self, codes: Integers) -> Integers:
        """The mantissa of the model's output at every position of each row of `codes`."""
        return logits(self._model, self._pruned, self._embedding, codes)

    def verdicts(self, codes: Integers) -> Mask:
        return self.logits(codes) > 0

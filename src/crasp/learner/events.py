"""Growing a formula one step at a time, led by how much it, or its having held, says about the labels.

This reaches long patterns and nested sequences, which enumeration by size would meet far too late.
"""

from collections.abc import Iterator, Sequence
from heapq import nsmallest
from itertools import islice
from math import log2

import numpy as np

from crasp.learner.decision_lists import BITS_PER_SIZE
from crasp.learner.parts import Part, Parts, Sum
from crasp.learner.sample import Sample

_MOST_STEPS = 16
_IDLE_STEPS = 2
_CONJUNCTS_PER_WIDTH = 12
_TELLING_VALUES = 32
_DISTANCES = range(1, 8)


def grow_events(parts: Parts, sample: Sample, width: int) -> None:
    """Adds the best of a beam search to `parts`."""
    tape = sample.tape
    accepted, labelled = sample.accepted, sample.labelled
    all_accepted, all_labelled = accepted.bit_count(), labelled.bit_count()

    def split(truth: int) -> float:
        hits, total = (truth & accepted).bit_count(), (truth & labelled).bit_count()
        return _entropy(hits, total) + _entropy(all_accepted - hits, all_labelled - total)

    def cost(part: Part) -> float:
        never = tape.historically(part.truth ^ tape.everywhere)
        return min(split(part.truth), split(never)) + BITS_PER_SIZE * part.size

    literals = [side for part in parts.enumerated for side in (part, parts.negation(part))]
    conjuncts = literals[: 2 * len(parts.tokens) + _CONJUNCTS_PER_WIDTH * width]
    guards = conjuncts[: 2 * len(parts.tokens)]
    conjuncts += islice(parts.shifted(parts.tokens, _DISTANCES), _CONJUNCTS_PER_WIDTH * width)

    def steps(event: Part) -> Iterator[Part]:
        yield from (parts.both(event, conjunct) for conjunct in conjuncts)
        for earlier in (*parts.temporal(event), *parts.shifted([event], _DISTANCES[:2])):
            yield from (parts.both(guard, earlier) for guard in guards)

    seen = {0}
    best, idle = float("inf"), 0
    candidates = {part.truth: part for part in literals}
    for _ in range(_MOST_STEPS):
        parts.budget.check()
        ranked = nsmallest(
            4 * width, ((cost(part), truth) for truth, part in candidates.items() if truth not in seen)
        )
        if not ranked or (idle := 0 if ranked[0][0] < best else idle + 1) >= _IDLE_STEPS:
            return
        best = min(best, ranked[0][0])
        seen.update(truth for _, truth in ranked[: 2 * width])
        for _, truth in ranked:
            parts.add_wrapped(candidates[truth])
        longer = [step for _, truth in ranked[: 2 * width] for step in steps(candidates[truth])]
        candidates = {part.truth: part for part in sorted(longer, key=lambda part: -part.size)}


def telling_counts(parts: Parts, sample: Sample, events: Sequence[Part], number: int) -> list[Sum]:
    """The counts, of the events and their negations, whose values say most about the labels."""
    positions = sample.positions(sample.labelled)
    labels = sample.labels[positions]
    sides = (side for event in events if event.depth < parts.depth for side in (event, parts.negation(event)))
    distinct = {part.truth: part for part in sorted(sides, key=lambda part: -part.size)}
    if not (parts.counting and distinct):
        return []
    step = 1 + int(np.median(sample.tape.places[positions])) // (2 * _TELLING_VALUES)
    tallies = np.empty((len(distinct), 2 * _TELLING_VALUES))
    for row, truth in zip(tallies, distinct, strict=True):
        parts.budget.check()
        values = np.minimum(sample.tape.counts(truth)[positions] // step, _TELLING_VALUES - 1)
        row[:] = np.bincount(2 * values + labels, minlength=len(row))
    totals = tallies[:, ::2] + tallies[:, 1::2]
    costs = (totals * np.log2(totals.clip(1))).sum(axis=1) - (tallies * np.log2(tallies.clip(1))).sum(axis=1)
    candidates = list(distinct.values())
    order = np.argsort(costs + [BITS_PER_SIZE * part.size for part in candidates], kind="stable")
    return [parts.sum([(1, candidates[place])]) for place in order[:number]]


def _entropy(hits: int, total: int) -> float:
    return (
        total * log2(total) - hits * log2(hits) - (total - hits) * log2(total - hits)
        if 0 < hits < total
        else 0
    )

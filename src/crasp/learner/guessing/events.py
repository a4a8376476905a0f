"""An event is a feature that says much about the labels, by holding now or by having held before.

Events grow a step at a time, in a beam search. This reaches long patterns and nested sequences, which
listing by size would meet far too late.
"""

from collections.abc import Iterator, Sequence
from heapq import nsmallest
from itertools import islice
from math import log2

import numpy as np

from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.guessing.decision_lists import BITS_PER_SIZE
from crasp.learner.guessing.features import CountSum, Feature, FeatureSet

# One step without a gain is allowed, since a pattern may tell nothing until its next token is added.
_MOST_STEPS, _IDLE_STEPS = 16, 2
# A step tries every conjunct on every event of the beam, so their number grows with the round's effort.
_CONJUNCTS_PER_WIDTH = 12
# Counts are put into so many bins. With more, a bin holds too few labels to say anything.
_TELLING_VALUES = 32
# Patterns look back this far. Greater distances are tried for single tokens only, in `guesses`.
_DISTANCES = range(1, 8)


def grow_events(features: FeatureSet, examples: LabelledTape, width: int) -> None:
    """Adds the best of a beam search to `features`."""
    tape = examples.tape
    accepted, labelled = examples.accepted, examples.labelled
    all_accepted, all_labelled = accepted.bit_count(), labelled.bit_count()

    def split(truth: int) -> float:
        hits, total = (truth & accepted).bit_count(), (truth & labelled).bit_count()
        return _entropy(hits, total) + _entropy(all_accepted - hits, all_labelled - total)

    def cost(feature: Feature) -> float:
        never = tape.historically(feature.truth ^ tape.everywhere)
        return min(split(feature.truth), split(never)) + BITS_PER_SIZE * feature.size

    literals = [side for feature in features.enumerated for side in (feature, features.negation(feature))]
    conjuncts = literals[: 2 * len(features.tokens) + _CONJUNCTS_PER_WIDTH * width]
    guards = conjuncts[: 2 * len(features.tokens)]
    conjuncts += islice(features.shifted(features.tokens, _DISTANCES), _CONJUNCTS_PER_WIDTH * width)

    def steps(event: Feature) -> Iterator[Feature]:
        yield from (features.both(event, conjunct) for conjunct in conjuncts)
        for earlier in (*features.temporal(event), *features.shifted([event], _DISTANCES[:2])):
            yield from (features.both(guard, earlier) for guard in guards)

    seen = {0}
    best, idle = float("inf"), 0
    candidates = {feature.truth: feature for feature in literals}
    for _ in range(_MOST_STEPS):
        features.budget.check()
        ranked = nsmallest(
            4 * width, ((cost(feature), truth) for truth, feature in candidates.items() if truth not in seen)
        )
        if not ranked or (idle := 0 if ranked[0][0] < best else idle + 1) >= _IDLE_STEPS:
            return
        best = min(best, ranked[0][0])
        seen.update(truth for _, truth in ranked[: 2 * width])
        for _, truth in ranked:
            features.add_wrapped(candidates[truth])
        longer = [step for _, truth in ranked[: 2 * width] for step in steps(candidates[truth])]
        candidates = {feature.truth: feature for feature in sorted(longer, key=lambda feature: -feature.size)}


def telling_counts(
    features: FeatureSet, examples: LabelledTape, events: Sequence[Feature], number: int
) -> list[CountSum]:
    """The counts, of the events and their negations, whose values say most about the labels."""
    positions = examples.positions(examples.labelled)
    labels = examples.labels[positions]
    sides = (
        side for event in events if event.depth < features.depth for side in (event, features.negation(event))
    )
    distinct = {feature.truth: feature for feature in sorted(sides, key=lambda feature: -feature.size)}
    if not (features.counting and distinct):
        return []
    step = 1 + int(np.median(examples.tape.places[positions])) // (2 * _TELLING_VALUES)
    tallies = np.empty((len(distinct), 2 * _TELLING_VALUES))
    for row, truth in zip(tallies, distinct, strict=True):
        features.budget.check()
        values = np.minimum(examples.tape.counts(truth)[positions] // step, _TELLING_VALUES - 1)
        row[:] = np.bincount(2 * values + labels, minlength=len(row))
    totals = tallies[:, ::2] + tallies[:, 1::2]
    costs = (totals * np.log2(totals.clip(1))).sum(axis=1) - (tallies * np.log2(tallies.clip(1))).sum(axis=1)
    candidates = list(distinct.values())
    order = np.argsort(costs + [BITS_PER_SIZE * feature.size for feature in candidates], kind="stable")
    return [features.sum([(1, candidates[place])]) for place in order[:number]]


def _entropy(hits: int, total: int) -> float:
    return (
        total * log2(total) - hits * log2(hits) - (total - hits) * log2(total - hits)
        if 0 < hits < total
        else 0
    )

"""Solving for the constants of comparisons from the labels, so that their size costs the search nothing."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.guessing.features import CountSum, Feature, FeatureSet

Flags = NDArray[np.bool_]

# A sum with so few values is compared with each. A wider one gets the small ones and an even spread.
_ALL_CONSTANTS_UP_TO, _SPREAD_CONSTANTS = 20, 8
# Each guard multiplies the comparisons. This allows four tokens and their negations.
_GUARDS_PER_SUM = 8
# A regression costs its positions times the square of its weights; these keep it to milliseconds a step.
_MOST_WEIGHTS, _MOST_FITTED_POSITIONS = 48, 4000
# Larger weights can hardly be told from their neighbours on words as short as the working set's.
_LARGEST_SCALE = 128
# The rounding that fits best may fit by accident, so the two simpler records before it are kept too.
_ROUNDINGS_KEPT = 3
# Where the labels can be separated the weights never converge, but by now their direction has.
_NEWTON_STEPS = 24


def add_solved(
    features: FeatureSet, examples: LabelledTape, sums: Sequence[CountSum], limit: int
) -> list[Feature]:
    """Adds the sums compared with constants that suit the labels, and that they never held under a guard.

    Returns the guarded comparisons, of which there are about `limit`.
    """
    labels = [examples.labels == label for label in (1, 0)]
    # The extremes before a label are the constants under `historically`, such as a stack's depth.
    histories = [_up_to(examples, flags) for flags in labels]
    guards = [
        *features.tokens,
        *(map(features.negation, features.tokens) if len(examples.tape.tokens) > 2 else ()),
    ]
    guards = guards[: max(_GUARDS_PER_SUM, len(features.tokens))]
    guarded_histories = [flags & examples.tape.unpack(guard.truth) for guard in guards for flags in histories]
    guarded: list[Feature] = []
    for total in sums:
        features.budget.check()
        has_guards = len(guarded) < limit
        regions = [*labels, *histories, *(guarded_histories if has_guards else ())]
        for atom in features.comparisons(total, _constants(total.values, labels, regions, every=has_guards)):
            features.add_wrapped(atom)
            if has_guards:
                guarded += [
                    features.both(g, side) for g in guards for side in (atom, features.negation(atom))
                ]
    for feature in guarded:
        for never in islice(features.temporal(features.negation(feature)), 1):
            features.add(never)
    return guarded


def _up_to(examples: LabelledTape, flags: Flags) -> Flags:
    """The positions at or before a flagged one in the same word."""
    stops = np.flatnonzero(flags | (examples.tape.codes < 0))
    following = np.append(stops, 0)[np.searchsorted(stops, np.arange(len(flags)))]
    found: Flags = flags[following]
    return found


def _constants(values: Any, labels: list[Flags], regions: list[Flags], *, every: bool) -> list[int]:
    low, high = int(values.min()), int(values.max())
    if every and high - low <= _ALL_CONSTANTS_UP_TO:
        return list(range(low, high + 1))
    constants = {*range(max(low, -1), min(high, 4) + 1)}
    if every:
        constants.update(range(max(low, -_ALL_CONSTANTS_UP_TO // 4), min(high, _ALL_CONSTANTS_UP_TO // 2)))
        constants.update(range(low, high, 1 + (high - low) // _SPREAD_CONSTANTS))
    for region in regions:
        if len(seen := values[region]):
            constants.update((int(seen.min()), int(seen.max()) + 1))
    # Wrong labels spoil the extremes, but not the best split.
    accepted, rejected = (np.bincount(values[flags] - low, minlength=high - low + 1) for flags in labels)
    lead = np.cumsum(accepted - rejected)
    return sorted({*constants, low + int(lead.argmin()) + 1, low + int(lead.argmax()) + 1})


def fitted_sums(features: FeatureSet, examples: LabelledTape, hints: Sequence[Feature]) -> Iterator[CountSum]:
    """Sums whose weights are fitted: to separate the labels, or to be constant where one label holds."""
    positions = examples.positions(examples.labelled)
    positions = positions[:: 1 + len(positions) // _MOST_FITTED_POSITIONS]
    labels = examples.labels[positions] == 1
    if not features.counting or features.depth < 1 or labels.all() or not labels.any():
        return
    tokens = sorted(features.tokens, key=lambda feature: -feature.truth.bit_count())[:_MOST_WEIGHTS]
    tokens = [*tokens, *[features.always] * (len(tokens) < len(examples.tape.tokens))]
    counted = [hint for hint in hints if hint.depth < features.depth][:3]
    seen: set[tuple[tuple[int, int], ...]] = set()
    for basis in [tokens, *([*tokens, hint] for hint in counted)]:
        counts = np.stack([examples.tape.counts(feature.truth)[positions] for feature in basis], axis=1)
        for weights in _weightings(counts, labels):
            summands = [
                (int(weight), feature) for weight, feature in zip(weights, basis, strict=True) if weight
            ]
            if summands[0][0] < 0:
                summands = [(-weight, feature) for weight, feature in summands]
            key = tuple((weight, feature.truth) for weight, feature in summands)
            if key not in seen and (-1 in features.signs or all(weight > 0 for weight, _ in summands)):
                seen.add(key)
                yield features.sum(summands)


def _weightings(counts: Any, labels: Flags) -> Iterator[Any]:
    roundings = _roundings(_separator(counts, labels))
    errors = [_split_errors(counts @ weights, labels) for weights in roundings]
    records = [
        place for place, error in enumerate(errors) if error < min(errors[:place], default=len(labels))
    ]
    yield from (roundings[place] for place in records[-_ROUNDINGS_KEPT:])
    width = counts.shape[1]
    for columns in {tuple(range(width)), *(combinations(range(width), 2) if width < 6 else ())}:
        rarer = counts[labels == (2 * labels.sum() < len(labels))][:, columns]
        spread = rarer - rarer[0]
        if spread.any():
            for direction in _roundings(np.linalg.eigh(spread.T @ spread.astype(float))[1][:, 0]):
                if not (spread @ direction).any():
                    weights = np.zeros(width, np.int64)
                    weights[list(columns)] = direction
                    yield weights
                    break


def _roundings(direction: Any) -> Any:
    """Integer vectors ever closer to the direction."""
    largest = np.abs(direction).max()
    scales = np.arange(1, _LARGEST_SCALE + 1 if largest > 0 else 1)
    vectors = np.rint(np.outer(scales / (largest or 1), direction)).astype(np.int64)
    return vectors[np.gcd.reduce(vectors, axis=1) == 1]


def _split_errors(values: Any, labels: Flags) -> int:
    """The errors of the best test `values >= k`."""
    lead = np.cumsum(np.bincount(values - values.min(), np.where(labels, 1, -1)))
    return int((~labels).sum() + min(0, lead.min()))


def _separator(counts: Any, labels: Flags) -> Any:
    """The weights of a logistic regression, by Newton's method, with hardly any penalty on their size."""
    features = np.column_stack([counts, np.ones(len(counts))])
    penalty = 1e-4 * np.eye(features.shape[1])
    weights = np.zeros(features.shape[1])
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(features @ weights / 2)) / 2
        curvature = (features.T * (chance * (1 - chance))) @ features + penalty
        weights += np.linalg.lstsq(curvature, features.T @ (labels - chance) - penalty @ weights)[0]
    return weights[:-1]

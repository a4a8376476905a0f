"""Joining features into a formula that fits, by a beam search over decision lists.

A decision list is a sequence of rules. Each gives one label to the examples (labelled positions) at which
its condition, a feature, holds, and leaves the others to later rules. Rules that all reject are a
conjunction, and rules that all accept are a disjunction.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.guessing.features import Feature, FeatureSet
from crasp.logic.formula import Formula

# Every step of the beam reads each feature at each example. Mistakes elsewhere show in the next round.
_MOST_EXAMPLES = 1024
# A longer list is learning the examples by heart.
_MOST_RULES = 12
# Each guard costs as much as two more lists in the beam.
_MOST_TOKEN_GUARDS = 3
_BYTES_AT_ONCE = 1 << 24
# Lists are ranked by description length: the bits that spell their formula, their errors and the labels that
# they leave open. A unit of size is a choice among about six symbols, and an error names one of about a
# hundred examples.
BITS_PER_SIZE = 2.5
_BITS_PER_ERROR = 7.0


class DecisionList(NamedTuple):
    """A list, or its first rules. `open` has a bit for each example that none of them has labelled."""

    cost: float
    size: int
    errors: int
    open: Any
    rules: tuple[tuple[Feature, bool], ...]

    def formula(self) -> Formula:
        (last, label), *earlier = self.rules[::-1]
        formula = last.build() if label else ~last.build()
        for condition, label in earlier:
            formula = condition.build() | formula if label else ~condition.build() & formula
        return formula

    def residues(self, working_set: LabelledTape) -> Iterator[LabelledTape]:
        """What is left to label after the first rule, and after the first two."""
        left = working_set.labelled
        for condition, _ in self.rules[: min(2, len(self.rules) - 1)]:
            left &= ~condition.truth
            yield working_set.only(left)


class ListSearch:
    """Searches in a table of each feature's truth, a column, at a choice of the working set's examples."""

    def __init__(self, features: FeatureSet, working_set: LabelledTape, rng: np.random.Generator) -> None:
        self._features = features
        accepted, rejected = _examples(working_set, rng)
        self.examples = len(accepted) + len(rejected)
        self._constant = DecisionList(np.inf, 1, 0, None, ((features.always, len(accepted) > len(rejected)),))
        self._split = -(-len(accepted) // 64)
        # Position 0 is a gap, where nothing holds.
        positions = np.concatenate([np.pad(side, (0, -len(side) % 64)) for side in (accepted, rejected)])
        self._all = _blocks(positions[None] > 0)[0]
        conditions = sorted(features.found.values(), key=lambda feature: feature.size + feature.negated_size)
        step = 1 + _BYTES_AT_ONCE // max(len(working_set.tape) // 8, len(positions))
        pieces = []
        for start in range(0, len(conditions), step):
            features.budget.check()
            rows = working_set.tape.stack(
                [feature.truth for feature in conditions[start : start + step]]
            ).view(np.uint8)
            pieces.append(
                _blocks(rows.take(positions >> 3, axis=1) & (1 << (positions & 7)).astype(np.uint8))
            )
        table = np.concatenate(pieces)
        # Features that agree on the examples, up to negation, get one hash, and the smallest is kept.
        mixed = np.where(table[:, :1] & np.uint64(1), table ^ self._all, table)
        mixed = (mixed ^ mixed >> np.uint64(29)) * (
            rng.integers(1 << 62, size=len(self._all), dtype=np.uint64) | 1
        )
        kept = np.sort(np.unique((mixed ^ mixed >> np.uint64(32)).sum(axis=1), return_index=True)[1])
        self._table = np.ascontiguousarray(table[kept].T)
        self._conditions = [conditions[place] for place in kept]
        sizes = np.array([(feature.size, feature.negated_size) for feature in self._conditions]).T
        self._token_columns = np.flatnonzero(sizes[0] == 1)[1 : _MOST_TOKEN_GUARDS + 1].tolist()
        # Columns past the last stand for the negated conditions.
        self._sizes, self._negated_sizes = sizes.ravel(), sizes[::-1].ravel()

    def telling(self, number: int) -> list[Formula]:
        """The conditions that say most about the label for their size."""
        return [self._conditions[column].build() for column in self._best_splits(self._all, number)]

    def lists(self, allowance: int, width: int, largest: float) -> tuple[list[DecisionList], DecisionList]:
        """Lists up to size `largest` with at most `allowance` errors here, smallest first, each with fewer
        errors than the one before; and the best start of a list, whatever its errors."""
        if min(self._tally(self._all)) <= allowance:
            return [self._constant], self._constant
        beam = [DecisionList(0, -1, 0, self._all, ())]
        finished: list[DecisionList] = []
        best_start = self._constant
        for _ in range(_MOST_RULES):
            drafts: dict[bytes, DecisionList] = {}
            for rank, draft in enumerate(beam):
                self._features.budget.check()
                longer = list(self._extend(draft, None, allowance, width, largest))
                if rank == 0 and width > 2:
                    for column in {*self._best_splits(draft.open, width // 3), *self._token_columns}:
                        for side in (column, column + len(self._conditions)):
                            longer += self._extend(draft, side, allowance, 1, largest)
                for new in longer:
                    if new.open is None:
                        finished.append(new)
                        largest = min(largest, new.size - 1) if new.errors == 0 else largest
                    elif new.cost < drafts.setdefault(new.open.tobytes(), new).cost:
                        drafts[new.open.tobytes()] = new
            beam = _best([draft for draft in drafts.values() if draft.size + 2 <= largest], width)
            if not beam:
                break
            if beam[0].cost < best_start.cost:
                best_start = beam[0]
        front: list[DecisionList] = []
        for draft in sorted(finished, key=lambda draft: (draft.size, draft.errors)):
            if not front or draft.errors < front[-1].errors:
                front.append(draft)
        return front, min([*front, best_start], key=lambda draft: draft.cost)

    def _tally(self, examples: Any) -> tuple[int, int]:
        counts = np.bitwise_count(examples)
        return int(counts[: self._split].sum()), int(counts[self._split :].sum())

    def _tallies(self, examples: Any) -> Any:
        """For each label and each condition or its negation, on how many of the examples it holds."""
        tallies = np.zeros((2, len(self._conditions)), np.int16)
        for block in np.flatnonzero(examples):
            tallies[int(block >= self._split)] += np.bitwise_count(self._table[block] & examples[block])
        return np.hstack([tallies, np.array(self._tally(examples), np.int16)[:, None] - tallies])

    def _column(self, column: int) -> tuple[Feature, Any]:
        negated, place = divmod(column, len(self._conditions))
        feature, truth = self._conditions[place], self._table[:, place]
        return (self._features.negation(feature), ~truth) if negated else (feature, truth)

    def _best_splits(self, examples: Any, number: int) -> list[int]:
        costs = _entropy(*self._tallies(examples)).reshape(2, -1).sum(axis=0)
        return _least(costs + BITS_PER_SIZE * self._sizes[: len(costs)], number)

    def _extend(
        self, draft: DecisionList, guard: int | None, allowance: int, width: int, largest: float
    ) -> Iterator[DecisionList]:
        """The best drafts with one more rule, which includes `guard`. Finished ones have no `open`."""
        guard_feature, within = (None, self._all) if guard is None else self._column(guard)
        accepted, rejected = self._tallies(draft.open & within)
        wrong = np.minimum(accepted, rejected)
        columns = np.flatnonzero((wrong <= allowance - draft.errors) & (accepted != rejected))
        accepted, rejected, errors = accepted[columns], rejected[columns], draft.errors + wrong[columns]
        labels = accepted > rejected
        sizes = draft.size + 1 + np.where(labels, self._sizes[columns], self._negated_sizes[columns])
        sizes += 0 if guard_feature is None else 1 + guard_feature.size
        left = np.array(self._tally(draft.open))[:, None] - [accepted, rejected]
        final_errors = errors + np.where(labels, left[0], left[1])
        is_final = (final_errors <= allowance) & (sizes <= largest)
        spent = BITS_PER_SIZE * sizes + _BITS_PER_ERROR * errors
        costs = np.where(sizes + 2 <= largest, spent + _entropy(*left), np.inf)

        def rules(place: int) -> tuple[tuple[Feature, bool], ...]:
            feature = self._column(columns[place])[0]
            return *draft.rules, (
                self._features.both(guard_feature, feature) if guard_feature else feature,
                labels[place],
            )

        for size in np.unique(sizes[is_final])[: 1 + min(allowance, _MOST_RULES)]:
            place = int(np.where(is_final & (sizes == size), final_errors, allowance + 1).argmin())
            cost = BITS_PER_SIZE * size + _BITS_PER_ERROR * final_errors[place]
            yield DecisionList(cost, int(size), int(final_errors[place]), None, rules(place))
        by_label = (_least(np.where(labels == label, costs, np.inf), width) for label in (True, False))
        for place in dict.fromkeys(chain(*by_label)):
            if costs[place] < np.inf and final_errors[place] > errors[place]:
                still_open = draft.open & ~(within & self._column(columns[place])[1])
                yield DecisionList(
                    costs[place], int(sizes[place]), int(errors[place]), still_open, rules(place)
                )


def _best(drafts: list[DecisionList], width: int) -> list[DecisionList]:
    """The cheapest, and the cheapest plain conjunctions and disjunctions, which often start slowly."""
    drafts.sort(key=lambda draft: draft.cost)
    places = set(range(min(width, len(drafts))))
    for label in (True, False):
        plain = (
            place for place, draft in enumerate(drafts) if all(given == label for _, given in draft.rules)
        )
        places.update(islice(plain, width // 2))
    return [drafts[place] for place in sorted(places)]


def _examples(working_set: LabelledTape, rng: np.random.Generator) -> list[Any]:
    """Accepted and rejected positions, evenly. Words were chosen for their ends, so those go first."""
    order = rng.permutation(len(working_set.tape))
    order = np.concatenate([working_set.ends()[::-1], order[~np.isin(order, working_set.ends())]])
    sides = [order[working_set.labels[order] == label] for label in (1, 0)]
    most = max(_MOST_EXAMPLES // 2, _MOST_EXAMPLES - min(map(len, sides)))
    return [side[:most] for side in sides]


def _blocks(flags: Any) -> Any:
    return np.packbits(flags, axis=1, bitorder="little").view(np.uint64)


def _least(costs: Any, number: int) -> list[int]:
    places = np.argpartition(costs, number)[:number] if number < len(costs) else np.arange(len(costs))
    return sorted(places.tolist(), key=lambda place: (costs[place], place))


_X_LOG_X = np.arange(_MOST_EXAMPLES + 1) * np.log2(np.arange(_MOST_EXAMPLES + 1).clip(1))


def _entropy(accepted: Any, rejected: Any) -> Any:
    """The bits that it takes to spell out so many labels."""
    return _X_LOG_X[accepted + rejected] - _X_LOG_X[accepted] - _X_LOG_X[rejected]

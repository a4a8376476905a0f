"""Few comparisons that tell labelled boxes apart. What lies between the boxes cannot occur, so is free."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crasp.logic.connectives import conjoin, disjoin, negate
from crasp.logic.formula import FALSE, TRUE, Formula
from crasp.transformer.fixed.extraction.extractor import Extractor, check_classes
from crasp.transformer.fixed.grouping import distinct
from crasp.transformer.fixed.numbers import Integers

Result = tuple[int, ...]
# Where each result holds.
Outcome = dict[Result, Formula]


class Boxes(NamedTuple):
    """Row i of `labels` is the result from row i of `lows` to row i of `highs`. Boxes do not overlap."""

    lows: Integers
    highs: Integers
    labels: Integers


def choose(extractor: Extractor, test: Formula, then: Outcome, otherwise: Outcome) -> Outcome:
    if test is TRUE or test is FALSE:
        return then if test is TRUE else otherwise
    extractor.spend(len(then) + len(otherwise))
    labels = list(then | otherwise)

    def formula(label: Result) -> Formula:
        yes, no = then.get(label, FALSE), otherwise.get(label, FALSE)
        if yes is no:
            return yes
        if TRUE in (yes, no):
            return disjoin([test, no] if yes is TRUE else [negate(test), yes])
        return disjoin([conjoin([test, yes]), conjoin([negate(test), no])])

    if len(labels) == 2:
        # One formula says it all, and the choice between the two must not depend on the order of `labels`.
        greater = formula(max(labels))
        outcome = {min(labels): negate(greater), max(labels): greater}
    else:
        outcome = {label: formula(label) for label in labels}
    return {label: where for label, where in outcome.items() if where is not FALSE}


def separate(extractor: Extractor, boxes: Boxes, at_least: Callable[[int, int], Formula]) -> Outcome:
    """A greedy decision tree, whose test that a column reaches a bound is `at_least(column, bound)`."""
    labels, numbers = distinct(boxes.labels)
    check_classes(len(labels))
    pending: list[Boxes | Formula] = [boxes._replace(labels=numbers)]
    done: list[Outcome] = []
    while pending:
        task = pending.pop()
        if isinstance(task, Formula):
            done.append(choose(extractor, task, done.pop(), done.pop()))
            continue
        lows, highs, numbers = task
        if (numbers == numbers[0]).all():
            done.append({tuple(labels[numbers[0]].tolist()): TRUE})
            continue
        column, bound = _best_cut(task)
        reach, fall_short = highs[:, column] >= bound, lows[:, column] < bound
        above, below = (Boxes(*(part[kept] for part in task)) for kept in (reach, fall_short))
        above.lows[:, column] = np.maximum(above.lows[:, column], bound)
        below.highs[:, column] = np.minimum(below.highs[:, column], bound - 1)
        pending += [at_least(column, bound), above, below]
    return done[0]


def _best_cut(boxes: Boxes) -> tuple[int, int]:
    """The cut that leaves the least entropy. A box that it passes through counts on both sides."""
    lows, highs, labels = boxes
    best = np.inf, 0, 0
    gains = np.diff(np.arange(len(labels) + 1) * np.log(np.arange(len(labels) + 1).clip(1)))
    for column in np.flatnonzero(lows.max(axis=0) > highs.min(axis=0)).tolist():
        rising, falling = lows[:, column].argsort(), highs[:, column].argsort()
        starts, ends = lows[rising, column], highs[falling, column]
        bounds = starts[starts > ends[0]]
        below, above = starts.searchsorted(bounds), len(ends) - ends.searchsorted(bounds)
        costs = (
            _entropies(labels[rising], gains)[below - 1] + _entropies(labels[falling[::-1]], gains)[above - 1]
        )
        place = costs.argmin()
        best = min(best, (costs[place], column, int(bounds[place])))
    return best[1:]


def _entropies(labels: Integers, gains: Integers) -> Integers:
    """The total entropy of each prefix of `labels`. `gains` are the steps of n·log(n)."""
    order = labels.argsort(kind="stable")
    ordered = labels[order]
    earlier_equals = np.empty_like(order)
    earlier_equals[order] = np.arange(len(order)) - ordered.searchsorted(ordered)
    totals: Integers = (gains - gains[earlier_equals]).cumsum()
    return totals

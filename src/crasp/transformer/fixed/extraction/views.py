"""From a head's weights and the stream's formulas to what one query sees."""

from typing import NamedTuple

import numpy as np

from crasp.logic.formula import TRUE, Formula
from crasp.transformer.fixed.extraction.attention import Source, View
from crasp.transformer.fixed.extraction.context import Context
from crasp.transformer.fixed.extraction.signals import Stream, Table
from crasp.transformer.fixed.model import Affine
from crasp.transformer.fixed.numbers import Integers, magnitude, product
from crasp.transformer.fixed.wiring import WiredHead


class Sum(NamedTuple):
    """A value that is `constant` plus each amount whose formula holds. It lies from `low` to `high`."""

    constant: int
    summands: list[tuple[Formula, int]]
    low: int
    high: int


def inputs_of(*maps: Affine) -> list[int]:
    coordinates: list[int] = np.flatnonzero(np.logical_or.reduce([affine.reads for affine in maps])).tolist()
    return coordinates


def as_sum(stream: Stream, value: Affine) -> Sum | None:
    """A value of one coordinate as a sum, if it is never rounded or clamped.

    This keeps `#x + 2·#y` as it was written, where classes would take a case for each combination.
    """
    numbers = stream.context.numbers
    constant, summands = int(value.bias[0]), []
    low = high = 0
    for partition, rows in stream.factors(inputs_of(value)):
        exact = product(rows, value.weight.T)
        if (exact % numbers.one).any() or magnitude(exact // numbers.one) > numbers.largest:
            return None
        partition, column = Table(partition, (exact // numbers.one).astype(np.int64)).deduplicated()
        amounts = column[:, 0].tolist()
        if len(amounts) == 1:
            constant += amounts[0]
            continue
        low, high = low + min(amounts), high + max(amounts)
        summands += [(case, amount) for case, amount in zip(partition.cases, amounts, strict=True) if amount]
    if numbers.smallest <= constant + low <= constant + high <= numbers.largest:
        return Sum(constant, summands, constant + low, constant + high)
    return None


def view_of_sum(stream: Stream, head: WiredHead, asking: Integers, total: Sum) -> View:
    """A class for each weight, and inside it a source for each summand."""
    context = stream.context
    if context.model.kind == "fixed" and min([total.constant, *(add for _, add in total.summands)]) < 0:
        # Negative summands are costly in `plus`, and within a class they may cancel.
        return view_of_classes(context, head, asking, stream.joint(inputs_of(head.key, head.value)))
    keys = stream.joint(inputs_of(head.key))
    bos, weights = _weigh(context, head, asking, keys.rows)
    classes, levels = Table(keys.partition, np.array(weights)[:, None]).deduplicated()
    sources = []
    for case, weight in zip(classes.cases, levels[:, 0].tolist(), strict=True):
        context.spend(len(total.summands))
        sources.append(Source(case, weight, [total.constant]))
        sources += [Source(context.both(case, part), weight, [add], False) for part, add in total.summands]
    return View(context, bos, sources)


def view_of_classes(context: Context, head: WiredHead, asking: Integers, classes: Table) -> View:
    """A source for each of `classes`."""
    context.budget.check()
    bos, weights = _weigh(context, head, asking, classes.rows)
    values = head.value.apply(context.numbers, classes.rows).tolist()
    return View(context, bos, list(map(Source, classes.partition.cases, weights, values)))


def _weigh(context: Context, head: WiredHead, asking: Integers, rows: Integers) -> tuple[Source, list[int]]:
    """BOS as a source for the query at `asking`, and the weight of each row."""
    numbers = context.numbers
    keys = np.vstack([head.bos_key, head.key.apply(numbers, rows)])
    of_bos, *weights = numbers.exp(product(keys, head.query.apply(numbers, asking))).tolist()
    return Source(TRUE, of_bos, head.bos_value.tolist()), weights

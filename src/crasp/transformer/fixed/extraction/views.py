"""What one query of a head sees: which positions, with what weight, and with what value."""

from typing import NamedTuple

import numpy as np

from crasp.logic.formula import TRUE, Formula
from crasp.transformer.fixed.extraction.extractor import Extractor
from crasp.transformer.fixed.extraction.signals import CaseTable, Stream
from crasp.transformer.fixed.numbers import Integers, magnitude, product
from crasp.transformer.fixed.pruning import PrunedHead
from crasp.transformer.fixed.weights import Affine


class Attended(NamedTuple):
    """Each position where `formula` holds adds `value`, and one position to the total weight if `is_class`.

    Classes partition the positions. Any other source lies inside one class, and has that class's weight.
    """

    formula: Formula
    weight: int
    value: list[int]
    is_class: bool = True


class View(NamedTuple):
    """What one query sees. `own` is the place in `sources` of the query's own class, where that is known."""

    extractor: Extractor
    bos: Attended
    sources: list[Attended]
    own: int | None = None

    @property
    def certain(self) -> list[Attended]:
        """The positions that every word has."""
        return [self.bos] if self.own is None else [self.bos, self.sources[self.own]]

    @property
    def least_total(self) -> int:
        return sum(source.weight for source in self.certain)

    def total_reaches(self, bound: int) -> Formula:
        weights = {source.formula: source.weight for source in self.sources if source.is_class}
        return self.extractor.at_least(weights, bound - self.bos.weight)

    def blinded(self) -> "View":
        """The view where all weights so far are 0, and so are replaced by equal ones."""
        sources = [source._replace(weight=int(source.weight == 0)) for source in self.sources]
        return self._replace(bos=self.bos._replace(weight=1), sources=sources)


class ExactValue(NamedTuple):
    """A value that is `constant` plus each amount whose formula holds. It lies from `low` to `high`."""

    constant: int
    summands: list[tuple[Formula, int]]
    low: int
    high: int


def inputs_of(*maps: Affine) -> list[int]:
    coordinates: list[int] = np.flatnonzero(np.logical_or.reduce([affine.reads for affine in maps])).tolist()
    return coordinates


def exact_value(stream: Stream, value: Affine) -> ExactValue | None:
    """A value of one coordinate as a sum, if it is never rounded or clamped.

    This keeps `#x + 2·#y` as it was written, where classes would take a case for each combination.
    """
    numbers = stream.extractor.numbers
    constant, summands = int(value.bias[0]), []
    low = high = 0
    for partition, rows in stream.factors(inputs_of(value)):
        exact = product(rows, value.weight.T)
        if (exact % numbers.one).any() or magnitude(exact // numbers.one) > numbers.largest:
            return None
        partition, column = CaseTable(partition, (exact // numbers.one).astype(np.int64)).deduplicated()
        amounts = column[:, 0].tolist()
        if len(amounts) == 1:
            constant += amounts[0]
            continue
        low, high = low + min(amounts), high + max(amounts)
        summands += [(case, amount) for case, amount in zip(partition.cases, amounts, strict=True) if amount]
    if numbers.smallest <= constant + low <= constant + high <= numbers.largest:
        return ExactValue(constant, summands, constant + low, constant + high)
    return None


def view_of_exact_value(stream: Stream, head: PrunedHead, asking: Integers, exact: ExactValue) -> View:
    """A class for each weight, and inside it a source for each summand."""
    extractor = stream.extractor
    least = min([exact.constant, *(add for _, add in exact.summands)])
    if extractor.attention.rounds_shares and least < 0:
        # Negative summands are costly in `plus`, and within a class they may cancel.
        return view_of_classes(extractor, head, asking, stream.joint(inputs_of(head.key, head.value)))
    keys = stream.joint(inputs_of(head.key))
    bos, weights = _weigh(extractor, head, asking, keys.rows)
    classes, levels = CaseTable(keys.partition, np.array(weights)[:, None]).deduplicated()
    sources = []
    for case, weight in zip(classes.cases, levels[:, 0].tolist(), strict=True):
        extractor.spend(len(exact.summands))
        sources.append(Attended(case, weight, [exact.constant]))
        sources += [
            Attended(extractor.both(case, part), weight, [add], False) for part, add in exact.summands
        ]
    return View(extractor, bos, sources)


def view_of_classes(extractor: Extractor, head: PrunedHead, asking: Integers, classes: CaseTable) -> View:
    """A source for each of `classes`."""
    extractor.budget.check()
    bos, weights = _weigh(extractor, head, asking, classes.rows)
    values = head.value.apply(extractor.numbers, classes.rows).tolist()
    return View(extractor, bos, list(map(Attended, classes.partition.cases, weights, values)))


def _weigh(
    extractor: Extractor, head: PrunedHead, asking: Integers, rows: Integers
) -> tuple[Attended, list[int]]:
    """BOS as a source for the query at `asking`, and the weight of each row."""
    numbers = extractor.numbers
    keys = np.vstack([head.bos_key, head.key.apply(numbers, rows)])
    query = head.query.apply(numbers, asking[None])
    of_bos, *weights = extractor.attention.weights(keys, query)[:, 0].tolist()
    return Attended(TRUE, of_bos, head.bos_value.tolist()), weights

"""The residual stream as formulas.

A *partition* sorts the positions into *cases*, and a *signal* is one coordinate's value in each case.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crasp.logic.connectives import conjoin, disjoin, negate
from crasp.logic.formula import FALSE, TRUE, Formula
from crasp.transformer.fixed.extraction.extractor import Extractor, check_classes
from crasp.transformer.fixed.grouping import distinct
from crasp.transformer.fixed.numbers import Integers


@dataclass(frozen=True, eq=False)
class Partition:
    """Exactly one of `cases` holds at each position of each word."""

    cases: list[Formula]

    def merged(self, groups: Integers) -> "Partition":
        """One case for each group of cases. The largest group is what the others leave."""
        members = defaultdict(list)
        for case, group in zip(self.cases, groups.tolist(), strict=True):
            members[group].append(case)
        largest = max(members, key=lambda group: len(members[group]))
        cases = {group: disjoin(members[group]) for group in members if group != largest}
        others = len(self.cases) - len(members[largest])
        is_shorter = others < len(members[largest])
        cases[largest] = negate(disjoin(cases.values())) if is_shorter else disjoin(members[largest])
        return Partition([cases[group] for group in range(len(cases))])


WHOLE = Partition([TRUE])


class Signal(NamedTuple):
    partition: Partition
    values: Integers


class CaseTable(NamedTuple):
    """Some coordinates' values in each case. A row may be unreachable, but no reachable one is missing."""

    partition: Partition
    rows: Integers

    def deduplicated(self) -> "CaseTable":
        rows, groups = distinct(self.rows)
        return self if len(rows) == len(self.rows) else CaseTable(self.partition.merged(groups), rows)

    def signals(self) -> list[Signal]:
        return [
            Signal(WHOLE, column[:1]) if (column == column[0]).all() else Signal(self.partition, column)
            for column in self.rows.T
        ]


class Stream:
    def __init__(self, extractor: Extractor, signals: list[Signal]) -> None:
        self.extractor, self.signals = extractor, signals

    def factors(self, coordinates: Iterable[int]) -> list[CaseTable]:
        """A table of full width for each partition that the coordinates depend on. Other columns are 0."""
        tables: dict[Partition, CaseTable] = {}
        for coordinate in coordinates:
            partition, values = self.signals[coordinate]
            if partition not in tables:
                tables[partition] = CaseTable(partition, np.zeros((len(values), len(self.signals)), np.int64))
            tables[partition].rows[:, coordinate] = values
        return [table.deduplicated() for table in tables.values()]

    def joint(self, coordinates: Iterable[int]) -> CaseTable:
        """The coordinates together. Different partitions combine freely, except where that is refuted."""
        cases, rows = [TRUE], np.zeros((1, len(self.signals)), dtype=np.int64)
        for partition, more in self.factors(coordinates):
            size = len(cases) * len(more)
            check_classes(size)
            self.extractor.spend(size)
            is_free = size == len(cases) or size == len(more)
            pairs = [(left, right) for left in cases for right in partition.cases]
            cases = [
                FALSE if not is_free and self.extractor.refutes(*pair) else conjoin(pair) for pair in pairs
            ]
            rows = (rows[:, None] + more).reshape(size, -1)[[case is not FALSE for case in cases]]
            cases = [case for case in cases if case is not FALSE]
        return CaseTable(Partition(cases), rows)

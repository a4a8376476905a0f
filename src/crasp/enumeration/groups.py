"""Trees of one size and shape as columns of numbers, each with the way to spell it as a formula."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from crasp.enumeration.kernel import (
    AT_LEAST,
    BELOW,
    BOTH,
    EITHER,
    EXACTLY,
    HISTORICALLY,
    MINUS,
    NOT,
    PLUS,
    PREVIOUSLY,
    TIMES,
    Ints,
)
from crasp.enumeration.opaque import AGO, PERIOD
from crasp.logic import builder
from crasp.logic.formula import Formula, Term
from crasp.logic.measures import bits

# These two leave the behaviour as it is.
COUNT, SAME = PERIOD + 1, PERIOD + 2


class Kind(Enum):
    FORMULA = auto()
    SUMMAND = auto()
    SUM = auto()


class Shape(NamedTuple):
    """`uses` counts the uses of each line, up to the number that it is owed. Depth is 0 unless limited."""

    kind: Kind
    size: int
    depth: int
    uses: tuple[int, ...]


class Step(NamedTuple):
    """`op` on each row of `left`, with each row of `right` in the same context or with each constant."""

    shape: Shape
    op: int
    left: "Group"
    right: "Group | range"


@dataclass(frozen=True, eq=False)
class Group:
    """Trees of one shape. Row i is `steps[sources[i]]` on row `lefts[i]` and on row or constant `rights[i]`.

    Leaves have no steps, and `lefts` are then places in `leaves`.
    """

    shape: Shape
    contexts: Ints
    values: Ints
    lefts: Ints
    rights: Ints
    sources: Ints
    steps: tuple[Step, ...] = ()
    leaves: tuple[Formula, ...] = ()

    def take(self, rows: Ints) -> "Group":
        columns = self.contexts, self.values, self.lefts, self.rights, self.sources
        contexts, values, lefts, rights, sources = (column[rows] for column in columns)
        return Group(self.shape, contexts, values, lefts, rights, sources, self.steps, self.leaves)

    def spell(self, row: int) -> Any:
        """The row's formula or term. Recursion goes no deeper than the enumerated size."""
        if not self.steps:
            return self.leaves[self.lefts[row]]
        _, op, left, right = self.steps[self.sources[row]]
        other = int(self.rights[row])
        return _SPELLINGS[op](
            left.spell(self.lefts[row]), right.spell(other) if isinstance(right, Group) else other
        )


def _threshold(total: Term, bound: int, including: str, excluding: str) -> Formula:
    is_cheaper = bits(bound - 1) < bits(bound)
    return total.compare(excluding, bound - 1) if is_cheaper else total.compare(including, bound)


_SPELLINGS: dict[int, Callable[[Any, Any], Any]] = {
    BOTH: operator.and_,
    EITHER: operator.or_,
    PLUS: operator.add,
    MINUS: operator.sub,
    TIMES: lambda formula, weight: weight * builder.count(formula),
    AT_LEAST: lambda total, bound: _threshold(total, bound, ">=", ">"),
    BELOW: lambda total, bound: _threshold(total, bound, "<", "<="),
    EXACTLY: operator.eq,
    AGO: builder.ago,
    NOT: lambda formula, _: ~formula,
    PREVIOUSLY: lambda formula, _: builder.previously(formula),
    HISTORICALLY: lambda formula, _: builder.historically(formula),
    COUNT: lambda formula, _: builder.count(formula),
    SAME: lambda node, _: node,
}


def joined(parts: list[Group]) -> Group:
    """Parts of one step each as one group, in order of context."""
    columns = [
        (part.contexts, part.values, part.lefts, part.rights, part.sources + source)
        for source, part in enumerate(parts)
    ]
    table = np.concatenate(columns, axis=1)
    contexts, values, lefts, rights, sources = table.take(table[0].argsort(kind="stable"), axis=1)
    return Group(
        parts[0].shape, contexts, values, lefts, rights, sources, tuple(part.steps[0] for part in parts)
    )


def leaf_group(size: int, values: Ints, formulas: list[Formula]) -> Group:
    shape, zeros = Shape(Kind.FORMULA, size, 0, ()), np.zeros_like(values)
    return Group(shape, zeros, values, np.arange(len(values)), zeros, zeros, leaves=tuple(formulas))


def matches(contexts: Ints, sorted_contexts: Ints) -> tuple[Ints, Ints]:
    """Where each context starts among the sorted ones, and how often it is there."""
    firsts = sorted_contexts.searchsorted(contexts)
    return firsts, sorted_contexts.searchsorted(contexts, side="right") - firsts


def pairs(firsts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Each place i, paired with `counts[i]` numbers from `firsts[i]` up."""
    places = np.arange(len(counts)).repeat(counts)
    return places, np.arange(len(places)) + (firsts - counts.cumsum() + counts)[places]

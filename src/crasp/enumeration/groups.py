"""Many trees at once, as columns of numbers, with the way to spell each as a formula."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from crasp.enumeration import operators as ops
from crasp.enumeration.kernel import Ints
from crasp.logic import builder
from crasp.logic.formula import Formula, Term
from crasp.logic.measures import bits


class TreeKind(Enum):
    FORMULA, SUMMAND, SUM = range(3)


class Shape(NamedTuple):
    """`uses` counts the uses of each line, up to the number that it is owed. Depth is 0 unless limited."""

    kind: TreeKind
    size: int
    depth: int
    uses: tuple[int, ...]


class Step(NamedTuple):
    """`op` on each row of `left`, with each row of `right` of the same choice or with each constant."""

    shape: Shape
    op: int
    left: "Group"
    right: "Group | range"


@dataclass(frozen=True, eq=False)
class Group:
    """Trees of one shape. Row i is `steps[sources[i]]` on row `lefts[i]` and on row or constant `rights[i]`.

    It uses the shared lines numbered `choices[i]`. Leaves have no steps, and `lefts` are places in `leaves`.
    """

    shape: Shape
    choices: Ints
    values: Ints
    lefts: Ints
    rights: Ints
    sources: Ints
    steps: tuple[Step, ...] = ()
    leaves: tuple[Formula, ...] = ()

    def take(self, rows: Ints) -> "Group":
        columns = self.choices, self.values, self.lefts, self.rights, self.sources
        choices, values, lefts, rights, sources = (column[rows] for column in columns)
        return Group(self.shape, choices, values, lefts, rights, sources, self.steps, self.leaves)

    def tree(self, row: int) -> "tuple[Group, int]":
        return self, row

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
    ops.BOTH: operator.and_,
    ops.EITHER: operator.or_,
    ops.PLUS: operator.add,
    ops.MINUS: operator.sub,
    ops.TIMES: lambda formula, weight: weight * builder.count(formula),
    ops.AT_LEAST: lambda total, bound: _threshold(total, bound, ">=", ">"),
    ops.BELOW: lambda total, bound: _threshold(total, bound, "<", "<="),
    ops.EXACTLY: operator.eq,
    ops.AGO: builder.ago,
    ops.NOT: lambda formula, _: ~formula,
    ops.PREVIOUSLY: lambda formula, _: builder.previously(formula),
    ops.HISTORICALLY: lambda formula, _: builder.historically(formula),
    ops.COUNT: lambda formula, _: builder.count(formula),
    ops.SAME: lambda node, _: node,
}


def joined(parts: list[Group]) -> Group:
    """Parts of one step each as one group, in order of choice."""
    columns = [
        (part.choices, part.values, part.lefts, part.rights, part.sources + source)
        for source, part in enumerate(parts)
    ]
    table = np.concatenate(columns, axis=1)
    choices, values, lefts, rights, sources = table.take(table[0].argsort(kind="stable"), axis=1)
    return Group(
        parts[0].shape, choices, values, lefts, rights, sources, tuple(part.steps[0] for part in parts)
    )


def leaf_group(size: int, values: Ints, formulas: list[Formula]) -> Group:
    shape, zeros = Shape(TreeKind.FORMULA, size, 0, ()), np.zeros_like(values)
    return Group(shape, zeros, values, np.arange(len(values)), zeros, zeros, leaves=tuple(formulas))


def matches(choices: Ints, sorted_choices: Ints) -> tuple[Ints, Ints]:
    """Where each choice starts among the sorted ones, and how often it is there."""
    firsts = sorted_choices.searchsorted(choices)
    return firsts, sorted_choices.searchsorted(choices, side="right") - firsts


def pairs(firsts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Each place i, paired with `counts[i]` numbers from `firsts[i]` up."""
    places = np.arange(len(counts)).repeat(counts)
    return places, np.arange(len(places)) + (firsts - counts.cumsum() + counts)[places]

"""Building the formulas of a class from the leaves up, by size, and keeping one of each behaviour.

A program is a few *shared lines* and a body. Each is a *tree*: a formula or sum that shares nothing, with the
earlier lines as leaves of size 1. docs/training-length.md proves that nothing is missed.
"""

import operator
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from crasp.enumeration import operators as ops
from crasp.enumeration.behaviours import Behaviours
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.groups import Group, Shape, Step, TreeKind, joined, leaf_group, matches, pairs
from crasp.enumeration.kernel import FALSE, TRUE, Ints
from crasp.logic import builder
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import as_formula
from crasp.logic.measures import bits, within

# Enough to hide the cost of a NumPy call, and few enough to stay in the cache.
_ROWS_A_PIECE = 1 << 18
# A body smaller than `x && previously(x)` has no use for a shared line.
_SMALLEST_SHARING_BODY = 4
_NO_CONSTANT = range(1, 2)


class Forest:
    """The trees over many *choices* of shared lines at once. The root forest has one choice, of no lines.

    `room` is the size that the lines leave, and `owed` how often each must yet be used to be worth a name.
    """

    def __init__(self, program_class: ProgramClass, tokens: Tokens, behaviours: Behaviours) -> None:
        self.program_class, self.tokens, self.behaviours = program_class, tokens, behaviours
        self.room = 0
        self.owed: tuple[int, ...] = ()
        self._given: defaultdict[tuple[TreeKind, int], list[Group]] = defaultdict(list)
        self._levels: dict[tuple[TreeKind, int], list[Group]] = {}
        self._seen = dict.fromkeys(TreeKind, np.empty(0, np.int64))

    def groups(self, kind: TreeKind, size: int) -> list[Group]:
        """The trees of this size that behave like no smaller one, or are shallower."""
        if size < 1:
            return []
        if (kind, size) not in self._levels:
            self.groups(kind, size - 1)
            pieces = [*self.given(kind, size)]
            pieces += (
                piece for step in self.steps(kind, size) for piece in self.pieces(step, self.behaviours)
            )
            self._levels[kind, size] = self._unseen(kind, pieces)
        return self._levels[kind, size]

    def given(self, kind: TreeKind, size: int) -> list[Group]:
        """The trees that take no step: leaves, and what an inner forest inherits."""
        if self.owed or kind is not TreeKind.FORMULA:
            return self._given[kind, size]
        if size == 1:
            named = [code for code, token in enumerate(self.tokens) if token is not None]
            leaves = [False, True, *(self.tokens[code] for code in named)]
            values = np.array([FALSE, TRUE, *self.behaviours.tokens[named]])
            return [leaf_group(size, values, list(map(as_formula, leaves)))]  # type: ignore[arg-type]
        periods = [
            (modulus, remainder)
            for width in self._widths(size - 2, "extended")
            if 1 < width >= size - 1 - width
            for modulus, remainder in product(_of_width(width), _of_width(size - 1 - width, least=0))
            if remainder < modulus
        ]
        if not periods:
            return []
        moduli, remainders = np.array(periods).T
        values = self.behaviours.apply(ops.PERIOD, remainders, moduli)
        return [leaf_group(size, values, [builder.period(*period) for period in periods])]

    def steps(self, kind: TreeKind, size: int) -> Iterator[Step]:
        """Every way to a tree of this size that uses the newest line and leaves room for what is owed."""
        limit = self.program_class.depth
        for op, left, right in self._operands(kind, size):
            shapes = [left.shape, right.shape] if isinstance(right, Group) else [left.shape]
            deepens = limit is not None and op in (
                ops.COUNT,
                ops.TIMES,
                ops.PREVIOUSLY,
                ops.HISTORICALLY,
                ops.AGO,
            )
            uses = map(sum, zip(*(shape.uses for shape in shapes), strict=True))
            depth = deepens + max(shape.depth for shape in shapes)
            shape = Shape(kind, size, depth, tuple(map(min, uses, self.owed)))
            if depth <= (limit or 0) and shape.uses[-1:] != (0,) and self._fits(shape):
                yield Step(shape, op, left, right)

    def pieces(self, step: Step, behaviours: Behaviours, rows: slice = slice(None)) -> Iterator[Group]:
        """The results of a step on `rows` of its left operand."""
        shape, op, left, right = step
        is_signed = op in (ops.AT_LEAST, ops.BELOW, ops.EXACTLY) and within(
            "full", self.program_class.fragment
        )
        apply = behaviours.compare_signed if is_signed else behaviours.apply
        choices = left.choices[rows]
        if isinstance(right, Group):
            firsts, counts = matches(choices, right.choices)
        else:
            firsts, counts = np.full_like(choices, right.start), np.full_like(choices, len(right))
        at_once = max(1, _ROWS_A_PIECE // max(1, counts.max(initial=0)))
        for start in range(0, len(choices), at_once):
            lefts, rights = pairs(firsts[start : start + at_once], counts[start : start + at_once])
            lefts += start + (rows.start or 0)
            if left is right:
                lefts, rights = lefts[lefts < rights], rights[lefts < rights]
            values = left.values[lefts]
            if op < ops.COUNT:
                values = apply(op, values, right.values[rights] if isinstance(right, Group) else rights)
            yield Group(shape, left.choices[lefts], values, lefts, rights, np.zeros_like(lefts), (step,))

    def lines(self) -> Iterator[Group]:
        """The trees that may be the next shared line."""
        for size in range(2, self.room - _SMALLEST_SHARING_BODY + 1):
            for group in self.groups(TreeKind.FORMULA, size):
                if 2 * sum(self._owed_after(group.shape)) - 1 <= self.room - size:
                    yield group

    def sharing(self, lines: Group, rows: slice, behaviours: Behaviours) -> "Forest":
        """The forest with a choice for each of `rows` of `lines`, in which that row is the newest line."""
        inner = Forest(self.program_class, self.tokens, behaviours)
        inner.room, inner.owed = self.room - lines.shape.size, self._owed_after(lines.shape)

        def give(group: Group, shape: Shape, choices: Ints, places: Ints) -> None:
            step, zeros = Step(shape, ops.SAME, group, _NO_CONSTANT), np.zeros_like(places)
            given = Group(shape, choices, group.values[places], places, zeros, zeros, (step,))
            inner._given[shape.kind, shape.size].append(given)

        places = np.arange(len(lines.values))[rows]
        leaf = Shape(TreeKind.FORMULA, 1, lines.shape.depth, (0,) * len(self.owed) + (1,))
        give(lines, leaf, np.arange(len(places)), places)
        for kind in TreeKind:
            for size in range(1, inner.room - (3 if kind is TreeKind.FORMULA else 5)):
                for group in self.groups(kind, size):
                    shape = group.shape._replace(uses=(*map(min, group.shape.uses, inner.owed), 0))
                    if inner._fits(shape):
                        give(group, shape, *pairs(*matches(lines.choices[rows], group.choices)))
        return inner

    def _owed_after(self, line: Shape) -> tuple[int, ...]:
        # Two copies of a line of size 2 cost no more than its name does.
        return *map(operator.sub, self.owed, line.uses), 3 if line.size == 2 else 2

    def _fits(self, shape: Shape) -> bool:
        # Each further use takes a leaf and an operator, and a sum takes a relation and a constant.
        missing = sum(self.owed) - sum(shape.uses) + (shape.kind is not TreeKind.FORMULA)
        return shape.size + 2 * missing <= self.room

    def _widths(self, most: int, fragment: Any) -> range:
        """The numbers of bits that a constant may have, in a form that takes `fragment`."""
        precision = self.program_class.precision
        most = most if precision is None else min(most, precision)
        return range(1, most + 1 if within(fragment, self.program_class.fragment) else 0)

    def _operands(self, kind: TreeKind, size: int) -> Iterator[tuple[int, Group, Group | range]]:
        def each(operators: list[int], kind: TreeKind, size: int, constants: range = _NO_CONSTANT) -> Any:
            return product(operators, self.groups(kind, size), [constants])

        is_signed = within("full", self.program_class.fragment)
        if kind is not TreeKind.FORMULA and not self._widths(1, "plus"):
            return
        if kind is TreeKind.SUMMAND:
            yield from each([ops.COUNT], TreeKind.FORMULA, size - 1)
            for width in self._widths(size - 2, "plus")[1:]:
                yield from each([ops.TIMES], TreeKind.FORMULA, size - 1 - width, _of_width(width))
        elif kind is TreeKind.SUM:
            # Negating both sides makes the first weight positive, at no cost.
            yield from each([ops.SAME], TreeKind.SUMMAND, size)
            for part in range(2, size - 2):
                operands = self.groups(TreeKind.SUM, size - 1 - part), self.groups(TreeKind.SUMMAND, part)
                yield from product([ops.PLUS, ops.MINUS] if is_signed else [ops.PLUS], *operands)
        else:
            for width in self._widths(size - 3, "plus"):
                constants = _of_width(width, least=0)
                # `> k` is `>= k + 1`, and the other thresholds come with fewer bits.
                thresholds = range(constants.start + 1, constants.stop + 1)
                yield from each([ops.AT_LEAST, ops.BELOW], TreeKind.SUM, size - 1 - width, thresholds)
                yield from each([ops.EXACTLY], TreeKind.SUM, size - 1 - width, constants)
                if is_signed:
                    negatives = range(1 - constants.stop, 1 - constants.start)
                    yield from each(
                        [ops.AT_LEAST, ops.BELOW, ops.EXACTLY], TreeKind.SUM, size - 1 - width, negatives
                    )
            yield from each([ops.PREVIOUSLY, ops.HISTORICALLY, ops.NOT], TreeKind.FORMULA, size - 1)
            for part in range(1, (size + 1) // 2):
                smaller, larger = (
                    self.groups(TreeKind.FORMULA, part),
                    self.groups(TreeKind.FORMULA, size - 1 - part),
                )
                for place, group in enumerate(smaller):
                    yield from product(
                        [ops.BOTH, ops.EITHER], larger[place:] if larger is smaller else larger, [group]
                    )
            for width in self._widths(min(size - 2, bits(builder.MAX_AGO)), "extended"):
                yield from each(
                    [ops.AGO],
                    TreeKind.FORMULA,
                    size - 1 - width,
                    _of_width(width)[: builder.MAX_AGO + 1 - (1 << width - 1)],
                )

    def _unseen(self, kind: TreeKind, pieces: list[Group]) -> list[Group]:
        """The rows that are the shallowest so far of their choice and value, gathered by shape."""
        seen = self._seen[kind]
        self.behaviours.check(allocating=40 * (len(seen) + sum(len(piece.values) for piece in pieces)))
        keys = np.concatenate([seen, *((p.choices << 29 | p.values) << 5 | p.shape.depth for p in pieces)])
        order = keys.argsort(kind="stable")
        firsts = order[np.diff(keys[order] >> 5, prepend=-1) != 0]
        self._seen[kind] = keys[firsts]
        is_first = np.zeros(len(keys), bool)
        is_first[firsts] = True
        by_shape: defaultdict[Shape, list[Group]] = defaultdict(list)
        kept: list[Group] = []
        start = len(seen)
        for piece in pieces:
            rows = np.flatnonzero(is_first[start : start + len(piece.values)])
            start += len(piece.values)
            if len(rows):
                (by_shape[piece.shape] if piece.steps else kept).append(piece.take(rows))
        return kept + [joined(parts) for parts in by_shape.values()]


def _of_width(width: int, *, least: int = 1) -> range:
    """The constants from `least` up that take exactly `width` bits."""
    return range(least if width == 1 else 1 << width - 1, 1 << width)

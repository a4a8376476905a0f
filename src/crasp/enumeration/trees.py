"""Building every formula of a class by size, one representative of each behaviour.

A program is a few shared lines and a body, each a tree in which earlier lines are leaves of size 1. A `Scope`
holds the trees of many *contexts* at once, a context being one choice of lines. docs/training-length.md
proves that nothing is missed.
"""

import operator
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from crasp.enumeration.behaviours import Behaviours
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.groups import COUNT, SAME, Group, Kind, Shape, Step, joined, leaf_group, matches, pairs
from crasp.enumeration.kernel import (
    AT_LEAST,
    BELOW,
    BOTH,
    EITHER,
    EXACTLY,
    FALSE,
    HISTORICALLY,
    MINUS,
    NOT,
    PLUS,
    PREVIOUSLY,
    TIMES,
    TRUE,
    Ints,
)
from crasp.enumeration.opaque import AGO, PERIOD
from crasp.logic import builder
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import as_formula
from crasp.logic.measures import bits, within

_ROWS_A_PIECE = 1 << 18
# A body smaller than `x && previously(x)` has no use for a shared line.
_SMALLEST_SHARING_BODY = 4


_NO_CONSTANT = range(1, 2)


class Scope:
    """`room` is the size that the lines leave, and `owed` how often each must yet be used to be worth a name.

    The root scope has one context and no lines.
    """

    def __init__(self, program_class: ProgramClass, tokens: Tokens, behaviours: Behaviours) -> None:
        self.program_class, self.tokens, self.behaviours = program_class, tokens, behaviours
        self.room = 0
        self.owed: tuple[int, ...] = ()
        self._given: defaultdict[tuple[Kind, int], list[Group]] = defaultdict(list)
        self._levels: dict[tuple[Kind, int], list[Group]] = {}
        self._seen = dict.fromkeys(Kind, np.empty(0, np.int64))

    def groups(self, kind: Kind, size: int) -> list[Group]:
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

    def given(self, kind: Kind, size: int) -> list[Group]:
        """The trees that take no step: leaves, and what an inner scope inherits."""
        if self.owed or kind is not Kind.FORMULA:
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
        values = self.behaviours.apply(PERIOD, remainders, moduli)
        return [leaf_group(size, values, [builder.period(*period) for period in periods])]

    def steps(self, kind: Kind, size: int) -> Iterator[Step]:
        """Every way to a tree of this size that uses the newest line and leaves room for what is owed."""
        limit = self.program_class.depth
        for op, left, right in self._operands(kind, size):
            shapes = [left.shape, right.shape] if isinstance(right, Group) else [left.shape]
            deepens = limit is not None and op in (COUNT, TIMES, PREVIOUSLY, HISTORICALLY, AGO)
            uses = map(sum, zip(*(shape.uses for shape in shapes), strict=True))
            depth = deepens + max(shape.depth for shape in shapes)
            shape = Shape(kind, size, depth, tuple(map(min, uses, self.owed)))
            if depth <= (limit or 0) and shape.uses[-1:] != (0,) and self._fits(shape):
                yield Step(shape, op, left, right)

    def pieces(self, step: Step, behaviours: Behaviours, rows: slice = slice(None)) -> Iterator[Group]:
        """The results of a step on `rows` of its left operand."""
        shape, op, left, right = step
        is_signed = op in (AT_LEAST, BELOW, EXACTLY) and within("full", self.program_class.fragment)
        apply = behaviours.compare_signed if is_signed else behaviours.apply
        contexts = left.contexts[rows]
        if isinstance(right, Group):
            firsts, counts = matches(contexts, right.contexts)
        else:
            firsts, counts = np.full_like(contexts, right.start), np.full_like(contexts, len(right))
        at_once = max(1, _ROWS_A_PIECE // max(1, counts.max(initial=0)))
        for start in range(0, len(contexts), at_once):
            lefts, rights = pairs(firsts[start : start + at_once], counts[start : start + at_once])
            lefts += start + (rows.start or 0)
            if left is right:
                lefts, rights = lefts[lefts < rights], rights[lefts < rights]
            values = left.values[lefts]
            if op < COUNT:
                values = apply(op, values, right.values[rights] if isinstance(right, Group) else rights)
            yield Group(shape, left.contexts[lefts], values, lefts, rights, np.zeros_like(lefts), (step,))

    def lines(self) -> Iterator[Group]:
        """The trees that may be the next shared line."""
        for size in range(2, self.room - _SMALLEST_SHARING_BODY + 1):
            for group in self.groups(Kind.FORMULA, size):
                if 2 * sum(self._owed_after(group.shape)) - 1 <= self.room - size:
                    yield group

    def sharing(self, lines: Group, rows: slice, behaviours: Behaviours) -> "Scope":
        """The scope with a context for each of `rows` of `lines`, in which that row is the newest line."""
        inner = Scope(self.program_class, self.tokens, behaviours)
        inner.room, inner.owed = self.room - lines.shape.size, self._owed_after(lines.shape)

        def give(group: Group, shape: Shape, contexts: Ints, places: Ints) -> None:
            step, zeros = Step(shape, SAME, group, _NO_CONSTANT), np.zeros_like(places)
            given = Group(shape, contexts, group.values[places], places, zeros, zeros, (step,))
            inner._given[shape.kind, shape.size].append(given)

        places = np.arange(len(lines.values))[rows]
        leaf = Shape(Kind.FORMULA, 1, lines.shape.depth, (0,) * len(self.owed) + (1,))
        give(lines, leaf, np.arange(len(places)), places)
        for kind in Kind:
            for size in range(1, inner.room - (3 if kind is Kind.FORMULA else 5)):
                for group in self.groups(kind, size):
                    shape = group.shape._replace(uses=(*map(min, group.shape.uses, inner.owed), 0))
                    if inner._fits(shape):
                        give(group, shape, *pairs(*matches(lines.contexts[rows], group.contexts)))
        return inner

    def _owed_after(self, line: Shape) -> tuple[int, ...]:
        # Two copies of a line of size 2 cost no more than its name does.
        return *map(operator.sub, self.owed, line.uses), 3 if line.size == 2 else 2

    def _fits(self, shape: Shape) -> bool:
        # Each further use takes a leaf and an operator, and a sum takes a relation and a constant.
        missing = sum(self.owed) - sum(shape.uses) + (shape.kind is not Kind.FORMULA)
        return shape.size + 2 * missing <= self.room

    def _widths(self, most: int, fragment: Any) -> range:
        """The numbers of bits that a constant may have, in a form that takes `fragment`."""
        precision = self.program_class.precision
        most = most if precision is None else min(most, precision)
        return range(1, most + 1 if within(fragment, self.program_class.fragment) else 0)

    def _operands(self, kind: Kind, size: int) -> Iterator[tuple[int, Group, Group | range]]:
        def each(ops: list[int], kind: Kind, size: int, constants: range = _NO_CONSTANT) -> Any:
            return product(ops, self.groups(kind, size), [constants])

        is_signed = within("full", self.program_class.fragment)
        if kind is not Kind.FORMULA and not self._widths(1, "plus"):
            return
        if kind is Kind.SUMMAND:
            yield from each([COUNT], Kind.FORMULA, size - 1)
            for width in self._widths(size - 2, "plus")[1:]:
                yield from each([TIMES], Kind.FORMULA, size - 1 - width, _of_width(width))
        elif kind is Kind.SUM:
            # Negating both sides makes the first weight positive, at no cost.
            yield from each([SAME], Kind.SUMMAND, size)
            for part in range(2, size - 2):
                operands = self.groups(Kind.SUM, size - 1 - part), self.groups(Kind.SUMMAND, part)
                yield from product([PLUS, MINUS] if is_signed else [PLUS], *operands)
        else:
            for width in self._widths(size - 3, "plus"):
                constants = _of_width(width, least=0)
                # `> k` is `>= k + 1`, and the other thresholds come with fewer bits.
                thresholds = range(constants.start + 1, constants.stop + 1)
                yield from each([AT_LEAST, BELOW], Kind.SUM, size - 1 - width, thresholds)
                yield from each([EXACTLY], Kind.SUM, size - 1 - width, constants)
                if is_signed:
                    negatives = range(1 - constants.stop, 1 - constants.start)
                    yield from each([AT_LEAST, BELOW, EXACTLY], Kind.SUM, size - 1 - width, negatives)
            yield from each([PREVIOUSLY, HISTORICALLY, NOT], Kind.FORMULA, size - 1)
            for part in range(1, (size + 1) // 2):
                smaller, larger = self.groups(Kind.FORMULA, part), self.groups(Kind.FORMULA, size - 1 - part)
                for place, group in enumerate(smaller):
                    yield from product(
                        [BOTH, EITHER], larger[place:] if larger is smaller else larger, [group]
                    )
            for width in self._widths(min(size - 2, bits(builder.MAX_AGO)), "extended"):
                yield from each(
                    [AGO],
                    Kind.FORMULA,
                    size - 1 - width,
                    _of_width(width)[: builder.MAX_AGO + 1 - (1 << width - 1)],
                )

    def _unseen(self, kind: Kind, pieces: list[Group]) -> list[Group]:
        """The rows that are the shallowest so far of their context and value, gathered by shape."""
        seen = self._seen[kind]
        self.behaviours.check(allocating=40 * (len(seen) + sum(len(piece.values) for piece in pieces)))
        keys = np.concatenate([seen, *((p.contexts << 29 | p.values) << 5 | p.shape.depth for p in pieces)])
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

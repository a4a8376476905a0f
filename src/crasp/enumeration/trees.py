"""Building the formulas of a class from the leaves up, by size, and keeping one of each behaviour.

A program is a few *shared lines* and a body. Each is a *tree*: a formula or sum that shares nothing, with the
earlier lines as leaves of size 1. docs/training-length-proofs.md proves that nothing is missed.
"""

import operator
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np

from crasp.enumeration import operators as ops
from crasp.enumeration.behaviours import Behaviours
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.grammar import FORMULA, NO_CONSTANT, Slot, periods, rules
from crasp.enumeration.groups import Group, Shape, Step, TreeKind, joined, leaf_group, matches, pairs
from crasp.enumeration.kernel import FALSE, TRUE, Ints
from crasp.logic import builder
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import as_formula
from crasp.logic.measures import within

# Enough to hide the cost of a NumPy call, and few enough to stay in the cache.
_ROWS_A_PIECE = 1 << 18
# A body smaller than `x && previously(x)` has no use for a shared line.
SMALLEST_SHARING_BODY = 4


class Forest:
    """The trees over many *choices* of shared lines at once. The root forest has one choice, of no lines.

    `room` is the size that the lines leave, and `owed` how often each must yet be used to be worth a name.
    If only programs of some height are wanted, `least_height` is what the lines may not supply of that.
    """

    def __init__(self, program_class: ProgramClass, tokens: Tokens, behaviours: Behaviours) -> None:
        self.program_class, self.tokens, self.behaviours = program_class, tokens, behaviours
        self.room, self.n_choices, self.least_height = 0, 1, 0
        self.owed: tuple[int, ...] = ()
        self._given: dict[Slot, list[Group]] = {}
        self._levels: dict[Slot, list[Group]] = {}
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
            groups = self._unseen(kind, pieces)
            # The root forest serves the later sizes too, which have more room.
            groups = list(map(self.tall, groups)) if self.owed else groups
            self._levels[kind, size] = [group for group in groups if len(group.values)]
        return self._levels[kind, size]

    def given(self, kind: TreeKind, size: int) -> list[Group]:
        """The trees that take no step: leaves, and what an inner forest inherits."""
        if not self.owed and kind is FORMULA and (kind, size) not in self._given:
            self._given[kind, size] = self._leaves(size)
        return self._given.get((kind, size), [])

    def tall(self, group: Group, spare: int | None = None) -> Group:
        """The rows that reach `least_height` with the help of the `spare` size around them."""
        if self.least_height <= 0:
            return group
        spare = self._spare(group.shape) if spare is None else spare
        lacking = self.least_height - self.program_class.greatest_height(1 + max(0, spare))
        if lacking <= 0:
            return group
        return group.take(np.flatnonzero(self.behaviours.paths(group.values)[1] >= lacking))

    def steps(self, kind: TreeKind, size: int) -> Iterator[Step]:
        """Every way to a tree of this size that uses the newest line and leaves room for what is owed."""
        limit = self.program_class.depth
        for op, left, right in self._operands(kind, size):
            shapes = [left.shape, right.shape] if isinstance(right, Group) else [left.shape]
            deepens = limit is not None and op in ops.DEEPENING
            uses = map(sum, zip(*(shape.uses for shape in shapes), strict=True))
            depth = deepens + max(shape.depth for shape in shapes)
            shape = Shape(kind, size, depth, tuple(map(min, uses, self.owed)))
            if depth <= (limit or 0) and shape.uses[-1:] != (0,) and self._fits(shape):
                yield Step(shape, op, left, right)

    def pieces(self, step: Step, behaviours: Behaviours, rows: slice = slice(None)) -> Iterator[Group]:
        """The results of a step on `rows` of its left operand."""
        shape, op, left, right = step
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
            others = right.values[rights] if isinstance(right, Group) else rights
            values = self.apply(op, left.values[lefts], others, behaviours)
            yield Group(shape, left.choices[lefts], values, lefts, rights, np.zeros_like(lefts), (step,))

    def apply(self, op: int, lefts: Ints, rights: Ints, behaviours: Behaviours) -> Ints:
        """The values of `op` on these values, and on values or constants."""
        if op in ops.RELATIONS and within("full", self.program_class.fragment):
            return behaviours.compare_signed(op, lefts, rights)
        return lefts if op >= ops.COUNT else behaviours.apply(op, lefts, rights)

    def rebuilt(self, group: Group, row: int) -> int:
        """The value in this forest's store of a tree that was built in a copy of it."""
        if not group.steps:
            return int(group.values[row])
        _, op, left, right = group.steps[group.sources[row]]
        other = self.rebuilt(right, group.rights[row]) if isinstance(right, Group) else group.rights[row]
        operands = np.array([[self.rebuilt(left, group.lefts[row])], [other]])
        return int(self.apply(op, operands[0], operands[1], self.behaviours)[0])

    def lines(self) -> Iterator[Group]:
        """The trees that may be the next shared line."""
        for size in range(2, self.room - SMALLEST_SHARING_BODY + 1):
            for group in self.groups(FORMULA, size):
                spare = self.room - size - (2 * sum(self._owed_after(group.shape)) - 1)
                if spare >= 0 and len((tall := self.tall(group, spare)).values):
                    yield tall

    def sharing(self, lines: Group, rows: slice, behaviours: Behaviours) -> "Forest":
        """The forest with a choice for each of `rows` of `lines`, in which that row is the newest line."""
        inner = Forest(self.program_class, self.tokens, behaviours)
        inner.room, inner.owed = self.room - lines.shape.size, self._owed_after(lines.shape)
        if self.least_height > 0:
            inner.least_height = self.least_height - self.program_class.greatest_height(lines.shape.size)

        def give(group: Group, shape: Shape, choices: Ints, places: Ints) -> None:
            step, zeros = Step(shape, ops.SAME, group, NO_CONSTANT), np.zeros_like(places)
            given = Group(shape, choices, group.values[places], places, zeros, zeros, (step,))
            inner._given.setdefault((shape.kind, shape.size), []).append(given)

        places = np.arange(*rows.indices(len(lines.values)))
        inner.n_choices = len(places)
        leaf = Shape(FORMULA, 1, lines.shape.depth, (0,) * len(self.owed) + (1,))
        give(lines, leaf, np.arange(len(places)), places)
        for kind in TreeKind:
            for size in range(1, inner.room - (3 if kind is FORMULA else 5)):
                for group in self.groups(kind, size):
                    shape = group.shape._replace(uses=(*map(min, group.shape.uses, inner.owed), 0))
                    if inner._fits(shape):
                        tall = inner.tall(group, inner._spare(shape))
                        give(tall, shape, *pairs(*matches(lines.choices[rows], tall.choices)))
        return inner

    def _owed_after(self, line: Shape) -> tuple[int, ...]:
        # Two copies of a line of size 2 cost no more than its name does.
        return *map(operator.sub, self.owed, line.uses), 3 if line.size == 2 else 2

    def _spare(self, shape: Shape) -> int:
        """The size left for operators around a tree. Each use that is still owed takes a leaf and one more.

        A sum has paid for a count, which a comparison around a formula would have to.
        """
        missing = sum(self.owed) - sum(shape.uses)
        return self.room - shape.size - 2 * missing + (shape.kind is not FORMULA)

    def _fits(self, shape: Shape) -> bool:
        # The smallest comparison has a count, a relation and a constant.
        return self._spare(shape) >= (0 if shape.kind is FORMULA else 3)

    def _leaves(self, size: int) -> list[Group]:
        if size == 1:
            named = [code for code, token in enumerate(self.tokens) if token is not None]
            leaves = [False, True, *(self.tokens[code] for code in named)]
            values = np.array([FALSE, TRUE, *self.behaviours.tokens[named]])
            return [leaf_group(size, values, list(map(as_formula, leaves)))]  # type: ignore[arg-type]
        if not (clocks := periods(self.program_class, size)):
            return []
        moduli, remainders = np.array(clocks).T
        values = self.behaviours.apply(ops.PERIOD, remainders, moduli)
        return [leaf_group(size, values, [builder.period(*clock) for clock in clocks])]

    def _operands(self, kind: TreeKind, size: int) -> Iterator[tuple[int, Group, Group | range]]:
        for op, left, right in rules(self.program_class, kind, size):
            larger = self.groups(*left)
            if isinstance(right, range):
                yield from product([op], larger, [right])
                continue
            for place, group in enumerate(self.groups(*right)):
                yield from product([op], larger[place:] if left == right else larger, [group])

    def _unseen(self, kind: TreeKind, pieces: list[Group]) -> list[Group]:
        """The rows that are the shallowest so far of their choice and value, gathered by shape."""
        seen = self._seen[kind]
        if not pieces:
            return []
        self.behaviours.check(allocating=48 * (len(seen) + sum(len(piece.values) for piece in pieces)))
        keys = np.concatenate([seen, *((p.choices << 29 | p.values) << 5 | p.shape.depth for p in pieces)])
        # A stable sort is several times slower than this search for the first of equal keys.
        order = keys.argsort()
        ordered = keys[order]
        starts = np.flatnonzero(np.diff(ordered, prepend=-1))
        firsts = np.minimum.reduceat(order, starts)[np.diff(ordered[starts] >> 5, prepend=-1) != 0]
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

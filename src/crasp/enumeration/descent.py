"""Searching down from the labels, for sizes with too many trees to list.

The root of a tree must meet the goal of a screen (`screen`). Each rule of the grammar, with a listed right
operand, turns that into a goal for the larger, left operand, and so on down to a formula of a listed size.
Such a way down is a *spine*. The listed formulas that meet its goal are carried back up as signatures, and
only those that reach the root get a value.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np

from crasp.compiling import run_compiled
from crasp.enumeration import descent_loop as loop
from crasp.enumeration import operators as ops
from crasp.enumeration.behaviours import Behaviours
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.descent_loop import END, OP_BITS, OP_MASK, SIZE_BITS, SIZE_MASK
from crasp.enumeration.grammar import FORMULA, NO_CONSTANT, SUMMAND, Slot, rules
from crasp.enumeration.groups import Group, Step, TreeKind
from crasp.enumeration.kernel import Ints
from crasp.enumeration.screen import Screen
from crasp.enumeration.trees import SMALLEST_SHARING_BODY, Forest

# Enough to hide the cost of the NumPy calls that give them values.
_SPINES_AT_ONCE = 1 << 15
_SLOTS = np.arange((len(TreeKind) << SIZE_BITS) + 1)


def listed_sizes(room: int) -> dict[TreeKind, int]:
    """The largest formulas and summands that a descent reads from the forest.

    They take in every right operand, every shared line, and every formula that does not use the newest line.
    """
    return {FORMULA: max(room - SMALLEST_SHARING_BODY, (room - 1) // 2), SUMMAND: (room - 3) // 2}


class Descent:
    """The search for the trees that fill the room of a forest and pass a screen.

    All the listed trees that it reads are numbered, group after group; spines name them by those numbers.
    """

    def __init__(self, forest: Forest, screen: Screen) -> None:
        self._forest, self._screen = forest, screen
        self._groups: list[Group] = []
        for kind, largest in listed_sizes(forest.room).items():
            for size in range(1, 1 + (forest.room if kind is FORMULA else largest)):
                groups = forest.groups(kind, size) if size <= largest else forest.given(kind, size)
                self._groups += map(forest.tall, groups)
        self._starts = [0, *accumulate(len(group.values) for group in self._groups)]
        self._values = np.concatenate([group.values for group in self._groups])
        formulas = self._starts[sum(group.shape.kind is FORMULA for group in self._groups)]
        self._signatures, self._weights = screen.read(forest.behaviours, self._values, formulas)

    def spines(self) -> Iterator[Ints]:
        """Columns that each hold a listed formula, and then the entries up to the root."""
        forest, screen, groups = self._forest, self._screen, self._groups
        if screen.accepted & screen.rejected:
            return
        choices = np.arange(forest.n_choices + 1)
        first_rows = np.array([group.choices.searchsorted(choices) for group in groups])
        most_matches = int(np.diff(first_rows).max(axis=1).sum())
        first_rows += np.array(self._starts[:-1])[:, None]
        segments = np.array([(group.shape.depth, _packed(group.shape.uses)) for group in groups])
        first_segments = np.searchsorted([_number(group.shape[:2]) for group in groups], _SLOTS)
        listed = segments, first_segments, first_rows, self._values, self._signatures, self._weights

        # A shared line has size 1 and keeps its depth, so the room does not bound the depth.
        root, depth = np.zeros(loop.FIELDS, np.int64), min(forest.program_class.depth or 0, SIZE_MASK)
        root[: loop.FAILS + 1] = forest.room, depth, _packed(forest.owed), screen.accepted, screen.rejected
        cursor = np.array([-1, -1, 0])
        stack = [
            np.zeros((forest.room + 2, width), np.int64) for width in (loop.FIELDS, len(screen.positions))
        ]
        # Only what is written takes memory. Spines are columns, since most are short.
        found = np.empty((forest.room + 2, _SPINES_AT_ONCE + most_matches), np.int64)
        given = *_rule_table(forest.program_class, forest.room), *listed, screen.past, screen.positions
        count = 0
        while cursor[1] < forest.n_choices:
            forest.behaviours.check()
            progress = cursor, *stack, found, count, _SPINES_AT_ONCE
            count = run_compiled(loop.descend, root, *progress, *given, check=forest.behaviours.check)
            if count >= _SPINES_AT_ONCE or (count and cursor[1] == forest.n_choices):
                yield found[: cursor[2] + 2, :count].copy()
                count = 0

    def valued(self, spines: Ints, behaviours: Behaviours) -> "Spines":
        """The spines with their values, but for those with a connective that equals one of its operands."""
        values = self._values[spines[0]]
        climbing, is_kept = np.arange(len(values)), np.zeros(len(values), bool)
        for column in spines[1:]:
            operators, rights = column[climbing] & OP_MASK, column[climbing] >> OP_BITS
            is_kept[climbing[operators == END]] = True
            goes_on = operators != END
            for op in np.flatnonzero(np.bincount(operators)[: ops.COUNT]).tolist():
                same = np.flatnonzero(operators == op)
                rows, others = climbing[same], self._values[rights[same]] if op <= ops.MINUS else rights[same]
                lefts = values[rows]
                values[rows] = made = self._forest.apply(op, lefts, others, behaviours)
                if op <= ops.EITHER:
                    goes_on[same] = (made != lefts) & (made != others)
            if not len(climbing := climbing[goes_on]):
                break
        return Spines(values[is_kept], spines[:, is_kept], self)

    def listed_tree(self, number: int) -> tuple[Group, int]:
        place = bisect_right(self._starts, number) - 1
        return self._groups[place], number - self._starts[place]


@dataclass(frozen=True)
class Spines:
    """Trees that a descent found."""

    values: Ints
    spines: Ints
    descent: Descent

    def take(self, rows: Ints) -> "Spines":
        return Spines(self.values[rows], self.spines[:, rows], self.descent)

    def tree(self, row: int) -> tuple[Group, int]:
        """The same tree as a row of a group, which has only what spelling and rebuilding it need."""
        base, *entries = self.spines[:, row].tolist()
        group, place = self.descent.listed_tree(base)
        for right, op in (divmod(entry, 1 << OP_BITS) for entry in entries):
            if op == END:
                break
            operand, right = self.descent.listed_tree(right) if op <= ops.MINUS else (NO_CONSTANT, right)
            zero, lefts, rights = np.array([[0], [place], [right]])
            step = Step(group.shape, op, group, operand)
            group, place = Group(group.shape, zero, zero, lefts, rights, zero, (step,)), 0
        return group, place


@lru_cache(maxsize=64)
def _rule_table(program_class: ProgramClass, room: int) -> tuple[Ints, Ints]:
    """The rules of each slot that is not listed, as `descend` reads them, and where each slot's start."""
    table = [
        (
            _number((kind, size)),
            op,
            program_class.depth is not None and op in ops.DEEPENING,
            _number(left),
            *((-1, right[0], right[-1]) if isinstance(right, range) else (_number(right), 0, 0)),
        )
        for kind in TreeKind
        for size in range(listed_sizes(room)[FORMULA] + 1 if kind is FORMULA else 2, room + 1)
        for op, left, right in rules(program_class, kind, size)
    ]
    rows = np.array(table, np.int64).reshape(-1, 7)
    return rows[:, 1:].copy(), rows[:, 0].searchsorted(_SLOTS)


def _number(slot: Slot) -> int:
    return slot[0].value << SIZE_BITS | slot[1]


def _packed(uses: tuple[int, ...]) -> int:
    return sum(count << loop.USE_BITS * line for line, count in enumerate(uses))

"""The ways to make a tree of a given size from smaller ones, as far as a class allows them."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from crasp.enumeration import operators as ops
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.groups import TreeKind
from crasp.logic.builder import MAX_AGO
from crasp.logic.measures import Fragment, bits, within

FORMULA, SUMMAND, SUM = TreeKind
NO_CONSTANT = range(1, 2)

# The kind and the size of an operand.
Slot = tuple[TreeKind, int]


class Rule(NamedTuple):
    """`op` on a tree, and on another that is no larger or on one of some constants."""

    op: int
    left: Slot
    right: Slot | range = NO_CONSTANT


@lru_cache(maxsize=1024)
def rules(program_class: ProgramClass, kind: TreeKind, size: int) -> tuple[Rule, ...]:
    if kind is not FORMULA and not _widths(program_class, 1, "plus"):
        return ()
    make = _formula_rules if kind is FORMULA else _summand_rules if kind is SUMMAND else _sum_rules
    return tuple(rule for rule in make(program_class, size) if rule.left[1] >= 1)


def periods(program_class: ProgramClass, size: int) -> list[tuple[int, int]]:
    """The modulus and remainder of each `period` of this size."""
    return [
        (modulus, remainder)
        for width in _widths(program_class, size - 2, "extended")
        if 1 < width >= size - 1 - width
        for modulus, remainder in product(_of_width(width), _of_width(size - 1 - width, least=0))
        if remainder < modulus
    ]


def _summand_rules(program_class: ProgramClass, size: int) -> Iterator[Rule]:
    yield Rule(ops.COUNT, (FORMULA, size - 1))
    for width in _widths(program_class, size - 2, "plus")[1:]:
        yield Rule(ops.TIMES, (FORMULA, size - 1 - width), _of_width(width))


def _sum_rules(program_class: ProgramClass, size: int) -> Iterator[Rule]:
    # The largest summand comes first. Negating both sides makes its weight positive, at no cost.
    yield Rule(ops.SAME, (SUMMAND, size))
    for part in range(2, (size + 1) // 2):
        for op in (ops.PLUS, ops.MINUS) if within("full", program_class.fragment) else (ops.PLUS,):
            yield Rule(op, (SUM, size - 1 - part), (SUMMAND, part))


def _formula_rules(program_class: ProgramClass, size: int) -> Iterator[Rule]:
    for width in _widths(program_class, size - 3, "plus"):
        total, constants = (SUM, size - 1 - width), _of_width(width, least=0)
        # `> k` is `>= k + 1`, and the other thresholds come with fewer bits.
        thresholds = range(constants.start + 1, constants.stop + 1)
        yield from (Rule(op, total, constants if op == ops.EXACTLY else thresholds) for op in ops.RELATIONS)
        if within("full", program_class.fragment):
            yield from (
                Rule(op, total, range(1 - constants.stop, 1 - constants.start)) for op in ops.RELATIONS
            )
    yield from (Rule(op, (FORMULA, size - 1)) for op in (ops.PREVIOUSLY, ops.HISTORICALLY, ops.NOT))
    for part, op in product(range(1, (size + 1) // 2), (ops.BOTH, ops.EITHER)):
        yield Rule(op, (FORMULA, size - 1 - part), (FORMULA, part))
    for width in _widths(program_class, min(size - 2, bits(MAX_AGO)), "extended"):
        yield Rule(ops.AGO, (FORMULA, size - 1 - width), range(1 << width - 1, min(1 << width, MAX_AGO + 1)))


def _widths(program_class: ProgramClass, most: int, fragment: Fragment) -> range:
    """The numbers of bits that a constant may have, in a form that takes `fragment`."""
    most = most if program_class.precision is None else min(most, program_class.precision)
    return range(1, most + 1 if within(fragment, program_class.fragment) else 0)


def _of_width(width: int, *, least: int = 1) -> range:
    """The constants from `least` up that take exactly `width` bits."""
    return range(least if width == 1 else 1 << width - 1, 1 << width)

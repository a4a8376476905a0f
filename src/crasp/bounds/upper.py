"""Explicit upper ends: no two programs first disagree beyond them. See docs/training-length-proofs.md."""

from dataclasses import replace
from math import factorial

from crasp.enumeration.classes import ProgramClass
from crasp.logic.alphabet import Tokens
from crasp.logic.measures import bits, within
from crasp.logic.program import Program
from crasp.machine.gates import And, AtLeast, IsToken, Machine, Sum
from crasp.machine.lowering import lower

# About 4,000 digits. Python neither prints nor reads back much longer numbers.
MAX_UPPER_BITS = 13_000


class NoFormula(Exception):
    """No upper end applies. The message says why."""


_UNDECIDABLE = (
    "from depth 2 on, equivalence of full programs is undecidable, so no formula bounds their training length"
)
_TOO_LONG = f"the bound for this class is finite, but has more than {MAX_UPPER_BITS:,} bits"


def upper_end(program_class: ProgramClass, tokens: Tokens, target: Program | None) -> int:
    """Bounds where a program of the class first disagrees with `target` or, for None, with another one."""
    size = program_class.size
    assert size is not None
    depth = size if program_class.depth is None else program_class.depth
    fragments = [program_class.fragment, *([target.measures.fragment] if target else [])]
    machine = lower(target, tokens) if target else None
    if program_class.fragment != "extended" and (within(program_class.fragment, "plus") or depth == 0):
        widest = size if program_class.precision is None else min(size, program_class.precision)
        if program_class.fragment == "plus" and depth and widest - 3 > MAX_UPPER_BITS:
            raise NoFormula(_TOO_LONG)
        own = program_class.greatest_height(size)
        other = _greatest_height(machine) if machine else own
        if other is not None:
            return _printable(1 + own + other)
    if "extended" in fragments:
        raise NoFormula("no formula is known for programs with ago or period")
    if depth > 1 or (target and target.measures.depth > 1):
        raise NoFormula(_UNDECIDABLE)
    if target and target.measures.size is None:
        raise NoFormula("the program has too many conditionals to measure")
    # No comparison's weights and constant add up to more than 2^size.
    exponent = len(tokens) * max(size, (target and target.measures.size) or 0)
    if exponent > MAX_UPPER_BITS:
        raise NoFormula(_TOO_LONG)
    return _printable(1 + (len(tokens) * factorial(len(tokens) + 1) << exponent))


def narrowed(program_class: ProgramClass, ruled_out: int, length: int) -> ProgramClass:
    """A `plus` class with the precision that a rival's constants can have if it lasts past `length`.

    Every program up to size `ruled_out` must err by that length. A longer constant would be idle until then,
    and dropping its comparison would leave such a program that does not err.
    """
    size, precision = program_class.size, program_class.precision
    assert size is not None
    widest = max(size - ruled_out - 3, (size + bits(length) - 2) // 2)
    return replace(program_class, precision=widest if precision is None else min(widest, precision))


def _greatest_height(machine: Machine) -> int | None:
    """W of one program: how many positions can advance its sums. None unless all of them only rise."""
    needed: dict[int, int] = {}
    for gate in machine.gates:
        if isinstance(gate, AtLeast):
            total = machine.gates[gate.sum]
            assert isinstance(total, Sum)
            lightest = min(weight for weight, _ in total.steps)
            if lightest < 0:
                return None
            needed[gate.sum] = max(needed.get(gate.sum, 0), -(-gate.bound // lightest))
        elif not isinstance(gate, IsToken | And | Sum):
            return None
    return sum(needed.values())


def _printable(bound: int) -> int:
    if bound.bit_length() > MAX_UPPER_BITS:
        raise NoFormula(_TOO_LONG)
    return bound

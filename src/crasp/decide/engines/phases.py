"""A complete method for `plus` and depth 1, also with periods, and with constants in binary.

In these a comparison under a count flips at most once, so a word has only a few *phases*, and within one only
the number of each token matters. The solver chooses where the phases end; see `smt.marks`.
"""

from math import lcm
from typing import NamedTuple

from crasp.budget import Budget
from crasp.decide.finding import Engine, Finding
from crasp.decide.smt.kinds import Kinds
from crasp.decide.smt.marks import Flip, Marks
from crasp.decide.smt.shortening import shorten
from crasp.decide.smt.solver import open_solver
from crasp.machine.gates import Ago, AtLeast, GuardedAtLeast, Machine, Period, Reads

METHOD = "phases"

# Writing more takes longer than the usual time limit.
_MOST_TERMS = 500_000
# Each remainder of a period under a count multiplies the solver's variables, and it stalls on more.
_MOST_PERIODIC_COUNTS = 2000


class Phased(NamedTuple):
    """A machine that this method takes, and the flip of each inner comparison that can have one."""

    machine: Machine
    kinds: Kinds
    flips: dict[int, Flip]


def as_phased(machine: Machine, one_way: dict[int, int]) -> Phased | None:
    inner = {index: machine.gates[index] for index in sorted(machine.inner_gates)}
    comparisons = {index: gate for index, gate in inner.items() if isinstance(gate, AtLeast)}
    kinds = Kinds(machine.tokens, lcm(*(gate.modulus for gate in inner.values() if isinstance(gate, Period))))
    if (
        any(isinstance(gate, Ago | Reads) for gate in machine.gates)
        or any(isinstance(gate, GuardedAtLeast) for gate in inner.values())
        or any(gate.sum not in one_way for gate in comparisons.values())
        or (kinds.modulus > 1 and kinds.size * (len(comparisons) + 1) > _MOST_PERIODIC_COUNTS)
        or len(comparisons) * len(machine.gates) * kinds.size > _MOST_TERMS
    ):
        return None
    flips: dict[int, Flip] = {
        index: (gate.sum, gate.bound)
        for index, gate in comparisons.items()
        if (gate.bound > 0) == (one_way[gate.sum] > 0)
    }
    return Phased(machine, kinds, flips)


def phases(phased: Phased, arithmetic: int, finding: Finding, budget: Budget) -> Engine:
    with open_solver(budget, arithmetic) as solver:
        marks = Marks(solver, *phased)
        yield from marks.write()
        yield from shorten(solver, marks, finding, METHOD)
        finding.exclude_shorter(METHOD)

"""The last resort: Z3's Spacer looks for an inductive invariant."""

from crasp.budget import Budget
from crasp.decide.finding import Engine, Finding
from crasp.decide.smt.horn import horn_clauses
from crasp.decide.smt.solver import open_solver
from crasp.machine.gates import Machine

METHOD = "spacer"


def spacer(machine: Machine, finding: Finding, budget: Budget) -> Engine:
    """Only proves emptiness: the other engines find words."""
    with open_solver(budget) as solver:
        # Z3 then checks its invariant against the clauses before it answers.
        solver.add("(reset)(set-option :fp.validate true)")
        if (yield from solver.check(horn_clauses(machine))):
            finding.exclude_all(METHOD)

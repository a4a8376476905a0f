"""The last resort: Z3's Spacer looks for an inductive invariant."""

from crasp.budget import Budget
from crasp.decide.finding import Engine, Finding
from crasp.decide.smt.horn import horn_clauses
from crasp.decide.smt.solver import open_solver
from crasp.machine.gates import Machine

METHOD = "spacer"

# Spacer proves far more with this. Only Z3 knows it, so the exported clauses leave it out.
GLOBAL_GUIDANCE = "(set-option :fp.spacer.global true)"


def spacer(machine: Machine, finding: Finding, budget: Budget) -> Engine:
    """Only proves emptiness: the other engines find words."""
    if machine.has_readers:
        return
    with open_solver(budget) as solver:
        # Z3 checks its invariant against the clauses before it answers.
        solver.add(f"(reset)(set-option :fp.validate true){GLOBAL_GUIDANCE}")
        if (yield from solver.check(horn_clauses(machine, budget))):
            finding.exclude_all(METHOD)

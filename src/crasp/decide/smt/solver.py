"""A conversation with Z3 in SMT-LIB, and a system's diagrams as terms in it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from crasp.budget import Budget, OutOfBudget
from crasp.decide.process import END, Process, Waiting, borrowed_z3
from crasp.decide.smt.terms import disjunction, number, times, total
from crasp.decide.system.diagrams import Diagram, Test
from crasp.decide.system.system import System

# Z3 reads its limits as 32-bit numbers, and Python converts no more than 4,300 digits.
_LARGEST_LIMIT = 1 << 30
_MOST_DIGITS = 4000

# Z3's two arithmetic solvers. The older is several times faster where the Boolean structure is the hard
# part, and the newer, with its cuts, where large coefficients are.
OLDER, NEWER = 2, 6


class Solver:
    """Commands are collected, and sent with the next question."""

    def __init__(self, process: Process, budget: Budget) -> None:
        self._process, self._budget, self._names = process, budget, count()
        # The search and a few solvers share the memory limit.
        megabytes = min(max(100, budget.memory // 4), _LARGEST_LIMIT)
        self._commands = [f"(set-option :memory_max_size {megabytes})"]

    def add(self, command: str) -> None:
        self._budget.check()
        self._commands.append(command)

    def _ask(self, command: str) -> Waiting[str]:
        # Windows has no process groups: there Z3's own limit ends it if we are killed outright.
        milliseconds = int(min(1000 * (self._budget.seconds_left + 1), _LARGEST_LIMIT))
        text = "\n".join([f"(set-option :timeout {milliseconds})", *self._commands, command])
        self._commands.clear()
        return self._process.exchange(f'{text}\n(echo "{END}")\n', self._budget)

    def check(self, command: str = "(check-sat)") -> Waiting[bool]:
        answer = (yield from self._ask(command)).rpartition("\n")[2]
        if answer not in ("sat", "unsat"):
            raise OutOfBudget("the solver gave up")
        return answer == "sat"

    def model(self, conditions: Sequence[str], names: Sequence[str]) -> Waiting[dict[str, int] | None]:
        """Values of Booleans and natural numbers, if there are any under these further conditions."""
        self.add(f"(push)(assert (and true {' '.join(conditions)}))")
        is_sat = yield from self.check()
        reply = (yield from self._ask(f"(get-value ({' '.join(names)}))")) if is_sat else ""
        self.add("(pop)")
        if not is_sat:
            return None
        if not (pairs := re.findall(r"\((\w+)\s+(\w+)\)", reply)):
            raise OutOfBudget("the solver gave no model")
        if any(len(value) > _MOST_DIGITS for _, value in pairs):
            raise OutOfBudget(f"the solver found a length of more than {_MOST_DIGITS:,} digits")
        return {name: int({"true": "1", "false": "0"}.get(value, value)) for name, value in pairs}

    def declare(self, sort: str) -> str:
        name = f"v{next(self._names)}"
        self.add(f"(declare-const {name} {sort})")
        return name

    def natural(self) -> str:
        name = self.declare("Int")
        self.require(f"(>= {name} 0)")
        return name

    def define(self, sort: str, term: str) -> str:
        if not term.startswith("("):
            return term
        name = self.declare(sort)
        self.require(f"(= {name} {term})")
        return name

    def require(self, condition: str, *, when: str = "true") -> None:
        self.add(f"(assert {condition if when == 'true' else f'(=> {when} {condition})'})")

    def one_of(self, choices: int, *, when: str = "true") -> list[str]:
        """Booleans of which exactly one holds if `when` does, and none otherwise."""
        flags = [self.declare("Bool") for _ in range(choices)]
        self.require(f"(= {when} {disjunction(flags)})")
        self.require(f"((_ at-most 1) {' '.join(flags)})")
        return flags


@contextmanager
def open_solver(budget: Budget, arithmetic: int = OLDER) -> Iterator[Solver]:
    with borrowed_z3(arithmetic) as process:
        yield Solver(process, budget)


class StateTerms:
    """The diagrams of a system as terms, in a state given by a term for each variable."""

    def __init__(self, solver: Solver, system: System, values: dict[int, str]) -> None:
        self._solver, self._values = solver, dict(values)
        self._terms: dict[tuple[Test, str | None], str] = {}
        for variable, wire in system.wires.items():
            parts = (self.multiple(part, "1" if factor is None else values[factor]) for part, factor in wire)
            self._values[variable] = solver.define("Int", total(parts))

    def truth(self, diagram: Diagram) -> str:
        return self._term(diagram, None)

    def multiple(self, diagram: Diagram, term: str) -> str:
        """The diagram's value times a term, which is linear because every leaf is a constant."""
        return self._term(diagram, term)

    def _term(self, diagram: Diagram, factor: str | None) -> str:
        if isinstance(diagram, int):
            return str(bool(diagram)).lower() if factor is None else times(diagram, factor)
        if (diagram, factor) not in self._terms:
            term, *others = (self._term(child, factor) for child in diagram.children)
            for cut, other in zip(diagram.cuts, others, strict=True):
                term = f"(ite (>= {self._values[diagram.variable]} {number(cut)}) {other} {term})"
            self._terms[diagram, factor] = self._solver.define("Bool" if factor is None else "Int", term)
        return self._terms[diagram, factor]

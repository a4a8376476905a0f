"""Declaring terms in a solver, and writing a system's diagrams as terms."""

from itertools import count

from crasp.decide.smt.solver import Solver
from crasp.decide.smt.terms import disjunction, number, times, total
from crasp.decide.system.diagrams import Diagram, Test
from crasp.decide.system.system import System


class Encoder:
    """Declares and defines terms in a solver."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._names = count()

    def declare(self, sort: str) -> str:
        name = f"v{next(self._names)}"
        self.solver.add(f"(declare-const {name} {sort})")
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
        self.solver.add(f"(assert {condition if when == 'true' else f'(=> {when} {condition})'})")

    def one_of(self, choices: int, *, when: str = "true") -> list[str]:
        """Booleans of which exactly one holds if `when` does, and none otherwise."""
        flags = [self.declare("Bool") for _ in range(choices)]
        self.require(f"(= {when} {disjunction(flags)})")
        self.require(f"((_ at-most 1) {' '.join(flags)})")
        return flags


class StateTerms:
    """The diagrams of a system as terms, in a state given by a term for each variable."""

    def __init__(self, encoder: Encoder, system: System, values: dict[int, str]) -> None:
        self._encoder, self._values = encoder, dict(values)
        self._terms: dict[tuple[Test, str | None], str] = {}
        for variable, wire in system.wires.items():
            parts = (self.multiple(part, "1" if factor is None else values[factor]) for part, factor in wire)
            self._values[variable] = encoder.define("Int", total(parts))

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
            self._terms[diagram, factor] = self._encoder.define("Bool" if factor is None else "Int", term)
        return self._terms[diagram, factor]

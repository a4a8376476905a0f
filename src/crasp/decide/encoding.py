"""Writing a machine's steps as linear integer arithmetic, and shortening the words that the solver finds."""

from collections.abc import Callable, Iterable
from itertools import count

from crasp.decide.finding import Finding
from crasp.decide.solver import Solver, Waiting
from crasp.logic.words import Word
from crasp.machine.gates import And, AtLeast, GuardedAtLeast, IsToken, Machine, Sum

# The SMT-LIB term of each gate at one position.
Terms = dict[int, str]


def number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def total(terms: Iterable[str]) -> str:
    return _joined("+", "0", terms)


def conjunction(terms: Iterable[str]) -> str:
    terms = list(terms)
    return "false" if "false" in terms else _joined("and", "true", terms)


def disjunction(terms: Iterable[str]) -> str:
    terms = list(terms)
    return "true" if "true" in terms else _joined("or", "false", terms)


def times(factor: int, term: str) -> str:
    if term.isdigit():
        return number(factor * int(term))
    return term if factor == 1 else f"(* {number(factor)} {term})"


def only_if(condition: str, term: str) -> str:
    return {"true": term, "false": "0"}.get(condition) or f"(ite {condition} {term} 0)"


def holds(literal: int, terms: Terms) -> str:
    term = terms[literal >> 1]
    return {"true": "false", "false": "true"}.get(term, f"(not {term})") if literal & 1 else term


def _joined(operator: str, neutral: str, terms: Iterable[str]) -> str:
    kept = [term for term in terms if term != neutral]
    return f"({operator} {' '.join(kept)})" if kept[1:] else kept[0] if kept else neutral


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

    def token(self, choices: int, *, present: str = "true") -> list[str]:
        """One Boolean for each token: exactly one holds if the position is present, and none otherwise."""
        flags = [self.declare("Bool") for _ in range(choices)]
        self.require(f"(= {present} {disjunction(flags)})")
        self.require(f"((_ at-most 1) {' '.join(flags)})")
        return flags

    def step(
        self, machine: Machine, token: list[str], before: Terms, given: Terms, present: str = "true"
    ) -> Terms:
        """Every gate at one position. `before` holds the earlier sums, and `given` the `ago` and `period` gates."""
        terms = dict(given)
        for index, gate in enumerate(machine.gates):
            match gate:
                case IsToken(mask):
                    terms[index] = disjunction(flag for code, flag in enumerate(token) if mask >> code & 1)
                case And(left, right):
                    terms[index] = self.define("Bool", conjunction([holds(left, terms), holds(right, terms)]))
                case Sum(steps):
                    added = (only_if(conjunction([present, holds(x, terms)]), number(w)) for w, x in steps)
                    terms[index] = self.define("Int", total([before[index], *added]))
                case AtLeast(source, bound, is_before):
                    terms[index] = f"(>= {(before if is_before else terms)[source]} {number(bound)})"
                case GuardedAtLeast(summands, bound):
                    parts = (
                        only_if(holds(guard, terms), times(weight, "1" if source is None else terms[source]))
                        for weight, guard, source in summands
                    )
                    terms[index] = self.define("Bool", f"(>= {total(parts)} {number(bound)})")
        return terms


def shorten(
    solver: Solver,
    length: str,
    read_word: Callable[[], Waiting[Word]],
    finding: Finding,
    method: str,
    *,
    is_complete: bool,
) -> Waiting[None]:
    """Finds a shortest word among the solver's models. With `is_complete` those cover all words."""
    excluded = 0
    bisects = False
    while not finding.proved:
        excluded = max(excluded, finding.none_up_to)
        limit = None if finding.word is None else finding.word.length - 1
        if limit is not None and limit <= excluded:
            return
        # A model is often the best one already, so every other question asks only for one token fewer.
        if limit is not None and bisects:
            limit = (excluded + 1 + limit) // 2
        solver.add("(push)" if limit is None else f"(push)(assert (<= {length} {limit}))")
        if (yield from solver.check()):
            finding.found((yield from read_word()), method)
            bisects = limit is not None and not bisects
        elif limit is None:
            if is_complete:
                finding.exclude_all(method)
            solver.add("(pop)")
            return
        else:
            excluded = limit
            if is_complete:
                finding.exclude_up_to(limit, method)
        solver.add("(pop)")

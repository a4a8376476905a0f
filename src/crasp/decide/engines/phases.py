"""A complete method for `plus` and depth 1, with constants in binary.

Call a comparison *inner* if some sum depends on it. If the sums of inner comparisons move one way only,
each flips at most once. A word is then a few stretches in which none flips, each followed by one token
that flips some or ends the word. Within a stretch every token has a fixed effect, so only its count matters.
"""

from collections import defaultdict
from itertools import product

from crasp.budget import Budget
from crasp.decide.finding import Engine, Finding
from crasp.decide.smt.shortening import Power, shorten
from crasp.decide.smt.solver import Solver, open_solver
from crasp.decide.smt.terms import (
    Terms,
    conjunction,
    disjunction,
    literal_term,
    negation,
    only_if,
    set_bits,
    sum_term,
    times,
    total,
    truth_term,
)
from crasp.machine.gates import Ago, And, AtLeast, GuardedAtLeast, IsToken, Machine, Period, Reads, Sum

METHOD = "phases"

# Writing more takes longer than the usual time limit.
_MOST_TERMS = 500_000


def count_stretches(machine: Machine, one_way: dict[int, int]) -> int | None:
    """How many stretches cover every word, or None if this method does not apply."""
    inner = [machine.gates[index] for index in machine.inner_gates]
    flips = {(gate.sum, gate.bound) for gate in inner if isinstance(gate, AtLeast)}
    if (
        any(isinstance(gate, Ago | Reads) for gate in machine.gates)
        or any(isinstance(gate, GuardedAtLeast | Period) for gate in inner)
        or any(source not in one_way for source, _ in flips)
        or len(flips) * len(machine.gates) * len(machine.tokens) > _MOST_TERMS
    ):
        return None
    return len(flips) + 1


def phases(machine: Machine, stretches: int, arithmetic: int, finding: Finding, budget: Budget) -> Engine:
    with open_solver(budget, arithmetic) as solver:
        inner = machine.inner_gates
        comparisons = [gate for index in sorted(inner) if isinstance(gate := machine.gates[index], AtLeast)]

        def flags(sums: Terms) -> list[str]:
            return [truth_term(gate, sums, sums) for gate in comparisons]

        def unchanged(before: Terms, after: Terms) -> str:
            return conjunction(
                f"(= {old} {new})" for old, new in zip(flags(before), flags(after), strict=True)
            )

        sums = {index: "0" for index, gate in enumerate(machine.gates) if isinstance(gate, Sum)}
        powers: list[Power] = []
        shape, lengths = [], []
        present = "true"
        for left in reversed(range(stretches)):
            yield False
            counts = [solver.natural() for _ in machine.tokens]
            solver.require(present, when=f"(> {total(counts)} 0)")
            rested = _after_stretch(solver, machine, inner, sums, counts, budget)
            solver.require(unchanged(sums, rested))
            token = solver.one_of(len(machine.tokens), when=present)
            lengths += counts
            sums = _after_token(solver, machine, token, total(lengths), rested, present)
            powers += [
                *(([(letter, "true")], count) for letter, count in zip(machine.tokens, counts, strict=True)),
                (list(zip(machine.tokens, token, strict=True)), "1"),
            ]
            shape += [*token, *(solver.define("Bool", flag) for flag in flags(sums))] if left else []
            lengths.append(only_if(present, "1"))
            # Stretches that a word does not need come last and are empty.
            goes_on = solver.declare("Bool") if left else "false"
            solver.require(f"(and {present} (not {unchanged(rested, sums)}))", when=goes_on)
            solver.require(disjunction([goes_on, literal_term(machine.output, sums)]), when=present)
            present = goes_on

        length = solver.define("Int", total(lengths))
        yield from shorten(solver, powers, length, shape, finding, METHOD)
        finding.exclude_shorter(METHOD)


def _after_stretch(
    solver: Solver, machine: Machine, inner: set[int], before: Terms, counts: list[str], budget: Budget
) -> Terms:
    """The sums after so many of each token, while every inner comparison keeps its value."""
    everything = (1 << len(counts)) - 1
    # For each literal, the set of tokens at which it has each term. Where it is false it has none.
    cases: dict[int, dict[str, int]] = {}
    sums = {}
    for index, gate in budget.paced(enumerate(machine.gates)):
        if isinstance(gate, Sum):
            added = (
                times(weight, only_if(term, counts[code]))
                for weight, literal in budget.paced(gate.steps)
                for term, mask in cases[literal].items()
                for code in set_bits(mask)
            )
            sums[index] = solver.define("Int", total([before[index], *added]))
        elif index in inner or index == 0:
            match gate:
                case IsToken(mask):
                    holds = {"true": mask}
                case AtLeast():
                    holds = {truth_term(gate, before, before): everything}
                case And(left, right):
                    holds = defaultdict(int)
                    for (x, first), (y, second) in product(cases[left].items(), cases[right].items()):
                        holds[conjunction([x, y])] |= first & second
            holds = {solver.define("Bool", term): mask for term, mask in holds.items() if mask}
            fails = {negation(term): mask for term, mask in holds.items() if term != "true"}
            cases[2 * index], cases[2 * index + 1] = (
                holds,
                {**fails, "true": everything - sum(holds.values())},
            )
    return sums


def _after_token(
    solver: Solver, machine: Machine, token: list[str], position: str, before: Terms, present: str
) -> Terms:
    """Every gate at one position, given the sums before it."""
    terms: Terms = {}
    for index, gate in enumerate(machine.gates):
        match gate:
            case IsToken(mask):
                terms[index] = disjunction(token[code] for code in set_bits(mask))
            case Sum():
                terms[index] = solver.define("Int", sum_term(gate, terms, before[index], when=present))
            case AtLeast():
                terms[index] = truth_term(gate, terms, before)
            case And() | GuardedAtLeast():
                terms[index] = solver.define("Bool", truth_term(gate, terms, before))
            case Period(modulus, remainder):
                terms[index] = f"(= (mod {position} {modulus}) {remainder})"
    return terms

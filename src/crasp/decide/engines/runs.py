"""Long witnesses in full C-RASP: a few powers of short blocks, with unknown exponents.

Along a power every variable moves in a straight line. So if the first and the last repeat are on the
same side of every cut that a token's effect reads, all repeats have the same effect.
"""

from itertools import pairwise
from typing import NamedTuple

from crasp.budget import Budget, OutOfBudget
from crasp.decide.finding import Engine, Finding
from crasp.decide.smt.shortening import shorten
from crasp.decide.smt.solver import Solver, StateTerms, open_solver
from crasp.decide.smt.terms import conjunction, disjunction, number, only_if, total
from crasp.decide.system.diagrams import Diagram
from crasp.decide.system.system import System
from crasp.logic.alphabet import Token, Tokens
from crasp.logic.words import Word

METHOD = "runs"

# A block and its repeats. The block holds the tokens whose Booleans are true.
Power = tuple[list[tuple[Token, str]], str]
# For each token, the cuts of each variable that its effects read.
Cuts = list[dict[int, set[int]]]

# Z3 seldom answers larger queries within a minute.
_MOST_TERMS = 20_000
# How many powers, and how many tokens in a block.
_SHAPES = [(2, 1), (4, 1), (2, 2), (8, 1), (4, 2), (16, 1), (3, 3), (3, 4), (8, 2), (32, 1), (4, 6), (64, 1)]


class _Powers(NamedTuple):
    powers: list[Power]
    length: str

    @property
    def numbers(self) -> list[str]:
        return [repeats for _, repeats in self.powers]

    @property
    def choices(self) -> list[str]:
        return [flag for block, _ in self.powers for _, flag in block]

    def word(self, model: dict[str, int]) -> Word:
        return Word.from_runs((tuple(x for x, y in block if model[y]), model[n]) for block, n in self.powers)


def runs(system: System, tokens: Tokens, finding: Finding, budget: Budget) -> Engine:
    amounts: list[list[Diagram]] = [[] for _ in tokens]
    for _, code, amount in system.effects:
        amounts[code].append(amount)
    cuts = []
    for parts in amounts:
        yield False
        if (read := system.cuts_read(parts)) is None:
            return
        cuts.append(read)
    # Shapes that the solver cannot finish wait for a later round with more time.
    shapes = [(powers, width) for powers, width in _SHAPES if powers * width * system.size <= _MOST_TERMS]
    seconds = 0.5
    while shapes and seconds <= 4 * budget.timeout + 1:
        for shape in list(shapes):
            share = budget.share(seconds)
            try:
                with open_solver(share) as solver:
                    yield from _try_shape(solver, system, cuts, tokens, *shape, finding)
                shapes.remove(shape)
            except OutOfBudget:
                yield False
        seconds *= 4


def _try_shape(
    solver: Solver, system: System, cuts: Cuts, tokens: Tokens, powers: int, width: int, finding: Finding
) -> Engine:
    values = dict.fromkeys(system.cuts, "0")
    blocks: list[Power] = []
    lengths = ["1"]
    for _ in range(powers):
        yield False
        repeats = solver.natural()
        present = [f"(> {repeats} 0)", *(solver.declare("Bool") for _ in range(width - 1))]
        for earlier, later in pairwise(present):
            solver.require(earlier, when=later)
        if blocks:
            solver.require(f"(> {blocks[-1][1]} 0)", when=present[0])
        block = [solver.one_of(len(tokens), when=flag) for flag in present]
        values = _after_power(solver, system, cuts, values, block, repeats)
        blocks.append(([pair for flags in block for pair in zip(tokens, flags, strict=True)], repeats))
        lengths += [only_if(flag, repeats) for flag in present]
    last = solver.one_of(len(tokens))
    state = StateTerms(solver, system, values)
    solver.require(
        disjunction(conjunction([x, state.truth(v)]) for x, v in zip(last, system.verdicts, strict=True))
    )
    blocks.append((list(zip(tokens, last, strict=True)), "1"))
    yield from shorten(solver, _Powers(blocks, solver.define("Int", total(lengths))), finding, METHOD)
    finding.exclude_shorter(METHOD, up_to=powers * width + 1)


def _after_power(
    solver: Solver, system: System, cuts: Cuts, start: dict[int, str], block: list[list[str]], repeats: str
) -> dict[int, str]:
    # The values before each token of the first repeat, and after it.
    first = [start]
    added: dict[int, list[str]] = {variable: [] for variable in start}
    for flags in block:
        state = StateTerms(solver, system, first[-1])
        step: dict[int, list[str]] = {variable: [] for variable in start}
        for variable, code, amount in system.effects:
            step[variable].append(only_if(flags[code], state.multiple(amount, "1")))
            added[variable].append(only_if(flags[code], state.multiple(amount, repeats)))
        first.append({v: solver.define("Int", total([first[-1][v], *step[v]])) for v in start})
    end = {variable: solver.define("Int", total([start[variable], *added[variable]])) for variable in start}
    for flags, values in zip(block, first, strict=False):
        for flag, read in zip(flags, cuts, strict=True):
            same_sides = (
                f"(= (>= {values[v]} {cut}) (>= (+ {values[v]} (- {end[v]} {first[-1][v]})) {cut}))"
                for v, points in read.items()
                for cut in map(number, sorted(points))
            )
            solver.require(conjunction(same_sides), when=flag)
    for variable, ceiling in system.ceilings.items():
        solver.require(f"(<= 0 {end[variable]} {number(ceiling)})")
    return end

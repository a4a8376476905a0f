"""`diophantine --solve` beside Z3, under one limit. Times are wall times, which include solver processes."""

import argparse
import time
from collections.abc import Iterator
from math import prod

import z3
from harness import print_table

import crasp
from crasp.syntax.equations import parse_equations

EQUATIONS = (
    "x*y = 91, x = y + 6",
    "x^2 - 2y^2 = 1, y = t + 1",
    "x^2 + y^2 = 25, x = y + 1",
    "2x = 2y + 1",
    "x^2 = 2",
    "x^2 + y^2 = z^2, x = s + 1, y = t + 1",
    "x^2 - 10y^2 = 1, y = t + 1",
    "x*y = 9991, x = s + 2, y = t + 2",
    "x^2 = 2y^2, y = t + 1",
)


def timed_check(solver: z3.Solver, timeout: float, answers: dict[str, str]) -> str:
    solver.set(timeout=int(1000 * timeout))
    start = time.perf_counter()
    answer = answers.get(str(solver.check()))
    return "unknown" if answer is None else f"{answer}, {time.perf_counter() - start:.2g} s"


def z3_on_equations(text: str, timeout: float) -> str:
    equations, solver = parse_equations([text]), z3.Solver()
    solver.add(*(z3.Int(name) >= 0 for name in equations.variables))
    for polynomial in equations.polynomials:
        terms = (
            factor * prod(z3.Int(name) for name, power in term for _ in range(power))
            for term, factor in polynomial.items()
        )
        solver.add(sum(terms) == 0)
    return timed_check(solver, timeout, {"sat": "solved", "unsat": "unsolvable"})


def spacer_on_program(program: crasp.Program, timeout: float) -> str:
    solver = z3.SolverFor("HORN")
    solver.set("fp.spacer.global", True)
    solver.from_string(crasp.convert(program, "smt2").text)
    return timed_check(solver, timeout, {"unsat": "solved", "sat": "unsolvable"})


def solving(timeout: float) -> Iterator[list[object]]:
    for text in EQUATIONS:
        start = time.perf_counter()
        result = crasp.diophantine(text, solve=True, timeout=timeout)
        seconds = time.perf_counter() - start
        yield [
            f"`{text}`",
            result.witness.length if result.witness else "",
            "unknown" if result.verdict == "unknown" else f"{result.verdict}, {seconds:.2g} s",
            spacer_on_program(result.program, timeout),
            z3_on_equations(text, timeout),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="each solver's limit for one equation")
    timeout = parser.parse_args().seconds
    print_table(
        f"Solving ({timeout:g} s each)",
        ["Equations", "Word length", "crasp", "Spacer on the program", "Z3 on the equations"],
        solving(timeout),
    )


if __name__ == "__main__":
    main()

"""Impostors from a regular target's automaton, whatever program it came as.

A *neighbour* differs from it far from the start. One transition leads elsewhere, as when the last of k blocks
leads back to the one before; or a chain of states is one longer, as when a counter may go one higher.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

from crasp.automata.mealy import Mealy
from crasp.automata.regular import Regular, minimal_table
from crasp.bounds.rivals import Rivals
from crasp.budget import Budget, OutOfBudget, Progress
from crasp.decide.questions import find_difference
from crasp.enumeration.classes import size_or_inf
from crasp.errors import LimitError, UnsupportedError
from crasp.learner.learning import equivalent_program
from crasp.logic.alphabet import closed_alphabet
from crasp.logic.measures import within
from crasp.logic.program import Program

# There are about as many neighbours as the square of this, and each takes a millisecond to place.
_MOST_TRANSITIONS = 100
# The automaton is small or infinite, and a construction for one so small is quick.
_SECONDS_A_STEP = 0.5


def try_neighbours(rivals: Rivals, sizes: list[int], budget: Budget, progress: Progress | None) -> None:
    """Finds programs for the neighbours that disagree latest, as far as those could raise a lower end."""
    tokens, rivals.source = rivals.tokens, "neighbour"
    codes = {None: 0} | {token: code for code, token in enumerate(tokens)}

    def language(table: Mealy) -> Regular:
        return Regular(table, codes, matches_empty=False, alphabet=closed_alphabet(tokens))

    with suppress(OutOfBudget, LimitError):
        table = minimal_table(Program(rivals.target), tokens, budget.share(_SECONDS_A_STEP))
        if not sizes or len(table) * table.width > _MOST_TRANSITIONS:
            return
        target, lengths = language(table), {}
        for changed in _changed(table):
            neighbour = changed.minimised(budget)
            if word := find_difference(target, language(neighbour), tokens, budget).word:
                lengths[neighbour] = word.length
        for done, neighbour in enumerate(sorted(lengths, key=lambda table: (-lengths[table], len(table)))):
            budget.check()
            if progress:
                progress("trying neighbours", done, len(lengths))
            room = max((size for size in sizes if rivals.lower_at(size) < lengths[neighbour]), default=0)
            if not room:
                return
            with suppress(OutOfBudget, LimitError, UnsupportedError):
                program: Program | None = language(neighbour).as_program(
                    tokens, budget.share(_SECONDS_A_STEP)
                )
                # The construction uses the least fragment, so no learner would do better than that.
                if not program or not within(program.measures.fragment, rivals.program_class.fragment):
                    continue
                if size_or_inf(program.output) > sizes[0]:
                    _offer(rivals, program, budget)
                    program_class = replace(rivals.program_class, size=None)
                    program = equivalent_program(
                        language(neighbour), tokens, program_class, budget.share(budget.seconds_left / 4)
                    )
                _offer(rivals, program, budget)


def _offer(rivals: Rivals, program: Program | None, budget: Budget) -> None:
    if program and rivals.admits(program.output):
        rivals.compare(rivals.target, program.output, budget)


def _changed(table: Mealy) -> Iterator[Mealy]:
    """A *move* is a transition's target and verdict."""
    rows = [list(zip(*row, strict=True)) for row in zip(table.targets, table.accepts, strict=True)]
    moves = dict.fromkeys(move for row in rows for move in row)
    for state, code in product(range(len(rows)), range(table.width)):
        for move in moves:
            yield _with_move(rows, state, code, move)
        # The new state is to `last` what `last` is to `state`.
        last, verdict = rows[state][code]
        if last != state:
            shift = {state: last, last: len(rows)}
            verdicts = {target: holds for row in rows for target, holds in row}
            extra = [(shift[to], verdicts[last]) if to in shift else (to, holds) for to, holds in rows[last]]
            yield _with_move([*rows, extra], last, code, (len(rows), verdict))


def _with_move(rows: list[list[tuple[int, bool]]], state: int, code: int, move: tuple[int, bool]) -> Mealy:
    rows = [
        [*row[:code], move, *row[code + 1 :]] if place == state else row for place, row in enumerate(rows)
    ]
    return Mealy(
        [tuple(to for to, _ in row) for row in rows], [tuple(holds for _, holds in row) for row in rows]
    )

"""Random automata, and a check that the two searches of `define --positions` never both succeed."""

import crasp
from crasp.automata.definability import split
from crasp.automata.mealy import Mealy
from crasp.automata.positions.actions import Actions
from crasp.automata.positions.pieces import stall_of_pieces
from crasp.automata.positions.sights import cheapest_sight, window_alone
from crasp.automata.regular import Regular
from crasp.budget import Budget


def random_automaton(rng, most_states=12):
    """A minimal table: with arrows anywhere, with many into a dead state, or with short steps."""
    dead, width = rng.randint(2, most_states - 1), rng.choice([2, 2, 3])
    target = rng.choice(
        [
            lambda state: rng.randrange(dead),
            lambda state: rng.choice([dead, rng.randrange(dead), rng.randrange(dead)]),
            lambda state: rng.choice(
                [dead, state, state + 1, state + 1, max(0, state - 1), rng.randrange(dead)]
            ),
        ]
    )
    rows = [*(tuple(target(state) for _ in range(width)) for state in range(dead)), (dead,) * width]
    accepting = [*(rng.random() < 0.4 for _ in range(dead)), False]
    return Mealy(rows, [tuple(accepting[state] for state in row) for row in rows]).minimised(Budget())


def as_language(table):
    tokens = tuple("abc"[: table.width])
    codes = {None: 0, **{token: code for code, token in enumerate(tokens)}}
    return Regular(table, codes, matches_empty=False, alphabet=tokens)


def has_both_answers(table, steps):
    """Gives each search so many steps on each component, also where another has already succeeded."""

    def succeeds(search):
        spent = 0
        try:
            while spent < steps:
                spent += next(search)
        except StopIteration as end:
            return end.value is not None
        return False

    for states in table.components():
        if len(states) > 1:
            actions, budget = Actions(table, states), Budget()
            if succeeds(stall_of_pieces(actions, bool, budget)) and (
                split(table, states, budget).is_split
                or succeeds(window_alone(actions))
                or succeeds(cheapest_sight(actions, budget))
            ):
                return True
    return False


def random_regular_program(rng):
    """An extended program over a and b that keeps its sums in bounds, so its states are finitely many."""
    pool = [crasp.token("a"), crasp.ago("a", rng.randint(1, 3)), crasp.period(rng.randint(2, 3), 1)]

    def condition():
        x, y = (rng.choice([part, ~part]) for part in rng.sample(pool, 2))
        return rng.choice([x, x & y, x & y, x | y])

    bounds = []
    for _ in range(rng.randint(0, 2)):
        level = crasp.count(condition()) - rng.randint(1, 2) * crasp.count(condition())
        bounds.append(crasp.historically((level >= -rng.randint(1, 2)) & (level <= rng.randint(1, 2))))
        pool += [
            level == rng.randint(-1, 1),
            rng.choice([crasp.previously(condition()), crasp.ago(condition(), 1)]),
        ]
    return crasp.Program(crasp.all_of([*bounds, rng.choice([condition(), crasp.historically(condition())])]))

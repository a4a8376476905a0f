import random
from collections import Counter

import crasp
from crasp.automata.building.proof import Prover, agree
from crasp.automata.mealy import OUTSIDE, Mealy, explore
from crasp.budget import Budget
from crasp.decide.system.states import reader_of
from crasp.machine.lowering import lower

import naive
from random_programs import random_program

TOKENS = ("a", "b")


def proves_equal(machine, table, budget):
    return Prover(table, [[0], [1]], budget).proves(machine, [machine.output])


def random_targets(rng):
    """Mostly forwards, so that much is known at each state."""
    size = rng.randint(1, 7)
    steps = [-1, 0, 1, 1, 1, 2]
    return [tuple(min(max(state + rng.choice(steps), 0), size) for _ in TOKENS) for state in range(size + 1)]


def test_whatever_happens_is_called_possible():
    rng, decided = random.Random(0), 0
    for _ in range(400):
        program, targets = (
            random_program(rng, rng.choice(["tl", "plus", "full", "extended", "extended"])),
            random_targets(rng),
        )
        machine, table = lower(program, TOKENS), Mealy(targets, [(False, False)] * len(targets))
        possible = Prover(table, [[0], [1]], Budget()).possibilities(machine)
        decided += possible[machine.output] != possible[machine.output ^ 1]
        for _ in range(12):
            word, state = rng.choices(TOKENS, k=9), 0
            for code, verdict in zip(map(TOKENS.index, word), naive.values(program, word), strict=True):
                assert possible[machine.output ^ (not verdict)] >> 2 * state + code & 1, (program, targets)
                state = targets[state][code]
    assert decided > 200


def test_no_table_with_a_wrong_verdict_is_proved():
    rng, proofs = random.Random(1), Counter()
    for _ in range(150):
        program = random_program(rng, "plus")
        try:
            table = explore(reader_of(program, TOKENS), 2, Budget(), 40)
        except crasp.LimitError:
            continue
        for machine in (
            lower(program, TOKENS),
            lower(crasp.define(program, alphabet=TOKENS).program, TOKENS),
        ):
            proofs[proves_equal(machine, table, Budget())] += 1
            accepts, state = list(table.accepts), rng.randrange(len(table))
            accepts[state] = accepts[state][0], not accepts[state][1]
            assert not proves_equal(machine, Mealy(table.targets, accepts), Budget())
    assert proofs[True] > 150


def test_tokens_that_only_the_machine_tells_apart():
    machine = lower(crasp.parse('"a"'), TOKENS)
    assert not Prover(Mealy([(0,)], [(True,)]), [[0, 1]], Budget()).proves(machine, [machine.output])


def test_tables_need_agree_only_inside_the_domain():
    original = Mealy([(1,), (0,)], [(1,), (OUTSIDE,)])
    assert agree(Mealy([(0,)], [(1,)]), original)
    assert not agree(Mealy([(0,)], [(2,)]), original)
    assert not agree(original, Mealy([(0,)], [(1,)]))

"""Compressed words: right verdicts, in a number of steps that does not follow their length."""

import random

import pytest

import crasp
from crasp.budget import Budget, OutOfBudget
from crasp.logic.alphabet import joint_tokens
from crasp.machine import evaluate
from crasp.machine.lowering import lower
from crasp.machine.powers import skip_through
from crasp.machine.stepping import Stepper

import naive
from random_programs import random_program

HUGE = 10**18
GUARDED = " + ".join(f'({k} * #"a" if #"b" > {9 * k} else {k} - #"b")' for k in range(1, 13))
# Two long periods whose counts keep overtaking each other, with no short common period.
IRREGULAR = "1000003 * #period(1000003, 0) >= 999983 * #period(999983, 5) + 7"


def check_against_stepping(program, rng):
    tokens = joint_tokens(program)
    machine = lower(program, tokens)
    skipping, stepping = Stepper(machine), Stepper(machine)
    for _ in range(3):
        block, repeats = rng.choices(range(len(tokens)), k=rng.randint(1, 3)), rng.randint(1, 150)
        read = skip_through(skipping, block, repeats, rng.choice([3, 1000]), None)
        for code in block * read:
            stepping.step(code)
        assert skipping.memory == stepping.memory


@pytest.mark.parametrize("batch", range(5))
def test_skipping_leaves_the_memory_that_stepping_does(batch):
    for seed in range(100 * batch, 100 * batch + 100):
        rng = random.Random(seed)
        check_against_stepping(random_program(rng, lines=6, constants=rng.choice([4, 40, 200])), rng)


def test_skipping_with_long_delays_and_periods():
    for seed in range(300):
        rng = random.Random(seed)
        pool = [crasp.token("a"), *(crasp.period(m, rng.randrange(m)) for m in rng.sample(range(2, 25), 2))]
        for _ in range(3):
            total = rng.randint(1, 9) * crasp.count(rng.choice(pool)) - crasp.count(
                pool[-1] | rng.choice(pool)
            )
            pool.append(crasp.ago(total >= rng.randint(-20, 20), rng.choice([0, 3, 70])))
        check_against_stepping(crasp.Program(crasp.count(pool[-1]) + crasp.count(pool[-2]) > 50), rng)


@pytest.mark.parametrize("seed", range(10))
def test_skipping_with_guarded_comparisons(seed):
    rng = random.Random(seed)
    check_against_stepping(crasp.parse(f"#({GUARDED} >= {rng.randint(-500, 3000)}) > 5"), rng)


@pytest.fixture
def steps(monkeypatch):
    taken, step = [], Stepper.step
    monkeypatch.setattr(Stepper, "step", lambda self, code: taken.append(code) or step(self, code))
    return taken


@pytest.mark.parametrize(
    ("term", "word", "value"),
    [
        ('#"a"', f"a^{HUGE}", HUGE),
        ('#(#"a" > #"b")', f"(a b)^{HUGE}", HUGE),
        ('#(#"a" > #"b")', f"b^{HUGE} (a a b)^{2 * HUGE}", 3 * HUGE + 1),
        (f'#(#"a" >= {10**39})', f"a^{10**40}", 9 * 10**39 + 1),
        ('#ago("a", 100000)', f"(a b)^{HUGE}", HUGE - 50_000),
        (f'#ago(#"a" > {HUGE}, 99999)', f"a^{2 * HUGE}", HUGE - 99_999),
        ('#(period(3, 0) && "a")', f"(a b)^{3 * HUGE}", HUGE),
        (f"#period({10**9}, 5)", f"a^{HUGE}", 10**9),
        (f"#(period({10**9}, 5) && period(7, 0))", f"a^{7 * HUGE}", 10**9),
        ("#period(1000003, 0) if !period(999983, 5) else 0", f"a^{1000003 * 999983 * HUGE}", 999983 * HUGE),
        ("#(3 * #period(3, 0) > #true)", f"a^{3 * HUGE}", 2 * HUGE),
    ],
)
def test_huge_words_take_few_steps(steps, term, word, value):
    assert crasp.run(f"({term}) == {value}", word, alphabet="ab")
    assert not crasp.run(f"({term}) > {value}", word, alphabet="ab")
    assert len(steps) < 1000


def test_random_compressed_words():
    for seed in range(200):
        rng = random.Random(seed)
        program = random_program(rng, constants=60)
        tokens = joint_tokens(program)
        runs = [
            (tuple(rng.choices(tokens, k=rng.randint(1, 3))), rng.choice([1, 2, 9, 70])) for _ in range(5)
        ]
        word = crasp.Word(tuple(runs))
        expected = naive.values(program, word)
        assert crasp.run(program, str(word)) == expected[-1], seed
        assert crasp.run(program, word, positions=True) == expected, seed


def test_a_regex_is_skipped_through_by_its_cycle(steps):
    assert crasp.run("re:b(aaaaaaa)*", [f"b a^{7 * HUGE}", f"b a^{7 * HUGE + 3}"]) == [True, False]
    assert len(steps) < 100


def test_many_changes_in_a_row_are_read_in_bulk(steps):
    formula = crasp.token("a")
    for _ in range(1000):
        formula = crasp.count(formula) >= 2
    assert crasp.run(crasp.count(formula) == HUGE - 1000, f"a^{HUGE}")
    assert len(steps) < 200


def test_an_irregular_power_is_spelled_out_or_refused(monkeypatch):
    monkeypatch.setattr(evaluate, "MAX_POWER_STEPS", 100)
    monkeypatch.setattr(evaluate, "_STEPPED_WORK", 100)
    program = crasp.parse("#(period(1009, 0) && !period(1013, 0)) == 1012")
    assert crasp.run(program, f"a^{1009 * 1013}")
    with pytest.raises(crasp.LimitError, match="no pattern to skip"):
        crasp.run(IRREGULAR, f"a^{HUGE}")


def test_a_budget_stops_evaluation():
    machine = lower(crasp.parse(IRREGULAR), (None,))
    with pytest.raises(OutOfBudget):
        evaluate.accepts(machine, crasp.Word((((None,), HUGE),)), Budget(timeout=0.001))

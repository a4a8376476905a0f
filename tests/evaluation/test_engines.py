"""Every engine gives the naive evaluator's verdicts."""

import random
from collections import Counter
from functools import reduce

import numpy as np
import pytest

import crasp
from crasp.logic.alphabet import joint_tokens
from crasp.logic.formula import RELATIONS
from crasp.machine import bulk
from crasp.machine.columns import Columns
from crasp.machine.evaluate import accepts, verdicts
from crasp.machine.gates import GuardedAtLeast
from crasp.machine.kernel import compile_kernel
from crasp.machine.lowering import lower
from crasp.machine.stepping import Stepper

import naive
from random_programs import random_program, random_word

# Too many conditionals to split into cases.
GUARDED = " + ".join(f'({k} * #"a" if #"b" > {k} else {k} - #"b")' for k in range(1, 13)) + " >= 90"
EXTREMES = [
    GUARDED,
    f'{10**39} * #"a" - {10**39 + 1} * #"b" >= {-(10**39)}',
    f'#"a" < {10**40} && #"b" - #"a" > {-(10**40)}',
    '1000 * #"a" - 999 * #"b" >= 30',
    '2 * #"a" - #"b" >= 100',
    '#"b" - 2 * #"a" >= -128',
    '#"a" >= 128',
    'ago("a", 60) && !ago("b", 59)',
    'ago("a", 61) || ago("b", 200)',
    f"period(64, 63) || period(65, 64) || period(100, 0) || period({10**40}, 7)",
    f"period({2**59}, 70)",
    "true",
    "false",
]


def lowered(program):
    tokens = joint_tokens(program)
    return lower(program, tokens), tokens


def joined(rows):
    return [item for row in rows for item in row]


def codes_of(word, tokens, dtype=np.uint8):
    return np.array([tokens.index(token) for token in word], dtype)


def test_narrow_arrays_meet_wide_constants():
    """NumPy before 2.2.2 crashes if a strided array is compared with an integer outside its type."""
    tokens = [f"t{code}" for code in range(300)]
    codes = np.zeros((4, 6, 2), np.uint8)[:, ::2, 0]
    program = '#"t0" < 1000 && #"t0" - #"t1" > -1000 && !"t298"'
    assert crasp.run(program, codes, positions=True, alphabet=tokens).all()


def test_2000_random_programs_stepped_and_in_columns():
    for seed in range(2000):
        rng = random.Random(seed)
        program = random_program(rng)
        machine, tokens = lowered(program)
        word = random_word(rng, tokens, rng.randint(1, 20))
        expected, codes, stepper = naive.values(program, word), codes_of(word, tokens), Stepper(machine)
        assert [stepper.step(code) for code in codes.tolist()] == expected, seed
        assert Columns(machine).verdicts(codes[None])[0].tolist() == expected, seed
        assert accepts(machine, crasp.Word.of(word)) == expected[-1], seed


def test_nested_extremes_agree_with_the_definition():
    def term(rng, depth):
        if not depth or rng.random() < 0.2:
            return rng.choice(
                [crasp.count("a"), crasp.count("b"), crasp.count(True) - 3, crasp.where("a", 1, 4)]
            )
        left, right = term(rng, depth - 1), term(rng, depth - 1)
        chosen = crasp.where(left.compare(rng.choice([*RELATIONS]), right), left, right)
        return rng.choice([1, 1, -1, 2]) * chosen + rng.choice([0, 1, left])

    for seed in range(300):
        rng = random.Random(seed)
        program = crasp.Program(term(rng, 3).compare(rng.choice([*RELATIONS]), term(rng, 2)), alphabet="ab")
        word = random_word(rng, "ab", 20)
        assert crasp.run(program, [word], positions=True) == [naive.values(program, word)], seed


def test_a_chain_of_max_lowers_to_plain_comparisons():
    first, *others = (crasp.count(f"t{n}") for n in range(100))
    chained, _ = lowered(crasp.Program(first > reduce(crasp.maximum, others)))
    plain, _ = lowered(crasp.Program(crasp.all_of(first > other for other in others)))
    assert Counter(map(type, chained.gates)) == Counter(map(type, plain.gates))


def check_handing_over(program, rng):
    """The engines take turns on one word, so they must agree on the memory too."""
    machine, tokens = lowered(program)
    dtype = rng.choice([np.uint8, np.uint16, np.uint32, np.uint64])
    kernel, stepper = compile_kernel(machine, dtype().itemsize), Stepper(machine)
    engines = [
        lambda codes: [stepper.step(code) for code in codes.tolist()],
        lambda codes: Columns(machine).verdicts(codes[None], stepper.memory)[0].tolist(),
    ]
    parts = [random_word(rng, tokens, rng.choice([1, 5, 63, 64, 65, 130])) for _ in range(9)]
    if kernel:
        engines.append(lambda codes: kernel(codes, [0], [len(codes)], True, stepper.memory)[0].tolist())
        codes, ends = codes_of(joined(parts), tokens, dtype), np.cumsum([len(part) for part in parts])
        assert kernel(codes, [0, *ends[:-1]], ends, False, None)[0].tolist() == [
            naive.accepts(program, p) for p in parts
        ]
    found = [engines[turn % len(engines)](codes_of(part, tokens, dtype)) for turn, part in enumerate(parts)]
    assert joined(found) == naive.values(program, joined(parts))


@pytest.mark.parametrize("seed", range(150))
def test_engines_take_turns_on_random_programs(seed):
    rng = random.Random(seed)
    check_handing_over(random_program(rng, letters="abc", constants=rng.choice([4, 200])), rng)


@pytest.mark.parametrize("text", EXTREMES)
def test_extreme_constants_do_not_overflow(text):
    program = crasp.parse(f'alphabet "a" "b"\n{text}')
    for seed in range(4):
        check_handing_over(program, random.Random(seed))
    machine, _ = lowered(program)
    rows = [["a"] * 300, ["b"] * 300]
    assert verdicts(machine, np.array([[0] * 300, [1] * 300])).tolist() == [
        naive.values(program, r) for r in rows
    ]


def test_the_guarded_case_is_guarded():
    assert any(isinstance(gate, GuardedAtLeast) for gate in lowered(crasp.parse(GUARDED))[0].gates)


@pytest.fixture(params=["columns", "kernel"])
def engine_for(request, monkeypatch):
    """A `Bulk` that is held to one engine and cuts its work into small calls."""
    monkeypatch.setattr(bulk, "_TOKENS_WORTH_COMPILING", 0 if request.param == "kernel" else 10**18)

    def make(machine):
        engine = bulk.Bulk(machine)
        engine._tokens_per_call = engine._columns.tokens_at_once = 100
        return engine

    return make


@pytest.mark.parametrize("seed", range(15))
def test_batches_of_every_shape(engine_for, seed):
    rng = random.Random(seed)
    program = random_program(rng)
    machine, tokens = lowered(program)
    engine = engine_for(machine)
    for length in (1, 30, 250):
        words = [random_word(rng, tokens, length) for _ in range(7)]
        table = np.asfortranarray([codes_of(word, tokens, np.int32) for word in words])
        assert engine.rows(table, every=True).tolist() == [naive.values(program, word) for word in words]
        assert engine.rows(table).tolist() == [naive.accepts(program, word) for word in words]
    words = [random_word(rng, tokens, rng.randint(1, 150)) for _ in range(12)]
    codes, lengths = codes_of(joined(words), tokens, np.int32), list(map(len, words))
    assert engine.ragged(codes, lengths).tolist() == [naive.accepts(program, word) for word in words]
    assert engine.ragged(codes, lengths, every=True).tolist() == joined(
        naive.values(program, w) for w in words
    )
    table = np.array(
        [[*codes_of(word, tokens, np.int32), *[-1] * (150 - len(word))] for word in words], np.int32
    )
    assert engine.padded(table, lengths).tolist() == [naive.accepts(program, word) for word in words]
    assert engine.padded(table, lengths, every=True).tolist() == [
        naive.values(program, word) + [False] * (150 - len(word)) for word in words
    ]


@pytest.mark.parametrize("dtype", ["int8", "int64", ">i2"])
@pytest.mark.parametrize("code", [-1, 2])
def test_a_code_outside_the_alphabet_is_an_error(engine_for, dtype, code):
    table = np.zeros((3, 70), dtype)
    table[2, 69] = code
    with pytest.raises(crasp.InputError, match="outside 0 to 1"):
        engine_for(lowered(crasp.load("example:dyck"))[0]).rows(table)


def test_a_large_alphabet(engine_for):
    tokens = [f"t{code}" for code in range(400)]
    formula = crasp.count(crasp.any_of(tokens[::7])) > crasp.count(crasp.any_of(tokens[250:300]))
    program, word = crasp.Program(formula, alphabet=tokens), random_word(random.Random(0), tokens, 90)
    engine = engine_for(lowered(program)[0])
    assert engine.rows(codes_of(word, tokens, np.int16)[None], every=True)[0].tolist() == naive.values(
        program, word
    )
    assert engine.rows(np.array([[252, 255, 0]], np.uint8), every=True).tolist() == [[False] * 3]
    assert crasp.run(program, " ".join(word), positions=True) == naive.values(program, word)

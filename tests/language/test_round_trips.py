"""Printing and pickling give the same program back, at any size."""

import pickle
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crasp
from crasp import count, token

from random_programs import random_program
from support import EXAMPLES, REAL, needs_real


def check(program):
    assert crasp.parse(str(program)) == program
    copy = pickle.loads(pickle.dumps(program))
    assert copy == program
    assert [(line.name, id(line.node)) for line in copy.lines] == [
        (line.name, id(line.node)) for line in program.lines
    ]


def test_random_programs():
    for seed in range(500):
        program = random_program(random.Random(seed), lines=6)
        check(program)
        check(crasp.Program(program.output))


def random_term(rng, depth):
    if not depth:
        return rng.choice([count("a"), count(~token("b")), count(True), 0 * count("a") + rng.randint(-2, 2)])
    t, u, k = random_term(rng, depth - 1), random_term(rng, rng.randrange(depth)), rng.randint(-2, 2)
    choices = [t + u, u - t, k - t, t - k, -t, k * t, crasp.minimum(t, k), crasp.maximum(t, u)]
    return rng.choice([*choices, crasp.where(u != k, t, k), count(~(t < u)), count((t < u) & (u <= k))])


def test_nested_arithmetic():
    rng = random.Random(0)
    for _ in range(500):
        check(crasp.Program(random_term(rng, 4) < rng.randint(-1, 1)))


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.text(max_size=5) | st.sampled_from(['"', "\\", "\\'", "//", "\nALPHABET: a", "if", "true", "²", "٣"])
)
def test_any_token_and_any_name(text):
    check(crasp.Program(count(text) > 1, alphabet=[text], lines={text: count(text)}))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_keep_their_names(path):
    program = crasp.load(path)
    check(program)
    assert {line.name for line in program.lines} == {line.name for line in crasp.parse(str(program)).lines}


@needs_real
def test_real_programs():
    for path in (REAL / "programs").iterdir():
        if path.stem != "syntax":
            check(crasp.load(path))


@pytest.mark.parametrize(
    ("text", "depth"),
    [
        ("previously(" * 2000 + '"a"' + ")" * 2000, 2000),
        ("!" * 2000 + '"a"', 0),
        (" -> ".join(['"a"'] * 2000), 0),
        (" + ".join(f'#"t{n}"' for n in range(2000)) + " > 1", 1),
        ('x = "a"\n' + "x = #x >= 2 || x\n" * 3000, 3000),
        ("ALPHABET: a\nOut = R0\n" + "".join(f"R{n} = !R{n + 1}\n" for n in range(2000)) + "R2000 = a", 0),
        (f'#"a" >= {10**39 + 1}', 1),
    ],
    ids=["calls", "negations", "implications", "sum", "lines", "rules", "constant"],
)
def test_large_programs(text, depth):
    program = crasp.parse(text)
    check(program)
    assert program.measures.depth == depth


def test_sharing_keeps_the_text_short():
    formula = token("a")
    for _ in range(200):
        formula = crasp.previously(formula) & ~formula
    assert len(str(formula)) < 10_000
    check(crasp.Program(formula))

import random

import pytest

import crasp
from crasp.logic.alphabet import joint_tokens
from crasp.logic.formula import RELATIONS
from crasp.logic.measures import measure, within
from crasp.logic.simplify import simplify

import naive
from random_programs import random_program, random_word


def tidy(text):
    program = crasp.parse(text)
    return str(simplify(program.output, joint_tokens(program)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('!!"a" && true', '"a"'),
        ('"a" && #"a" > 2 && "b"', "false"),
        ('alphabet "a" "b" "c"; "a" || "b"', '!"c"'),
        ('alphabet "a" "b"; #("a" || "b") >= 1', "true"),
        ('!"a" || !"b"', "true"),
        ('p = previously("a"); p && (p || #"b" > 1) && p', 'previously("a")'),
        ('p = previously("a"); p || !p && #"b" > 1', 'previously("a") || #"b" > 1'),
        ('#"a" >= 0 && #false < 1 && 2 * #"a" != 3', "true"),
        ('#"a" >= 3 && 2 * #"a" > 9', '2 * #"a" > 9'),
        ('#"a" < #"b" || #"a" >= #"b"', "true"),
        ('!(#"a" >= 3)', '#"a" < 3'),
        ('#"a" + #false >= 3', '#"a" >= 3'),
        ('0 <= #"a" - #"b" <= 4', '0 <= #"a" - #"b" <= 4'),
        ('(#"a" if "a" || !"a" else 1) > 2', '#"a" > 2'),
    ],
)
def test_tidies(text, expected):
    assert tidy(text) == expected


def random_mix(rng):
    """Connectives over few sums and tokens, so that the rules have much to do."""
    a, b = crasp.count("a"), crasp.count("b")
    pool = [*map(crasp.token, "abc"), crasp.previously("c")]
    for _ in range(4):
        total = rng.choice([a, a - b, 2 * b - 2 * a, -3 * a, a + crasp.count(True)])
        pool.append(total.compare(rng.choice([*RELATIONS, "!="]), rng.randint(-3, 3)))
    for _ in range(6):
        parts = [~part if rng.random() < 0.3 else part for part in rng.choices(pool, k=rng.randint(2, 3))]
        pool.append(rng.choice([crasp.all_of, crasp.any_of])(parts))
    return crasp.Program(pool[-1], alphabet=rng.choice(["abc", None]))


def test_simplify_keeps_every_verdict_and_the_fragment():
    rng = random.Random(0)
    for number in range(900):
        program = random_mix(rng) if number % 3 else random_program(rng, rng.choice(["plus", "extended"]))
        tokens = joint_tokens(program)
        tidied = simplify(program.output, tokens)
        for _ in range(5):
            word = random_word(rng, tokens, 9)
            assert naive.values(tidied, word) == naive.values(program, word), program
        assert measure(tidied).depth <= program.measures.depth
        assert within(measure(tidied).fragment, program.measures.fragment)


def test_deep_and_wide_formulas():
    deep = crasp.token("a")
    for _ in range(3000):
        deep = crasp.previously(deep & True)
    assert measure(simplify(deep, ("a", None))).size == 3001
    wide = crasp.all_of(crasp.count("a") >= bound for bound in range(3000))
    assert str(simplify(wide, ("a", None))) == '#"a" >= 2999'

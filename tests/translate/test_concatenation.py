import random
from itertools import pairwise

import pytest

import crasp
from crasp import all_of, concatenate, count, historically, token
from crasp.logic.formula import Op, rewrite

import naive
from random_programs import random_program


def test_accepts_exactly_the_joined_words():
    rng = random.Random(0)
    candidates = (random_program(rng, "full", lines=3, closed=True) for _ in range(200))
    regulated = [program for program in candidates if program.measures.regulated]
    for _ in range(25):
        parts = rng.sample(regulated, rng.randint(1, 3))
        joined = concatenate(*parts)
        assert joined.measures.depth <= 1 + max(part.measures.depth for part in parts)
        for _ in range(30):
            blocks = ["".join(rng.choices("ab", k=rng.randint(1, 4))) for _ in parts]
            assert naive.accepts(joined, "$".join(blocks)) == all(map(naive.accepts, parts, blocks))
            assert not naive.accepts(joined, "$".join([*blocks, "a"]))


def test_an_empty_block_has_all_counts_zero():
    joined = concatenate('#"a" == 0', '#"a" == 1', 'historically("b")', separator="|")
    assert crasp.run(joined, ["|a|", "b|a|bb", "||", "|a|a"]) == [True, True, False, False]


def guarded(formula, guard):
    """Each count and `historically` with `guard` put in front of its operand, as the paper prints it."""

    def rule(node):
        return node.with_args([guard & node.args[0]]) if node.op in (Op.COUNT, Op.HISTORICALLY) else node

    return rewrite([formula], rule)[formula]


def blocks_as_printed(formulas, separators):
    parts = [guarded(formula, count("$") == place) for place, formula in enumerate(formulas)]
    return all_of(parts) & (count("$") == separators)


def test_n_separators_would_leave_the_last_block_free():
    formulas = [count("x") == 0, count("x") == 1]
    ties = count(token("x") & (count("$") == 1)) == count(token("x") & (count("$") == 2))
    assert naive.accepts(blocks_as_printed(formulas, 2) & ties, "$x$x")
    assert crasp.run(concatenate(*formulas), ["$x$x", "$x"]) == [False, True]
    assert crasp.diophantine("x = 0, x = 1", solve=True).verdict == "unsolvable"


def ties(name, blocks):
    counts = [count(token(name) & (count("$") == place)) for place in range(blocks)]
    return all_of(left == right for left, right in pairwise(counts))


def only(name, value):
    return (count(name) == value) & (count("xy".replace(name, "")) == 0)


def test_a_disjunction_over_variables_would_accept_a_contradiction():
    blocks = concatenate(only("x", 0), only("x", 1), only("y", 0)).output
    assert naive.accepts(blocks & (ties("x", 3) | ties("y", 3)), "$x$")
    assert crasp.diophantine("x = 0, x = 1, y = 0", solve=True).verdict == "unsolvable"


def test_tying_blocks_that_lack_the_variable_would_lose_a_solution():
    blocks = concatenate(only("x", 1), only("y", 1)).output
    assert naive.shortest_length(blocks, "xy$", 5) == 3
    assert naive.shortest_length(blocks & ties("x", 2) & ties("y", 2), "xy$", 5) is None
    assert crasp.diophantine("x = 1, y = 1", solve=True).solution == {"x": 1, "y": 1}


def test_the_separator_is_not_counted_in_the_next_block():
    one_token = count(True) == 1
    assert naive.accepts(blocks_as_printed([one_token, one_token], 1), "a$")
    assert crasp.run(concatenate(one_token, one_token), ["a$", "a$a"]) == [False, True]


def test_temporal_operators_are_expanded_before_guarding():
    starts_with_a = historically(count("a") >= 1)
    assert not naive.accepts(blocks_as_printed([starts_with_a, starts_with_a], 1), "a$a")
    assert crasp.run(concatenate(starts_with_a, starts_with_a), ["a$a", "a$ba"]) == [True, False]


@pytest.mark.parametrize(
    ("sources", "error", "cause"),
    [
        ([], crasp.InputError, "at least one"),
        (['#"$" > 1'], crasp.InputError, "separator"),
        (['#"a" > 1', '"a"'], crasp.UnsupportedError, "program 2"),
        (['previously("a")'], crasp.UnsupportedError, "regulated"),
        (['#ago("a", 1) > 0'], crasp.UnsupportedError, "ago"),
    ],
)
def test_refusals(sources, error, cause):
    with pytest.raises(error, match=cause):
        concatenate(*sources)

import random

import pytest

import crasp
from crasp.logic.alphabet import joint_tokens

import naive
from random_programs import random_program


def deep_programs(rng, number):
    while number:
        program = random_program(rng, rng.choice(["plus", "full", "extended"]), lines=5, constants=3)
        if program.measures.depth > 2:
            number -= 1
            yield program


def test_the_shortest_witness_keeps_its_length_and_projects_back():
    compared = 0
    for program in deep_programs(random.Random(0), 60):
        result = crasp.convert(program, "depth2")
        assert result.program.measures.depth <= 2 and crasp.parse(result.text) == result.program
        length = naive.shortest_length(program, joint_tokens(program), 5)
        if length is not None:
            word = crasp.witness(result.program).witness
            assert word.length == length and naive.accepts(program, result.project(word)), program
            compared += 1
    assert compared > 30


def test_projection_is_a_bijection_between_the_languages():
    for program in deep_programs(random.Random(1), 25):
        result, tokens = crasp.convert(program, "depth2"), joint_tokens(program)
        length = 3 if len(result.projection) <= 8 else 1
        lifted = [w for w in naive.words(result.projection, length) if naive.accepts(result.program, w)]
        projected = [tuple(result.project(crasp.Word.of(word))) for word in lifted]
        accepted = [word for word in naive.words(tokens, length) if naive.accepts(program, word)]
        assert len(projected) == len(accepted) and set(projected) == set(accepted), program


def test_an_empty_language_stays_empty():
    text = 'p = previously(previously(previously("a"))); p && #"a" == 0'
    assert crasp.witness(crasp.convert(text, "depth2").program).verdict == "empty"


def test_a_shallow_program_is_its_own_result():
    result = crasp.convert("example:dyck_4", "depth2")
    assert result.program == crasp.load("example:dyck_4") and result.projection == {"a": "a", "b": "b"}


def test_odd_tokens_stay_apart():
    text = 'previously("<other>" && previously("a:1" && previously("a" && previously("x y" || !"a"))))'
    result = crasp.convert(text, "depth2")
    assert len(result.projection) == 5 * 4
    assert list(result.project(crasp.witness(result.text).witness))[1:4] == ["a", "a:1", "<other>"]
    with pytest.raises(crasp.InputError, match="not a token"):
        result.project(crasp.Word.of(["a"]))


def test_a_huge_alphabet_is_refused_with_its_size():
    with pytest.raises(
        crasp.LimitError, match=r"predicted size of .* 30 nested operands .* 2,147,483,648 tokens"
    ):
        crasp.convert("previously(" * 32 + '"a"' + ")" * 32, "depth2")

"""The paper's bounds, and the page that lists its results."""

import ast
import pkgutil
import random
import re
from math import ceil

import pytest

import crasp
from crasp.logic.alphabet import joint_tokens
from crasp.logic.desugar import temporal_as_counts, without_conditionals
from crasp.logic.formula import Op, rewrite, walk
from crasp.logic.thresholds import Threshold, comparison_as_thresholds

import naive
from random_programs import random_program, random_word
from support import ROOT

PAGE = (ROOT / "docs" / "paper.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| (?:Definition|Example|Lemma|Proposition|Theorem|Corollary) (\w\.\d+)(.*)", PAGE, re.M)
RESULTS_IN_SECTION = {"1": 2, "2": 6, "3": 7, "4": 7, "5": 5, "A": 4, "B": 11, "C": 1}


def test_the_page_has_one_row_for_each_result():
    numbers = [f"{section}.{n + 1}" for section, total in RESULTS_IN_SECTION.items() for n in range(total)]
    assert [number for number, _ in ROWS] == numbers


@pytest.mark.parametrize(("number", "row"), ROWS, ids=[number for number, _ in ROWS])
def test_each_row_names_functions_and_tests_that_exist(number, row):
    functions, tests = re.findall(r"`(crasp\.[\w.]+)`", row), re.findall(r"`([\w/]+\.py)::(\w+)`", row)
    assert functions and tests
    assert all(callable(pkgutil.resolve_name(name)) for name in functions)
    for path, name in tests:
        module = ast.parse((ROOT / "tests" / path).read_text(encoding="utf-8"))
        assert name in {node.name for node in module.body if isinstance(node, ast.FunctionDef)}


def normalised(program):
    formula = without_conditionals(program.output)
    for rule in (temporal_as_counts, comparison_as_thresholds):
        formula = rewrite([formula], rule)[formula]
    return formula


def test_thresholds_are_normal_and_equivalent():
    rng = random.Random(1)
    for _ in range(200):
        program = random_program(rng, rng.choice(["plus", "full"]))
        normal = normalised(program)
        for node in walk(normal):
            if node.op is Op.COMPARE:
                weights, bound = Threshold.of(node)
                assert node.value == ">=" and bound >= 1 and max(weights.values()) > 0
                assert min(weights.values()) > 0 or program.measures.fragment == "full"
        for _ in range(3):
            word = random_word(rng, joint_tokens(program), 9)
            assert naive.values(normal, word) == naive.values(program, word), program


def temporal_bound(program):
    return 1 + sum(node.op in (Op.PREVIOUSLY, Op.HISTORICALLY) for node in walk(program.output))


def plus_bound(program):
    by_operand, by_sum = {}, {}
    for node in walk(normalised(program)):
        if node.op is Op.COMPARE:
            weights, bound = Threshold.of(node)
            for operand, weight in weights.items():
                by_operand[operand] = max(by_operand.get(operand, 0), ceil(bound / weight))
            total = frozenset(weights.items())
            by_sum[total] = max(by_sum.get(total, 0), ceil(bound / min(weights.values())))
    return 1 + min(sum(by_operand.values()), sum(by_sum.values()))


@pytest.mark.parametrize(("fragment", "bound_of"), [("tl", temporal_bound), ("plus", plus_bound)])
def test_shortest_words_keep_their_bound_and_can_reach_it(fragment, bound_of):
    rng, slack = random.Random(0), []
    for _ in range(150):
        program = random_program(rng, fragment)
        if word := crasp.witness(program).witness:
            slack.append(bound_of(program) - word.length)
    assert min(slack) == 0


def test_shortest_words_grow_exponentially():
    for bits in (4, 40, 400):
        n = 2**bits - 1
        assert crasp.info(f'#"a" == {n}').size == bits + 3
        assert crasp.witness(f'#"a" == {n}').witness.length == n
        assert crasp.diff(f'#"a" >= {n}', f'#"a" > {n}').witness.length == n


def test_one_sided_and_symmetric_differences_disagree():
    one, three = '#"a" == 1', '#"a" == 3'
    assert max(crasp.diff(*pair, subset=True).witness.length for pair in [(one, three), (three, one)]) == 3
    assert crasp.diff(one, three).witness.length == 1


def test_programs_that_agree_up_to_the_training_length_are_equivalent():
    target = '#"a" >= 5'
    result = crasp.bound(target, alphabet="ab")
    assert result.lower == result.upper == crasp.diff(target, result.impostor).witness.length
    data = [(word, word.count("a") >= 5) for word in naive.words("ab", result.upper)]
    learned = crasp.learn(data, fragment="plus", size=crasp.info(target).size).program
    assert crasp.diff(target, learned, alphabet="ab").verdict == "equivalent"


def test_a_small_depth_2_program_first_differs_from_false_very_late():
    pell = crasp.diophantine("x^2 - 13y^2 = 1, y = t + 1")
    word = pell.encode({"x": 649, "y": 180, "t": 179})
    assert pell.program.measures.size < 300 and word.length > 900_000 and crasp.run(pell.program, word)


def test_a_two_layer_log_model_recognises_the_solutions_of_an_equation():
    equation = crasp.diophantine("x*y = 6")
    model = crasp.compile(equation.program, "log")
    wrong = crasp.diophantine("x*y = 4").encode({"x": 2, "y": 2})
    assert len(model.layers) == 2
    assert crasp.run(model, [equation.encode({"x": 2, "y": 3}), wrong]) == [True, False]


def test_a_fixed_model_first_accepts_at_a_length_exponential_in_its_precision():
    for bits in (3, 6):
        model = crasp.compile(f'#"a" >= {2**bits}', "fixed", alphabet="ab")
        assert model.numbers.precision <= 2 * bits + 4 and crasp.witness(model).witness.length == 2**bits


def test_temporal_logic_and_fixed_models_simulate_each_other():
    formula = '"a" && previously("b" && historically(!"c"))'
    program = crasp.extract(crasp.compile(formula, "fixed"), to="tl")
    assert program.measures.fragment == "tl" and crasp.diff(program, formula).verdict == "equivalent"

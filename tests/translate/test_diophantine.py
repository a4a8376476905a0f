import json
import random
from itertools import product

import pytest

import crasp
from crasp import concatenate, count, historically, implies
from crasp.syntax.equations import parse_equations
from crasp.translate.equation_systems import Constant, to_system

import naive
from support import cli, process


def random_equations(rng):
    def term():
        factors = [f"{name}^{rng.randint(1, 3)}" for name in rng.sample("xyz", rng.choice([0, 1, 1, 2]))]
        return "*".join([str(rng.choice([1, 1, 1, 2, 3])), *factors])

    def side():
        return (
            rng.choice("xyz") if rng.random() < 0.3 else " + ".join(term() for _ in range(rng.randint(1, 2)))
        )

    return [f"{side()} = {side()}" for _ in range(rng.randint(1, 2))]


def holds(equation, values):
    if isinstance(equation, Constant):
        return values[equation.result] == equation.value
    left, right = values[equation.left], values[equation.right]
    return values[equation.result] == (left + right if equation.operator == "+" else left * right)


def assignments(variables, bound):
    return (dict(zip(variables, row, strict=True)) for row in product(range(bound), repeat=len(variables)))


def test_the_system_has_the_same_solutions():
    rng = random.Random(0)
    for _ in range(300):
        equations = parse_equations(random_equations(rng))
        system = to_system(equations)
        for values in assignments(equations.variables, 4):
            extended = system.extend(values)
            assert all(holds(equation, extended) for equation in system.equations) == equations.hold_at(
                values
            )


def test_a_solution_encodes_to_an_accepted_word_and_back():
    rng, solutions = random.Random(1), 0
    for _ in range(80):
        texts = random_equations(rng)
        equations, result = parse_equations(texts), crasp.diophantine(texts)
        assert result.program.measures.depth <= 2 and result.program.measures.regulated
        assert crasp.parse(result.text) == result.program
        for values in filter(equations.hold_at, assignments(equations.variables, 3)):
            word = result.encode(values)
            assert naive.accepts(result.program, word), (texts, values)
            assert result.decode(word) == values and result.word_length(values) == word.length
            solutions += 1
    assert solutions > 100


def test_the_search_finds_only_solutions_and_misses_none():
    rng, verdicts = random.Random(2), []
    for _ in range(40):
        texts = random_equations(rng)
        equations, result = parse_equations(texts), crasp.diophantine(texts, solve=True, timeout=0.2)
        known = [result.word_length(v) for v in assignments(equations.variables, 5) if equations.hold_at(v)]
        if result.verdict == "solved":
            assert equations.hold_at(result.solution)
            assert not result.shortest or result.witness.length <= min(known, default=result.witness.length)
        assert not (known and result.verdict == "unsolvable")
        verdicts.append(result.verdict)
    assert verdicts.count("solved") >= 10 and "unsolvable" in verdicts


def test_multiplication_is_the_language_of_the_paper():
    program = crasp.diophantine("x*y = z").program
    expected = {
        ("x",) * n + (("z",) * n + ("y",) + ("z'",) * n + ("y'",)) * m for n in range(8) for m in range(4)
    }
    words = list(naive.words(["x", "y", "z", "y'", "z'"], 6))
    accepted = {word for word, verdict in zip(words, crasp.run(program, words), strict=True) if verdict}
    assert accepted == {word for word in expected if 0 < len(word) <= 6}


def test_without_the_eighth_condition_z_claims_that_zero_times_zero_is_one():
    x, y, z, back, down = map(count, "xyzYZ")
    seven = (y == back) & historically(
        (y - back >= 0)
        & (y - back <= 1)
        & implies("x", count(crasp.any_of("yzYZ")) == 0)
        & implies("z", y == back)
        & implies("Z", y - back == 1)
        & implies("y", z - down == x)
        & implies("Y", z == down)
    )
    assert naive.accepts(seven, "z")
    assert not naive.accepts(crasp.diophantine("x*y = z").program, "z")


def test_the_solution_with_all_zeros_has_a_word():
    assert naive.shortest_length(count("x") == 0, "x", 5) is None
    assert crasp.diophantine("x = 0", solve=True).solution == {"x": 0}


def test_guarding_by_separators_would_make_the_depth_three():
    product_program = crasp.diophantine("x*y = z").program
    assert concatenate(product_program, product_program).measures.depth == 3
    assert crasp.diophantine("x*y = z, z*z = w").program.measures.depth == 2


def test_monomials_are_shared_and_multiples_need_no_letters():
    result = crasp.diophantine("1000000x^2 + x^2*y = 7z, 5x^2 = y + 3")
    assert len(result.program.alphabet) == 1 + 3 + 4 + 4
    assert crasp.diophantine("3x + 5y = 7z").program.measures.depth == 1
    assert len(crasp.diophantine("x^1000 = y").system) == 14


@pytest.mark.parametrize(
    ("text", "solution"),
    [
        ("x*y = 91, x = y + 6", {"x": 13, "y": 7}),
        ("x^2 - 2y^2 = 1, y = t + 1", {"x": 3, "y": 2, "t": 1}),
        ("x^2 + y^2 = 25, x = y + 1", {"x": 4, "y": 3}),
        ("1000003x = 1000000y + 1", {"x": 666667, "y": 666669}),
        ("v1 * v2 = 6, v1 = v2 + 1", {"v1": 3, "v2": 2}),
        ("2 = 2", {}),
    ],
)
def test_solves(text, solution):
    result = crasp.diophantine(text, solve=True)
    assert (result.verdict, result.solution) == ("solved", solution)


@pytest.mark.parametrize("text", ["2x = 2y + 1", "x + 1 = 0", "1 = 2", "2x^2 = 4y + 1"])
def test_proves_that_there_is_no_solution(text):
    assert crasp.diophantine(text, solve=True).verdict == "unsolvable"


def test_claims_no_rational_root_of_two():
    result = cli("diophantine", "x^2 = 2y^2, y = t + 1", "--solve", "--json", "--timeout", 1)
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["solution"]) == (3, None) and answer["none_up_to"] >= 5


def test_only_solutions_encode_and_decode():
    result = crasp.diophantine("x*y = 6")
    assert result.decode(str(result.encode({"x": 2, "y": 3}))) == {"x": 2, "y": 3}
    for wrong in ({"x": 2, "y": 2}, {"x": 6}, {"x": -2, "y": -3}, {"x": 1.5, "y": 4}):
        with pytest.raises(crasp.InputError, match="solution"):
            result.encode(wrong)
    with pytest.raises(crasp.InputError, match="not a solution"):
        result.decode("x x")


def test_a_word_too_long_to_write_still_has_a_length():
    pell, solution = crasp.diophantine("x^2 - 61y^2 = 1"), {"x": 1766319049, "y": 226153980}
    assert pell.word_length(solution) == sum(2 * n * n + 3 * n for n in solution.values())
    with pytest.raises(crasp.LimitError, match="rounds"):
        pell.encode(solution)


def test_command(tmp_path):
    printed = cli("diophantine", "x*y = 6", "-x + y = 1")
    assert printed.exit_code == 0 and crasp.parse(printed.stdout).measures.depth == 2
    solved = cli("diophantine", "x*y = 6", "-x + y = 1", "--solve", "--json", "-o", tmp_path / "six.cr")
    answer = json.loads(solved.stdout)
    assert (solved.exit_code, answer["verdict"], answer["solution"]) == (0, "solved", {"x": 2, "y": 3})
    assert answer["program"] == printed.stdout == (tmp_path / "six.cr").read_text()
    assert cli("diophantine", "2x = 1", "--solve").exit_code == 1
    malformed = cli("diophantine", "x^ = 2")
    assert malformed.exit_code == 2 and ":1:4:" in malformed.stderr


def test_standard_input():
    result = process("diophantine", "-", "--solve", input="\ufeffx + y = 5\r\n\r\nx = y + 1")
    assert result.stdout.startswith("solved: x = 3, y = 2")

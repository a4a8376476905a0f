import numpy as np
import pytest

import crasp
from crasp import count, historically, token


def test_the_builder_gives_the_program_of_the_text():
    depth = count("a") - count("b")
    output = historically((depth >= 0) & (depth <= 4)) & (depth == 0)
    text = 'alphabet "a" "b"\ndepth = #"a" - #"b"\nhistorically(depth >= 0 && depth <= 4) && depth == 0\n'
    program = crasp.Program(output, alphabet="ab", lines={"depth": depth})
    assert program == crasp.parse(text)
    assert str(program) == text


def test_strings_and_numbers_stand_for_tokens_and_constants():
    assert ("a" & token("b") | False) is crasp.parse('"a" && "b" || false').output
    assert (sum([count("a")], 1) - np.int64(2) > 0) is crasp.parse('1 + #"a" - 2 > 0').output


def test_empty_conjunctions_and_disjunctions():
    assert (str(crasp.all_of([])), str(crasp.any_of([]))) == ("true", "false")


@pytest.mark.parametrize("mistake", [lambda: token("a") and token("b"), lambda: 0 <= count("a") <= 4])
def test_python_s_own_connectives_are_refused(mistake):
    with pytest.raises(TypeError, match="write &"):
        mistake()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: count(count("a")), "expected a formula"),
        (lambda: count("a") > 0.5, "expected a term"),
        (lambda: count("a") * count("b"), "constant"),
        (lambda: crasp.Program(count("a")), "expected a formula"),
        (lambda: crasp.Program(crasp.token("c"), alphabet="ab"), "outside the alphabet"),
    ],
)
def test_type_errors(mistake, message):
    with pytest.raises(crasp.InputError, match=message):
        mistake()

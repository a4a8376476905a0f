"""Reading polynomial equations."""

import pytest

import crasp
from crasp.syntax.equations import parse_equations


def read(*texts):
    return parse_equations(texts).polynomials


def test_terms_move_left_and_merge():
    equations = parse_equations(["3x - 2y**2 = 1 + x + w - w"])
    assert equations.variables == ("x", "y", "w")
    assert equations.polynomials == ({(("x", 1),): 2, (("y", 2),): -2, (): -1},)


@pytest.mark.parametrize(
    "text",
    [
        "x**2 + 2*x*y + y**2 == 9",
        "x^2 + 2xy + y^2 = 9",
        "x² + 2·x·y + y² = 3²",
        " (x+y)(y + x)=9 ",
        "x^{2} + 2 x y + y^(2) − 9 = 0",
        "-(-x - y)^2 * -1 = +9",
        "x(x + 2y) + yy = 9 x^0",
        "(x + y)^2 = 9;\r\n",
    ],
)
def test_spellings(text):
    assert read(text) == read("(x + y)^2 = 9")


def test_a_power_binds_to_the_last_letter_and_before_the_sign():
    assert read("xy^2 = -x^2 + y") == read("x*(y^2) + (x^2) = y")


def test_several_at_once():
    expected = read("a = 1", "b = 2")
    assert all(read(f"a = 1{comma}b = 2") == expected for comma in (", ", ";", "\n\n", " and ", " && "))


def test_longer_names():
    assert parse_equations(["width * x_1 = 2x2 + α + band"]).variables == ("width", "x_1", "x2", "α", "band")


@pytest.mark.parametrize(
    ("text", "column", "hint"),
    [
        ("x^ = 2", 4, "exponent"),
        ("2^x = 4", 3, "exponent"),
        ("x^-1 = 2", 3, "exponent"),
        ("x^2^3 = 1", 4, "parentheses"),
        ("x + = 3", 5, "missing"),
        ("x = ", 4, "missing"),
        ("x + 1", 6, "exactly one ="),
        ("x = y = z", 7, "exactly one ="),
        ("x = 1, y", 9, "exactly one ="),
        ("(x + 1 = 2", 8, r"\) is missing"),
        ("x + 1) = 2", 6, "no partner"),
        ("x 2 = 1", 3, "operator"),
        ("x / 2 = 1", 3, "division"),
        ("x = 1.5", 6, "integers"),
        ("x < 3", 3, "new variable"),
        ("x + xy = 1", 5, r"x\*y"),
        ("sqrt(x) = 2", 1, "no function"),
        ("x = __import__('os')", 5, "integers, variables"),
        ("x = " + "9" * 5000, 5, "limit of 1000 digits"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_equation_gets_its_column(text, column, hint):
    with pytest.raises(crasp.ParseError, match=hint) as raised:
        read(text)
    assert (raised.value.line, raised.value.column) == (1, column)


def test_the_error_names_the_argument():
    with pytest.raises(crasp.ParseError, match="<equation 2>:1:3"):
        read("x = 1", "y ? 2")
    with pytest.raises(crasp.InputError, match="no equation"):
        read(" ")


@pytest.mark.parametrize(
    "text",
    ["x^1001 = 1", "9^99999999999 = x", "(a+b+c+d+e)^500 = 1", "x + " * 20_000 + "x = 1"],
    ids=["degree", "constant", "terms", "length"],
)
def test_limits(text):
    with pytest.raises(crasp.LimitError, match="limit"):
        read(text)


def test_deep_parentheses():
    assert read("(" * 3000 + "x" + ")" * 3000 + " = 1") == read("x = 1")

"""What text means, in both dialects."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import crasp
from crasp import ago, count, historically, iff, implies, maximum, minimum, period, previously, token, where

import naive
from support import REAL, needs_real

a, b, c = map(token, "abc")
A, B = count(a), count(b)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('!"a" && "b"', ~a & b),
        ('"a" || "b" && "c"', a | b & c),
        ('"a" -> "b" -> "c"', implies(a, implies(b, c))),
        ('"a" || "b" -> "c" <-> "a"', iff(implies(a | b, c), a)),
        ('!#"a" >= 1', ~(A >= 1)),
        ('#!"a" >= 1', count(~a) >= 1),
        ('#"a" != 1', ~(A == 1)),
        ('#"a" < #"b" <= 4', (A < B) & (B <= 4)),
        ('#"a" == 1 - 2 + 3', A == 2),
        ('#"a" == 2 * 3 + 4', A == 10),
        ('-#"a" * 2 - #"b" < -1', -A * 2 - B < -1),
        ('#"a"<-1', A < -1),
        ('(1 if "a" else 2 if "b" else #"a") > 1', where(a, 1, where(b, 2, A)) > 1),
        ('(#"a" + 1 if "a" || "b" else 2) > 1', where(a | b, A + 1, 2) > 1),
        ('min(#"a", 3) < max(#"b", 1)', minimum(A, 3) < maximum(B, 1)),
        ('#previously("a") > #true', count(previously(a)) > count(True)),
        ('historically(ago("a", 2) || period(3, 1))', historically(ago(a, 2) | period(3, 1))),
        ("'a' && “b” && \"\\u0063\"", a & b & c),
        ('¬"a" ∧ 2·#"a" ≥ 1 ∨ ⊥', ~a & (2 * A >= 1) | False),
        ('x = "a"\nx = x && "b"\nx', a & b),
        ('x = #"a"; x > 1 // many', A > 1),
        ('#"a" > 1 // 2 or more', A > 1),
        ('#"a" > 1 // #"a" >= 2', A > 1),
        ('d = #"a" // d\nx = d > 1 && "b" // 2\nx // 3', (A > 1) & b),
        ('out = #"b"\n#"a" > 1', A > 1),
        ('out = "a"\nx = !out\nx || "b"', ~a | b),
        ('out = "a"\nx = "b"\nx', b),
        ('/* one\ntwo */ out = "a" &&\n  "b"\n  || ("c"\n)\n', a & b | c),
        ('"//" || "/*"', token("//") | "/*"),
        ('#import pred2\n#[pred2] "a" >= 1', where(ago(a, 2), 1, 0) >= 1),
        ("#import pos_even\n!pos_even", ~period(2, 0)),
        ('iffy = "a"\nalphabetic = iffy\ntrue_1 = alphabetic', a),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_cr(text, expected):
    assert crasp.parse(text).output is expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("Out = !a & b | a", ~a & b | a),
        ("Out = Ca = Cb\nCb = #b\nCa = #a", A == B),
        ("Out = (a ? #a : 2) < min(#a, #b)", where(a, A, 2) < minimum(A, B)),
        ("Out = % 5 = 3 /* every fifth */", period(5, 3)),
        ("Out = #<(2) a = 1", where(ago(a, 2), 1, 0) == 1),
        ("Out = #<(1,2) a = 1", where(ago(a, 1), 1, 0) + where(ago(a, 2), 1, 0) == 1),
        ("Out = a\nLater = b", a),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_crasp(rules, expected):
    assert crasp.parse(f"ALPHABET: a b\n{rules}") == crasp.Program(expected, alphabet="ab")


@pytest.mark.parametrize("ignored", ['"a"', '#"b" > 1'])
def test_a_program_prints_without_an_ignored_out(ignored):
    program = crasp.parse(f'out = {ignored}\nx = "a" && "b"', output="x")
    assert crasp.parse(str(program)) == program


def test_threads_share_nodes():
    def formulas(_):
        texts = (f'd = #"a" + {n} * #"t{n}"\nd + d > {n}' for n in range(300))
        return [(program.output, program.measures) for program in map(crasp.parse, texts)]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            first, *others = pool.map(formulas, range(4))
    finally:
        sys.setswitchinterval(interval)
    assert others == 3 * [first]


def test_another_output():
    assert crasp.parse('x = "a"\ny = "b"', output="x").output is a
    with pytest.raises(crasp.InputError, match=r"no line named z.*x, y"):
        crasp.parse('x = "a"\ny = "b"', output="z")


@pytest.mark.parametrize("name", ["p.cr", "p.crasp"])
def test_files_saved_on_windows(tmp_path, name):
    text = 'alphabet "é" "b"\n\nout = "é"  ' if name == "p.cr" else "Alphabet: é, b\n\nOut = é  "
    (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert crasp.load(tmp_path / name) == crasp.Program(crasp.token("é"), alphabet="éb")


@needs_real
def test_every_form_of_the_crasp_dialect():
    path = REAL / "programs" / "syntax.crasp"
    with pytest.raises(crasp.ParseError, match="is a number, not a formula"):
        crasp.load(path, output="P4")
    program = crasp.parse(path.read_text().strip().rpartition("\n")[0], output="P4")
    assert naive.values(program, "ab") == [False, True]
    assert crasp.parse(str(program)) == program

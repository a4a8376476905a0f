import random

import numpy as np
import pytest

import crasp

import naive
from random_programs import random_program, random_word
from support import EXAMPLES, cli
from transformer_support import outputs, verdicts

FORMS = {"fixed": ("fixed", False), "one head": ("fixed", True), "log": ("log", False)}


def models_of(program):
    kinds = {"tl": FORMS, "plus": FORMS, "full": ["log"], "extended": []}[program.measures.fragment]
    return [crasp.compile(program, FORMS[form][0], one_head=FORMS[form][1]) for form in kinds]


def assert_matches(program, model, rng, count=6, length=70):
    words = [random_word(rng, model.tokens, length) for _ in range(count)]
    words += [sorted(words[0], key=str), rng.choices(model.tokens, k=length)]
    codes = np.array([[model.tokens.index(token) for token in word] for word in words])
    got = model.reader(model.tokens).verdicts(codes).tolist()
    assert got == [naive.values(program, word) for word in words], f"{model}\n{program}"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_every_example_compiles_or_is_refused(path):
    program = crasp.load(path)
    for model in models_of(program):
        assert_matches(program, model, random.Random(0), count=30)
    if program.measures.fragment == "extended":
        with pytest.raises(crasp.UnsupportedError, match=r"line 3 \(out\).*positional encodings"):
            crasp.compile(program)


def test_300_random_programs_match_at_every_position():
    rng = random.Random(1)
    for number in range(300):
        program = random_program(rng, ("tl", "plus", "plus", "full", "full")[number % 5], letters="abc")
        for model in models_of(program):
            assert_matches(program, model, rng, count=3)


@pytest.mark.parametrize("form", FORMS)
def test_compiled_models_work_under_the_direct_definition(form):
    program = crasp.load('alphabet "a" "b"\n#("b" && #"a" >= 2) + 2 * #"a" >= 7')
    model = crasp.compile(program, FORMS[form][0], one_head=FORMS[form][1])
    for word in ("abbabbbbbbbbbb", "bbbbbbbbbbaaaa"):
        assert [value > 0 for value in outputs(model, word)] == naive.values(program, word)


def test_the_shape_follows_the_program():
    program = crasp.load("example:two_of_each")
    assert crasp.compile(program).layout == [(2, 2)]
    assert [heads for heads, _ in crasp.compile(program, one_head=True).layout] == [1, 1]
    assert crasp.compile(program, "log").layout == [(1, 2)]
    assert crasp.compile("example:majority").kind == "log"


def test_coordinates_carry_the_programs_names():
    names = crasp.compile("example:three_blocks").names
    assert {"second", "third", "fourth", "starts_with_a", "out", '"a"'} <= set(names)
    assert len(set(crasp.compile('x = #"a" >= 2\nx = #x >= 2\nx = !x').names)) == 7


def test_words_of_a_million_tokens():
    model = crasp.compile('alphabet "a" "b"\n#"a" >= 1000')
    codes = np.ones((1, 10**6), dtype=np.int8)
    codes[0, ::1001] = 0
    assert (model.reader(model.tokens).verdicts(codes) == ((codes == 0).cumsum() >= 1000)).all()

    model = crasp.compile("example:dyck_4")
    codes = np.tile(np.array([0, 0, 1, 0, 0, 0, 1, 1, 1, 1], dtype=np.int8), (1, 10**5))
    codes[0, -14] = 0
    depth = (1 - 2 * codes.astype(int)).cumsum()
    expected = np.logical_and.accumulate((depth >= 0) & (depth <= 4)) & (depth == 0)
    assert (model.reader(model.tokens).verdicts(codes) == expected).all()


def test_an_open_alphabet_is_kept():
    model = crasp.compile('#!"a" >= 2')
    assert model.tokens == ("a", None)
    assert verdicts(model, ["x", "a", "y"], ("a", "x", "y", None)) == [False, False, True]


def test_a_regex_compiles():
    assert crasp.diff(crasp.compile("re:a*b+"), "re:a*b+").verdict == "equivalent"


def test_a_program_outside_the_fragment_is_refused_with_its_line(tmp_path):
    source = tmp_path / "p.cr"
    source.write_text('unused = #"b" > #"c"\nfine = #"a" >= 2\n\nahead = #"a" > #"b"\nout = fine && ahead\n')
    result = cli("compile", source, "--kind", "fixed", "-o", tmp_path / "m.safetensors")
    assert result.exit_code == 2
    assert 'line 4 (ahead) to a fixed transformer: `#"a" > #"b"`' in result.stderr
    assert not (tmp_path / "m.safetensors").exists()


def test_limits():
    assert crasp.compile('#"a" >= 1000000000').numbers.precision == 62
    with pytest.raises(crasp.LimitError, match="--kind log"):
        crasp.compile('#"a" >= 10000000000')
    assert crasp.compile('#"a" >= 1000000000000000000', "log").numbers.precision == 61
    with pytest.raises(crasp.LimitError, match="more weights than the limit"):
        crasp.compile(crasp.all_of(crasp.count("a") != 2 * k for k in range(400)))

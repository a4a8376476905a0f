"""Ordinary slips get a message, where they could give a wrong answer or cost a file."""

import numpy as np
import pytest

import crasp
from crasp import count, token

from support import cli

MAJORITY = '#"a" > #"b"'


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda: (count(True) > 0) & ((count("a") > 2) == (count("b") > 2)), "iff"),
        (lambda: count(token("a") != token("b")), "iff"),
        (lambda: crasp.Program(MAJORITY), "crasp.parse"),
        (lambda: crasp.Word("aab"), "Word.of"),
        (lambda: crasp.witness(MAJORITY, alphabet="a,b"), "give a list"),
        (lambda: crasp.witness(MAJORITY, timeout=None), "timeout"),
        (lambda: crasp.run(MAJORITY, None), "a word is"),
        (lambda: crasp.run(MAJORITY, "(ab)^5 b"), "one unknown token"),
        (lambda: crasp.run(MAJORITY, "a^{10}"), "plain whole number"),
        (lambda: crasp.load("re:a*", output="x"), "has none"),
    ],
)
def test_slip_in_python_is_named(slip, cause):
    with pytest.raises(crasp.InputError, match=cause):
        slip()


def test_equality_of_formulas_still_tells_whether_they_are_one():
    assert token("a") == token("a") != token("b")
    assert (sum(token(name) == token("a") for name in "aba"), str(token("a") == token("b"))) == (2, "False")
    assert [token("b"), token("a")].index(token("a")) == 1


def test_answer_has_no_truth_value():
    with pytest.raises(TypeError, match="verdict"):
        bool(crasp.diff("true", "true"))


def test_set_of_tokens_is_sorted():
    letters = "abcdefghijklmnop"
    assert crasp.info("true", alphabet=set(letters)).alphabet == tuple(letters)
    assert crasp.run(MAJORITY, np.array([0, 0, 1]), alphabet={"b", "a"})


@pytest.mark.parametrize("repeats", [1, 5, 21])
def test_witness_of_one_long_token_reads_back_on_an_input_without_it(repeats):
    word = crasp.witness(f'#"open" == {repeats}').witness
    assert crasp.run(f"#true == {repeats}", str(word))


@pytest.mark.parametrize(
    "arguments",
    [("learn", "--minimize"), ("learn",), ("bound",), ("sample",), ("convert", "--to", "core")],
    ids=" ".join,
)
def test_command_does_not_write_over_its_input(arguments, tmp_path):
    path = tmp_path / "mine.cr"
    path.write_text(MAJORITY)
    result = cli(*arguments, path, "-o", tmp_path / "." / "mine.cr")
    assert (result.exit_code, path.read_text()) == (2, MAJORITY)
    assert "another file of this command" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("convert", MAJORITY, "--to", "cr", "-o", "x.crasp"), "written as .cr"),
        (("sample", "re:a*b*", "--output", "x.csv"), "-o names a file"),
        (("sample", MAJORITY, "--output", "x.csv"), "use -o"),
        (("define", "re:a*b*", "--output", "x.cr"), "-o names a file"),
        (("learn", "x.csv", "--output", "x.cr"), "-o names a file"),
        (("witness", "true", "--alphabet", "ab"), "commas"),
        (("witness", "true", "--alphabet", "a b"), "commas"),
        (("diff", "true", "false", "--within", '"a"', "--within", '"b"'), "one input"),
    ],
)
def test_slip_in_a_command_is_named(arguments, cause):
    result = cli(*arguments)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("m/config.json", "name its folder, m"),
        ("m/model.safetensors", "name its folder, m"),
        ("gpt2", "never downloaded"),
        ("some-lab/model-7", "never downloaded"),
        ("rows.csv", "rows.csv is data"),
    ],
)
def test_input_of_another_kind_is_named(source, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m").mkdir()
    for name, text in ("m/config.json", "{}"), ("m/model.safetensors", "x"), ("rows.csv", "word,label\nab,1"):
        (tmp_path / name).write_text(text)
    with pytest.raises(crasp.InputError, match=cause):
        crasp.load(source)


def test_output_picks_the_line_of_the_side_that_has_lines():
    assert cli("diff", 'x = "a"; y = "b"', "re:.*a", "--output", "x").exit_code == 0


def test_list_option_may_come_in_parts():
    result = cli("sample", "re:a*b*", "-n", 2, "--labels", "prefixes", "--labels", "next")
    assert '"prefixes"' in result.stdout and '"next"' in result.stdout


def test_fault_in_crasp_does_not_exit_like_a_verdict(monkeypatch):
    monkeypatch.setattr(crasp, "witness", lambda *_, **__: 1 // 0)
    result = cli("witness", "true")
    assert result.exit_code == 2
    assert "ZeroDivisionError" in result.stderr


def test_limits_may_be_floats():
    assert crasp.witness(MAJORITY, memory=float("inf"), timeout=np.float32(9)).verdict == "nonempty"

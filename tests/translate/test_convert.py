"""The command, its dispatch, and LaTeX."""

import json
import re

import pytest

import crasp
from crasp.api.convert import FORMS

from support import EXAMPLES, cli

MARKS = {"dot": "digraph", "svg": "<svg", "latex": r"\begin{align*}", "smt2": "HORN", "mona": "pred "}


@pytest.mark.parametrize("source", ['#"a" >= 2 && "b"', "re:a+b+"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_program_and_a_regex(source, form):
    result = cli("convert", source, "--to", form, "--alphabet", "a,b")
    assert result.exit_code == 0 and result.stdout.strip() and MARKS.get(form, "") in result.stdout
    if form in ("cr", "core", "decomposed", "tl"):
        assert crasp.diff(result.stdout, source).verdict == "equivalent"


def test_the_help_lists_every_form():
    assert set(FORMS) <= set(re.findall(r"\w+", cli("convert", "--help").stdout))


def test_a_model_is_converted_through_its_program(tmp_path):
    path = tmp_path / "model.safetensors"
    assert cli("compile", '#"a" >= 2', "--alphabet", "a,b", "--kind", "fixed", "-o", path).exit_code == 0
    assert crasp.diff(crasp.convert(path, "tl").program, '#"a" >= 2').verdict == "equivalent"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_cr_loads_again(path):
    assert crasp.parse(crasp.convert(path, "cr").text) == crasp.load(path)


def test_a_file_and_json(tmp_path):
    out = tmp_path / "out.cr"
    result = cli("convert", "example:subsequence_abc", "--to", "depth2", "-o", out, "--json")
    answer = json.loads(result.stdout)
    assert answer["program"] == out.read_text() and answer["projection"]["b:1"] == "b"
    assert cli("convert", '"a"', "--to", "cr", "-o", out).stdout == ""
    assert out.read_text() == '"a"\n'


def test_a_refusal_leaves_the_file_alone(tmp_path):
    out = tmp_path / "out.cr"
    out.write_text("kept")
    for source, form in [("example:majority", "tl"), ('#"a" > 99999999', "tl"), ('"a"', "pdf")]:
        result = cli("convert", source, "--to", form, "-o", out)
        assert result.exit_code == 2 and result.stderr.startswith("error: ")
    assert out.read_text() == "kept"


def test_running_out_of_time_is_unknown():
    result = cli("convert", '#"a" >= 200000', "--to", "tl", "--timeout", 0.001)
    assert (result.exit_code, result.stdout) == (3, "") and "time limit" in result.stderr


def test_latex_uses_the_notation_of_the_paper():
    text = crasp.convert(
        'my_p = previously("a"); !my_p && 2 * #true != min(#"b", 3) || ago("a", 2)', "latex"
    ).text
    assert text.splitlines()[1:3] == [
        r"\textit{my\_p} &:= \Diamond(\texttt{a}) \\",
        r"\varphi &:= \lnot \textit{my\_p} \land 2 \cdot \#\top \neq \min(\#\texttt{b}, 3)"
        r" \lor \operatorname{ago}(\texttt{a}, 2)",
    ]


def test_tokens_stay_text_in_latex():
    text = crasp.convert(crasp.token("\\input{x} 5% a_b^c ~ $&#\n!`"), "latex").text
    assert text.splitlines()[1] == (
        r'\varphi &:= \texttt{"\textbackslash{}\textbackslash{}input\{x\}\ 5\%\ a\_b\textasciicircum{}c\ '
        r'\textasciitilde{}\ \$\&\#\textbackslash{}n!\textasciigrave{}"}'
    )

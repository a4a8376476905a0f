import shutil
from xml.etree import ElementTree

import pytest

import crasp
from crasp.automata.drawing import to_dfa_text, to_dot
from crasp.budget import Budget
from crasp.tasks.next_tokens import NextTokens

from support import cli

needs_dot = pytest.mark.skipif(shutil.which("dot") is None, reason="Graphviz is not installed")


def test_table():
    lines = cli("convert", '#"a" >= 2', "--to", "dfa").stdout.splitlines()
    assert [line.split() for line in lines] == [
        ["state", "verdict", '"a"', "<other>"],
        ["0", "reject", "1", "0"],
        ["1", "reject", "2", "1"],
        ["2", "accept", "2", "2"],
    ]


def test_the_states_of_a_task_show_their_outputs():
    arguments = NextTokens(crasp.load("re:(ab)*")), ("a", "b"), Budget()
    assert to_dfa_text(*arguments).splitlines()[1:] == [
        "0      {a, end}            1    2",
        "1      {b}                 2    0",
        "2      outside the domain  2    2",
    ]
    assert '0 [label="0: {a, end}",' in to_dot(*arguments)


def test_dot_merges_parallel_arrows():
    text = cli("convert", "re:(a|b)c[^d-z]", "--to", "dot").stdout
    assert '0 -> 1 [label="a, b"]' in text
    assert "all but a, b" in text
    assert text.count("doublecircle") == 1


@needs_dot
def test_tokens_stay_text_in_a_picture():
    svg = cli("convert", r"""re:'<script>' '&amp;' '\\N' '"' 'é,'""", "--to", "svg").stdout
    texts = {node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}
    assert {"<script>", "&amp;", r"\N", r'"\""', '"é,"'} <= texts


@needs_dot
def test_a_control_character_leaves_a_picture_well_formed():
    svg = cli("convert", "re:a\x01", "--to", "svg").stdout
    assert r'"a\u0001"' in ElementTree.fromstring(svg).itertext()


@needs_dot
@pytest.mark.parametrize(
    "pattern", [f'"{"x" * 40_000}"+', r"[\u1000-\u2fff][\u3000-\u4fff]"], ids=["long", "many"]
)
def test_long_labels_are_cut_so_that_graphviz_draws_them(pattern):
    texts = "".join(ElementTree.fromstring(cli("convert", f"re:{pattern}", "--to", "svg").stdout).itertext())
    assert "x…x" in texts or "8,128 more" in texts


def test_unmentioned_tokens_act_alike_in_a_table():
    options = "--to", "dfa", "--alphabet", "x,b,y,a,z"
    table = cli("convert", '"b" && previously("a")', *options).stdout
    assert table == cli("convert", "re:.*a.*b", *options).stdout
    assert len(table.splitlines()) == 4


def test_missing_graphviz(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = cli("convert", "re:a*", "--to", "svg")
    assert result.exit_code == 2
    assert "needs Graphviz" in result.stderr


def test_a_large_picture_leaves_out_the_dead_state_and_says_so():
    text = cli("convert", "re:a{20}", "--to", "dot").stdout
    assert "missing arrows lead to state 2," in text
    assert "-> 2 " not in text

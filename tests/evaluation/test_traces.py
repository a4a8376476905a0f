import json
import random
from html.parser import HTMLParser

import pytest

import crasp
from crasp.logic.alphabet import joint_tokens
from crasp.logic.formula import walk

import naive
from random_programs import random_program, random_word
from support import cli, process


def test_every_formula_and_term_has_its_naive_value():
    for seed in range(150):
        rng = random.Random(seed)
        program = random_program(rng)
        nodes = {f"n{place}": node for place, node in enumerate(walk(*(line.node for line in program.lines)))}
        program = crasp.Program(program.output, alphabet=program.alphabet, lines=nodes)
        word = random_word(rng, joint_tokens(program), 8)
        trace = crasp.trace(program, word)
        assert trace.accepted == naive.accepts(program, word)
        assert all(list(trace.lines[name]) == naive.values(node, word) for name, node in nodes.items()), seed


def test_the_table():
    assert cli("run", "example:dyck", "aabb", "--trace").stdout.splitlines() == [
        "accept",
        "position  0  1  2  3",
        "token     a  a  b  b",
        "depth     1  2  1  0",
        "out       .  .  .  T",
    ]


def test_the_table_wraps():
    lines = crasp.trace("example:dyck", "(a b)^30").table(width=40).splitlines()
    assert max(map(len, lines)) <= 40
    assert [cell for line in lines if line.startswith("token") for cell in line.split()[1:]] == list(
        "ab" * 30
    )


def test_reassigned_names_each_get_a_row_and_the_output_comes_last():
    program = crasp.parse('x = #"a"\nx = x > 1\ny = 7', output="x")
    assert list(crasp.trace(program, "aa").lines.items()) == [
        ("x", (1, 2)),
        ("y", (7, 7)),
        ("x (line 2)", (False, True)),
    ]


def test_a_huge_word_shows_the_ends_of_its_powers():
    trace = crasp.trace("example:dyck", f"a^{10**18} b")
    assert trace.positions == (0, 1, 2, *range(10**18 - 3, 10**18 + 1))
    assert trace.lines["depth"][-2:] == (10**18, 10**18 - 1)
    assert "2  ...  999999999999999997" in str(trace)


def test_a_trace_has_a_limit():
    with pytest.raises(crasp.LimitError, match="shorter word"):
        crasp.trace("example:dyck", "ab" * 300_000)


def test_a_regex_has_one_line():
    assert crasp.trace("re:ab", "ab").lines == {"output": (False, True)}


def test_json_from_standard_input():
    printed = process("run", "example:dyck", "--trace", "--json", input="// one word\nab\n").stdout
    assert json.loads(printed) == {
        "accepted": True,
        "positions": [0, 1],
        "tokens": ["a", "b"],
        "lines": {"depth": [1, 0], "out": [False, True]},
    }


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_stands_alone_and_tokens_stay_text(tmp_path):
    result = cli("run", '"<script>"', "<script>", "x", "--trace", "-o", tmp_path / "page.html")
    page = Page((tmp_path / "page.html").read_text())
    assert result.stdout == "accept\nreject\n"
    assert page.tags.count("table") == 2
    assert "<script>" in page.texts and "script" not in page.tags
    assert not page.attributes & {"src", "href"}


def test_notebooks_show_a_table():
    program = crasp.Program(crasp.token("a"), lines={"<b>": crasp.count("a")})
    page = Page(crasp.trace(program, "aa")._repr_html_())
    assert "table" in page.tags and "html" not in page.tags
    assert "<b>" in page.texts

import json

import pytest

import crasp

from support import cli, process

FRAGMENTS = ["plus", "full", "none"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "a{1,2}|b\n\n// a comment\n  (ab)*\nre:(aa)*"),
        ("plain.csv", 'regex,alphabet\n"a{1,2}|b",ab\n(ab)*,"a,b"\n(aa)*,\n'),
        ("excel.csv", "\ufeffMy list;\r\n;\r\nId; Regex \r\n1;a{1,2}|b\r\n;\r\n2; (ab)*\r\n3;(aa)*"),
        ("tabs.tsv", "PATTERN\tnote\na{1,2}|b\tx\n(ab)*\n(aa)*\ty\n"),
        ("fenced.txt", "```text\na{1,2}|b\n(ab)*\n(aa)*\n```\n"),
        ("one.csv", 'regex\n"a{1,2}|b"\n(ab)*\n(aa)*\n'),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    result = cli("define", tmp_path / name, "--json")
    rows = json.loads(result.stdout)["rows"]
    assert result.exit_code == 0
    assert [row["regex"] for row in rows] == ["a{1,2}|b", "(ab)*", "(aa)*"]
    assert [row["fragment"] for row in rows] == FRAGMENTS
    assert [row["program"] is None for row in rows] == [False, False, True]


def test_the_alphabet_column(tmp_path):
    path = tmp_path / "r.csv"
    path.write_text('regex,alphabet\n.*,01\n.*,go stop\n"""go""*",go\n.*,\n')
    alphabets = [row.definition.alphabet for row in crasp.define_file(path).rows]
    assert alphabets == [("0", "1"), ("go", "stop"), ("go",), (None,)]
    assert {row.definition.alphabet for row in crasp.define_file(path, alphabet=["go"]).rows} == {("go",)}


def test_a_bad_row_is_named_and_stops_no_other(tmp_path):
    path = tmp_path / "r.csv"
    path.write_text("regex,alphabet\na(b,ab\nc*,ab\na{1,2},ab\n(ab)*,ab\n")
    result = cli("define", path)
    assert result.exit_code == 2
    assert result.stdout.endswith("1 full, 3 error\n")
    for message in (
        "r.csv:2:2: this ( is never",
        'r.csv:3: an input mentions "c"',
        "r.csv:4: this row has more",
    ):
        assert message in result.stderr


@pytest.mark.parametrize(("text", "message"), [("", "holds no regexes"), ("x,y\na*,1\n", "no header calls")])
def test_files_without_regexes(tmp_path, text, message):
    (tmp_path / "r.csv").write_text(text)
    result = cli("define", tmp_path / "r.csv")
    assert result.exit_code == 2
    assert message in result.stderr


def test_standard_input():
    result = process("define", "--file", "-", "--classify", "--plus-is-union", input="(a+b)*b\n")
    assert result.stdout.splitlines()[1].split() == ["1", "plus", "-", "(a|b)*b"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("labelled.txt", "xxy\tTRUE\nyx\tFALSE\n", "looks like labelled words"),
        ("brackets.txt", "(()) 1\n()() 0\n", "looks like labelled words"),
        ("abbadingo.txt", "3 2\n1 2 0 0\n0 1 1\n1 1 0\n", "looks like words or numbers"),
        ("words.txt", "aab\nab\n", "looks like words or numbers"),
        ("notes.txt", "a*\tplus\n", "several columns"),
        ("loop.att", "0\t1\tx\tx\n1\t0\ty\ty\n0\n", "without --file"),
        ("p.cr", '#"a" > 2\n', "without --file"),
    ],
)
def test_other_files_are_not_taken_for_regexes(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    result = cli("define", "--file", tmp_path / name)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_header_makes_plain_words_regexes(tmp_path):
    (tmp_path / "r.txt").write_text("regex\naab\nab\n")
    assert crasp.define_file(tmp_path / "r.txt").counts["plus"] == 2

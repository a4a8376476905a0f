"""`crasp learn`: files, output and exit statuses."""

import json

import pytest

import crasp

import naive
from support import cli

WORDS = ["".join(word) for word in naive.words("ab", 5)]
MAJORITY = [(word, 2 * word.count("a") > len(word)) for word in WORDS]


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("w.csv", "word,label\r\n", lambda word, label: f"{word},{int(label)}\r\n"),
        ("w.tsv", "", lambda word, label: f"{'Accept' if label else 'REJECT'}\t{word}\n"),
        ("w.jsonl", "", lambda word, label: json.dumps({"word": word, "label": label}) + "\n"),
    ],
)
def test_each_format_gives_the_same_program(tmp_path, name, header, row):
    (tmp_path / name).write_text(header + "".join(row(*pair) for pair in MAJORITY), newline="")
    result = cli("learn", tmp_path / name, "--json", "--prove")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["size"], answer["minimal"]) == (0, 7, True)
    assert answer["program"] == 'alphabet "a" "b"\nout = #"a" > #"b"\n'


def test_a_file_of_words_with_a_file_of_labels(tmp_path):
    (tmp_path / "words").write_text("abab\nbba\naab\n")
    (tmp_path / "marks").write_text("0111\n111\n001\n")
    result = cli("learn", tmp_path / "words", "--labels", tmp_path / "marks")
    assert naive.values(crasp.parse(result.stdout), "aaba") == [False, False, True, True]


def test_contradictions_are_named_by_line_and_file(tmp_path):
    (tmp_path / "one.csv").write_text("word,label\nab,1\nb,0\n")
    (tmp_path / "two.csv").write_text("a,1\nbb,0\nab,0\n")
    result = cli("learn", tmp_path / "one.csv", tmp_path / "two.csv")
    assert result.exit_code == 2
    assert f"line 2 of {tmp_path / 'one.csv'} accepts a b and line 3 of" in result.stderr


def test_the_output_is_a_program_that_can_be_saved(tmp_path):
    result = cli("learn", "--target", "re:a+b+", "-o", tmp_path / "p.cr")
    assert result.stdout == (tmp_path / "p.cr").read_text()
    assert crasp.diff(tmp_path / "p.cr", "re:a+b+").verdict == "equivalent"


@pytest.mark.parametrize(
    "arguments",
    [
        ["d_src.txt", "-o", "d_tgt.txt"],
        ["d_tgt.txt", "-o", "d_src.txt"],
        ["d_src.txt", "--labels", "d_tgt.txt", "-o", "./d_tgt.txt"],
        ["--minimize", "p.cr", "-o", "p.cr"],
    ],
)
def test_no_file_that_was_read_is_replaced(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    files = {"d_src.txt": "abab\nbba\n", "d_tgt.txt": "0111\n111\n", "p.cr": '!!"a"'}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = cli("learn", *arguments)
    assert (result.exit_code, "choose a new name" in result.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize("limit", [["--size", 5], ["--timeout", 1e-9]])
def test_a_search_without_an_answer_leaves_the_file_alone(tmp_path, limit):
    (tmp_path / "p.cr").write_text('"a"')
    assert cli("learn", "--target", "example:majority", *limit, "-o", tmp_path / "p.cr").exit_code in (1, 3)
    assert (tmp_path / "p.cr").read_text() == '"a"'


def test_a_file_that_cannot_be_written_loses_nothing(tmp_path):
    result = cli("learn", "--minimize", '!!"a"', "-o", tmp_path / "missing" / "p.cr")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (2, 'out = "a"')


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--target", "example:majority", "--size", 5], 1),
        (["--target", '#"a" >= 1000000000'], 3),
        ([], 2),
        (["--target", '"a"', "--minimize", '"a"'], 2),
        (["missing.csv"], 2),
        (["--target", "next:task:dyck", "--output", "b"], 0),
        (["--target", 'x = "a"; y = "b"', "--output", "x"], 0),
    ],
)
def test_exit_statuses(arguments, status):
    assert cli("learn", *arguments).exit_code == status


def test_an_input_given_as_data_gets_a_hint():
    assert "put --target or --minimize before it" in cli("learn", "example:dyck").stderr


def test_one_output_is_learned_from_a_sample_of_a_task(tmp_path):
    task, rows = "task:binary_majority(end=false)", tmp_path / "rows.jsonl"
    assert cli("sample", task, "--lengths", "1-9", "-n", 300, "-o", rows).exit_code == 0
    assert "--output" in cli("learn", rows).stderr
    program = crasp.parse(cli("learn", rows, "--output", "1").stdout)
    assert crasp.diff(program, '#"1" > #"0"').verdict == "equivalent"


def test_each_file_of_words_has_its_own_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"w1": "abab\n", "l1": "nyyy\n", "w2": "bba\naab\n", "l2": "111\n001\n"}.items():
        (tmp_path / name).write_text(text)
    result = cli("learn", "w1", "w2", "--labels", "l1", "--labels", "l2", "--json")
    assert (json.loads(result.stdout)["labels"], json.loads(result.stdout)["mistakes"]) == (10, 0)

"""Tasks that are written in Python."""

import json
import re
from pathlib import Path
from random import Random

import numpy as np
import pytest

import crasp
from crasp.tasks.python_tasks import MAX_PYTHON_WORD, AnswerTask, PythonTask

from support import cli

FILE = """
from crasp import count
from crasp.tasks.python_tasks import AnswerTask, PythonTask

def after(word):
    depth = word.count("a") - word.count("b")
    if all(2 * word[:stop].count("a") >= stop for stop in range(len(word) + 1)):
        return {"a": True, "b": depth > 0, "end": depth == 0}

def broken(word):
    return 1 // (3 - len(word)) == 1

palindromes = PythonTask("ab", lambda word: word == word[::-1])
dyck_next = PythonTask("ab", after, outputs=["a", "b", "end"])
reverse = AnswerTask("ab", reversed)
failing = PythonTask("ab", broken)
formula = count("a") > 2
"""


@pytest.fixture(autouse=True)
def _file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_tasks.py").write_text(FILE)
    (tmp_path / "stops.py").write_text("import sys\nsys.exit(0)\n")


@pytest.mark.parametrize("source", ["my_tasks.py:palindromes", "py:my_tasks:palindromes"])
def test_a_language_is_run(source):
    assert cli("run", source, "abba", "ab").stdout.split() == ["accept", "reject"]


def test_outputs_and_domains_are_run():
    assert crasp.run("my_tasks.py:dyck_next", ["a", "ab", "ba"]) == [["a", "b"], ["a", "end"], None]
    found = crasp.run("my_tasks.py:reverse", "a b sep b a a", positions=True)
    assert found == [None, None, ["b"], ["a"], ["end"], None]
    assert crasp.run("my_tasks.py:formula", ["aaa", "aa"]) == [True, False]


def test_a_token_that_the_task_lacks_ends_it():
    assert crasp.run("my_tasks.py:palindromes", ["aa", "aca"], alphabet="abc") == [True, False]
    tokens = ["c", "sep", "b", "a"]
    words = ["a c sep", "a sep c", "a sep"]
    assert crasp.run("my_tasks.py:reverse", words, alphabet=tokens) == [None, None, ["a"]]


def test_drawn_words_that_a_language_rejects_are_not_sampled_as_accepted():
    task = PythonTask("ab", lambda word: word[-1] == "a", draw=lambda n, rng: rng.choices("ab", k=n))
    assert [row["label"] for row in crasp.sample(task, lengths=[9], count=20, kinds=["accepted"]).rows()] == [
        1
    ] * 20


def test_drawing_skips_inputs_without_an_answer():
    task = AnswerTask("ab", lambda given: "yes" if given[0] == "a" else None, answers=["yes", "no"])
    rng = Random(0)
    assert {task.draw(2, rng) for _ in range(50)} == {("a", t, "sep", "yes") for t in "ab"}
    assert AnswerTask("ab", lambda given: None).draw(3, rng) is None


def test_numpy_verdicts_are_taken():
    assert crasp.run(PythonTask("ab", lambda word: np.bool_(len(word) > 1)), ["a", "ab"]) == [False, True]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("my_tasks.py", "as in my_tasks.py:NAME"),
        ("py:my_tasks", "as in py:MODULE:NAME"),
        ("missing.py:task", "cannot read missing.py"),
        ("py:no_such_module:task", "raised ModuleNotFoundError"),
        ("my_tasks.py:nothing", "defines nothing named nothing"),
        ("my_tasks.py:after", "is a function, not a task"),
        ("stops.py:task", "raised SystemExit at stops.py:2"),
        ("my_tasks.py:failing", "the task's broken raised ZeroDivisionError at my_tasks.py:11"),
    ],
)
def test_mistakes_in_a_file_are_named(source, message):
    result = cli("run", source, "aaa")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (PythonTask("ab", lambda word: None), "gave None: expected True or False"),
        (PythonTask("ab", lambda word: "x"), "gave 'x': expected True or False"),
        (
            PythonTask("ab", lambda word: True, outputs=["x"]),
            'gave True: expected None or some of the outputs "x"',
        ),
        (PythonTask("ab", lambda word: ["y"], outputs=["x"]), "gave ['y']"),
        (AnswerTask("a", lambda given: 3, separator="b"), 'expected None or a sequence of the tokens "a"'),
    ],
)
def test_a_wrong_result_is_named(task, message):
    with pytest.raises(crasp.InputError, match=re.escape(message)):
        crasp.run(task, "ab")


@pytest.mark.parametrize("draw", [lambda n, rng: "a" * (n + 1), lambda n, rng: "c" * n, lambda n: "a"])
def test_a_wrong_draw_is_named(draw):
    with pytest.raises(crasp.InputError, match="for length 3, the task's draw"):
        PythonTask("ab", bool, draw=draw).draw(3, Random(0))


def test_a_word_past_the_limit_is_refused():
    with pytest.raises(crasp.LimitError, match="limit of 20,000"):
        crasp.run(PythonTask("ab", bool), f"a^{MAX_PYTHON_WORD + 1}")


def test_a_formula_with_a_file_in_its_comment_runs_no_code():
    assert json.loads(cli("run", "true // see stops.py:task", "a", "--json").stdout) == {"accepted": True}


def test_a_verdict_on_a_word_asks_the_rule_about_no_prefix():
    asked = []
    task = PythonTask("ab", lambda word: asked.append(len(word)) or word.count("a") > word.count("b"))
    assert crasp.run(task, ["ab" * 40 + "a", "b" * 81, "c" + "a" * 80], alphabet="abc") == [
        True,
        False,
        False,
    ]
    rows = list(crasp.sample(task, lengths=81, count=20))
    assert [row["label"] for row in rows] == [int(row["word"].count("a") > 40) for row in rows]
    rows[3]["label"] ^= 1
    # The audit also steps through short words, for its blind spots.
    assert [label.line for label in crasp.check(task, rows).wrong_labels] == [4]
    assert {length for length in asked if length > 20} == {81}


def test_a_task_is_sampled_and_checked():
    assert cli("sample", "my_tasks.py:reverse", "--lengths", 4, "-n", 10, "-o", "rows.jsonl").exit_code == 0
    rows = [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]
    assert len(rows) == 10
    assert all(row["word"][5:] == row["word"][3::-1] for row in rows)
    assert cli("run", "my_tasks.py:reverse", "--check", "rows.jsonl").exit_code == 0
    rows[6]["outputs"][-1] = ["a"]
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    result = cli("run", "my_tasks.py:reverse", "--check", "rows.jsonl")
    assert (result.exit_code, bool(re.search(r"(line |:)7\b", result.output))) == (1, True)


def test_diff_finds_a_shortest_difference_and_proves_nothing_more():
    answer = crasp.diff("my_tasks.py:dyck_next", "next:task:dyck_3")
    assert (answer.verdict, str(answer.witness), answer.shortest) == ("different", "a a a", True)
    assert crasp.diff("my_tasks.py:dyck_next", "next:task:dyck", timeout=0.3).verdict == "unknown"


def test_a_model_is_probed_on_a_task():
    result = cli("probe", "re:a|b|a[ab]*a|b[ab]*b", "my_tasks.py:palindromes", "--json")
    assert (result.exit_code, json.loads(result.stdout)["witness"]["length"]) == (1, 4)

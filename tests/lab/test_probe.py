"""Probing functions, programs and models."""

import json
import subprocess
import sys
from itertools import product

import numpy as np
import pytest

import crasp
from crasp.lab.coded import depends_only_on_counts
from crasp.lab.probe.exhaustive import by_counts
from crasp.machine.lowered_tasks import as_task

import naive
from support import cli
from transformer_support import balanced, random_model

FIVE = "example:at_least_5"


def forgetful(word):
    return word.count("a") >= 5 and word.count("b") < 70


@pytest.mark.parametrize(("size", "length"), [(1, 4), (2, 6), (3, 5), (4, 3)])
def test_every_count_and_last_token_is_tried_once(size, length):
    def seen(word):
        return tuple(sorted(word)), word[-1]

    tried = [
        seen(codes[row, : end + 1].tolist())
        for codes, asked in by_counts(size, length)
        for row, end in np.argwhere(asked)
    ]
    assert sorted(tried) == sorted(set(map(seen, naive.words(range(size), length))))


@pytest.mark.parametrize(("seed", "layers"), list(product(range(6), (1, 2))))
def test_the_shortest_failure_of_a_model_is_that_of_brute_force(seed, layers):
    model = balanced(random_model(seed, "log", 8, 4, 3, layers))
    changed = model.with_arrays({"output.bias": model.output.bias + 1})
    words = ["".join(word) for word in naive.words("ab", 9)]
    verdicts = zip(words, crasp.run(model, words), crasp.run(changed, words), strict=True)
    probe = crasp.probe(changed, model, max_length=9)
    assert (probe.witness and probe.witness.length) == next((len(w) for w, x, y in verdicts if x != y), None)
    assert (probe.method, probe.over) == ("exhaustive", "counts" if layers == 1 else "words")


def test_a_function_of_counts_is_checked_exhaustively():
    probe = crasp.probe(forgetful, FIVE, counts_only=True)
    assert (probe.method, probe.shortest, probe.witness.length, probe.none_up_to) == (
        "exhaustive",
        True,
        75,
        74,
    )
    assert probe.model_accepts is False
    probe = crasp.probe(forgetful, FIVE, counts_only=True, max_length=np.int64(74), seed=np.int64(1))
    assert (probe.verdict, json.loads(json.dumps(probe.to_json()))["assumed"]) == ("agrees", True)
    assert "rests on your word" in str(probe)
    assert not crasp.probe(FIVE, FIVE, counts_only=True, max_length=20).assumed


def test_counts_only_is_refused_where_the_task_depends_on_order():
    with pytest.raises(crasp.InputError, match="needs a task that depends only on token counts"):
        crasp.probe(forgetful, "example:dyck", counts_only=True)


@pytest.mark.parametrize("length", [8, 40, 120])
def test_a_false_claim_that_only_counts_matter_is_caught_at_any_length(length):
    def ends(word):
        return word.count("a") >= 5 and not (len(word) > length and "abab" in "".join(word))

    with pytest.raises(crasp.InputError, match="depends on more than token counts"):
        crasp.probe(ends, FIVE, counts_only=True)


@pytest.mark.parametrize(
    ("function", "task", "shortest"),
    [
        (forgetful, FIVE, 75),
        (lambda word: word[-64:].count("a") >= 5, FIVE, 65),
        (lambda word: word.count("a") > 1.02 * word.count("b"), "example:majority", 101),
        (lambda word: "ba" not in "".join(word[:30]), "example:a_then_b", 31),
    ],
)
def test_search_and_shrinking_reach_the_shortest_failure_without_claiming_so(function, task, shortest):
    probe = crasp.probe(function, task)
    assert (probe.method, probe.shortest, probe.witness.length) == ("search", False, shortest)
    assert function(list(probe.witness)) != naive.accepts(crasp.load(task), probe.witness)
    assert "perhaps not the shortest" in str(probe)


def test_a_search_that_finds_nothing_proves_nothing():
    probe = crasp.probe(lambda word: word.count("a") >= 5, FIVE, max_length=40)
    assert (probe.verdict, probe.method, probe.none_up_to) == ("unknown", "search", 12)


def test_running_out_of_time_is_unknown():
    probe = crasp.probe(lambda w: w.count("a") >= 5, FIVE, counts_only=True, max_length=10**5, timeout=0.2)
    assert probe.verdict == "unknown"
    assert "time limit" in probe.reason


@pytest.mark.parametrize(
    ("source", "counts_only"),
    [
        ('previously("a") && #"a" > #"b"', True),
        ("re:b*(ab*ab*)*", True),
        ("re:(a|b)*b", True),
        ("re:a*b*", False),
        ("example:dyck", False),
        ('ago("a", 1)', False),
    ],
)
def test_which_tasks_depend_only_on_counts(source, counts_only):
    assert depends_only_on_counts(as_task(crasp.load(source)), ("a", "b")) == counts_only


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (forgetful, {"max_length": 2.5}, "max_length must be a whole number"),
        (lambda word: 0.7, {}, "must return True or False"),
        (lambda word: None, {}, "must return True or False"),
        (lambda word: word[3], {}, "raised IndexError on a word of length 1"),
        (forgetful, {"max_length": 10**9}, "past the limit"),
        (forgetful, {"bos": 0}, "only to a PyTorch module"),
    ],
)
def test_misuse_is_named(function, options, message):
    with pytest.raises(crasp.CraspError, match=message):
        crasp.probe(function, FIVE, **options)


def test_the_command_loads_a_function_from_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    file = tmp_path / "my model.py"
    file.write_text("def accepts(word):\n    return 5 <= word.count('a') < 30\n")
    result = cli("probe", f"{file}:accepts", FIVE, "--counts-only", "--json")
    assert (result.exit_code, json.loads(result.stdout)["witness"]["runs"]) == (1, [[["a"], 30]])
    assert cli("probe", f"{file}:accepts", FIVE, "--counts-only", "--max-length", 29).exit_code == 0
    assert "defines nothing named other" in cli("probe", f"{file}:other", FIVE).stderr
    assert "no such file" in cli("probe", f"{tmp_path}/none.py:f", FIVE).stderr


def test_without_pytorch_only_training_is_refused(tmp_path):
    script = """
import sys
sys.modules["torch"] = None
import crasp
from crasp.cli.main import main
model = crasp.compile("example:at_least_5", kind="log")
print(crasp.probe(model, "example:at_least_5", max_length=20).verdict)
main(["train", "example:at_least_5"])
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "agrees\n")
    assert 'pip install ".[torch]"' in result.stderr
    assert "Traceback" not in result.stderr

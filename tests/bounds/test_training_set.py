"""`bound --data`: whether one training set rules out every rival."""

import json
from random import Random

import pytest

import crasp
from crasp.enumeration.classes import ProgramClass

import naive
from naive_enumeration import languages
from support import REAL, cli, needs_real

AB = ("a", "b")


def labelled(target, words):
    return [(word, naive.accepts(target, word)) for word in words]


def test_the_answer_is_that_of_a_naive_enumeration():
    rng, answers = Random(0), []
    _, smallest = languages(ProgramClass("plus", 6), AB, signed=True)
    formulas = [formula for _, formula in smallest.values()]
    for formula in rng.sample(formulas, 12):
        target = crasp.Program(formula, alphabet=AB)
        data = labelled(target, rng.sample(list(naive.words(AB, 6)), rng.choice([6, 100])))
        fitting = [rival for rival in formulas if all(naive.accepts(rival, w) == label for w, label in data)]
        result = crasp.bound(target, size=6, data=data)
        assert result.enough == (len(fitting) == 1)
        if not result.enough:
            assert all(naive.accepts(result.impostor, word) == label for word, label in data)
            assert naive.accepts(target, result.witness) == result.target_accepts
            assert naive.accepts(result.impostor, result.witness) != result.target_accepts
        answers.append(result.enough)
    assert set(answers) == {True, False}


def test_adding_the_words_that_it_names_makes_a_set_enough():
    target = crasp.load("example:at_least_5")
    data = labelled(target, [("a",)])
    while not (result := crasp.bound(target, data=data)).enough:
        data.append((tuple(result.witness), result.target_accepts))
        assert len(data) < 20
    assert (
        crasp.diff(crasp.learn(data, fragment="plus", size=6, alphabet=AB).program, target).verdict
        == "equivalent"
    )


def test_the_command_reads_several_files_and_answers_in_its_status(tmp_path):
    cli("bound", "example:at_least_5", "--teach", tmp_path / "all.csv")
    header, *rows = (tmp_path / "all.csv").read_text().splitlines()
    (tmp_path / "short.csv").write_text("\n".join([header, *rows[:2]]))
    (tmp_path / "long.csv").write_text("\n".join([header, *rows[2:]]))
    both = cli("bound", "example:at_least_5", "--data", tmp_path / "short.csv", tmp_path / "long.csv")
    assert (both.exit_code, both.stdout.splitlines()[0]) == (0, "training set: enough")
    part = cli(
        "bound", "example:at_least_5", "--data", tmp_path / "short.csv", "--json", "-o", tmp_path / "x.cr"
    )
    assert (part.exit_code, json.loads(part.stdout)["enough"]) == (1, False)
    assert cli("run", tmp_path / "x.cr", "--check", tmp_path / "short.csv").exit_code == 0


def test_a_wrong_label_is_named_by_its_line():
    with pytest.raises(crasp.InputError, match="line 2 accepts b"):
        crasp.bound("example:only_a", data=[("a", True), ("b", True)])


def test_the_tokens_of_the_data_take_the_place_of_the_stand_in():
    result = crasp.bound('historically("a")', data=labelled(crasp.load("example:only_a"), naive.words(AB, 3)))
    assert (result.enough, result.alphabet) == (True, AB)


def test_a_class_that_is_not_gone_through_is_never_called_ruled_out():
    result = crasp.bound(
        "example:dyck", data=labelled(crasp.load("example:dyck"), naive.words(AB, 8)), timeout=0.3
    )
    assert result.enough is None
    assert "not known to be enough" in str(result)


@needs_real
def test_the_published_words_of_d4_leave_an_impostor():
    file = REAL / "datasets" / "D4_next_src.txt"
    result = crasp.bound("example:dyck_4", data=file)
    assert (result.enough, result.unlabelled_rows) == (False, 60)
    prefixes = [
        line[:end] for line in file.read_text().replace(" ", "").split() for end in range(1, len(line) + 1)
    ]
    assert crasp.run(result.impostor, prefixes) == crasp.run("example:dyck_4", prefixes)
    assert crasp.diff(result.impostor, "example:dyck_4").verdict == "different"

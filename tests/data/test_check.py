"""`crasp run --check`: auditing data sets."""

import json

import pytest

import crasp

from support import cli


def test_only_wrong_labels_fail_the_audit(tmp_path):
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    train.write_text("word,label\nab,1\nba,0\na b,1\n")
    test.write_text("aabb,yes\nba,no\n")
    result = cli("run", "example:dyck", "--check", train, test, "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["rows"], found["wrong_labels"]) == (0, 5, [])
    assert [(row["line"], row["first_line"]) for row in found["duplicates"]] == [(4, 2)]
    assert found["overlaps"] == [{"file": str(test), "line": 2, "first_file": str(train), "first_line": 3}]
    test.write_text("aabb,yes\nba,yes\n")
    result = cli("run", "example:dyck", "--check", test)
    assert result.exit_code == 1 and "test.csv:2: b a is rejected, but labelled 1" in result.stdout


def test_words_that_differ_only_in_unmentioned_tokens_are_not_repeats(tmp_path):
    (tmp_path / "d.csv").write_text("ax,1\nay,1\nxy,0\n")
    audit = crasp.check('#"a" >= 1', tmp_path / "d.csv")
    assert not audit.wrong_labels and not audit.duplicates


@pytest.mark.parametrize(
    ("row", "position"),
    [
        ({"prefixes": [0, 0, 0, 1]}, 2),
        ({"prefixes": [0, 1, 0, 1], "label": 0}, 4),
        ({"next": [["a", "b"], ["a"], ["b"], ["a"]]}, 3),
        ({"states": ["odd", "even", "odd", "odd"]}, 4),
    ],
)
def test_labels_for_each_position(tmp_path, row, position):
    (tmp_path / "d.jsonl").write_text(json.dumps({"word": "abab", **row}))
    (wrong,) = crasp.check("example:dyck_4", tmp_path / "d.jsonl").wrong_labels
    assert (wrong.line, wrong.position) == (1, position)


def test_command_takes_labels_from_a_file_of_any_name(tmp_path):
    (tmp_path / "words.txt").write_text("aab\nabb\n")
    (tmp_path / "gold.txt").write_text("1\n1\n")
    result = cli("run", '#"a" > #"b"', "--check", tmp_path / "words.txt", "--labels", tmp_path / "gold.txt")
    assert result.exit_code == 1
    assert "gold.txt:2" in result.stdout


def test_words_of_brackets_and_commas_are_not_taken_for_lists(tmp_path):
    (tmp_path / "d.tsv").write_text("[1,2]\t1\n[2,2,1]\t1\n[]\t0\n[1,,2]\t0\n")
    audit = crasp.check(r"re:\[[12](,[12])*\]", tmp_path / "d.tsv")
    assert (audit.rows, audit.wrong_labels) == (4, ())


def test_lengths_and_seeds_are_not_labels(tmp_path):
    (tmp_path / "d.csv").write_text("input,target,length,seed\na,1,1,0\nb,0,1,0\n")
    assert crasp.check('"a"', tmp_path / "d.csv").wrong_labels == ()
    with pytest.raises(crasp.InputError, match="no column or key of labels"):
        crasp.check('"a"', [{"word": "b", "length": 1}])


def test_power_in_latex_is_refused_in_data():
    with pytest.raises(crasp.InputError, match="plain whole number"):
        crasp.learn([("a^{3}", True), ("b", False)])


def test_power_counts_once_against_the_limit(monkeypatch):
    monkeypatch.setattr("crasp.data.files.parsing.MAX_DATA_TOKENS", 30)
    assert crasp.learn([("a^8 b^8", True)]).verdict == "fits"


@pytest.mark.parametrize(
    "spelled",
    [lambda answer: [None, [answer]], lambda answer: f'[null, ["{answer}"]]', lambda answer: f"- {answer}"],
)
def test_swapped_answers_are_wrong_however_they_are_given(spelled):
    for answers, wrong in ("oe", 0), ("eo", 2):
        rows = [(word, spelled(answer)) for word, answer in zip(["1 sep", "0 sep"], answers, strict=True)]
        assert len(crasp.check("task:parity", rows).wrong_labels) == wrong


def test_sets_in_pairs_are_outputs():
    assert not crasp.check("next:task:dyck", [("ab", [["a", "b"], ["a", "end"]])]).wrong_labels
    assert crasp.check("next:task:dyck", [("ab", [["a", "b"], ["a"]])]).wrong_labels

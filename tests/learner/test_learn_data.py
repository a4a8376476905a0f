"""Learning from labelled words."""

import random

import pytest

import crasp
from crasp.api import learning
from crasp.budget import Budget
from crasp.enumeration.classes import ProgramClass
from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.learning import fitting_formula

import naive
from learning_targets import TASKS, labelled_words, theorem_cases
from support import REAL, needs_real

# Parts of the search get a share of the limit, so a long one keeps results the same on a busy machine.
PATIENT = {"timeout": 1000}


def all_words(source, length, tokens="ab"):
    program = crasp.load(source)
    return [(word, naive.accepts(program, word)) for word in naive.words(tokens, length)]


def assert_equivalent(learned, source):
    assert learned.verdict == "fits"
    assert crasp.diff(learned.program, source).verdict == "equivalent", learned


@pytest.mark.parametrize("task", ["majority", "Dyck-1", "D_2", "D_4"])
def test_a_thousand_words_with_near_misses_give_the_exact_language(task):
    learned = crasp.learn(labelled_words(TASKS[task]), **PATIENT)
    assert_equivalent(learned, TASKS[task])
    assert learned.size <= crasp.info(TASKS[task]).size


def test_the_training_length_is_enough_and_one_less_is_not():
    for target, options, bracket in theorem_cases(50):
        learned = crasp.learn(all_words(target, bracket.lower), **options, **PATIENT)
        assert_equivalent(learned, target)
        assert learned.program.output in bracket.program_class
        assert all_words(bracket.impostor, bracket.lower - 1) == all_words(target, bracket.lower - 1)
        assert crasp.diff(bracket.impostor, target).verdict == "different"


@needs_real
@pytest.mark.parametrize("name", ["L3", "aa_star"])
def test_published_data_sets_are_fitted(name):
    source, targets = sorted((REAL / "datasets").glob(f"{name}_*"))
    program = crasp.learn([source, targets]).program
    for word, labels in zip(source.read_text().split(), targets.read_text().split(), strict=True):
        assert naive.values(program, word) == [label == "1" for label in labels]


def test_minimal_is_claimed_only_with_a_proof():
    learned = crasp.learn(all_words("example:majority", 6), prove=True, **PATIENT)
    assert (learned.size, learned.covered, learned.minimal) == (7, 6, True)
    learned = crasp.learn(labelled_words(TASKS["Dyck-1"], 300))
    assert not learned.minimal
    assert learned.covered < learned.size - 1


def test_weights_and_constants_are_solved_for():
    rng, target = random.Random(0), crasp.parse('7 * #"a" - 4 * #"b" + 2 * #"c" > 19')
    words = [tuple(rng.choices("abc", [1, 2, 1], k=rng.randint(1, 40))) for _ in range(1500)]
    learned = crasp.learn([(word, naive.accepts(target, word)) for word in words], **PATIENT)
    assert_equivalent(learned, target)


def test_labels_for_each_position():
    target = crasp.parse('"b" && #"a" == 2')
    rows = [(word, naive.values(target, word)) for word in naive.words("ab", 6)]
    assert_equivalent(crasp.learn(rows), target)


def test_wrong_labels_are_tolerated_and_named():
    rows = labelled_words(TASKS["Dyck-1"], 600)
    flipped = [17, 230, 401, 555]
    for row in flipped:
        rows[row] = rows[row][0], not rows[row][1]
    learned = crasp.learn(rows, errors=4, **PATIENT)
    assert_equivalent(learned, TASKS["Dyck-1"])
    assert learned.wrong == tuple(f"line {row + 1}" for row in flipped)


def test_a_wrong_label_that_is_not_allowed_for_is_fitted_with_a_hint():
    rows = dict(all_words('#"a" >= 3', 7))
    rows[tuple("abbabab")] = False
    learned = crasp.learn(rows, fragment="plus", **PATIENT)
    assert all(naive.accepts(learned.program, word) == label for word, label in rows.items())
    assert "--errors 1" in learned.hint


def test_contradictions_need_enough_errors():
    rows = [("ab", True), ("b", False), ("ab", False), ("ab", True)]
    with pytest.raises(crasp.InputError, match=r"(?s)line 1 accepts a b and line 3 rejects it.*--errors 1"):
        crasp.learn(rows)
    assert crasp.learn(rows, errors=1).wrong == ("line 3",)


@pytest.mark.parametrize("options", [{"fragment": "tl"}, {"precision": 1}, {"depth": 1, "fragment": "plus"}])
def test_the_program_is_in_the_class(options):
    rows = all_words('#"a" >= 3', 7)
    learned = crasp.learn(rows, **options, **PATIENT)
    assert learned.program.output in learned.program_class
    assert all(naive.accepts(learned.program, word) == label for word, label in rows)


def test_a_class_that_is_too_small_has_none():
    learned = crasp.learn(all_words("example:majority", 5), size=6, **PATIENT)
    assert (learned.verdict, learned.program, learned.covered) == ("none", None, 6)


def test_running_out_of_time_is_unknown():
    learned = crasp.learn(all_words("example:dyck", 6), timeout=1e-9)
    assert (learned.verdict, learned.minimal) == ("unknown", False)
    assert "time limit" in learned.reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one of"),
        ({"data": [("a", True)], "target": '"a"'}, "exactly one of"),
        ({"data": []}, "no labelled words"),
        ({"data": 5}, "expected a file"),
        ({"data": [("a", True), "ab"]}, "<data>:2: this row is not a pair"),
        ({"data": [("ab", "maybe")]}, '<data>:1: "maybe" is not a label'),
        ({"data": [("abb", [True, False])]}, "<data>:1: 2 labels"),
        ({"data": [("ac", True)], "alphabet": "ab"}, '"c" is outside'),
        ({"data": [("a", True)], "errors": -1}, "at least 0"),
        ({"data": [("a", True)], "labels": "labels.txt"}, "each file of words"),
        ({"target": '"a"', "errors": 1}, "only for learning from data"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(crasp.InputError, match=message):
        crasp.learn(**arguments)


def test_a_sample_is_data():
    assert_equivalent(
        crasp.learn(crasp.sample("example:majority", lengths="1-9", count=200)), "example:majority"
    )


def test_wrong_rows_of_several_files_name_their_file(tmp_path):
    (tmp_path / "one.csv").write_text("a,1\nb,0\na,1\n")
    (tmp_path / "two.csv").write_text("bb,0\na,0\n")
    learned = crasp.learn([tmp_path / "one.csv", tmp_path / "two.csv"], errors=1)
    assert learned.wrong == (f"line 2 of {tmp_path / 'two.csv'}",)


def test_too_much_data_is_refused(monkeypatch):
    monkeypatch.setattr(learning, "MAX_LEARNED_TOKENS", 3)
    with pytest.raises(crasp.LimitError, match="3 tokens"):
        crasp.learn([("abab", True)])


def test_the_hint_counts_every_outvoted_row():
    rows = [("a", True), ("a", False)] * 2
    with pytest.raises(crasp.InputError, match="--errors 2 or more"):
        crasp.learn(rows, errors=1)
    assert crasp.learn(rows, errors=2).verdict == "fits"


def test_a_row_that_contradicts_itself_costs_an_error(tmp_path):
    (tmp_path / "words.jsonl").write_text('{"word": ["a", "b"], "label": 1, "prefixes": [0, 0]}\n')
    learned = crasp.learn(tmp_path / "words.jsonl", errors=1)
    assert (learned.labels, learned.mistakes, learned.wrong) == (3, 1, ("line 1",))


def test_a_fitting_formula_is_in_the_class_or_none():
    target = crasp.load("example:majority")
    rows = [([*map("ab".index, word)], naive.values(target, word)) for word in naive.words("ab", 6)]
    examples = LabelledTape(("a", "b"), rows)
    found = fitting_formula(examples, ProgramClass("full", 7), Budget(1000))
    assert crasp.diff(found, target).verdict == "equivalent"
    assert fitting_formula(examples, ProgramClass("full", 6), Budget(1000)) is None
    assert fitting_formula(examples, ProgramClass("full"), Budget(1e-9)) is None

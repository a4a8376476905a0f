"""The bracket of `bound`: both ends are right, and the impostor is what it claims to be."""

from math import inf
from random import Random

import numpy as np
import pytest

import crasp
from crasp.bounds import latest_disagreement as record
from crasp.bounds import learned, training_length
from crasp.bounds.guesses import guess_impostors
from crasp.bounds.neighbours import try_neighbours
from crasp.bounds.rivals import Rivals
from crasp.bounds.upper import narrowed, upper_end
from crasp.budget import Budget
from crasp.decide.finding import Finding
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.listing import Enumeration

import naive
from naive_enumeration import first_difference, languages
from random_programs import random_program

AB = ("a", "b")
PLUS_8 = ProgramClass("plus", 8)


def assert_impostor(target, result):
    assert result.impostor.output in result.program_class
    answer = crasp.diff(target, result.impostor)
    assert answer.shortest
    assert answer.witness.length == result.witness.length == result.lower
    assert (
        crasp.run(target, result.witness)
        == result.target_accepts
        != crasp.run(result.impostor, result.witness)
    )


def bound_in(program_class, target, **options):
    return crasp.bound(target, **program_class.to_json(), **options)


@pytest.mark.parametrize(
    ("program_class", "signed"),
    [
        (PLUS_8, False),
        (ProgramClass("plus", 7, precision=2), False),
        (ProgramClass("tl", 7), False),
        (ProgramClass("full", 7), True),
    ],
    ids=str,
)
def test_exact_lengths_equal_those_of_a_naive_enumeration(program_class, signed):
    table, smallest = languages(program_class, AB, signed=signed)
    rows = np.array([table.rows[number] for number in smallest])
    for number in Random(0).sample(sorted(smallest), 20 if program_class == PLUS_8 else 6):
        target = crasp.Program(smallest[number][1], alphabet=AB)
        result = bound_in(program_class, target)
        assert result.lower == result.upper == first_difference(rows != table.rows[number]).max(), target
        assert program_class.fragment == "full" or result.upper <= upper_end(program_class, AB, target)
        assert_impostor(target, result)


def test_what_a_small_class_rules_out_bounds_a_larger_one():
    rng, narrower = Random(3), 0
    _, smallest = languages(PLUS_8, AB, signed=False)
    for size, formula in rng.sample([entry for entry in smallest.values() if entry[0] > 4], 4):
        target = crasp.Program(formula, alphabet=AB)
        length = crasp.bound(target, fragment="plus", size=size - 1).upper
        for row in crasp.bound(target, fragment="plus", size=12).by_size:
            program_class = ProgramClass("plus", row.size)
            upper = max(length, upper_end(narrowed(program_class, size - 1, length), AB, target))
            assert row.lower == row.upper <= upper
            narrower += upper < upper_end(program_class, AB, target) / 2
    assert narrower > 6


@pytest.mark.parametrize(
    ("target", "options", "length"),
    [
        ("example:at_least_5", {}, 6),
        ("example:only_a", {"fragment": "plus", "size": 10}, 17),
        ("example:majority", {"fragment": "full", "depth": 1}, 4),
        ("example:even_length", {}, 4),
        # Over an open alphabet the rivals may tell another token from a.
        ('historically("a")', {"fragment": "plus", "size": 10}, 17),
        # A target outside the class has rivals too.
        ('#"a" >= 1000000000000', {"size": 5}, 10**12),
    ],
)
def test_known_lengths(target, options, length):
    result = crasp.bound(target, **options)
    assert (result.lower, result.upper, result.exact) == (length, length, True)
    assert_impostor(target, result)


def test_with_no_rival_but_constants_one_token_is_enough():
    result = crasp.bound("true", alphabet="a", depth=0, size=6)
    assert (result.lower, result.upper, str(result.impostor.output)) == (1, 1, "false")


@pytest.mark.parametrize(
    ("target", "options", "least"),
    [
        ("example:only_a", {"fragment": "plus", "size": 10}, 17),
        ("example:only_a", {"fragment": "plus", "size": 30}, 2**24 + 1),
        ("example:only_a", {"fragment": "plus", "size": 30, "precision": 4}, 60),
        ("example:only_a", {"fragment": "plus", "size": 30, "depth": 1}, 2**24 + 1),
        ("example:only_a", {"fragment": "tl", "size": 30}, 27),
        ('#"a" >= 1000000000000000000', {}, 10**18 + 1),
        ("example:dyck_4", {}, 10),
        ("example:majority", {"size": 19}, 256),
    ],
)
def test_guesses_alone_find_late_impostors(target, options, least):
    program = crasp.Program(crasp.load(target).output, alphabet=AB)
    program_class = ProgramClass(
        **{"fragment": program.measures.fragment, "size": program.measures.size, **options}
    )
    rivals = Rivals(program.output, program_class, AB)
    guess_impostors(rivals, program_class.size, Budget(20), None)
    assert rivals.lower >= least
    assert rivals.pair[1].output in program_class


@pytest.mark.parametrize("fragment", ["tl", "plus", "full"])
def test_the_formula_bounds_the_first_difference_of_random_pairs(fragment):
    rng, checked = Random(4), 0
    while checked < 60:
        target, rival = (random_program(rng, fragment, lines=2, constants=9, closed=True) for _ in range(2))
        measures = rival.measures
        if fragment != "full" or max(measures.depth, target.measures.depth) <= 1:
            program_class = ProgramClass(measures.fragment, measures.size, measures.precision, measures.depth)
            witness = crasp.diff(target, rival).witness
            assert (witness.length if witness else 0) <= upper_end(program_class, AB, target)
            checked += 1


def test_the_formula_is_the_stated_one():
    target = crasp.parse('#"a" >= 5')
    assert upper_end(ProgramClass("plus", 10), AB, target) == 1 + 5 + 2**7
    assert upper_end(ProgramClass("plus", 30, precision=4), AB, target) == 1 + 5 + 4 * 16 + 8
    assert upper_end(ProgramClass("tl", 10), AB, target) == 1 + 5 + 9
    assert upper_end(ProgramClass("full", 10, depth=1), AB, target) == 1 + 2 * 6 * 2**20


@pytest.fixture
def unenumerated(monkeypatch):
    """No class can be gone through beyond size 7."""
    monkeypatch.setattr(Enumeration, "seconds_to", lambda _, size, goal: 0 if goal <= 7 else inf)


def test_the_learner_raises_the_lower_end_of_a_class_that_is_too_large(unenumerated, monkeypatch):
    monkeypatch.setattr(training_length, "guess_impostors", lambda *_: None)
    monkeypatch.setattr(learned, "_FRUITLESS_TRIES", 1)
    result = crasp.bound("example:dyck", timeout=2000)
    assert (result.upper, result.covered, result.found_by) == (None, 7, "learner")
    assert result.lower >= 6
    assert_impostor("example:dyck", result)
    assert "too large" in result.reason
    assert "the learner found" in str(result)
    assert "undecidable" in str(result)
    assert (result.least_size, result.least_size_proved) == (16, False)


def test_the_learner_is_asked_as_learn_would_be_at_the_last_lower_end(unenumerated, monkeypatch):
    def noted(examples, program_class, budget, seed):
        rows = examples.prefixes(examples.ends())
        asked.append(([(tuple(codes), labels[-1]) for codes, labels in rows], program_class.size, seed))
        return fitting_formula(examples, program_class, budget, seed)

    asked, fitting_formula = [], learned.fitting_formula
    monkeypatch.setattr(learned, "fitting_formula", noted)
    monkeypatch.setattr(learned, "_FRUITLESS_TRIES", 1)
    result = crasp.bound('#"a" == 2 && "b"', size=10, alphabet=AB, timeout=2000)
    for row in result.by_size[0], result.by_size[-1]:
        words = [(word, word.count(0) == 2 and word[-1] == 1) for word in naive.words((0, 1), row.lower)]
        assert row.lower == row.upper or (words, row.size, 0) in asked
    assert not result.exact


@pytest.mark.parametrize(
    ("target", "fragment", "length"), [("re:(a(a(a(ab)*b)*b)*b)*", "full", 10), ("re:a+b+a+b+", "plus", 6)]
)
def test_neighbours_of_the_automaton_are_impostors(target, fragment, length):
    program = crasp.define(target, alphabet=AB).program
    rivals = Rivals(program.output, ProgramClass(fragment, 60), AB)
    try_neighbours(rivals, [60], Budget(2000), None)
    assert rivals.lower >= length
    assert crasp.diff(target, rivals.pair[1]).witness.length == rivals.lower


def test_each_row_by_size_is_the_answer_for_that_size():
    result = crasp.bound('!(#"a" < 3) && true', size=10, alphabet=AB)
    assert (result.least_size, result.least_size_proved) == (5, True)
    assert [row.size for row in result.by_size] == [5, 6, 7, 8, 9, 10]
    for row in result.by_size:
        assert row.lower == row.upper == crasp.bound('#"a" >= 3', size=row.size, alphabet=AB).upper
        assert row.impostor.measures.size <= row.size
        assert crasp.diff('#"a" >= 3', row.impostor).witness.length == row.lower
    assert crasp.bound('#"a" >= 3', size=4).by_size == ()


def test_rows_past_the_enumeration_are_brackets(unenumerated):
    rows = crasp.bound("example:only_a", size=12, timeout=2000).by_size
    assert [(row.lower, row.upper) for row in rows if row.size in (7, 10, 12)] == [
        (4, 4),
        (17, 67),
        (65, 259),
    ]


def test_a_tl_target_meets_rivals_that_count():
    assert crasp.bound("example:only_a", size=8).program_class == PLUS_8
    assert crasp.bound("example:only_a", size=8).upper == 5
    assert crasp.bound("example:only_a", size=8, fragment="tl").program_class.fragment == "tl"


def test_a_task_is_bounded_through_one_output():
    task = 'alphabet "a" "b"\noutput "many" = #"a" >= 5\noutput "last" = "b"'
    assert crasp.bound(crasp.load(task, output="many")).upper == 6
    with pytest.raises(crasp.InputError, match="--output"):
        crasp.bound(task)


def test_an_upper_end_too_long_to_print_is_none():
    result = crasp.bound("example:only_a", fragment="plus", size=10**9, timeout=1)
    assert result.upper is None
    assert "finite" in result.no_formula


def test_an_undecided_rival_keeps_the_answer_inexact(monkeypatch):
    def gives_up_on_equivalence(*arguments, **options):
        finding = find_difference(*arguments, **options)
        return finding if finding.word else Finding(reason="gave up")

    find_difference = record.find_difference
    monkeypatch.setattr(record, "find_difference", gives_up_on_equivalence)
    result = crasp.bound("example:majority")
    assert (result.lower, result.upper, result.covered) == (4, None, 6)
    assert "undecided" in result.reason


def test_a_listed_program_past_the_precision_is_never_the_impostor():
    result = crasp.bound("example:majority", size=10, precision=1)
    assert_impostor("example:majority", result)


def test_a_definable_regex_is_bounded_as_its_program():
    result = crasp.bound("re:a+", alphabet=AB, fragment="plus", size=10)
    assert (result.lower, result.upper) == (17, 17)
    with pytest.raises(crasp.UnsupportedError, match="no program"):
        crasp.bound("re:(b*ab*a)*b*")


def test_a_regex_that_needs_period_needs_no_learner(monkeypatch):
    monkeypatch.setattr("crasp.learner.learning.from_queries", None)
    result = crasp.bound("re:(aa)*")
    assert (result.lower, result.upper, result.program_class) == (4, 4, ProgramClass("extended", 7))


def test_progress_is_reported():
    seen = set()
    crasp.bound(
        "example:at_least_5", size=15, depth=1, progress=lambda description, *_: seen.add(description)
    )
    assert {"trying impostors", "programs of size 6"} <= seen


@pytest.mark.parametrize("options", [{"size": 0}, {"fragment": "regular"}, {"depth": -1}, {"precision": 1.5}])
def test_a_wrong_class_is_refused(options):
    with pytest.raises(crasp.InputError, match="must be"):
        crasp.bound("example:only_a", **options)


def test_a_constant_impostor_is_spelled_as_one():
    assert str(crasp.bound('#"a" >= 3', depth=0).impostor.output) == "false"

"""The bracket of `bound`: both ends are right, and the impostor is what it claims to be."""

from random import Random

import numpy as np
import pytest

import crasp
from crasp.bounds import latest_disagreement as record
from crasp.bounds.training_length import TrainingLength
from crasp.bounds.upper import upper_end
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


def test_the_theorem_holds_end_to_end():
    """With all words up to the training length the learner is right. With one token less it may not be."""
    rng, checked = Random(3), 0
    _, smallest = languages(PLUS_8, AB, signed=False)
    for size, formula in rng.sample(list(smallest.values()), 200):
        target = crasp.Program(formula, alphabet=AB)
        result = crasp.bound(target, fragment="plus")
        assert result.exact
        if result.lower > 14:
            continue
        words = list(naive.words(AB, result.lower))
        labels = crasp.run(target, [list(word) for word in words])
        learned = crasp.learn(list(zip(words, labels, strict=True)), fragment="plus", size=size, alphabet=AB)
        assert crasp.diff(learned.program, target).verdict == "equivalent", target
        shorter = [list(word) for word in words if len(word) < result.lower]
        assert crasp.run(result.impostor, shorter) == labels[: len(shorter)]
        if (checked := checked + 1) == 50:
            break
    assert checked == 50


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
    search = TrainingLength(program, program_class, AB, Budget(600), None)
    search.guess()
    assert search.record.lower >= least
    assert search.record.pair[1].output in program_class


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


def test_a_class_too_large_to_enumerate_gets_the_impostors_of_smaller_ones(monkeypatch):
    monkeypatch.setattr(Enumeration, "can_reach", lambda _, size, goal: goal <= 12)
    result = crasp.bound("example:dyck", timeout=2000)
    assert (result.lower, result.upper, result.covered) == (5, None, 12)
    assert_impostor("example:dyck", result)
    assert "too large" in result.reason
    assert "undecidable" in str(result)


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
    with pytest.raises(crasp.UnsupportedError, match=r"(?s)no C-RASP program.*--fragment extended"):
        crasp.bound("re:(aa)*")


def test_a_regex_that_needs_period_is_bounded_as_a_learned_program():
    result = crasp.bound("re:(aa)*", fragment="extended", timeout=600)
    assert (result.lower, result.upper, result.program_class.size) == (4, 4, 7)
    assert "The learner found" in str(result)
    unlearned = crasp.bound("re:(b*ab*a)*b*", fragment="extended", timeout=1)
    assert (unlearned.lower, unlearned.upper) == (0, None)
    assert "found in time" in unlearned.reason


def test_progress_is_reported():
    seen = set()
    crasp.bound("example:at_least_5", progress=lambda description, *_: seen.add(description))
    assert {"trying impostors", "programs of size 6"} <= seen


@pytest.mark.parametrize("options", [{"size": 0}, {"fragment": "regular"}, {"depth": -1}, {"precision": 1.5}])
def test_a_wrong_class_is_refused(options):
    with pytest.raises(crasp.InputError, match="must be"):
        crasp.bound("example:only_a", **options)


def test_a_constant_impostor_is_spelled_as_one():
    assert str(crasp.bound('#"a" >= 3', depth=0).impostor.output) == "false"

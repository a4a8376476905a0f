"""Length complexities of whole classes, and teaching sets, against the naive enumeration."""

import numpy as np
import pytest

import crasp
from crasp.enumeration.classes import ProgramClass
from crasp.logic.formula import FALSE

import naive
from naive_enumeration import languages

AB = ("a", "b")


def latest_first_words(rows):
    """Over all pairs of rows, the latest first word in the symmetric and in the one-sided difference."""
    # One integer for each row, with shorter prefixes in lower bits.
    numbers = [int.from_bytes(np.packbits(row.T, bitorder="little").tobytes(), "little") for row in rows]

    def latest(differences):
        return -(-max((bits & -bits).bit_length() for bits in differences) // len(rows[0]))

    return latest(x ^ y for x in numbers for y in numbers), latest(x & ~y for x in numbers for y in numbers)


@pytest.mark.parametrize(
    "program_class",
    [
        ProgramClass("plus", 5),
        ProgramClass("tl", 7),
        ProgramClass("plus", 6, 1, 2),
        ProgramClass("extended", 4),
    ],
    ids=str,
)
def test_length_complexities_equal_those_of_a_naive_enumeration(program_class):
    table, smallest = languages(program_class, AB, signed=True, complete=10)
    result = crasp.class_bound(**program_class.to_json())
    expected = latest_first_words([table.rows[number] for number in smallest])
    for side, length in zip((result.symmetric, result.one_sided), expected, strict=True):
        assert side.lower == side.upper == side.witness.length == length
        assert [naive.accepts(program, side.witness) for program in side.pair] == [True, False]
        assert all(program.output in program_class for program in side.pair)
        assert crasp.diff(*side.pair, subset=side is result.one_sided).witness.length == length


def test_a_large_class_gets_a_bracket_from_late_switches():
    result = crasp.class_bound(size=30)
    assert (result.symmetric.lower, result.one_sided.lower) == (2**27, 2**28)
    assert result.symmetric.upper == result.one_sided.upper == 2**28 + 1


def test_the_class_can_come_from_an_input():
    result = crasp.class_bound("example:at_least_5")
    assert (result.program_class, result.symmetric.lower) == (ProgramClass("plus", 6), 8)
    with pytest.raises(crasp.InputError, match="needs a size"):
        crasp.class_bound()


@pytest.mark.parametrize(
    ("target", "program_class", "signed"),
    [
        ("example:at_least_5", ProgramClass("plus", 8), False),
        ("example:majority", ProgramClass("full", 7), True),
    ],
    ids=str,
)
def test_a_teaching_set_rules_out_every_rival(target, program_class, signed):
    result = crasp.bound(target, teach=True, **program_class.to_json())
    program = crasp.load(target)
    assert all(naive.accepts(program, word) == label for word, label in result.teaching_set)
    assert max(len(word) for word, _ in result.teaching_set) == result.lower
    assert len(result.teaching_set) < 20
    table, smallest = languages(program_class, AB, signed=signed)
    fitting = [
        number
        for number, (_, formula) in smallest.items()
        if all(naive.accepts(formula, word) == label for word, label in result.teaching_set)
    ]
    assert fitting == [table.number(program.output, AB)]


def test_a_teaching_word_past_the_limit_is_refused():
    with pytest.raises(crasp.LimitError, match="teaching word"):
        crasp.bound('#"a" >= 1000000000000', size=4, teach=True)


def test_a_teaching_set_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("crasp.bounds.teaching.MAX_TEACHING_TOKENS", 100)
    with pytest.raises(crasp.LimitError, match="limit of 100 tokens"):
        crasp.bound("false", alphabet=AB, size=9, teach=True)


def test_the_enumeration_needs_no_guess_to_start_from(monkeypatch):
    monkeypatch.setattr("crasp.bounds.complexity.late_switch", lambda *_: FALSE)
    result = crasp.class_bound(size=3, depth=0)
    assert [(side.lower, side.upper) for side in (result.symmetric, result.one_sided)] == [(1, 1), (1, 1)]

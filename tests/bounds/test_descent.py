"""Searching down from the labels finds the same languages as building every tree."""

from random import Random

import numpy as np
import pytest

import crasp
from crasp.budget import Budget
from crasp.enumeration import listing
from crasp.enumeration.behaviours import Corpus
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.descent import Descent
from crasp.enumeration.grammar import FORMULA
from crasp.enumeration.labels import LabelFilter
from crasp.enumeration.listing import Enumeration
from crasp.enumeration.representatives import Representatives

import naive
from naive_enumeration import Table, first_difference, languages

AB = ("a", "b")


@pytest.fixture
def descending(monkeypatch):
    """Every size from 4 on is searched from the root down."""
    monkeypatch.setattr(listing, "_TREES_WORTH_A_DESCENT", 15)
    monkeypatch.setattr(listing, "_TREES_WORTH_COMPILING", 0)


def labelled_words(rng, program, tokens):
    """Words with anything from a few labels to all. Sparse ones make weak goals."""
    share, words = rng.choice([0.15, 0.4, 1]), []
    for length in (3, 5, 9, 14):
        codes = rng.choices(range(len(tokens)), [rng.random() + 0.1 for _ in tokens], k=length)
        truths = [
            naive.accepts(program, [tokens[code] for code in codes[: end + 1]]) for end in range(length)
        ]
        asked = [rng.random() < share or end == length - 1 for end in range(length)]
        labels = [
            (is_asked and truth, is_asked and not truth)
            for is_asked, truth in zip(asked, truths, strict=True)
        ]
        words.append((np.array(codes), np.array(labels, np.int64)))
    return words


@pytest.mark.parametrize(
    ("program_class", "tokens"),
    [
        (ProgramClass("plus", 10), AB),
        (ProgramClass("plus", 9, depth=2), AB),
        (ProgramClass("plus", 9, precision=1), AB),
        (ProgramClass("plus", 8), ("a", "b", "c")),
        (ProgramClass("tl", 12), AB),
        (ProgramClass("full", 10), AB),
        (ProgramClass("full", 10, depth=1), AB),
        (ProgramClass("extended", 8), AB),
    ],
    ids=str,
)
def test_a_descent_misses_no_language_that_fits(descending, program_class, tokens):
    rng, members, sizes = Random(5), Representatives(program_class, tokens, Budget(600), None), []
    while members.size < program_class.size:
        members.extend()
        sizes += [members.size] * (len(members.values) - len(sizes))
    corpus = Corpus.of(Table(len(tokens), 10, 3).codes.tolist())

    def note(least, behaviours, values, size):
        for row in np.packbits(behaviours.outputs(values, corpus), axis=1):
            least.setdefault(row.tobytes(), size)

    for _ in range(4):
        words = labelled_words(rng, members.formula(rng.randrange(len(sizes))), tokens)
        labels, expected, found = LabelFilter(words), {}, {}
        fitting = labels.fitting(members.behaviours, members.values)
        for size in range(1, members.size + 1):
            note(
                expected, members.behaviours, members.values[fitting[np.array(sizes)[fitting] == size]], size
            )
        enumeration = Enumeration(program_class, tokens, Budget(600))
        for size in range(1, members.size + 1):
            for batch in enumeration.of_size(size, labels.fitting, words):
                note(found, batch.behaviours, batch.values, size)
                formula, (codes, _) = batch.formula(len(batch.values) // 2), words[-1]
                outputs = batch.behaviours.outputs(batch.values[[len(batch.values) // 2]], Corpus.of([codes]))
                assert naive.accepts(formula, [tokens[code] for code in codes]) == outputs[0, -1]
                assert crasp.Program(formula).measures.size <= size
        assert len(enumeration.screens) >= members.size - 4
        assert found == expected != {}


@pytest.mark.parametrize(
    ("program_class", "signed"), [(ProgramClass("plus", 8), False), (ProgramClass("full", 7), True)], ids=str
)
def test_exact_lengths_by_descent_equal_those_of_a_naive_enumeration(descending, program_class, signed):
    table, smallest = languages(program_class, AB, signed=signed)
    rows = np.array([table.rows[number] for number in smallest])
    sizes = np.array([size for size, _ in smallest.values()])
    for number in Random(1).sample(sorted(smallest), 10):
        result = crasp.bound(crasp.Program(smallest[number][1], alphabet=AB), **program_class.to_json())
        lengths = first_difference(rows != table.rows[number])
        assert (result.least_size, result.least_size_proved) == (smallest[number][0], True)
        for row in result.by_size:
            assert row.lower == row.upper == lengths[sizes <= row.size].max()
        assert result.lower == result.upper == lengths.max()


@pytest.mark.parametrize(
    ("program_class", "heights"),
    [
        (ProgramClass("plus", 10), (6, 18, 128)),
        (ProgramClass("plus", 10, precision=2), (6, 8)),
        (ProgramClass("tl", 11), (6, 9)),
    ],
    ids=str,
)
def test_only_programs_below_the_least_height_are_left_out(descending, program_class, heights):
    corpus, words = Corpus.of(Table(2, 12, 4).codes.tolist()), [(np.array([0]), np.array([[0, 1]]))]

    def listed(least_height):
        """The least size of each behaviour, with its height."""
        enumeration, least = Enumeration(program_class, AB, Budget(600)), {}
        for size in range(1, program_class.size + 1):
            for batch in enumeration.of_size(
                size, LabelFilter(words).fitting, words, least_height=least_height
            ):
                rows = np.packbits(batch.behaviours.outputs(batch.values, corpus), axis=1)
                for key in zip(
                    batch.behaviours.paths(batch.values)[1].tolist(), map(bytes, rows), strict=True
                ):
                    least.setdefault(key, size)
        return least

    everything = listed(0)
    for height in heights:
        found = listed(height)
        tall = {key: size for key, size in everything.items() if key[0] >= height}
        assert tall and tall.items() <= found.items()
    assert len(found) < len(everything) / 2


def test_threads_descend_to_the_same_answer(descending, monkeypatch):
    monkeypatch.setattr(listing, "_FEWEST_TREES_A_JOB", 10)
    monkeypatch.setattr(listing, "_cores", lambda: 3)
    monkeypatch.setattr("crasp.enumeration.descent._SPINES_AT_ONCE", 50)
    result = crasp.bound("example:only_a", size=11)
    assert [row.upper for row in result.by_size[-4:]] == [5, 9, 17, 33]


@pytest.mark.parametrize(("target", "size"), [("example:only_a", 11), ("example:majority", 10)])
def test_a_teaching_set_from_a_descent_rules_out_every_rival(descending, monkeypatch, target, size):
    monkeypatch.setattr(listing, "_FEWEST_TREES_A_JOB", 3000)
    monkeypatch.setattr(listing, "_cores", lambda: 3)
    monkeypatch.setattr("crasp.bounds.teaching._TREES_WORTH_A_SCREEN", 1000)
    result = crasp.bound(target, size=size, teach=True)
    assert max(len(word) for word, _ in result.teaching_set) == result.upper
    assert all(naive.accepts(crasp.load(target), word) == label for word, label in result.teaching_set)
    monkeypatch.setattr(listing, "_TREES_WORTH_A_DESCENT", 10**9)
    assert crasp.bound(target, size=size, data=result.teaching_set).enough


def fitting_bodies(program_class, line_size, line, holds):
    """How many programs of the class's size that share this line fit the labels of all short words."""
    labels = LabelFilter.of([(word, holds(word)) for word in naive.words((0, 1), 8)], lambda: None)
    enumeration = Enumeration(program_class, AB, Budget())
    root = enumeration._root
    root.room = program_class.size
    for size in range(1, root.room):
        root.given(FORMULA, size)
    screen = enumeration._screen(labels.words)
    root.given(FORMULA, root.room)
    Descent(root, screen)
    group, row = next(
        (group, row)
        for group in root.groups(FORMULA, line_size)
        for row in range(len(group.values))
        if str(group.spell(row)) == line
    )
    behaviours = enumeration.behaviours.fork()
    descent = Descent(root.sharing(group, slice(row, row + 1), behaviours), screen)
    found = (descent.valued(spines, behaviours) for spines in descent.spines())
    return sum(len(labels.fitting(behaviours, trees.values)) for trees in found)


def test_a_shared_line_may_be_deeper_than_the_body_is_large():
    def five_after_the_first_a(word):
        return 0 in word and len(word) - word.index(0) == 6

    line = "previously(" * 5 + '"a"' + ")" * 5
    assert fitting_bodies(ProgramClass("tl", 11, None, 20), 6, line, five_after_the_first_a)


def test_new_leaves_leave_other_signatures_alone():
    def two_early(word):
        return word[: max(0, len(word) - 5)].count(0) >= 2

    assert fitting_bodies(ProgramClass("extended", 11), 3, 'ago("a", 1)', two_early)

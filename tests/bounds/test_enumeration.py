"""The enumeration misses no program of a class, and merges only what is equivalent."""

from random import Random

import numpy as np
import pytest

import crasp
from crasp.budget import Budget
from crasp.decide.questions import find_difference
from crasp.enumeration import listing as enumeration
from crasp.enumeration.behaviours import Corpus
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.fitting import smallest_fitting
from crasp.enumeration.labels import LabelFilter
from crasp.enumeration.listing import Enumeration
from crasp.enumeration.opaque import OPAQUE
from crasp.enumeration.representatives import Representatives
from crasp.logic.desugar import without_conditionals
from crasp.logic.formula import RELATIONS
from crasp.logic.measures import measure

import naive
from naive_enumeration import Table, languages

AB = ("a", "b")


def representatives_of(program_class, tokens):
    """The members, and the size at which each entry was listed."""
    members, sizes = Representatives(program_class, tokens, Budget(600), None), []
    while members.size < program_class.size:
        members.extend()
        sizes += [members.size] * (len(members.values) - len(sizes))
    return members, sizes


def rows_of(members, table):
    corpus = Corpus.of(table.codes.tolist())
    for start in range(0, len(members.values), 500):
        rows = members.behaviours.outputs(members.values[start : start + 500], corpus)
        yield from rows.reshape(-1, *table.codes.shape)


@pytest.mark.parametrize(
    ("program_class", "tokens", "signed"),
    [
        (ProgramClass("plus", 8), AB, False),
        (ProgramClass("plus", 6), AB, True),
        (ProgramClass("plus", 7), ("a", None), False),
        (ProgramClass("plus", 7), ("a",), False),
        (ProgramClass("plus", 7, precision=2), AB, False),
        (ProgramClass("plus", 7, depth=1), AB, False),
        (ProgramClass("plus", 7, precision=1, depth=2), AB, False),
        (ProgramClass("plus", 6), ("a", "b", None), False),
        (ProgramClass("tl", 7), AB, False),
        (ProgramClass("full", 7), AB, True),
        (ProgramClass("extended", 6), AB, False),
    ],
    ids=str,
)
def test_it_lists_the_languages_of_a_naive_enumeration_at_their_sizes(program_class, tokens, signed):
    table, smallest = languages(program_class, tokens, signed=signed)
    members, sizes = representatives_of(program_class, tokens)
    listed = {}
    for place, row in enumerate(rows_of(members, table)):
        formula = members.formula(place)
        assert formula in program_class
        assert measure(formula).size <= sizes[place]
        assert table.add(row) == table.number(formula, tokens)
        listed.setdefault(table.add(row), sizes[place])
    assert listed == {number: size for number, (size, _) in smallest.items()}


def sharing_formula(rng, fragment):
    """Lines that lean on the last few, so that most programs share some."""
    lines = [crasp.token("a"), crasp.token("b")]
    for _ in range(rng.randint(3, 8)):
        p, q, roll = lines[-1], rng.choice(lines[-4:]), rng.random()
        if roll < 0.45:
            lines.append(rng.choice([p & q, p | q]))
        elif roll < 0.85 or fragment == "tl":
            lines.append(rng.choice([~p, crasp.previously(p), crasp.previously(p), crasp.historically(p)]))
        else:
            other = rng.choice([0, 0, crasp.count(q), -crasp.count(q)])
            total = crasp.where(q, crasp.count(p), 1) if roll > 0.99 else crasp.count(p) + other
            lines.append(total.compare(rng.choice([*RELATIONS, "!="]), rng.randint(-1, 3)))
    return lines[-1]


@pytest.mark.parametrize(
    "program_class",
    [
        ProgramClass("tl", 12),
        ProgramClass("tl", 13, depth=2),
        ProgramClass("plus", 10),
        ProgramClass("full", 9),
    ],
    ids=str,
)
def test_no_program_with_shared_lines_is_smaller_than_its_listed_twin(program_class):
    members, sizes = representatives_of(program_class, AB)
    table, rng = Table(2, 7), Random(1)
    listed = {}
    for size, row in zip(sizes, rows_of(members, table), strict=True):
        listed.setdefault(table.add(row), size)
    formulas = {sharing_formula(rng, program_class.fragment) for _ in range(4000)}
    members = [formula for formula in formulas if formula in program_class]
    assert len(members) > 300
    for formula in members:
        number = table.number(without_conditionals(formula), AB)
        assert listed[number] <= measure(formula).size, formula


def test_programs_with_one_number_are_equivalent_and_automata_with_two_are_not():
    rng, budget = Random(2), Budget(600)
    listing = Enumeration(ProgramClass("full", 9), AB, budget)
    by_value = {}
    for size in range(1, 10):
        for batch in listing.of_size(size, lambda _, values: np.arange(len(values)), one_store=True):
            for place, value in enumerate(batch.values.tolist()):
                by_value.setdefault(value, []).append((batch, place))

    def differ(*entries):
        programs = (crasp.Program(batch.formula(place)) for batch, place in entries)
        return find_difference(*programs, AB, budget).word is not None

    for entries in rng.sample([entries for entries in by_value.values() if len(entries) > 1], 200):
        assert not differ(entries[0], entries[-1])
    automata = sorted(value for value in by_value if value < OPAQUE)
    for place in rng.sample(range(1, len(automata)), 200):
        assert differ(by_value[automata[place - 1]][0], by_value[automata[place]][0])


def test_threads_list_the_same_programs(monkeypatch):
    def listed(one_store):
        listing, found = Enumeration(ProgramClass("full", 9), AB, Budget(600)), set()
        corpus = Corpus.of([[0, 0, 1, 0, 1, 1, 1, 0], [1] * 9, [0] * 9])
        for size in range(1, 10):
            for batch in listing.of_size(size, lambda _, values: np.arange(len(values)), one_store=one_store):
                found.update((size, row.tobytes()) for row in batch.behaviours.outputs(batch.values, corpus))
        return found

    alone = listed(one_store=True)
    monkeypatch.setattr(enumeration, "_FEWEST_TREES_A_JOB", 100)
    monkeypatch.setattr(enumeration, "_cores", lambda: 3)
    assert listed(one_store=False) == alone


def labelled_by(text, max_length):
    program = crasp.parse(text)
    return [
        (tuple(map(AB.index, word)), naive.accepts(program, word)) for word in naive.words(AB, max_length)
    ]


def test_the_smallest_fit_comes_with_the_size_that_is_ruled_out():
    formula, covered = smallest_fitting(ProgramClass("full"), AB, labelled_by('#"a" > #"b"', 6), Budget())
    assert (measure(formula).size, covered) == (7, 6)
    assert crasp.diff(formula, '#"a" > #"b"', alphabet=AB).verdict == "equivalent"
    assert smallest_fitting(ProgramClass("plus", 8), AB, labelled_by('#"a" > #"b"', 6), Budget()) == (None, 8)


def test_errors_tolerate_so_many_wrong_labels_and_no_more():
    labelled = labelled_by('previously("a")', 5)
    noisy = [*labelled, *((word, not label) for word, label in labelled[-2:])]
    assert smallest_fitting(ProgramClass("tl", 6), AB, noisy, Budget(), errors=1) == (None, 6)
    assert smallest_fitting(ProgramClass("tl", 6), AB, noisy, Budget(), errors=2).formula is crasp.previously(
        "a"
    )


def test_running_out_of_time_reports_what_was_covered():
    contradiction = [((0,), True), ((0,), False)]
    formula, covered = smallest_fitting(ProgramClass("plus"), AB, contradiction, Budget(0.2))
    assert formula is None
    assert covered < 16


def test_what_the_counter_loop_proves_equal_is_equal_and_it_proves_most():
    members, _ = representatives_of(ProgramClass("full", 12), AB)
    behaviours, counts = members.behaviours, np.zeros(3, int)
    # Long runs take a counter past its cut and back.
    words = [[x] * n + [1 - x] * 130 for x in (0, 1) for n in (1, 2, 3, 5, 9, 17, 33, 45, 64)]
    corpus = Corpus.of([*words, *Table(2, 12, 7).codes.tolist()])
    for text in '#"a" > #"b"', '#"a" == #"b"', 'historically("a")', 'historically(#"a" >= #"b")':
        # Short words only, so that many of the programs that fit are rivals.
        places = LabelFilter.of(labelled_by(text, 3), behaviours.check).fitting(behaviours, members.values)
        twin = members.values[places[:1]]
        others = members.values[places[1:]]
        others = others[others >= OPAQUE][:400]
        agree = (behaviours.outputs(others, corpus) == behaviours.outputs(twin, corpus)).all(axis=1)
        proved = behaviours.provably_equal(others, int(twin[0]))
        assert not (proved & ~agree).any()
        counts += proved.sum(), agree.sum(), len(agree)
    assert 100 < 0.9 * counts[1] < counts[0] <= counts[1] < 0.9 * counts[2]

"""The sampler against brute force, with each of its methods."""

import random
from collections import Counter
from itertools import product

import pytest

import crasp
from crasp.api.inputs import load_together
from crasp.budget import Budget
from crasp.data.sampling import by_verdict
from crasp.data.sampling.kinds import Sampler

import naive
from random_programs import random_program

TWO_DYCKS = """alphabet "a" "b" "c" "d"
x = #"a" - #"b"
y = #"c" - #"d"
historically(x >= 0 && y >= 0) && x == 0 && y == 0"""


def sampler_of(source, **options):
    (language,), tokens = load_together(source)
    return Sampler(language, tokens, **options)


def brute_force(source, lengths, verdict=True):
    (program,), tokens = load_together(source)
    words = (word for length in lengths for word in product(tokens, repeat=length))
    return {word for word in words if bool(naive.accepts(program, word)) == verdict}


def decoded(sampler, words):
    return [sampler.labeller.decode(word) for word in words]


@pytest.fixture
def uncountable(monkeypatch):
    """Leaves only the methods for languages with too many states."""
    for name in ("_FEW_STEPS", "_MANY_STEPS", "_MOST_LISTED_WORDS"):
        monkeypatch.setattr(by_verdict, name, 0)


@pytest.mark.parametrize("seed", range(40))
def test_asking_for_too_many_gives_every_word_once(seed):
    program, lengths = random_program(random.Random(seed)), range(2, 6)
    sampler = sampler_of(program, seed=seed)
    for verdict, draw in ((True, sampler.accepted), (False, sampler.rejected)):
        first, rest = draw(lengths, 7), draw(lengths, 1000)
        assert rest.uniform and rest.exhaustive
        assert Counter(decoded(sampler, first + rest)) == Counter(brute_force(program, lengths, verdict))


def test_every_word_of_a_large_set_has_its_own_number():
    words = sampler_of("example:dyck").accepted(range(22, 23), 100_000)
    assert len(set(words)) == 58_786  # the 11th Catalan number


def chi_square(counts, cells):
    expected = counts.total() / len(cells)
    assert set(counts) == cells
    return sum((counts[cell] - expected) ** 2 / expected for cell in cells)


def test_words_of_a_small_length_are_uniform():
    program, counts = crasp.load("example:dyck_4"), Counter()
    for seed in range(400):
        sampler = sampler_of(program, seed=seed)
        counts.update(decoded(sampler, sampler.accepted(range(10, 11), 3)))
    # 41 words. A uniform draw stays below this 999 times in 1,000.
    assert chi_square(counts, brute_force(program, [10])) < 73.4


def test_long_words_are_uniform():
    # The only b lies anywhere in the first 50 places, and the rest is free: far too many words to number.
    sampler = sampler_of('alphabet "a" "b"\n#("b" && #true <= 50) == 1')
    counts = Counter(word.index(1) for word in sampler.accepted(range(2000, 2001), 2500))
    assert chi_square(counts, set(range(50))) < 85.4


def test_a_bin_is_spread_over_the_lengths_that_have_words():
    lengths = Counter(map(len, sampler_of("example:dyck").accepted(range(1, 13), 38)))
    assert lengths == {2: 1, 4: 2, 6: 5, 8: 10, 10: 10, 12: 10}


def test_sparse_languages_at_length_1000():
    sampler = sampler_of("example:anbncn")
    words = sampler.accepted(range(999, 1001), 5)
    assert decoded(sampler, words) == [tuple("a" * 333 + "b" * 333 + "c" * 333)]
    assert words.exhaustive and words.uniform
    sampler = sampler_of("example:dyck")
    words = sampler.accepted(range(1000, 1001), 20)
    assert len(words) == 20 and words.uniform
    assert all(naive.accepts(crasp.load("example:dyck"), word) for word in decoded(sampler, words))


def test_uncounted_dense_words_are_still_uniform(uncountable):
    sampler = sampler_of("example:majority")
    words = sampler.accepted(range(40, 42), 50)
    assert len(words) == 50 and words.uniform and all(sampler.labeller.verdicts(words))


def test_uncounted_sparse_words_say_that_they_are_not_uniform(uncountable):
    sampler = sampler_of(TWO_DYCKS)
    first, second = sampler.accepted(range(60, 61), 30), sampler.accepted(range(60, 61), 30)
    assert len(set(first + second)) == 60 and not first.uniform
    assert all(naive.accepts(crasp.load(TWO_DYCKS), word) for word in decoded(sampler, first + second))


@pytest.mark.parametrize("source", ["example:anbncn", "re:a*b"])
def test_the_solver_proves_that_there_are_no_more(uncountable, source):
    words = sampler_of(source).accepted(range(30, 31), 5)
    assert len(words) == 1 and words.exhaustive


def neighbours(word, tokens):
    for place in range(len(word) + 1):
        before, after = word[:place], word[place:]
        yield from (before + after[1:], before + after[:2][::-1] + after[2:])
        yield from ((*before, token, *after[skip:]) for token in tokens for skip in (0, 1))


@pytest.mark.parametrize(
    ("name", "length"), [("dyck_4", 12), ("dyck", 11), ("anbncn", 12), ("at_least_5", 60), ("majority", 20)]
)
def test_near_misses_are_rejected_and_one_edit_from_accepted(name, length):
    program = crasp.load(f"example:{name}")
    sampler = sampler_of(program)
    words = decoded(sampler, sampler.near_misses(range(length, length + 1), 20))
    assert len(set(words)) == 20
    for word in words:
        assert len(word) == length and not naive.accepts(program, word)
        assert any(naive.accepts(program, other) for other in neighbours(word, sampler.tokens))


def test_boundary_words_sit_on_both_sides_of_each_comparison():
    sampler = sampler_of('alphabet "a" "b" "c"\n#"a" >= 5 && 10 * #"b" <= 300')
    counts = [Counter(word) for word in decoded(sampler, sampler.boundary(range(80, 81), 40))]
    assert len(counts) == 40
    assert all(count["a"] in (4, 5) or count["b"] in (30, 31) for count in counts)
    assert {4, 5} <= {count["a"] for count in counts} and {30, 31} <= {count["b"] for count in counts}


def test_a_regex_has_boundary_words_of_both_verdicts():
    sampler = sampler_of("re:a+b+a+")
    assert set(sampler.labeller.verdicts(sampler.boundary(range(20, 21), 30))) == {True, False}


def test_a_model_is_sampled_like_its_program():
    program = crasp.load("example:exactly_3")
    sampler = sampler_of(crasp.compile(program, kind="log"))
    assert set(decoded(sampler, sampler.accepted(range(6, 7), 1000))) == brute_force(program, [6])


def test_running_out_of_time_is_reported():
    words = sampler_of("example:dyck", budget=Budget(1e-9)).accepted(range(500, 501), 5)
    assert not words and not words.exhaustive and "time limit" in words.stopped


def test_boundary_words_of_a_language_with_too_many_states(uncountable):
    sampler = sampler_of('alphabet "a" "b" "c"\n#"a" >= #"b" && #"a" >= #"c"')
    counts = [Counter(word) for word in decoded(sampler, sampler.boundary(range(50, 60), 40))]
    assert len(counts) == 40
    assert {count["a"] - max(count["b"], count["c"]) for count in counts} == {-1, 0}

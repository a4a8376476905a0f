"""Chen et al.'s class, and the bounded Dyck languages."""

import random
import re
from fractions import Fraction

import pytest

import crasp
from crasp import ChenMember, chen_member, dyck

import naive


def random_members(number):
    rng = random.Random(0)
    while number:
        top = rng.randint(2, 9)
        slopes = [Fraction(rng.randrange(1, alpha), alpha) for alpha in rng.choices(range(2, top + 1), k=3)]
        weights = {slope: rng.choice([-1, 1, 1]) * rng.randint(1, top) for slope in slopes}
        if (z := rng.randint(0, top)) < sum(weights.values()):
            number -= 1
            yield ChenMember(weights, z)


def test_every_member_differs_from_every_bounded_dyck_language():
    endings = set()
    for member in random_members(300):
        word = member.dyck_counterexample()
        assert all(naive.accepts(member.program, word) != naive.accepts(dyck(k), word) for k in (1, 2, 50))
        endings.add(list(word)[-1])
    assert endings == {"a", "b"}


def test_both_words_give_every_inner_formula_the_same_count():
    for top in range(2, 12):
        for beta in range(1, top):
            inner = crasp.count(top * crasp.count("a") > beta * crasp.count(True))
            assert (
                naive.values(inner, "ab" * top + "abab")[-1] == naive.values(inner, "ab" * top + "baaa")[-1]
            )


def test_lemma_a3_fails_at_slope_one_half():
    inner = crasp.count(2 * crasp.count("a") > crasp.count(True))
    assert naive.values(inner, "ab" * 100)[-1] == 100


def test_the_printed_ratio_makes_every_inner_formula_false():
    assert naive.shortest_length(1 * crasp.count("a") > 2 * crasp.count(True), "ab", 8) is None
    with pytest.raises(crasp.InputError, match="slope"):
        ChenMember({Fraction(2, 1): 1}, 0)


def test_a_huge_member():
    member = ChenMember({Fraction(10**12, 2 * 10**12 + 1): 2}, 1)
    word = member.dyck_counterexample()
    assert crasp.run(member.program, word) != crasp.run(dyck(3), word)


def test_members_are_recognised_from_their_text():
    for member in random_members(60):
        found = chen_member(str(member.program))
        assert found.weights.keys() == member.weights.keys() and found.precision <= member.precision
        assert all(found.z * weight == member.z * found.weights[s] for s, weight in member.weights.items())


@pytest.mark.parametrize(
    "text",
    [
        '2 * #(2 * #"a" > #true) > #true',
        '#true < 2 * #(#"a" > #"b")',
        '4 * #(#"b" + 1 <= #"a") - 2 * #true >= 1',
        '#(#"a" > #"b") + #(4 * #"a" > 2 * #true) > #true',
    ],
)
def test_rearranged_members(text):
    member = chen_member(text)
    assert member == ChenMember({Fraction(1, 2): 2}, 1) and (member.heads, member.precision) == (1, 2)


@pytest.mark.parametrize(
    "source",
    [
        "example:dyck_4",
        "example:majority",
        '2 * #(#"a" > #"b" + 1) > #true',
        '2 * #(#"a" >= #"b") > #true',
        '2 * #(#"a" > #"b") > #true + 1',
        '#(#"a" > #"b") > #true',
        '2 * #(#"b" > #"a") > #true',
        '2 * #(#"a" > #"c") > #true',
        'alphabet "a" "b" "c"; 2 * #(#"a" > #"b") > #true',
    ],
)
def test_others_are_not_members(source):
    assert chen_member(source) is None


def test_dyck_matches_its_regular_expression():
    pattern = ""
    for depth in (1, 2, 3):
        pattern = f"(a{pattern}b)*"
        for word in map("".join, naive.words("ab", 8)):
            assert naive.accepts(dyck(depth), word) == bool(re.fullmatch(pattern, word))


def test_the_stated_precision_of_d4_needs_another_upper_test():
    narrow = 'd = #"a" - #"b"; #(d < 0 || "b" && d > 3) == 0 && d == 0'
    assert (dyck(4).measures.precision, crasp.info(narrow).precision) == (3, 2)
    assert crasp.diff(narrow, dyck(4)).verdict == "equivalent"

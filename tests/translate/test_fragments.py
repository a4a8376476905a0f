"""The core, decomposed and tl forms."""

import random
import re
from itertools import product

import pytest

import crasp
from crasp.logic.alphabet import joint_tokens
from crasp.logic.formula import Op, walk
from crasp.logic.thresholds import Threshold

import naive
from random_programs import random_program, random_word


def kinds(program):
    return {node.op for node in walk(program.output)}


def assert_agrees(rng, program, result):
    for _ in range(3):
        word = random_word(rng, joint_tokens(program), 12)
        assert naive.values(result, word) == naive.values(program, word), program


@pytest.mark.parametrize("seed", range(5))
def test_plus_programs_land_in_each_fragment_and_are_proved_equivalent(seed):
    rng = random.Random(seed)
    for _ in range(100):
        program = random_program(rng, "plus")
        core, decomposed, tl = (crasp.convert(program, form).program for form in ("core", "decomposed", "tl"))
        assert Op.IF not in kinds(core) and core.measures.fragment in ("tl", "plus")
        assert decomposed.measures.decomposed and not kinds(decomposed) & {Op.PREVIOUSLY, Op.HISTORICALLY}
        assert max(core.measures.depth, decomposed.measures.depth) <= program.measures.depth
        assert not kinds(tl) & {Op.COUNT, Op.COMPARE}
        for result in (core, decomposed, tl):
            assert_agrees(rng, program, result)
            assert crasp.diff(program, result).verdict == "equivalent", program


def test_core_of_a_full_or_extended_program_is_proved_equivalent():
    rng, verdicts = random.Random(0), []
    for number in range(200):
        program = random_program(rng, "full" if number % 4 else "extended")
        result = crasp.convert(program, "core")
        assert Op.IF not in kinds(result.program) and crasp.parse(result.text) == result.program
        assert_agrees(rng, program, result.program)
        verdicts.append(crasp.diff(program, result.program, timeout=1).verdict)
        assert verdicts[-1] != "different", program
    assert verdicts.count("equivalent") >= 180


def tuples_of(formula, letters):
    """The disjunctive normal form of a decomposed comparison."""
    terms = {}
    for node in walk(formula):
        if node.op is Op.COMPARE:
            (operand,), bound = Threshold.of(node)
            terms[node] = [tuple(bound * (operand.value == letter) for letter in letters)]
        elif node.op is Op.OR:
            terms[node] = terms[node.args[0]] + terms[node.args[1]]
        elif node.op is Op.AND:
            terms[node] = [tuple(map(max, *pair)) for pair in product(*map(terms.get, node.args))]
    return terms[formula]


def test_decomposing_keeps_exactly_the_minimal_tuples():
    rng = random.Random(0)
    for _ in range(60):
        weights, bound = rng.choices(range(1, 8), k=3), rng.randint(1, 12)
        total = sum(weight * crasp.count(letter) for weight, letter in zip(weights, "abc", strict=True))
        minimal = [
            counts
            for counts in product(range(bound + 1), repeat=3)
            if (spare := sum(map(int.__mul__, weights, counts)) - bound) >= 0
            and all(spare < weight for weight, times in zip(weights, counts, strict=True) if times)
        ]
        result = crasp.convert(total >= bound, "decomposed").program
        assert sorted(tuples_of(result.output, "abc")) == minimal


def test_tails_of_tuples_are_shared():
    # Listing the 3 billion minimal tuples would be hopeless.
    total = sum(map(crasp.count, "abcdefghij"))
    assert crasp.convert(total >= 40, "decomposed").program.measures.size < 40_000


def test_tl_is_linear_in_the_constant_and_loads_again():
    small, large = (crasp.convert(f'#"a" >= {bound}', "tl") for bound in (1000, 10_000))
    assert (small.program.measures.size, large.program.measures.size) == (3002, 30_002)
    loaded = crasp.parse(large.text)
    assert loaded == large.program and loaded.measures.fragment == "tl"
    assert crasp.run(small.program, ["a" * 999, "b" + "a" * 1000]) == [False, True]


def test_names_and_the_alphabet_carry_over():
    text = 'unused = "b"; many = min(#"a", 5) >= 2; out = many && "b"'
    result = crasp.convert(text, "tl", alphabet="ab").program
    assert [line.name for line in result.lines][-2:] == ["many", "out"]
    assert result.alphabet == ("a", "b")


@pytest.mark.parametrize("form", ["decomposed", "tl"])
@pytest.mark.parametrize(
    "text",
    [
        '#"a" + #"b" >= 300',
        '3 * #"a" + 5 * #"b" + 7 * #"c" == 200',
        '#"a" + #"b" + #"c" + #"d" >= 40',
        '1000 * #"a" + 999 * #"b" + 2 * #"c" >= 3000',
    ],
)
def test_the_predicted_size_is_near_the_real_one(monkeypatch, form, text):
    size = crasp.convert(text, form).program.measures.size
    predicted = []
    monkeypatch.setattr("crasp.translate.decompose.check_size", lambda _, size, __: predicted.append(size))
    crasp.convert(text, form)
    assert size / 2 <= predicted[0] <= size * 2


@pytest.mark.parametrize(
    ("text", "form", "size"),
    [
        ('#"a" >= 1000000000', "tl", "3,000,000,0"),
        ('#"a" + #"b" >= 1000000000', "decomposed", "70,000,000,0"),
        (f'#"a" + #"b" + #"c" >= {10**100}', "tl", "about 10^200"),
        (" + ".join(f'(#"a{n}" if "b{n}" else 0)' for n in range(40)) + " > 3", "core", "95,657,511"),
    ],
)
def test_a_huge_result_is_refused_with_its_size(text, form, size):
    with pytest.raises(crasp.LimitError, match=re.escape(f"predicted size of {size}")):
        crasp.convert(text, form)


def test_many_equal_cases_are_shared_in_core():
    text = " + ".join(f'(1 if #"a" > {n} else 0)' for n in range(40)) + " > 3"
    assert crasp.convert(text, "core").program.measures.size < 2000


@pytest.mark.parametrize("form", ["decomposed", "tl"])
@pytest.mark.parametrize(
    ("text", "cause"), [('#"a" > #"b"', "`plus`"), ('ago("a", 1)', "ago"), ("period(2, 0)", "period")]
)
def test_a_larger_fragment_is_refused_by_name(form, text, cause):
    with pytest.raises(crasp.UnsupportedError, match=cause):
        crasp.convert(text, form)

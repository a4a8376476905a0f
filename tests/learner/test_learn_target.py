"""Learning from queries, and minimising."""

import random

import pytest

import crasp
from crasp.budget import Budget
from crasp.decide.finding import Finding
from crasp.enumeration.classes import ProgramClass
from crasp.learner import rounds
from crasp.learner.evidence.queries import Oracle
from crasp.learner.learning import LearningOptions, from_queries
from crasp.logic.alphabet import joint_tokens
from crasp.logic.measures import within

import naive
from learning_targets import TASKS, hard_random_target
from random_programs import random_program, random_word


def assert_equivalent(learned, source):
    assert learned.verdict == "equivalent"
    assert crasp.diff(crasp.parse(str(learned)), source).verdict == "equivalent"


@pytest.mark.parametrize("task", TASKS)
def test_standard_languages_are_learned_and_small(task):
    learned = crasp.learn(target=TASKS[task], timeout=200)
    assert_equivalent(learned, TASKS[task])
    assert learned.size <= 36


@pytest.mark.parametrize(("seed", "fragment"), list(enumerate(["tl", "plus", "full", "extended"])))
def test_random_targets(seed, fragment):
    target = hard_random_target(seed, fragment, range(12, 20))
    assert_equivalent(crasp.learn(target=target, timeout=200), target)


@pytest.mark.parametrize(
    "text", ['#"a" >= 1000', '17 * #"a" > 23 * #"b" + 5', 'ago("a", 20) && period(7, 3)']
)
def test_large_constants_are_solved_for(text):
    learned = crasp.learn(target=text, timeout=200)
    assert_equivalent(learned, text)
    assert learned.size <= crasp.info(text).size


def test_how_the_target_is_written_makes_no_difference():
    spellings = [
        '#"a" >= 2',
        '"a" && previously("a") || previously("a" && previously("a"))',
        "re:b*ab*a[ab]*",
    ]
    assert len({crasp.learn(target=text, alphabet="ab").program for text in spellings}) == 1


def test_a_guess_without_a_proof_is_not_an_answer():
    tokens = ("a", "b")
    oracle = Oracle.of(crasp.load("example:dyck"), tokens)._replace(
        difference=lambda guess, budget: Finding(reason="no method applies")
    )
    outcome = from_queries(oracle, tokens, LearningOptions(ProgramClass("full", depth=2), Budget(2)))
    assert outcome.formula is None
    assert not outcome.is_impossible


def test_a_counterexample_past_the_limit_ends_the_search():
    learned = crasp.learn(target='#"a" >= 1000000000')
    assert (learned.verdict, learned.program) == ("unknown", None)
    assert "past the limit" in learned.reason


@pytest.mark.parametrize(
    ("pattern", "fragment"), [("(aa)*", "full"), ("(ab)*", "plus"), ("b*(ab*ab*)*", "extended")]
)
def test_a_regular_target_outside_the_fragment_has_none(pattern, fragment):
    assert crasp.learn(target=f"re:{pattern}", fragment=fragment, timeout=600).verdict == "none"


@pytest.mark.parametrize(("fragment", "depth"), [("full", 1), ("extended", 0)])
def test_two_words_can_rule_out_a_depth(fragment, depth):
    learned = crasp.learn(target="example:dyck", fragment=fragment, depth=depth)
    assert learned.verdict == "none"
    assert learned.reason.startswith(f"no program of depth {depth}")


def test_ago_still_helps_at_depth_1():
    assert_equivalent(crasp.learn(target="re:[ab]*ab", alphabet="ab", depth=1), "re:[ab]*ab")


def test_a_limit_that_may_be_the_cause_is_named():
    learned = crasp.learn(target="re:.*a.*b.*c.*d.*", depth=2, timeout=0.1)
    assert learned.reason.endswith("the target may need more than depth 2")


def test_a_long_chain_is_shortened_with_few_rounds(monkeypatch):
    def counted(*arguments):
        calls.append(arguments)
        return guess_lists(*arguments)

    calls, guess_lists = [], rounds.guess_lists
    monkeypatch.setattr(rounds, "guess_lists", counted)

    def chain(stages):
        return 'alphabet "a" "b" "c"; s = true' + "".join(f'; s = #(s && "{t}") >= {k}' for t, k in stages)

    text = chain((token, 4) for token in "aabbcc" * 4)
    learned = crasp.learn(minimize=text, timeout=600)
    assert_equivalent(learned, text)
    assert learned.size <= crasp.info(chain((token, 7) for token in "abc" * 4)).size
    assert len(calls) <= 4


def test_minimizing_random_programs():
    for seed in range(25):
        rng = random.Random(seed)
        program = random_program(rng, "plus", lines=3)
        learned = crasp.learn(minimize=program)
        assert learned.verdict == "equivalent"
        assert learned.size <= program.measures.size
        assert within(learned.program.measures.fragment, program.measures.fragment)
        for _ in range(20):
            word = random_word(rng, joint_tokens(program), 20)
            assert naive.values(learned.program, word) == naive.values(program, word)


@pytest.mark.parametrize(
    ("text", "fragment", "expected"),
    [
        ('p = "a"\n' + 'p = "a" && previously(p)\n' * 4 + "#p >= 1", None, '#"a" >= 5'),
        ('#"a" >= 1000000000 && previously("a") && !!(#"a" > 7)', None, '#"a" >= 1000000000'),
        ('previously(previously("a" || !"a")) && #true <= 3', None, "#true == 3"),
        ("re:a+", "tl", 'historically("a")'),
    ],
)
def test_minimizing_finds_the_plain_program(text, fragment, expected):
    assert crasp.learn(minimize=text, fragment=fragment, timeout=600).program == crasp.parse(expected)


@pytest.mark.parametrize(
    ("task", "output", "size"),
    [
        ("next:task:dyck", "b", 7),
        ("next:task:flip_flop", "r", 3),
        ("task:binary_majority(end=false)", "1", 7),
    ],
)
def test_outside_the_domain_anything_goes(task, output, size):
    learned = crasp.learn(target=task, output=output, timeout=200)
    assert (learned.verdict, learned.within, learned.size) == ("equivalent", True, size)
    whole, domain = (crasp.load(task, output=name) for name in (output, "domain"))
    assert crasp.diff(learned.program, whole, within=domain).verdict == "equivalent"
    assert crasp.diff(learned.program, whole).verdict == "different"


def test_a_domain_is_no_reason_to_rule_a_fragment_out():
    """With its domain, the output is not definable; by itself it needs a deep formula, and is."""
    task = crasp.TaskProgram({"x": crasp.load('#"a" >= 9').output}, domain=crasp.period(2, 0), alphabet="ab")
    assert crasp.learn(target=task, fragment="tl", timeout=200).verdict == "equivalent"


def test_within_narrows_what_must_be_matched():
    learned = crasp.learn(minimize="example:dyck", within='historically(#"a" >= #"b")', timeout=200)
    assert (learned.size, learned.within) == (7, True)
    assert "within the domain" in str(learned)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "next:task:dyck"}, "--output"),
        ({"target": "next:task:dyck", "output": "c"}, "no output named c"),
        ({"target": "task:dyck", "max_length": 5}, "for a Hugging Face model"),
    ],
)
def test_a_task_needs_one_of_its_outputs(options, message):
    with pytest.raises(crasp.InputError, match=message):
        crasp.learn(**options)

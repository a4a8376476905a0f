"""The learner's own evaluation and rewriting, against the definition."""

import random
from itertools import cycle, product

import numpy as np
import pytest

import crasp
from crasp.budget import Budget
from crasp.data.dataset import LabelledWord
from crasp.enumeration.classes import ProgramClass
from crasp.learner.editing.patches import patched
from crasp.learner.editing.shrinking import Shrinker
from crasp.learner.editing.substitutes import EvaluatedFormula, replaced
from crasp.learner.evidence.angluin import learn_automaton
from crasp.learner.evidence.depth import depth_obstacle
from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.evidence.queries import Oracle, QueryTeacher
from crasp.learner.guessing.constants import add_solved
from crasp.learner.guessing.features import FeatureSet
from crasp.learner.spelling.readable import readable
from crasp.learner.spelling.tidying import tidy
from crasp.logic.alphabet import joint_tokens
from crasp.logic.desugar import without_conditionals
from crasp.logic.formula import RELATIONS
from crasp.logic.measures import measure

import naive
from random_programs import random_program, random_word

AB = ("a", "b")


def labelled_by(program, words, tokens):
    return LabelledTape.of(
        [LabelledWord(tuple(word), tuple(naive.values(program, word))) for word in words], tokens
    )


def random_cases(count):
    for seed in range(count):
        rng = random.Random(seed)
        program = random_program(rng, letters=rng.choice(["ab", "abc"]))
        tokens = joint_tokens(program)
        words = [random_word(rng, tokens, rng.randint(1, 20)) for _ in range(12)]
        yield program, without_conditionals(program.output), tokens, words


def test_the_tape_evaluates_like_the_definition_and_the_machine():
    for program, formula, tokens, words in random_cases(200):
        examples = labelled_by(program, words, tokens)
        assert examples.mistakes_of(formula) == 0, program
        assert examples.mistakes_of(~formula).bit_count() == sum(map(len, words))
        tape = examples.tape
        verdicts = Oracle.of(program, tokens).verdicts(tape.codes[tape.codes >= 0], list(map(len, words)))
        assert (tape.unpack(tape.truths(formula)[formula])[tape.codes >= 0] == verdicts).all()


@pytest.mark.parametrize("relation", RELATIONS)
def test_small_thresholds_are_found_without_counting(relation):
    words = list(naive.words(AB, 5))
    for constant in range(-1, 7):
        program = crasp.parse(f'#"a" {relation} {constant}')
        assert labelled_by(program, words, AB).mistakes_of(program.output) == 0


def test_a_replacement_is_judged_as_the_changed_formula_would_be():
    for program, formula, tokens, words in random_cases(60):
        examples = labelled_by(program, words, tokens)
        evaluated, new = EvaluatedFormula(formula, examples), crasp.previously(tokens[0])
        for node in evaluated.truths:
            mistakes = examples.mistakes_of(replaced(formula, node, new)).bit_count()
            assert evaluated.mistakes_with(node, evaluated.truth_of(new), evaluated.above(node)) == mistakes


@pytest.mark.parametrize("verdicts", [(True,), (None,), (True, None)])
def test_shrinking_keeps_only_what_is_proved(verdicts):
    """No first query is long enough to show that the thresholds of 60 matter."""
    lines = [f'(#"a" < {60 + n} || #"b" > {n} && #true > {n})' for n in range(0, 12, 3)]
    program = crasp.parse("&&".join(lines))
    teacher = QueryTeacher(Oracle.of(program, AB), AB, np.random.default_rng(0))
    answers, proved = cycle(verdicts), [program.output]

    def confirms(formula):
        if verdict := next(answers) and teacher.confirms(formula, Budget()):
            proved.append(formula)
        return verdict

    shrinker = Shrinker(program.output, teacher, ProgramClass("plus"), Budget(), confirms)
    shrinker.run()
    assert shrinker.proved is proved[-1]
    assert (shrinker.proved is program.output) == (verdicts == (None,))
    for a, b in product(range(55, 75), range(1, 12)):
        word = "a" * a + "b" * b
        assert naive.accepts(shrinker.proved, word) == naive.accepts(program, word)


def test_no_depth_is_ruled_out_for_a_program_that_has_it():
    for program, _, tokens, words in random_cases(200):
        depth = program.measures.depth
        if depth == 0 or (depth == 1 and program.measures.fragment != "extended"):
            assert depth_obstacle(labelled_by(program, words, tokens), depth) is None, program


@pytest.mark.parametrize("weight", [2**31, 2**70])
def test_large_weights_do_not_overflow(weight):
    program = crasp.parse(f'{weight} * #"a" - {weight + 1} * #"b" > {weight - 2}')
    assert labelled_by(program, naive.words(AB, 5), AB).mistakes_of(program.output) == 0


def test_respelling_keeps_the_meaning_and_never_grows():
    for program, formula, tokens, words in random_cases(300):
        shown = crasp.parse(str(readable(tidy(formula, tokens, counting=True), tokens)))
        assert shown.measures.size <= program.measures.size
        assert all(naive.values(shown, word) == naive.values(program, word) for word in words), program


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('!(#"a" - #"b" < 1)', '#"a" > #"b"'),
        ('!historically(!("a" && previously("b")))', '#("a" && previously("b")) >= 1'),
        ('historically(#"a" >= #"b") && historically(#"b" - #"a" > -4)', "historically(0 <= d <= 3)"),
    ],
)
def test_results_are_spelled_as_people_write_them(text, expected):
    tokens = ("a", "b", "c")
    program = readable(tidy(crasp.parse(text).output, tokens, counting=True), tokens)
    assert str(program).splitlines()[-1] == f"out = {expected}"


@pytest.mark.parametrize(
    "program_class",
    [ProgramClass("extended"), ProgramClass("tl", depth=2), ProgramClass("plus", precision=2)],
)
def test_each_feature_is_the_formula_that_it_builds(program_class):
    examples = labelled_by(crasp.parse('#"a" > 2'), naive.words(AB, 6), AB)
    features = FeatureSet(examples.tape, program_class, Budget())
    features.grow(150)
    add_solved(features, examples, features.sums, 100)
    assert len(features.found) > 20
    for feature in features.found.values():
        formula = feature.build()
        assert examples.tape.truths(formula)[formula] == feature.truth
        assert measure(formula).depth <= feature.depth
        assert tidy(formula, AB, counting=program_class.fragment != "tl") in program_class


@pytest.mark.parametrize("pattern", ["(ab)+a+", "b*(ab*ab*)*", "(a(ab)*b)*", "[ab]*abb[ab]*"])
def test_automata_are_learned_from_queries(pattern):
    table = crasp.load(f"re:{pattern}").reader(AB)
    words = list(naive.words((0, 1), 9))

    def accepts(some, reader=table):
        return [bool(reader.verdicts(np.array([word]))[0, -1]) for word in some]

    def counterexample(guess):
        return next((word for word in words if accepts([word]) != accepts([word], guess)), None)

    assert learn_automaton(2, accepts, counterexample, Budget()).minimised(Budget()) == table


@pytest.mark.parametrize("counting", [True, False])
def test_patches_fit_any_labels(counting):
    rng, tokens = random.Random(0), ("a", "b", None)
    rows = {word: rng.random() < 0.5 for word in naive.words(tokens, 4)}
    examples = LabelledTape.of([LabelledWord(word, (label,)) for word, label in rows.items()], tokens)
    fitted = patched(crasp.token("a"), examples, 3, counting=counting)
    assert sum(naive.accepts(fitted, word) != label for word, label in rows.items()) == 3
    assert measure(fitted).fragment == ("plus" if counting else "tl")

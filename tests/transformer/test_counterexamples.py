"""Where Appendix B of the paper, read literally, goes wrong, and that our constructions do not."""

import numpy as np
import pytest

import crasp
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.numbers import FixedPoint
from crasp.transformer.fixed.weights import Affine, Head, Layer

import naive
from transformer_support import outputs, verdicts


def compiled(text, **options):
    return crasp.compile(text, "fixed", alphabet="ab", **options)


def changed(model, name, change):
    return model.with_arrays({name: change(model.arrays()[name].copy())})


def test_the_offset_at_bos_is_k_and_not_k_minus_1():
    model = compiled('#"a" >= 1')
    assert verdicts(model, "b") == [False]
    printed = changed(model, "layers.0.heads.0.value.bias", lambda bias: bias * 0)
    assert verdicts(printed, "b") == [True]


@pytest.mark.parametrize(("text", "word"), [('2 * #"a" >= 2', "a"), ('2 * #"a" + #"b" >= 2', "a")])
def test_the_weights_of_counts_are_kept(text, word):
    assert verdicts(compiled(text), word) == [True]


def test_dropping_the_weights_rejects_a():
    model = compiled('2 * #"a" + #"b" >= 2')

    def drop(weight):
        weight[:, model.names.index('"a"')] //= 2
        return weight

    assert verdicts(changed(model, "layers.0.heads.0.value.weight", drop), "a") == [False]


def test_comparisons_cannot_simply_share_a_head():
    text = '#"a" >= 2 && #"b" >= 2'
    for program in (text, '#"a" >= 1 && #"b" >= 1'):
        for one_head in (False, True):
            assert not any(verdicts(compiled(program, one_head=one_head), "a" * 500))
    model = compiled(text)
    # One shared head attends to the positions that either comparison counts, which are all.
    shared = model.with_arrays(
        {name: 0 * array for name, array in model.arrays().items() if name.endswith("key.weight")}
    )
    assert verdicts(shared, "a" * 500)[-1]


def averaging(kind, score):
    """Averages 1 for a, −1 for b and BOS, under one score, and accepts from 0 up."""
    one = 4

    def affine(weight, bias):
        return Affine(np.array(weight), np.array(bias))

    head = Head(affine([[0, 0]], [one]), affine([[0, 0]], [score * one]), affine([[0, 0], [one, 0]], [0, 0]))
    embedding, output = np.array([[one, 0], [-one, 0]]), affine([[0, one]], [1])
    return Transformer(
        kind, FixedPoint(5, 2), ("a", "b"), np.array([-one, 0]), embedding, (Layer((head,), ()),), output
    )


@pytest.mark.parametrize(("score", "misreading"), [(0, "clamps_total"), (-4, "averages_unrounded")])
def test_misreadings_of_attention_would_let_a_fixed_model_compute_majority(score, misreading):
    model, word = averaging("fixed", score), "a" * 15 + "b" * 20 + "a" * 10
    majority = naive.values(crasp.load("example:majority"), word)
    assert [value > 0 for value in outputs(model, word, **{misreading: True})] == majority
    assert verdicts(model, word) == [value > 0 for value in outputs(model, word)] != majority
    assert crasp.extract(model).measures.fragment == "plus"
    assert crasp.diff(averaging("log", score), "example:majority").verdict == "equivalent"


def test_the_weight_of_bos_contributes_cuts():
    """Only BOS has a value here, and its share steps at totals that no token's weight would give."""
    model = averaging("fixed", 0).with_arrays(
        {
            "embedding": np.zeros((2, 2), dtype=np.int64),
            "bos": np.array([4, 0]),
            "layers.0.heads.0.key.weight": np.array([[5, 0]]),
            "output.bias": np.array([0]),
        }
    )
    word = "a" * 20
    assert 4 < sum(verdicts(model, word)) < 20
    assert naive.values(crasp.extract(model), word) == verdicts(model, word)


def test_candidates_include_vectors_that_only_long_words_reach():
    program = crasp.extract(compiled('#("b" && #"a" >= 100000) >= 1'))
    assert crasp.witness(program).witness.length == 100_001

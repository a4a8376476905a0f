import random
from decimal import Decimal, localcontext

import numpy as np
import pytest

import crasp
from crasp.errors import InputError, LimitError
from crasp.machine.reader import Reader
from crasp.transformer.fixed import forward
from crasp.transformer.fixed.numbers import FixedPoint

from random_programs import random_word
from transformer_support import balanced, outputs, random_model

SHAPES = [
    (4, 1, 2, 2, 3),
    (6, 2, 3, 2, 1),
    (8, 3, 3, 1, 3),
    (16, 8, 3, 2, 1),
    (62, 30, 2, 2, 2),
    (5, 0, 2, 2, 2),
]


@pytest.mark.parametrize("kind", ["fixed", "log"])
@pytest.mark.parametrize(("precision", "fraction", "width", "layers", "scale"), SHAPES)
def test_the_forward_pass_is_the_definition(kind, precision, fraction, width, layers, scale, monkeypatch):
    rng = random.Random(precision)
    for seed in range(3):
        model = random_model(
            seed, kind, precision, fraction, width, layers, heads=1 + seed % 2, stages=seed, scale=scale
        )
        codes = np.array([random_word(rng, (0, 1), 12) for _ in range(40)])
        reader = model.reader(model.tokens)
        logits = reader.logits(codes)
        for word, row in zip(codes[:2], logits, strict=False):
            expected = outputs(model, ["ab"[code] for code in word])
            assert row.tolist() == [value * model.numbers.one for value in expected]
        with monkeypatch.context() as patch:
            patch.setattr(forward, "_ENTRIES_AT_ONCE", 20)
            assert (reader.logits(codes[:4]) == logits[:4]).all()


@pytest.mark.parametrize("kind", ["fixed", "log"])
@pytest.mark.parametrize(("precision", "fraction", "width", "layers", "scale"), SHAPES)
def test_stepping_agrees_with_the_forward_pass(kind, precision, fraction, width, layers, scale):
    rng = random.Random(precision)
    for seed in range(6):
        shape = precision, fraction, width, layers
        model = balanced(random_model(seed, kind, *shape, heads=1 + seed % 2, tokens="abc", scale=scale))
        codes = np.array([random_word(rng, (0, 1, 2), 60 if precision < 10 else 10) for _ in range(6)])
        reader = model.reader(model.tokens)
        assert (Reader.verdicts(reader, codes) == reader.verdicts(codes)).all()


@pytest.mark.parametrize("seed", range(8))
def test_sums_that_are_carried_through_long_runs_give_the_same_outputs(seed):
    model = random_model(seed, "log", 16, (2, 10)[seed % 2], 3, 2, heads=2, scale=1 + seed // 4)
    reader, codes = model.reader(model.tokens), np.repeat([[0, 1, 0], [0, 0, 1]], 100, axis=1)
    # The verdict alone would hide most errors.
    reader._accepts = lambda vector: model.output.apply(
        model.numbers, np.array(reader._vectors.vectors[vector])
    )
    for word, logits in zip(codes.tolist(), reader.logits(codes), strict=True):
        state = reader.start
        for code, logit in zip(word, logits, strict=True):
            state, output = reader.step(state, code)
            assert output == logit


def test_a_power_that_a_log_model_counts_for_ever_is_refused_without_a_step(monkeypatch):
    monkeypatch.setattr("crasp.transformer.fixed.reader.ModelReader.step", None)
    with pytest.raises(LimitError, match="no pattern to skip"):
        crasp.run(random_model(0, "log", 24, 20, 4, 2, heads=2), f"a^{10**18}")


def test_a_fixed_model_has_finitely_many_states():
    reader = random_model(0, "fixed", 4, 1, 2, 2).reader(("a", "b"))
    seen, pending = {reader.start}, [reader.start]
    while pending and len(seen) < 50_000:
        state = pending.pop()
        fresh = {reader.step(state, code)[0] for code in (0, 1)} - seen
        seen |= fresh
        pending += fresh
    assert not pending


def test_exp_is_floored_exactly_where_floats_are_wrong():
    scores = np.arange(-3, 42)
    with localcontext(prec=60):
        expected = [int(Decimal(score).exp()) for score in scores.tolist()]
    assert FixedPoint(62, 0).exp(scores).tolist() == expected
    assert int(np.exp(37.0)) != expected[3 + 37]
    assert int(np.exp(np.float32(16))) != expected[3 + 16]


def test_exp_clamps_and_vanishes():
    assert FixedPoint(8, 3).exp(np.array([-(10**15), -64 * 4, 0, 64, 10**15])).tolist() == [0, 0, 8, 21, 127]


def test_formats_are_checked():
    with pytest.raises(InputError, match="fractional bits"):
        FixedPoint(4, 3)
    with pytest.raises(LimitError, match="limit of 62"):
        FixedPoint(63, 3)
    assert FixedPoint(4, 1).nearest([0.3, -9, 1e300]).tolist() == [1, -8, 7]


def test_weights_are_checked():
    model = random_model(0, "log", 6, 2, 3, 1)
    with pytest.raises(InputError, match=r"output\.weight must be int64 of shape \(1, 3\)"):
        model.with_arrays({"output.weight": np.zeros((1, 4), dtype=np.int64)})
    with pytest.raises(InputError, match="does not fit in 6 bits"):
        model.with_arrays({"bos": np.array([0, 0, 32])})
    with pytest.raises(InputError, match='no embedding for "c"'):
        model.reader(("a", "c"))

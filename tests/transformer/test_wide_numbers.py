"""Proofs about models whose numbers do not fit in a double, and cancel."""

import random
from fractions import Fraction
from math import floor
from pathlib import Path

import numpy as np
import pytest

import crasp
from crasp.budget import Budget
from crasp.transformer.fixed.extraction.boxes import _FINENESS, _points_near
from crasp.transformer.fixed.extraction.enclosure import verdict_within
from crasp.transformer.fixed.extraction.extractor import Extractor
from crasp.transformer.fixed.extraction.tail import Tail
from crasp.transformer.fixed.training_length import _faintly_attending

from random_programs import random_word
from transformer_support import balanced, outputs, random_model

PRECISIONS = range(8, 63)


def cancelling(seed, kind, precision, *, tokens="ab", layers=1):
    """A random model whose stream is shifted by nearly as much as fits, which its biases then take off.

    Each `log` head shifts the stream again. A `fixed` head cannot, so there two heads cancel each other.
    """
    rng, fraction = random.Random(seed), min(2, precision - 8) + (seed % 2 and kind == "log")
    heads = 1 + ((kind, tokens, layers) == ("fixed", "ab", 1) and seed % 2)
    model = balanced(random_model(seed, kind, precision, fraction, 2, layers, heads=heads, tokens=tokens))
    arrays, one = model.arrays(), model.numbers.one

    def huge():
        return np.array([rng.randrange(-1 << precision - 5, 1 << precision - 5) // one * one for _ in "xy"])

    def take_off(name):
        arrays[f"{name}.bias"] = arrays[f"{name}.bias"] - arrays[f"{name}.weight"] @ (shift // one)

    shift = huge()
    arrays["bos"], arrays["embedding"] = model.bos + shift, model.embedding + shift
    for layer in range(layers):
        for part in ("query", "key", "value"):
            for head in range(heads):
                take_off(f"layers.{layer}.heads.{head}.{part}")
        if kind == "log":
            moved = huge() * (seed % 3 > 0) - shift
            arrays[f"layers.{layer}.heads.0.value.bias"] += moved
            shift = shift + moved
        take_off(f"layers.{layer}.stages.0.up")
    take_off("output")
    if heads == 2:
        first, second = (f"layers.0.heads.{head}" for head in (0, 1))
        arrays |= {name.replace(first, second): arrays[name] for name in arrays if ".0.key" in name}
        arrays |= {name.replace(first, second): arrays[name] for name in arrays if ".0.query" in name}
        moved = huge()
        arrays[f"{first}.value.bias"] += moved
        arrays[f"{second}.value.bias"] -= moved
    return model.with_arrays(arrays)


def words_for(model):
    rng = random.Random(0)
    words = [random_word(rng, range(len(model.tokens)), 80) for _ in range(20)]
    return np.array([*words, *map(sorted, words), *(sorted(word)[::-1] for word in words)])


def test_the_model_whose_one_word_was_lost_in_rounding():
    model = crasp.load(Path(__file__).with_name("wide_numbers.safetensors"))
    witness = crasp.witness(model).witness
    assert crasp.run(model, [witness, f"a^{witness.length - 1}", "a^100000"]) == [True, False, True]
    assert crasp.run(crasp.extract(model), [witness, f"a^{witness.length - 1}"]) == [True, False]


@pytest.mark.parametrize(
    ("kind", "options", "step"),
    [
        ("log", {}, 1),
        ("fixed", {}, 1),
        ("log", {"tokens": "abcdefg"}, 7),  # too many classes for cones
        ("fixed", {"tokens": "abcdefghi"}, 14),  # and for counts
        ("log", {"layers": 2}, 13),
        ("fixed", {"layers": 2}, 27),
    ],
    ids=str,
)
def test_the_program_is_the_model_at_every_precision(kind, options, step):
    # A double is off by whole steps only at the last few precisions, so those come up most.
    precisions, varied = [*PRECISIONS, *[61, 62] * 20 * (kind == "log")][::-step], 0
    for seed, precision in enumerate(precisions):
        model = cancelling(seed, kind, precision, **options)
        codes = words_for(model)
        verdicts = crasp.run(model, codes, positions=True)
        word = [model.tokens[code] for code in codes[0, :6]]
        assert verdicts[0, :6].tolist() == [value > 0 for value in outputs(model, word)]
        assert (crasp.run(crasp.extract(model), codes, positions=True) == verdicts).all(), precision
        varied += verdicts.any() and not verdicts.all()
    assert varied >= len(precisions) / 2


@pytest.mark.parametrize("kind", ["log", "fixed"])
def test_diff_proves_what_running_shows(kind):
    answers = []
    for precision in PRECISIONS[::-2]:
        model = cancelling(precision + 100 + precision // 2, kind, precision)
        assert crasp.diff(model, model.with_arrays({})).verdict == "equivalent"
        nudged, codes = model.with_arrays({"output.bias": model.output.bias + 1}), words_for(model)
        wrong = (crasp.run(model, codes, positions=True) != crasp.run(nudged, codes, positions=True)).any(0)
        answer = crasp.diff(crasp.extract(model), nudged)
        assert answer.verdict == "equivalent" or answer.shortest
        assert not wrong.any() or answer.witness.length <= wrong.argmax() + 1
        answers.append(answer.verdict)
    assert answers.count("different") >= len(answers) / 2


@pytest.mark.parametrize("kind", ["log", "fixed"])
def test_fine_grids_are_extracted_or_refused(kind):
    """Here the fractional bits fill the number, so every product passes 64 bits."""
    extracted = 0
    for precision in range(62, 7, -6):
        model = balanced(random_model(precision, kind, precision, precision - 4, 2, 1, tokens="a"))
        codes = np.zeros((1, 300), dtype=int)
        try:
            program = crasp.extract(model, max_size=5000)
        except crasp.LimitError:
            continue
        assert (crasp.run(program, codes, positions=True) == crasp.run(model, codes, positions=True)).all()
        extracted += 1
    assert extracted >= (8 if kind == "log" else 1)


def test_an_enclosure_holds_every_point():
    rng, settled = np.random.default_rng(0), 0
    for precision in 8 * [*PRECISIONS]:
        model = cancelling(int(rng.integers(10**6)) * 2, "fixed", precision)
        tail = Tail(model.numbers, list(model.layers[0].stages), model.output.reads, model.output)
        centre = model.bos[tail.columns] + rng.integers(-9, 9) * (1 << rng.integers(precision - 7))
        corners = (centre + rng.integers(-3, 4, (3, len(centre)))).astype(float)
        verdict = verdict_within(tail, corners, np.ones(len(centre)))
        if verdict is not None:
            points = corners.astype(np.int64).repeat(9, axis=0) + rng.integers(-1, 2, (27, len(centre)))
            assert (tail.labels(points) == verdict).all()
            settled += 1
    assert settled >= 200


def test_the_points_near_a_hull_hold_its_roundings_and_little_else():
    rng, model = random.Random(0), random_model(0, "log", 6, 2, 2, 0)
    for precision in PRECISIONS:
        origin = [rng.getrandbits(precision - 2) for _ in range(3)]
        ends = [[x + Fraction(rng.randrange(280), 7) for x in origin] for _ in range(2)]
        corners = np.array([[floor(x * _FINENESS) for x in end] for end in ends], dtype=object)
        points = _points_near(Extractor(model, model.tokens, Budget(), 1), corners).tolist()
        between = ([floor(x + (y - x) * k / 50) for x, y in zip(*ends, strict=True)] for k in range(51))
        assert all(point in points for point in between)
        assert len(points) < 500


def test_rivals_of_the_finest_grid_do_not_overflow():
    (rival,) = _faintly_attending(random_model(0, "fixed", 62, 60, 1, 1))
    assert abs(rival.layers[0].heads[0].key.weight) >= rival.numbers.largest

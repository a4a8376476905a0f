import json
import random
from functools import cache
from itertools import product

import numpy as np
import pytest

import crasp
from crasp.budget import OutOfBudget
from crasp.logic.measures import within
from crasp.transformer.fixed.attention import attention_of
from crasp.transformer.fixed.extraction import cones, layers
from crasp.transformer.fixed.pruning import prune

import naive
from random_programs import random_program, random_word
from support import EXAMPLES, cli
from transformer_support import balanced, random_model, verdicts


def assert_extracts(model, *, length=400):
    """Compares at every position of all short words, of skewed words, and of a few long blocks."""
    program, size, rng = crasp.extract(model), len(model.tokens), random.Random(0)
    assert within(program.measures.fragment, model.attention.fragment)
    short = list(product(range(size), repeat={2: 8, 3: 5}.get(size, 3)))
    skewed = [random_word(rng, range(size), length) for _ in range(12)]
    blocks = [sorted(word, reverse=reverse) for word in skewed for reverse in (False, True)]
    for words in (short, skewed + blocks):
        codes = np.array(words)
        got = crasp.run(crasp.Program(program.output, alphabet=model.tokens), codes, positions=True)
        assert (got == model.reader(model.tokens).verdicts(codes)).all()
    word = [model.tokens[code] for code in skewed[0][:20]]
    assert naive.values(program, word) == verdicts(model, word)


@pytest.mark.parametrize(
    "shape", [("fixed", 8, 3, 4, 1), ("log", 8, 3, 4, 1), ("fixed", 6, 2, 3, 2)], ids=str
)
def test_random_models(shape):
    for seed in range(5):
        assert_extracts(balanced(random_model(seed, *shape)))
    assert_extracts(random_model(5, *shape))


@pytest.mark.parametrize("kind", ["fixed", "log"])
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((4, 1, 2, 2), {"scale": 4}),  # rows of zeros and clamping
        ((6, 2, 2, 1), {"scale": 3, "heads": 2, "tokens": "abc", "stages": 2}),
        ((5, 1, 1, 2), {"scale": 2, "tokens": "abc"}),  # one coordinate
        ((5, 1, 2, 1), {"scale": 2, "stages": 0, "tokens": "abcdefgh"}),
        ((12, 5, 4, 1), {"scale": 2}),
        ((6, 2, 3, 0), {}),
    ],
    ids=str,
)
def test_awkward_models(kind, shape, options):
    for seed in range(1, 6):
        assert_extracts(balanced(random_model(seed, kind, *shape, **options)), length=200)


def test_models_of_the_size_that_training_uses():
    for seed in range(3):
        assert_extracts(balanced(random_model(seed, "log", 16, 8, 8, 1)), length=5000)


def verdict_from_counts(model, counts, last):
    """A model of one layer sees only the counts and the last token, so words of any length are cheap."""
    numbers, (layer,) = model.numbers, prune(model)
    vectors, sums = np.vstack([model.bos, model.embedding]), model.embedding[last].copy()
    for head in layer.heads:
        query = head.query.apply(numbers, model.embedding[last : last + 1])
        weights = numbers.exp(head.key.apply(numbers, vectors) @ query.T)
        values = head.value.apply(numbers, vectors).T
        sums[head.writes] += model.attention.mix(weights, np.array([1, *counts])[:, None], values)[:, 0]
    return bool(model.output.apply(numbers, layer.finish(numbers, sums))[0] > 0)


@pytest.mark.parametrize("kind", ["fixed", "log"])
def test_both_sides_of_the_boundary_agree_at_any_length(kind):
    crossings = 0
    models = [balanced(random_model(seed, kind, 16, 8, 4, 1), length=100) for seed in range(6)]
    extract = cache(crasp.extract)
    for model, size, last in product(models, (3, 70, 10**4, 10**12), (0, 1)):

        def verdict(others, model=model, size=size, last=last):
            return verdict_from_counts(model, [others, size] if last else [size, others], last)

        low, high = 0, 10**15
        if verdict(low) == verdict(high):
            continue
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if verdict(middle) == verdict(low) else (low, middle)
        program, crossings = extract(model), crossings + 1
        for others in (low, high):
            word = crasp.Word.from_runs([(("ba"[last],), others), (("ab"[last],), size)])
            assert crasp.run(program, word) == verdict(others)
    assert crossings >= 4


@pytest.mark.parametrize("kind", ["fixed", "log"])
def test_the_general_boxes_agree_with_the_special_ones(kind, monkeypatch):
    for seed in range(4):
        model = balanced(random_model(seed, kind, 6, 2, 3, 1, scale=2))
        special = crasp.extract(model)
        with monkeypatch.context() as patch:
            patch.setattr(cones, "MOST_CLASSES", 0)
            patch.setattr(layers, "boxes_of_counts", lambda *_: None)
            assert crasp.diff(crasp.extract(model), special).verdict == "equivalent"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_are_proved_equivalent_from_their_weights(path, tmp_path):
    program = crasp.load(path)
    forms = {"full": ["--kind=log"], "extended": []}.get(
        program.measures.fragment, ["--kind=fixed", "--kind=log"]
    )
    for form in forms:
        assert cli("compile", path, form, "-o", tmp_path / "m.safetensors").exit_code == 0
        assert crasp.extract(tmp_path / "m.safetensors").measures.size <= 1.5 * program.measures.size + 2
        assert cli("diff", tmp_path / "m.safetensors", path).exit_code == 0


def test_compiled_random_programs_come_back():
    rng = random.Random(2)
    for number in range(60):
        kind = ("fixed", "log")[number % 2]
        program = random_program(rng, attention_of(kind).fragment, lines=3)
        model = crasp.compile(program, kind, one_head=number % 6 == 0)
        extracted = crasp.extract(model)
        for _ in range(4):
            word = random_word(rng, model.tokens, 40)
            assert naive.values(extracted, word) == naive.values(program, word), str(program)


def test_a_changed_weight_shows_on_the_shortest_word():
    rng, differences = random.Random(3), 0
    for name in 10 * ["exactly_3", "a_then_b", "two_of_each", "majority"]:
        program, model = crasp.load(f"example:{name}"), crasp.compile(f"example:{name}")
        key, array = rng.choice([pair for pair in model.arrays().items() if pair[1].any()])
        array = array.copy()
        array.flat[rng.choice(np.flatnonzero(array))] += rng.choice([-2, -1, 1, 2])
        changed = model.with_arrays({key: model.numbers.clamp(array)})
        assert_extracts(changed, length=50)
        codes = np.array(list(product((0, 1), repeat=9)))
        wrong = (crasp.run(changed, codes, positions=True) != crasp.run(program, codes, positions=True)).any(
            axis=0
        )
        if wrong.any():
            answer = crasp.diff(changed, program)
            assert (answer.witness.length, answer.shortest) == (wrong.argmax() + 1, True)
            differences += 1
    assert differences >= 15


@pytest.mark.parametrize(("change", "length"), [(1, 500_000_000), (-1, 10**9)])
def test_a_changed_weight_that_shows_only_on_a_long_word(change, length):
    """The bias is part of every value: a step up makes each a count twice, and a step down not at all."""
    model, name = crasp.compile('#"a" >= 1000000000', alphabet="ab"), "layers.0.heads.0.value.bias"
    bias = model.arrays()[name]
    answer = crasp.diff(model.with_arrays({name: bias + change * (bias != 0)}), model)
    assert (str(answer.witness), answer.shortest) == (f"a^{length}", True)


def test_a_failure_is_found_where_extraction_is_too_large():
    model = balanced(random_model(0, "log", 16, 8, 8, 2))
    with pytest.raises(crasp.LimitError, match="too large to extract"):
        crasp.extract(model)
    assert crasp.diff(model, "example:majority").verdict == "different"


def test_too_many_combinations_of_heads_are_refused_before_any_is_tried(monkeypatch):
    monkeypatch.delattr("crasp.transformer.fixed.extraction.layers.boxes_near_hulls")
    with pytest.raises(crasp.LimitError, match="size budget"):
        crasp.extract(random_model(0, "fixed", 24, 12, 4, 1, heads=2))


def test_extraction_stops_at_its_budgets():
    model = balanced(random_model(0, "fixed", 6, 2, 3, 2))
    with pytest.raises(crasp.LimitError, match="size budget of 100"):
        crasp.extract(model, max_size=100)
    with pytest.raises(OutOfBudget):
        crasp.extract(model, timeout=1e-6)


def test_the_command(tmp_path):
    model = tmp_path / "m.safetensors"
    cli("compile", "example:subsequence_abc", "-o", model)
    assert 'ab = "b" && previously("a")\n' in cli("extract", model).stdout
    cli("compile", "example:exactly_3", "-o", model)
    program = crasp.parse(json.loads(cli("extract", model, "--to", "tl", "--json").stdout)["program"])
    assert program.measures.fragment == "tl"
    assert crasp.diff(program, "example:exactly_3").verdict == "equivalent"
    assert cli("extract", model, "-o", tmp_path / "p.cr").stdout == ""
    assert crasp.load(tmp_path / "p.cr") == crasp.extract(model)
    assert cli("extract", model, "--timeout", "1e-9").exit_code == 3
    assert "needs a model" in cli("extract", "example:majority").stderr

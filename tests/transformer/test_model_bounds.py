import random
from collections import Counter
from itertools import combinations

import crasp
from crasp.budget import Budget
from crasp.transformer.fixed import training_length as bounds

from random_programs import random_word
from transformer_support import outputs, random_model, verdicts


def test_copies_past_the_cap_can_be_deleted():
    """The step of the upper bound's proof, under the direct definition, with weights at the format's ends."""
    rng, cap = random.Random(0), 2 ** (3 + 1 - 1)
    for seed in range(25):
        model, word = random_model(seed, "fixed", 3, 1, 2, 1, scale=2), random_word(rng, "ab", 24)
        seen, kept = Counter(), []
        for place, token in enumerate(word):
            seen[token] += 1
            kept += [place] * (seen[token] <= cap or place == len(word) - 1)
        whole = outputs(model, word)
        assert outputs(model, [word[place] for place in kept]) == [whole[place] for place in kept]


def test_small_models_differ_within_the_upper_bound():
    models = [random_model(seed, "fixed", 3, 1, 1, 1, scale=2) for seed in range(14)]
    assert bounds.upper_bound(models[0], ("a", "b")) == 33
    answers = [crasp.diff(left, right) for left, right in combinations(models, 2)]
    assert all(answer.verdict != "unknown" for answer in answers)
    assert 1 < max(answer.witness.length for answer in answers if answer.witness) <= 33


def test_the_upper_bound_is_explicit():
    assert bounds.upper_bound(random_model(0, "fixed", 6, 2, 3, 2), ("a", "b")) == 1 + 2**8 * (2 + 2**18)
    assert bounds.upper_bound(random_model(0, "fixed", 6, 2, 3, 0), ("a", "b")) == 1
    assert bounds.upper_bound(random_model(0, "log", 6, 2, 3, 1), ("a", "b")) is None


def test_the_impostor_has_the_same_shape_and_fails_late(monkeypatch):
    monkeypatch.setattr(bounds, "_PATIENCE", 40)
    monkeypatch.setattr(bounds, "_SECONDS_A_RIVAL", 20)
    model = crasp.compile("example:at_least_5")
    bracket = bounds.model_bracket(model, model.tokens, Budget())
    assert 2**model.numbers.fraction < bracket.lower == bracket.witness.length <= bracket.upper
    assert bracket.impostor.to_json() == model.to_json()
    assert verdicts(bracket.impostor, bracket.witness)[-1] != verdicts(model, bracket.witness)[-1]
    assert crasp.diff(bracket.impostor, model).witness.length == bracket.lower


def test_the_lower_end_is_exponential_in_the_precision(monkeypatch):
    monkeypatch.setattr(bounds, "_PATIENCE", 0)
    monkeypatch.setattr(bounds, "_SECONDS_A_RIVAL", 60)
    model = crasp.compile('#"a" >= 1000', alphabet="ab")
    bracket = bounds.model_bracket(model, model.tokens, Budget(600))
    assert 2**model.numbers.precision < bracket.lower <= bracket.upper


def test_running_out_of_time_leaves_a_true_bracket():
    model = crasp.compile("example:majority")
    bracket = bounds.model_bracket(model, model.tokens, Budget(1e-9))
    assert (bracket.lower, bracket.upper, bracket.impostor) == (0, None, None)

"""Training until there is a proof."""

import json

import pytest

import crasp
from crasp.budget import OutOfBudget
from crasp.transformer.fixed.files import digest

from support import cli

pytest.importorskip("torch")

FIVE = "example:at_least_5"
FAR = 10**5


@pytest.mark.parametrize(
    ("task", "seed", "long_words"),
    [
        (FIVE, 1, {f"a^4 b^{FAR}": False, f"b^{FAR} a^5": True, f"a^{FAR}": True}),
        ("example:exactly_3", 1, {f"a^3 b^{FAR}": True, f"a^2 b^{FAR}": False, f"a^{FAR}": False}),
        ("example:majority", 0, {f"(a b)^{FAR}": False, f"(b a)^{FAR}": False, f"b^{FAR} a^{FAR + 1}": True}),
        ("example:two_of_each", 2, {f"a b^{FAR}": False, f"a^{FAR} b": False, f"a^{FAR} b^2": True}),
    ],
)
def test_a_proved_model_is_right_far_beyond_its_training(tmp_path, task, seed, long_words):
    out = tmp_path / "model.safetensors"
    result = cli("train", task, "--until-proved", "--seed", seed, "--timeout", 600, "-o", out, "--json")
    assert (result.exit_code, json.loads(result.stdout)["verdict"]) == (0, "proved")
    assert crasp.probe(out, task, max_length=400).verdict == "agrees"
    assert crasp.run(out, list(long_words)) == list(long_words.values())
    assert list(tmp_path.iterdir()) == [out]


def test_a_task_that_depends_on_order_gets_two_layers():
    training = crasp.train("re:a*b*", alphabet="ab", until_proved=True, timeout=0.1)
    assert len(training.model.layers) == 2


def test_one_layer_is_refused_for_such_a_task():
    with pytest.raises(crasp.InputError, match="no one-layer model is right"):
        crasp.train("re:a*b*", until_proved=True, layers=1)


def test_no_fixed_model_is_proved_to_compute_majority():
    training = crasp.train("example:majority", until_proved=True, kind="fixed", steps=20, timeout=1.5)
    assert (training.verdict, training.proved) == ("unknown", False)
    assert "time limit" in training.reason
    if word := training.witness:
        assert crasp.run(training.model, word) != crasp.run("example:majority", word)


def test_resuming_keeps_the_failures(tmp_path, monkeypatch):
    monkeypatch.setattr("crasp.lab.train.checkpoints._SECONDS_BETWEEN", 0)
    monkeypatch.setattr("crasp.lab.train.checkpoints._SAVING_SHARE", float("inf"))
    out, options = tmp_path / "model.safetensors", {"until_proved": True, "timeout": 600}

    def interrupt(description, done, _total):
        if "failures" in description and done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        crasp.train(FIVE, out=out, progress=interrupt, **options)
    resumed, unbroken = crasp.train(FIVE, out=out, **options), crasp.train(FIVE, **options)
    assert resumed.resumed
    assert resumed.failures[0] == unbroken.failures[0]
    assert resumed.proved
    assert digest(crasp.load(out)) == digest(resumed.model)


def test_resuming_keeps_the_best_model(tmp_path):
    def stop(description, done, _total):
        if "failures" in description and done == 1:
            raise OutOfBudget("stopped")

    out, options = tmp_path / "model.safetensors", {"until_proved": True, "timeout": 600, "progress": stop}
    first, second = (crasp.train(FIVE, out=out, **options) for _ in range(2))
    assert (second.verdict, second.resumed) == ("unknown", True)
    assert first.witness is not None
    assert (second.none_up_to, second.witness) == (first.none_up_to, first.witness)
    assert digest(crasp.load(second.path)) == digest(first.model)

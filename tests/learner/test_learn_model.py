"""Learning from a Hugging Face model."""

import json

import numpy as np
import pytest

import crasp

import naive
from support import ROOT, cli

pytest.importorskip("transformers")

MODELS = ROOT / "tests" / "models"
TOKENS = ["a", "b", "bos"]


def test_the_program_comes_with_the_first_word_on_which_the_model_drifts():
    result = cli(
        "learn", "--target", MODELS / "majority_1_layer", "--tokens", "a,b,bos", "--json", "--timeout", 600
    )
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["verdict"], answer["none_up_to"]) == (0, "fits", 174)
    assert crasp.diff(answer["program"], "example:majority").verdict == "equivalent"
    model = crasp.load(MODELS / "majority_1_layer", tokens=TOKENS)
    word = "".join("".join(block) * repeats for block, repeats in answer["witness"]["runs"])
    assert crasp.run(model, word) != crasp.run("example:majority", word)


def test_with_a_length_the_drift_is_fitted_too():
    model = crasp.load(MODELS / "at_least_5_1_layer", tokens=TOKENS)
    learned = crasp.learn(target=model, max_length=100, timeout=600)
    assert (learned.verdict, learned.none_up_to, learned.witness) == ("fits", 100, None)
    words = np.array([[0] * a + [1] * (100 - a) for a in range(12)])
    assert (
        crasp.run(learned.program, words, positions=True) == crasp.run(model, words, positions=True)
    ).all()
    assert crasp.diff(learned.program, "example:at_least_5").verdict == "different"


@pytest.mark.parametrize("read", ["sets", "top"])
def test_one_output_is_learned_within_a_domain(read):
    model = crasp.load(MODELS / "dyck_next", tokens=TOKENS, read=read)
    with pytest.raises(crasp.InputError, match="pick one with --output"):
        crasp.learn(target=model)
    learned = crasp.learn(target=model, output="b", within="next:task:dyck", max_length=6, timeout=600)
    assert (learned.verdict, learned.none_up_to, learned.within) == ("fits", 6, True)
    for word in naive.words("ab", 6):
        if crasp.run("next:task:dyck", "".join(word)) is not None:
            assert naive.accepts(learned.program, word) == ("b" in crasp.run(model, "".join(word)))

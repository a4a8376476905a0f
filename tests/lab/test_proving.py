"""Training until there is a proof."""

import json
import shutil

import pytest

import crasp
from crasp.budget import OutOfBudget
from crasp.transformer.fixed.files import digest

from support import ROOT, cli

torch = pytest.importorskip("torch")

from crasp.lab.train.proofs.step_network import StepNetwork  # noqa: E402
from crasp.lab.train.settings import TrainingSettings  # noqa: E402

FIVE = "example:at_least_5"
FAR = 10**5


@pytest.mark.parametrize(
    ("task", "seed", "long_words"),
    [
        (FIVE, 1, {f"a^4 b^{FAR}": False, f"b^{FAR} a^5": True, f"a^{FAR}": True}),
        ("example:exactly_3", 1, {f"a^3 b^{FAR}": True, f"a^2 b^{FAR}": False, f"a^{FAR}": False}),
        ("example:majority", 0, {f"(a b)^{FAR}": False, f"(b a)^{FAR}": False, f"b^{FAR} a^{FAR + 1}": True}),
        (
            "example:dyck",
            0,
            {f"a^{FAR} b^{FAR}": True, f"a^{FAR} b^{FAR + 1} a": False, f"(a b)^{FAR} a": False},
        ),
        ('#"a" >= 20', 0, {f"a^19 b^{FAR}": False, f"b^{FAR} a^20": True}),
    ],
)
def test_a_proved_model_is_right_far_beyond_its_training(tmp_path, task, seed, long_words):
    out = tmp_path / "model.safetensors"
    result = cli("train", task, "--until-proved", "--seed", seed, "--timeout", 600, "-o", out, "--json")
    assert (result.exit_code, json.loads(result.stdout)["verdict"]) == (0, "proved")
    assert crasp.probe(out, task, max_length=100).witness is None
    assert crasp.run(out, list(long_words)) == list(long_words.values())
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize(
    ("task", "layers", "length"),
    [("re:a*b*", 2, 12), ("example:subsequence_abc", 3, 12), ('#"a" >= 30', 1, 70)],
)
def test_depth_and_length_come_from_the_task(task, layers, length):
    def stop(*_):
        raise OutOfBudget("stopped")

    training = crasp.train(task, until_proved=True, progress=stop)
    assert (len(training.model.layers), training.settings.length) == (layers, length)
    assert training.reason == "stopped during the first start"


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("re:a*b*", {"layers": 1}, "no one-layer model is right"),
        ("re:(aa)*", {}, "C-RASP cannot define this task"),
        ("re:(ab)*", {"kind": "fixed"}, "outside `plus`"),
    ],
)
def test_what_theory_rules_out_is_refused(task, options, message):
    with pytest.raises(crasp.InputError, match=message):
        crasp.train(task, until_proved=True, **options)


def test_an_underfitting_model_grows_and_says_so_also_after_resuming(tmp_path):
    def train(last_start):
        def stop(description, *_):
            if description.startswith(f"start {last_start}"):
                raise OutOfBudget("stopped")

        return crasp.train(
            "example:three_blocks", until_proved=True, steps=1, words=40, progress=stop, out=out
        )

    out = tmp_path / "model.safetensors"
    first, second = train(2), train(5)
    assert (second.resumed, second.endings) == (True, ("underfit",) * 4)
    assert second.model.width > first.model.width
    assert "4 of 4 starts did not fit the training words" in str(second)
    with pytest.raises(crasp.InputError, match="differs in words"):
        crasp.train("example:three_blocks", until_proved=True, steps=1, out=out)


@pytest.mark.parametrize("seed", range(20))
def test_a_step_network_and_its_model_agree(seed):
    settings, generator = (
        TrainingSettings(layers=1 + seed % 3, width=3, hidden=4),
        torch.Generator().manual_seed(seed),
    )
    network = StepNetwork(("a", "b", None), settings, generator).hardened()
    codes = torch.randint(3, (30, 25), generator=generator)
    while (expected := network(codes) > 0).all() or not expected.any() or network.maps[0].weight.frac().any():
        for weight in network.maps.parameters():
            weight.copy_(torch.randint(-3, 4, weight.shape, generator=generator))
    assert (network.as_model().reader(network.tokens).verdicts(codes.numpy()) == expected.numpy()).all()


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_search_for_a_proof_goes_on(tmp_path, version):
    out = tmp_path / f"proof_v{version}.safetensors"
    shutil.copy(ROOT / "tests" / "stored" / f"{out.name}.checkpoint", tmp_path)
    training = crasp.train(FIVE, until_proved=True, out=out, seed=1, timeout=600)
    assert (training.resumed, training.verdict) == (True, "proved")
    assert crasp.diff(out, FIVE).verdict == "equivalent"


def test_no_fixed_model_is_proved_to_compute_majority():
    training = crasp.train("example:majority", until_proved=True, kind="fixed", steps=20, timeout=1.5)
    assert (training.verdict, training.proved) == ("unknown", False)
    assert "time limit" in training.reason
    if word := training.witness:
        assert crasp.run(training.model, word) != crasp.run("example:majority", word)


def test_resuming_keeps_the_failures(tmp_path):
    out, options = tmp_path / "model.safetensors", {"until_proved": True, "timeout": 600}

    def stop(description, done, _total):
        if "failures" in description and done == 1:
            raise OutOfBudget("stopped")

    stopped = crasp.train(FIVE, out=out, progress=stop, **options)
    resumed = crasp.train(FIVE, out=out, **options)
    assert resumed.resumed
    assert resumed.failures[0] == stopped.failures[0]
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

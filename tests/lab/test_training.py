"""Plain training: what it learns, reports and refuses, and how it resumes."""

import json

import numpy as np
import pytest

import crasp
from crasp.transformer.fixed.files import digest

import naive
from support import cli

torch = pytest.importorskip("torch")

FIVE = "example:at_least_5"
QUICK = {"steps": 30, "words": 100, "length": 10}


def shortest_failure_over_counts(model, is_right, longest):
    """Every pair of counts with either last token, as the prefixes of a^i b^j and b^j a^i."""
    first_runs = np.arange(longest)[:, None] > np.arange(longest)
    codes = np.vstack([first_runs, ~first_runs]).astype(int)
    wrong = model.reader(model.tokens).verdicts(codes) != is_right((1 - codes).cumsum(1), codes.cumsum(1))
    return int(np.flatnonzero(wrong.any(axis=0))[0]) + 1


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("task", "is_right"), [(FIVE, lambda a, b: a >= 5), ("example:majority", lambda a, b: a > b)]
)
def test_diff_finds_the_failure_that_brute_force_does(task, is_right, seed):
    model = crasp.train(task, seed=seed, steps=100, length=12, words=200).model
    expected = shortest_failure_over_counts(model, is_right, 300)
    answer, probe = crasp.diff(model, task, timeout=300), crasp.probe(model, task, max_length=300)
    assert expected > 5
    assert (answer.witness.length, answer.shortest) == (expected, True)
    assert (probe.witness.length, probe.shortest, probe.over) == (expected, True, "counts")


@pytest.mark.parametrize("device", ["cpu", "cuda"][: 1 + torch.cuda.is_available()])
def test_the_model_file_has_learned_the_task(tmp_path, device):
    out = tmp_path / "five.safetensors"
    report = json.loads(
        cli("train", FIVE, "-o", out, "--device", device, "--length", 10, "--steps", 200, "--json").stdout
    )
    assert (report["verdict"], report["rounding"]["accuracy_after"]) == ("trained", 1)
    assert report["rounding"]["largest_change"] <= 2**-9
    words, program = list(naive.words("ab", 8)), crasp.load(FIVE)
    assert crasp.run(out, ["".join(word) for word in words]) == [naive.accepts(program, w) for w in words]
    assert list(tmp_path.iterdir()) == [out]


def test_the_report_shows_what_coarse_rounding_broke():
    training = crasp.train("example:majority", kind="fixed", bits=3, fraction=1, steps=100, words=200)
    report = training.rounding
    assert training.model.kind == "fixed"
    assert report.clamped_weights > 0
    assert report.changed_verdicts / report.verdicts >= report.accuracy_before - report.accuracy_after > 0.05
    assert f"changed {report.changed_verdicts:,} of" in str(training)


def test_the_default_grid_is_refined_until_no_verdict_changes():
    options = {"kind": "fixed", "length": 200, "words": 40, "steps": 60}
    coarse, default = (crasp.train("example:majority", **options, fraction=own) for own in (8, None))
    assert (coarse.model.numbers.fraction, default.rounding.changed_verdicts) == (8, 0)
    assert coarse.rounding.changed_verdicts > 0
    assert default.settings.fraction == default.model.numbers.fraction > 8


def test_both_first_failures_are_reported():
    training = crasp.train("example:majority", bits=4, fraction=1, steps=100, words=200)
    network, model = (
        crasp.probe(own, "example:majority").witness.length for own in (training.network, training.model)
    )
    assert model < network
    assert f"before rounding: {network}, on " in str(training)
    assert training.to_json()["first_failures"]["model"]["witness"]["length"] == model


def test_round_aware_training_repairs_a_fixed_model():
    options = {"kind": "fixed", "fraction": 4, "steps": 300, "words": 200, "length": 12}
    plain, aware = (crasp.train(FIVE, round_aware=aware, **options).rounding for aware in (False, True))
    assert aware.accuracy_after > plain.accuracy_after


class Interrupt:
    def __init__(self, at):
        self.at = at

    def __call__(self, _description, done, _total):
        if done == self.at:
            raise KeyboardInterrupt


@pytest.fixture
def saving_every_step(monkeypatch):
    monkeypatch.setattr("crasp.lab.train.runs._SECONDS_BETWEEN", 0)
    monkeypatch.setattr("crasp.lab.train.runs._SAVING_SHARE", float("inf"))


@pytest.fixture
def interrupted(tmp_path, saving_every_step):
    out = tmp_path / "model.safetensors"
    with pytest.raises(KeyboardInterrupt):
        crasp.train(FIVE, out=out, progress=Interrupt(3), **QUICK)
    return out


@pytest.mark.parametrize("layers", [1, 2])
def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, saving_every_step, layers):
    out, options, seen = tmp_path / "model.safetensors", {**QUICK, "layers": layers, "batch": 4}, []
    with pytest.raises(KeyboardInterrupt):
        crasp.train("re:a*b*", out=out, progress=Interrupt(17), **options)
    assert not out.exists()
    resumed = crasp.train("re:a*b*", out=out, progress=lambda _, done, total: seen.append(done), **options)
    assert resumed.resumed
    assert seen == list(range(17, 30))
    assert digest(crasp.load(out)) == digest(crasp.train("re:a*b*", **options).model)


def test_a_task_in_python_is_known_by_what_it_does(tmp_path, saving_every_step):
    def task(least):
        return crasp.PythonTask("ab", lambda word: word.count("a") >= least)

    out, first = tmp_path / "model.safetensors", task(30)
    with pytest.raises(KeyboardInterrupt):
        crasp.train(first, out=out, progress=Interrupt(3), **QUICK)
    with pytest.raises(crasp.InputError, match="differs in task"):
        crasp.train(task(60), out=out, **QUICK)
    assert crasp.train(task(30), out=out, **QUICK).resumed


def test_another_runs_checkpoint_is_refused_and_kept(interrupted):
    checkpoint = interrupted.with_name("model.safetensors.checkpoint")
    before = checkpoint.read_bytes()
    with pytest.raises(crasp.InputError, match="differs in task, width: delete it"):
        crasp.train("example:majority", out=interrupted, width=4, **QUICK)
    assert checkpoint.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-9], "is damaged"),
        (lambda data: b"", "is damaged"),
        (lambda data: data.replace(b"weight/embedding", b"weight/embeddinG"), "is damaged"),
        (lambda data: data.replace(b'version\\": 2', b'version\\": 7'), "format version 7"),
    ],
)
def test_a_bad_checkpoint_is_named(interrupted, damage, message):
    checkpoint = interrupted.with_name("model.safetensors.checkpoint")
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    with pytest.raises(crasp.InputError, match=message):
        crasp.train(FIVE, out=interrupted, **QUICK)


def test_running_out_of_time_keeps_the_work(tmp_path):
    out = tmp_path / "model.safetensors"
    result = cli("train", FIVE, "-o", out, "--steps", 10**9, "--timeout", 0.2)
    assert (result.exit_code, result.stdout.split()[0]) == (3, "unknown:")
    assert sorted(file.name for file in tmp_path.iterdir()) == [out.name, f"{out.name}.checkpoint"]


@pytest.mark.parametrize("mode", [[], ["--until-proved"]])
def test_an_unfinished_model_never_replaces_a_file(tmp_path, mode):
    out, beside = tmp_path / "model.safetensors", tmp_path / "model.unfinished.safetensors"
    out.write_bytes(b"good")
    result = cli("train", FIVE, "-o", out, "--steps", 10**9, "--timeout", 0.01, *mode)
    assert (result.exit_code, out.read_bytes()) == (3, b"good")
    assert f"unfinished model to {beside}" in result.stdout
    assert crasp.load(beside).layers


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_callers_mode_changes_nothing(mode):
    with mode():
        inside = crasp.train(FIVE, layers=2, **QUICK)
    assert digest(inside.model) == digest(crasp.train(FIVE, layers=2, **QUICK).model)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--width", 0], "width must be a whole number of at least 1"),
        (["--bits", 4, "--fraction", 3], "need at least 5 bits"),
        (["--heads", 3, "--value-width", 3], "need a larger width"),
        (["--width", 10**6], "past the limit"),
        (["--length", 10**9], "past the limit"),
        (["--learning-rate", "nan"], "learning rate"),
        (["--learning-rate", 1e30, "--steps", 20], "diverged"),
        (["--device", "tpu"], "the device is cpu, cuda or cuda:N"),
        (["--device", "cuda:99"], "finds no device"),
        (["-o", "model.pt"], "ends in .safetensors"),
        (["-o", "missing/model.safetensors"], "cannot write"),
    ],
)
def test_bad_options_are_named(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = cli("train", FIVE, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_model_is_not_replaced_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [cli("train", FIVE, "--steps", 1).exit_code for _ in range(2)] == [0, 2]

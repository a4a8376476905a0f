"""Files that a release wrote still open. Each format version adds to tests/stored/, and changes nothing."""

import shutil

import pytest

import crasp

from support import ROOT

STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize("name", ["at_least_5", "dyck_4"])
def test_model_of_version_1_keeps_its_language(name):
    assert crasp.diff(STORED / f"{name}_v1.safetensors", f"example:{name}").verdict == "equivalent"


def test_model_of_version_1_keeps_its_seal():
    pytest.importorskip("torch")
    module = crasp.to_torch(STORED / "dyck_4_v1.safetensors")
    assert module(module.encode("aabb"))[0].tolist() == [0, 0, 0, 1]


def test_checkpoint_of_version_1_resumes(tmp_path):
    pytest.importorskip("torch")
    shutil.copy(STORED / "run_v1.safetensors.checkpoint", tmp_path)
    steps = []
    training = crasp.train(
        'alphabet "a" "b"; #"a" >= 2',
        out=tmp_path / "run_v1.safetensors",
        progress=lambda _what, done, _total: steps.append(done),
        **{"width": 2, "hidden": 2, "length": 4, "words": 16, "steps": 10},
    )
    assert training.resumed
    assert steps == [6, 7, 8, 9]

"""Files that a release wrote still open. Each format version adds to tests/stored/, and changes nothing."""

import json
import shutil

import pytest

import crasp

from support import ROOT

STORED = ROOT / "tests" / "stored"
MORE = 'alphabet "a" "b"; #"a" > #"b"'
ALTERNATE = 'alphabet "a" "b"; output "a" = "b"; output "b" = "a"'
TINY = {"width": 2, "hidden": 2, "words": 16, "steps": 10}
SWEEP = {"arch": "gpt2,llama,fixed-point", "layers": 1, "lengths": 4, "seeds": 0, "bins": "1-6", "timeout": 2}


@pytest.mark.parametrize("name", ["at_least_5", "dyck_4"])
def test_model_of_version_1_keeps_its_language(name):
    assert crasp.diff(STORED / f"{name}_v1.safetensors", f"example:{name}").verdict == "equivalent"


def test_model_of_version_1_keeps_its_seal():
    pytest.importorskip("torch")
    module = crasp.to_torch(STORED / "dyck_4_v1.safetensors")
    assert module(module.encode("aabb"))[0].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("name", "task", "options"),
    [
        ("run_v1.safetensors", 'alphabet "a" "b"; #"a" >= 2', {}),
        ("run_v2.safetensors", MORE, {}),
        ("gpt2_v2", ALTERNATE, {"arch": "gpt2", "positions": "learned"}),
    ],
)
def test_a_checkpoint_resumes(tmp_path, name, task, options):
    pytest.importorskip("transformers" if options else "torch")
    shutil.copy(STORED / f"{name}.checkpoint", tmp_path)
    steps = []
    training = crasp.train(
        task,
        out=tmp_path / name,
        progress=lambda _, done, total: steps.append(done),
        length=4,
        **TINY | options,
    )
    assert (training.resumed, steps) == (True, [6, 7, 8, 9])


def test_a_sweep_of_every_architecture_is_reused_and_its_models_open(tmp_path):
    pytest.importorskip("transformers")
    shutil.copytree(STORED / "sweep_v1_architectures", tmp_path / "runs")
    result = crasp.sweep(MORE, out=tmp_path, **SWEEP, **TINY)
    assert (result.runs, result.reused) == (3, 3)
    for row in result.rows:
        assert crasp.diff(tmp_path / row["model"], MORE).witness.length == row["first_failure"]


@pytest.mark.parametrize("folder", ["sample_v1", "sample_v1_outputs"])
def test_a_data_set_opens_in_every_format_and_fits_its_manifests_program(folder):
    manifests = sorted((STORED / folder).glob("*.manifest.json"))
    assert len(manifests) >= 3
    for path in manifests:
        manifest = json.loads(path.read_text("utf-8"))
        # Paired files are named by the first of the two.
        audit = crasp.check(manifest["program"], path.with_name(manifest["files"][0]))
        assert str(audit).startswith(f"{manifest['words']} rows: 0 wrong labels")

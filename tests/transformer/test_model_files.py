import json

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import crasp

from support import cli
from transformer_support import random_model


@pytest.fixture
def path(tmp_path):
    crasp.compile('secret_line = #"é \\" x" >= 3\nout = secret_line && !"b"').save(tmp_path / "m.safetensors")
    return tmp_path / "m.safetensors"


def description_of(path):
    with safe_open(path, framework="numpy") as file:
        return json.loads(file.metadata()["crasp"])


@pytest.mark.parametrize("precision", [4, 8, 9, 16, 33, 62])
def test_a_model_comes_back_as_it_was(precision, tmp_path):
    model = random_model(0, "log", precision, precision - 2, 3, 2, heads=2, stages=2, scale=2)
    model = model.with_arrays({"embedding": np.asfortranarray(model.embedding)})
    model.save(tmp_path / "m.safetensors")
    loaded = crasp.load(tmp_path / "m.safetensors")
    assert loaded.to_json() == model.to_json()
    assert all((loaded.arrays()[name] == array).all() for name, array in model.arrays().items())


def test_the_file_holds_names_and_no_program(path):
    description = description_of(path)
    assert set(description) == {
        "version",
        "kind",
        "precision",
        "fraction",
        "layers",
        "tokens",
        "names",
        "seal",
    }
    assert description["tokens"] == ["b", 'é " x', None]
    assert "secret_line" in description["names"]


def test_a_model_is_an_input_everywhere(path):
    facts = json.loads(cli("info", path, "--json").stdout)
    assert (facts["fragment"], facts["depth"], facts["kind"]) == ("plus", 1, "fixed")
    assert cli("run", path, '"é \\" x"^3 c', '"é \\" x"^3 b').stdout.split()[0] == "accept"
    assert json.loads(cli("witness", path, "--json").stdout)["witness"]["length"] == 3
    assert cli("diff", path, path).exit_code == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "format version 2"),
        ({"kind": "float"}, "fixed or log"),
        ({"precision": "8"}, "'precision' is missing or malformed"),
        ({"precision": 4}, "does not fit in 4 bits"),
        ({"precision": 10**9}, "limit of 62"),
        ({"layers": [[10**15, 1]]}, "layers.0.heads.1.query.weight is missing"),
        ({"layers": []}, "belongs to no layer"),
        ({"layers": [1]}, "'layers' is missing or malformed"),
        ({"tokens": ["a", "a", None]}, "distinct tokens"),
        ({"tokens": ["a"]}, "embedding must be"),
        ({"names": ["x"]}, "1 names"),
    ],
)
def test_a_damaged_description(path, change, message):
    save_file(load_file(path), path, {"crasp": json.dumps(description_of(path) | change)})
    result = cli("info", path)
    assert result.exit_code == 2
    assert str(path) in result.stderr
    assert message in result.stderr


def test_damaged_and_foreign_files(path):
    whole, arrays, metadata = path.read_bytes(), load_file(path), {"crasp": json.dumps(description_of(path))}
    for content in (b"", b"out = true\n", whole[:-1], whole[:40], b"\xff" * 99):
        path.write_bytes(content)
        assert "is damaged, or is not a safetensors file" in cli("info", path).stderr
    save_file({"w": np.zeros(3, np.float32)}, path)
    assert "not a crasp model" in cli("info", path).stderr
    save_file(arrays, path, {"crasp": "{"})
    assert "not a JSON object" in cli("info", path).stderr
    save_file(arrays | {"bos": arrays["bos"].astype(np.float32)}, path, metadata)
    assert "bos holds F32" in cli("info", path).stderr
    path.unlink()
    assert "No such file" in cli("info", path).stderr


def test_a_model_file_needs_its_suffix(tmp_path):
    result = cli("compile", "example:majority", "-o", tmp_path / "model.bin")
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "ends in .safetensors" in result.stderr

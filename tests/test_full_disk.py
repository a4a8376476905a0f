"""A write that fails half-way leaves the existing output whole, and nothing else behind."""

import os

import pytest

import crasp

from support import process

resource = pytest.importorskip("resource")

COMMANDS = {
    "old.cr": ["convert", '#"a" >= 9', "--to", "tl"],
    "old.html": ["run", "example:dyck", "aabb", "--trace"],
    "defined.cr": ["define", "re:(ab)*"],
    "old.safetensors": ["compile", "example:dyck"],
    "extracted.cr": ["extract", "../model.safetensors"],
}


def leave_eight_bytes():
    resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))


@pytest.mark.parametrize("name", COMMANDS)
def test_existing_output_stays_whole(name, tmp_path):
    crasp.compile('#"a" >= 100').save(tmp_path / "model.safetensors")
    out = tmp_path / "out" / name
    out.parent.mkdir()
    out.write_text("the earlier result")
    # Python would otherwise leave truncated bytecode in its cache.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    result = process(
        *COMMANDS[name], "-o", name, cwd=out.parent, env=environment, preexec_fn=leave_eight_bytes
    )
    assert result.returncode == 2
    assert result.stderr.startswith(f"error: cannot write {name}")
    assert [path.read_text() for path in out.parent.iterdir()] == ["the earlier result"]

"""Writing a sample costs the user no file."""

import json
import os
import threading
from pathlib import Path

import pytest

import crasp
from crasp.data.sampling import saving

from support import cli


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("layout", [[], ["--splits", "train,test"], ["--format", "paired", "--per-bin"]])
@pytest.mark.parametrize("failing", [["false"], ["example:dyck", "--timeout", 1e-9]])
def test_an_unfinished_sample_goes_beside_a_good_one(layout, failing):
    cli("sample", "example:dyck", "-n", 10, "-o", "d.csv", *layout)
    for name in ("d.unfinished", "d.unfinished2"):
        before = folder()
        result = cli("sample", *failing, "--kinds", "accepted", "-o", "d.csv", *layout)
        assert result.exit_code == 3 and "stay as they were" in result.stderr
        assert f"{name}.csv.manifest.json" in result.stdout and before.items() < folder().items()


def test_an_empty_sample_takes_a_free_name():
    result = cli("sample", "false", "--kinds", "accepted", "-o", "d.csv")
    assert (result.exit_code, result.stderr, set(folder())) == (0, "", {"d.csv", "d.csv.manifest.json"})


def test_a_sample_replaces_the_files_that_the_old_manifest_lists():
    crasp.sample("example:dyck", lengths="2,4,6", count=2).save("d.csv", per_bin=True)
    Path("d_8.csv").write_text("mine")
    os.utime("d_4.csv", (2**32, 2**32))  # as if edited since
    crasp.sample("example:dyck", lengths="6,10", count=2).save("d.csv", per_bin=True)
    assert set(folder()) == {"d_4.csv", "d_6.csv", "d_8.csv", "d_10.csv", "d.csv.manifest.json"}


@pytest.mark.parametrize("files", [["../d.txt"], ["d/../../d.txt"], ["notes.txt"], [1], None, "d"])
def test_a_strange_manifest_removes_nothing(files):
    Path("out/d").mkdir(parents=True)
    mine = [Path("d.txt"), Path("out/notes.txt")]
    for path in mine:
        path.write_text("mine")
    Path("out/d.csv.manifest.json").write_text(json.dumps({"files": files}))
    crasp.sample("example:dyck", count=2).save("out/d.csv")
    assert all(map(Path.exists, mine))


@pytest.mark.parametrize("options", [[], ["--output", "x"]])
def test_a_derived_name_may_not_be_the_input(options):
    Path("p_train.cr").write_text('x = "a"')
    result = cli("sample", "p_train.cr", "--splits", "train,test", "-o", "p.cr", *options)
    assert result.exit_code == 2 and "p_train.cr is the input" in result.stderr
    with pytest.raises(crasp.InputError, match="is the input"):
        crasp.sample("p_train.cr", count=2).save("p_train.cr")
    assert folder() == {"p_train.cr": b'x = "a"'}


def test_a_second_writer_waits_until_the_first_has_renamed_all_its_files(monkeypatch):
    first, second = (crasp.sample("example:dyck", count=20, splits="x,y", seed=seed) for seed in (1, 2))
    rename, other = Path.replace, threading.Thread(target=second.save, args=["d.csv"])

    def interleaved(path, target):
        rename(path, target)
        if other.ident is None:
            other.start()
            other.join(0.3)

    monkeypatch.setattr(Path, "replace", interleaved)
    first.save("d.csv")
    other.join()
    raced = folder()
    second.save("d.csv")
    assert raced == folder()


def test_the_lock_of_a_killed_writer_is_taken_over(monkeypatch):
    monkeypatch.setattr(saving, "_LOCK_SECONDS", 0.02)
    Path(".d.lock").touch()
    crasp.sample("example:dyck", count=2).save("d.csv")
    assert set(folder()) == {"d.csv", "d.csv.manifest.json"}

"""What every command does with the files and streams that it writes."""

import os
import stat

import pytest

import crasp
from crasp.cli.main import COMMANDS
from crasp.files import replacing, unfinished_path

from support import cli, process

WINDOWS_PIPE = {**os.environ, "PYTHONIOENCODING": "cp1252"}


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["convert", "example:dyck", "--to", "core"], "out.cr"),
        (["compile", "example:at_least_5"], "out.safetensors"),
        (["sample", "example:majority", "-n", "4"], "out.jsonl"),
    ],
)
def test_a_replaced_file_keeps_its_mode(tmp_path, command, name, mode):
    path = tmp_path / name
    path.write_text("old")
    path.chmod(mode)
    assert cli(*command, "-o", path).exit_code == 0
    assert path.read_bytes() != b"old"
    assert stat.S_IMODE(path.stat().st_mode) == mode


def test_a_private_file_is_private_while_it_is_written(tmp_path):
    (tmp_path / "secret").touch(0o600)
    with replacing(tmp_path / "secret") as scratch:
        scratch.write_text("new")
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600


def test_an_unfinished_result_gets_a_free_name(tmp_path):
    names = []
    for _ in range(3):
        names.append(unfinished_path(tmp_path / "d.csv"))
        names[-1].touch()
    assert [name.name for name in names] == ["d.csv", "d.unfinished.csv", "d.unfinished2.csv"]
    assert unfinished_path(tmp_path) == tmp_path.with_name(f"{tmp_path.name}.unfinished")


@pytest.mark.parametrize(
    ("name", "text", "source"),
    [
        ("p.cr", 'alphabet "a" "b"; "a"', "next:{}"),
        ("t.py", "import crasp; task = crasp.PythonTask('ab', bool)", "{}:task"),
    ],
)
def test_a_file_inside_an_input_is_not_replaced(tmp_path, name, text, source):
    (tmp_path / name).write_text(text)
    result = cli("learn", "--target", source.format(tmp_path / name), "-o", tmp_path / name)
    assert (result.exit_code, (tmp_path / name).read_text()) == (2, text)
    assert "another file of this command" in result.stderr


def test_a_redirected_program_reads_back_whatever_the_locale():
    text = '#"é" > #"中"'
    printed = process("convert", text, "--to", "core", env=WINDOWS_PIPE)
    assert crasp.diff(crasp.parse(printed.stdout), text).verdict == "equivalent"


@pytest.mark.parametrize("command", [name for name in COMMANDS if not cli(name, "--help").stdout.isascii()])
def test_help_prints_whatever_the_locale(command):
    assert process(command, "--help", env=WINDOWS_PIPE).stdout.startswith("Usage")

"""Z3's processes: finding the executable, its failures, and its end."""

import errno
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

import crasp
from crasp.budget import Budget
from crasp.decide import process
from crasp.decide.questions import find_witness

from support import cli

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses signals and shell scripts")

NEEDS_Z3 = '#"a" == 1000000 && #"b" == 999999 && #"c" == 88888'


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Hides the real z3, and gives a function that installs a script as `pip install --target` would."""
    monkeypatch.setattr(process, "_idle", defaultdict(list))
    monkeypatch.setattr(process, "find_spec", lambda _: SimpleNamespace(origin=f"{tmp_path}/z3/__init__.py"))
    monkeypatch.setattr(process.sysconfig, "get_path", lambda *_: str(tmp_path))
    monkeypatch.setattr(process.os, "get_exec_path", lambda *_: [])
    monkeypatch.setattr(process, "z3_path", process.z3_path.__wrapped__)

    def write(script):
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin" / "z3").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / "z3").chmod(0o755)

    return write


def by_phases():
    return find_witness(crasp.parse(NEEDS_Z3), tuple("abc"), Budget(), methods=["phases"])


def test_a_missing_z3_is_an_error(install):
    result = cli("witness", NEEDS_Z3)
    assert result.exit_code == 2 and "z3 executable is missing" in result.stderr


@pytest.mark.parametrize(
    "script", ["""echo '(error "bad sort")'; cat >/dev/null""", "echo bad sort; exit 127"]
)
def test_a_failing_z3_is_an_error(install, script):
    install(script)
    result = cli("witness", NEEDS_Z3)
    assert result.exit_code == 2 and "bad sort" in result.stderr


@pytest.mark.parametrize("script", ["""echo '(error "out of memory")' >&2; exit 101""", "kill -9 $$"])
def test_a_z3_out_of_memory_only_stops_its_engine(install, script):
    install(script)
    assert "memory" in by_phases().reason


def test_a_broken_pipe_as_windows_reports_it(install, monkeypatch):
    def write(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    install("kill -9 $$")
    monkeypatch.setattr(process.os, "write", write)
    assert "solver stopped" in by_phases().reason


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_no_solver_outlives_the_command(name):
    # Z3 is busy with these for far longer than the test waits.
    weights = [pow(3, 100 + place, 10**15 + 37) for place in range(45)]
    total = " + ".join(f'{weight} * #"t{place}"' for place, weight in enumerate(weights))
    once = " && ".join(f'#"t{place}" <= 1' for place in range(45))
    command = subprocess.Popen(
        [
            sys.executable,
            "-m",
            "crasp",
            "witness",
            f"{total} == {sum(weights) // 2} && {once}",
            "--timeout=900",
        ],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    busiest = 0
    while busiest < 0.2:
        assert command.poll() is None
        time.sleep(0.05)
        with suppress(psutil.NoSuchProcess):
            solvers = psutil.Process(command.pid).children()
            busiest = max((child.cpu_times().user for child in solvers), default=0)
    command.send_signal(getattr(signal, name))
    assert command.communicate(timeout=20)[1] == b""
    assert command.returncode == (-9 if name == "SIGKILL" else 130)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(solvers, timeout=2)[1])

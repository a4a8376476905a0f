"""Sweeps: their tables, their plots, and surviving kills."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

import crasp
from crasp.budget import Budget
from crasp.lab.coded import CodedTask
from crasp.lab.sweep.grid import planned_grid, planned_tests
from crasp.machine.lowered_tasks import as_task

from support import ROOT, cli

pytest.importorskip("torch")

TASKS = ['-#"a" <= -3', "re:b*ab*ab*"]
GRID = {
    "lengths": (4, 8),
    "seeds": (0, 1),
    "test_lengths": (5, 30),
    "test_words": 20,
    "steps": 40,
    "words": 100,
}
OPTIONS = {**GRID, "alphabet": "ab", "timeout": 60}


def sweep_here(out, tasks=TASKS, **options):
    with ThreadPoolExecutor(1) as executor:
        return crasp.sweep(tasks, out=out, executor=executor, **OPTIONS | options)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    return folder, sweep_here(folder)


def test_the_table_is_tidy_and_true(local):
    folder, result = local
    with (folder / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len({(row["task"], row["train_length"], row["seed"], row["test_length"]) for row in rows}) == 16
    assert {row["task"] for row in rows} == {f"'{TASKS[0]}", TASKS[1]}
    for row in result.rows[::4]:
        answer = crasp.diff(folder / row["model"], row["task"])
        assert row["first_failure"] == (answer.witness and answer.witness.length)
    for row in result.rows:
        accuracies = [row[f"{kind}_accuracy"] for kind in ("random", "balanced", "boundary")]
        assert row["test_length"] >= (row["first_failure"] or 10**9) or accuracies == [1, 1, 1]
    assert any(row["boundary_accuracy"] < row["random_accuracy"] for row in result.rows)


def test_bounds_and_plots(local):
    folder, result = local
    bound = crasp.bound(TASKS[0], alphabet="ab")
    assert result.bounds[0] == {"task": TASKS[0], "lower": bound.lower, "upper": bound.upper}
    for name in ("accuracy.png", "first_failure.png"):
        assert (folder / name).read_bytes().startswith(b"\x89PNG")


def test_only_new_runs_are_done(tmp_path):
    small = {"tasks": {"$x^$ <b>": "re:(a|b)*b"}, "lengths": [8], "seeds": [0], "width": 4, "fraction": 2}
    assert "trained up to 8: none (proved)" in str(sweep_here(tmp_path, **small))
    changed = {"$x^$ <b>": TASKS[0], "renamed": "re:(a|b)*b"}
    assert sweep_here(tmp_path, **small | {"tasks": changed}).reused == 1
    sweep_here(tmp_path, **small, memory=2000)
    assert len(list(tmp_path.glob("runs/bound-*.json"))) == 3
    for record in (tmp_path / "runs").glob("*.json"):
        record.write_text("{")
    with pytest.raises(crasp.InputError, match="is damaged: delete it"):
        sweep_here(tmp_path, **small)


def keys(device="cpu", lengths=10, seeds=0, **settings):
    tasks = {"task": CodedTask(as_task(crasp.load('#"a" >= 5')), ("a", "b"))}
    tests = partial(planned_tests, 20, None, 200, 256, Budget(10, 4096))
    return list(planned_grid(tasks, lengths, seeds, settings, device, tests).jobs)


def test_a_key_follows_the_kind_of_device_and_not_the_types_of_numbers():
    assert keys() != keys(fraction=8) == keys(bits=20)
    assert keys() != keys("cuda") == keys("cuda:1")
    assert keys(seeds=3, learning_rate=1) == keys(
        lengths=np.array([10, 10]), seeds=np.int64(3), width=np.int32(8), learning_rate=np.float32(1)
    )
    for seeds in (1.5, "12", [None], range(10**12)):
        with pytest.raises(crasp.CraspError, match="seed"):
            keys(seeds=seeds)


def test_later_releases_find_stored_runs():
    assert keys() == ["6234aa94a449e18bd75c"]


def test_runs_of_another_release_are_reused_and_named(tmp_path):
    small = {"tasks": TASKS[0], "lengths": 4, "test_lengths": 5, "steps": np.int64(2)}
    sweep_here(tmp_path, **small, seeds=0)
    (file,) = tmp_path.glob("runs/" + "?" * 20 + ".json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"crasp_version": "0.0.1"}))
    result = sweep_here(tmp_path, **small)
    assert (result.reused, result.rows[0]["crasp_version"]) == (1, "0.0.1")
    assert "from crasp 0.0.1 and " in str(result)


def test_a_killed_sweep_goes_on_and_leaves_no_workers(local, tmp_path):
    flags = [f"--{name.replace('_', '-')}={str(value).strip('()')}" for name, value in GRID.items()]
    arguments = [
        "sweep",
        *flags,
        "--alphabet=a,b",
        "--timeout=60",
        "--workers=1",
        "-o",
        tmp_path,
        "--",
        *TASKS,
    ]
    with subprocess.Popen([sys.executable, "-m", "crasp", *arguments]) as command:
        while not list(tmp_path.glob("runs/[!.]*.json")):
            assert command.poll() is None
            time.sleep(0.01)
        workers = psutil.Process(command.pid).children()
        command.kill()
    finished = {file: file.stat().st_mtime_ns for file in tmp_path.glob("runs/[!.]*.json")}
    assert workers
    assert 0 < sweep_here(tmp_path).reused == len(finished)
    assert finished == {file: file.stat().st_mtime_ns for file in finished}
    assert (tmp_path / "results.csv").read_bytes() == (local[0] / "results.csv").read_bytes()
    assert all(not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE for worker in workers)


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_table(local, tmp_path, dask):
    distributed = pytest.importorskip("distributed")
    private = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    # Without a dashboard the scheduler still opens a port for its health checks.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=0, processes=False, threads_per_worker=1, scheduler_kwargs=scheduler, **private
    ) as cluster:
        worker, _ = dask(cluster.scheduler_address)

        def replace_the_busy_worker(description, done, _total):
            if description == "training" and done == 1:
                worker.kill()
                cluster.scale(1)

        address = cluster.scheduler_address
        crasp.sweep(TASKS, out=tmp_path / "out", cluster=address, progress=replace_the_busy_worker, **OPTIONS)
    assert worker.wait() == -signal.SIGKILL
    assert (tmp_path / "out" / "results.csv").read_bytes() == (local[0] / "results.csv").read_bytes()


@pytest.fixture
def dask(tmp_path):
    """Starts a scheduler, or a worker of an address, on this machine alone."""
    pytest.importorskip("distributed")
    started = []

    def start(*address, lacking="nothing"):
        role, file = "worker" if address else "scheduler", tmp_path / "scheduler.json"
        code = f"import sys, distributed.cli.dask_{role} as cli; sys.modules[{lacking!r}] = None; cli.main()"
        private = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        own = [*address, "--no-nanny", "--nthreads=1"] if address else ["--port=0", "--scheduler-file", file]
        environment = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
        started.append(subprocess.Popen([sys.executable, "-c", code, *private, *own], env=environment))
        if address:
            return started[-1], address[0]
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert started[-1].poll() is None
            time.sleep(0.05)
        return started[-1], json.loads(file.read_text())["address"]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_a_failing_cluster_is_named_and_loses_no_finished_run(tmp_path, dask):
    scheduler, address = dask(lacking="crasp")
    out = tmp_path / "out"

    def sweep(seeds, kill=None, after=0):
        def progress(_description, done, _total):
            if kill and done == after:
                kill.kill()

        slow = {"lengths": 4, "seeds": seeds, "steps": 500}
        crasp.sweep(TASKS[0], out=out, cluster=address, progress=progress, **OPTIONS | slow)

    worker, _ = dask(address, lacking="crasp")
    with pytest.raises(crasp.CraspError, match=r"a worker lacks crasp.* 0 of 2 runs are kept"):
        sweep([0, 1])
    worker.terminate()
    worker.wait()
    worker, _ = dask(address)
    with pytest.raises(crasp.CraspError, match=r"every worker that tried a run died.* 1 of 2 runs are kept"):
        sweep([0, 1], kill=worker, after=1)
    with pytest.raises(crasp.CraspError, match=r"scheduler.* 1 of 2 runs are kept"):
        sweep([0, 1], kill=scheduler, after=1)
    assert [file.name for file in out.iterdir()] == ["runs"]
    assert len(list(out.glob("runs/*.json"))) == 1


def test_a_folder_of_release_0_1_0_opens(tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "sweep_v1", tmp_path / "runs")
    result = crasp.sweep(
        "example:majority", out=tmp_path, lengths=6, seeds=0, test_lengths=5, steps=30, width=2
    )
    (row,) = result.rows
    assert (result.reused, row["crasp_version"], row["network_first_failure"]) == (1, "0.1.0", None)
    assert (
        row["none_up_to"] + 1
        == row["first_failure"]
        == crasp.diff(tmp_path / row["model"], row["task"]).witness.length
    )


def test_a_papers_table(tmp_path):
    pytest.importorskip("transformers")
    tasks = {"even_%": "next:re:(aa)*", "answer": "task:binary_majority"}
    shapes = {"arch": "gpt2,llama", "positions": ["none", "learned"], "offsets": True, "layers": 1}
    small = {
        "lengths": 4,
        "seeds": 0,
        "steps": 60,
        "words": 50,
        "test_words": 10,
        "max_length": 20,
        "timeout": 60,
    }
    with ThreadPoolExecutor(1) as executor:
        result = crasp.sweep(tasks, out=tmp_path, executor=executor, bins="1-4, 5\u201312", **shapes, **small)
    assert [(row["arch"], row["positions"], row["prediction"]) for row in result.rows[:3]] == [
        ("gpt2", "none", "fails"),
        ("gpt2", "learned", "generalizes"),
        ("llama", "none", "fails"),
    ]
    for row in result.rows:
        answer = crasp.diff(tmp_path / row["model"], tasks[row["task"]], max_length=20)
        assert (row["first_failure"], row["shortest"]) == (answer.witness.length, True)
        assert row["none_up_to"] == row["first_failure"] - 1
    for row in result.rows[:3]:
        assert (row["accuracy_5-12"] == 1) == (row["first_failure"] > 12)
    with (tmp_path / "results.csv").open() as file:
        assert [row["model"] for row in csv.DictReader(file)] == [row["model"] for row in result.rows]
    table = (tmp_path / "results.tex").read_text()
    assert "\\texttt{even\\_\\%} & gpt2 & learned & 1 & 4 & generalizes & " in table
    assert {line.count(" & ") for line in table.splitlines()} == {0, 9}
    assert (
        crasp.sweep(tasks, out=tmp_path, bins=[(1, 4), range(5, 13)], **shapes, **small).rows == result.rows
    )


def test_a_stopped_sweep_leaves_the_earlier_files_whole(tmp_path):
    def interrupt(description, _done, _total):
        if description.startswith("bounding"):
            raise KeyboardInterrupt

    small = {"tasks": TASKS[0], "lengths": 4, "test_lengths": 5, "steps": 2}
    before = {file: Path(file).read_bytes() for file in sweep_here(tmp_path, **small, seeds=0).files}
    with pytest.raises(KeyboardInterrupt):
        sweep_here(tmp_path, **small, progress=interrupt)
    assert before == {file: Path(file).read_bytes() for file in before}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--lengths", "ten"], "expected whole numbers"),
        (["--lengths", "0"], "length must be"),
        (["--seeds", ""], "at least one seed"),
        (["--test-lengths", "1000000"], "past the limit"),
        (["--arch", "bert"], "arch must be gpt2, llama or fixed-point"),
        (["--arch", "gpt2", "--positions", "none,rotary"], "no run would have 'rotary'"),
        (["--arch", "gpt2", "--offsets"], "needs learned"),
        (["--arch", "gpt2", "--bits", "9"], "for the fixed-point model"),
        (["--arch", "gpt2", "--test-lengths", "9"], "leave --test-lengths out"),
        (["--bins", "1-50,51..100"], "a bin is two lengths"),
        (["--bins", "50-1"], "last length must be"),
        (["next:re:a*"], "pick an output with --output, or use --arch"),
        (["--workers", "0"], "at least 1"),
        (["--workers", "2", "--cluster", "unused://"], "choose one"),
    ],
)
def test_bad_grids_are_refused_before_any_work(tmp_path, arguments, message):
    result = cli("sweep", "example:majority", "-o", tmp_path / "out", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_malformed_cluster_address_is_named(tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(crasp.InputError, match="cannot reach a Dask scheduler at nonsense://x"):
        crasp.sweep("example:majority", out=tmp_path, cluster="nonsense://x")

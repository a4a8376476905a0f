"""`crasp bound` as scripts and people see it."""

import json
import re
import tempfile
from functools import cache
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

import crasp
from crasp import compiling
from crasp.budget import Budget, OutOfBudget
from crasp.enumeration import kernel
from crasp.enumeration.listing import Enumeration

from support import cli


def test_json_has_the_bracket_the_impostor_and_the_witness():
    outcome = cli("bound", "example:at_least_5", "--json")
    answer = json.loads(outcome.stdout)
    assert (outcome.exit_code, answer["lower"], answer["upper"], answer["exact"]) == (0, 6, 6, True)
    assert answer["witness"] == {"length": 6, "runs": [[["a"], 6]]}
    assert crasp.diff(answer["impostor"], "example:at_least_5").witness.length == 6


def test_an_open_bracket_exits_with_0_and_says_why():
    outcome = cli("bound", "example:dyck_4", "--timeout", 1)
    assert outcome.exit_code == 0
    assert re.match(r"training length: at least \d+\n", outcome.stdout)
    assert "undecidable" in outcome.stdout


def test_a_time_out_still_gives_a_bracket():
    outcome = cli("bound", "example:only_a", "--fragment", "plus", "--size", 14, "--timeout", 0.001, "--json")
    answer = json.loads(outcome.stdout)
    assert (outcome.exit_code, answer["exact"]) == (0, False)
    assert 257 < answer["upper"] <= 2 + 2**11
    assert "time limit" in answer["reason"]


def test_a_witness_with_the_stand_in_suggests_an_alphabet():
    assert "--alphabet" in cli("bound", 'historically("a")').stdout


@pytest.mark.parametrize("name", ["words.csv", "words.jsonl"])
@pytest.mark.parametrize("target", ["example:at_least_5", '#"a" >= 5'])
def test_the_teaching_file_teaches_the_target(tmp_path, name, target):
    path = tmp_path / name
    assert cli("bound", target, "--teach", path).exit_code == 0
    learned = json.loads(cli("learn", path, "--fragment", "plus", "--size", 6, "--json").stdout)
    assert crasp.diff(learned["program"], target).verdict == "equivalent"


def test_no_teaching_file_is_written_unless_every_rival_is_ruled_out(tmp_path):
    (tmp_path / "words.csv").write_text("good")
    outcome = cli("bound", "example:dyck_4", "--timeout", 0.5, "--teach", tmp_path / "words.csv")
    assert outcome.exit_code == 3
    assert "was not written" in outcome.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["good"]


def test_the_impostor_of_a_search_that_was_cut_short_replaces_no_file(tmp_path, monkeypatch):
    def stop(*_, **__):
        raise OutOfBudget("the time limit ran out")

    monkeypatch.setattr(Enumeration, "of_size", stop)
    (tmp_path / "x.cr").write_text("good")
    outcome = cli("bound", "example:at_least_5", "-o", tmp_path / "x.cr")
    assert (tmp_path / "x.cr").read_text() == "good"
    assert "x.unfinished.cr" in outcome.stderr
    assert crasp.diff(tmp_path / "x.unfinished.cr", "example:at_least_5").verdict == "different"


def test_numba_needs_no_folder_for_its_cache(monkeypatch):
    # With no place to try, Numba fails as it does for a read-only install and no home.
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    monkeypatch.setattr(compiling, "_compiled", cache(compiling._compiled.__wrapped__))
    monkeypatch.setattr(compiling, "_caches_on_disk", True)
    slots = np.full(4, -1)
    kernel.run(kernel.rehash, 10**6, lambda: None, np.array([2 << 32, -1]), slots)
    assert (slots[2], compiling._caches_on_disk) == (2 << 32, False)


def test_waiting_for_the_compiler_ends_with_the_budget(monkeypatch):
    released = Event()
    stuck = SimpleNamespace(signatures=[], compile=lambda _: released.wait(60))
    monkeypatch.setattr(compiling, "_compiled", lambda *_: stuck)
    with pytest.raises(OutOfBudget):
        compiling.run_compiled(kernel.rehash, 1, check=Budget(1e-9).check)
    released.set()


def test_the_impostor_can_be_written_to_a_file(tmp_path):
    cli("bound", "example:at_least_5", "-o", tmp_path / "impostor.cr")
    assert crasp.diff(tmp_path / "impostor.cr", "example:at_least_5").witness.length == 6


def test_a_models_impostor_is_a_model_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = tmp_path / "model.safetensors"
    cli("compile", '#"a" >= 2', "--alphabet", "a,b", "--kind", "fixed", "-o", model)
    answer = json.loads(cli("bound", model, "--json").stdout)
    assert 1 <= answer["lower"] <= answer["upper"]
    assert crasp.diff(model, answer["impostor"]).witness.length == answer["lower"]
    in_a_class = json.loads(cli("bound", model, "--json", "--fragment", "plus", "--size", 5).stdout)
    assert in_a_class["lower"] == crasp.bound('#"a" >= 2', alphabet="ab").lower


def test_a_class_has_both_complexities_and_their_pairs():
    answer = json.loads(cli("bound", "--class", "--size", 6, "--json").stdout)
    assert (answer["lower"], answer["exact"], answer["one_sided"]["lower"]) == (8, True, 16)
    assert crasp.diff(*answer["pair"]).witness.length == 8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "give an INPUT"), (["--class"], "needs a size"), (["--class", "--teach", "x.csv"], "one target")],
)
def test_wrong_arguments_name_the_cause(arguments, cause):
    outcome = cli("bound", *arguments)
    assert outcome.exit_code == 2
    assert cause in outcome.stderr


@pytest.mark.parametrize("option", ["-o", "--teach"])
def test_a_file_that_cannot_be_written_loses_nothing(tmp_path, option):
    outcome = cli("bound", "example:at_least_5", option, tmp_path / "missing" / "file")
    assert outcome.exit_code == 2
    assert "exactly 6" in outcome.stdout
    assert "cannot write" in outcome.stderr


def test_a_log_model_of_one_layer_is_not_called_undecidable():
    result = crasp.bound(crasp.compile('#"a" > #"b"', kind="log"), timeout=0.01)
    assert (result.upper, result.no_formula) == (None, "no formula is known for log models")


def test_rivals_may_mention_the_stand_in():
    result = crasp.bound('!"a"', fragment="plus", size=8)
    assert (
        result.exact
        and result.lower == crasp.bound('!"a"', fragment="plus", size=8, alphabet="ab").lower == 9
    )
    assert "other" in result.impostor.mentioned
    assert crasp.diff('!"a"', result.impostor).witness.length == 9
    assert crasp.run('!"a"', result.witness) != crasp.run(result.impostor, result.witness)


def test_sizes_come_as_json_as_a_table_and_as_a_plot(tmp_path):
    answer = json.loads(cli("bound", "example:only_a", "--size", 8, "--json").stdout)
    assert [(row["size"], row["lower"], row["upper"]) for row in answer["by_size"][-2:]] == [
        (7, 4, 4),
        (8, 5, 5),
    ]
    outcome = cli("bound", "example:only_a", "--size", 8, "--plot", tmp_path / "sizes.svg")
    assert "size 2 (proved least)" in outcome.stdout
    assert "   8  exactly 5\n" in outcome.stdout
    assert "training length" in (tmp_path / "sizes.svg").read_text()


def test_an_answer_that_is_exact_by_the_formula_can_be_taught():
    result = crasp.bound('"a"', alphabet="ab", size=100, depth=0, teach=True)
    assert (result.upper, result.teaching_set) == (1, ((("a",), True), (("b",), False)))

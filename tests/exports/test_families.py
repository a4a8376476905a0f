"""The generated benchmark pairs have the answers that their closed forms claim."""

import json
import runpy
import subprocess
import sys

import pytest

import crasp

import naive
from support import ROOT

generated_cases = runpy.run_path(str(ROOT / "benchmarks" / "families.py"))["generated_cases"]


@pytest.mark.parametrize("case", list(generated_cases([2])), ids=lambda case: case.name)
def test_closed_forms_match_brute_force(case):
    left, right = crasp.parse(case.left), crasp.parse(case.right)
    longest = 9 if len(left.alphabet) == 2 else 6
    found = naive.shortest_length(~crasp.iff(left.output, right.output), left.alphabet, longest)
    assert found == (case.shortest_length if (case.shortest_length or 0) <= longest else None)


@pytest.mark.parametrize("case", list(generated_cases([3, 8])), ids=lambda case: case.name)
def test_diff_gives_the_closed_form(case):
    answer = crasp.diff(case.left, case.right)
    assert answer.verdict == ("equivalent" if case.shortest_length is None else "different")
    assert (answer.witness and answer.witness.length) == case.shortest_length


def test_the_suite_saves_reloads_and_draws(tmp_path):
    pytest.importorskip("matplotlib")
    suite = [sys.executable, ROOT / "benchmarks" / "suite.py", "--families", "2", "--cases", "relay_*"]
    subprocess.run([*suite, "--tools", "spacer", "--save", "t.json"], cwd=tmp_path, check=True)
    assert (
        json.loads((tmp_path / "t.json").read_text())["timings"]["spacer"]["relay_2"]["outcome"] == "solved"
    )
    table = subprocess.check_output(
        [*suite, "--load", "t.json", "--plot", "solved.svg", "--tools"], cwd=tmp_path, text=True
    )
    assert "| Solved by spacer | 1 of 1 |" in table and (tmp_path / "solved.svg").exists()

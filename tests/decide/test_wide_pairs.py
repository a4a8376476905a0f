"""Windows, periods and large alphabets: the engines `induction` and `sets`."""

import json
import random
from collections import Counter

import pytest

import crasp
from crasp.api.inputs import load_tasks, load_together
from crasp.budget import Budget
from crasp.decide import portfolio
from crasp.decide.engines import sets
from crasp.decide.questions import find_difference, find_in_tasks, find_witness

import naive
from crosscheck import InProcess, crosscheck, random_pair, wide_pair
from random_programs import random_program, random_word
from support import ROOT

LINES = (ROOT / "benchmarks" / "hard_pairs.jsonl").read_text().splitlines()
# The largest of each family take seconds, and are left to the benchmark.
PAIRS = [case for case in map(json.loads, LINES) if len(case["right"] + case["left"]) < 3000]


@pytest.mark.parametrize("case", PAIRS, ids=[case["name"] for case in PAIRS])
def test_hard_pair(case):
    answer = crasp.diff(case["left"], case["right"])
    assert (answer.witness and answer.witness.length, answer.reason) == (case["shortest_length"], None)


@pytest.mark.parametrize("method", ["induction", "sets"])
@pytest.mark.parametrize("is_normalised", [True, False])
def test_engine_agrees_with_brute_force(method, is_normalised, monkeypatch):
    monkeypatch.setattr(sets, "Process", InProcess)
    if not is_normalised:
        monkeypatch.setattr(portfolio.Normalised, "is_ready", False)
    outcomes = Counter()
    for seed in range(100 * is_normalised, 100 * is_normalised + 100):
        pair = wide_pair(seed) if seed % 2 else random_pair(seed + 1, fragments=("plus", "extended"))
        (finding,) = crosscheck(*pair, timeout=None, alone_timeout=2, alone=[method])
        outcomes[finding.is_empty] += finding.proved and finding.method == method
    assert outcomes[False] >= 35 and outcomes[True] >= 2


@pytest.mark.parametrize("seed", range(40))
def test_induction_excludes_no_length_that_has_a_word(seed):
    """The program is tied to its verdict on one long word, which the frames see only the end of."""
    rng = random.Random(seed)
    program, word = random_program(rng, lines=5), random_word(rng, "ab", 30)
    holds = program.output if naive.accepts(program, word) else ~program.output
    question = holds & (crasp.count("a") == word.count("a")) & (crasp.count("b") == word.count("b"))
    finding = find_witness(crasp.Program(question), ("a", "b"), Budget(2), methods=["induction"])
    assert not finding.is_empty and finding.none_up_to == len(word) - 1


@pytest.mark.parametrize(("width", "length"), [(600, None), (601, 601)])
def test_induction_sees_what_held_a_window_ago(width, length):
    sparse = 'historically(#"a" - #ago("a", 300) <= 3)'
    (left, right), tokens = load_together(sparse, f'{sparse} && #"a" - #ago("a", {width}) <= 6')
    finding = find_difference(left, right, tokens, Budget(), methods=["induction"])
    assert finding.proved and (finding.word and finding.word.length) == length


def test_sets_claim_nothing_past_an_overflow():
    (left, right), tokens = load_together('#(#"a" - #"b" > 0) >= 1500 && #"b" == 0', "false", alphabet="ab")
    finding = find_difference(left, right, tokens, Budget(), methods=["sets"])
    assert (finding.word, finding.is_empty) == (None, False) and 100 < finding.none_up_to < 1500


def sort_by_rank(tokens, slip=None):
    given = [crasp.count(crasp.token(str(t)) & (crasp.count("sep") == 0)) for t in range(tokens)]
    answered, inputs = crasp.count(crasp.previously("sep")), crasp.count(crasp.count("sep") == 0)
    ranks = [sum((given[u] for u in range(t) if (u, t) != slip), 0 * answered) for t in range(tokens)]
    due = {str(t): (given[t] == 1) & (ranks[t] == answered) for t in range(tokens)}
    return crasp.TaskProgram({**due, "end": answered == inputs}, domain=crasp.count("sep") == 1)


@pytest.mark.parametrize(("slip", "length"), [(None, None), ((3, 14), 3)])
def test_two_ways_to_sort(slip, length):
    tasks, tokens = load_tasks("task:sort(tokens=20)", sort_by_rank(20, slip))
    finding = find_in_tasks(tasks, tokens, Budget(), methods=["sets"])
    assert finding.proved and (finding.word and finding.word.length) == length


def test_two_ways_to_take_a_majority():
    def top(letters):
        return f'#"{letters[0]}"' if len(letters) == 1 else f'max(#"{letters[0]}", {top(letters[1:])})'

    outputs = (f'output "{t}" = "sep" && #"{t}" > {top("abcdefgh".replace(t, ""))}' for t in "abcdefgh")
    answer = crasp.diff("task:majority(tokens=8)", "\n".join([*outputs, 'output "end" = !"sep"']))
    assert answer.verdict == "equivalent" and answer.reason is None

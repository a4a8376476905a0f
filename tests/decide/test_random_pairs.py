import random
from collections import Counter

import pytest

import crasp
from crasp.budget import Budget
from crasp.decide.engines import search, sets
from crasp.decide.portfolio import METHODS
from crasp.decide.questions import find_witness
from crasp.decide.system import normalising, states
from crasp.decide.system.states import reader_of
from crasp.logic.alphabet import joint_tokens
from crasp.machine import lowering

import naive
from crosscheck import InProcess, crosscheck, nested_pair, nested_program, random_pair, wide_pair
from random_programs import random_program, random_word


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_portfolio_and_search_agree_with_brute_force(first):
    proved = 0
    for seed in range(first, first + 250):
        proved += crosscheck(*random_pair(seed), timeout=1, alone_timeout=0.02, alone=["search"])[0].proved
    assert proved >= 240


@pytest.mark.parametrize("first", [5000])
def test_every_engine_alone_agrees_with_brute_force(first, monkeypatch):
    monkeypatch.setattr(sets, "Process", InProcess)
    methods = set()
    for seed in range(first, first + 40):
        findings = crosscheck(*random_pair(seed), timeout=1, alone_timeout=0.3)
        methods.update(finding.method for finding in findings[1:])
    assert methods >= set(METHODS) - {"direct"}


@pytest.mark.parametrize("method", ["search", "phases"])
def test_complete_engines_settle_every_small_plus_pair(method):
    for seed in range(60):
        pair = random_pair(seed, fragments=("tl", "plus"), constants=(4, 30))
        assert crosscheck(*pair, timeout=30, alone_timeout=30, alone=[method])[1].proved, pair


def test_phases_agree_with_the_search_on_nested_comparisons():
    methods = Counter()
    for seed in range(80):
        findings = crosscheck(*nested_pair(seed), timeout=30, alone_timeout=30, alone=["phases"])
        assert findings[0].proved and findings[1].proved, seed
        methods[findings[1].method, findings[1].is_empty] += 1
    assert methods["phases", True] >= 8 and methods["phases", False] >= 20


@pytest.mark.parametrize("seed", range(40))
def test_phases_find_every_word_that_there_is(seed):
    """The program is tied to its verdict on one long word, and to that word's counts."""
    rng = random.Random(seed)
    program, word = nested_program(rng), random_word(rng, "abc", 25)
    holds = program.output if naive.accepts(program, word) else ~program.output
    question = holds & crasp.all_of(crasp.count(token) == word.count(token) for token in "abc")
    finding = find_witness(crasp.Program(question), tuple("abc"), Budget(30), methods=["phases"])
    assert finding.proved and finding.word.length == len(word)


def test_direct_search_agrees_with_the_general_one():
    settled = Counter()
    for seed in range(600):
        pair = [random_pair, nested_pair, wide_pair][seed % 3](seed)
        direct, _ = crosscheck(
            *pair, timeout=None, alone_timeout=0.05, alone=["direct", "search"], most_words=9
        )
        settled[direct.is_empty] += direct.proved and direct.method == "search"
    assert settled[True] >= 50 and settled[False] >= 200


def test_engines_agree_on_large_constants():
    proved = Counter()
    for seed in range(40):
        pair = random_pair(seed, fragments=("plus", "full"), constants=(300, 10**6))
        findings = crosscheck(*pair, timeout=1, alone_timeout=0.3, alone=["search", "phases"])
        proved.update(place for place, finding in enumerate(findings) if finding.proved)
    assert proved[0] >= 35 and min(proved[1], proved[2]) >= 20


@pytest.fixture(params=["as shipped", "rare paths"])
def thresholds(request, monkeypatch):
    """Forces on small programs what only large ones meet: wires, guarded comparisons and eager pruning."""
    if request.param == "rare paths":
        monkeypatch.setattr(normalising, "_MOST_WORK", 6)
        monkeypatch.setattr(normalising, "_HEAVIEST_INLINED_STEP", 0)
        monkeypatch.setattr(normalising, "_MOST_STEP_VALUES", 2)
        monkeypatch.setattr(lowering, "_MOST_SPLIT_SUMMANDS", 4)
        monkeypatch.setattr(states, "_EXPANSIONS_BEFORE_LOOKING_AHEAD", 1)
        monkeypatch.setattr(search, "_SLICES_BEFORE_PRUNING", 0)
        monkeypatch.setattr(search, "LAZY", states.EAGER)


def test_reader_matches_the_naive_evaluator(thresholds):
    for seed in range(400):
        rng = random.Random(seed)
        program = random_program(rng, lines=6)
        tokens = joint_tokens(program)
        reader = reader_of(program, tokens)
        for _ in range(3):
            codes = random_word(rng, range(len(tokens)), 30)
            state, promised = reader.start, None
            for code, expected in zip(codes, naive.values(program, [tokens[c] for c in codes]), strict=True):
                state, verdict = reader.step(state, code)
                assert verdict == expected and promised in (None, verdict), program
                promised = reader.settled(state) if promised is None else promised


def test_engines_agree_on_rare_paths(thresholds):
    methods = Counter()
    for seed in range(9001, 9161, 2):
        alone = ["search", "invariants", "runs"]
        findings = crosscheck(*random_pair(seed), timeout=1, alone_timeout=0.2, alone=alone)
        methods.update(finding.method for finding in findings[1:] if finding.proved)
    assert methods["search"] >= 40 and methods["runs"] >= 10 and methods["invariants"] >= 1


@pytest.mark.parametrize(
    ("method", "text", "length"),
    [
        ("search", '#(#"a" - #"b" >= 1000000000) >= 1 && #"a" == #"b"', 2 * 10**9),
        ("phases", '#("b" && #"a" + #"b" >= 1000000) >= 500 && #"a" >= 77 && period(7, 3)', 1000500),
        ("runs", 'historically(0 <= #"a" - #"b" <= 1) && #"b" == 1000000000', 2 * 10**9),
        ("runs", '#("a" && period(2, 0)) == 1000000 && historically("a" -> !ago("a", 1))', 1999999),
        ("walks", 'ago("a", 40) && ago("b", 20)', None),
    ],
)
def test_engine_finds_a_long_word(method, text, length):
    finding = find_witness(crasp.parse(text), ("a", "b"), Budget(30), methods=[method])
    assert finding.method == method
    assert finding.word.length == (length or finding.word.length)


@pytest.mark.parametrize("method", ["invariants", "spacer"])
def test_engine_proves_what_no_search_closes(method):
    program = crasp.parse('#(#"a" > #"b") > #true || #"a" - #"b" > 3 && #"a" < 4')
    finding = find_witness(program, ("a", "b", None), Budget(60), methods=[method])
    assert (finding.is_empty, finding.method) == (True, method)

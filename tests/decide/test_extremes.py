"""Inputs that small random programs never reach: huge constants, wide states and large alphabets."""

import gc
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest

import crasp
from crasp.budget import Budget, OutOfBudget, seldom_collecting
from crasp.decide import questions, scheduling
from crasp.decide.finding import Finding
from crasp.decide.questions import find_witness
from crasp.decide.system import normalising
from crasp.decide.system.normalising import Normalised
from crasp.decide.system.states import StateSpace, reader_of
from crasp.errors import LimitError
from crasp.logic.words import Word
from crasp.machine.lowering import lower

# Too many conditionals to split into cases. They all vanish unless the token is c.
CONDITIONALS = " + ".join(f'({2**i} if "c" && #"b" >= {i} else 0)' for i in range(1, 12))


@pytest.mark.parametrize(
    "comparison",
    [
        '(1 if #"a" >= 5 else 0) + {} >= 0',
        '(1 if #"a" < 5 else 0) + {} < 2',
        '(1 if #"a" >= 5 else 0) + {} < 2',
    ],
)
def test_comparison_that_holds_either_way_bounds_nothing_in_its_condition(comparison):
    answer = crasp.witness(comparison.format(CONDITIONALS) + ' && !"c" && #"a" >= 7')
    assert (str(answer.witness), answer.shortest) == ("a a a a a a a", True)


@pytest.mark.parametrize("tail", ['#"b" - #"c" >= 5', '#"b" - #"c" <= 5 && "b"', '#"c" - #"b" <= 5'])
def test_jump_along_a_line_stays_inside_the_packed_fields(tail):
    k = 10**13
    blocks = f'("a" -> #"b" + #"c" == 0) && ("b" -> #"a" == {k}) && ("c" -> {k} * #"a" <= #"b")'
    program = crasp.parse(f'historically({blocks}) && #"a" == {k} && {k} * #"a" == #"b" && {tail}')
    finding = find_witness(program, ("a", "b", "c"), Budget(30), methods=["search"])
    assert (finding.word, finding.is_empty) == (None, False) and "outgrew" in finding.reason


def test_length_with_too_many_digits_is_unknown():
    links = (f'#"{y}" == {10**999} * #"{x}"' for x, y in zip("abcde", "bcdef", strict=True))
    program = crasp.parse(" && ".join(['#"a" >= 1', *links]))
    finding = find_witness(program, tuple("abcdef"), Budget(30), methods=["phases"])
    assert not finding.proved and "digits" in finding.reason


def test_nested_conditionals_keep_to_the_limit_on_digits():
    term = '#"a"'
    for _ in range(6):
        term = f'({10**999} * {term} if "b" else 0)'
    with pytest.raises(LimitError, match="digits"):
        crasp.witness(f"{term} + {CONDITIONALS} == 7")


def test_limits_may_be_out_of_all_reach():
    program = crasp.parse('#"a" == 1000000 && #"b" == 999999')
    finding = find_witness(program, ("a", "b"), Budget(float("inf"), 10**12), methods=["phases"])
    assert finding.proved and finding.word.length == 1999999


def test_phases_take_a_large_alphabet():
    program = crasp.parse('#"t1" - #"t2" == 100000 && #"t3" == 777777')
    tokens = tuple(f"t{code}" for code in range(10_000))
    finding = find_witness(program, tokens, Budget(60, 500), methods=["phases"])
    assert finding.proved and finding.word.length == 877777


def test_preparations_look_at_the_clock():
    program, tokens, spent = crasp.parse('ago("a", 2000)'), ("a", "b"), Budget().share(0)
    budget = Budget()
    system = Normalised(lower(program, tokens), budget).system
    budget._deadline = 0
    with pytest.raises(OutOfBudget):
        lower(program, tokens, spent)
    with pytest.raises(OutOfBudget):
        reader_of(program, tokens, spent)
    with pytest.raises(OutOfBudget):
        StateSpace(system, patience=8)
    assert "time limit" in find_witness(program, tokens, spent).reason


@pytest.mark.parametrize("ask", ["diff", "dfa", "mona"])
def test_wide_programs_look_at_the_budget_all_along(ask, monkeypatch):
    """Counts calls, not seconds: the work between two checks grows with the alphabet, not its square."""
    tokens = 150
    program = crasp.parse(" && ".join(f'#"t{code}" <= 1' for code in range(tokens)))
    calls = [0]

    def check(budget, allocating=0):
        calls.append(0)
        if len(calls) > (3_000 if ask == "dfa" else 30_000):
            raise OutOfBudget("enough")

    def count_call(frame, event, argument):
        calls[-1] += event == "call" and "crasp" in frame.f_code.co_filename and len(calls) > 1

    monkeypatch.setattr(Budget, "check", check)
    monkeypatch.setattr(normalising, "_LARGE_SYSTEM", tokens)
    sys.setprofile(count_call)
    try:
        with suppress(OutOfBudget):
            crasp.diff(program, "true") if ask == "diff" else crasp.convert(program, ask)
    finally:
        sys.setprofile(None)
    assert len(calls) > tokens and max(calls) < tokens**2


def test_shares_count_memory_from_one_reading(monkeypatch):
    # A real allocation may reuse pages that the process already holds.
    readings = (SimpleNamespace(rss=megabytes << 20) for megabytes in (100, 115, 130))
    monkeypatch.setattr("psutil.Process.memory_info", lambda _: next(readings))
    budget = Budget(memory=20)
    budget.share(60).check(allocating=1 << 20)
    budget.share(60).check(allocating=1 << 20)
    with pytest.raises(OutOfBudget, match="memory"):
        budget.share(60).check(allocating=1 << 20)


def test_overlapping_work_leaves_the_collector_as_it_was():
    before, first, second = gc.get_threshold(), seldom_collecting(), seldom_collecting()
    first.__enter__(), second.__enter__()
    assert gc.get_threshold() != before
    first.__exit__(None, None, None), second.__exit__(None, None, None)
    assert gc.get_threshold() == before


def test_word_that_cannot_be_replayed_in_time_is_not_returned(monkeypatch):
    monkeypatch.setattr(questions, "Budget", lambda *limits: Budget(*limits).share(0))
    answer = crasp.witness('#"a" == 1000000000')
    assert (answer.verdict, answer.none_up_to) == ("unknown", 999999999)
    assert "could not be checked" in answer.reason


def test_a_long_search_reports_the_lengths_that_it_has_covered():
    reports = []
    equations = "x^2 = 2y^2", "x = t + 1"
    crasp.diophantine(equations, solve=True, timeout=1, progress=lambda *report: reports.append(report))
    assert reports
    assert [done for _, done, _ in reports] == sorted(done for _, done, _ in reports)


@pytest.mark.parametrize(("lengths_a_second", "is_proved"), [(50, True), (1, False)])
def test_search_for_a_shorter_word_goes_on_while_it_can_finish(lengths_a_second, is_proved, monkeypatch):
    finding, clock = Finding(Word.of("a" * 1000)), [0.0]
    monkeypatch.setattr(scheduling, "perf_counter", lambda: clock[0])

    def steady():
        for second in range(1, 1000):
            clock[0] += 1
            finding.exclude_up_to(min(999, second * lengths_a_second), "search")
            yield True

    with suppress(crasp.OutOfBudget):
        scheduling.run_engines([steady()], finding, Budget(60), is_complete=lambda: False)
    assert finding.proved == is_proved

import json
from itertools import count

import pytest

import crasp
from crasp.budget import Budget

from support import ROOT, cli

PAIRS = [json.loads(line) for line in (ROOT / "benchmarks" / "pairs.jsonl").read_text().splitlines()]
# Says that the square root of 2 is rational, which no engine can refute.
UNDECIDED = "x^2 = 2y^2, y = t + 1"


@pytest.mark.parametrize("case", PAIRS, ids=[case["name"] for case in PAIRS])
def test_suite_case(case):
    answer = crasp.diff(case["left"], case["right"])
    if case["shortest_length"] is None:
        assert answer.verdict == "equivalent"
    else:
        assert answer.verdict == "different"
        assert answer.witness.length >= case["shortest_length"]
        assert answer.shortest or not case["must_prove_shortest"]
        assert answer.witness.length == case["shortest_length"] or not answer.shortest


def test_huge_witness_is_printed_compressed_and_reads_back():
    exactly, at_least = (f'#"a" {relation} {10**18}' for relation in ("==", ">="))
    result = cli("diff", exactly, at_least)
    assert (result.exit_code, result.stdout.splitlines()[0]) == (1, f"different: a^{10**18 + 1}")
    assert cli("run", at_least, f"a^{10**18 + 1}").stdout.startswith("accept")


def test_json_names_verdict_witness_and_method():
    answer = json.loads(cli("diff", "example:dyck", "example:dyck_4", "--json").stdout)
    assert answer["witness"] == {"length": 10, "runs": [[["a"], 5], [["b"], 5]]}
    assert (answer["verdict"], answer["shortest"], answer["method"]) == ("different", True, "search")
    assert answer["accepted_by"] == "first"


@pytest.mark.parametrize(
    ("arguments", "verdict", "status"),
    [
        (["witness", "example:anbncn"], "nonempty", 0),
        (["witness", '#"a" > #true'], "empty", 1),
        (["diff", "example:majority", '2 * #"a" > #true'], "equivalent", 0),
        (["diff", "example:dyck_4", "example:dyck", "--subset"], "included", 0),
        (["diff", "example:dyck", "example:dyck_4", "--subset"], "different", 1),
        (["diff", "example:dyck", "example:dyck_4", "--within", "#true < 10"], "equivalent", 0),
    ],
)
def test_exit_status_follows_the_verdict(arguments, verdict, status):
    result = cli(*arguments)
    assert (result.stdout.split(":")[0], result.exit_code) == (verdict, status)


def test_open_alphabet_has_a_stand_in():
    answer = crasp.diff('"a"', '!"b"')
    assert list(answer.witness) == [None]
    assert "--alphabet" in str(answer)
    assert crasp.diff('"a"', '!"b"', alphabet=["a", "b"]).verdict == "equivalent"


@pytest.mark.parametrize(
    ("right", "cause"), [('alphabet "a" "c"; "a"', "different alphabets"), ('"c"', "outside the alphabet")]
)
def test_one_declaration_binds_both_inputs(right, cause):
    result = cli("diff", "example:majority", right)
    assert result.exit_code == 2 and cause in result.stderr
    assert cli("diff", "example:majority", right, "--alphabet", "a,b,c").exit_code == 1


def test_large_programs():
    deep = "previously(" * 5000 + '"a"' + ")" * 5000
    assert crasp.witness(deep, alphabet="ab").witness.length == 5001
    lines = ["p = true", *(f'p = p && #"a" != {n}' for n in range(9999))]
    assert crasp.witness("\n".join(lines)).witness.length == 9999
    assert crasp.diff(f'#"a" + #"b" >= {10**39}', f'#"a" >= {10**39}').witness.length == 10**39


@pytest.mark.parametrize(
    ("limits", "cause"), [({"timeout": 0.5}, "time limit"), ({"memory": 1}, "memory limit")]
)
def test_limits_give_unknown(limits, cause, monkeypatch):
    # A process that has freed much can go on for long without growing.
    megabytes = count()
    monkeypatch.setattr(Budget, "_memory_growth", lambda _: next(megabytes) << 20)
    answer = crasp.witness(crasp.diophantine(UNDECIDED).program, **limits)
    assert (answer.verdict, answer.witness, answer.shortest) == ("unknown", None, False)
    assert cause in answer.reason and f"up to length {answer.none_up_to}" in str(answer)


@pytest.mark.parametrize(
    ("regex", "program", "options", "length"),
    [
        ("(aa|cd)*", '#"c" >= #"d" && #"a" != 7 && #"a" - #"b" >= 0', {"subset": True}, None),
        ("(aa|cd)*", '#"a" < 1000000001', {"subset": True}, 1000000002),
        ("a*b*", 'historically("a" -> #"b" == 0) && #"a" + #"b" != 1000000000', {}, 1000000000),
    ],
)
def test_regex_meets_every_engine(regex, program, options, length):
    answer = crasp.diff(f"re:{regex}", program, alphabet="abcd" if "c" in regex else "ab", **options)
    assert answer.verdict != "unknown"
    assert (answer.witness and answer.witness.length) == length


def test_nested_delays_merge():
    answer = crasp.diff('ago(ago("a", 500), 700)', 'ago("a", 1200)')
    assert (answer.verdict, answer.method) == ("equivalent", "normalising")

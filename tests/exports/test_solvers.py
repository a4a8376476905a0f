"""The real Z3 and MONA agree with the definition on what we export."""

import random
import re
import shutil
import subprocess

import pytest

import crasp
from crasp.api.inputs import load_together
from crasp.budget import Budget
from crasp.decide.engines.spacer import GLOBAL_GUIDANCE
from crasp.decide.process import z3_path
from crasp.decide.smt.horn import horn_clauses
from crasp.machine import lowering
from crasp.machine.gates import GuardedAtLeast
from crasp.machine.lowering import lower
from crasp.translate.mona import to_mona

import naive
from random_programs import random_program, random_word

needs_mona = pytest.mark.skipif(not shutil.which("mona"), reason="MONA is not installed")


def z3_finds_a_word(source):
    (program,), tokens = load_together(source)
    command = [z3_path(), "-in"]
    text = GLOBAL_GUIDANCE + horn_clauses(lower(program, tokens), Budget())
    output = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True).stdout
    return {"unsat\n": True, "sat\n": False}[output]


def mona_shortest_length(source, folder):
    (program,), tokens = load_together(source)
    (folder / "formula.mona").write_text(to_mona(program, tokens, Budget()), encoding="ascii")
    output = subprocess.check_output(["mona", "-q", folder / "formula.mona"], encoding="utf-8")
    if "Formula is unsatisfiable" in output:
        return None
    return int(re.search(r"satisfying example of least length \((\d+)\)", output)[1])


def agrees_with_definition_on(program, word):
    """Whether Z3 finds the program's verdict on each prefix of `word`, with all other words ruled out."""
    position, verdicts = crasp.count(True), naive.values(program, word)
    on_word = crasp.historically(crasp.any_of((position == n) & token for n, token in enumerate(word, 1)))
    expected = crasp.any_of(position == n for n, verdict in enumerate(verdicts, 1) if verdict)
    differs, agrees = (
        on_word & ~crasp.iff(program.output, expected),
        on_word & crasp.iff(program.output, expected),
    )
    return not z3_finds_a_word(differs) and z3_finds_a_word(agrees)


@pytest.mark.parametrize("seed", range(25))
def test_horn_clauses_step_as_the_definition_does(seed):
    rng = random.Random(seed)
    assert agrees_with_definition_on(random_program(rng), random_word(rng, "ab", 4))


def test_horn_clauses_of_unsplit_conditionals(monkeypatch):
    monkeypatch.setattr(lowering, "_MOST_SPLIT_SUMMANDS", 0)
    program = crasp.parse('(2 * #"a" if "a" else -1) - (#"b" if #"a" > 1 else 3) >= 0')
    assert any(isinstance(gate, GuardedAtLeast) for gate in lower(program, ("a", "b")).gates)
    assert agrees_with_definition_on(program, "ababa")


@pytest.mark.parametrize(
    ("text", "has_word"),
    [
        ('d = #"a" - #"b"\nhistorically(0 <= d <= 4) && d == 4', True),
        ('d = #"a" - #"b"\nhistorically(d != 3) && d > 3', False),
        ('ago("a", 3) && #true <= 3', False),
        ('period(3, 2) && ago(period(2, 0), 1) && ago("a", 2)', True),
        ("false", False),
    ],
)
def test_z3_verdicts(text, has_word):
    assert z3_finds_a_word(text) == has_word
    assert crasp.witness(text).verdict == ("nonempty" if has_word else "empty")


@needs_mona
@pytest.mark.parametrize("seed", range(120))
def test_mona_finds_the_shortest_word(seed, tmp_path):
    rng = random.Random(seed)
    program = random_program(rng, "plus", letters=rng.choice(["ab", "abc"]), constants=12)
    length, answer = mona_shortest_length(program, tmp_path), crasp.witness(program)
    assert (length, answer.reason) == (answer.witness and answer.witness.length, None)
    tokens = crasp.info(program).alphabet
    assert naive.shortest_length(program, tokens, 3) == (length if length and length <= 3 else None)


@needs_mona
def test_mona_counts_with_weights_that_overlap(tmp_path):
    for total in range(20, 40):
        text = f'7 * #"a" + 5 * #(#"a" > 1) + 3 * #("b" && #"b" > 1) + 11 * #previously("c") == {total}'
        witness = crasp.witness(text).witness
        assert mona_shortest_length(text, tmp_path) == (witness and witness.length)


@needs_mona
def test_tokens_stay_comments(tmp_path):
    tokens = ["\n(assert false)", "é|\\", "*/ false;", '"', "x" * 20_000]
    program = crasp.Program(crasp.all_of(crasp.count(token) == 1 for token in tokens))
    assert z3_finds_a_word(program) and mona_shortest_length(program, tmp_path) == 5


def test_horn_clauses_set_no_option_of_one_solver():
    assert "set-option" not in crasp.convert("example:dyck", "smt2").text


def test_what_cannot_be_exported_is_named():
    for name in ("dyck", "even_length"):
        with pytest.raises(crasp.UnsupportedError, match="plus"):
            to_mona(crasp.load(f"example:{name}"), ("a", "b"), Budget())
    with pytest.raises(crasp.UnsupportedError, match="need a program"):
        horn_clauses(lower(crasp.load("re:a*"), ("a", None)), Budget())


def test_limits():
    far = crasp.Program(crasp.any_of(crasp.ago("a", 100_000 - less) for less in range(6)))
    with pytest.raises(crasp.LimitError, match="1,000,000 terms"):
        horn_clauses(lower(far, ("a", None)), Budget())
    huge = crasp.Program(crasp.any_of(crasp.count("a") == 10**999 + 2 * more for more in range(100)))
    with pytest.raises(crasp.LimitError, match="20,000,000 characters"):
        to_mona(huge, ("a", None), Budget())

import random

import numpy as np
import pytest
from automata.fa.dfa import DFA
from automata.fa.nfa import NFA

import crasp
from crasp.automata.mealy import Mealy, explore
from crasp.budget import Budget
from crasp.machine.reader import Reader

import naive
from random_programs import random_program


def random_dfa(rng, states):
    return DFA(
        states=set(range(states)),
        input_symbols={"a", "b"},
        transitions={state: {token: rng.randrange(states) for token in "ab"} for state in range(states)},
        initial_state=0,
        final_states={state for state in range(states) if rng.random() < 0.3},
    )


def test_dfas_come_back_minimal_and_equal():
    rng = random.Random(0)
    for _ in range(300):
        dfa = random_dfa(rng, rng.randint(1, 14))
        back = crasp.to_dfa(dfa)
        assert back == dfa
        assert len(back.states) == len(dfa.minify().to_complete().states)


def test_components_are_the_mutually_reachable_states_in_order():
    rng = random.Random(1)
    for _ in range(200):
        rows = [tuple(rng.randrange(max(0, state - 2), 12) for _ in "ab") for state in range(12)]
        table = Mealy(rows, [(rng.random() < 0.5, rng.random() < 0.5) for _ in rows]).minimised(Budget())
        reach = [{state} for state in range(len(table))]
        for _ in reach:
            reach = [found | {t for state in found for t in table.targets[state]} for found in reach]
        places = {state: place for place, part in enumerate(table.components()) for state in part}
        for state, found in enumerate(reach):
            assert all(places[other] >= places[state] for other in found)
            assert {o for o in found if state in reach[o]} == {
                o for o in places if places[o] == places[state]
            }


def test_plus_programs_have_their_dfa():
    rng = random.Random(2)
    for _ in range(60):
        program = random_program(rng, "plus", closed=True)
        dfa = crasp.to_dfa(program)
        assert len(dfa.states) == len(dfa.minify().to_complete().states)
        assert all(dfa.accepts_input(word) == naive.accepts(program, word) for word in naive.words("ab", 6))


def test_a_program_takes_the_verdict_on_the_empty_word_that_saves_a_state():
    assert crasp.to_dfa("example:dyck_4") == DFA.from_nfa(NFA.from_regex("(a(a(a(ab)*b)*b)*b)*"))
    assert not crasp.to_dfa('#"a" >= 2').accepts_input("")
    assert not crasp.to_dfa("re:(ab)+").accepts_input("")


def test_partial_dfas_long_tokens_and_the_stand_in():
    dfa = DFA(
        states={"out", "in"},
        input_symbols={"open", "close"},
        transitions={"out": {"open": "in"}, "in": {"close": "out"}},
        initial_state="out",
        final_states={"out"},
        allow_partial=True,
    )
    assert crasp.diff(dfa, 're:("open" "close")*').verdict == "equivalent"
    assert crasp.info(dfa).alphabet == ("close", "open")
    open_dfa = crasp.to_dfa("re:a.")
    assert open_dfa.accepts_input(["a", "<other>"])
    assert crasp.diff(open_dfa, "re:a(b|[^b])").verdict == "equivalent"


def test_an_nfa_is_told_how_to_convert():
    with pytest.raises(crasp.InputError, match="from_nfa"):
        crasp.load(NFA.from_regex("a*"))


def test_states_that_do_not_close():
    with pytest.raises(crasp.LimitError, match="may not be regular"):
        crasp.to_dfa("example:majority")


def test_explore_minimises_and_keeps_its_limit():
    class Length(Reader):
        start = 0

        def step(self, state, code):
            return (state + 1) % 60, state % 3 == 0

    assert len(explore(Length(), 2, Budget(), 60)) == 3
    with pytest.raises(crasp.LimitError, match="59 states"):
        explore(Length(), 2, Budget(), 59)


def test_batched_verdicts_equal_stepped_ones():
    table = crasp.load("re:(a|bb)*c?.").reader(("a", "b", "c"))
    codes = np.random.default_rng(0).integers(0, 3, (200, 9), dtype=np.uint8)
    assert np.array_equal(table.verdicts(codes), Reader.verdicts(table, codes))


@pytest.mark.parametrize("dtype", ["int64", "uint64", "int8"])
def test_a_batch_of_any_integer_type(dtype):
    codes = np.array([[0, 1], [1, 0]] * 10, dtype)
    assert crasp.run("re:a*b*", codes).tolist() == [True, False] * 10

"""The interpreter for large machines, against the definition and against NumPy's columns."""

import random

import numpy as np
import pytest

import crasp
from crasp.api.inputs import load_tasks
from crasp.machine.abreast import Abreast
from crasp.machine.bulk import Bulk
from crasp.machine.columns import Columns
from crasp.machine.gates import GuardedAtLeast
from crasp.machine.lowered_tasks import lower_task
from crasp.machine.lowering import lower

import naive
from random_programs import random_program, random_task

GUARDED = " + ".join(f'(#"a" if ago("b", {k}) else {k} - #"b")' for k in range(1, 12)) + " >= 20"


def test_random_programs_follow_the_definition():
    for seed in range(300):
        program = random_program(random.Random(seed), letters="abc", closed=True)
        codes = np.random.default_rng(seed).integers(3, size=(70, 9), dtype=np.uint8)
        found = Abreast(lower(program, program.alphabet)).verdicts(codes)
        for row in (0, 63, 69):
            assert found[row].tolist() == naive.values(program, [program.alphabet[c] for c in codes[row]])


@pytest.mark.parametrize(
    "source",
    [
        GUARDED,
        '1000 * #"a" - 999 * #"b" >= 7',
        f'#"a" < {10**30} && !ago("a", 1000) && #"b" - #"a" > -{10**30} && period(7, 3)',
        *(random_task(random.Random(seed)) for seed in range(20)),
    ],
)
def test_wide_sums_guards_and_outputs_agree_with_columns(source):
    (task,), tokens = load_tasks(source)
    machine = lower_task(task, tokens)
    assert source is not GUARDED or any(isinstance(gate, GuardedAtLeast) for gate in machine.gates)
    codes = np.random.default_rng(0).integers(len(tokens), size=(130, 200), dtype=np.uint8)
    assert np.array_equal(Abreast(machine).verdicts(codes), Columns(machine).verdicts(codes))


def test_sums_past_32_bits_do_not_fit():
    machine = lower(crasp.parse(f'{10**8} * #"a" - {10**8 - 1} * #"b" >= 7'), ("a", "b"))
    assert Abreast(machine).fits(10) and not Abreast(machine).fits(11)


def test_many_words_on_a_large_machine_are_run_abreast():
    tokens = tuple(f"t{code}" for code in range(300))
    bulk = Bulk(lower(crasp.parse(" && ".join(f'#"{token}" <= 2' for token in tokens)), tokens))
    words = np.random.default_rng(0).integers(300, size=(500, 90))
    lengths = np.arange(500) % 60 + 31
    expected = [np.bincount(word[:length]).max() <= 2 for word, length in zip(words, lengths, strict=True)]
    assert bulk.padded(words, lengths).tolist() == expected and bulk._abreast and 0 < sum(expected) < 500

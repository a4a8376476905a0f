import pytest

from fuzzing import READERS, fuzz

# These go through files and whole commands' work for each input.
SLOW = {"data": 200, "automaton": 200, "published": 50, "labels": 50, "config": 25}


@pytest.mark.parametrize("name", READERS)
def test_only_our_own_errors_come_out(name, tmp_path):
    if name == "config":
        pytest.importorskip("transformers")
    for seed in range(SLOW.get(name, 300)):
        fuzz(name, seed, tmp_path)

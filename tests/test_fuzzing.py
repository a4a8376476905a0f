import pytest

from fuzzing import READERS, fuzz


@pytest.mark.parametrize("name", READERS)
def test_only_our_own_errors_come_out(name, tmp_path):
    for seed in range(100 if name == "published" else 400):
        fuzz(name, seed, tmp_path)

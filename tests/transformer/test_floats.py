import random

import pytest

import crasp
from crasp.api.models import to_lens, to_torch

import naive
from random_programs import random_program, random_word
from transformer_support import random_model

torch = pytest.importorskip("torch")


def run(module, word):
    with torch.no_grad():
        return module(module.encode(word))[0].tolist()


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("example:dyck_4", "aabaaabbbb" * 409 + "aaaaab"),
        ("example:majority", "a" * 2040 + "b" * 2040 + "ba" * 4 + "ab" * 4),
        ('alphabet "a" "b"\n#"a" >= 1000', "bbba" * 1024),
        ("example:three_blocks", "a" * 2000 + "b" + "a" * 2094 + "b"),
    ],
    ids=["dyck_4", "majority", "threshold", "three_blocks"],
)
def test_the_module_is_exact_at_length_4096(source, word):
    assert len(word) == 4096
    assert run(to_torch(source), word) == naive.values(crasp.load(source), word)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_random_programs(dtype):
    rng = random.Random(0)
    for number in range(30):
        program = random_program(rng, ("plus", "full")[number % 2])
        module = to_torch(crasp.compile(program, one_head=number % 4 == 0), dtype=dtype)
        word = random_word(rng, module.tokens, min(module.max_length, 300))
        assert run(module, word) == naive.values(program, word)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_random_programs_with_positions(dtype):
    rng, positional = random.Random(1), 0
    for _ in range(160):
        program = random_program(rng, "extended")
        module = to_torch(program, dtype=dtype)
        word = random_word(rng, module.tokens, min(module.max_length, rng.choice([20, 20, 20, 300])))
        expected = naive.values(program, word)
        assert run(module, word) == expected, str(program)
        positional += program.measures.fragment == "extended" and len(set(expected)) == 2
    assert positional >= 15


@pytest.mark.parametrize(
    "text",
    [
        'period(3, 1) && !period(2, 0) || "a"',
        f"period({10**30}, 5) || period({10**30}, {10**29})",
        'ago(true, 300) && !ago(!"a", 1)',
        'ago(#("a" && period(2, 1)) > #ago("b", 257), 2)',
    ],
)
def test_positions_are_exact_at_the_stated_length(text):
    program = crasp.parse(f'alphabet "a" "b"; {text}')
    module = to_torch(program, dtype=torch.float32)
    word = random.Random(0).choices("ab", k=module.max_length)
    assert run(module, word) == naive.values(program, word)
    assert not module.sees_only_counts
    with pytest.raises(crasp.UnsupportedError, match="needs positional encodings"):
        crasp.compile(program)


def test_a_module_with_positions_is_not_probed_by_counts():
    module = to_torch('#"a" >= 2 && !(period(9, 8) && ago("a", 1) && "b" && ago("b", 2))', alphabet="ab")
    probe = crasp.probe(module, '#"a" >= 2')
    assert (probe.over, probe.witness.length, probe.shortest) == ("words", 9, True)
    assert to_torch("example:majority").sees_only_counts


def test_the_module_states_its_length_and_raises_beyond_it():
    module = to_torch("example:majority", dtype=torch.float32)
    length = module.max_length
    assert 100 < length < 4096 < 10**6 < to_torch("example:majority").max_length
    assert str(length) in repr(module)
    word = ("b" * (length // 2) + "a" * length)[:length]
    assert run(module, word) == naive.values(crasp.load("example:majority"), word)
    with pytest.raises(crasp.LimitError, match=f"exact up to {length} tokens"):
        module(torch.zeros((1, length + 1), dtype=torch.long))
    with pytest.raises(crasp.LimitError):
        module.encode("a^1000000000000")
    with pytest.raises(crasp.InputError, match="scaled for"):
        run(module.double(), "ab")


def test_settings_that_would_round_more_are_overridden_or_refused():
    module, word = to_torch("example:majority", dtype=torch.float32), "b" * 200 + "a" * 201 + "b"
    with torch.autocast("cpu"):
        assert run(module, word) == naive.values(crasp.load("example:majority"), word)
    torch.set_float32_matmul_precision("medium")
    try:
        with pytest.raises(crasp.InputError, match="fewer bits"):
            run(module, word)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert run(module, "a") == [1]


def test_a_saved_model_converts_and_other_weights_do_not(tmp_path):
    model = crasp.compile("example:exactly_3")
    model.save(tmp_path / "m.safetensors")
    assert run(to_torch(tmp_path / "m.safetensors"), "abaaa") == [0, 0, 0, 1, 0]
    for other in (model.with_arrays({"bos": model.bos + 1}), random_model(0, "log", 6, 2, 3, 1)):
        with pytest.raises(crasp.UnsupportedError, match="trained or changed"):
            to_torch(other)


def test_transformer_lens_shows_the_named_coordinates():
    pytest.importorskip("transformer_lens")
    program, word = crasp.load("example:three_blocks"), "aabbbaab"
    for model in (
        crasp.compile(program),
        crasp.compile(program, one_head=True),
        crasp.compile(program, "log"),
    ):
        lens = to_lens(model, max_length=16)
        logits, cache = lens.run_with_cache(word)
        assert logits[0, 1:, 0].tolist() == naive.values(program, word)
        for line in program.lines:
            assert lens.coordinates(cache)[line.name][0, 1:].tolist() == naive.values(line.node, word)
    with pytest.raises(crasp.LimitError):
        lens.encode("a" * 17)

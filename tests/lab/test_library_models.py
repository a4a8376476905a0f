"""Training GPT-2 and Llama: the folder, the read-outs, positions and resuming."""

import json
from itertools import product

import numpy as np
import pytest

import crasp

from support import cli

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

MAJORITY = 'alphabet "a" "b"; #"a" > #"b"'
DYCK_NEXT = """alphabet "a" "b"; d = #"a" - #"b"; domain historically(d >= 0)
output "a" = true; output "b" = d > 0; output "end" = d == 0"""
ALTERNATE = 'alphabet "a" "b"; output "a" = "b"; output "b" = "a"'
ENDS = """alphabet "a" "bb"; domain #true == 1 || #true == 2 && "a" && #"bb" == 1
output "a" = "bb"; output "end" = "a" """
CLASSES = 'alphabet "a" "b"; domain #true >= 2; output "yes" = "a"; output "no" = "b"'
QUICK = {"length": 5, "words": 100, "steps": 3, "layers": 1}


def loaded(folder):
    head = json.loads((folder / "config.json").read_text())["architectures"][0]
    model, report = getattr(transformers, head).from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    return model, transformers.AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(
    ("task", "arch", "positions", "read", "head"),
    [
        (MAJORITY, "gpt2", "none", "verdict", "GPT2ForTokenClassification"),
        (DYCK_NEXT, "llama", "none", "sets", "LlamaForTokenClassification"),
        (ALTERNATE, "gpt2", "learned", "top", "GPT2LMHeadModel"),
        (ENDS, "llama", "rotary", "top", "LlamaForCausalLM"),
        (CLASSES, "gpt2", "none", "top", "GPT2ForTokenClassification"),
        ('"a" || "b"', "gpt2", "none", "verdict", "GPT2ForTokenClassification"),
    ],
)
def test_the_folder_has_learned_the_task_and_needs_no_options(tmp_path, task, arch, positions, read, head):
    out, options = tmp_path / "model", QUICK | {"steps": 120}
    training = crasp.train(task, arch=arch, positions=positions, out=out, **options)
    assert (training.verdict, training.settings.read, training.accuracy) == ("trained", read, 1)
    model, tokenizer = loaded(out)
    ids = tokenizer([" ".join(training.tokens[:2] * 2)], return_tensors="pt").input_ids
    assert (type(model).__name__, ids.tolist()) == (head, [[model.config.bos_token_id, 0, 1, 0, 1]])
    assert torch.allclose(model(ids).logits, training.network(ids).logits, atol=1e-6)
    assert crasp.diff(out, task, max_length=4).verdict in ("agrees", "equivalent")
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize(("arch", "own"), [("gpt2", "learned"), ("llama", "rotary")])
def test_without_positions_one_layer_ignores_order(tmp_path, arch, own):
    for positions in ("none", own):
        crasp.train(MAJORITY, arch=arch, positions=positions, out=tmp_path / "model", **QUICK)
        logits = loaded(tmp_path / "model")[0](torch.tensor([[2, 0, 1, 1, 0], [2, 1, 1, 0, 0]])).logits[:, -1]
        assert torch.allclose(*logits, atol=1e-5) == (positions == "none")


def test_offsets_train_the_positions_that_no_word_reaches():
    options = QUICK | {"arch": "gpt2", "positions": "learned", "weight_decay": 0}
    untrained, plain, shifted = (
        crasp.train(MAJORITY, **options | more).network.transformer.wpe.weight
        for more in ({"steps": 1, "learning_rate": 1e-30}, {}, {"offsets": True})
    )
    assert (plain != untrained).any(1).tolist() == [True] * 6 + [False] * 10
    assert (shifted != untrained).any(1).all()


def test_the_accuracy_is_that_of_whole_words():
    options = {"arch": "gpt2", "length": 2, "steps": 1, "learning_rate": 1e-30}
    training = crasp.train(MAJORITY, **QUICK | options)
    words = ["".join(word) for length in (1, 2) for word in product("ab", repeat=length)]
    right = dict(
        zip(words, np.equal(crasp.run(training.model, words), crasp.run(MAJORITY, words)), strict=True)
    )
    assert 1 > training.accuracy == np.mean([right[word] and right[word[0]] for word in words])


def test_failures_are_added_until_the_length_is_proved(tmp_path):
    out, options = tmp_path / "model", {"layers": 1, "length": 6, "words": 100, "steps": 100, "timeout": 600}
    task = 'alphabet "a" "b"; #"a" >= 3'
    assert crasp.diff(crasp.train(task, arch="gpt2", **options).model, task).witness.length <= 40
    training = crasp.train(task, arch="gpt2", until_length=40, out=out, **options)
    assert (training.verdict, training.none_up_to) == ("proved", 40)
    runs = np.arange(40)[:, None] > np.arange(40)
    codes = np.vstack([runs, ~runs]).astype(int)
    logits = loaded(out)[0](torch.tensor(np.insert(codes, 0, 2, axis=1))).logits[:, 1:]
    assert (logits.argmax(-1).numpy() == ((codes == 0).cumsum(1) >= 3)).all()
    lines = (out / "added_words.txt").read_text().splitlines()
    assert lines == list(map(str, training.added)) != []
    assert cli("run", task, "--file", out / "added_words.txt").stdout.count("\n") == len(lines)


def test_a_length_that_is_not_reached_is_not_claimed():
    training = crasp.train("re:(aa)*", arch="gpt2", until_length=2000, timeout=0.5, **QUICK)
    assert (training.verdict, training.proved) == ("unknown", False)
    assert "ran out while" in training.reason


@pytest.mark.parametrize(
    ("task", "options", "warning"),
    [
        ("re:(aa)*", {}, "cannot define this task without positions. Positions help"),
        ("re:(aa)*", {"positions": "learned"}, None),
        ("re:b*(ab*ab*)*", {"positions": "learned"}, "even with positions"),
        ("example:dyck", {}, "no one-layer model is right"),
        ("example:dyck", {"layers": 2}, None),
    ],
)
def test_what_theory_rules_out_is_said_beforehand(caplog, task, options, warning):
    def progress(*_):
        assert (warning in caplog.text) if warning else not caplog.text
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        crasp.train(task, arch="gpt2", progress=progress, **QUICK | options)


def test_the_tokenizer_takes_any_tokens(tmp_path):
    tokens = ["a", "ab", "(", "<bos>", "é", "$A"]
    crasp.train('"a"', arch="gpt2", alphabet=tokens, out=tmp_path / "model", **QUICK)
    tokenizer = loaded(tmp_path / "model")[1]
    assert tokenizer("ab a(é <bos> $A").input_ids == [6, 1, 0, 2, 4, 3, 5]


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    def interrupt(_description, done, _total):
        if done == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr("crasp.lab.train.runs._SECONDS_BETWEEN", 0)
    monkeypatch.setattr("crasp.lab.train.runs._SAVING_SHARE", float("inf"))
    out, seen = tmp_path / "model", []
    options = QUICK | {"arch": "gpt2", "positions": "learned", "offsets": True, "steps": 7}
    with pytest.raises(KeyboardInterrupt):
        crasp.train(DYCK_NEXT, out=out, progress=interrupt, **options)
    assert not out.exists()
    with pytest.raises(crasp.InputError, match="differs in task"):
        crasp.train(MAJORITY, out=out, **options)
    resumed = crasp.train(
        DYCK_NEXT, out=f"{out}/", progress=lambda _, done, total: seen.append(done), **options
    )
    with torch.inference_mode():
        unbroken = crasp.train(DYCK_NEXT, **options)
    assert (resumed.resumed, seen) == (True, [4, 5, 6])
    assert (out / "model.safetensors").read_bytes() == unbroken.files["model.safetensors"]


def test_no_good_folder_is_lost(tmp_path):
    out = tmp_path / "model"
    good = crasp.train(MAJORITY, arch="gpt2", out=out, **QUICK).files
    late = cli("train", MAJORITY, "--arch=llama", "--words=50", "-o", out, "--timeout=0.001", "--json")
    assert (late.exit_code, json.loads(late.stdout)["path"]) == (3, f"{out}.unfinished")
    assert {file.name: file.read_bytes() for file in out.iterdir()} == good
    (out / "notes.txt").write_text("mine")
    with pytest.raises(crasp.InputError, match=r"holds notes\.txt"):
        crasp.train(MAJORITY, arch="gpt2", out=out, **QUICK)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([MAJORITY, "--positions=learned"], "--positions needs --arch"),
        ([MAJORITY, "--arch=gpt2", "--fraction=3"], "--fraction is for the fixed-point model"),
        ([MAJORITY, "--arch=gpt2", "--until-proved"], "use --until-length"),
        ([MAJORITY, "--arch=gpt2", "--positions=rotary"], "use --arch llama"),
        ([MAJORITY, "--arch=gpt2", "--offsets"], "needs --positions learned"),
        ([MAJORITY, "--arch=llama", "--heads=16"], "a multiple of twice"),
        ([MAJORITY, "--arch=gpt2", "--context=20", "--words=50"], "at least 51"),
        ([MAJORITY, "--arch=gpt2", "--context=100000000"], "past the limit"),
        ([MAJORITY, "--arch=gpt2", "--read=top", "--words=50"], "use sets"),
        ([DYCK_NEXT, "--arch=gpt2", "--read=verdict", "--words=50"], "pick it with --output"),
        ([CLASSES, "--arch=gpt2", "--length=1"], "raise --length"),
        ([MAJORITY, "--arch=gpt2", "-o", "."], "not the current one"),
        ([MAJORITY, "--arch=gpt2", "-o", "model.safetensors"], "names a folder"),
        ([MAJORITY, "--arch=gpt2", "-o", "missing/model", "--words=50"], "cannot write"),
        ([MAJORITY, "--arch=gpt2", "--learning-rate=1e30", "--steps=9", "--words=50"], "diverged"),
    ],
)
def test_bad_options_are_named(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = cli("train", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not list(tmp_path.iterdir())

"""Hugging Face models as inputs: trained ones with known answers, and folders as people really have them."""

import json
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import crasp

from floating_support import TOKENS, Shape, Subject, first_failure
from support import ROOT, cli

MODELS = ROOT / "tests" / "models"
CASES = {case["model"]: case for case in map(json.loads, (MODELS / "cases.jsonl").read_text().splitlines())}
MAJORITY, NAMES = MODELS / "majority_1_layer", ("--tokens", "a,b,bos")


def diff(model, task, *options):
    result = cli("diff", model, task, *options, "--json")
    return result.exit_code, json.loads(result.stdout or "null") or result.stderr


def small(kind, config, **options):
    torch.manual_seed(0)
    sizes = {"vocab_size": 3, "hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1}
    return kind(
        config(**{**sizes, "bos_token_id": 2, "eos_token_id": 2, "initializer_range": 0.5, **options})
    )


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(MAJORITY, tmp_path / "model")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def edit_weights(folder, **changes):
    weights = {**load_file(folder / "model.safetensors"), **changes}
    kept = {name: weight.clone() for name, weight in weights.items() if weight is not None}
    save_file(kept, folder / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize("name", [name for name in CASES if "layers" not in name and "gpt2" not in name])
def test_the_first_failure_of_a_trained_model(name):
    case = CASES[name]
    status, answer = diff(MODELS / name, MODELS / case["task"], "--tokens", case["tokens"], "--timeout", 600)
    assert (status, answer["witness"]["length"], answer["shortest"]) == (1, case["fails_at"], True)
    assert answer["margin"] < 0
    assert answer["replayed"]
    assert answer["left"] != answer["right"] or answer["accepted_by"]


def test_one_layer_is_right_at_every_length_where_the_lead_is_clear():
    within = '20 * (#"a" - #"b") >= #true || 20 * (#"b" - #"a") >= #true'
    status, answer = diff(MAJORITY, "example:majority", *NAMES, "--within", within)
    assert (status, answer["verdict"]) == (0, "equivalent")


def test_a_failure_far_out_is_exact():
    model, within = crasp.load(MAJORITY, tokens=TOKENS), '#"a" > #"b" && #true >= 3000000'
    answer = crasp.diff(model, "example:majority", within=within, timeout=600)
    assert (answer.witness.length, answer.shortest, answer.replayed) == (3_000_000, True, None)
    assert "too long to replay" in str(answer)


def test_agreement_up_to_a_length_and_up_to_the_last_position():
    status, answer = diff("example:majority", MAJORITY, *NAMES, "--max-length", 174)
    assert (status, answer["verdict"], answer["none_up_to"]) == (0, "agrees", 174)
    subject = Subject(Shape("gpt2", "learned", 1), 0)
    subject.head.bias.data[1] += 100
    answer = crasp.diff(subject.loaded(), "true")
    assert (answer.verdict, answer.none_up_to) == ("agrees", 64 - subject.has_bos)
    with pytest.raises(crasp.InputError, match="has positions for"):
        crasp.run(subject.loaded(), "a^65")


def test_a_finite_domain_is_proved_at_every_length():
    model = crasp.load(ROOT / "examples" / "dyck_gpt2", tokens=TOKENS)
    assert crasp.diff(model, "example:dyck", within="#true <= 14").verdict == "equivalent"


def test_a_deep_model_gets_short_words_and_a_search():
    model = crasp.load(MODELS / "dyck_3_layers", tokens=TOKENS)
    assert crasp.diff(model, "example:dyck", max_length=12).verdict == "agrees"


def test_a_margin_of_zero_stays_open():
    subject = Subject(Shape("gpt2", "none", 2), 0)
    subject.head.weight.data[:], subject.head.bias.data[:] = 0, 1
    answer = crasp.diff(subject.loaded(), "true", max_length=3, timeout=5)
    assert (answer.verdict, answer.none_up_to) == ("unknown", 0)
    assert "rounding" in answer.reason


@pytest.mark.parametrize("margin", [1e-11, -1e-11])
def test_a_margin_below_float64s_bound_is_settled_precisely(margin):
    subject, task = Subject(Shape("gpt2", "learned", 2), 3), 'output "x" = true'
    subject.tilt(task, 5, margin)
    answer = crasp.diff(subject.loaded(), task, alphabet="ab", max_length=5, timeout=600)
    assert answer.verdict == ("agrees" if margin > 0 else "different")
    assert (answer.witness and answer.witness.length) == first_failure(subject, task, 5)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (
            lambda: small(
                transformers.GPT2ForTokenClassification, transformers.GPT2Config, activation_function="mish"
            ),
            "Mish",
        ),
        (
            lambda: small(
                transformers.BertForTokenClassification, transformers.BertConfig, intermediate_size=8
            ),
            "bert",
        ),
        (
            lambda: small(
                transformers.BertForSequenceClassification,
                transformers.BertConfig,
                intermediate_size=8,
                pad_token_id=2,
            ),
            "bert",
        ),
    ],
)
def test_a_model_without_a_description_is_only_searched(make, cause):
    module = make()
    answer = crasp.diff(crasp.load(module, tokens=TOKENS), "example:majority", max_length=8, timeout=600)
    assert (answer.verdict, answer.none_up_to, answer.replayed) == ("different", 0, True)
    assert answer.shortest or cause in answer.reason
    assert cause in crasp.info(crasp.load(module, tokens=TOKENS)).details["proofs"]
    assert module.training


def test_a_hook_or_a_changed_forward_pass_is_not_described():
    hooked, changed = (
        small(transformers.GPT2ForTokenClassification, transformers.GPT2Config) for _ in range(2)
    )
    hooked.transformer.h[0].mlp.register_forward_hook(lambda _, __, out: out * (out.shape[1] < 60))
    changed.transformer.h[0].attn.is_causal = False
    changed.config.is_causal = False
    for module in hooked, changed:
        assert crasp.load(module, tokens=TOKENS).architecture is None


@pytest.mark.parametrize("pad", [None, 2])
def test_sequence_classification(pad):
    module = small(
        transformers.GPT2ForSequenceClassification, transformers.GPT2Config, pad_token_id=pad
    ).eval()
    model, words = crasp.load(module, tokens=TOKENS), ["a", "ab", "bba", "abab", "bbbbba"]
    logits = [module(torch.tensor([[2, *map("ab".index, word)]])).logits[0] for word in words]
    assert crasp.run(model, words) == [bool(row[1] > row[0]) for row in logits]
    assert model.architecture is not None


def test_a_token_that_is_taken_for_padding_is_an_error():
    module = small(transformers.GPT2ForSequenceClassification, transformers.GPT2Config, pad_token_id=0)
    with pytest.raises(crasp.InputError, match='takes "a", id 0, for padding'):
        crasp.diff(crasp.load(module, tokens=TOKENS), "example:majority")


def test_one_output_is_checked_within_the_domain():
    status, answer = diff(
        MODELS / "dyck_next", MODELS / "dyck_next.cr", *NAMES, "--output", "b", "--max-length", 50
    )
    assert (status, answer["verdict"]) == (0, "agrees")


def test_info_and_run():
    facts = json.loads(cli("info", MAJORITY, *NAMES, "--json").stdout)
    assert (facts["alphabet"], facts["layers"], facts["positions"], facts["bos"]) == (
        ["a", "b"],
        1,
        "none",
        2,
    )
    assert cli("run", MAJORITY, *NAMES, "aab", "a^87 b^87 a", "a^40000 b").stdout.split() == [
        "accept",
        "reject",
        "accept",
    ]
    result = cli("run", MODELS / "dyck_next", *NAMES, "ab", "--json")
    assert json.loads(result.stdout)["outputs"] == ["a", "end"]


def test_a_model_is_no_task_to_train_on():
    with pytest.raises(crasp.InputError, match="is a trained model"):
        crasp.train(crasp.load(MAJORITY, tokens=TOKENS))


def test_the_text_says_how_the_model_is_wrong():
    text = cli("diff", "example:majority", MAJORITY, *NAMES).stdout
    assert "The model wrongly rejects it, with a margin of -" in text
    assert "input accepts" not in text


def test_a_negative_number_of_positions_is_no_limit():
    options = {"intermediate_size": 8, "max_position_embeddings": -1}
    module = small(transformers.LlamaForTokenClassification, transformers.LlamaConfig, **options)
    assert crasp.load(module, tokens=TOKENS).positions is None


def test_the_start_token():
    def bos(**naming):
        return crasp.info(crasp.load(MAJORITY, tokens=TOKENS, **naming)).details["bos"]

    assert [bos(), bos(bos="none"), bos(bos="bos"), bos(bos=2)] == [2, None, 2, 2]
    assert crasp.info(crasp.load(MAJORITY, tokens=TOKENS), alphabet=TOKENS).details["bos"] is None


def test_a_tokenizer_names_the_ids(folder):
    from tokenizers import Tokenizer, models

    Tokenizer(models.WordLevel({"a": 0, "b": 1, "<s>": 2})).save(str(folder / "tokenizer.json"))
    assert diff(folder, "example:majority")[1]["witness"]["length"] == 175


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: edit_weights(f, **{"classifier.bias": None}), "lacks the weight classifier.bias"),
        (lambda f: edit_weights(f, **{"classifier.bias": torch.tensor([0, torch.nan])}), "not finite"),
        (
            lambda f: (
                edit_config(f, architectures=["MyForTokenClassification"]),
                edit_weights(f, **{"transformer.wpe.weight": torch.ones(1024, 16)}),
            ),
            "whose code is unknown",
        ),
        (lambda f: edit_config(f, n_embd=32), "has the shape"),
        (lambda f: edit_config(f, n_head=5), "cannot load"),
        (lambda f: edit_config(f, auto_map={"AutoModel": "own.Model"}), "own code"),
        (lambda f: edit_config(f, architectures=["GPT2Model"]), "not GPT2Model"),
        (lambda f: (f / "config.json").write_text("{"), "not JSON"),
        (lambda f: (f / "model.safetensors").write_bytes(b"short"), "cannot load"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "pickled"),
    ],
)
def test_a_bad_folder(folder, spoil, message):
    spoil(folder)
    status, error = diff(folder, "example:majority", *NAMES)
    assert status == 2
    assert message in error
    assert "Traceback" not in error


@pytest.mark.parametrize(
    "change",
    [
        {"dtype": "bfloat16"},
        {"reorder_and_upcast_attn": True},
        {"architectures": ["NoPEForTokenClassification"]},
    ],
)
def test_the_stored_weights_are_what_is_checked(folder, change):
    edit_config(folder, **change)
    assert diff(folder, "example:majority", *NAMES)[1]["witness"]["length"] == 175


def test_default_special_ids_take_no_token_from_an_open_alphabet():
    options = {"intermediate_size": 8, "bos_token_id": 1, "eos_token_id": 0}
    module = small(transformers.LlamaForTokenClassification, transformers.LlamaConfig, **options)
    module.score.bias.data[1] += 100
    with pytest.raises(crasp.InputError, match="say with --bos"):
        crasp.diff(crasp.load(module, tokens=TOKENS), '"a"')
    answer = crasp.diff(crasp.load(module, tokens=TOKENS, bos="bos"), '"a"')
    assert (str(answer.witness), answer.alphabet, answer.bos) == ("b", ("a", "b"), 2)


def test_attention_or_positions_of_ones_own_are_not_described():
    class Waves(torch.nn.Embedding):
        def forward(self, positions):
            return positions[..., None].sin()

    windowed, wavy = (
        transformers.AutoModelForTokenClassification.from_pretrained(MAJORITY) for _ in range(2)
    )
    transformers.AttentionInterface.register("own", transformers.AttentionInterface()["sdpa"])
    windowed.config._attn_implementation = "own"
    wavy.transformer.wpe = Waves.from_pretrained(torch.zeros(1024, 16))
    assert "attention is own" in crasp.load(windowed, tokens=TOKENS).undescribed
    assert "Waves" in crasp.load(wavy, tokens=TOKENS).undescribed


@pytest.mark.parametrize("folder", [MODELS / "dyck_3_layers", ROOT / "examples" / "dyck_gpt2"])
def test_a_short_or_empty_domain(folder):
    model = crasp.load(folder, tokens=TOKENS)
    assert crasp.diff(model, "example:dyck", within="#true <= 5").verdict == "equivalent"
    assert "no word is in the domain" in str(crasp.diff(model, "example:dyck", within="false"))


def test_an_unknown_weight_rules_out_proofs(folder):
    edit_weights(folder, **{"transformer.h.0.attn.slopes": torch.ones(1)})
    assert "unknown weight" in crasp.load(folder, tokens=TOKENS).undescribed


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("example:majority", (), "--tokens"),
        ("example:majority", ("--tokens", "a,c,bos"), 'no token "b"'),
        ("example:majority", ("--tokens", "a,b,c,d"), "has 3 ids"),
        ("example:majority", (*NAMES, "--bos", "7"), "an id below 3"),
        ("example:majority", (*NAMES, "--plot", "picture.txt"), ".png"),
        ("example:majority", (*NAMES, "--device", "nowhere"), "cannot use the device"),
        (MODELS / "dyck_next.cr", NAMES, "--output"),
        (MAJORITY, NAMES, "use probe"),
    ],
)
def test_a_bad_question(task, options, message):
    status, error = diff(MAJORITY, task, *options)
    assert status == 2
    assert message in error


@pytest.mark.parametrize("name", ["majority_1_layer", "answer_learned_positions"])
def test_the_plot(tmp_path, monkeypatch, name):
    from crasp.checking import plot

    case, drawn, draw = CASES[name], [], plot.plot_margins
    monkeypatch.setattr(plot, "plot_margins", lambda *parts: (drawn.append(parts[0]), draw(*parts)))
    options = "--tokens", case["tokens"], "--plot", tmp_path / "margins.png", "--timeout", 600
    assert diff(MODELS / name, MODELS / case["task"], *options)[0] == 1
    assert (tmp_path / "margins.png").read_bytes().startswith(b"\x89PNG")
    ((found, proved),) = drawn
    assert found[case["fails_at"]] < 0
    assert max(proved) < case["fails_at"]
    assert all(0 < proved[length] <= found[length] for length in proved)

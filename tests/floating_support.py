"""Random floating-point models of every supported shape, and brute force through their own library."""

from itertools import product
from random import Random
from typing import NamedTuple

import numpy as np
import torch
import transformers

import crasp
from crasp.budget import Budget
from crasp.checking.counts.listing import run_all_counts
from crasp.checking.counts.proving import prove_counts
from crasp.checking.evidence import Evidence, Question
from crasp.checking.paths.lengths import prove_paths
from crasp.checking.tree import run_every_word
from crasp.machine.lowered_tasks import as_task

import naive

TOKENS = ["a", "b", "bos"]
LANGUAGES = ['#"a" > #"b"', '#"a" >= 3', 'historically(#"a" >= #"b") && #"a" == #"b"', '"b" && ago("a", 1)']
DOMAINS = ["true", 'historically(#"a" >= #"b")', '#"a" > #"b"', '"b" && #"a" != 2']
NEXT_DYCK = (
    'd = #"a" - #"b"\ndomain historically(d >= 0)\noutput "x" = true\noutput "y" = d > 0\noutput "z" = d == 0'
)


class Shape(NamedTuple):
    family: str
    positions: str
    layers: int


SHAPES = [
    Shape(family, positions, layers)
    for family, kinds in [
        ("gpt2", ["none", "learned"]),
        ("llama", ["none", "rotary"]),
        ("neox", ["none", "rotary"]),
        ("encoder", ["none", "learned"]),
    ]
    for positions in kinds
    for layers in (1, 2, 3)
]


class Subject:
    """A random module, with what is needed to run it without crasp."""

    def __init__(self, shape, seed, *, logits=2, read="verdict", width=8):
        rng = self.rng = Random(seed)
        torch.manual_seed(seed)
        self.shape, self.read, self.has_bos = shape, read, rng.random() < 0.8
        self.module, self.head = _BUILDERS[shape.family](shape, rng, width, rng.choice([1, 2, 4]), logits)
        self.module.double().eval()
        sharpness = rng.choice([1, 1, 3, 10])
        with torch.no_grad():
            for name, weight in self.module.named_parameters():
                is_gain = weight.dim() == 1 and name.endswith("weight")
                weight.normal_(float(is_gain), 0.3)
                if any(
                    part in name
                    for part in ("c_attn.weight", "q_proj", "query_key_value.weight", "in_proj_w")
                ):
                    weight *= sharpness**0.5
                if shape.positions == "none" and name.endswith(("wpe.weight", "positions.weight")):
                    weight.zero_()
                    weight.requires_grad_(False)

    def logits(self, words):
        """After each token of words of one length, given as 0 for a and 1 for b."""
        ids = torch.tensor([[2] * self.has_bos + list(word) for word in words])
        if self.shape.family != "encoder":
            return self.module(ids).logits[:, int(self.has_bos) :]
        parts, mask = self.module, torch.nn.Transformer.generate_square_subsequent_mask(ids.shape[1]).double()
        x = parts["embedding"](ids) + parts["positions"].weight[: ids.shape[1]]
        return parts["head"](parts["encoder"](x, mask))[:, int(self.has_bos) :]

    def loaded(self):
        naming = {"tokens": TOKENS, "bos": 2 if self.has_bos else "none", "read": self.read}
        if self.shape.family != "encoder":
            return crasp.load(self.module, **naming)
        parts = dict(self.module)
        return crasp.from_torch(parts.pop("encoder"), **parts, **naming)

    def margins(self, words, labels):
        """Straight from the manual's table of read-outs. `labels` has a flag for each output."""
        logits = self.logits(words)
        if self.read == "top":
            return logits.masked_fill(~labels, -1e9).amax(-1) - logits.masked_fill(labels, -1e9).amax(-1)
        if self.read == "verdict" and logits.shape[-1] == 2:
            logits = logits[..., 1:] - logits[..., :1]
        return torch.where(labels, logits, -logits).amin(-1)

    def worst_margins(self, task, length):
        """The least margin at each length, over all words in the domain."""
        words, domain, labels = all_words(task, length)
        with torch.no_grad():
            return self.margins(words, labels).masked_fill(~domain, np.inf).amin(0).numpy()

    def train(self, task, length, steps):
        words, domain, labels = all_words(task, length)
        optimiser = torch.optim.Adam([w for w in self.module.parameters() if w.requires_grad], 0.02)
        for _ in range(steps):
            optimiser.zero_grad()
            torch.nn.functional.softplus(-self.margins(words, labels)[domain]).mean().backward()
            optimiser.step()

    def tilt(self, task, length, margin):
        """Where the one output always holds: moves the least margin up to `length` to the given one."""
        with torch.no_grad():
            self.head.bias[-1] += margin - self.worst_margins(task, length).min()


_all_words = {}


def all_words(task, length):
    if (task, length) not in _all_words:
        program, words = as_task(crasp.parse(task)).program, list(product((0, 1), repeat=length))
        rows = [naive.outputs(program, ["ab"[code] for code in word]) for word in words]
        domain = torch.tensor([[names is not None for names in row] for row in rows])
        labels = [[[name in (names or ()) for name in program.outputs] for names in row] for row in rows]
        _all_words[task, length] = words, domain, torch.tensor(labels)
    return _all_words[task, length]


def random_case(shape, seed, length):
    """A model and a task that it gets right for a while: by brief training, or by a tiny margin."""
    rng = Random(seed)
    if rng.random() < 0.6:
        subject, task = (
            Subject(shape, seed, logits=rng.choice([1, 2])),
            f'domain {rng.choice(DOMAINS)}\noutput "x" = true',
        )
        subject.tilt(task, length - rng.choice([0, 0, 1, 3]), rng.choice([1e-4, -1e-4, 0.05]))
        return subject, task
    read = rng.choice(["verdict", "sets", "top"])
    subject = Subject(shape, seed, logits=2 if read == "verdict" else 3, read=read)
    task = rng.choice(LANGUAGES) if read == "verdict" else NEXT_DYCK
    subject.train(task, 6, 60)
    return subject, task


def first_failure(subject, task, length):
    wrong = np.flatnonzero(subject.worst_margins(task, length) <= 0)
    return int(wrong[0]) + 1 if len(wrong) else None


def question_about(model, task, longest):
    task = as_task(crasp.load(task))
    return Question(model.on(("a", "b"), task.names), task, ("a", "b"), longest, Budget(600))


def run_alone(method, question, *arguments):
    """One method's shortest failure, and the length that it proves."""
    evidence = Evidence()
    for _ in method(question, evidence, *arguments):
        pass
    proved = question.longest if evidence.is_empty else evidence.none_up_to
    return evidence.word and evidence.word.length, proved


def _gpt2(shape, rng, width, heads, logits):
    config = transformers.GPT2Config(
        **{"vocab_size": 3, "n_embd": width, "n_head": heads, "n_layer": shape.layers, "n_positions": 64},
        **{"n_inner": 2 * width, "num_labels": logits, "bos_token_id": 2, "eos_token_id": 2},
        activation_function=rng.choice(["gelu_new", "gelu", "relu", "silu", "gelu_pytorch_tanh"]),
        scale_attn_weights=rng.random() < 0.7,
        scale_attn_by_inverse_layer_idx=rng.random() < 0.3,
    )
    module = transformers.GPT2ForTokenClassification(config)
    return module, module.classifier


def _rotary_options(shape, rng, width, heads, logits):
    return {
        **{
            "vocab_size": 3,
            "hidden_size": width,
            "num_attention_heads": heads,
            "intermediate_size": 2 * width,
        },
        **{"num_hidden_layers": shape.layers, "num_labels": logits, "max_position_embeddings": 64},
        **{"hidden_act": rng.choice(["silu", "gelu", "relu"]), "attention_bias": rng.random() < 0.5},
        **{"bos_token_id": 2, "eos_token_id": 2},
    }


def _without_rotation(module, shape):
    if shape.positions == "none":
        module.base_model.rotary_emb.inv_freq.zero_()
    return module


def _llama(shape, rng, width, heads, logits):
    options = _rotary_options(shape, rng, width, heads, logits)
    config = transformers.LlamaConfig(
        **options, num_key_value_heads=rng.choice([1, heads, max(1, heads // 2)])
    )
    module = _without_rotation(transformers.LlamaForTokenClassification(config), shape)
    return module, module.score


def _neox(shape, rng, width, heads, logits):
    config = transformers.GPTNeoXConfig(
        **_rotary_options(shape, rng, width, heads, logits),
        use_parallel_residual=rng.random() < 0.5,
        rotary_pct=rng.choice([0.5, 1.0]) if width >= 4 * heads else 1.0,
    )
    module = _without_rotation(transformers.GPTNeoXForTokenClassification(config), shape)
    return module, module.classifier


def _encoder(shape, rng, width, heads, logits):
    nn = torch.nn
    layer = nn.TransformerEncoderLayer(
        width,
        heads,
        2 * width,
        0.0,
        rng.choice(["relu", "gelu"]),
        batch_first=True,
        norm_first=rng.random() < 0.5,
    )
    norm = nn.LayerNorm(width) if rng.random() < 0.5 else None
    parts = {
        "encoder": nn.TransformerEncoder(layer, shape.layers, norm, enable_nested_tensor=False),
        **{"embedding": nn.Embedding(3, width), "positions": nn.Embedding(64, width)},
        "head": nn.Linear(width, logits),
    }
    return nn.ModuleDict(parts), parts["head"]


_BUILDERS = {"gpt2": _gpt2, "llama": _llama, "neox": _neox, "encoder": _encoder}


def methods_for(model):
    """Each method that applies to a model, by name."""

    methods = {"tree": run_every_word}
    if model.sees_only_counts:
        methods["listing"] = run_all_counts
    if model.has_cells:
        methods["paths"] = prove_paths
    return methods


def check_against_brute_force(shape, seed, length):
    """`diff`, and each method alone, give exactly the brute-force answer. Returns the first failure."""

    subject, task = random_case(shape, seed, length)
    model, expected = subject.loaded(), first_failure(subject, task, length)
    assert model.undescribed is None
    assert model.architecture.positions == shape.positions
    proved = length if expected is None else expected - 1
    methods = methods_for(model)
    if model.sees_only_counts and "ago" not in task and '&& #"a" == #"b"' not in task:
        methods["counts"] = prove_counts
    for name, method in methods.items():
        assert run_alone(method, question_about(model, task, length)) == (expected, proved), name
    answer = crasp.diff(model, task, alphabet="ab", max_length=length, timeout=600)
    assert (answer.witness and answer.witness.length, answer.none_up_to) == (expected, proved)
    assert answer.verdict == ("different" if expected else "agrees")
    assert expected is None or (answer.shortest and answer.replayed and answer.margin < 0)
    return expected

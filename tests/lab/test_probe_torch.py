"""Probing PyTorch modules of the usual shapes."""

from types import SimpleNamespace

import pytest

import crasp

torch = pytest.importorskip("torch")

FIVE = "example:at_least_5"


class Counter(torch.nn.Module):
    """Wants five of the id `a`, and is wrong from length 40."""

    def __init__(self, shape, a=0, start=0):
        super().__init__()
        self.shape, self.a, self.start, self.dropout = shape, a, start, torch.nn.Dropout(0.9)

    def forward(self, ids):
        length = torch.ones_like(ids).cumsum(1) - self.start
        return self.shape(self.dropout((ids == self.a).cumsum(1) - 4.5 - (length >= 40).float()))


@pytest.mark.parametrize(
    "shape",
    [
        lambda logits: logits,
        lambda logits: logits[..., None],
        lambda logits: SimpleNamespace(logits=torch.stack([-logits, logits], -1)),
        lambda logits: {"logits": logits, "hidden": -logits},
        lambda logits: {"scores": logits, "loss": None},
        lambda logits: (logits, -logits),
        lambda logits: (logits.mean(), logits),
        lambda logits: (logits[:, -1:, None], None),
        lambda logits: logits[:, -1],
        lambda logits: logits[:, -1:],
        lambda logits: logits[..., None].squeeze(),
        lambda logits: logits[:, -1:].squeeze(),
        lambda logits: torch.stack([-logits, logits], -1)[:, -1],
        # An encoder has a logit for each position, but those of a prefix are not its verdicts.
        lambda logits: logits[:, -1:].expand_as(logits),
    ],
)
def test_each_shape_of_output(shape):
    module = Counter(shape)
    probe = crasp.probe(module, FIVE, counts_only=True)
    assert (probe.witness.length, probe.shortest) == (40, True)
    assert module.training


def test_each_part_is_put_back_in_its_mode_by_its_own_method():
    class Merging(torch.nn.Identity):
        """As LoRA does, it merges its weights for evaluation."""

        merged = False

        def train(self, mode=True):
            self.merged = not mode
            return super().train(mode)

    module = Counter(Merging())
    module.dropout.eval()
    crasp.probe(module, FIVE, max_length=5)
    assert (module.training, module.shape.merged, module.dropout.training) == (True, False, False)


def test_token_ids_and_a_start_token():
    module = Counter(lambda logits: logits, a=7, start=1)
    probe = crasp.probe(module, FIVE, token_ids={"a": 7, "b": 3}, bos=1)
    assert (probe.witness.length, probe.method) == (40, "search")


def test_a_trained_network_is_known_to_see_only_counts():
    network = crasp.train(FIVE, steps=100, length=10, words=200).network
    probe = crasp.probe(network, FIVE)
    assert (probe.method, probe.over) == ("exhaustive", "counts")
    logit = network(torch.tensor([["ab".index(token) for token in probe.witness]]))[0, -1]
    assert bool(logit > 0) == probe.model_accepts != crasp.run(FIVE, probe.witness)


@pytest.mark.parametrize(
    ("source", "task"),
    [
        ('#"b" >= 2', 'alphabet "a" "b" "c"; #"b" >= 2'),
        ('alphabet "b" "a"; #"b" >= 2', 'alphabet "a" "b"; #"b" >= 2'),
        ('alphabet "c" "b"; #"b" >= 2', '#"b" >= 2'),
        ('#"b" >= 2', '#"b" >= 2'),
    ],
)
def test_a_compiled_module_is_read_by_its_own_tokens(source, task):
    assert crasp.probe(crasp.to_torch(source), task, max_length=12).verdict == "agrees"


def test_a_token_that_only_the_module_knows_is_tried():
    assert str(crasp.probe(crasp.to_torch('"b" || "c"'), '"b"').witness) == "c"


def test_a_trained_network_is_read_by_its_own_tokens():
    network = crasp.train('#"b" >= 2', steps=150, length=10, words=200).network
    assert crasp.probe(network, 'alphabet "a" "b"; #"b" >= 2', max_length=8).verdict == "agrees"
    with pytest.raises(crasp.InputError, match="knows its token ids"):
        crasp.probe(network, FIVE, bos=0)


@pytest.mark.parametrize(
    ("shape", "threshold"),
    [
        (torch.sigmoid, 0.5),
        (lambda logits: logits > 0, None),
        (lambda logits: torch.stack([-logits, logits], -1).softmax(-1), None),
        (lambda logits: logits / 100, None),
        # An encoder whose outputs on short words are all 0 could pass for causal.
        (lambda logits: (logits[:, -1:] > 0).expand_as(logits), None),
    ],
)
def test_outputs_from_0_to_1(shape, threshold):
    assert crasp.probe(Counter(shape), FIVE, counts_only=True, threshold=threshold).witness.length == 40


@pytest.mark.parametrize(
    ("module", "task", "options", "message"),
    [
        (torch.nn.Embedding(2, 9), FIVE, {}, "has 9 logits"),
        (Counter(lambda logits: logits[..., None, None]), FIVE, {}, r"gave the shape \(16, 5, 1, 1\)"),
        (Counter(lambda logits: {"x": logits, "y": logits}), FIVE, {}, "a dict with the keys x, y"),
        (torch.nn.Embedding(2, 1), FIVE, {"tokens": ["a", "a"]}, "repeats one"),
        (torch.nn.Embedding(2, 1), FIVE, {"bos": "start"}, "one of --tokens"),
        (Counter(torch.sigmoid), FIVE, {}, "--threshold 0.5 for a probability"),
        (Counter(lambda logits: (logits * 50).sigmoid()[:, -1]), FIVE, {}, "--threshold 0.5"),
        (Counter(lambda logits: logits.where(logits < 9, torch.nan)), FIVE, {}, "gave nan on a word"),
        (Counter(lambda logits: logits / 0), FIVE, {}, "must be finite"),
        (torch.nn.Embedding(2, 2), FIVE, {"threshold": 0.5}, "for one output"),
        (torch.nn.Embedding(2, 1), FIVE, {"threshold": torch.nan}, "finite number"),
        (torch.nn.Embedding(1, 1), FIVE, {}, "raised IndexError"),
        (torch.nn.Embedding(2, 1), '#"a" >= 5', {}, "--alphabet"),
        (torch.nn.Embedding(2, 1), FIVE, {"token_ids": {"a": 0}}, 'no id for "b"'),
    ],
)
def test_a_module_that_does_not_fit_is_named(module, task, options, message):
    with pytest.raises(crasp.InputError, match=message):
        crasp.probe(module, task, **options)


def test_model_that_looks_far_ahead_gets_no_false_failure():
    class LooksAhead(torch.nn.Module):
        def forward(self, ids):
            signs = (ids == 0).float() * 2 - 1
            return signs + 3 * torch.nn.functional.pad(signs, (0, 5))[:, 5:]

    assert crasp.probe(LooksAhead(), '"a"', alphabet="ab", max_length=10).verdict == "agrees"

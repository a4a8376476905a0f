"""The trainable module is the architecture of model files."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from crasp.lab.coded import CodedTask  # noqa: E402
from crasp.lab.train.network import REAL, Network, Rounded  # noqa: E402
from crasp.lab.train.rounding import rounded_model  # noqa: E402
from crasp.lab.train.settings import TrainingSettings  # noqa: E402
from crasp.lab.train.training_set import TrainingSet  # noqa: E402
from crasp.logic.words import Word  # noqa: E402
from crasp.machine.lowered_tasks import as_task  # noqa: E402
from crasp.syntax.programs import parse  # noqa: E402

TOKENS = ("a", "b", "c")


def random_network(settings, scale):
    generator = torch.Generator().manual_seed(settings.seed)
    network = Network(TOKENS, settings, generator).double()
    with torch.no_grad():
        for weight in network.parameters():
            weight.copy_(scale * torch.randn(weight.shape, generator=generator))
    return network


@pytest.mark.parametrize("kind", ["log", "fixed"])
@pytest.mark.parametrize(
    ("layers", "heads", "value_width"), [(1, 1, None), (1, 2, 1), (2, 2, None), (3, 2, 2)]
)
@pytest.mark.parametrize(("bits", "fraction", "scale"), [(6, 2, 1.0), (10, 4, 0.6), (24, 8, 0.4)])
def test_rounded_arithmetic_equals_the_exact_model(kind, layers, heads, value_width, bits, fraction, scale):
    shape = {"layers": layers, "heads": heads, "value_width": value_width, "width": 4, "hidden": 5}
    settings = TrainingSettings(kind=kind, bits=bits, fraction=fraction, seed=bits + layers, **shape)
    network, codes = random_network(settings, scale), np.random.default_rng(0).integers(3, size=(20, 30))
    exact = rounded_model(network, settings).reader(TOKENS).logits(codes)
    assert (network(torch.tensor(codes), Rounded.of(settings)) * 2**fraction).tolist() == exact.tolist()


def test_real_arithmetic_is_the_limit_of_fine_rounding():
    settings = TrainingSettings(layers=2, heads=2, width=4, bits=24, fraction=14)
    network, codes = random_network(settings, 0.3), np.random.default_rng(0).integers(3, size=(20, 30))
    exact = rounded_model(network, settings).reader(TOKENS).logits(codes) / 2**14
    assert np.allclose(network(torch.tensor(codes)).detach(), exact, atol=0.01)


@pytest.mark.parametrize("arithmetic", [REAL, Rounded("log", 12, 5)])
def test_counts_stand_in_for_a_long_word(arithmetic):
    network, task = random_network(TrainingSettings(), 0.5), CodedTask(as_task(parse('#"a" > #"b"')), TOKENS)
    word = Word(((("a", "b"), 400), (("c",), 7), (("a",), 1)))
    examples = TrainingSet.of_counts(task, [word])
    spelled = network(torch.tensor([list(map(TOKENS.index, word))]), arithmetic)[0, -1]
    assert examples.labels.tolist() == [[True]]
    assert torch.isclose(examples.outputs(network, arithmetic)[0, 0], spelled)


def test_rounding_leaves_the_weights_alone():
    settings = TrainingSettings(bits=8, fraction=2)
    network = random_network(settings, 1.0)
    before = [weight.clone() for weight in network.parameters()]
    network(torch.tensor([[0, 1, 2]]), Rounded.of(settings)).sum().backward()
    rounded_model(network, settings)
    assert all(map(torch.equal, before, network.parameters()))
    assert network.embedding.grad.any()

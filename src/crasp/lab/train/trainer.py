"""Gradient steps. A step's batch follows from the seed and its number, so a run resumes exactly."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from crasp.errors import InputError
from crasp.lab.train.network import Arithmetic, Network, Rounded
from crasp.lab.train.settings import TrainingSettings
from crasp.lab.train.training_set import TrainingSet
from crasp.logic.alphabet import Tokens

# Below so many numbers in a layer's activations, threads cost more than they save.
_WORTH_THREADS = 1 << 16


class Trainer:
    """`start` counts the fresh starts before this one, each of which had other initial weights."""

    def __init__(
        self, tokens: Tokens, settings: TrainingSettings, device: torch.device, start: int, exact: bool
    ) -> None:
        self.settings, self.device, self.start, self.steps = settings, device, start, 0
        seed = int(np.random.default_rng([settings.seed, start]).integers(2**63))
        network = Network(tokens, settings, torch.Generator().manual_seed(seed))
        self.network = network.to(device, torch.float64 if exact else torch.float32)
        self._weights: list[Tensor] = list(self.network.parameters())
        self._means, self._squares = ([torch.zeros_like(each) for each in self._weights] for _ in range(2))

    def tensors(self) -> dict[str, Tensor]:
        """The weights and Adam's two moments, by name."""
        kinds = {"weight": self._weights, "mean": self._means, "square": self._squares}
        names = enumerate(dict(self.network.named_parameters()))
        return {f"{kind}/{name}": kinds[kind][place].detach() for place, name in names for kind in kinds}

    def step(
        self, parts: Sequence[TrainingSet], arithmetic: Arithmetic, *, rate: float = 1, if_wrong: bool = False
    ) -> bool:
        """A step of Adam at `rate` times the learning rate, in which each part weighs the same.

        With `if_wrong` it is taken only if a verdict in the batch is wrong. Returns whether it was taken.
        """
        # A rounded output of 0 rejects, so the line between the verdicts lies half a step above it.
        line = arithmetic.step / 2 if isinstance(arithmetic, Rounded) else 0.0
        losses, wrong = [], []
        for batch in TrainingSet.merged([self._batch(part) for part in parts]):
            outputs = batch.outputs(self.network, arithmetic) - line
            shortfalls = torch.where(batch.labels, -outputs, outputs)
            losses.append((torch.nn.functional.softplus(shortfalls) * batch.weights).sum())
            wrong.append((shortfalls.detach() * batch.weights > 0).any())
        if taken := not if_wrong or any(wrong):
            self._descend(torch.stack(losses).sum(), rate)
        return taken

    def _batch(self, examples: TrainingSet) -> TrainingSet:
        # A batch has as many positions as `batch` words of the training length.
        size = max(1, self.settings.batch * self.settings.length // examples.codes.shape[1])
        if len(examples) <= size:
            return examples
        rng = np.random.default_rng([self.settings.seed, self.start, self.steps])
        chosen = torch.tensor(rng.integers(len(examples), size=size), device=self.device)
        batch = examples.mapped(lambda part: part[chosen])
        return replace(batch, weights=batch.weights / batch.weights.sum())

    def _descend(self, loss: Tensor, rate: float) -> None:
        gradients = list(torch.autograd.grad(loss, self._weights))
        norm = torch.cat([gradient.flatten() for gradient in gradients]).norm()
        steps = torch.full((len(gradients),), float(self.steps), device=self.device).unbind()
        # The Adam class would import the compiler, which takes longer than training a small model.
        with torch.no_grad():
            adam(
                *(self._weights, [gradient.contiguous() for gradient in gradients]),
                *(self._means, self._squares, [], list(steps)),
                grad_scale=norm.clamp(min=1).float(),
                lr=rate * self.settings.learning_rate,
                beta1=0.9,
                beta2=0.99,
                eps=1e-8,
                weight_decay=0.0,
                amsgrad=False,
                maximize=False,
                fused=True,
            )
        self.steps += 1


def device_named(name: str) -> torch.device:
    if not re.fullmatch(r"(cpu|cuda)(:[1-9]?[0-9])?", str(name)):
        raise InputError(f"the device is cpu, cuda or cuda:N, not {name!r}")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"PyTorch finds no device {name}: use --device cpu, or install PyTorch for CUDA")
    return device


@contextmanager
def training_mode(settings: TrainingSettings, one_thread: bool = False) -> Iterator[None]:
    """Gradients and full precision, whatever mode the caller is in, and threads only where they pay."""
    threads = torch.get_num_threads()
    if one_thread or settings.batch * settings.length * max(settings.width, settings.hidden) < _WORTH_THREADS:
        torch.set_num_threads(1)
    try:
        cpu, cuda = (torch.autocast(device, enabled=False) for device in ("cpu", "cuda"))
        with torch.inference_mode(False), torch.enable_grad(), cpu, cuda:
            yield
    finally:
        torch.set_num_threads(threads)

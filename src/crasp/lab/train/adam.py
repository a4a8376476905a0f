"""What every kind of training shares: the optimiser, the device, and PyTorch's modes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from crasp.errors import InputError
from crasp.lab.train.settings import ArchSettings, TrainingSettings

# Below so many numbers in a layer's activations, threads cost more than they save.
_WORTH_THREADS = 1 << 17


class Adam:
    """Adam over the weights that can train, with gradients clipped to length 1. Only matrices decay.

    PyTorch's class would import its compiler, which takes longer than training a small model.
    """

    def __init__(self, module: nn.Module, weight_decay: float = 0.0) -> None:
        self.weights = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}
        self._means = [torch.zeros_like(weight) for weight in self.weights.values()]
        self._squares = [torch.zeros_like(weight) for weight in self.weights.values()]
        self.steps, self._decay = 0, weight_decay
        self._decayed = [weight for weight in self.weights.values() if weight_decay and weight.dim() > 1]

    def tensors(self) -> dict[str, Tensor]:
        """The weights and their two moments, by name."""
        weights: list[Tensor] = list(self.weights.values())
        kinds = {"weight": weights, "mean": self._means, "square": self._squares}
        names = enumerate(self.weights)
        return {f"{kind}/{name}": kinds[kind][place].detach() for place, name in names for kind in kinds}

    def descend(self, loss: Tensor, learning_rate: float) -> None:
        weights: list[Tensor] = list(self.weights.values())
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, weights)]
        norm = torch.cat([gradient.flatten() for gradient in gradients]).norm()
        steps = torch.full((len(gradients),), float(self.steps), device=loss.device).unbind()
        with torch.no_grad():
            for weight in self._decayed:
                weight.mul_(1 - learning_rate * self._decay)
            adam(
                *(weights, gradients, self._means, self._squares, [], list(steps)),
                grad_scale=norm.clamp(min=1).float(),
                lr=learning_rate,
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
def training_mode(settings: TrainingSettings | ArchSettings, one_thread: bool = False) -> Iterator[None]:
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

"""What `probe` examines: any input of crasp, a Python function, or a PyTorch module."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from crasp.budget import Budget
from crasp.errors import CraspError, InputError
from crasp.lab.task import Codes, Task
from crasp.logic.alphabet import OTHER, Tokens, quote
from crasp.transformer.model import Mask

# Attention takes memory that grows with the square of the length.
_CELLS_PER_CALL = 1 << 22
_MOST_ROWS_PER_CALL = 1_024
# No model has five classes here, so this tells an axis of positions from one of classes.
_TRIAL_LENGTH = 5


@dataclass(frozen=True)
class Subject:
    """`verdicts(codes, asked)` is right at least at the positions asked for.

    With `reads_prefixes`, all positions of a row cost no more than its last.
    """

    verdicts: Callable[[Codes, Mask], Mask]
    reads_prefixes: bool
    counts_only: bool = False


def of_language(model: Task) -> Subject:
    return Subject(lambda codes, _: model.verdicts(codes), True, model.counts_only)


def of_function(function: Callable[[list[str]], Any], tokens: Tokens, budget: Budget) -> Subject:
    """`function` takes a word as a list of tokens."""
    names = np.array([OTHER if token is None else token for token in tokens], dtype=object)

    def verdicts(codes: Codes, asked: Mask) -> Mask:
        found = np.zeros(codes.shape, dtype=bool)
        for row in np.flatnonzero(asked.any(axis=1)):
            word, ends, answers = names[codes[row]].tolist(), np.flatnonzero(asked[row]), []
            for end in ends.tolist():
                budget.check()
                try:
                    answer = function(word[: end + 1])
                except Exception as error:
                    raise _failed(error, end + 1) from error
                answers.append(answer if answer is True or answer is False else _as_verdict(answer))
            found[row, ends] = answers
        return found

    return Subject(verdicts, reads_prefixes=False)


def _as_verdict(answer: Any) -> bool:
    # A probability or a logit would read as true nearly always, and give a failure that is none.
    if getattr(answer, "shape", ()) in ((), (1,)) and answer in (0, 1):
        return bool(answer)
    raise InputError(
        f"the model must return True or False, not {answer!r:.60}: compare a score with its threshold"
    )


def _failed(error: Exception, length: int) -> CraspError:
    return InputError(f"the model raised {type(error).__name__} on a word of length {length}: {error}")


@contextmanager
def of_module(
    module: Any, tokens: Tokens, budget: Budget, *, token_ids: Mapping[str, int] | None, bos: int | None
) -> Iterator[Subject]:
    """`module` takes ids as [batch, position], and is in evaluation mode inside the block."""
    import torch

    from crasp.lab.network import Network

    names = [OTHER if token is None else token for token in tokens]
    if None in tokens and not isinstance(module, Network):
        raise InputError("a PyTorch model needs a closed alphabet: list its tokens, by id, with --alphabet")
    if token_ids is not None and (missing := [name for name in names if name not in token_ids]):
        raise InputError(f"token_ids has no id for {quote(missing[0])}")
    ids = range(len(tokens)) if token_ids is None else [token_ids[name] for name in names]
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        with torch.no_grad():
            reader = _ModuleReader(module, ids, bos, budget)
            is_one_layer = isinstance(module, Network) and len(module.blocks) == 1
            yield Subject(reader.verdicts, reader.is_causal, is_one_layer)
    finally:
        for part, mode in modes.items():
            part.training = mode


class _ModuleReader:
    def __init__(self, module: Any, ids: Sequence[int], bos: int | None, budget: Budget) -> None:
        self._module, self._ids, self._budget = module, np.array(ids, dtype=np.int64), budget
        self._start = [] if bos is None else [bos]
        self._device = next((weight.device for weight in module.parameters()), "cpu")
        trial = np.random.default_rng(0).integers(len(ids), size=(16, _TRIAL_LENGTH))
        rows, *axes = self._call(trial).shape or (0,)
        self._by_position = axes[:1] == [_TRIAL_LENGTH + len(self._start)]
        if rows != len(trial) or axes[self._by_position :] not in ([], [1], [2]):
            raise InputError(
                f"for {len(trial)} words of {_TRIAL_LENGTH} tokens the model gave the shape {(rows, *axes)}: "
                "expected one logit or two, for each word or for each position"
            )
        self.is_causal = self._by_position and all(
            np.allclose(self._logits(trial[:, :end]), self._logits(trial)[:, :end], rtol=1e-4, atol=1e-5)
            for end in range(1, _TRIAL_LENGTH)
        )

    def _call(self, codes: Codes) -> Any:
        import torch

        self._budget.check()
        start = np.tile(np.array(self._start, dtype=np.int64), (len(codes), 1))
        try:
            result = self._module(torch.tensor(np.hstack([start, self._ids[codes]]), device=self._device))
            return getattr(result, "logits", result).cpu().double().numpy()
        except Exception as error:
            raise _failed(error, codes.shape[1]) from error

    def _logits(self, codes: Codes) -> Any:
        """One column for each position, or just one for the last."""
        size = min(_MOST_ROWS_PER_CALL, max(1, _CELLS_PER_CALL // codes.shape[1] ** 2))
        # A model that ends in squeeze() drops the axis of a single word or position.
        outputs = [self._call(codes[row : row + size]).ravel() for row in range(0, len(codes), size)]
        positions = len(self._start) + codes.shape[1] if self._by_position else 1
        classes = np.concatenate(outputs).reshape(len(codes), positions, -1)[:, -codes.shape[1] :]
        return classes[..., 0] if classes.shape[2] == 1 else classes[..., 1] - classes[..., 0]

    def verdicts(self, codes: Codes, asked: Mask) -> Mask:
        if self.is_causal:
            return np.asarray(self._logits(codes) > 0)
        found = np.zeros(codes.shape, dtype=bool)
        for end in np.flatnonzero(asked.any(axis=0)):
            found[asked[:, end], end] = self._logits(codes[asked[:, end], : end + 1])[:, -1] > 0
        return found

"""A PyTorch module as a subject of `probe`: the shape of its outputs, and how far it can read."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from crasp.budget import Budget
from crasp.checking.rows import Rows
from crasp.errors import InputError
from crasp.lab.probe.conventions import Conventions
from crasp.lab.probe.subjects import Subject, model_failed
from crasp.logic.alphabet import Tokens
from crasp.machine.task import Labels, Task
from crasp.transformer.fixed.numbers import Doubles, Mask
from crasp.transformer.fixed.weights import Vocabulary
from crasp.transformer.floating.readout import ReadOut
from crasp.transformer.torch.module import TransformerModule

# Attention takes memory that grows with the square of the length, and a language model's logits are wide.
_NUMBERS_PER_CALL = 1 << 22
_MOST_ROWS_PER_CALL = 1_024
# Long enough to show whether a position sees later ones.
_TRIAL_SHAPE = 16, 5
_SPOT_CHECKED_ROWS = 32
_TINY = np.finfo(float).tiny


class _LogitSubject(Subject):
    """A model that gives logits, which `readout` turns into outputs."""

    readout: ReadOut
    width = 1

    def __init__(self, threshold: float | None, budget: Budget) -> None:
        self._threshold, self._budget, self._longest_run = threshold, budget, 0

    @abstractmethod
    def _logits(self, codes: Rows, *, every: bool) -> Doubles:
        """Row × position × logit. Unless `every` is set, the last position is enough."""

    def _check_threshold(self) -> None:
        if self._threshold is not None and self.readout.read != "sets" and self.width > 1:
            raise InputError(
                "a threshold is for one output: the model gives more, of which the greatest wins"
            )

    def _run(self, codes: Rows, *, every: bool) -> Doubles:
        self._budget.check()
        logits = self._logits(codes, every=every) - (self._threshold or 0)
        self._longest_run = max(self._longest_run, codes.shape[1])
        return logits

    def outputs(self, row: Rows) -> Any:
        return self.readout.outputs(self._run(row, every=False))[0, -1]

    def margins(self, codes: Rows, labels: Labels) -> Doubles:
        margins, length = np.full(codes.shape, np.inf), min(codes.shape[1], self.longest or codes.shape[1])
        rows = np.flatnonzero(labels.domain[:, :length].any(axis=1))
        size = min(_MOST_ROWS_PER_CALL, max(1, _NUMBERS_PER_CALL // (length * max(length, self.width))))
        try:
            for first in range(0, len(rows), size):
                part = rows[first : first + size], slice(length)
                margins[part] = self._some_margins(codes[part], labels.domain[part], labels.holds[part])
        except InputError as error:
            if error.__cause__ is None or not self._finds_last_position(codes[rows[0], :length]):
                raise
            return self.margins(codes, labels)
        return margins

    def _some_margins(self, codes: Rows, asked: Mask, holds: Mask) -> Doubles:
        margins = np.full(codes.shape, np.inf)
        if self.reads_prefixes:
            logits = self._run(codes, every=True)
            if self._stays_causal(codes, logits):
                margins[asked] = self._judged(logits[asked], holds[asked])
                return margins
            self.reads_prefixes = False
        for end in np.flatnonzero(asked.any(axis=0)):
            logits = self._run(codes[asked[:, end], : end + 1], every=False)[:, -1]
            margins[asked[:, end], end] = self._judged(logits, holds[asked[:, end], end])
        return margins

    def _stays_causal(self, codes: Rows, logits: Doubles) -> bool:
        return True

    def _judged(self, logits: Doubles, holds: Mask) -> Doubles:
        margins = self.readout.margins(logits, Labels(np.ones(len(logits), bool), holds))
        # A tie goes as the read-out has it: a logit of 0 rejects.
        said = self.readout.outputs(logits)
        is_right = (said & holds).any(-1) if self.readout.read == "top" else (said == holds).all(-1)
        return np.where(is_right, np.maximum(margins, _TINY), margins)

    def _finds_last_position(self, word: Rows) -> bool:
        """After an error on longer words than ever before, bisects for the length at which errors start."""
        low, high, refusal = self._longest_run, len(word) + 1, None
        while high - low > 1:
            middle = (low + high) // 2
            try:
                self._run(word[None, :middle], every=False)
                low = middle
            except InputError as error:
                high, refusal = middle, str(error)
        if refusal is None or not low:
            return False
        self.longest, self.refusal = low, refusal
        return True


class PosedSubject(_LogitSubject):
    """A Hugging Face model, in its own precision. `posed` is its `PosedModel`."""

    def __init__(self, posed: Any, threshold: float | None, budget: Budget) -> None:
        super().__init__(threshold, budget)
        self._posed, self.readout, self.longest, model = posed, posed.readout, posed.longest, posed.model
        self.width, self.reads_prefixes = model.library.width, model.is_causal
        self.sees_only_counts = model.sees_only_counts
        self._check_threshold()

    def _logits(self, codes: Rows, *, every: bool) -> Doubles:
        library, ids = self._posed.model.library, self._posed.ids_of(codes)
        logits = library.logits(ids, is_causal=True) if every else library.last_logits(ids)[:, None]
        return np.asarray(logits[:, -codes.shape[1] :])


@contextmanager
def of_module(
    module: Any, task: Task, tokens: Tokens, given: Conventions, budget: Budget
) -> Iterator[Subject]:
    """`module` takes ids as [batch, position], and is in evaluation mode inside the block."""
    modes = [(part, part.training) for _, part in module.named_modules(remove_duplicate=False)]
    module.eval()
    try:
        with torch.no_grad():
            yield _ModuleSubject(module, task, tokens, given, budget)
    finally:
        # `train` may do more than set the flag: LoRA unmerges its weights there. Parents come first.
        for part, mode in modes:
            if part.training != mode:
                part.train(mode)


class _ModuleSubject(_LogitSubject):
    """Any module. A few trial words show the shape of its outputs, and whether it is causal."""

    def __init__(self, module: Any, task: Task, tokens: Tokens, given: Conventions, budget: Budget) -> None:
        super().__init__(given.threshold, budget)
        self._module, self._is_own = module, isinstance(module, TransformerModule)
        self._device = next((weight.device for weight in module.parameters()), "cpu")
        if self._is_own:
            if given != Conventions():
                raise InputError(
                    "a module that crasp made knows its token ids, start id and threshold: give none"
                )
            self._ids, self._start = np.array(Vocabulary(module.tokens).rows(tokens)), []
            self.sees_only_counts, self.longest = module.sees_only_counts, getattr(module, "max_length", None)
        else:
            self._ids, self._start = np.array(given.ids_of(tokens)), given.start(tokens)
        trial = np.random.default_rng(0).integers(len(tokens), size=_TRIAL_SHAPE)[:, : self.longest]
        self._learn_shape(trial)
        self.readout = given.readout(self.width, task, tokens)
        self._check_threshold()
        # Until an output leaves [0, 1], it might be a probability as well as a logit.
        is_signed = self.readout.read == "sets" or self.width == 1
        self._may_be_probability = is_signed and given.threshold is None and not self._is_own
        *prefixes, whole = (self._run(trial[:, : end + 1], every=True) for end in range(trial.shape[1]))
        # Outputs that are all alike, as saturated ones are, do not show what a position can see.
        is_causal = self._by_position and not _close(whole, whole[0, 0])
        self.reads_prefixes = self._is_own or (
            is_causal and all(_close(prefix, whole[:, : prefix.shape[1]]) for prefix in prefixes)
        )

    def _learn_shape(self, trial: Rows) -> None:
        rows, *axes = self._call(trial).shape or (0,)
        # An axis of positions follows the length, and one of classes does not.
        shorter = self._call(trial[:, 1:]).shape if trial.shape[1] > 1 else ()
        self._by_position = axes[:1] == [trial.shape[1] + len(self._start)] and shorter[1:2] != (axes[0],)
        classes = axes[self._by_position or (len(axes) == 2 and axes[0] == 1) :]
        if rows != len(trial) or len(classes) > 1 or 0 in classes:
            raise InputError(
                f"for {len(trial)} words of {trial.shape[1]} tokens the model gave the shape "
                f"{(rows, *axes)}: expected logits for each word or for each position"
            )
        self.width = classes[0] if classes else 1

    def _call(self, codes: Rows) -> Doubles:
        start = np.tile(np.array(self._start, dtype=np.int64), (len(codes), 1))
        try:
            result = self._module(torch.tensor(np.hstack([start, self._ids[codes]]), device=self._device))
        except Exception as error:
            raise model_failed(error, codes.shape[1]) from error
        return _logits_in(result).cpu().double().numpy()

    def _logits(self, codes: Rows, *, every: bool) -> Doubles:
        logits, positions = self._call(codes), len(self._start) + codes.shape[1] if self._by_position else 1
        if logits.size != len(codes) * positions * self.width:
            raise InputError(
                f"for {len(codes)} words of {codes.shape[1]} tokens the model gave the shape {logits.shape}, "
                "which does not fit what it gave before"
            )
        # A model that ends in squeeze() drops the axis of a single word or position.
        logits = logits.reshape(len(codes), positions, self.width)[:, -codes.shape[1] :]
        if self.readout.read == "top":
            # That is how language models rule a token out.
            logits = np.maximum(logits, -1e300)
        if not np.isfinite(logits).all():
            raise InputError(
                f"the model gave {logits[~np.isfinite(logits)][0]} on a word of length {codes.shape[1]}: "
                "its outputs must be finite"
            )
        self._may_be_probability &= not ((logits < 0) | (logits > 1)).any()
        return logits

    def _judged(self, logits: Doubles, holds: Mask) -> Doubles:
        if self._may_be_probability and (doubtful := logits[(logits > 0) & (logits <= 0.5)]).size:
            raise InputError(
                f"the model's outputs so far lie from 0 to 1, and {doubtful[0]:.3g} rejects as a probability "
                "but accepts as a logit: give --threshold 0.5 for a probability, or 0 for a logit"
            )
        return super()._judged(logits, holds)

    def _stays_causal(self, codes: Rows, logits: Doubles) -> bool:
        """A model may look further ahead than the first trial could show."""
        rows, said = slice(None, None, 1 + len(codes) // _SPOT_CHECKED_ROWS), self.readout.outputs
        return self._is_own or all(
            (said(self._run(codes[rows, :end], every=True)) == said(logits[rows, :end])).all()
            for end in {1, codes.shape[1] // 2} - {0}
        )


def _logits_in(result: Any) -> torch.Tensor:
    """The tensor itself, what is called `logits`, a dict's only tensor, or a tuple's first but for a loss."""
    found = getattr(result, "logits", result)
    if isinstance(found, Mapping):
        tensors = [value for value in found.values() if isinstance(value, torch.Tensor)]
        found = found.get("logits", tensors[0] if len(tensors) == 1 else None)
    elif isinstance(found, tuple | list):
        tensors = [value for value in found if isinstance(value, torch.Tensor)]
        found = next((tensor for tensor in tensors if tensor.dim()), tensors[0] if tensors else None)
    if not isinstance(found, torch.Tensor):
        keys = f" with the keys {', '.join(map(str, result))}" if isinstance(result, Mapping) else ""
        raise InputError(
            f"the model gave a {type(result).__name__}{keys}: expected a tensor, a tuple that starts with "
            "one, or one under the name logits"
        )
    return found


def _close(first: Any, second: Any) -> bool:
    return np.allclose(first, second, rtol=1e-4, atol=1e-5)

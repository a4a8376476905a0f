"""A PyTorch module as a subject of `probe`: which ids it takes, and what its outputs mean."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import torch

from crasp.budget import Budget
from crasp.errors import InputError, whole_number
from crasp.lab.coded import Codes
from crasp.lab.probe.subjects import Subject, model_failed
from crasp.logic.alphabet import Tokens, joint_tokens, quote
from crasp.machine.reader import Language
from crasp.transformer.fixed.numbers import Mask
from crasp.transformer.fixed.weights import Vocabulary
from crasp.transformer.torch.module import TransformerModule

# Attention takes memory that grows with the square of the length.
_SCORES_PER_CALL = 1 << 22
_MOST_ROWS_PER_CALL = 1_024
# No model has five classes here, so this tells an axis of positions from one of classes.
_TRIAL_LENGTH = 5

_SPOT_CHECKED_ROWS = 32


class Conventions(NamedTuple):
    """What the user says of a module: each token's id, an id to put first, and above what it accepts."""

    token_ids: Mapping[str, int] | None
    bos: int | None
    threshold: float | None


def tokens_for(module: Any, task: Language, alphabet: Iterable[str] | None) -> Tokens:
    """The tokens of the question. A module of crasp's brings its own, as a model file does."""
    own = [Vocabulary(module.tokens)] if isinstance(module, TransformerModule) else []
    return joint_tokens(*own, task, alphabet=alphabet)


@contextmanager
def of_module(module: Any, tokens: Tokens, given: Conventions, budget: Budget) -> Iterator[Subject]:
    """`module` takes ids as [batch, position], and is in evaluation mode inside the block."""
    is_own = isinstance(module, TransformerModule)
    if is_own and given != (None, None, None):
        raise InputError("a module that crasp made knows its token ids, start id and threshold: give none")
    ids = Vocabulary(module.tokens).rows(tokens) if is_own else _ids(tokens, given.token_ids)
    modes = [(part, part.training) for _, part in module.named_modules(remove_duplicate=False)]
    module.eval()
    try:
        with torch.no_grad():
            reader = _ModuleReader(module, ids, given.bos, 0.0 if is_own else given.threshold, budget)
            yield Subject(reader.verdicts, reader.is_causal, is_own and module.sees_only_counts)
    finally:
        # `train` may do more than set the flag: LoRA unmerges its weights there. Parents come first.
        for part, mode in modes:
            if part.training != mode:
                part.train(mode)


def _ids(tokens: Tokens, token_ids: Mapping[str, int] | None) -> list[int]:
    ids = []
    for place, token in enumerate(tokens):
        if token is None:
            raise InputError(
                "a PyTorch model needs a closed alphabet: list its tokens, by id, with --alphabet"
            )
        if token_ids is not None and token not in token_ids:
            raise InputError(f"token_ids has no id for {quote(token)}")
        ids.append(place if token_ids is None else whole_number("a token's id", token_ids[token], least=0))
    return ids


class _ModuleReader:
    """`_threshold` is None while a single output might be either a logit or a probability."""

    def __init__(
        self, module: Any, ids: list[int], bos: int | None, threshold: float | None, budget: Budget
    ) -> None:
        if threshold is not None and not (isinstance(threshold, Real) and isfinite(threshold)):
            raise InputError(f"the threshold must be a finite number, not {threshold!r}")
        self._module, self._ids, self._budget = module, np.array(ids, dtype=np.int64), budget
        self._start = [] if bos is None else [whole_number("bos", bos, least=0)]
        self._device = next((weight.device for weight in module.parameters()), "cpu")
        trial = np.random.default_rng(0).integers(len(ids), size=(16, _TRIAL_LENGTH))
        rows, *axes = self._call(trial).shape or (0,)
        self._by_position = axes[:1] == [_TRIAL_LENGTH + len(self._start)]
        if rows != len(trial) or axes[self._by_position :] not in ([], [1], [2]):
            raise InputError(
                f"for {len(trial)} words of {_TRIAL_LENGTH} tokens the model gave the shape {(rows, *axes)}: "
                "expected one logit or two, for each word or for each position"
            )
        is_pair = axes[self._by_position :] == [2]
        if is_pair and threshold is not None:
            raise InputError("a threshold is for one output: the model gives two, of which the greater wins")
        self._threshold = 0.0 if is_pair else threshold
        *prefixes, whole = (self._scores(trial[:, : end + 1]) for end in range(_TRIAL_LENGTH))
        # Outputs that are all alike, as saturated ones are, do not show what a position can see.
        is_causal = self._by_position and not _close(whole, whole[0, 0])
        self.is_causal = isinstance(module, TransformerModule) or (
            is_causal and all(_close(prefix, whole[:, : prefix.shape[1]]) for prefix in prefixes)
        )

    def _call(self, codes: Codes) -> Any:
        self._budget.check()
        start = np.tile(np.array(self._start, dtype=np.int64), (len(codes), 1))
        try:
            result = self._module(torch.tensor(np.hstack([start, self._ids[codes]]), device=self._device))
            return getattr(result, "logits", result).cpu().double().numpy()
        except Exception as error:
            raise model_failed(error, codes.shape[1]) from error

    def _scores(self, codes: Codes) -> Any:
        """One column for each position, or just one for the last."""
        size = min(_MOST_ROWS_PER_CALL, max(1, _SCORES_PER_CALL // codes.shape[1] ** 2))
        # A model that ends in squeeze() drops the axis of a single word or position.
        outputs = [self._call(codes[row : row + size]).ravel() for row in range(0, len(codes), size)]
        positions = len(self._start) + codes.shape[1] if self._by_position else 1
        classes = np.concatenate(outputs).reshape(len(codes), positions, -1)[:, -codes.shape[1] :]
        if not np.isfinite(classes).all():
            raise InputError(
                f"the model gave {classes[~np.isfinite(classes)][0]} on a word of length {codes.shape[1]}: "
                "its outputs must be finite"
            )
        if self._threshold is None and ((classes < 0) | (classes > 1)).any():
            self._threshold = 0.0
        return classes[..., 0] if classes.shape[2] == 1 else classes[..., 1] - classes[..., 0]

    def _accepts(self, scores: Any) -> Mask:
        if self._threshold is None and (doubtful := scores[(scores > 0) & (scores <= 0.5)]).size:
            raise InputError(
                f"the model's outputs so far lie from 0 to 1, and {doubtful[0]:.3g} rejects as a probability "
                "but accepts as a logit: give --threshold 0.5 for a probability, or 0 for a logit"
            )
        return np.asarray(scores > (self._threshold or 0))

    def _prefixes_agree(self, codes: Codes, found: Mask) -> bool:
        """A model may look further ahead than the first trial could show."""
        rows = slice(None, None, 1 + len(codes) // _SPOT_CHECKED_ROWS)
        return all(
            (self._accepts(self._scores(codes[rows, :end])) == found[rows, :end]).all()
            for end in {1, codes.shape[1] // 2} - {0}
        )

    def verdicts(self, codes: Codes, asked: Mask) -> Mask:
        if self.is_causal:
            found = self._accepts(self._scores(codes))
            self.is_causal = isinstance(self._module, TransformerModule) or self._prefixes_agree(codes, found)
            if self.is_causal:
                return found
        found = np.zeros(codes.shape, dtype=bool)
        for end in np.flatnonzero(asked.any(axis=0)):
            found[asked[:, end], end] = self._accepts(self._scores(codes[asked[:, end], : end + 1])[:, -1])
        return found


def _close(first: Any, second: Any) -> bool:
    return np.allclose(first, second, rtol=1e-4, atol=1e-5)

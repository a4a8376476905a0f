"""A model's training length among the models of its shape (Propositions 5.3 and 5.5).

Those are its *rivals*. An *impostor* is a rival that differs from the model, but only on long words.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import ceil, log

import numpy as np

from crasp.budget import Budget, OutOfBudget
from crasp.decide.questions import find_difference
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.logic.random_words import skewed_words
from crasp.logic.words import Word
from crasp.machine.reader import Language, program_of
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.numbers import Integers

# Python refuses to print or parse integers of more than 4,300 digits.
MAX_BOUND_BITS = 14_000

# The lower end is true whatever these are. They make a search on a small model end within seconds.
_PATIENCE = 400
_SECONDS_A_RIVAL = 1.0
# Most rivals fail early on one of a few words, which costs far less to see than a proof. Length: how many.
_TRIAL_WORDS = {16: 64, 256: 64, 4096: 4}


@dataclass(frozen=True)
class ModelBracket:
    """`impostor` agrees with the model on every word shorter than `witness`, whose length is `lower`."""

    lower: int
    upper: int | None
    impostor: Transformer | None
    witness: Word | None


def upper_bound(model: Transformer, tokens: Tokens) -> int | None:
    """Two `fixed` models of this shape that differ do so by this length. No such length exists for `log`.

    Once a layer has had a vector 2^(p+s−1) times, any query that gives it weight has all its shares rounded
    to 0, so more copies change nothing. A position but the last that is such a copy in every layer of both
    models can be deleted. The first layer has a vector for each token, and a later one at most 2^(pd).
    """
    precision, depth = model.numbers.precision, len(model.layers)
    if not model.attention.rounds_shares or (depth > 1 and precision * model.width > MAX_BOUND_BITS):
        return None
    vectors = len(tokens) + (depth - 1 << precision * model.width) if depth else 0
    return 1 + (vectors << precision + model.numbers.fraction)


def model_bracket(model: Transformer, tokens: Tokens, budget: Budget) -> ModelBracket:
    """Changes one weight after another, and keeps the rival whose shortest difference is proved longest."""
    search = _RivalSearch(model, tokens, budget)
    with suppress(OutOfBudget):
        search.run()
    lower = search.witness.length if search.witness else 0
    return ModelBracket(lower, upper_bound(model, tokens), search.impostor, search.witness)


def _faintly_attending(model: Transformer) -> Iterator[Transformer]:
    """For each compiled head, a rival that gives what it sees the most weight, and what it hides the least.

    The hidden positions then drown the others only after up to 2^(p+s−1) tokens (Proposition 5.3).
    """
    numbers, arrays = model.numbers, model.arrays()
    highest = ceil(log(numbers.largest / numbers.one) * numbers.one)
    lowest = ceil(-log(numbers.one) * numbers.one)
    for key in (name.removesuffix("weight") for name in arrays if name.endswith("key.weight")):
        weight = np.sign(arrays[f"{key}weight"]) * min(highest - lowest, -numbers.smallest)
        bias = arrays[f"{key}bias"] + highest
        yield model.with_arrays({f"{key}weight": numbers.clamp(weight), f"{key}bias": numbers.clamp(bias)})


class _RivalSearch:
    def __init__(self, model: Transformer, tokens: Tokens, budget: Budget) -> None:
        self.model, self.tokens, self.budget = model, tokens, budget
        self.impostor: Transformer | None = None
        self.witness: Word | None = None
        self.rng = np.random.default_rng(0)
        self.target: Language = model
        self.trials = [(codes, model.reader(tokens).verdicts(codes)) for codes in self._trial_words()]

    def run(self) -> None:
        model = self.model
        self.target = self._program(model)
        # One of the two constant models is always a rival.
        for bias in (0, 1):
            self._try(
                model.with_arrays({"output.weight": 0 * model.output.weight, "output.bias": np.array([bias])})
            )
        for rival in _faintly_attending(model):
            self.budget.check()
            self._try(rival)
        equivalent, failures = model, 0
        while failures < _PATIENCE:
            self.budget.check()
            parent = (model, equivalent, self.impostor or model)[self.rng.choice(3, p=(0.3, 0.2, 0.5))]
            rival = self._changed(parent)
            if self._try(rival):
                equivalent = rival
            failures = 0 if rival is self.impostor else failures + 1

    def _trial_words(self) -> Iterator[Integers]:
        size = len(self.tokens)
        for length, count in _TRIAL_WORDS.items():
            powers = np.arange(min(size, count))[:, None].repeat(length, axis=1)
            yield np.vstack([powers, skewed_words(size, length, count, self.rng)])

    def _changed(self, parent: Transformer) -> Transformer:
        """`parent` with one weight moved. Scores come up most, as a faint weight is the slowest to show."""
        rng, arrays = self.rng, {name: array for name, array in parent.arrays().items() if array.size}
        odds = np.array([3.0 if ".key." in name or ".query." in name else 1.0 for name in arrays])
        name = list(arrays)[rng.choice(len(arrays), p=odds / odds.sum())]
        array = arrays[name].copy()
        used = np.flatnonzero(array)
        place = rng.choice(used) if used.size and rng.random() < 0.8 else rng.integers(array.size)
        fraction = parent.numbers.fraction
        # Half of the moves are about as large as 1, which is the scale on which attention changes.
        low, high = (
            (max(0, fraction - 2), fraction + 2) if rng.random() < 0.5 else (0, parent.numbers.precision)
        )
        array.flat[place] += rng.choice([-1, 1]) << rng.integers(low, high)
        return parent.with_arrays({name: parent.numbers.clamp(array)})

    def _program(self, model: Transformer) -> Language:
        with suppress(LimitError, OutOfBudget):
            return program_of(model, self.tokens, self.budget.share(_SECONDS_A_RIVAL))
        return model

    def _try(self, rival: Transformer) -> bool:
        """Keeps `rival` if it beats the impostor. Says whether it is equivalent to the model."""
        best = self.witness.length if self.witness else 0
        reader = rival.reader(self.tokens)
        for codes, expected in self.trials:
            if (reader.verdicts(codes[:, :best]) != expected[:, :best]).any():
                return False
            if best <= codes.shape[1]:
                break
        language = self._program(rival) if isinstance(self.target, Program) else rival
        if language == self.target:
            return True
        finding = find_difference(self.target, language, self.tokens, self.budget.share(_SECONDS_A_RIVAL))
        if finding.proved and finding.word is not None and finding.word.length > best:
            self.impostor, self.witness = rival, finding.word
        return finding.is_empty

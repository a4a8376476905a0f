"""Running a machine on words. NumPy and the compiler are loaded only when there is enough to do."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from crasp.budget import Budget
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import Token, quote, quote_all
from crasp.logic.words import Word
from crasp.machine.gates import Machine, Reads
from crasp.machine.powers import skip_through
from crasp.machine.stepping import Stepper

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from crasp.machine.bulk import Bulk

# The longest power that is read token by token when it cannot be skipped through.
MAX_SPELLED_OUT = 10**9
MAX_SPELLED_OUT_FOR_READERS = 100_000

_FEW_REPEATS = 8
_FEW_TOKENS = 64
# So many gate updates take as long as importing NumPy.
_STEPPED_WORK = 300_000
_TOKENS_AT_ONCE = 1 << 20


def accepts(machine: Machine, word: Word, budget: Budget | None = None) -> bool:
    """Whether the machine accepts the word. Raises `LimitError` for a long power that is too irregular."""
    return Evaluator(machine).accepts(word, budget)


def verdicts(machine: Machine, codes: "NDArray[np.integer[Any]]") -> "NDArray[np.bool_]":
    """The verdict at every position of each row of `codes`, which are places in `machine.tokens`."""
    return _evaluator_of(machine).bulk.rows(codes, every=True)


@lru_cache(maxsize=8)
def _evaluator_of(machine: Machine) -> "Evaluator":
    return Evaluator(machine)


class Evaluator:
    """One machine, with whatever faster engines the work so far has paid for."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.codes = {token: code for code, token in enumerate(machine.tokens)}
        self.has_readers = any(isinstance(gate, Reads) for gate in machine.gates)
        self._work = 0

    @cached_property
    def bulk(self) -> "Bulk":
        from crasp.machine.bulk import Bulk

        return Bulk(self.machine)

    def prefers_bulk(self, tokens: int) -> bool:
        """Whether so many more tokens should go to `bulk`."""
        self._work += tokens * len(self.machine.gates)
        return tokens > _FEW_TOKENS and (self.has_readers or self._work > _STEPPED_WORK)

    def encode(self, tokens: Sequence[Token]) -> list[int]:
        if None in self.codes:
            other = self.codes[None]
            return [self.codes.get(token, other) for token in tokens]
        try:
            return [self.codes[token] for token in tokens]
        except KeyError as error:
            alphabet = quote_all(self.machine.tokens)
            raise InputError(f"{quote(error.args[0])} is outside the alphabet {alphabet}") from None

    def accepts(self, word: Word, budget: Budget | None = None) -> bool:
        runs = [(self.encode(block), repeats) for block, repeats in word.runs if block and repeats]
        if not runs:
            raise InputError("a word has at least one token")
        if self.has_readers and _FEW_TOKENS < word.length <= MAX_SPELLED_OUT_FOR_READERS and not budget:
            # A model is far faster on a whole word than step by step, but cannot then be stopped.
            return bool(self.bulk.rows([[code for block, n in runs for code in block * n]])[0])
        stepper = Stepper(self.machine)
        for block, repeats in runs:
            verdict = self.read_power(stepper, block, repeats, budget)
        return verdict

    def read_power(
        self, stepper: Stepper, block: list[int], repeats: int, budget: Budget | None = None
    ) -> bool:
        """Reads `block` `repeats` times, and gives the verdict at the end."""
        if repeats > _FEW_REPEATS and len(block) * repeats > _FEW_TOKENS:
            length = len(block) * repeats
            limit = MAX_SPELLED_OUT_FOR_READERS if self.has_readers else MAX_SPELLED_OUT
            # Where spelling it out would be quick, skipping gets only about that long.
            most_steps = 1000 + length // 100 if length < _TOKENS_AT_ONCE else None
            if skip_through(stepper, block, repeats - 1, budget, most_steps):
                repeats = 1
            elif length > limit:
                raise LimitError(
                    f"a power of {length:,} tokens does not settle into a pattern that can be skipped, "
                    f"and the limit for reading one token by token is {limit:,}"
                )
        at_once = max(1, _TOKENS_AT_ONCE // len(block))
        for done in range(0, repeats, at_once):
            verdict = self.read(stepper, block, min(at_once, repeats - done), budget)
        return verdict

    def read(self, stepper: Stepper, block: list[int], repeats: int, budget: Budget | None) -> bool:
        if not self.has_readers and self.prefers_bulk(len(block) * repeats):
            return bool(self.bulk.resume(stepper.memory, block, repeats=repeats, budget=budget)[-1])
        for code in block * repeats:
            verdict = stepper.step(code)
            if budget:
                budget.check()
        return verdict

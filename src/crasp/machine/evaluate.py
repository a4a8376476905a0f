"""Running a machine on words. NumPy and the compiler are loaded only when there is enough to do."""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, reduce
from itertools import accumulate, chain, pairwise
from operator import iadd
from typing import TYPE_CHECKING, Any

from crasp.budget import Budget
from crasp.errors import InputError, LimitError
from crasp.logic.words import Word
from crasp.machine.gates import Machine
from crasp.machine.powers import skip_through
from crasp.machine.stepping import Stepper
from crasp.syntax.codes import Batch, CodedRun, Codes, Coding, Words

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from crasp.machine.bulk import Bulk

# The single steps that skipping through one power may take.
MAX_POWER_STEPS = 100_000
# What is then left of the power is read token by token, up to so many tokens times gates,
MAX_SPELLED_OUT_WORK = 10**10
# or for a regex or a model so many tokens.
MAX_SPELLED_OUT_FOR_READERS = 1_000_000
# The longest word with a verdict for every position.
MAX_POSITIONS = 200_000_000

# Skipping a power steps through a few repeats anyway, and a call of NumPy costs about 64 steps.
_FEW_REPEATS = 8
_FEW_TOKENS = 64
# So many gate updates in Python take as long as importing NumPy.
_STEPPED_WORK = 300_000
# NumPy reads about so many tokens in the time of one step.
_TOKENS_PER_STEP = 200
# A long word is spelled out a megabyte at a time.
_TOKENS_AT_ONCE = 1 << 20
# A model's forward pass holds the whole word, at 60 bytes a token or more.
_TOKENS_IN_ONE_PASS = 4_000_000


def accepts(machine: Machine, word: Word, budget: Budget | None = None) -> bool:
    """Whether the machine accepts the word. Raises `LimitError` for a long power that is too irregular."""
    evaluator = Evaluator(machine)
    return evaluator.accepts(evaluator.coding.runs(word.runs), budget)


def verdicts(machine: Machine, codes: "NDArray[np.integer[Any]]") -> "NDArray[np.bool_]":
    """The verdict at every position of each row of `codes`, which are places in `machine.tokens`."""
    return _evaluator_of(machine).bulk.rows(codes, every=True)


class Evaluator:
    """One machine, with whatever faster engines the work so far has paid for.

    A verdict is a byte, 0 or 1, for each of the machine's `results`. Several verdicts are joined.
    """

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.coding = Coding(machine.tokens)
        self._work, self._width = 0, len(machine.results)

    @cached_property
    def bulk(self) -> "Bulk":
        from crasp.machine.bulk import Bulk

        return Bulk(self.machine)

    def verdicts(self, items: Iterable[Words], every: bool) -> Iterator[list[Any]]:
        """For each item its words' verdicts, or with `every` those of all their positions.

        A language's verdict at the end of a word is given as a bool.
        """
        for words in items:
            if every:
                yield self.all_positions(words) if isinstance(words, Batch) else [self.positions(words)]
            else:
                found = self.finals(words) if isinstance(words, Batch) else self.final(words)
                yield self.each(found) if self.machine.outputs else list(map(bool, found))

    def each(self, joined: bytes) -> list[bytes]:
        """Joined verdicts, one by one."""
        joined, width = bytes(joined), self._width
        return [joined[start : start + width] for start in range(0, len(joined), width)]

    def accepts(self, runs: Iterable[CodedRun], budget: Budget | None = None) -> bool:
        return bool(self.final(runs, budget)[0])

    def final(self, runs: Iterable[CodedRun], budget: Budget | None = None) -> bytes:
        if self.machine.has_readers and not budget:
            whole, runs = _as_one_batch(runs, MAX_SPELLED_OUT_FOR_READERS)
            if whole:
                return self.finals(whole)
        stepper, verdict = Stepper(self.machine), None
        for block, repeats in _short_ones_joined(runs):
            verdict = self.read_power(stepper, block, repeats, budget)
        if verdict is None:
            raise InputError("a word has at least one token")
        return verdict

    def positions(self, runs: Iterable[CodedRun]) -> bytearray:
        if self.machine.has_readers:
            whole, runs = _as_one_batch(runs, _TOKENS_IN_ONE_PASS)
            if whole:
                return bytearray(self.all_positions(whole)[0])
        stepper, found, most = Stepper(self.machine), bytearray(), MAX_POSITIONS // self._width
        for block, repeats in _short_ones_joined(runs):
            if len(found) // self._width + len(block) * repeats > most:
                raise LimitError(f"verdicts at every position have a limit of {most:,} tokens a word")
            for part in _spelled_out(block, repeats):
                found += self._read(stepper, part, every=True)
        if not found:
            raise InputError("a word has at least one token")
        return found

    def finals(self, batch: Batch) -> bytes:
        if self._prefers_bulk(len(batch.codes)):
            return self.bulk.ragged(*batch).T.tobytes()
        return b"".join(self._stepped(Stepper(self.machine), word)[-self._width :] for word in _split(*batch))

    def all_positions(self, batch: Batch) -> list[bytes]:
        if self._prefers_bulk(len(batch.codes)):
            return _split(
                self.bulk.ragged(*batch, every=True).T.tobytes(), map(self._width.__mul__, batch.lengths)
            )
        return [self._stepped(Stepper(self.machine), word) for word in _split(*batch)]

    def read_power(self, stepper: Stepper, block: Codes, repeats: int, budget: Budget | None = None) -> bytes:
        """Reads `block` `repeats` times, at least once, and gives the verdict at the end."""
        if _is_long_power(block, repeats):
            repeats = 1 + self._skip(stepper, block, repeats - 1, budget)
        for part in _spelled_out(block, repeats):
            found = self._read(stepper, part, budget=budget)
        return found[-self._width :]

    def _skip(self, stepper: Stepper, block: Codes, repeats: int, budget: Budget | None) -> int:
        """Reads as much of a power as skipping can, and gives the repeats that are left."""
        gates = len(self.machine.gates)
        most = max(_FEW_TOKENS, MAX_POWER_STEPS // len(block))
        effort = most if self.machine.has_readers else max(4, _STEPPED_WORK // (4 * gates * len(block)))
        while (repeats := repeats - skip_through(stepper, block, repeats, effort, budget)) and effort < most:
            # Changes come thick here, so reading on in bulk for as long may get past them sooner.
            ahead = min(repeats, effort * _TOKENS_PER_STEP)
            for part in _spelled_out(block, ahead):
                self._read(stepper, part, budget=budget)
            repeats, effort = repeats - ahead, min(most, 4 * effort)
        limit = MAX_SPELLED_OUT_FOR_READERS if self.machine.has_readers else MAX_SPELLED_OUT_WORK // gates
        if len(block) * repeats > limit:
            raise LimitError(
                f"a power shows no pattern to skip within {most * len(block):,} steps, and is too "
                f"long to read token by token: for this input the limit is {limit:,} tokens"
            )
        return repeats

    def _read(
        self, stepper: Stepper, codes: Codes, *, every: bool = False, budget: Budget | None = None
    ) -> bytes:
        """Verdicts that end with the last position's."""
        if not self.machine.has_readers and self._prefers_bulk(len(codes)):
            return self.bulk.resume(stepper.memory, codes, every=every, budget=budget).T.tobytes()
        return self._stepped(stepper, codes, budget)

    def _stepped(self, stepper: Stepper, codes: Codes, budget: Budget | None = None) -> bytes:
        found = bytearray()
        for code in codes:
            found.append(stepper.step(code))
            if self.machine.outputs:
                found.extend(map(stepper.holds.__getitem__, self.machine.outputs))
            if budget:
                budget.check()
        return bytes(found)

    def _prefers_bulk(self, tokens: int) -> bool:
        self._work += tokens * len(self.machine.gates)
        return tokens > _FEW_TOKENS and (self.machine.has_readers or self._work > _STEPPED_WORK)


_evaluator_of = lru_cache(maxsize=8)(Evaluator)


def _as_one_batch(runs: Iterable[CodedRun], most_in_powers: int) -> tuple[Batch | None, Iterable[CodedRun]]:
    """The word spelled out, unless it is too long for that, and its runs again.

    A model is far faster on a whole word than step by step, though it cannot then be stopped.
    """
    runs, seen = iter(runs), []
    tokens = in_powers = 0
    for block, repeats in runs:
        seen.append((block, repeats))
        tokens += len(block) * repeats
        in_powers += len(block) * repeats * _is_long_power(block, repeats)
        if tokens > _TOKENS_IN_ONE_PASS or in_powers > most_in_powers:
            return None, chain(seen, runs)
    if not tokens:
        return None, ()
    return Batch(reduce(iadd, (block * repeats for block, repeats in seen)), [tokens]), seen


def _is_long_power(block: Codes, repeats: int) -> bool:
    return repeats > _FEW_REPEATS and len(block) * repeats > _FEW_TOKENS


def _short_ones_joined(runs: Iterable[CodedRun]) -> Iterator[CodedRun]:
    """The same word in fewer runs, so that many short ones can be read in bulk."""
    joined: Codes | None = None
    for block, repeats in runs:
        is_long = _is_long_power(block, repeats)
        if joined and (is_long or len(joined) >= _TOKENS_AT_ONCE):
            yield joined, 1
            joined = None
        if is_long:
            yield block, repeats
        elif joined:
            joined += block * repeats
        else:
            joined = block * repeats
    if joined:
        yield joined, 1


def _spelled_out(block: Codes, repeats: int) -> Iterator[Codes]:
    at_once = max(1, _TOKENS_AT_ONCE // len(block))
    return (block * min(at_once, repeats - done) for done in range(0, repeats, at_once))


def _split(joined: Any, lengths: Iterable[int]) -> list[Any]:
    return [joined[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]

"""Programs and languages that come with a way of drawing words, and ways that several of them share."""

from bisect import bisect
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from math import inf
from random import Random
from typing import Any

from crasp.automata.mealy import Mealy
from crasp.automata.regular import minimal_table
from crasp.budget import Budget
from crasp.logic.alphabet import Token, Tokens
from crasp.logic.task_program import TaskProgram
from crasp.machine.gates import Machine
from crasp.machine.lowered_tasks import LanguageTask, MachineReader, ProgramTask, lower_task
from crasp.machine.reader import Language
from crasp.machine.task import Labels, Task, TaskReader
from crasp.tasks.next_tokens import NextTokens

DrawWord = Callable[[int, Random], Sequence[str] | None]

# So many gate updates in NumPy take about as long as finding one word's answer in Python.
_GATE_STEPS_PER_CALL = 20_000


class DrawnProgram(ProgramTask):
    """A program that draws words, and puts them into bins, as the task `like` does."""

    can_draw = True

    def __init__(self, program: TaskProgram, like: Task) -> None:
        super().__init__(program)
        self.like = like

    def draw(self, length: int, rng: Random) -> Sequence[str] | None:
        return self.like.draw(length, rng)

    def bin_length(self, word: Sequence[Token]) -> int:
        return self.like.bin_length(word)


class AnswerProgram(DrawnProgram):
    """The program of an `AnswerTask`, which labels long words by that task's function: it is faster there."""

    def reader(self, tokens: Tokens) -> TaskReader:
        return _EitherReader(lower_task(self, tokens), self.like.reader(tokens))


class _EitherReader(MachineReader):
    def __init__(self, machine: Machine, by_function: TaskReader) -> None:
        super().__init__(machine)
        self._by_function = by_function

    def labels(self, codes: Any) -> Labels:
        is_long = len(self.machine.gates) * codes.shape[1] > _GATE_STEPS_PER_CALL
        return self._by_function.labels(codes) if is_long else super().labels(codes)


class DrawnLanguage(LanguageTask):
    """A language that draws accepted words: by `draw`, or else uniformly, for which it must be regular.

    `following` states its next-token sets, where it is not regular.
    """

    can_draw = True

    def __init__(
        self, language: Language, draw: DrawWord | None = None, following: TaskProgram | None = None
    ) -> None:
        super().__init__(language)
        self._given_draw, self._following = draw, following

    def draw(self, length: int, rng: Random) -> Sequence[str] | None:
        return self._draw(length, rng)

    def next_tokens(self) -> Task:
        """What `next:` makes of it."""
        return DrawnProgram(self._following, self) if self._following else _DrawnNextTokens(self)

    @cached_property
    def _draw(self) -> DrawWord:
        tokens = self.alphabet or ()
        return self._given_draw or _UniformWords(minimal_table(self.language, tokens, Budget(inf)), tokens)


class _DrawnNextTokens(NextTokens):
    can_draw = True

    def __init__(self, like: DrawnLanguage) -> None:
        super().__init__(like.language)
        self._like = like

    def draw(self, length: int, rng: Random) -> Sequence[str] | None:
        return self._like.draw(length, rng)


class _UniformWords:
    """Draws each accepted word of a length equally often: a token is as likely as the ways to finish."""

    def __init__(self, table: Mealy, tokens: Sequence[str]) -> None:
        self._table, self._tokens = table, tokens
        # For each number of tokens to go after the next, and each state: the chance of each token or a lower.
        self._odds: list[list[list[float]]] = []
        # For each state and next token, the number of ways to finish with `len(_odds)` tokens after it.
        self._ways = [list(map(int, row)) for row in table.accepts]

    def __call__(self, length: int, rng: Random) -> list[str] | None:
        targets, tokens, chance = self._table.targets, self._tokens, rng.random
        while len(self._odds) < length:
            totals = list(map(sum, self._ways))
            rows = zip(self._ways, totals, strict=True)
            self._odds.append([[ways / total for ways in accumulate(row) if total] for row, total in rows])
            self._ways = [[totals[target] for target in row] for row in targets]
        if not self._odds[length - 1][0]:
            return None
        word, state = [], 0
        for odds in self._odds[length - 1 :: -1]:
            code = bisect(odds[state], chance())
            word.append(tokens[code])
            state = targets[state][code]
        return word


def shuffled(tokens: list[str], rng: Random) -> list[str]:
    """The tokens in a uniformly random order, sooner than by `Random.shuffle`."""
    chance = rng.random
    return sorted(tokens, key=lambda _: chance())

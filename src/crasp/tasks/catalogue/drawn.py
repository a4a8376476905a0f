"""Programs and languages that come with a way of drawing words, and ways that several of them share."""

from bisect import bisect
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from math import inf
from random import Random

from crasp.automata.mealy import Mealy
from crasp.automata.regular import minimal_table
from crasp.budget import Budget
from crasp.logic.task_program import TaskProgram
from crasp.machine.lowered_tasks import LanguageTask, ProgramTask
from crasp.machine.reader import Language
from crasp.machine.task import Task

DrawWord = Callable[[int, Random], Sequence[str] | None]


class AnswerProgram(ProgramTask):
    """The program of an `AnswerTask`. That is its `like`, and is quicker to step."""

    like: Task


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

    def next_tokens(self) -> Task | None:
        return ProgramTask(self._following) if self._following else None

    @cached_property
    def _draw(self) -> DrawWord:
        tokens = self.alphabet or ()
        return self._given_draw or _UniformWords(minimal_table(self.language, tokens, Budget(inf)), tokens)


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

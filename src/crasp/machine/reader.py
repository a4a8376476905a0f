"""One interface for everything that reads words, so that search and sampling are written once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

from crasp.budget import Budget
from crasp.logic.alphabet import Tokens, closed_alphabet
from crasp.logic.program import Program

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Reader(ABC):
    """A deterministic machine over token codes, which are places in the question's `Tokens`.

    The verdict belongs to the step and not to the state, so states that differ only in their past merge.
    """

    start: Hashable
    # Whether all its states are already listed, so that searching them is the fastest way to any answer.
    is_table = False
    # Where a state is the whole word so far: the verdict on one word, without those on its prefixes.
    on_word: Callable[[list[int]], bool] | None = None

    @abstractmethod
    def step(self, state: Any, code: int) -> tuple[Hashable, bool]:
        """The state after one more token, and whether the word that ends with it is accepted."""

    def settled(self, state: Any) -> bool | None:
        """The verdict of every later step, where that is known to be the same. None is always safe."""
        return None

    def grows_on(self, code: int) -> bool:
        """Whether this token always leads to a state that the word has not had. False is always safe."""
        return False

    def verdicts(self, codes: "NDArray[np.integer[Any]]") -> "NDArray[np.bool_]":
        """The verdict at every position of each row of `codes`."""
        import numpy as np

        verdicts = np.empty(codes.shape, dtype=bool)
        for row, word in enumerate(codes):
            state = self.start
            for position, code in enumerate(word.tolist()):
                state, verdicts[row, position] = self.step(state, code)
        return verdicts


class Recognizer(ABC):
    """An input that is not a program: a regular language or a transformer."""

    @property
    @abstractmethod
    def alphabet(self) -> tuple[str, ...] | None:
        """The declared tokens, or None where the alphabet is open."""

    @property
    @abstractmethod
    def mentioned(self) -> tuple[str, ...]:
        """The tokens that it tells apart from the stand-in."""

    @abstractmethod
    def reader(self, tokens: Tokens) -> Reader: ...

    @abstractmethod
    def as_program(self, tokens: Tokens, budget: Budget) -> Program:
        """A program that is equivalent over `tokens`.

        Raises `UnsupportedError` if there is none, and `LimitError` or `OutOfBudget` if it costs too much.
        """

    @abstractmethod
    def describe(self, tokens: Tokens) -> dict[str, Any]:
        """What `info` reports: a `fragment`, any other measures that apply, and facts of its own."""


Language = Program | Recognizer


def program_of(language: Language, tokens: Tokens, budget: Budget) -> Program:
    """An equivalent program that declares the question's alphabet. Raises what `as_program` raises."""
    program = language if isinstance(language, Program) else language.as_program(tokens, budget)
    if program.alphabet == closed_alphabet(tokens):
        return program
    return Program(program.output, alphabet=closed_alphabet(tokens), lines=program.lines)

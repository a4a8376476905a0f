"""What `probe` examines: any input of crasp, or a Python function. `modules` adds those of PyTorch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from crasp.budget import Budget
from crasp.checking.rows import Rows
from crasp.errors import CraspError, InputError
from crasp.lab.coded import depends_only_on_counts
from crasp.logic.alphabet import OTHER, Tokens, quote_all
from crasp.machine.task import Labels, Task, matching_places
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.numbers import Doubles


class Subject(ABC):
    """A model that is given a task."""

    # Whether all positions of a row cost no more than its last.
    reads_prefixes = True
    # Whether its answers are known to follow from the token counts and the last token.
    sees_only_counts = False
    # The longest word that it takes, and the error by which that was found out, if it was not declared.
    longest: int | None = None
    refusal: str | None = None

    @abstractmethod
    def margins(self, codes: Rows, labels: Labels) -> Doubles:
        """Above 0 exactly where the model is right. Only the positions in the labels' domain count."""

    @abstractmethod
    def outputs(self, row: Rows) -> Any:
        """For a batch of one word, whether the model says that each of the task's outputs holds."""


def of_input(model: Task, task: Task, tokens: Tokens) -> Subject:
    places = matching_places(task, model)
    if isinstance(model.language, Transformer):
        return _FixedPointSubject(model.language, tokens)
    return _TaskSubject(model, places, tokens)


class _TaskSubject(Subject):
    """It has no margins to speak of, and cannot be wrong outside its own domain."""

    def __init__(self, model: Task, places: list[int], tokens: Tokens) -> None:
        self._reader, self._places = model.reader(tokens), places
        self.sees_only_counts = depends_only_on_counts(model, tokens)

    def margins(self, codes: Rows, labels: Labels) -> Doubles:
        domain, holds = self._reader.labels(codes)
        return np.where(domain & (holds[..., self._places] != labels.holds).any(-1), -1.0, 1.0)

    def outputs(self, row: Rows) -> Any:
        return self._reader.labels(row).holds[0, -1, self._places]


class _FixedPointSubject(Subject):
    def __init__(self, model: Transformer, tokens: Tokens) -> None:
        self._reader, self.sees_only_counts = model.reader(tokens), model.sees_only_counts

    def margins(self, codes: Rows, labels: Labels) -> Doubles:
        # A mantissa of 0 rejects, so the line between the verdicts lies half a step above it.
        return np.asarray((self._reader.logits(codes) - 0.5) * np.where(labels.holds[..., 0], 1, -1))

    def outputs(self, row: Rows) -> Any:
        return self._reader.verdicts(row)[:, -1]


class FunctionSubject(Subject):
    """`function` takes a word as a list of tokens.

    It returns a verdict, or the names of all outputs that hold, or one name, which is right if it holds.
    """

    reads_prefixes = False

    def __init__(self, function: Callable[..., Any], task: Task, tokens: Tokens, budget: Budget) -> None:
        self._function, self._names, self._budget = function, task.names, budget
        self._tokens = np.array([OTHER if token is None else token for token in tokens], dtype=object)
        self._is_language = task.is_language

    def margins(self, codes: Rows, labels: Labels) -> Doubles:
        rights: list[bool] = []
        rows, ends = (places.tolist() for places in np.nonzero(labels.domain))
        words = self._tokens[codes].tolist()
        for row, end, holds in zip(rows, ends, labels.holds[labels.domain].tolist(), strict=True):
            said = self._answer(words[row][: end + 1])
            rights.append(holds[said] if isinstance(said, int) else holds == said)
        margins = np.ones(codes.shape)
        margins[labels.domain] = np.where(rights, 1, -1)
        return margins

    def outputs(self, row: Rows) -> Any:
        said = self._answer(self._tokens[row[0]].tolist())
        return np.arange(len(self._names)) == said if isinstance(said, int) else said

    def _answer(self, word: list[str]) -> int | list[bool]:
        """The place of the one output that it names, or a flag for each."""
        self._budget.check()
        try:
            answer = self._function(word)
        except Exception as error:
            raise model_failed(error, len(word)) from error
        names = self._names
        if len(names) == 1 and (answer is True or answer is False or _is_bit(answer)):
            return [bool(answer)]
        if self._is_language:
            # A probability or a logit would read as true nearly always, and give a failure that is none.
            raise InputError(
                f"the model must return True or False, not {answer!r:.60}: compare a score with its threshold"
            )
        if isinstance(answer, str) and answer in names:
            return names.index(answer)
        if isinstance(answer, Iterable) and not isinstance(answer, str | dict):
            said = list(answer)
            if all(isinstance(name, str) and name in names for name in said):
                return [name in said for name in names]
        raise InputError(
            f"the model must return one of {quote_all(names[:30])} or a set of them, not {answer!r:.60}"
        )


def _is_bit(answer: Any) -> bool:
    return getattr(answer, "shape", ()) in ((), (1,)) and answer in (0, 1)


def model_failed(error: Exception, length: int) -> CraspError:
    return InputError(f"the model raised {type(error).__name__} on a word of length {length}: {error}")

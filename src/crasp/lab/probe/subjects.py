"""What `probe` examines: any input of crasp, or a Python function. `modules` adds those of PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from crasp.budget import Budget
from crasp.errors import CraspError, InputError
from crasp.lab.coded import CodedInput, Codes
from crasp.logic.alphabet import OTHER, Tokens
from crasp.transformer.fixed.numbers import Mask


@dataclass(frozen=True)
class Subject:
    """`verdicts(codes, asked)` is right at least at the positions asked for.

    With `reads_prefixes`, all positions of a row cost no more than its last.
    """

    verdicts: Callable[[Codes, Mask], Mask]
    reads_prefixes: bool
    counts_only: bool = False


def of_language(model: CodedInput) -> Subject:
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
                    raise model_failed(error, end + 1) from error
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


def model_failed(error: Exception, length: int) -> CraspError:
    return InputError(f"the model raised {type(error).__name__} on a word of length {length}: {error}")

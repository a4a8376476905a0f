"""Finding the shortest of the words that a solver's models stand for."""

from typing import Protocol

from crasp.decide.finding import Finding
from crasp.decide.process import Waiting
from crasp.decide.smt.solver import Solver
from crasp.logic.words import Word


class UnknownWord(Protocol):
    """A word as a solver's variables. The `choices` are what is hard: without them only counts are left."""

    @property
    def length(self) -> str: ...

    @property
    def numbers(self) -> list[str]: ...

    @property
    def choices(self) -> list[str]: ...

    def word(self, model: dict[str, int]) -> Word | None:
        """None for a model that stands for no word, which the solver must then be unable to give again."""


def shorten(solver: Solver, unknown: UnknownWord, finding: Finding, method: str) -> Waiting[None]:
    """Reports ever shorter words, until no model has a shorter one than `finding`."""

    def try_up_to(limit: int | None, fixed: list[str]) -> Waiting[dict[str, int] | None]:
        conditions = fixed if limit is None else [*fixed, f"(<= {unknown.length} {limit})"]
        while model := (yield from solver.model(conditions, [*unknown.numbers, *unknown.choices])):
            if word := unknown.word(model):
                finding.found(word, method)
                break
        return model

    while model := (yield from try_up_to(finding.word.length - 1 if finding.word else None, [])):
        fixed = [name if model[name] else f"(not {name})" for name in unknown.choices]
        excluded, bisects = 0, False
        while (word := finding.word) and (excluded := max(excluded, finding.none_up_to)) < word.length - 1:
            # A model is often the best one already, so every other success asks only for one token fewer.
            limit = (excluded + word.length) // 2 if bisects else word.length - 1
            if (yield from try_up_to(limit, fixed)):
                bisects = not bisects
            else:
                excluded = limit

"""Polynomial equations as programs, and solving them by a search for an accepted word."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.errors import InputError
from crasp.logic.alphabet import joint_tokens
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.syntax.equations import Equations, parse_equations
from crasp.syntax.words import parse_word
from crasp.translate.diophantine import Encoding
from crasp.translate.systems import to_system


@dataclass(frozen=True)
class Diophantine:
    """Equations as a `system` of simple ones, and as a `program` that accepts exactly their solutions.

    The other fields are set by a search. Unless `shortest`, no solution has a word of length `none_up_to`
    or less, and `reason` says what stopped the search.
    """

    program: Program = field(repr=False)
    system: tuple[str, ...]
    _equations: Equations = field(repr=False, compare=False)
    _encoding: Encoding = field(repr=False, compare=False)
    verdict: Literal["solved", "unsolvable", "unknown"] | None = None
    solution: dict[str, int] | None = None
    witness: Word | None = field(default=None, repr=False)
    shortest: bool = False
    method: str | None = None
    reason: str | None = None
    none_up_to: int | None = None

    @property
    def text(self) -> str:
        """The program as `.cr` text, under the system as a comment."""
        return "".join(f"// {equation}\n" for equation in self.system) + str(self.program)

    def encode(self, solution: Mapping[str, int]) -> Word:
        """The shortest accepted word that holds each variable's letter as often as `solution` says."""
        return self._encoding.encode(self._checked(solution))

    def word_length(self, solution: Mapping[str, int]) -> int:
        """The length of `encode(solution)`, also where that word is too long to write down."""
        return self._encoding.word_length(self._checked(solution))

    def decode(self, word: Word | str) -> dict[str, int]:
        """The solution that an accepted word stands for."""
        word = parse_word(word, self.program.alphabet) if isinstance(word, str) else word
        return self._checked(self._encoding.decode(word))

    def _checked(self, solution: Mapping[str, int]) -> dict[str, int]:
        variables = self._equations.variables
        is_natural = all(hasattr(value, "__index__") and value >= 0 for value in solution.values())
        if set(solution) != set(variables) or not is_natural:
            raise InputError(f"a solution gives a natural number to each of {', '.join(variables)}")
        values = {name: int(solution[name]) for name in variables}
        if not self._equations.hold_at(values):
            raise InputError(f"{_spell(values)} is not a solution")
        return values

    def to_json(self) -> dict[str, Any]:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        witness = self.witness and self.witness.to_json()
        return {**public, "program": self.text, "system": list(self.system), "witness": witness}

    def __str__(self) -> str:
        if self.verdict is None:
            return self.text
        if self.verdict == "unsolvable":
            return f"unsolvable: there is no solution in natural numbers (proved by {self.method})"
        if self.solution is None or self.witness is None:
            return f"unknown: {self.reason}\nNo solution has a word of length {self.none_up_to} or less."
        claim = (
            "no solution has a shorter one" if self.shortest else "perhaps another solution has a shorter one"
        )
        return f"solved: {_spell(self.solution)}\nIts word has length {self.witness.length}, and {claim}."


def diophantine(
    *equations: str | Iterable[str],
    solve: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Diophantine:
    """Polynomial equations over the natural numbers, 0 included, as a program of depth at most 2.

    With `solve`, the search behind `witness` looks for an accepted word, which is decoded and checked.
    """
    budget = Budget(timeout, memory)
    texts = [text for given in equations for text in ([given] if isinstance(given, str) else given)]
    parsed = parse_equations(texts)
    encoding = Encoding(to_system(parsed))
    result = Diophantine(encoding.program, tuple(map(str, encoding.system.equations)), parsed, encoding)
    if not solve:
        return result
    from crasp.decide.questions import find_witness

    finding = find_witness(result.program, joint_tokens(result.program), budget, progress=progress)
    result = replace(result, method=finding.method, reason=finding.reason)
    if finding.word is None and finding.proved:
        return replace(result, verdict="unsolvable")
    result = replace(result, verdict="unknown", none_up_to=finding.none_up_to)
    if finding.word is None:
        return result
    solution = result.decode(finding.word)
    return replace(result, verdict="solved", solution=solution, witness=finding.word, shortest=finding.proved)


def _spell(solution: dict[str, int]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in solution.items()) or "there are no variables"

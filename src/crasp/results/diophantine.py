"""What `diophantine` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from crasp.decide.finding import Finding
from crasp.errors import InputError
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.syntax.equations import Equations
from crasp.syntax.words import parse_word
from crasp.translate.diophantine import SolutionWords


@dataclass(frozen=True)
class Diophantine:
    """Equations as a `system` of simple ones, and as a `program` that accepts exactly their solutions.

    The other fields are set by a search. Unless `shortest`, no solution has a word of length `none_up_to`
    or less, and `reason` says what stopped the search.
    """

    program: Program = field(repr=False)
    system: tuple[str, ...]
    _equations: Equations = field(repr=False, compare=False)
    _encoding: SolutionWords = field(repr=False, compare=False)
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

    def searched(self, finding: Finding) -> "Diophantine":
        """The same equations, with what a search for an accepted word found."""
        result = replace(self, verdict="unknown", method=finding.method, reason=finding.reason)
        if finding.is_empty:
            return replace(result, verdict="unsolvable")
        result = replace(result, none_up_to=finding.none_up_to, witness=finding.word, shortest=finding.proved)
        return (
            replace(result, verdict="solved", solution=self.decode(finding.word)) if finding.word else result
        )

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


def _spell(solution: dict[str, int]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in solution.items()) or "there are no variables"

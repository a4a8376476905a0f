"""What `define` answers for one input, and the steps that find it."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Literal

from crasp.automata.construction import checked_program
from crasp.automata.definability import Definability, analyse
from crasp.automata.dfa import Dfa
from crasp.automata.mealy import Mealy
from crasp.automata.obstacle import Obstacle, find_obstacle
from crasp.automata.regular import Regular, is_plus_program, minimal_table
from crasp.budget import Budget, OutOfBudget
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens, quote, quote_all
from crasp.logic.program import Program
from crasp.machine.reader import Language, program_of

HEADLINES = {
    "plus": "definable in C-RASP+",
    "full": "definable in C-RASP, but not in C-RASP+",
    "none": "not definable in C-RASP",
    "unknown": "not decided",
}


@dataclass(frozen=True)
class Definition:
    """`program` is proved equivalent to the input. Where there is none, `reason` says why.

    `regex` is the pattern as it was read. With an `end_marker`, the program accepts the language's words
    followed by that token. `states` counts those of the minimal machine that gives its verdict on each step.
    """

    fragment: Definability | Literal["unknown"]
    alphabet: Tokens
    regex: str | None = None
    end_marker: str | None = None
    states: int | None = None
    program: Program | None = None
    reason: str | None = None
    obstacle: Obstacle | None = None

    @property
    def is_unfinished(self) -> bool:
        """Whether a limit stopped the work before the fragment, or its evidence, was found."""
        return self.reason is not None and self.obstacle is None

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "alphabet": list(self.alphabet),
            "program": self.program and str(self.program),
            "size": self.program and self.program.measures.size,
            "depth": self.program and self.program.measures.depth,
            "obstacle": self.obstacle and self.obstacle.to_json(),
        }

    def __str__(self) -> str:
        lines = [f"{self.fragment}: {HEADLINES[self.fragment]}"]
        subject = "the language" if self.regex is None else f"read as {self.regex}"
        ending = "" if self.end_marker is None else f", with {quote(self.end_marker)} as the end marker"
        lines.append(f"{subject} over {quote_all(self.alphabet)}{ending}")
        if self.program is not None:
            measures = self.program.measures
            checked = f"a program of size {measures.size} and depth {measures.depth}, proved equivalent:"
            lines += [checked, "", str(self.program).rstrip("\n")]
        return "\n".join(lines if self.reason is None else [*lines, self.reason])

    def __repr__(self) -> str:
        return f"<Definition {self.fragment}: {self.reason or repr(self.program)}>"


def definition_of(
    language: Language, tokens: Tokens, budget: Budget, *, end_marker: bool, classify: bool
) -> Definition:
    answer = Definition("unknown", tokens, language.reading if isinstance(language, Regular) else None)
    try:
        table = minimal_table(language, tokens, budget)
        if end_marker:
            marker = next(name for length in count(1) if (name := "$" * length) not in tokens)
            answer = replace(answer, end_marker=marker)
            matches_empty = isinstance(language, Regular) and language.matches_empty
            table, tokens = _marked(Dfa.of(table, matches_empty), tokens, marker, budget)
        analysis = analyse(table, budget)
        answer = replace(answer, fragment=analysis.fragment, states=len(table))
        if classify:
            return answer
        if analysis.fragment == "none":
            obstacle = find_obstacle(analysis, tokens, budget)
            return replace(answer, obstacle=obstacle, reason=str(obstacle))
        return replace(answer, program=checked_program(analysis, tokens, budget))
    except (OutOfBudget, LimitError) as stop:
        if is_plus_program(language) and not end_marker:
            program = None if classify else program_of(language, tokens, budget)
            return replace(answer, fragment="plus", program=program)
        return replace(answer, reason=str(stop) if answer.fragment == "unknown" else f"no evidence: {stop}")


def _marked(dfa: Dfa, tokens: Tokens, marker: str, budget: Budget) -> tuple[Mealy, Tokens]:
    """The table and tokens with the marker added. The stand-in stays the last token."""
    unsorted = (*tokens, marker)
    codes = sorted(range(len(unsorted)), key=lambda code: unsorted[code] is None)
    return dfa.with_end_marker().with_columns(codes).minimised(budget), tuple(
        unsorted[code] for code in codes
    )

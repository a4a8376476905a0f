"""The result of learning, as text and as JSON."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from crasp.decide.finding import Finding
from crasp.enumeration.classes import ProgramClass
from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.learning import Outcome
from crasp.learner.spelling.readable import readable
from crasp.learner.spelling.tidying import size_of
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.logic.words import Word

_MOST_NAMED = 10


@dataclass(frozen=True)
class Learned:
    """A program that `fits` or is proved `equivalent`; a proof that the class has `none`; or `unknown`.

    No program of the class that has size `covered` or less would do, and `minimal` is True when that
    settles it. With `unknown`, a `program` is only a guess. It gets `mistakes` of the `labels` wrong,
    in the rows that `wrong` names. With `within`, nothing is claimed outside the target's domain.

    Against a floating-point model, the program is proved to agree on every word up to length `none_up_to`,
    and `witness` is the shortest word found on which it does not.
    """

    verdict: Literal["fits", "equivalent", "none", "unknown"]
    program: Program | None
    size: int | None
    minimal: bool
    covered: int
    program_class: ProgramClass
    reason: str | None = None
    labels: int | None = None
    mistakes: int = 0
    wrong: tuple[str, ...] = ()
    hint: str | None = None
    within: bool = False
    none_up_to: int | None = None
    witness: Word | None = None

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            **vars(self),
            "program": self.program and str(self.program),
            "wrong": list(self.wrong),
            "witness": self.witness and self.witness.to_json(),
        }
        return {"class": fields.pop("program_class").to_json(), **fields}

    def __str__(self) -> str:
        """With a program, this is `.cr` text: the findings are comments."""
        notes = [f"{self.verdict}: {self.reason}"] if self.reason else [self._claim()]
        if self.witness:
            notes.append(f"They differ on  {self.witness}  of length {self.witness.length:,}.")
        if self.wrong:
            more = f" and {len(self.wrong) - _MOST_NAMED:,} more" if self.wrong[_MOST_NAMED:] else ""
            notes.append(f"Wrong on {', '.join(self.wrong[:_MOST_NAMED])}{more}.")
        unlimited = replace(self.program_class, size=None)
        if self.minimal:
            notes.append(f"Size {self.size}: minimal among {unlimited}.")
        elif not self.reason:
            bound = f": no program up to size {self.covered} would do" if self.covered else ""
            notes.append(f"Size {self.size}, perhaps not minimal{bound}.")
        elif self.verdict == "unknown" and self.covered:
            notes.append(f"No program up to size {self.covered} would do.")
        lines = "\n".join([*notes, *filter(None, [self.hint])]).splitlines()
        if self.program is None:
            return "\n".join(lines)
        return "".join(f"// {line}\n" for line in lines) + str(self.program)

    def _claim(self) -> str:
        where = " within the domain" * self.within
        if self.none_up_to is not None:
            return f"Proved to agree with the model{where} on every word up to length {self.none_up_to:,}."
        if self.labels is None:
            return f"Proved equivalent{where}."
        return f"Fits all {f'but {self.mistakes:,} of ' if self.mistakes else ''}{self.labels:,} labels."


def as_learned(outcome: Outcome, tokens: Tokens, program_class: ProgramClass) -> Learned:
    formula = outcome.formula
    verdict: Any = "equivalent" if formula is not None else "none" if outcome.is_impossible else "unknown"
    if verdict == "unknown":
        formula = outcome.closest
    program = None if formula is None else readable(formula, tokens)
    size = None if program is None else program.measures.size
    minimal = verdict == "equivalent" and size == outcome.covered + 1
    return Learned(verdict, program, size, minimal, outcome.covered, program_class, outcome.reason)


def as_checked(learned: Learned, finding: Finding | None, max_length: int | None) -> Learned:
    """With what the check against a model found. Past `max_length`, if that is given, nothing was asked."""
    if finding is None or finding.is_empty:
        return learned
    learned = replace(learned, verdict="fits", none_up_to=finding.none_up_to, witness=finding.word)
    if max_length is not None and finding.word:
        reason = f"no program was found that fits the model up to length {max_length:,}"
        return replace(learned, verdict="unknown", minimal=False, reason=reason)
    if finding.word is None and finding.reason:
        return replace(learned, hint=f"No difference was found further on: {finding.reason}.")
    return learned


def as_fitted(
    outcome: Outcome, examples: LabelledTape, program_class: ProgramClass, place: Callable[[int], str]
) -> Learned:
    """With the labels that the program gets wrong. `place` says where a word of the tape was read."""
    learned = as_learned(outcome, examples.tape.tokens, program_class)
    learned = replace(learned, labels=examples.labelled.bit_count())
    if learned.program is not None:
        wrong = examples.positions(examples.mistakes_of(learned.program.output))
        lines = tuple(dict.fromkeys(map(place, examples.tape.gaps.searchsorted(wrong) - 1)))
        learned = replace(learned, mistakes=len(wrong), wrong=lines)
    if outcome.formula is None:
        return learned
    if outcome.closest is not None:
        # Where most of a program's size goes into a few labels, those labels are probably wrong.
        missed, size = examples.mistakes_of(outcome.closest).bit_count(), size_of(outcome.closest)
        is_few = learned.mistakes < missed < examples.labelled.bit_count() / 4
        if is_few and 2 * (size + missed) < size_of(outcome.formula):
            hint = f"A program of size {size} gets only {missed:,} wrong: try --errors {missed}."
            learned = replace(learned, hint=hint)
    return replace(learned, verdict="fits")

"""What `witness` and `diff` return."""

from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from crasp.decide.finding import Finding
from crasp.logic.alphabet import OTHER
from crasp.logic.words import Word, spell_outputs

Verdict = Literal["nonempty", "empty", "equivalent", "included", "agrees", "different", "unknown"]

_SIDES: dict[bool, Literal["first", "second"]] = {True: "first", False: "second"}
_PROVED = {
    "empty": "no word is accepted",
    "equivalent": "they agree on every word",
    "included": "the second accepts every word that the first accepts",
}
_PROVED_OF_TASKS = {
    "empty": "no output holds anywhere in the domain",
    "equivalent": "their outputs agree on every word in both domains",
    "included": "in both domains, every output of the first holds in the second",
}


@dataclass(frozen=True)
class Answer:
    """A proof, a witness, or `unknown`.

    `shortest` is True only when that is proved. Otherwise there is no witness of length `none_up_to` or less,
    and `reason` says what stopped the search. `accepted_by` says which of two inputs accepts the witness.
    For tasks, `left` and `right` are each side's outputs at the witness, and `outputs` a single task's.
    """

    verdict: Verdict
    witness: Word | None
    shortest: bool
    method: str | None
    reason: str | None
    none_up_to: int | None
    accepted_by: Literal["first", "second"] | None = None
    left: list[str] | None = None
    right: list[str] | None = None
    outputs: list[str] | None = None
    about_tasks: bool = False

    @classmethod
    def of(
        cls, finding: Finding, with_word: Verdict, without: Verdict, *, about_tasks: bool = False
    ) -> "Answer":
        word = finding.word
        verdict = with_word if word is not None else without if finding.proved else "unknown"
        accepted_by = _SIDES[finding.verdicts[0]] if verdict == "different" and not about_tasks else None
        none_up_to = None if finding.is_empty else finding.none_up_to
        shortest = word is not None and finding.proved
        sides: dict[str, Any] = {}
        if word is not None and about_tasks:
            sides = dict(
                zip(["left", "right"] if finding.outputs[1:] else ["outputs"], finding.outputs, strict=True)
            )
        return cls(
            verdict,
            word,
            shortest,
            finding.method,
            finding.reason,
            none_up_to,
            accepted_by,
            **sides,
            about_tasks=about_tasks,
        )

    def __bool__(self) -> NoReturn:
        # `if diff(a, b):` would otherwise be true of equivalent inputs too.
        raise TypeError("an answer may be unknown, so it has no truth value: look at its verdict")

    def to_json(self) -> dict[str, Any]:
        keys = {name: value for name, value in vars(self).items() if name != "about_tasks"}
        return {**keys, "witness": self.witness and self.witness.to_json()}

    def __str__(self) -> str:
        if self.verdict in _PROVED:
            claim = (_PROVED_OF_TASKS if self.about_tasks else _PROVED)[self.verdict]
            note = f"\nNote that {self.reason}." if self.reason else ""
            return f"{self.verdict}: {claim} (proved by {self.method}){note}"
        if self.witness is None:
            return f"unknown: {self.reason}\nThere is no witness up to length {self.none_up_to}."
        lines = [f"{self.verdict}: {self.witness}"]
        if self.shortest:
            lines.append(
                f"Length {self.witness.length}, and no shorter word exists (proved by {self.method})."
            )
        else:
            lines.append(f"Length {self.witness.length} (found by {self.method}), perhaps not the shortest.")
            lines.append(f"There is none up to length {self.none_up_to}; {self.reason}.")
        if self.accepted_by:
            lines.append(f"Only the {self.accepted_by} input accepts it.")
        if self.outputs is not None:
            lines.append(f"Its outputs are {spell_outputs(self.outputs)}.")
        if self.left is not None:
            lines.append(
                f"The first gives {spell_outputs(self.left)}, the second {spell_outputs(self.right)}."
            )
        if self.witness.needs_stand_in:
            lines.append(f"{OTHER} is any token that no input mentions; --alphabet rules such tokens out.")
        return "\n".join(lines)

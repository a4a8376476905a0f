"""The result of learning, as text and as JSON."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from crasp.enumeration.classes import ProgramClass
from crasp.logic.program import Program

_MOST_NAMED = 10


@dataclass(frozen=True)
class Learned:
    """A program that `fits` or is proved `equivalent`; a proof that the class has `none`; or `unknown`.

    No program of the class that has size `covered` or less would do, and `minimal` is True when that
    settles it. With `unknown`, a `program` is only a guess. It gets `mistakes` of the `labels` wrong,
    in the rows that `wrong` names.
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

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            **vars(self),
            "program": self.program and str(self.program),
            "wrong": list(self.wrong),
        }
        return {"class": fields.pop("program_class").to_json(), **fields}

    def __str__(self) -> str:
        """With a program, this is `.cr` text: the findings are comments."""
        notes = [f"{self.verdict}: {self.reason}"] if self.reason else [self._claim()]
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
        if self.labels is None:
            return "Proved equivalent."
        return f"Fits all {f'but {self.mistakes:,} of ' if self.mistakes else ''}{self.labels:,} labels."

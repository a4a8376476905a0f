"""What `define` answers for a file of regexes."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from crasp.automata.definition import HEADLINES, Definition


@dataclass(frozen=True)
class DefinedRow:
    """One regex of a file: its answer, or the error that it met."""

    line: int
    text: str
    definition: Definition | None
    error: str | None = None

    @property
    def outcome(self) -> str:
        return "error" if self.definition is None else self.definition.fragment


@dataclass(frozen=True)
class Definitions:
    rows: tuple[DefinedRow, ...]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(row.outcome for row in self.rows)
        return {outcome: found[outcome] for outcome in (*HEADLINES, "error")}

    def to_json(self) -> dict[str, Any]:
        rows = [
            {"line": row.line, "text": row.text, "error": row.error}
            | (row.definition.to_json() if row.definition else {"fragment": None})
            for row in self.rows
        ]
        return {"counts": self.counts, "rows": rows}

    def __str__(self) -> str:
        lines = ["  line  fragment  size  read as"]
        for row in self.rows:
            found = row.definition
            size = found.program.measures.size if found and found.program else "-"
            note = f"  ({found.reason})" if found and found.is_unfinished else ""
            if found and found.fragment == "none" and not found.positions:
                note += f"  (with positions: {found.with_positions})"
            lines.append(
                f"{row.line:>6}  {row.outcome:<8}  {size:>4}  {found.regex if found else row.text}{note}"
            )
        return "\n".join([*lines, self._totals()])

    def __repr__(self) -> str:
        return f"<Definitions {self._totals()}>"

    def _totals(self) -> str:
        return ", ".join(f"{number} {outcome}" for outcome, number in self.counts.items() if number)

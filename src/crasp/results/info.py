"""The measures of an input, and how they print."""

from dataclasses import asdict, dataclass, field
from typing import Any

from crasp.logic.alphabet import Tokens, quote_all


@dataclass(frozen=True)
class Info:
    """A measure that does not apply is None. `details` holds what only tasks, regexes and models have."""

    alphabet: Tokens
    fragment: str
    size: int | None = None
    depth: int | None = None
    precision: int | None = None
    girth: int | None = None
    regulated: bool | None = None
    decomposed: bool | None = None
    details: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        measures = {**asdict(self), "alphabet": list(self.alphabet)}
        details = measures.pop("details")
        return {**measures, **details}

    def __str__(self) -> str:
        rows = {**self.to_json(), "alphabet": quote_all(self.alphabet)}
        if "outputs" in rows:
            rows["outputs"] = quote_all(rows["outputs"])
        if self.size is None and self.regulated is not None:
            rows["size"] = "too many conditionals to expand; the other measures are upper bounds"
        width = max(map(len, rows))
        return "\n".join(
            f"{name:<{width}}  {('no', 'yes')[value] if isinstance(value, bool) else value}"
            for name, value in rows.items()
            if value is not None
        )

"""A class of programs: what a learner may return."""

from dataclasses import asdict, dataclass
from typing import Any

from crasp.errors import InputError, whole_number
from crasp.logic.formula import Formula
from crasp.logic.measures import FRAGMENTS, Fragment, measure, within


@dataclass(frozen=True)
class ProgramClass:
    """The programs of `fragment` whose measures are within the limits. None is no limit."""

    fragment: Fragment = "full"
    size: int | None = None
    precision: int | None = None
    depth: int | None = None

    def __post_init__(self) -> None:
        if self.fragment not in FRAGMENTS:
            raise InputError(f"the fragment must be one of {', '.join(FRAGMENTS)}, not {self.fragment!r}")
        for name, limit in self._limits.items():
            object.__setattr__(self, name, whole_number(name, limit, least=int(name == "size")))

    @property
    def _limits(self) -> dict[str, int]:
        limits = {"size": self.size, "precision": self.precision, "depth": self.depth}
        return {name: limit for name, limit in limits.items() if limit is not None}

    def __contains__(self, formula: Formula) -> bool:
        measures = measure(formula)
        values = ((getattr(measures, name), limit) for name, limit in self._limits.items())
        return within(measures.fragment, self.fragment) and all(
            value is not None and value <= limit for value, limit in values
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        limits = ", ".join(f"{name} at most {limit}" for name, limit in self._limits.items())
        return f"{self.fragment} programs of {limits}" if limits else f"{self.fragment} programs"


def size_or_inf(formula: Formula) -> float:
    """A formula with too many conditionals to measure counts as larger than any other."""
    return measure(formula).size or float("inf")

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

    def greatest_height(self, size: int) -> int:
        """The most moves that the automaton of a `tl` or `plus` program of this size can make on one word.

        It is the largest W of docs/training-length-proofs.md: the size goes into the widest comparisons.
        """
        if self.depth == 0:
            return 0
        width = size - 3 if self.precision is None else min(size - 3, self.precision)
        if self.fragment == "tl" or width < 3:
            return size - 1
        comparisons, rest = divmod(size - 1, width + 2)
        return (comparisons << width) + max(rest, (1 << rest) // 4)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        limits = ", ".join(f"{name} at most {limit}" for name, limit in self._limits.items())
        return f"{self.fragment} programs of {limits}" if limits else f"{self.fragment} programs"


def size_or_inf(formula: Formula) -> float:
    """A formula with too many conditionals to measure counts as larger than any other."""
    return measure(formula).size or float("inf")

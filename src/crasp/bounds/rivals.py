"""What comparing programs with one target has shown, size by size."""

from dataclasses import replace

from crasp.bounds.latest_disagreement import LatestDisagreement
from crasp.budget import Budget
from crasp.decide.finding import Finding
from crasp.enumeration.classes import ProgramClass, size_or_inf
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import Formula


class Rivals(LatestDisagreement):
    """The record against `target`, also among the programs up to each smaller size.

    `smallest` is the smallest program found that is equivalent to the target and, but for its size, in the
    class. Each search sets `source` to its own name, and `found_by` is that of the one that set the record.
    """

    def __init__(self, target: Formula, program_class: ProgramClass, tokens: Tokens) -> None:
        super().__init__(program_class, tokens)
        self.target = target
        self.smallest: Formula | None = None
        self.source, self.found_by = "guess", "guess"
        self._latest: dict[int, tuple[int, Formula]] = {}
        self.note_equivalent(target)

    def at(self, size: int) -> tuple[int, Formula | None]:
        """The latest first disagreement of a rival up to this size, and the smallest rival that has it."""
        within = (self._latest[own] for own in sorted(self._latest) if own <= size)
        return max(within, key=lambda entry: entry[0], default=(0, None))

    def lower_at(self, size: int) -> int:
        return self.at(size)[0]

    def ceiling_at(self, size: int) -> int:
        """`ceiling`, while only programs up to this size have been settled."""
        return max(self.lower_at(size), self._latest_settled)

    def admits(self, formula: Formula) -> bool:
        """Whether a guess is worth comparing."""
        return formula in self.program_class

    def note_equivalent(self, formula: Formula) -> None:
        is_smaller = size_or_inf(formula) < (
            float("inf") if self.smallest is None else size_or_inf(self.smallest)
        )
        if is_smaller and formula in replace(self.program_class, size=None):
            self.smallest = formula

    def compare(self, left: Formula, right: Formula, budget: Budget, *, in_class: int = 1) -> Finding:
        before = self.lower
        finding = super().compare(left, right, budget)
        self.found_by = self.source if self.lower > before else self.found_by
        if finding.proved and finding.word is None:
            self.note_equivalent(right)
        elif finding.proved and finding.word and right in self.program_class:
            size = int(size_or_inf(right))
            if finding.word.length > self.lower_at(size):
                self._latest[size] = finding.word.length, right
        return finding

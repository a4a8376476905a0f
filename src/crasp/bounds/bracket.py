"""A *bracket*: a lower end that some pair of programs attains, and an upper end that is proved."""

from dataclasses import dataclass

from crasp.bounds.latest_disagreement import LatestDisagreement
from crasp.bounds.upper import NoFormula, upper_end
from crasp.logic.program import Program

TOO_LARGE = "the class is too large to go through in the time limit"


@dataclass
class Bracket:
    """Every program up to size `covered` was checked, and `reason` says why the larger ones were not."""

    record: LatestDisagreement
    upper: int | None = None
    no_formula: str | None = None
    covered: int = 0
    reason: str | None = None
    is_enumerated: bool = False
    is_cut_short: bool = False

    @classmethod
    def open(cls, record: LatestDisagreement, target: Program | None) -> "Bracket":
        try:
            return cls(record, upper_end(record.program_class, record.tokens, target))
        except NoFormula as why:
            return cls(record, no_formula=str(why))

    def cover(self, size: int) -> None:
        """Notes that the record has settled every pair up to this size."""
        record = self.record
        if record.undecided:
            self.reason = record.undecided_reason
            return
        if record.ceiling == record.lower:
            self.covered = size
        if size == record.program_class.size:
            self.is_enumerated = True
            self.upper = record.ceiling if self.upper is None else min(self.upper, record.ceiling)
            if self.covered < size:
                self.reason = "some programs may disagree later, but none of them was proved to"

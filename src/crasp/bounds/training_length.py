"""The training length of a target: impostors raise the lower end, and enumeration closes the bracket."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from crasp.bounds.impostors import search_impostors
from crasp.bounds.latest_disagreement import LatestDisagreement
from crasp.bounds.upper import NoFormula, upper_end
from crasp.budget import Budget, OutOfBudget, Progress
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.kernel import Ints
from crasp.enumeration.labels import LabelFilter, LabelledPrefixes, at_every_prefix
from crasp.enumeration.listing import MAX_ENUMERATED_SIZE, Enumeration, Listed
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import as_formula
from crasp.logic.program import Program
from crasp.logic.random_words import skewed_words
from crasp.machine.evaluate import verdicts
from crasp.machine.lowering import lower

# Guessing, and listing a class that cannot be finished, close no bracket, so they must be brief.
_GUESSING_SECONDS, _GUESSING_SHARE, _HOPELESS_SHARE = 2.0, 1 / 30, 1 / 20
# Up to here the listing takes no noticeable time.
_ALWAYS_CHECKED_SIZE = 7
# No size that the enumeration reaches has room for such a constant.
_PAST_SMALL_IMPOSTORS = 1 << 14
# Random words rule out most programs for less than a witness costs.
_OPENING_LENGTHS = (2, 3, 3, 5, 5, 10, 100, 100, 1000, 1000)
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
            left, right = (str(side).replace("\n", "; ") for side in record.undecided[0])
            self.reason = f"it stayed undecided whether  {right}  ever disagrees with  {left}"
            return
        if record.ceiling == record.lower:
            self.covered = size
        if size == record.program_class.size:
            self.is_enumerated = True
            self.upper = record.ceiling if self.upper is None else min(self.upper, record.ceiling)
            if self.covered < size:
                self.reason = "some programs may disagree later, but none of them was proved to"


class TrainingLength:
    """Once the class is covered, `words` and their prefixes rule out every rival, if `is_spelled`."""

    def __init__(
        self,
        target: Program,
        program_class: ProgramClass,
        tokens: Tokens,
        budget: Budget,
        progress: Progress | None,
    ) -> None:
        self.target, self.budget, self.progress = target, budget, progress
        self.record = LatestDisagreement(program_class, tokens)
        self.bracket = Bracket.open(self.record, target)
        self.words: list[LabelledPrefixes] = []
        self.is_spelled = True
        self._machine = lower(target, tokens)
        self._labels = LabelFilter()
        self._random = np.random.default_rng(0)

    def guess(self) -> None:
        # One of the constants is wrong on the first token, so even a huge target gets an impostor.
        first_verdict = bool(verdicts(self._machine, np.zeros((1, 1), np.int64))[0, 0])
        self.record.compare(self.target.output, as_formula(not first_verdict), self.budget)
        seconds = max(_GUESSING_SECONDS, self.budget.timeout * _GUESSING_SHARE)
        budget = self.budget.share(min(seconds, self.budget.seconds_left / 2))
        search_impostors(self.target.output, self.record, budget, self.progress)

    def enumerate(self) -> None:
        """Checks every program, smallest first. With no hope of finishing, it goes on for a short while."""
        bracket, record = self.bracket, self.record
        is_hopeless = (record.program_class.size or 0) > MAX_ENUMERATED_SIZE
        budget = self._a_while() if is_hopeless else self.budget
        for length in _OPENING_LENGTHS if record.witness else ():
            self._learn(self._random_word(min(length, record.lower)))
        if (codes := record.spelled(record.witness)) is not None and not is_hopeless:
            self._learn(codes)
        try:
            enumeration = Enumeration(record.program_class, record.tokens, budget, self.progress)
            for size in range(1, enumeration.last_size + 1):
                with closing(enumeration.of_size(size, self._labels.fitting)) as batches:
                    for batch in batches:
                        self._settle(batch, budget)
                bracket.cover(size)
                if record.undecided or size == record.program_class.size:
                    return
                if not (is_hopeless or enumeration.can_reach(size, enumeration.last_size)):
                    # The impostors of smaller classes are in this one too.
                    is_hopeless = True
                    budget = enumeration.budget = self._a_while()
                if is_hopeless and not self._may_gain(enumeration, size):
                    break
            bracket.reason = TOO_LARGE
        except OutOfBudget as stop:
            bracket.reason, bracket.is_cut_short = TOO_LARGE if is_hopeless else str(stop), not is_hopeless

    def _a_while(self) -> Budget:
        return self.budget.share(self.budget.timeout * _HOPELESS_SHARE)

    def _may_gain(self, enumeration: Enumeration, size: int) -> bool:
        """Whether the next size is within reach, and programs within reach could still set a record."""
        is_early = size < _ALWAYS_CHECKED_SIZE
        return (is_early or self.record.lower < _PAST_SMALL_IMPOSTORS) and enumeration.can_reach(
            size, size + 1
        )

    def _settle(self, batch: Listed, budget: Budget) -> None:
        """Compares the target with each program that no witness so far rules out.

        A program that errs on a prefix of a witness disagrees no later than the one that gave that witness.
        """
        values = batch.values
        places = self._labels.fitting(batch.behaviours, values)
        while len(places):
            # Neighbours differ by one in a constant, so the middle one rules out half of them.
            middle = len(places) // 2
            finding = self.record.settle(self.target.output, batch.formula(places[middle]), budget)
            places = np.delete(places, middle)
            if (codes := self.record.spelled(finding.word)) is not None:
                places = places[LabelFilter([self._learn(codes)]).fitting(batch.behaviours, values[places])]
            elif finding.word:
                self.is_spelled = False

    def _random_word(self, length: int) -> Ints:
        return (
            skewed_words(len(self.record.tokens), length, 1, self._random, powers=0).ravel().astype(np.int64)
        )

    def _learn(self, codes: Ints) -> LabelledPrefixes:
        """Labels the word's prefixes. Words up to the record's length are free, so it gets a random tail."""
        tail = min(self.record.lower - len(codes), 2 * len(codes))
        codes = np.concatenate([codes, self._random_word(max(0, tail))])
        labelled = at_every_prefix(codes, verdicts(self._machine, codes[None])[0])
        self.words.append(labelled)
        self._labels.extend([labelled])
        return labelled

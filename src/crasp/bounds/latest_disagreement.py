"""The *record*: of all pairs of programs compared so far, the one whose first disagreement comes latest."""

from dataclasses import dataclass, field

import numpy as np

from crasp.budget import Budget
from crasp.decide.finding import Finding
from crasp.decide.questions import find_difference
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.kernel import Ints
from crasp.logic.alphabet import Tokens, closed_alphabet
from crasp.logic.formula import Formula
from crasp.logic.measures import measure, within
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.syntax.codes import Coding

# Longer witnesses are not spelled out to rule out other programs, nor written to a teaching set.
MAX_SPELLED_WITNESS = 1_000_000


@dataclass
class LatestDisagreement:
    """`witness` is a shortest word on which `pair` disagrees, and `verdicts` is what each says of it.

    With `subset`, only words that the first accepts count as disagreement.
    """

    program_class: ProgramClass
    tokens: Tokens
    subset: bool = False
    pair: tuple[Program, Program] | None = None
    witness: Word | None = None
    verdicts: tuple[bool, ...] = ()
    # No pair that `settle` decided first disagrees later than this.
    _latest_settled: int = 0
    undecided: list[tuple[Formula, Formula]] = field(default_factory=list)

    @property
    def lower(self) -> int:
        return self.witness.length if self.witness else 0

    @property
    def ceiling(self) -> int:
        return max(self.lower, self._latest_settled)

    @property
    def undecided_reason(self) -> str:
        left, right = (str(side).replace("\n", "; ") for side in self.undecided[0])
        return f"it stayed undecided whether  {right}  ever disagrees with  {left}"

    @property
    def accepting_first(self) -> tuple[Program, Program] | None:
        """The pair, with the program that accepts the witness first."""
        return self.pair and (self.pair if self.verdicts[0] else (self.pair[1], self.pair[0]))

    def compare(self, left: Formula, right: Formula, budget: Budget, *, in_class: int = 1) -> Finding:
        """Keeps the pair if it sets a record, and its last `in_class` programs are in the class."""
        finding = find_difference(*self._programs(left, right), self.tokens, budget, subset=self.subset)
        is_later = finding.proved and finding.word and finding.word.length > self.lower
        if is_later and all(side in self.program_class for side in (left, right)[-in_class:]):
            self.keep(left, right, finding)
        return finding

    def keep(self, left: Formula, right: Formula, finding: Finding) -> None:
        self.pair, self.witness, self.verdicts = self._programs(left, right), finding.word, finding.verdicts

    def _programs(self, left: Formula, right: Formula) -> tuple[Program, Program]:
        alphabet = closed_alphabet(self.tokens)
        return Program(left, alphabet=alphabet), Program(right, alphabet=alphabet)

    def settle(self, left: Formula, right: Formula, budget: Budget, *, in_class: int = 1) -> Finding:
        """`compare` for a pair that the upper end must account for."""
        sides = measure(left), measure(right)
        is_decidable = all(within(side.fragment, "plus") for side in sides) or all(
            side.depth <= 1 for side in sides
        )
        # A pair that may never be decided gets a share, and once the answer is inexact anyway a small one.
        share = 1 if is_decidable else 1 / 500 if self.undecided else 1 / 10
        finding = self.compare(left, right, budget.share(budget.timeout * share), in_class=in_class)
        if finding.word:
            self._latest_settled = max(self._latest_settled, finding.word.length)
        elif not finding.proved:
            budget.check()
            self.undecided.append((left, right))
        return finding

    def spelled(self, word: Word | None) -> Ints | None:
        """The word's token codes, if it is short enough."""
        if word is None or word.length > MAX_SPELLED_WITNESS:
            return None
        runs = Coding(self.tokens).runs(word.runs)
        return np.concatenate([np.tile(block, repeats) for block, repeats in runs], dtype=np.int64)

"""Whether one given training set rules out every rival."""

from contextlib import closing, suppress
from itertools import chain

import numpy as np

from crasp.bounds.bracket import TOO_LARGE
from crasp.bounds.guesses import guess_impostors
from crasp.bounds.neighbours import try_neighbours
from crasp.bounds.rivals import Rivals
from crasp.budget import Budget, OutOfBudget, Progress
from crasp.data.dataset import JointData, abridged
from crasp.decide.finding import Finding
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.labels import LabelFilter
from crasp.enumeration.listing import Enumeration
from crasp.errors import InputError, LimitError
from crasp.learner.evidence.labelled_tape import UNLABELLED, LabelledTape
from crasp.learner.learning import fitting_formula
from crasp.logic.alphabet import Tokens
from crasp.logic.desugar import without_conditionals
from crasp.logic.formula import Formula
from crasp.logic.program import Program
from crasp.machine.evaluate import Evaluator
from crasp.machine.lowering import lower

# Guesses are tried on so many rows first, which rules out most of them.
_FIRST_ROWS = 32
_JUST_OUTSIDE = "a program just outside the class fits the data, and may hide one inside"


def tokens_with(data: JointData, tokens: Tokens) -> Tokens:
    """The tokens of the question. Further ones in the data take the place of an open alphabet's stand-in."""
    further = [token for token in data.tokens() if token not in tokens[:-1]]
    return (*tokens[:-1], *further) if tokens[-1] is None and further else tokens


class _Refuted(Exception):
    """Ends whichever search is running: one impostor is the whole answer."""


class FittingRivals(Rivals):
    """The search for a rival that fits the data. Rows without verdicts take the target's on every prefix.

    If `is_refuted` after `run`, `pair` holds the impostor and `witness` the word to add. No program up to
    size `covered` is one, and `reason` says why the larger ones were not checked, if there are any.
    """

    def __init__(self, target: Formula, program_class: ProgramClass, tokens: Tokens, data: JointData) -> None:
        super().__init__(target, program_class, tokens)
        self.covered, self.is_refuted, self.is_shortest = 0, False, False
        self.reason: str | None = None
        self.rows, self.unlabelled_rows = len(data.rows), sum(not row.labels for row in data.rows)
        # The stand-in, if there is one, has been given a name and stands last.
        code_of = {None: len(tokens) - 1} | {token: code for code, token in enumerate(tokens)}
        codes = np.array([code_of[token] for row in data.rows for token in row.word], np.int64)
        lengths = [len(row.word) for row in data.rows]
        truths = Evaluator(lower(Program(target), tokens)).bulk.ragged(codes, lengths, every=True)
        starts = np.cumsum(lengths[:-1], dtype=int)
        self._rows = list(zip(np.split(codes, starts), np.split(truths.astype(np.int8), starts), strict=True))
        for number, (row, (_, labels)) in enumerate(zip(data.rows, self._rows, strict=True)):
            first = len(row.word) - len(row.labels)
            if len(wrong := np.flatnonzero(labels[first:] != row.labels)):
                word = abridged(row.word[: first + wrong[0] + 1])
                does = "accepts" if row.labels[wrong[0]] else "rejects"
                raise InputError(
                    f"the target does not fit the data: {data.place(number)} {does} {word}\n"
                    "hint: crasp run INPUT --check FILE lists every wrong label"
                )
            if row.labels:
                labels[:first] = UNLABELLED
        self._tapes = LabelledTape(tokens, self._rows[:_FIRST_ROWS]), LabelledTape(tokens, self._rows)

    def admits(self, formula: Formula) -> bool:
        if not super().admits(formula):
            return False
        return not any(tape.mistakes_of(without_conditionals(formula)) for tape in self._tapes)

    def compare(self, left: Formula, right: Formula, budget: Budget, *, in_class: int = 1) -> Finding:
        """Any word on which a fitting rival is wrong will do, whether or not it is proved shortest."""
        finding = super().compare(left, right, budget)
        if finding.word and self.admits(right):
            self.keep(left, right, finding)
            self.is_refuted, self.is_shortest, self.found_by = True, finding.proved, self.source
            raise _Refuted
        return finding

    def run(self, budget: Budget, progress: Progress | None) -> None:
        """Quick searches come first. The enumeration then has the time that it needs, or a third of it."""
        size = self.program_class.size
        assert size is not None
        with suppress(_Refuted):
            guess_impostors(self, size, budget.share(budget.timeout / 10), progress)
            self._enumerate(size, budget, progress)
            if self.reason:
                self._ask_learner(budget.share(budget.seconds_left / 2))
                try_neighbours(self, [size], budget, progress)

    def _enumerate(self, last: int, budget: Budget, progress: Progress | None) -> None:
        self.source, self.reason = "enumeration", TOO_LARGE
        spare, can_finish = budget.share(budget.timeout / 3), True
        try:
            rows = budget.paced(sorted(self._rows, key=lambda row: len(row[0])))
            words = [(codes, (marks[:, None] == [1, 0]).astype(np.int64)) for codes, marks in rows]
            labels = LabelFilter(words)
            enumeration = Enumeration(self.program_class, self.tokens, budget, progress)
            for size in range(1, enumeration.last_size + 1):
                can_finish = enumeration.seconds_to(size - 1, last) <= budget.seconds_left
                enumeration.budget = budget if can_finish else spare
                with closing(enumeration.of_size(size, labels.fitting, words)) as batches:
                    for formula in chain.from_iterable(batch.formulas() for batch in batches):
                        # A rival gets here only from past the limit on precision.
                        if self.settle(self.target, formula, enumeration.budget).word:
                            self.reason = _JUST_OUTSIDE
                if self.undecided:
                    self.reason = self.undecided_reason
                if self.reason != TOO_LARGE:
                    return
                self.covered = size
            self.reason = None if self.covered == last else TOO_LARGE
        except OutOfBudget as stop:
            self.reason = str(stop) if can_finish else TOO_LARGE

    def _ask_learner(self, budget: Budget) -> None:
        self.source = "learner"
        with suppress(OutOfBudget, LimitError):
            formula = fitting_formula(self._tapes[-1], self.program_class, budget)
            if formula is not None:
                self.compare(self.target, formula, budget)

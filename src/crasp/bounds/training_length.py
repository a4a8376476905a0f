"""The training length of a target: impostors raise the lower end, and enumeration closes the bracket."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crasp.bounds.bracket import TOO_LARGE, Bracket
from crasp.bounds.exhaustion import Exhaustion
from crasp.bounds.guesses import guess_impostors
from crasp.bounds.rivals import Rivals
from crasp.bounds.teaching import Teaching, all_words
from crasp.bounds.upper import NoFormula, narrowed, upper_end
from crasp.budget import Budget, OutOfBudget, Progress
from crasp.enumeration.classes import ProgramClass, size_or_inf
from crasp.logic.alphabet import Tokens, closed_alphabet
from crasp.logic.formula import as_formula
from crasp.logic.program import Program
from crasp.machine.evaluate import Evaluator, verdicts
from crasp.machine.lowering import lower

# `by_size` has no more rows. Past that it leaves out the largest sizes but the class's own.
MAX_SIZE_ROWS = 100

# The first guesses delay an answer that may be exact, so they are brief.
_GUESSING_SECONDS, _BRIEF_SHARE = 2.0, 1 / 30
# Up to this size the enumeration usually ends sooner than the guesses, so they come only if it does not.
_LARGEST_UNGUESSED = 14
# A class that cannot be finished still gives exact rows, but must leave the other searches most of the time.
_UNFINISHABLE_SHARE = 1 / 3
# A size that is begun gives nothing unless it ends, so it may take this much of the time that is left. So may
# the sizes up to the least, whose row matters most.
_BEGUN_SHARE = 3 / 4


class SizeBracket(NamedTuple):
    """The training length against the rivals up to `size`. `impostor` attains `lower`."""

    size: int
    lower: int
    upper: int | None
    impostor: Program | None


class TrainingLength:
    """The search for one target and one class. `run` fills in `bracket` and `rivals`."""

    def __init__(
        self,
        target: Program,
        program_class: ProgramClass,
        tokens: Tokens,
        budget: Budget,
        progress: Progress | None,
    ) -> None:
        assert program_class.size is not None
        self.target, self.size, self.budget, self.progress = target, program_class.size, budget, progress
        self.rivals = Rivals(target.output, program_class, tokens)
        self.bracket = Bracket.open(self.rivals, target)
        self.exhaustion: Exhaustion | None = None
        self._has_asked_for_least = False

    @property
    def is_exact(self) -> bool:
        return self.rivals.lower == self.bracket.upper

    def run(self, *, for_teaching: bool = False) -> None:
        # One of the constants is wrong on the first token, so even a huge target gets an impostor.
        rivals, budget = self.rivals, self.budget
        is_accepted = verdicts(lower(self.target, rivals.tokens), np.zeros((1, 1), np.int64))[0, 0]
        rivals.compare(rivals.target, as_formula(not is_accepted), budget)
        guessing = min(max(_GUESSING_SECONDS, budget.timeout * _BRIEF_SHARE), budget.seconds_left / 2)
        if self.size > _LARGEST_UNGUESSED:
            guess_impostors(rivals, self.size, budget.share(guessing), self.progress)
        else:
            budget = budget.share(budget.seconds_left - min(guessing, budget.timeout / 10))
        # Once the answer is exact, all that is left to gain is rows for smaller sizes.
        self._enumerate(
            self._part(_BRIEF_SHARE) if self.is_exact and not for_teaching else budget, for_teaching
        )
        if not self.bracket.is_enumerated:
            with suppress(OutOfBudget):
                self._raise_lower_ends(self._part(_BRIEF_SHARE) if self.is_exact else self.budget)
            self.bracket.upper = _least(self.bracket.upper, self._by_formula(self.size))

    def teaching_set(self) -> tuple[tuple[Tokens, bool], ...] | None:
        """Labelled words that rule out every rival, shortest first. None if no words are known to."""
        tokens = self.rivals.tokens
        if isinstance(self.exhaustion, Teaching) and self.bracket.is_enumerated:
            self.exhaustion.enumeration.budget = self.budget
            lessons = self.exhaustion.lessons()
        elif self.is_exact and self.rivals.lower:
            lessons = all_words(len(tokens), self.rivals.lower)
        else:
            return None
        words = sorted(lessons, key=lambda word: (len(word), word))
        bulk = Evaluator(lower(self.target, tokens)).bulk
        labels = bulk.ragged(np.concatenate(words), list(map(len, words))).astype(bool).tolist()
        return tuple(zip((tuple(map(tokens.__getitem__, word)) for word in words), labels, strict=True))

    @property
    def least_size(self) -> int | None:
        """The least size found for the target's language, in the class but for its limit on size."""
        return None if self.rivals.smallest is None else int(size_or_inf(self.rivals.smallest))

    @property
    def is_least_proved(self) -> bool:
        if self.least_size is None or self.exhaustion is None:
            return self.least_size == 1
        # A smaller twin is outside the limit on precision, but may stand for a program that is inside.
        return self.least_size <= min(self.exhaustion.size + 1, self.exhaustion.twin_size or self.least_size)

    def by_size(self) -> tuple[SizeBracket, ...]:
        rivals, rows, upper = self.rivals, [], self.bracket.upper
        ceilings = self.exhaustion.ceilings if self.exhaustion else {}
        # What bounds a class bounds its smaller sizes too.
        for size in reversed(self._row_sizes()):
            upper = _least(upper, ceilings.get(size) or self._by_formula(size))
            length, impostor = rivals.at(size)
            program = None if impostor is None else Program(impostor, alphabet=closed_alphabet(rivals.tokens))
            rows.append(SizeBracket(size, length, upper, program))
        return tuple(reversed(rows))

    def _row_sizes(self) -> list[int]:
        if self.least_size is None or self.least_size > self.size:
            return []
        return [*range(self.least_size, self.size)[: MAX_SIZE_ROWS - 1], self.size]

    def _by_formula(self, size: int) -> int | None:
        """The upper end for the smallest program of the target, and with what the enumeration ruled out."""
        rivals, exhaustion, length = self.rivals, self.exhaustion, 0
        program_class = replace(rivals.program_class, size=size)
        if exhaustion and program_class.fragment == "plus":
            ruled_out = min(exhaustion.size, (exhaustion.twin_size or size + 1) - 1)
            if length := exhaustion.ceilings.get(ruled_out, 0):
                program_class = narrowed(program_class, ruled_out, length)
        target = self.target if rivals.smallest is None else Program(rivals.smallest)
        with suppress(NoFormula):
            return max(length, upper_end(program_class, rivals.tokens, target))
        return None

    def _part(self, share: float) -> Budget:
        return self.budget.share(self.budget.timeout * share)

    def _enumerate(self, budget: Budget, for_teaching: bool) -> None:
        """Checks every program, smallest first, for as long as that is worth the time."""
        bracket, can_finish = self.bracket, True
        spare = budget.share(self.budget.timeout * _UNFINISHABLE_SHARE)
        try:
            exhaustion = (Teaching if for_teaching else Exhaustion)(self.rivals, budget, self.progress)
            self.exhaustion, enumeration = exhaustion, exhaustion.enumeration
            for size in range(1, enumeration.last_size + 1):
                can_finish = enumeration.seconds_to(size - 1, self.size) <= budget.seconds_left
                enumeration.budget = budget
                if not can_finish:
                    self._learn_least_size(budget)
                    least, most = self.least_size or 0, budget.seconds_left * _BEGUN_SHARE
                    is_first_row_near = (
                        size <= least <= self.size and enumeration.seconds_to(size - 1, least) <= most
                    )
                    if not is_first_row_near and enumeration.seconds_to(size - 1, size) >= spare.seconds_left:
                        break
                    enumeration.budget = budget.share(most)
                exhaustion.extend()
                bracket.cover(size)
                if self.rivals.undecided or bracket.is_enumerated:
                    return
            bracket.reason = TOO_LARGE
        except OutOfBudget as stop:
            bracket.reason = str(stop) if can_finish else TOO_LARGE
            bracket.is_cut_short = can_finish and not self.is_exact

    def _learn_least_size(self, budget: Budget) -> None:
        if not (self.is_least_proved or self._has_asked_for_least):
            from crasp.bounds.learned import ask_for_smaller

            self._has_asked_for_least = True
            ask_for_smaller(self.rivals, budget.share(budget.seconds_left / 8), self.progress)

    def _raise_lower_ends(self, budget: Budget) -> None:
        """Looks for a smaller program of the target, and for impostors of the sizes that were not settled.

        Each search may take a part of the time that is left, and most end much sooner.
        """
        from crasp.bounds.learned import ask_for_impostors
        from crasp.bounds.neighbours import try_neighbours

        def part(shares: float) -> Budget:
            budget.check()
            return budget.share(budget.seconds_left / shares)

        def open_sizes() -> list[int]:
            settled = self.exhaustion.size if self.exhaustion else 0
            return [size for size in self._row_sizes() or [self.size] if size > settled]

        rivals = self.rivals
        self._learn_least_size(budget)
        sizes, guessing = open_sizes(), part(3)
        for place, size in enumerate(sizes):
            share = guessing.share(guessing.seconds_left / (len(sizes) - place))
            guess_impostors(rivals, size, share, self.progress)
        try_neighbours(rivals, sizes, part(5), self.progress)
        # The least size and the class's are the two that people quote. On them the learner has the last word:
        # it is asked again whenever a lower end has risen, or the least size has fallen.
        asked: set[tuple[int, int]] = set()
        while True:
            sizes = open_sizes()
            ends = {size for size in sizes[:1] + sizes[-1:] if (size, rivals.lower_at(size)) not in asked}
            if not ends:
                return
            size = min(ends)
            before = rivals.lower_at(size)
            ask_for_impostors(rivals, size, part(len(ends) + 0.1), self.progress)
            asked.add((size, rivals.lower_at(size)))
            if rivals.lower_at(size) > before:
                guess_impostors(rivals, size, part(4), self.progress)


def _least(*ends: int | None) -> int | None:
    return min((end for end in ends if end is not None), default=None)

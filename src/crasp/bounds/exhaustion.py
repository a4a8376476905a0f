"""Comparing a target with every program of a class, one size after another.

Most programs are never compared. One that errs on a word no longer than the record of its size cannot beat
that record, so such words, labelled by the target, filter the enumeration.
"""

from contextlib import closing
from functools import partial

import numpy as np

from crasp.bounds.rivals import Rivals
from crasp.budget import Budget, Progress
from crasp.enumeration.behaviours import Behaviours
from crasp.enumeration.kernel import Ints
from crasp.enumeration.labels import LabelFilter, LabelledPrefixes, at_every_prefix
from crasp.enumeration.listing import Enumeration, Listed
from crasp.enumeration.opaque import OPAQUE
from crasp.logic.program import Program
from crasp.logic.random_words import skewed_words
from crasp.machine.evaluate import verdicts
from crasp.machine.lowering import lower

# Random words of these lengths rule out most programs for less than a witness costs.
_RANDOM_LENGTHS = (2, 3, 3, 5, 5, 10, 100, 100, 1000, 1000)
# A screen has room for about ten short words, and is the better for a wide choice.
_SCREEN_WORDS, _SCREEN_WORD_LENGTH = 64, 10
# A screen's words all go into a teaching set. Below this many trees, listing every one gives a smaller set.
_TREES_WORTH_TEACHING_A_SCREEN = 1_000_000


class Exhaustion:
    """No rival up to size s first disagrees later than `ceilings[s]`.

    `twin` is the value of a listed program that is equivalent to the target, and the first was of size
    `twin_size`. With `for_teaching`, `listed` gathers the values of all programs that no screen ruled out.
    Each of them is then equivalent, or errs on a prefix of `words` (if `is_spelled`), or is an automaton
    other than the twin.
    """

    def __init__(
        self, rivals: Rivals, budget: Budget, progress: Progress | None, *, for_teaching: bool = False
    ) -> None:
        self.rivals, self._for_teaching = rivals, for_teaching
        self.enumeration = Enumeration(rivals.program_class, rivals.tokens, budget, progress)
        self.ceilings: dict[int, int] = {}
        self.twin: int | None = None
        self.twin_size: int | None = None
        self.listed: list[Ints] = []
        self.is_spelled = True
        self._machine = lower(Program(rivals.target), rivals.tokens)
        self._labels = LabelFilter()
        self.words = self._labels.words
        self._random = np.random.default_rng(0)
        self._drawn_up_to = self._lower = 0
        self._offered = np.empty((0, 0), np.int64), np.empty((0, 0), bool)
        self._equivalent: tuple[Listed, int] | None = None

    @property
    def size(self) -> int:
        """The largest size that is settled."""
        return len(self.ceilings)

    @property
    def regular_twin(self) -> int | None:
        """The twin, if it is an automaton: the store then compares it with other automata itself."""
        return self.twin if self.twin is not None and self.twin < OPAQUE else None

    def extend(self) -> None:
        """Settles the next size, unless a rival stays undecided."""
        size, enumeration = self.size + 1, self.enumeration
        self.rivals.source = "enumeration"
        self._draw_words(size)
        is_screened = not self._for_teaching or enumeration.trees[size - 1] >= _TREES_WORTH_TEACHING_A_SCREEN
        words = [] if not is_screened else self._screen_words() if enumeration.descends(size) else self.words
        listing = enumeration.of_size(size, partial(self._keep, size), words, one_store=self._for_teaching)
        with closing(listing) as batches:
            for batch in batches:
                self._settle(batch, size)
        if self._equivalent:
            self.twin, self._equivalent = enumeration.value_of(*self._equivalent), None
        if not self.rivals.undecided:
            self.ceilings[size] = self.rivals.ceiling_at(size)

    def _keep(self, size: int, behaviours: Behaviours, values: Ints) -> Ints:
        """The places of the programs that must be compared. It runs on the enumeration's threads."""
        if self._for_teaching:
            self.listed.append(np.unique(values))
        places = np.flatnonzero(values != self.twin)
        latest = places[:0]
        # Under a limit on precision the latest may be outside the class, and hide one that is inside.
        if self.regular_twin is not None and self.rivals.program_class.precision is None:
            automata, places = places[values[places] < OPAQUE], places[values[places] >= OPAQUE]
            lengths = behaviours.first_differences(values[automata], self.regular_twin)
            latest = automata[[lengths.argmax()]] if lengths.max(initial=0) > self._lower else latest
        places = places[self._labels.fitting(behaviours, values[places])]
        # Only the sizes of a descent have equivalents enough to repay compiling this.
        if self.twin is not None and self.enumeration.screens:
            places = places[~behaviours.provably_equal(values[places], self.twin)]
        return np.union1d(places, latest)

    def _settle(self, batch: Listed, size: int) -> None:
        """Compares the target with each program that no witness so far rules out."""
        rivals, values = self.rivals, batch.values
        places = self._labels.fitting(batch.behaviours, values)
        while len(places):
            # Neighbours differ by one in a constant, so the middle one rules out half of them.
            middle = len(places) // 2
            place, places = places[middle], np.delete(places, middle)
            finding = rivals.settle(rivals.target, batch.formula(place), self.enumeration.budget)
            if (codes := rivals.spelled(finding.word)) is not None:
                labels = LabelFilter([self._label(codes, size)])
                places = places[labels.fitting(batch.behaviours, values[places])]
            elif finding.word:
                self.is_spelled = False
            elif finding.proved:
                is_better = self.regular_twin is None and values[place] < OPAQUE
                if is_better or self.twin_size is None:
                    self._equivalent, self.twin_size = (batch, place), self.twin_size or size

    def _draw_words(self, size: int) -> None:
        """Labels random words of the lengths that the record has newly come to allow."""
        self._lower = self.rivals.lower_at(size)
        lengths = [min(length, self._lower) for length in _RANDOM_LENGTHS]
        for length in (length for length in lengths if length > self._drawn_up_to):
            self._label(self._random_word(length), size)
        self._drawn_up_to = self._lower

    def _screen_words(self) -> list[LabelledPrefixes]:
        """The latest witnesses, and short random words for a screen to choose from."""
        if not (length := min(self._lower, _SCREEN_WORD_LENGTH)):
            return self.words
        if length > self._offered[0].shape[1]:
            codes = skewed_words(len(self.rivals.tokens), length, _SCREEN_WORDS, self._random).astype(
                np.int64
            )
            self._offered = codes, verdicts(self._machine, codes)
        return [*self.words[: -_SCREEN_WORDS // 2 : -1], *map(at_every_prefix, *self._offered)]

    def _random_word(self, length: int) -> Ints:
        return skewed_words(len(self.rivals.tokens), length, 1, self._random).ravel().astype(np.int64)

    def _label(self, codes: Ints, size: int) -> LabelledPrefixes:
        """Labels the word's prefixes. Words up to the record's length are free, so it gets a random tail."""
        self._lower = self.rivals.lower_at(size)
        tail = min(self._lower - len(codes), 2 * len(codes))
        codes = np.concatenate([codes, self._random_word(max(0, tail))])
        labelled = at_every_prefix(codes, verdicts(self._machine, codes[None])[0])
        self._labels.extend([labelled])
        return labelled

"""Comparing a target with every program of a class, one size after another.

Most programs are never compared. One that errs on a word no longer than the record of its size cannot beat
that record, so such words, labelled by the target, filter the enumeration.
"""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from crasp.bounds.rivals import Rivals
from crasp.budget import Budget, Progress
from crasp.enumeration.behaviours import Behaviours
from crasp.enumeration.kernel import Ints
from crasp.enumeration.labels import LabelFilter, LabelledPrefixes, at_every_prefix
from crasp.enumeration.listing import Enumeration, Listed
from crasp.enumeration.opaque import OPAQUE
from crasp.logic.measures import within
from crasp.logic.program import Program
from crasp.logic.random_words import skewed_words
from crasp.machine.evaluate import verdicts
from crasp.machine.lowering import lower

# A screen has room for about ten short words, and is the better for a wide choice.
_SCREEN_WORDS, _SCREEN_WORD_LENGTH = 64, 10


class Exhaustion:
    """No rival up to size s first disagrees later than `ceilings[s]`.

    `twin` is the value of a listed program that is equivalent to the target, and the first was of size
    `twin_size`. Each rival that was compared errs on one of the `labels`, if `is_spelled`.
    """

    def __init__(self, rivals: Rivals, budget: Budget, progress: Progress | None) -> None:
        self.rivals = rivals
        self.enumeration = Enumeration(rivals.program_class, rivals.tokens, budget, progress)
        self.ceilings: dict[int, int] = {}
        self.twin: int | None = None
        self.twin_size: int | None = None
        self.labels, self.is_spelled = LabelFilter(), True
        self._machine = lower(Program(rivals.target), rivals.tokens)
        self._random = np.random.default_rng(0)
        self._lower = 0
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
        size, self.rivals.source = self.size + 1, "enumeration"
        self._lower = self.rivals.lower_at(size)
        with closing(self._suspects(size)) as batches:
            for batch in batches:
                self._settle(batch)
        if self._equivalent:
            self.twin, self._equivalent = self.enumeration.value_of(*self._equivalent), None
        if not self.rivals.undecided:
            self.ceilings[size] = self.rivals.ceiling_at(size)

    def _suspects(self, size: int) -> Generator[Listed, None, None]:
        """The programs of this size that may beat the record, or be the first twin."""
        enumeration, least_height = self.enumeration, 0
        if not enumeration.descends(size):
            return enumeration.of_size(size, self._keep)
        if self.regular_twin is not None and within(self.rivals.program_class.fragment, "plus"):
            # Every token but the last of a shortest witness moves one of the two automata on.
            least_height = self._lower - int(enumeration.behaviours.paths(np.array([self.twin]))[1][0])
        return enumeration.of_size(size, self._keep, self._screen_words(), least_height=least_height)

    def _keep(self, behaviours: Behaviours, values: Ints) -> Ints:
        """The places of the programs that must be compared. It runs on the enumeration's threads."""
        places = np.flatnonzero(values != self.twin)
        latest = places[:0]
        # Under a limit on precision the latest may be outside the class, and hide one that is inside.
        if self.regular_twin is not None and self.rivals.program_class.precision is None:
            automata, places = places[values[places] < OPAQUE], places[values[places] >= OPAQUE]
            lengths = behaviours.first_differences(values[automata], self.regular_twin)
            latest = automata[[lengths.argmax()]] if lengths.max(initial=0) > self._lower else latest
        return np.union1d(places[self._unsettled(self.labels, behaviours, values[places])], latest)

    def _unsettled(self, labels: LabelFilter, behaviours: Behaviours, values: Ints) -> Ints:
        """The places of the values that fit the labels, and are not quickly proved equivalent."""
        places = np.flatnonzero(values != self.twin)
        # Only the sizes of a descent have equivalents enough to repay compiling the proof.
        if self.twin is not None and self.enumeration.screens:
            # An equivalent would read all the labels, which costs more than its proof.
            places = places[labels.fitting(behaviours, values[places], quick=True)]
            places = places[~behaviours.provably_equal(values[places], self.twin)]
        return places[labels.fitting(behaviours, values[places])]

    def _settle(self, batch: Listed) -> None:
        """Compares the target with each program that no witness so far rules out."""
        rivals, values = self.rivals, batch.values
        places = self.labels.fitting(batch.behaviours, values)
        while len(places):
            # Neighbours differ by one in a constant, so the middle one rules out half of them.
            middle = len(places) // 2
            place, places = places[middle], np.delete(places, middle)
            finding = rivals.settle(rivals.target, batch.formula(place), self.enumeration.budget)
            if (codes := rivals.spelled(finding.word)) is not None:
                self._lower = rivals.lower_at(self.size + 1)
                self.labels.extend(witness := self._labelled(codes[None]))
                places = places[LabelFilter(witness).fitting(batch.behaviours, values[places])]
            elif finding.word:
                self.is_spelled = False
            elif finding.proved:
                is_better = self.regular_twin is None and values[place] < OPAQUE
                if is_better or self.twin_size is None:
                    self._equivalent, self.twin_size = (batch, place), self.twin_size or self.size + 1

    def _screen_words(self) -> list[LabelledPrefixes]:
        """The latest witnesses, and short random words for a screen to choose from."""
        length = min(self._lower, _SCREEN_WORD_LENGTH)
        return [*self.labels.words[: -_SCREEN_WORDS // 2 : -1], *self._random_words(_SCREEN_WORDS, length)]

    def _random_words(self, number: int, length: int) -> list[LabelledPrefixes]:
        codes = skewed_words(len(self.rivals.tokens), length, number, self._random)
        return self._labelled(codes.astype(np.int64)) if length else []

    def _labelled(self, codes: Ints) -> list[LabelledPrefixes]:
        return list(map(at_every_prefix, codes, verdicts(self._machine, codes)))

"""What the search asks of a data set or a target."""

from math import ceil

import numpy as np

from crasp.automata.mealy import Mealy
from crasp.budget import Budget
from crasp.learner.merging import merge_states
from crasp.learner.sample import Sample
from crasp.learner.tape import Integers
from crasp.logic.formula import Formula

_LESSON_TOKENS = 3000
_NOISY_LESSON_TOKENS = 20_000
_LONGEST_LESSON = 1 << 20
_FEWEST_WORDS = 48
_MISTAKES_SHOWN = 24


class Teacher:
    """Holds all labels in `known`, of which `errors` may be wrong.

    The search works on a lesson, a small part of them. Where a formula fails, the lesson grows.
    """

    # Whether its labels and automata are the target's own, so that they can rule a class out.
    is_exact = False
    # Why no more can be learned from this teacher, if that is so.
    limit: str | None = None

    def __init__(self, known: Sample, rng: np.random.Generator, errors: int = 0) -> None:
        self.known = known
        self.tokens = known.tape.tokens
        self.rng = rng
        self.errors = errors
        self._shown: dict[int, None] = {}
        self._opening = self._first_words()
        self._lesson: Sample | None = None

    def lesson(self) -> Sample:
        if self._lesson is None:
            recent = self._affordable(np.array(list(self._shown)[::-1], int), 2 * _LESSON_TOKENS)
            ends = dict.fromkeys([*self._opening, *recent[::-1]])
            self._lesson = Sample(self.tokens, self.known.prefixes(list(ends)))
        return self._lesson

    def allowance(self, examples: int) -> int:
        """How many of so many labels of the lesson may be wrong."""
        share = examples / self.known.labelled.bit_count()
        return min(self.errors, ceil(1.5 * share * self.errors) + len(self._shown) + 2)

    def mistakes(self, formula: Formula) -> int:
        return self.known.mistakes_of(formula).bit_count()

    def fits(self, formula: Formula) -> bool:
        """Whether the formula fits the known labels. If not, some of its mistakes join the lesson."""
        mistakes = self.known.mistakes_of(formula)
        if mistakes.bit_count() <= self.errors:
            return True
        wrong = self.rng.permutation(self.known.positions(mistakes))
        shortest = wrong[np.argsort(self.known.tape.places[wrong], kind="stable")[:_MISTAKES_SHOWN]]
        mixed = np.stack([shortest, wrong[:_MISTAKES_SHOWN]], axis=1).ravel()
        self.show(self._affordable(mixed, _LESSON_TOKENS // 6, fewest=2)[:_MISTAKES_SHOWN])
        return False

    def confirms(self, formula: Formula, budget: Budget) -> bool | None:
        """Whether the formula is a right answer. None is no verdict, and then the lesson stays as it is."""
        return self.fits(formula)

    def automaton(self, budget: Budget) -> Mealy | None:
        """A small automaton that may be the answer."""
        return None if self.errors else merge_states(self.known, budget)

    def show(self, ends: list[int]) -> None:
        for end in ends:
            self._shown[end] = self._shown.pop(end, None)
        self._lesson = None

    def _first_words(self) -> list[int]:
        """The shortest words and some at random, evenly by label unless that would favour wrong labels."""
        known = self.known
        if self.errors:
            return self._affordable(self.rng.permutation(known.ends()), _NOISY_LESSON_TOKENS)
        chosen: list[int] = []
        for label in (0, 1):
            positions = self.rng.permutation(np.flatnonzero(known.labels == label))
            ends = np.intersect1d(positions, known.ends())
            shortest = ends[np.argsort(known.tape.places[ends], kind="stable")]
            chosen += self._affordable(shortest, _LESSON_TOKENS // 8, fewest=1)
            chosen += self._affordable(positions, 3 * _LESSON_TOKENS // 8)
        return chosen

    def _affordable(self, ends: Integers, tokens: int, fewest: int = _FEWEST_WORDS) -> list[int]:
        """The ends of the first distinct words that have so many tokens in all, or of the `fewest` first."""
        words: dict[bytes, int] = {}
        spent = 0
        for end, (codes, _) in zip(ends[:tokens].tolist(), self.known.prefixes(ends), strict=False):
            if spent >= (tokens if len(words) >= fewest else _LONGEST_LESSON // 4):
                break
            # With wrong labels about, each repeat of a word is one more vote.
            if words.setdefault(codes.tobytes() + b"%d" % (end * bool(self.errors)), end) == end:
                spent += len(codes)
        return list(words.values())

"""A teacher holds the labels, and says whether a formula is right. This one has those of a data set.

Guessing costs time in proportion to the positions that it looks at, so it sees only the *working set*: a few
thousand tokens to begin with, and then also words on which earlier guesses failed.
"""

from math import ceil

import numpy as np

from crasp.automata.mealy import Mealy
from crasp.budget import Budget
from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.evidence.tape import Integers
from crasp.logic.formula import Formula

# At this size an operation on a tape's integer costs little more than Python's call of it.
_WORKING_TOKENS = 3000
# Wrong labels are outvoted only in a larger, unbiased choice of words.
_NOISY_WORKING_TOKENS = 20_000
# Long words would fill the working set with too few labels, so it takes this many, up to so many tokens.
_FEWEST_WORDS, _MOST_WORKING_TOKENS = 48, 1 << 18
# Enough to rule out a wrong guess and its near relatives, without pushing out what earlier guesses taught.
_MISTAKES_SHOWN = 24


class Teacher:
    """Holds all labels in `known`, of which `errors` may be wrong."""

    # Whether its labels are the target's own, so that they can rule a class out.
    is_exact = False
    # Whether every word has a label, so that its automaton is the only one that would do.
    is_total = False
    # Why no more can be learned from this teacher, if that is so.
    limit: str | None = None

    def __init__(self, known: LabelledTape, rng: np.random.Generator, errors: int = 0) -> None:
        self.known = known
        self.tokens = known.tape.tokens
        self.rng = rng
        self.errors = errors
        self._shown: dict[int, None] = {}
        self._opening = self._first_words()
        self._working_set: LabelledTape | None = None

    def working_set(self) -> LabelledTape:
        if self._working_set is None:
            recent = self._affordable(np.array(list(self._shown)[::-1], int), 2 * _WORKING_TOKENS)
            ends = dict.fromkeys([*self._opening, *recent[::-1]])
            self._working_set = LabelledTape(self.tokens, self.known.prefixes(list(ends)))
        return self._working_set

    def allowance(self, examples: int) -> int:
        """How many of so many labels of the working set may be wrong: their share, with room for bad luck."""
        share = examples / self.known.labelled.bit_count()
        return min(self.errors, ceil(1.5 * share * self.errors) + len(self._shown) + 2)

    def mistakes(self, formula: Formula) -> int:
        return self.known.mistakes_of(formula).bit_count()

    def fits(self, formula: Formula) -> bool:
        """Whether the formula fits the known labels. If not, some of its mistakes join the working set."""
        mistakes = self.known.mistakes_of(formula)
        if mistakes.bit_count() <= self.errors:
            return True
        wrong = self.rng.permutation(self.known.positions(mistakes))
        shortest = wrong[np.argsort(self.known.tape.places[wrong], kind="stable")[:_MISTAKES_SHOWN]]
        mixed = np.stack([shortest, wrong[:_MISTAKES_SHOWN]], axis=1).ravel()
        self.show(self._affordable(mixed, _WORKING_TOKENS // 6, fewest=2)[:_MISTAKES_SHOWN])
        return False

    def confirms(self, formula: Formula, budget: Budget) -> bool | None:
        """Whether the formula is a right answer. None is no verdict, and adds nothing to the working set."""
        return self.fits(formula)

    def automaton(self, budget: Budget) -> Mealy | None:
        """An automaton for the target, if the teacher can find a small one."""
        return None

    def show(self, ends: list[int]) -> None:
        """Puts the words that end at these positions of `known` into the working set."""
        for end in ends:
            self._shown[end] = self._shown.pop(end, None)
        self._working_set = None

    def _first_words(self) -> list[int]:
        """The shortest words and some at random, evenly by label unless that would favour wrong labels."""
        known = self.known
        if self.errors:
            return self._affordable(self.rng.permutation(known.ends()), _NOISY_WORKING_TOKENS)
        chosen: list[int] = []
        for label in (0, 1):
            positions = self.rng.permutation(np.flatnonzero(known.labels == label))
            ends = np.intersect1d(positions, known.ends())
            shortest = ends[np.argsort(known.tape.places[ends], kind="stable")]
            chosen += self._affordable(shortest, _WORKING_TOKENS // 8, fewest=1)
            chosen += self._affordable(positions, 3 * _WORKING_TOKENS // 8)
        return chosen

    def _affordable(self, ends: Integers, tokens: int, fewest: int = _FEWEST_WORDS) -> list[int]:
        """The ends of the first distinct words that have so many tokens in all, or of the `fewest` first."""
        words: dict[bytes, int] = {}
        spent = 0
        for end, (codes, _) in zip(ends[:tokens].tolist(), self.known.prefixes(ends), strict=False):
            if spent >= (tokens if len(words) >= fewest else _MOST_WORKING_TOKENS):
                break
            # With wrong labels about, each repeat of a word is one more vote.
            if words.setdefault(codes.tobytes() + b"%d" % (end * bool(self.errors)), end) == end:
                spent += len(codes)
        return list(words.values())

"""A *teaching set*: a few labelled words, the *lessons*, that together rule out every rival."""

from collections.abc import Generator
from functools import partial
from itertools import chain, product

import numpy as np

from crasp.bounds.exhaustion import Exhaustion
from crasp.bounds.latest_disagreement import MAX_SPELLED_WITNESS
from crasp.bounds.rivals import Rivals
from crasp.budget import Budget, Progress
from crasp.enumeration.behaviours import Behaviours, Corpus
from crasp.enumeration.kernel import Ints
from crasp.enumeration.labels import LabelFilter, LabelledPrefixes
from crasp.enumeration.listing import Listed
from crasp.enumeration.opaque import OPAQUE
from crasp.errors import LimitError

# The most tokens in a teaching set.
MAX_TEACHING_TOKENS = 100_000_000

# A screen's labels all become lessons. Below this many trees, listing every one gives a smaller set.
_TREES_WORTH_A_SCREEN = 1_000_000
# Random words to choose lessons from, beside the witnesses, which each rule out few rivals.
_OFFERED_WORDS = 64
# Rivals are sampled, so that the table of who errs where stays this small.
_TABLE_ENTRIES = 1 << 24
# A rival that lasts longer is a late switch. It needs a word of its own, so no choice is worth the time.
_LONGEST_CHOSEN = 32
# Dropping the lessons that others make needless reads each with many rivals: about a second's worth.
_MOST_TOKENS_REREAD = 1 << 30

Codes = tuple[int, ...]
Lessons = dict[Codes, bool]


class Teaching(Exhaustion):
    """An exhaustion that meets every rival, however early it errs, and keeps a lesson against it.

    The small sizes are listed whole and taught last, all at once, which gives the best choice. The larger
    ones have too many rivals to keep, so each batch adds the lessons that it still needs.
    """

    def __init__(self, rivals: Rivals, budget: Budget, progress: Progress | None) -> None:
        super().__init__(rivals, budget, progress)
        self._small: list[Ints] = []
        self._lessons: set[Codes] = set()
        self._taught, self._tokens = LabelFilter(), 0

    def lessons(self) -> set[Codes]:
        """Words that rule out every rival of the settled sizes."""
        if not self.is_spelled:
            raise LimitError(f"a teaching word is longer than the limit of {MAX_SPELLED_WITNESS:,} tokens")
        # What a screen ruled out was never listed, so all its labels must stay.
        for codes, labels in chain(*self.enumeration.screens):
            self._add({tuple(codes[: end + 1].tolist()): bool(labels[end, 0]) for end in range(len(codes))})
        self.labels.extend(self._random_words(_OFFERED_WORDS, min(self._lower, _LONGEST_CHOSEN)))
        behaviours, values = self.enumeration.behaviours, np.concatenate(self._small)
        values = values[self._taught.fitting(behaviours, values)]
        lessons = self._lessons_against(behaviours, values)
        if len(values) * sum(map(len, lessons)) <= _MOST_TOKENS_REREAD:
            # Late picks are forced by stubborn rivals, and often do the work of the early ones too.
            for word, label in reversed([*lessons.items()]):
                before, values = len(values), _surviving(behaviours, values, word, label)
                if len(values) == before:
                    del lessons[word]
        return self._lessons | set(lessons)

    def _suspects(self, size: int) -> Generator[Listed, None, None]:
        enumeration, untaught = self.enumeration, partial(self._unsettled, self._taught)
        if enumeration.trees[size - 1] < _TREES_WORTH_A_SCREEN:
            return enumeration.of_size(size, untaught, one_store=True)
        words = enumeration.screens[0] if enumeration.screens else self._screen_words()
        return enumeration.of_size(size, untaught, words)

    def _settle(self, batch: Listed) -> None:
        behaviours, values = batch.behaviours, batch.values
        super()._settle(Listed(behaviours, batch.trees.take(self._keep(behaviours, values))))
        if self.enumeration.trees[self.size] < _TREES_WORTH_A_SCREEN:
            self._small.append(values)
        else:
            self._add(self._lessons_against(behaviours, values[self._taught.fitting(behaviours, values)]))

    def _add(self, lessons: Lessons) -> None:
        self._lessons.update(lessons)
        # The words of late automata are many and long, and rule out little else.
        telling = [x for x in lessons.items() if self.regular_twin is None or len(x[0]) <= _LONGEST_CHOSEN]
        self._taught.extend(LabelFilter.of(telling, self.enumeration.budget.check).words)

    def _lessons_against(self, behaviours: Behaviours, values: Ints) -> Lessons:
        """A greedy choice of labelled prefixes, and its witness for each automaton that outlasts those."""
        twin, lengths = self.regular_twin, np.zeros_like(values)
        if twin is not None:
            lengths[values < OPAQUE] = behaviours.first_differences(values[values < OPAQUE], twin)
        lessons: Lessons = {}
        left = values[lengths <= _LONGEST_CHOSEN]
        # Short prefixes do for nearly all rivals, and are far cheaper to try.
        for longest in _LONGEST_CHOSEN, None:
            words = [(codes[:longest], labels[:longest]) for codes, labels in self.labels.words]
            later = left[LabelFilter(words).fitting(behaviours, left)]
            lessons |= _greedy(behaviours, np.setdiff1d(left, later), words)
            left = later
        if twin is not None:
            late = values[(lengths > _LONGEST_CHOSEN) | (lengths > 0) & np.isin(values, left)]
            for codes, label in behaviours.witnesses(late, twin):
                if (word := tuple(codes.tolist())) not in self._lessons:
                    lessons[word], self._tokens = label, self._tokens + len(word)
                    _check_size(self._tokens)
        return lessons


def all_words(n_tokens: int, longest: int) -> set[Codes]:
    """The lessons where only the training length is known."""
    _check_size(longest * n_tokens ** min(longest, 64) * (2 if n_tokens > 1 else longest // 2))
    return {word for length in range(longest) for word in product(range(n_tokens), repeat=length + 1)}


def _greedy(behaviours: Behaviours, rivals: Ints, words: list[LabelledPrefixes]) -> Lessons:
    """Picks, again and again, the prefix on which most of the remaining rivals err. Each errs on some."""
    lessons: Lessons = {}
    if not len(rivals):
        return lessons
    corpus, random = Corpus.of([codes for codes, _ in words]), np.random.default_rng(0)
    truths = np.concatenate([labels[:, 0] for _, labels in words])
    while len(rivals):
        sample = random.permutation(rivals)[: max(1, _TABLE_ENTRIES // len(truths))]
        errs = behaviours.outputs(sample, corpus) != truths
        caught = errs.sum(axis=0)
        while caught.any():
            column = int(caught.argmax())
            word = tuple(corpus.codes[column - corpus.positions[column] : column + 1].tolist())
            lessons[word] = bool(truths[column])
            rivals = _surviving(behaviours, rivals, word, lessons[word])
            rows = errs[:, column].copy()
            caught -= errs[rows].sum(axis=0)
            errs[rows] = False
    return lessons


def _surviving(behaviours: Behaviours, rivals: Ints, word: Codes, label: bool) -> Ints:
    return rivals[LabelFilter.of([(word, label)], behaviours.check).fitting(behaviours, rivals)]


def _check_size(tokens: int) -> None:
    if tokens > MAX_TEACHING_TOKENS:
        raise LimitError(f"the teaching set is larger than the limit of {MAX_TEACHING_TOKENS:,} tokens")

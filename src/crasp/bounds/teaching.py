"""A *teaching set*: a few labelled words, the *lessons*, that together rule out every rival."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from crasp.bounds.exhaustion import Exhaustion
from crasp.bounds.latest_disagreement import MAX_SPELLED_WITNESS
from crasp.bounds.training_length import TrainingLength
from crasp.enumeration.behaviours import Behaviours, Corpus
from crasp.enumeration.kernel import Ints
from crasp.enumeration.labels import LabelFilter
from crasp.enumeration.opaque import OPAQUE
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens
from crasp.machine.evaluate import Evaluator
from crasp.machine.lowering import lower

# The most tokens in a teaching set.
MAX_TEACHING_TOKENS = 100_000_000

# Rivals are sampled, so that the table of who errs where stays this small.
_TABLE_ENTRIES = 1 << 24
# A rival that lasts longer is a late switch. It needs a word of its own, so no choice is worth the time.
_LONGEST_CHOSEN = 32
# Dropping the lessons that others make needless reads each with many rivals: about a second's worth.
_MOST_TOKENS_REREAD = 1 << 30


def teaching_set(search: TrainingLength) -> tuple[tuple[Tokens, bool], ...] | None:
    """The lessons, shortest first. None if the search has not shown that any would do."""
    tokens, upper = search.rivals.tokens, search.bracket.upper
    if search.exhaustion and search.bracket.is_enumerated:
        words = _lessons(search.exhaustion)
    elif search.is_exact and upper:
        # Only the theorem is known to rule out every rival, and it takes all the words.
        _check_size(upper * len(tokens) ** min(upper, 64) * (2 if tokens[1:] else upper // 2))
        words = [word for length in range(upper) for word in product(range(len(tokens)), repeat=length + 1)]
    else:
        return None
    words.sort(key=lambda word: (len(word), word))
    bulk = Evaluator(lower(search.target, tokens)).bulk
    labels = bulk.ragged(np.concatenate(words), list(map(len, words))).tolist()
    return tuple(
        (tuple(map(tokens.__getitem__, word)), bool(label)) for word, label in zip(words, labels, strict=True)
    )


def _lessons(exhaustion: Exhaustion) -> list[tuple[int, ...]]:
    """The screens' labels, each late rival's witness, and a greedy choice of prefixes for the others."""
    if not exhaustion.is_spelled:
        raise LimitError(f"a teaching word is longer than the limit of {MAX_SPELLED_WITNESS:,} tokens")
    behaviours, twin = exhaustion.enumeration.behaviours, exhaustion.regular_twin
    # What a screen ruled out was never listed, so all its labels must stay.
    screened = {
        tuple(codes[:end].tolist()): bool(labels[end - 1, 0])
        for words in exhaustion.enumeration.screens
        for codes, labels in words
        for end in range(1, len(codes) + 1)
    }
    listed = _surviving(behaviours, np.unique(np.concatenate(exhaustion.listed)), screened.items())
    is_rival = np.ones(len(listed), bool)
    is_late = np.zeros(len(listed), bool)
    if twin is not None:
        is_late[listed < OPAQUE] = (
            behaviours.first_differences(listed[listed < OPAQUE], twin) > _LONGEST_CHOSEN
        )
    early = np.flatnonzero(~is_late)
    unrefuted = early[LabelFilter(exhaustion.words).fitting(behaviours, listed[early])]
    is_rival[unrefuted] = False
    if twin is not None:
        is_late[unrefuted] = (listed[unrefuted] < OPAQUE) & (listed[unrefuted] != twin)

    lessons = _greedy(exhaustion, listed[is_rival & ~is_late])
    tokens = 0
    for codes, label in behaviours.witnesses(listed[is_late], twin) if twin is not None else ():
        _check_size(tokens := tokens + len(codes))
        lessons[tuple(codes.tolist())] = label
    rivals = listed[is_rival | is_late]
    if len(rivals) * tokens > _MOST_TOKENS_REREAD:
        return list(screened | lessons)
    # Late picks are forced by stubborn rivals, and often do the work of the early ones too.
    needed = list(screened)
    for lesson in reversed(lessons.items()):
        left, rivals = rivals, _surviving(behaviours, rivals, [lesson])
        if len(rivals) < len(left):
            needed.append(lesson[0])
    return needed


def _greedy(exhaustion: Exhaustion, rivals: Ints) -> dict[tuple[int, ...], bool]:
    """Picks, again and again, the prefix of a labelled word on which most of the remaining rivals err."""
    behaviours, random = exhaustion.enumeration.behaviours, np.random.default_rng(0)
    lessons: dict[tuple[int, ...], bool] = {}
    # Short prefixes do for nearly all rivals, and are far cheaper to try.
    for longest in _LONGEST_CHOSEN, None:
        corpus = Corpus.of([codes[:longest] for codes, _ in exhaustion.words])
        truths = np.concatenate([labels[:longest, 0] for _, labels in exhaustion.words])
        later = rivals[
            LabelFilter((c[:longest], n[:longest]) for c, n in exhaustion.words).fitting(behaviours, rivals)
        ]
        left, rivals = np.setdiff1d(rivals, later), later
        while len(left):
            sample = random.permutation(left)[: max(1, _TABLE_ENTRIES // len(truths))]
            errs = behaviours.outputs(sample, corpus) != truths
            caught = errs.sum(axis=0)
            while caught.any():
                column = int(caught.argmax())
                word = tuple(corpus.codes[column - corpus.positions[column] : column + 1].tolist())
                lessons[word] = bool(truths[column])
                left = _surviving(behaviours, left, [(word, lessons[word])])
                rows = errs[:, column].copy()
                caught -= errs[rows].sum(axis=0)
                errs[rows] = False
    return lessons


def _surviving(behaviours: Behaviours, rivals: Ints, lessons: Iterable[tuple[tuple[int, ...], bool]]) -> Ints:
    return rivals[LabelFilter.of(lessons, behaviours.check).fitting(behaviours, rivals)]


def _check_size(tokens: int) -> None:
    if tokens > MAX_TEACHING_TOKENS:
        raise LimitError(f"the teaching set is larger than the limit of {MAX_TEACHING_TOKENS:,} tokens")

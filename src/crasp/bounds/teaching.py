"""A *teaching set*: a few labelled words, the *lessons*, that together rule out every rival."""

import numpy as np

from crasp.bounds.latest_disagreement import MAX_SPELLED_WITNESS
from crasp.bounds.training_length import TrainingLength
from crasp.enumeration.behaviours import Behaviours, Corpus
from crasp.enumeration.kernel import Ints
from crasp.enumeration.labels import LabelFilter
from crasp.enumeration.representatives import Representatives
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens

Lesson = tuple[list[int], bool]

# Rivals are sampled, so that the table of who errs where stays this small.
_TABLE_ENTRIES = 1 << 24


def teaching_set(search: TrainingLength) -> list[tuple[Tokens, bool]]:
    """Picks greedily among the prefixes of the witnesses of a finished enumeration. Shortest words first."""
    if not search.is_spelled:
        raise LimitError(f"a teaching word is longer than the limit of {MAX_SPELLED_WITNESS:,} tokens")
    tokens = search.record.tokens
    members = Representatives(search.record.program_class, tokens, search.budget, search.progress)
    while members.size < members.enumeration.last_size:
        members.extend()
    behaviours, everything = members.behaviours, members.values
    labels = LabelFilter(search.words)
    rivals = np.delete(everything, labels.fitting(behaviours, everything))

    corpus = Corpus.of([codes for codes, _ in search.words])
    truths = np.concatenate([labels[:, 0] for _, labels in search.words])
    random = np.random.default_rng(0)
    lessons: list[Lesson] = []
    left = rivals
    while len(left):
        sample = random.permutation(left)[: max(1, _TABLE_ENTRIES // len(truths))]
        errs = behaviours.outputs(sample, corpus) != truths
        caught = errs.sum(axis=0)
        while caught.any():
            column = int(caught.argmax())
            lessons.append(
                (corpus.codes[column - corpus.positions[column] : column + 1].tolist(), bool(truths[column]))
            )
            left = _surviving(behaviours, left, lessons[-1])
            rows = errs[:, column].copy()
            caught -= errs[rows].sum(axis=0)
            errs[rows] = False

    # Late picks are forced by stubborn rivals, and often do the work of the early ones too.
    needed = []
    for lesson in reversed(lessons):
        left, rivals = rivals, _surviving(behaviours, rivals, lesson)
        if len(rivals) < len(left):
            needed.append(lesson)
    needed.sort(key=lambda lesson: (len(lesson[0]), lesson))
    return [(tuple(tokens[code] for code in codes), label) for codes, label in needed]


def _surviving(behaviours: Behaviours, rivals: Ints, lesson: Lesson) -> Ints:
    codes, label = lesson
    labels = LabelFilter([(np.array(codes), np.array([(0, 0)] * (len(codes) - 1) + [(label, 1 - label)]))])
    return rivals[labels.fitting(behaviours, rivals)]

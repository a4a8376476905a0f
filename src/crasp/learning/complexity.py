"""The length complexity of a whole class (Definition 2.5): how late two of its programs can first disagree."""

import numpy as np

from crasp.budget import Budget, OutOfBudget
from crasp.learning.behaviours import Ints, Tape
from crasp.learning.classes import ProgramClass
from crasp.learning.enumeration import Catalogue, Progress
from crasp.learning.impostors import late_switch
from crasp.learning.kernel import BOTH, FALSE, NOT
from crasp.learning.labels import Labels, at_every_prefix
from crasp.learning.record import Record
from crasp.learning.training_length import TOO_LARGE, Bracket
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import TRUE, as_formula

_PAIRS_A_ROUND = 16
_OUTPUTS_AT_ONCE = 1 << 22
_PAIRS_AT_ONCE = 1 << 22
# On the generous side, like the enumeration's own estimate.
_PAIRS_A_SECOND = 100_000_000


def length_complexity(
    program_class: ProgramClass, tokens: Tokens, budget: Budget, progress: Progress | None
) -> tuple[Bracket, Bracket]:
    """The symmetric bracket, and the one-sided one that counts only words in L(E) but not in L(E′)."""
    assert program_class.size is not None
    symmetric = Bracket.open(Record(program_class, tokens), None)
    record = symmetric.record
    catalogue = Catalogue(program_class, tokens, budget, progress)
    record.compare(
        late_switch(TRUE, program_class.size - 1, program_class),
        as_formula(False),
        budget.share(budget.timeout / 10),
        members=2,
    )
    try:
        while catalogue.size < catalogue.enumeration.last_size and catalogue.enumeration.can_finish(
            catalogue.size
        ):
            catalogue.extend()
        symmetric.reason = TOO_LARGE if catalogue.size < program_class.size else None
        _tell_apart(catalogue, record, budget, progress)
        symmetric.cover(catalogue.size)
    except OutOfBudget as stop:
        symmetric.reason = str(stop)

    # A shortest word of the symmetric difference is a shortest one of the side that it is on.
    start = Record(program_class, tokens, True, record.accepting_first, record.witness, (True, False))
    one_sided = Bracket.open(start, None)
    one_sided.reason = TOO_LARGE
    if len(catalogue.values) ** 2 < _PAIRS_A_SECOND * budget.seconds_left:
        try:
            _subtract_all(catalogue, one_sided.record, budget, progress)
            one_sided.reason = TOO_LARGE if catalogue.size < program_class.size else None
            one_sided.cover(catalogue.size)
        except OutOfBudget as stop:
            one_sided.reason = str(stop)
    return symmetric, one_sided


def _tell_apart(catalogue: Catalogue, record: Record, budget: Budget, progress: Progress | None) -> None:
    """Splits the programs into blocks by witnesses of pairs, until each is alone."""
    random = np.random.default_rng(0)
    places, blocks = np.arange(len(catalogue.values)), np.zeros_like(catalogue.values)
    while True:
        _, blocks, sizes = np.unique(blocks, return_inverse=True, return_counts=True)
        order = random.permutation(np.flatnonzero(sizes[blocks] > 1))
        order = order[blocks[order].argsort(kind="stable")]
        places, blocks = places[order], blocks[order]
        if not len(places):
            return
        if progress:
            progress("telling programs apart", len(catalogue.values) - len(places), len(catalogue.values))
        firsts = np.flatnonzero(np.diff(blocks, prepend=-1))
        words = []
        for first in random.permutation(firsts)[:_PAIRS_A_ROUND]:
            left, right = map(catalogue.formula, places[first : first + 2])
            finding = record.settle(left, right, budget, members=2)
            if (codes := record.spelled(finding.word)) is not None:
                words.append(codes)
            else:
                # One of two equivalent programs is enough.
                blocks[first] = -1 - first
                if finding.word:
                    record.undecided.append((left, right))
        if record.undecided:
            return
        if words:
            blocks = _refined(catalogue, places, blocks, Tape.of(words))


def _refined(catalogue: Catalogue, places: Ints, blocks: Ints, tape: Tape) -> Ints:
    at_once = max(1, _OUTPUTS_AT_ONCE // len(tape.codes))
    numbers: dict[tuple[int, bytes], int] = {}
    refined = np.empty_like(blocks)
    for start in range(0, len(places), at_once):
        part = slice(start, start + at_once)
        rows = np.packbits(catalogue.behaviours.outputs(catalogue.values[places[part]], tape), axis=1)
        keys = zip(blocks[part].tolist(), map(bytes, rows), strict=True)
        refined[part] = [numbers.setdefault(key, len(numbers)) for key in keys]
    return refined


def _subtract_all(catalogue: Catalogue, record: Record, budget: Budget, progress: Progress | None) -> None:
    """Settles every ordered pair: a known word is in its difference, or that is empty, or gives a new word."""
    values, n_tokens = catalogue.values, len(record.tokens)
    complements = catalogue.behaviours.apply(NOT, values, np.zeros_like(values))
    # Most pairs have a word of their difference among the prefixes of a few words no longer than the record.
    length = max(1, min(record.lower, 8))
    samples = np.random.default_rng(0).integers(n_tokens, size=(64, length)).tolist()
    short = list(dict.fromkeys(map(tuple, [[0] * length, [n_tokens - 1] * length, *samples])))[: 64 // length]
    weights = np.uint64(1) << np.arange(len(short) * length, dtype=np.uint64)
    marks = catalogue.behaviours.outputs(values, Tape.of(short)).astype(np.uint64) @ weights
    labels = Labels()
    at_once = max(1, _PAIRS_AT_ONCE // max(1, len(values)))
    for start in range(0, len(values), at_once):
        if progress:
            progress("subtracting programs", start, len(values))
        lefts, rights = np.nonzero(marks[start : start + at_once, None] & ~marks == 0)
        lefts += start
        behaviours = catalogue.behaviours.fork()
        differences = behaviours.apply(BOTH, values[lefts], complements[rights])
        places = np.flatnonzero((differences != FALSE) & (lefts != rights))
        while len(places := places[labels.fitting(behaviours, differences[places])]):
            middle = len(places) // 2
            pair = catalogue.formula(lefts[places[middle]]), catalogue.formula(rights[places[middle]])
            places = np.delete(places, middle)
            if (codes := record.spelled(record.settle(*pair, budget, members=2).word)) is not None:
                labels.extend([at_every_prefix(codes, np.zeros(len(codes), bool))])
            if record.undecided:
                return

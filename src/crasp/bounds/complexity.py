"""The length complexity of a class (Definition 2.5): how late two of its programs can first disagree.

Every token but the last of a shortest witness moves one of the two automata on. So a pair whose heights add
up to less than the record cannot set a new one, and few pairs need a look.
"""

import numpy as np

from crasp.bounds.bracket import TOO_LARGE, Bracket
from crasp.bounds.guesses import counted_tokens, late_switch, negated
from crasp.bounds.latest_disagreement import LatestDisagreement
from crasp.budget import Budget, OutOfBudget, Progress
from crasp.enumeration import operators as ops
from crasp.enumeration.behaviours import Corpus
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.kernel import Ints
from crasp.enumeration.labels import LabelFilter, at_every_prefix
from crasp.enumeration.opaque import OPAQUE
from crasp.enumeration.representatives import Representatives
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import TRUE, as_formula

# A round reads its words with every program, which costs about as much as deciding this many pairs.
_PAIRS_A_ROUND = 16
# These two bound the memory of one NumPy call.
_OUTPUTS_AT_ONCE = 1 << 22
_PAIRS_AT_ONCE = 1 << 22
# On the generous side, like the enumeration's own estimate.
_PAIRS_A_SECOND = 20_000_000


def length_complexity(
    program_class: ProgramClass, tokens: Tokens, budget: Budget, progress: Progress | None
) -> tuple[Bracket, Bracket]:
    """The symmetric bracket, and the one-sided one that counts only words in L(E) but not in L(E′)."""
    size = program_class.size
    assert size is not None
    symmetric, one_sided = (
        Bracket.open(LatestDisagreement(program_class, tokens, subset), None) for subset in (False, True)
    )
    # Late switches alone are nearly the answer, also for a class that is too large to go through.
    late = [late_switch(counted, size - 1, program_class) for counted in [TRUE, *counted_tokens(tokens)]]
    guesses = [(symmetric, late[0], as_formula(False)), (one_sided, late[0], as_formula(False))]
    guesses += [(one_sided, late[1], negated(late[-1]))] if late[1:] else []
    for bracket, left, right in guesses:
        bracket.record.compare(left, right, budget.share(budget.timeout / 20), in_class=2)
    try:
        members = Representatives(program_class, tokens, budget, progress)
        listing = members.enumeration
        for done in range(listing.last_size):
            if listing.seconds_to(done, size, screened=False) > budget.seconds_left:
                break
            members.extend()
        for bracket, settle_all in (symmetric, _tell_apart), (one_sided, _subtract_all):
            is_finished = settle_all(members, bracket.record, budget, progress)
            bracket.reason = None if is_finished and members.size == size else TOO_LARGE
            bracket.cover(members.size if is_finished else 0)
    except OutOfBudget as stop:
        for bracket in symmetric, one_sided:
            bracket.reason = bracket.reason or str(stop)
    return symmetric, one_sided


def _tell_apart(
    members: Representatives, record: LatestDisagreement, budget: Budget, progress: Progress | None
) -> bool:
    """Splits the programs into blocks by witnesses of pairs, until no block can hold a new record."""
    random = np.random.default_rng(0)
    _, heights = members.behaviours.paths(members.values)
    places, blocks = np.arange(len(members.values)), np.zeros_like(members.values)
    while True:
        order = np.lexsort([-heights[places], blocks])
        places, blocks = places[order], blocks[order]
        is_tall = heights[places] + heights[places[blocks.searchsorted(blocks)]] >= record.lower
        places, blocks = places[is_tall], blocks[is_tall]
        has_company = blocks.searchsorted(blocks, side="right") - blocks.searchsorted(blocks) > 1
        places, blocks = places[has_company], blocks[has_company]
        if not len(places):
            return True
        if progress:
            progress("telling programs apart", len(members.values) - len(places), len(members.values))
        firsts = np.unique(blocks, return_index=True)[1]
        words = []
        for first in random.permutation(firsts)[:_PAIRS_A_ROUND]:
            left, right = map(members.formula, places[first : first + 2])
            finding = record.settle(left, right, budget, in_class=2)
            if (codes := record.spelled(finding.word)) is not None:
                words.append(codes)
            else:
                # One of two equivalent programs is enough.
                blocks[first] = blocks.min() - 1
                if finding.word:
                    record.undecided.append((left, right))
        if record.undecided:
            return False
        if words:
            blocks = _refined(members, places, blocks, Corpus.of(words))


def _refined(members: Representatives, places: Ints, blocks: Ints, corpus: Corpus) -> Ints:
    at_once = max(1, _OUTPUTS_AT_ONCE // len(corpus.codes))
    numbers: dict[tuple[int, bytes], int] = {}
    refined = np.empty_like(blocks)
    for start in range(0, len(places), at_once):
        part = slice(start, start + at_once)
        rows = np.packbits(members.behaviours.outputs(members.values[places[part]], corpus), axis=1)
        keys = zip(blocks[part].tolist(), map(bytes, rows), strict=True)
        refined[part] = [numbers.setdefault(key, len(numbers)) for key in keys]
    return refined


def _subtract_all(
    members: Representatives, record: LatestDisagreement, budget: Budget, progress: Progress | None
) -> bool:
    """Settles the difference of every ordered pair of programs, unless they are too many."""
    _, heights = members.behaviours.paths(members.values)
    order = (-heights).argsort(kind="stable")
    values, heights = members.values[order], heights[order]
    if len(values) * np.count_nonzero(values >= OPAQUE) > _PAIRS_A_SECOND * budget.seconds_left:
        return False
    complements = members.behaviours.apply(ops.NOT, values, np.zeros_like(values))
    labels = LabelFilter()
    start = 0
    while start < len(values) and (tall := int((heights[start] + heights >= record.lower).sum())):
        if progress:
            progress("subtracting programs", start, len(values))
        rows = slice(start, start + max(1, min(start, _PAIRS_AT_ONCE // tall)))
        is_tall = heights[rows, None] + heights[:tall] >= record.lower
        lefts, rights = np.nonzero(is_tall)
        lefts, start = lefts + start, rows.stop
        behaviours = members.behaviours.fork()
        differences = behaviours.apply(ops.BOTH, values[lefts], complements[rights])
        # Automata show their shortest words, so of those only the longest needs a witness.
        lengths, _ = behaviours.paths(differences)
        longest = np.flatnonzero(lengths == max(lengths.max(initial=0), record.lower + 1))
        places = np.union1d(np.flatnonzero((differences >= OPAQUE) & (lefts != rights)), longest[:1])
        places = places[labels.fitting(behaviours, differences[places])]
        while len(places):
            middle = len(places) // 2
            left, right = (members.formula(order[side[places[middle]]]) for side in (lefts, rights))
            places = np.delete(places, middle)
            if (codes := record.spelled(record.settle(left, right, budget, in_class=2).word)) is not None:
                labels.extend([at_every_prefix(codes, np.zeros(len(codes), bool))])
                places = places[labels.fitting(behaviours, differences[places])]
            if record.undecided:
                return False
    return True

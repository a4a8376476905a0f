"""The last resort where the search sees no pattern: naming the words that a formula gets wrong.

It is what lets `learn` fit data that has a few wrong labels, and then suggest `--errors`.
"""

from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.logic.builder import count, letters, previously
from crasp.logic.connectives import conjoin, disjoin, negate
from crasp.logic.formula import TRUE, Formula

# Each named token adds about 3 to the size, and nobody has a use for a program far larger than this gives.
_MOST_NAMED_TOKENS = 20_000


def patched(formula: Formula, examples: LabelledTape, errors: int, *, counting: bool) -> Formula | None:
    """The formula, corrected on all but the `errors` longest of its mistakes. None if they are too many."""
    wrong = sorted(examples.positions(examples.mistakes_of(formula)), key=examples.tape.places.__getitem__)
    wrong = wrong[: max(0, len(wrong) - errors)]
    if examples.tape.places[wrong].sum() + len(wrong) > _MOST_NAMED_TOKENS:
        return None
    holds = letters(examples.tape.tokens)
    exceptions: tuple[list[Formula], ...] = [], []
    for codes, labels in examples.prefixes(wrong):
        # A word is the only one of at most its length that has it as a subsequence.
        ends_it, is_longer = holds[codes[0]], previously(TRUE)
        for code in codes[1:]:
            ends_it, is_longer = holds[code] & previously(ends_it), previously(is_longer)
        exceptions[labels[-1]].append(ends_it & (count(TRUE) <= len(codes) if counting else ~is_longer))
    rejected, accepted = map(disjoin, exceptions)
    return disjoin([conjoin([formula, negate(rejected)]), accepted])

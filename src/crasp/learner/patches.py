"""The last resort where the search sees no pattern: naming the words that a formula gets wrong."""

from crasp.learner.sample import Sample
from crasp.logic.builder import count, letters, previously
from crasp.logic.connectives import conjoin, disjoin, negate
from crasp.logic.formula import TRUE, Formula

_MOST_NAMED_TOKENS = 20_000


def with_exceptions(formula: Formula, sample: Sample, errors: int, *, counting: bool) -> Formula | None:
    """The formula, corrected on all but the `errors` longest of its mistakes. None if they are too many."""
    wrong = sorted(sample.positions(sample.mistakes_of(formula)), key=sample.tape.places.__getitem__)
    wrong = wrong[: max(0, len(wrong) - errors)]
    if sample.tape.places[wrong].sum() + len(wrong) > _MOST_NAMED_TOKENS:
        return None
    holds = letters(sample.tape.tokens)
    exceptions: tuple[list[Formula], ...] = [], []
    for codes, labels in sample.prefixes(wrong):
        # A word is the only one of at most its length that has it as a subsequence.
        ends_it, is_longer = holds[codes[0]], previously(TRUE)
        for code in codes[1:]:
            ends_it, is_longer = holds[code] & previously(ends_it), previously(is_longer)
        exceptions[labels[-1]].append(ends_it & (count(TRUE) <= len(codes) if counting else ~is_longer))
    rejected, accepted = map(disjoin, exceptions)
    return disjoin([conjoin([formula, negate(rejected)]), accepted])

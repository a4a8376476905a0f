"""Asking the decision procedures about words of a given length or with a given beginning."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from crasp.budget import Budget
from crasp.decide.finding import Finding
from crasp.decide.questions import find_difference
from crasp.logic.alphabet import Tokens
from crasp.logic.builder import all_of, any_of, count, historically, letters
from crasp.logic.formula import Formula
from crasp.logic.program import Program
from crasp.machine.reader import Language

_POSITION = count(True)


def find_another(
    language: Language, tokens: Tokens, verdict: bool, lengths: range, known: Iterable[bytes], budget: Budget
) -> Finding:
    """A word with this verdict and one of these lengths that is none of `known`."""
    unknown = (~_begins_with(word, tokens) for word in known)
    within = all_of([lengths[0] <= _POSITION, lengths[-1] >= _POSITION, *unknown])
    return find_difference(language, Program(not verdict), tokens, budget, within=Program(within))


def find_completion(language: Language, tokens: Tokens, prefix: Sequence[int], budget: Budget) -> Finding:
    """An accepted word that begins with `prefix`."""
    within = Program(_begins_with(prefix, tokens))
    return find_difference(language, Program(False), tokens, budget, within=within)


def _begins_with(prefix: Sequence[int], tokens: Tokens) -> Formula:
    holds, strays, end = letters(tokens), [], 0
    for code, run in groupby(prefix):
        start, end = end, end + len(list(run))
        strays.append((start < _POSITION) & (end >= _POSITION) & ~holds[code])
    return (end <= _POSITION) & historically(~any_of(strays))

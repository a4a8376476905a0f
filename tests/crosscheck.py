"""Checks every engine on one random pair. benchmarks/soundness.py runs this on many more."""

import random

import crasp
from crasp.budget import Budget
from crasp.decide.portfolio import METHODS
from crasp.decide.questions import find_difference
from crasp.logic.alphabet import joint_tokens

import naive
from random_programs import random_program, random_word, small_change

BRUTE_FORCE_LENGTH = {2: 6, 3: 4, 4: 3}


def random_pair(
    seed, *, fragments=("tl", "plus", "plus", "full", "full", "extended", "extended"), constants=(3, 5, 9)
):
    """Two programs; for odd seeds the second is a small change of the first."""
    rng = random.Random(seed)
    fragment = rng.choice(fragments)
    shape = {
        "lines": rng.choice([3, 4, 6]),
        "constants": rng.choice(constants),
        "letters": rng.choice(["ab", "ab", "abc"]),
    }
    left = random_program(rng, fragment, **shape)
    if seed % 2:
        return left, small_change(rng, left)
    return left, random_program(rng, fragment, **shape, closed=left.alphabet is not None)


def crosscheck(left, right, *, timeout, alone_timeout, alone=METHODS):
    """The portfolio's finding, then each engine's, all checked against each other and the naive evaluator."""
    tokens = joint_tokens(left, right)
    findings = [find_difference(left, right, tokens, Budget(timeout))]
    findings += [
        find_difference(left, right, tokens, Budget(alone_timeout), methods=[name]) for name in alone
    ]
    differ = ~crasp.iff(left.output, right.output)
    excluded = max(10**100 if finding.is_empty else finding.none_up_to for finding in findings)
    for finding in findings:
        if finding.word is not None:
            assert finding.word.length > excluded, (left, right, findings)
            assert finding.word.length > 5000 or naive.accepts(differ, finding.word), (left, right, finding)
    if length := min(excluded, BRUTE_FORCE_LENGTH.get(len(tokens), 4)):
        assert naive.shortest_length(differ, tokens, length) is None, (left, right, findings)
    rng = random.Random(0)
    for _ in range(4 if excluded > length else 0):
        assert not any(naive.values(differ, random_word(rng, tokens, min(excluded, 40)))), (left, right)
    return findings

"""Finding accepted and rejected words one token apart. A word here is its token codes as bytes."""

from collections.abc import Callable, Sequence
from random import Random

# Says for each of some words whether it is of the kind that is looked for.
Judge = Callable[[Sequence[bytes]], list[bool]]


def close_pairs(
    pairs: Sequence[tuple[bytes, bytes]], judge: Judge, random: Random
) -> list[tuple[bytes, bytes]]:
    """Turns each accepted and rejected word of one length into two such words that differ in one token.

    The verdict changes somewhere as one word is overwritten with the other, and halving finds where.
    """
    ends = [list(pair) for pair in pairs]
    flips = [random.getrandbits(1) for _ in pairs]
    # How much of the pair's leading word, which `flips` chose, is in each of `ends`.
    cuts = [[0, len(pair[0])] if flip else [len(pair[0]), 0] for pair, flip in zip(pairs, flips, strict=True)]
    while apart := [index for index, (one, other) in enumerate(cuts) if abs(one - other) > 1]:
        middles = [sum(cuts[index]) // 2 for index in apart]
        words = [
            pairs[index][flips[index]][:cut] + pairs[index][1 - flips[index]][cut:]
            for index, cut in zip(apart, middles, strict=True)
        ]
        for index, cut, word, accepted in zip(apart, middles, words, judge(words), strict=True):
            cuts[index][not accepted], ends[index][not accepted] = cut, word
    return [(accepted, rejected) for accepted, rejected in ends]

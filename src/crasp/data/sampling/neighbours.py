"""Finding words next to known ones. A word here is its token codes as bytes."""

from collections.abc import Callable, Mapping, Sequence
from random import Random

from crasp.logic.random_words import SAME_LENGTH, mutated

# Says for each of some words whether it is of the kind that is looked for.
Judge = Callable[[Sequence[bytes]], list[bool]]

# A full crowd gets about 100 edits a word, so that its words no longer resemble their one ancestor.
_MIXING_ROUNDS = 80
# A crowd that is not full gets some extra tries a round, and is given up after about 500 fruitless ones.
_STALE_ROUNDS, _EXTRA_TRIES = 30, 16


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


def wander(
    crowds: Mapping[int, list[bytes]], sizes: Mapping[int, int], fits: Judge, n_tokens: int, random: Random
) -> None:
    """Grows each length's crowd of distinct words to its size, and moves them apart, by changes that fit."""
    present = {word for crowd in crowds.values() for word in crowd}
    rounds, grown_at = 0, dict.fromkeys(crowds, 0)

    def is_active(length: int) -> bool:
        is_full = len(crowds[length]) >= sizes[length]
        return rounds - grown_at[length] < (_MIXING_ROUNDS if is_full else _STALE_ROUNDS)

    while active := [crowd for length, crowd in crowds.items() if crowd and is_active(length)]:
        rounds += 1
        tries = [
            (crowd, place % len(crowd))
            for crowd in active
            for place in range(len(crowd) + _EXTRA_TRIES * (len(crowd) < sizes[len(crowd[0])]))
        ]
        words = [mutated(crowd[place], n_tokens, random, SAME_LENGTH, most=2) for crowd, place in tries]
        for (crowd, place), word, is_fit in zip(tries, words, fits(words), strict=True):
            if is_fit and word not in present:
                present.add(word)
                if len(crowd) < sizes[len(word)]:
                    crowd.append(word)
                    grown_at[len(word)] = rounds
                else:
                    present.remove(crowd[place])
                    crowd[place] = word

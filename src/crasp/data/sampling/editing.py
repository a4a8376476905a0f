"""Finding words next to known ones. A word here is its token codes as bytes."""

from collections.abc import Callable, Mapping, Sequence
from random import Random

Judge = Callable[[Sequence[bytes]], list[bool]]

_MIXING_ROUNDS = 100
_STALE_ROUNDS = 30
_FEWEST_TRIES = 16


def edited(word: bytes, n_tokens: int, random: Random) -> bytes:
    """The word with one token replaced, added or dropped, or with two neighbours swapped."""
    edit, token = random.randrange(4), bytes([random.randrange(n_tokens)])
    place = random.randrange(len(word) + (edit == 1))
    middle, end = ((token, 1), (token, 0), (b"", 1), (word[place : place + 2][::-1], 2))[edit]
    return word[:place] + middle + word[place + end :]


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
            for place in range(len(crowd) + _FEWEST_TRIES * (len(crowd) < sizes[len(crowd[0])]))
        ]
        words = [_rearranged(crowd[place], n_tokens, random) for crowd, place in tries]
        for (crowd, place), word, is_fit in zip(tries, words, fits(words), strict=True):
            if is_fit and word not in present:
                present.add(word)
                if len(crowd) < sizes[len(word)]:
                    crowd.append(word)
                    grown_at[len(word)] = rounds
                else:
                    present.remove(crowd[place])
                    crowd[place] = word


def _rearranged(word: bytes, n_tokens: int, random: Random) -> bytes:
    """A word of the same length. Most changes keep the token counts, which sparse languages often fix."""
    roll, changed = random.random(), bytearray(word)
    low, high = sorted((int(random.random() * len(word)), int(random.random() * len(word))))
    if roll < 0.25:
        changed[low], changed[high] = word[high], word[low]
    elif roll < 0.45:
        changed[low : high + 1] = word[low : high + 1][::-1]
    elif roll < 0.7:
        cut = random.randint(low, high)
        changed[low : high + 1] = word[cut : high + 1] + word[low:cut]
    else:
        for place in (low, high) if roll < 0.85 else (random.choice((low, high)),):
            changed[place] = random.randrange(n_tokens)
    return bytes(changed)

"""Words worth trying on a model, as bytes of token codes."""

from itertools import groupby
from random import Random

_MOST_RUNS = 5
_LONGEST_BLOCK = 3
# Finer deletions wait until the coarse ones have made the word short.
_MOST_PIECES = 512


def run_count(word: bytes) -> int:
    return sum(1 for _ in groupby(word))


def stretched_words(n_tokens: int, length: int, count: int, random: Random) -> list[bytes]:
    """A few powers of short blocks. Their counts are as lopsided as those of random words never are."""
    words = []
    for _ in range(count):
        sizes = [_skewed(length, random) for _ in range(random.randrange(_MOST_RUNS))]
        sizes.insert(random.randint(0, len(sizes)), max(1, length - sum(sizes)))
        word = b""
        for size in sizes:
            width = random.choice([1, random.randint(1, _LONGEST_BLOCK)])
            word += (bytes(random.choices(range(n_tokens), k=width)) * size)[:size]
        words.append(word[:length])
    return words


def deletions(word: bytes) -> list[bytes]:
    """The word without each half, each quarter, and so on down to single tokens."""
    found, size = [], len(word) // 2
    while size and len(word) <= size * _MOST_PIECES:
        found += [word[:start] + word[start + size :] for start in range(0, len(word), size)]
        size //= 2
    return found


def mutations(word: bytes, n_tokens: int, count: int, random: Random) -> list[bytes]:
    """Random edits that make the word no longer. Deleting in two places at once keeps a balance of counts."""
    found = []
    for _ in range(count):
        edited, size = word, _skewed(len(word), random)
        for _ in range(random.randint(1, 3)):
            start = random.randint(0, max(0, len(edited) - size))
            before, span, after = edited[:start], edited[start : start + size], edited[start + size :]
            match random.randrange(6):
                case 0:
                    edited = before + bytes(sorted(span, reverse=random.random() < 0.5)) + after
                case 1:
                    edited = before + bytes([random.randrange(n_tokens)]) * len(span) + after
                case 2:
                    rest, place = before + after, random.randint(0, len(edited) - len(span))
                    edited = rest[:place] + span + rest[place:]
                case _:
                    edited = before + after
            size = random.choice([size, _skewed(len(word), random)])
        found.append(edited)
    return found


def _skewed(most: int, random: Random) -> int:
    """From 1 to `most`, with every order of magnitude as likely."""
    return int((most + 1) ** random.random())

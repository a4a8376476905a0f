"""Random words that uniform drawing would hardly ever give, and random changes to a word.

A word here is its token codes, from 0 to `n_tokens - 1`. Uniformly random words have nearly equal counts and
only short runs, so they miss most of what a program that counts can tell apart.
"""

from collections.abc import Sequence
from itertools import groupby
from random import Random
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

Codes = TypeVar("Codes", bytes, tuple[int, ...])
Edit = Literal["add", "drop", "fill", "repeat", "reverse", "sort", "move", "exchange", "stretch"]

# An edit that is listed several times is chosen that much more often.
ONE_STEP: tuple[Edit, ...] = ("add", "drop", "fill", "reverse")
SAME_LENGTH: tuple[Edit, ...] = ("fill", "reverse", "move", "exchange")
NO_LONGER: tuple[Edit, ...] = ("drop", "drop", "drop", "fill", "sort", "move")
ANY_EDIT: tuple[Edit, ...] = ("add", "drop", "drop", "fill", "repeat", "reverse", "move", "move", "stretch")

# Well below 1, so that a word often all but lacks some tokens.
_DIRICHLET = 0.3
# Enough for a^i b^j c^k and (a b)^n with something on either side.
_MOST_POWERS, _LONGEST_BLOCK = 5, 3


def skewed_words(
    n_tokens: int, length: int, count: int, rng: np.random.Generator, *, powers: float = 0.5
) -> NDArray[np.unsignedinteger[Any]]:
    """`count` rows of `length` codes with lopsided counts, in the smallest unsigned type that holds them.

    A share `powers` of the rows are a few powers of short blocks, such as `a^90 (b a)^4 b^2`. Each other row
    draws its tokens with odds of its own, and half of those rows repeat tokens in short runs.
    """
    words = np.empty((count, length), np.min_scalar_type(n_tokens - 1))
    for word in words if length else ():
        if rng.random() < powers:
            sizes = [int((length + 1) ** rng.random()) for _ in range(rng.integers(_MOST_POWERS))]
            sizes.insert(rng.integers(len(sizes) + 1), max(1, length - sum(sizes)))
            widths = np.maximum(1, rng.integers(1 - _LONGEST_BLOCK, _LONGEST_BLOCK + 1, len(sizes)))
            blocks = (rng.integers(n_tokens, size=width) for width in widths)
            word[:] = np.concatenate(list(map(np.resize, blocks, sizes)))[:length]
        else:
            codes = rng.choice(n_tokens, length, p=rng.dirichlet(np.full(n_tokens, _DIRICHLET)))
            word[:] = codes.repeat(rng.geometric(0.5, length) if rng.random() < 0.5 else 1)[:length]
    return words


def mutated(
    word: Codes,
    n_tokens: int,
    random: Random,
    edits: Sequence[Edit] = ANY_EDIT,
    *,
    most: int = 3,
    widest: int | None = None,
) -> Codes:
    """The word after 1 to `most` of these edits, more often few. The result may be empty, or the same word.

    An edit acts on a span of up to `widest` tokens, in which every order of magnitude is as likely:

    - `add` puts in a run of one token, `fill` overwrites the span with one, `drop` and `repeat` do as named;
    - `reverse` takes in one token more, so that at width 1 it swaps two neighbours;
    - `sort`, `move` and `exchange` (with another span) keep the token counts, as `reverse` does;
    - `stretch` lengthens every run of the word by the width, up to 3, which keeps counts in balance.

    With `ONE_STEP`, `most=1` and `widest=1` the result is one token's edit away.
    """
    make, chance, width = type(word), random.random, 0
    for _ in range(1 + int(most * chance() ** 2) if most > 1 else 1):
        # Two edits of one width can keep a balance of counts that either alone would upset.
        if not width or chance() < 0.5:
            width = int(((widest or len(word)) + 1) ** chance())
        edit = edits[int(chance() * len(edits))]
        size = 0 if edit == "add" else width + 1 if edit == "reverse" else width
        start = int(chance() * (len(word) + 1 - size)) if size < len(word) else 0
        before, span, after = word[:start], word[start : start + size], word[start + size :]
        if edit in ("add", "fill"):
            word = before + make([int(chance() * n_tokens)]) * (len(span) if size else width) + after
        elif edit in ("drop", "repeat"):
            word = before + span * (2 * (edit == "repeat")) + after
        elif edit in ("reverse", "sort"):
            order = span[::-1] if edit == "reverse" else make(sorted(span, reverse=chance() < 0.5))
            word = before + order + after
        elif edit == "move":
            rest, place = before + after, int(chance() * (len(word) - len(span) + 1))
            word = rest[:place] + span + rest[place:]
        elif edit == "exchange":
            place = int(chance() * max(1, len(after) - width + 1))
            word = before + after[place : place + width] + after[:place] + span + after[place + width :]
        else:
            word = stretched(word, min(width, 3))
    return word


def stretched(word: Codes, step: int) -> Codes:
    """The word with every run `step` tokens longer, or shorter but never gone."""
    return type(word)([code for code, run in groupby(word) for _ in range(max(1, len(list(run)) + step))])

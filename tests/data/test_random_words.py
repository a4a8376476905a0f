"""Skewed words and mutations."""

from collections import Counter
from itertools import groupby
from random import Random

import numpy as np
import pytest

from crasp.logic.random_words import NO_LONGER, ONE_STEP, SAME_LENGTH, mutated, skewed_words, stretched


@pytest.mark.parametrize(("n_tokens", "length"), [(1, 5), (2, 0), (3, 1), (256, 9), (1000, 40)])
def test_skewed_words_have_their_shape_and_tokens(n_tokens, length):
    words = skewed_words(n_tokens, length, 50, np.random.default_rng(0))
    assert words.shape == (50, length) and words.max(initial=0) < n_tokens
    assert (words.dtype == np.uint8) == (n_tokens <= 256)


@pytest.mark.parametrize("powers", [0, 1])
def test_skewed_words_cover_the_range_of_counts(powers):
    words = skewed_words(2, 200, 300, np.random.default_rng(0), powers=powers)
    assert set(words.sum(axis=1) // 41) == set(range(5))
    few_runs = sum(len(list(groupby(word))) in (2, 3, 4) for word in words.tolist())
    assert few_runs > 60 or not powers


def test_one_step_reaches_exactly_the_neighbours():
    word, random = (0, 1, 2, 0), Random(0)
    expected = {word[:i] + word[i + 1 :] for i in range(4)}
    expected |= {(*word[:i], word[i + 1], word[i], *word[i + 2 :]) for i in range(3)}
    expected |= {
        (*word[:i], c, *word[i + skip :]) for c in range(3) for skip in (0, 1) for i in range(5 - skip)
    }
    assert {mutated(word, 3, random, ONE_STEP, most=1, widest=1) for _ in range(2000)} == expected


@pytest.mark.parametrize("word", [b"", b"\1", bytes([0, 1, 2, 2, 1] * 6), (0, 300, 7, 7, 1)])
def test_edits_keep_what_they_promise(word):
    random = Random(0)
    for _ in range(300):
        assert type(mutated(word, 3, random)) is type(word)
        assert (
            len(mutated(word, 3, random, SAME_LENGTH))
            == len(word)
            >= len(mutated(word, 3, random, NO_LONGER))
        )
        assert Counter(mutated(word, 3, random, ("sort", "move", "exchange", "reverse"))) == Counter(word)
    assert len({mutated(word, 3, random) for _ in range(300)}) > 3 * len(word)


def test_stretching_keeps_every_run():
    assert (stretched((0, 0, 1), 1), stretched(b"aaab", -2)) == ((0, 0, 0, 1, 1), b"ab")

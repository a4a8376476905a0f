"""Many long words of a rare kind, from a few short ones, with nothing but a judge of words.

The words of a task such as sorting are too rare to hit and have too many states to count. But tokens can be
put into a short one, and most of a long one can be changed at once: shuffled, or with its tokens renamed.
Which changes work is found by trying them. A word here is its token codes as bytes.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import compress, groupby
from random import Random

import numpy as np

from crasp.logic.random_words import SAME_LENGTH, mutated, stretched

# Says for each of some words whether it is of the kind that is looked for.
Judge = Callable[[Sequence[bytes]], list[bool]]

# Words are judged in rounds of at least so many, and some 1,000 fruitless tries in a row end a search.
_ROUND, _STALE_ROUNDS = 128, 8
# Enough to reach length 1,000 two tokens at a time.
_MOST_GROWING_ROUNDS = 500
# So many words are changed for so many rounds before they multiply, and no longer resemble their ancestor.
_FOUNDERS, _MIXING_ROUNDS = 128, 80
# An input has seldom more fields than two operands and an answer.
_MOST_FIELDS = 3
# A change that worked this often is made on top of every other, as it costs next to no tries.
_SURE = 0.95


def grow(
    seeds: Iterable[bytes], lengths: list[int], fits: Judge, n_tokens: int, random: Random
) -> list[bytes]:
    """Words that fit, one for as many of `lengths` as putting tokens into the seeds reaches."""
    known: defaultdict[int, list[bytes]] = defaultdict(list)
    for word in seeds:
        known[len(word)].append(word)
    stale = 0
    for _ in range(_MOST_GROWING_ROUNDS):
        reached = sorted(known)
        missing = [length for length in lengths if length not in known and reached[:1] < [length]]
        if not reached or not missing or stale == _STALE_ROUNDS:
            break
        words = []
        for length in random.choices(missing, k=_ROUND):
            # Mostly the nearest shorter word, but that one may be a dead end.
            nearest = max(0, bisect_left(reached, length) - 1 - int(random.expovariate(1)))
            words.append(_longer(random.choice(known[reached[nearest]]), length, n_tokens, random))
        words = [word for word in words if 0 < len(word) <= max(missing)]
        for word in compress(words, fits(words)):
            known[len(word)].append(word)
        stale = 0 if len(known) > len(reached) else stale + 1
    return [word for length in lengths for word in known.get(length, [])[-1:]]


def _longer(word: bytes, length: int, n_tokens: int, random: Random) -> bytes:
    """The word with more tokens, and seldom more than `length`."""
    roll, room = random.random(), max(1, length - len(word))
    if roll < 1 / 12:
        return stretched(word, max(1, room // sum(1 for _ in groupby(word))))
    if roll < 1 / 3:
        return mutated(word, n_tokens, random, ("add", "repeat", "repeat"), widest=room)
    if roll < 2 / 3:
        token = bytes([random.randrange(n_tokens)])
        for _ in range(random.randint(1, 3)):
            place = random.randint(0, len(word))
            word = word[:place] + token + word[place:]
            token = token if random.random() < 0.5 else bytes([random.randrange(n_tokens)])
        return word
    # A new token goes beside each copy of its neighbour in the alphabet, which can keep an order right.
    present = sorted(set(word))
    new = random.choice([code for code in range(n_tokens) if code not in word] or present)
    old = present[min(max(bisect_left(present, new) - random.getrandbits(1), 0), len(present) - 1)]
    first, *rest = word.split(bytes([old]))
    pair, may_turn = bytes(random.sample([old, new], 2)), random.getrandbits(1)
    return first + b"".join(pair[:: -1 if may_turn and random.getrandbits(1) else 1] + part for part in rest)


class Mixer:
    """Changes words that fit into others of the same length that do, and learns which changes work.

    A *marker*, such as a separator, is a token that a word has once and that cannot be renamed. The *fields*
    are what lies between the markers.
    """

    def __init__(self, fits: Judge, n_tokens: int, random: Random, example: bytes) -> None:
        self._fits, self._n_tokens, self._random = fits, n_tokens, random
        self._rng = np.random.default_rng(random.getrandbits(128))
        self._markers = markers = self._markers_of(example)
        self._free = np.array([code for code in range(n_tokens) if code not in markers] or [0], np.uint8)
        self._field = re.compile(b"[^%s]+" % re.escape(markers) if markers else b"(?s).+")
        n_fields = min(_MOST_FIELDS, len(markers) + 1)
        self._changes: list[Callable[[bytes], bytes]] = [
            partial(mutated, n_tokens=n_tokens, random=random, edits=SAME_LENGTH, most=2),
            self._one_renamed,
            *(partial(self._renamed, keeps_order=keeps_order) for keeps_order in (False, True)),
            *(
                partial(change, field=n)
                for change in (self._shuffled, self._redrawn)
                for n in range(n_fields)
            ),
        ]
        self._worked, self._tried = np.ones(len(self._changes)), np.full(len(self._changes), 2.0)

    def multiply(self, crowds: Mapping[int, list[bytes]], sizes: Mapping[int, int], tries: int) -> None:
        """Grows each length's crowd of distinct words to its size, and spends `tries` on mixing them."""
        total = sum(sizes.values())
        if total > _FOUNDERS:
            few = {length: -(-size * _FOUNDERS // total) for length, size in sizes.items()}
            self._wander(
                {n: crowd for n, crowd in crowds.items() if len(crowd) <= few[n]}, few, _MIXING_ROUNDS
            )
        self._wander(crowds, sizes, min(_MIXING_ROUNDS, tries // max(total, 1)))

    def _wander(self, crowds: Mapping[int, list[bytes]], sizes: Mapping[int, int], rounds: int) -> None:
        present = {word for crowd in crowds.values() for word in crowd}
        # For each length, the tries since its crowd last grew.
        spent = {length: 0 for length, crowd in crowds.items() if crowd}
        while spent := {
            n: tries
            for n, tries in spent.items()
            if tries
            < (rounds * len(crowds[n]) if len(crowds[n]) >= sizes[n] else _ROUND * _STALE_ROUNDS // 2)
        }:
            places = []
            for length in spent:
                size, lacking = len(crowds[length]), sizes[length] - len(crowds[length])
                number = size if lacking <= 0 else min(size, 2 * lacking) + _ROUND // 8
                places += [(crowds[length], (place + spent[length]) % size) for place in range(number)]
                spent[length] += number
            changed = self._changed([crowd[place] for crowd, place in places])
            for (crowd, place), word in zip(places, changed, strict=True):
                if word and word not in present:
                    present.add(word)
                    if len(crowd) < sizes[len(word)]:
                        crowd.append(word)
                        spent[len(word)] = 0
                    else:
                        present.remove(crowd[place])
                        crowd[place] = word

    def _changed(self, words: list[bytes]) -> list[bytes | None]:
        """Each word after the sure changes and one more, or None where that does not fit."""
        rates = self._worked / self._tried
        for sure in compress(self._changes, rates > _SURE):
            words = list(map(sure, words))
        picks = self._rng.choice(len(rates), len(words), p=rates / rates.sum()).tolist()
        changed = [self._changes[pick](word) for pick, word in zip(picks, words, strict=True)]
        fit = self._fits(changed)
        worked = [is_fit and new != old for is_fit, new, old in zip(fit, changed, words, strict=True)]
        self._worked += np.bincount(picks, worked, len(rates))
        self._tried += np.bincount(picks, None, len(rates))
        return [word if is_fit else None for word, is_fit in zip(changed, fit, strict=True)]

    def _markers_of(self, word: bytes) -> bytes:
        others = self._random.sample(range(self._n_tokens), min(self._n_tokens, 8))
        pairs = [bytes([a, b]) for a in sorted(set(word)) if word.count(a) == 1 for b in others if a != b]
        swapped = [word.translate(bytes.maketrans(pair, pair[::-1])) for pair in pairs]
        free = {pair[0] for pair in compress(pairs, self._fits(swapped))}
        return bytes(sorted({pair[0] for pair in pairs} - free))

    def _one_renamed(self, word: bytes) -> bytes:
        pair = bytes([self._random.choice(word), self._random.randrange(self._n_tokens)])
        return word.translate(bytes.maketrans(pair, pair[::-1]))

    def _renamed(self, word: bytes, *, keeps_order: bool) -> bytes:
        old, new = self._free.tobytes(), self._rng.permutation(self._free).tobytes()
        if keeps_order:
            old = bytes(sorted(set(word).difference(self._markers)))
            new = bytes(sorted(new[: len(old)]))
        return word.translate(bytes.maketrans(old, new))

    def _shuffled(self, word: bytes, *, field: int) -> bytes:
        start, end = self._span(word, field)
        tokens = np.frombuffer(word, np.uint8).copy()
        self._rng.shuffle(tokens[start:end])
        return tokens.tobytes()

    def _redrawn(self, word: bytes, *, field: int) -> bytes:
        """Random tokens in a part of the field, whose width has any order of magnitude."""
        start, end = self._span(word, field)
        width = min(end - start, int((end - start + 1) ** self._random.random()))
        start = self._random.randint(start, end - width)
        tokens = self._free[(self._rng.random(width) * len(self._free)).astype(np.intp)]
        return word[:start] + tokens.tobytes() + word[start + width :]

    def _span(self, word: bytes, field: int) -> tuple[int, int]:
        spans = [match.span() for match in self._field.finditer(word)]
        return spans[field] if field < len(spans) else (0, 0)

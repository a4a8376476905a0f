"""Drawing the accepted or the rejected words of one language, by the best method that it allows.

*Counting* the words from each state and keeping random *trials* are both uniform. *Search* is not: it changes
a *crowd*, the known words of one length and verdict, which skewed trials or the solver started.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, compress, product
from math import inf
from random import Random
from typing import TypeVar

import numpy as np

from crasp.budget import Budget
from crasp.data.labels import TOKENS_AT_ONCE, Labeller
from crasp.data.sampling.counting import Counts
from crasp.data.sampling.neighbours import wander
from crasp.decide.finding import Finding
from crasp.logic.alphabet import Tokens
from crasp.logic.random_words import skewed_words
from crasp.machine.reader import Language

# The steps spent on counting states: some hundredths of a second, as random words may do, and then a second.
_FEW_STEPS, _MANY_STEPS = 20_000, 500_000
# Trials go on while they cost less than a search would, which so many of them show.
_LEAST_HIT_RATE, _FEWEST_TRIALS = 0.01, 300
# So many words are judged in a small part of a second.
_MOST_LISTED_WORDS = 20_000
# The solver is asked for a word unlike the known ones only while they are so few: each adds to its formula.
_MOST_EXCLUDED = 4
# A solver that cannot answer must leave most of the default minute to the other bins.
_SOLVER_SECONDS, _MOST_SOLVER_FAILURES = 5.0, 2

Option = TypeVar("Option", bound=Hashable)


class Draw(list[bytes]):
    """Distinct words, as token codes.

    `uniform`: among the words of one length that were not yet taken, each was equally likely.
    `exhaustive`: if there are fewer than were asked for, no more exist. `stopped` names a limit that ran out.
    """

    def __init__(self, taken: set[bytes], *, uniform: bool = True, exhaustive: bool = True) -> None:
        self.taken, self.uniform, self.exhaustive = taken, uniform, exhaustive
        self.stopped: str | None = None

    def take(self, words: Iterable[bytes], wanted: Counter[int]) -> None:
        """Adds new words while `wanted` asks for their length, and counts them off."""
        for word in words:
            if wanted[len(word)] > 0:
                wanted[len(word)] -= self._add(word)

    def take_first(self, count: int, words: Iterable[bytes]) -> None:
        """Adds up to `count` new words of any length."""
        for word in words:
            if count > 0:
                count -= self._add(word)

    def _add(self, word: bytes) -> bool:
        if word in self.taken:
            return False
        self.append(word)
        self.taken.add(word)
        return True


def spread(
    options: Iterable[Option], count: int, random: Random, fill: Callable[[Counter[Option]], None]
) -> None:
    """Shares `count` evenly. `fill` counts off what it supplies; what an option lacks goes to the others."""
    remaining = list(options)
    while count and remaining:
        share, extra = divmod(count, len(remaining))
        wanted = Counter(dict.fromkeys(remaining if share else (), share))
        wanted.update(random.sample(remaining, extra))
        fill(wanted)
        count = wanted.total()
        remaining = [option for option in remaining if not wanted[option]]


class Drawer:
    """Counts states if it may and can, or else tries random words, or else searches."""

    def __init__(
        self,
        language: Language,
        tokens: Tokens,
        random: Random,
        budget: Budget,
        *,
        counts_states: bool = True,
    ) -> None:
        self.language, self.tokens, self.random, self.budget = language, tokens, random, budget
        self.labeller = Labeller(language, tokens, budget)
        self._rng = np.random.default_rng(random.getrandbits(128))
        self._counts: Counts | None = None
        self._too_few_steps = -1
        self._counts_states = counts_states
        self._found: defaultdict[tuple[int, bool], list[bytes]] = defaultdict(list)
        self._all_found: set[tuple[int, bool]] = set()
        self._solver_failures = 0

    def judge(self, words: Sequence[bytes], verdict: bool = True) -> list[bool]:
        """Which words have this verdict."""
        return [found == verdict for found in self.labeller.verdicts(words)]

    def draw(self, lengths: Iterable[int], count: int, verdict: bool, into: Draw) -> Draw:
        """Adds up to `count` words, spread evenly over the lengths that have any."""
        spread(lengths, count, self.random, lambda wanted: self._fill(wanted, verdict, into))
        return into

    def is_small_up_to(self, length: int) -> bool:
        """Whether the words of up to this length have few states."""
        counts = Counts(self.labeller.reader, len(self.tokens), length, _FEW_STEPS, self.budget)
        return counts.longest == length

    def _fill(self, wanted: Counter[int], verdict: bool, into: Draw) -> None:
        uncounted = self._by_counting(list(wanted), wanted, verdict, into, _FEW_STEPS)
        sparse = [length for length in uncounted if not self._by_trial(length, wanted, verdict, into)]
        sparse = self._by_counting(sparse, wanted, verdict, into, _MANY_STEPS)
        self._by_search(sparse, wanted, verdict, into)

    def _by_counting(
        self, lengths: list[int], wanted: Counter[int], verdict: bool, into: Draw, steps: int
    ) -> list[int]:
        """Gives the lengths that are past counting in so many steps."""
        if not (lengths and self._counts_states):
            return lengths
        counts = self._counts
        if counts is None or (counts.longest < max(lengths) and steps > self._too_few_steps):
            counts = Counts(self.labeller.reader, len(self.tokens), max(lengths), steps, self.budget)
            self._too_few_steps = steps if counts.longest < max(lengths) else self._too_few_steps
            counts = self._counts = max(counts, self._counts or counts, key=lambda known: known.longest)
        uncounted = [length for length in lengths if length > counts.longest]
        lengths = [length for length in lengths if length <= counts.longest]
        while lengths:
            few = {length for length in lengths if counts.total(length, verdict, self.budget) is not None}
            # Where words are few, enough distinct ones are drawn to get past all that are taken.
            taken = Counter(map(len, into.taken if few else ()))
            asked = {n: wanted[n] + (n in few) * taken[n] for n in lengths}
            into.take(counts.draw(asked, verdict, self._rng, self.budget), wanted)
            lengths = [length for length in lengths if wanted[length] and length not in few]
        return uncounted

    def _by_trial(self, length: int, wanted: Counter[int], verdict: bool, into: Draw) -> bool:
        """Keeps those of uniformly random words that have the verdict. False if too few do."""
        n_tokens = len(self.tokens)
        if n_tokens ** min(length, 64) <= _MOST_LISTED_WORDS:
            words = list(map(bytes, product(range(n_tokens), repeat=length)))
            self.random.shuffle(words)
            into.take(compress(words, self.judge(words, verdict)), wanted)
            return True
        trials, asked = 0, wanted[length]
        while wanted[length]:
            if trials >= _FEWEST_TRIALS and asked - wanted[length] < _LEAST_HIT_RATE * trials:
                return False
            size = min(max(2 * wanted[length] + 8, trials), 1 + TOKENS_AT_ONCE // length)
            words = list(map(bytes, self._rng.integers(n_tokens, size=(size, length), dtype=np.uint8)))
            into.take(compress(words, self.judge(words, verdict)), wanted)
            trials += size
        return True

    def _by_search(self, lengths: list[int], wanted: Counter[int], verdict: bool, into: Draw) -> None:
        """Random changes to a few words that skewed trials or the solver found."""
        crowds = {length: self._found[length, verdict] for length in lengths}
        for length, crowd in crowds.items():
            if not crowd and (length, verdict) not in self._all_found:
                words = list(map(bytes, skewed_words(len(self.tokens), length, _FEWEST_TRIALS, self._rng)))
                crowd += list(dict.fromkeys(compress(words, self.judge(words, verdict))))[: wanted[length]]
        try:
            self._seed(sorted(length for length in lengths if not crowds[length]), verdict)
            while lengths:
                free = {n: crowds[n] for n in lengths if (n, verdict) not in self._all_found}
                sizes = {n: wanted[n] + len(into.taken.intersection(crowd)) for n, crowd in free.items()}
                wander(free, sizes, lambda words: self.judge(words, verdict), len(self.tokens), self.random)
                short = [length for length in free if len(crowds[length]) < sizes[length]]
                lengths = [length for length in short if self._find_another(length, verdict)]
        finally:
            # What was found counts even if time ran out.
            into.take(chain.from_iterable(crowds.values()), wanted)
            partly_known = [length for length in crowds if (length, verdict) not in self._all_found]
            into.uniform &= not partly_known
            into.exhaustive &= not any(wanted[length] for length in partly_known)

    def _seed(self, lengths: list[int], verdict: bool) -> None:
        """Finds a first word of each length. Asking for the shortest skips the lengths that have none."""
        found, all_found = self._found, self._all_found
        while lengths := [n for n in lengths if not found[n, verdict] and (n, verdict) not in all_found]:
            finding = self._solve(range(lengths[0], lengths[-1] + 1), verdict, [])
            if finding is None or not finding.proved:
                return
            shortest = finding.word.length if finding.word else inf
            self._all_found.update((length, verdict) for length in lengths if length < shortest)

    def _find_another(self, length: int, verdict: bool) -> bool:
        known = self._found[length, verdict]
        if len(known) > _MOST_EXCLUDED or (length, verdict) in self._all_found:
            return False
        finding = self._solve(range(length, length + 1), verdict, known)
        if finding and finding.word is None and finding.proved:
            self._all_found.add((length, verdict))
        return bool(finding and finding.word)

    def _solve(self, lengths: range, verdict: bool, excluded: list[bytes]) -> Finding | None:
        """Keeps any word that the solver finds. None if it has failed too often to ask again."""
        from crasp.data.solver_words import find_another

        if self._solver_failures >= _MOST_SOLVER_FAILURES:
            return None
        self.budget.check()
        share = self.budget.share(_SOLVER_SECONDS)
        finding = find_another(self.language, self.tokens, verdict, lengths, excluded, share)
        self._solver_failures += finding.word is None and not finding.proved
        if finding.word is not None:
            word = bytes(map(self.tokens.index, finding.word))
            if word not in self._found[len(word), verdict]:
                self._found[len(word), verdict].append(word)
        return finding

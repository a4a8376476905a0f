"""Searching for the words of one verdict, where they are too rare to hit and too varied to count.

A *crowd* is the known words of one length. It is started by skewed random words, by `growing` or by the
solver, and multiplies by random changes. So its words are not uniform.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import chain
from math import inf
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crasp.budget import Budget
from crasp.data.labels import Labeller
from crasp.data.sampling.draw import Draw
from crasp.data.sampling.growing import Mixer, grow
from crasp.decide.finding import Finding
from crasp.logic.random_words import skewed_words

# The solver is asked for a word unlike the known ones only while they are so few: each adds to its formula.
_MOST_EXCLUDED = 4
# A solver that cannot answer must leave most of the default minute to the other bins.
_SOLVER_SECONDS, _MOST_SOLVER_FAILURES = 5.0, 2
# With one word to start from, the solver only looks for lengths that growing has missed.
_SOLVER_MOMENT = 0.5
# Skewed words that have the verdict at all have it often.
_SKEWED_TRIALS = 300
# So many short words hold the shortest input, separator and answer, even between two more markers.
_SHORT_TRIALS, _SHORT_LENGTH, _TOKENS_FROM_EACH_END = 30_000, 8, 4
# The tries for moving a crowd apart, times the machine's gates past 100: about half a second's work.
_MIXING_WORK = 4_000_000


class CrowdSearch:
    """If the language `is_wide`, the solver is asked only for a first word.

    While the search `is_hurried`, the solver gets only a moment where other lengths have words, and `ran_out`
    says whether that was too short.
    """

    def __init__(self, labeller: Labeller, verdict: bool, random: Random, *, is_wide: bool) -> None:
        self._labeller, self._verdict, self._random, self._is_wide = labeller, verdict, random, is_wide
        self._rng = np.random.default_rng(random.getrandbits(128))
        self._n_tokens, self._budget = len(labeller.tokens), labeller.budget
        self._fits = partial(labeller.verdicts, verdict=verdict)
        self._crowds: defaultdict[int, list[bytes]] = defaultdict(list)
        # The lengths whose crowds are proved to hold all their words.
        self._whole: set[int] = set()
        self._mixer: Mixer | None = None
        self._solver_failures, self.is_hurried, self.ran_out = 0, True, False

    def fill(self, lengths: list[int], wanted: Counter[int], into: Draw) -> None:
        crowds = {length: self._crowds[length] for length in lengths}
        try:
            self._start_crowds(sorted(lengths), wanted)
            while free := {n: crowds[n] for n in lengths if crowds[n] and n not in self._whole}:
                self._mixer = self._mixer or Mixer(
                    self._fits, self._n_tokens, self._random, free[min(free)][0]
                )
                sizes = {n: wanted[n] + len(into.taken.intersection(crowd)) for n, crowd in free.items()}
                self._mixer.multiply(free, sizes, _MIXING_WORK // max(100, self._labeller.n_gates))
                lengths = [n for n in free if len(crowds[n]) < sizes[n] and self._find_another(n)]
        finally:
            # What was found counts even if time ran out.
            into.take(chain.from_iterable(crowds.values()), wanted)
            partly_known = crowds.keys() - self._whole
            into.uniform &= not any(map(crowds.get, partly_known))
            into.exhaustive &= not any(wanted[length] for length in partly_known)

    def _start_crowds(self, lengths: list[int], wanted: Counter[int]) -> None:
        """Finds first words for the lengths that have none, by ever more costly methods."""
        crowds = self._crowds

        def missing() -> list[int]:
            return [length for length in lengths if not crowds[length] and length not in self._whole]

        def grow_from(seeds: list[bytes]) -> None:
            for word in grow(seeds, missing(), self._fits, self._n_tokens, self._random):
                crowds[len(word)].append(word)

        # A second, unhurried pass is only for the solver.
        if missing() and self.is_hurried:
            skewed = self._hits(skewed_words(self._n_tokens, missing()[-1], _SKEWED_TRIALS, self._rng))
            for length in missing():
                crowds[length] += skewed(length)[: wanted[length]]
        if missing() and self.is_hurried:
            grow_from([crowd[0] for crowd in crowds.values() if crowd] + self._short_words(missing()[-1]))
        has_words = any(crowds[length] for length in lengths)
        if has_words and self._is_wide:
            return
        # Asking for the shortest word skips the lengths that have none.
        budget = self._budget.share(_SOLVER_MOMENT) if has_words and self.is_hurried else self._budget
        while (rest := missing()) and budget.seconds_left:
            finding = self._solve(range(rest[0], rest[-1] + 1), [], budget)
            if finding is None or not finding.proved:
                break
            if finding.word:
                grow_from(crowds[finding.word.length])
        self.ran_out |= bool(rest) and budget is not self._budget

    def _hits(self, rows: NDArray[Any]) -> Callable[[int], list[bytes]]:
        """Gives for each length the distinct prefixes of these words that have the verdict."""
        words = list(map(bytes, rows))
        fits = (
            np.frombuffer(b"".join(self._labeller.prefixes(words)), bool).reshape(rows.shape) == self._verdict
        )
        return lambda length: list(
            dict.fromkeys(words[n][:length] for n in np.flatnonzero(fits[:, length - 1]))
        )

    def _short_words(self, longest: int) -> list[bytes]:
        """Some of the shortest words with the verdict. Markers are mostly the first or last tokens."""
        every, few = np.arange(self._n_tokens, dtype=np.uint8), _TOKENS_FROM_EACH_END
        pool = np.union1d(every[:few], every[-few:])
        shape = min(_SHORT_TRIALS, len(pool) ** _SHORT_LENGTH), _SHORT_LENGTH
        hits = self._hits(np.vstack([self._rng.choice(pool, shape), self._rng.choice(every, shape)]))
        words = [word for length in range(1, _SHORT_LENGTH + 1) for word in hits(length)[:few]]
        if not words and (finding := self._solve(range(1, longest + 1), [], self._budget)) and finding.word:
            return self._crowds[finding.word.length][:1]
        return words

    def _find_another(self, length: int) -> bool:
        known = self._crowds[length]
        may_ask = len(known) <= _MOST_EXCLUDED and not self._is_wide
        finding = may_ask and self._solve(range(length, length + 1), known, self._budget)
        return bool(finding and finding.word)

    def _solve(self, lengths: range, excluded: list[bytes], budget: Budget) -> Finding | None:
        """Keeps the word that the solver finds, and what it proves. None if it has failed too often."""
        from crasp.data.solver_words import find_another

        if self._solver_failures >= _MOST_SOLVER_FAILURES:
            return None
        self._budget.check()
        language, tokens = self._labeller.language, self._labeller.tokens
        finding = find_another(
            language, tokens, self._verdict, lengths, excluded, budget.share(_SOLVER_SECONDS)
        )
        self._solver_failures += budget is self._budget and finding.word is None and not finding.proved
        if finding.proved:
            self._whole.update(n for n in lengths if n < (finding.word.length if finding.word else inf))
        if finding.word and (word := bytes(map(tokens.index, finding.word))) not in self._crowds[len(word)]:
            self._crowds[len(word)].append(word)
        return finding

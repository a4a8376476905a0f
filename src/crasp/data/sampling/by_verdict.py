"""Drawing the accepted or the rejected words of one language, by the best method that it allows.

*Counting* the words from each state and keeping random *trials* are both uniform. *Search* is not: it changes
a *crowd*, the known words of one length and verdict, started by skewed trials, by `growing` or by the solver.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from itertools import chain, compress, product
from math import inf
from random import Random
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from crasp.budget import Budget
from crasp.data.labels import TOKENS_AT_ONCE, Labeller
from crasp.data.sampling.counting import Counts
from crasp.data.sampling.growing import Mixer, grow
from crasp.decide.finding import Finding
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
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
# With one word to start from, the solver only looks for lengths that growing has missed.
_SOLVER_MOMENT = 0.5
# States that multiply by more than this with each token, or that the few steps do not cover to this
# length, cannot be counted much further.
_WIDEST_BRANCHING, _LEAST_PROMISING_LENGTH = 6, 8
# So many short words hold the shortest input, separator and answer, even between two more markers.
_SHORT_TRIALS, _SHORT_LENGTH, _TOKENS_FROM_EACH_END = 30_000, 8, 4
# The tries for moving a crowd apart, times the machine's gates past 100: about half a second's work.
_MIXING_WORK = 4_000_000

Option = TypeVar("Option", bound=Hashable)


class Draw(list[bytes]):
    """Distinct words, as token codes.

    `uniform`: among the words of one length that were not yet taken, each was equally likely.
    `exhaustive`: if there are fewer than were asked for, no more exist. `stopped` names a limit that ran out.
    `is_usual`: a task drew them in its own way.
    """

    def __init__(self, taken: set[bytes], *, uniform: bool = True, exhaustive: bool = True) -> None:
        self.taken, self.uniform, self.exhaustive = taken, uniform, exhaustive
        self.stopped: str | None = None
        self.is_usual = False

    def take(self, words: Iterable[bytes], wanted: Counter[int]) -> None:
        """Adds new words while `wanted` asks for their length, and counts them off."""
        for word in words:
            if wanted[len(word)] > 0:
                wanted[len(word)] -= self.add(word)

    def take_first(self, count: int, words: Iterable[bytes]) -> None:
        """Adds up to `count` new words of any length."""
        for word in words:
            if count > 0:
                count -= self.add(word)

    def add(self, word: bytes) -> bool:
        """False if the word was taken."""
        if word in self.taken:
            return False
        self.append(word)
        self.taken.add(word)
        return True


class _Hits(NamedTuple):
    """Words of one length, and for each of their prefixes whether it has the verdict that is looked for."""

    words: list[bytes]
    fits: NDArray[np.bool_]

    def of_length(self, length: int) -> list[bytes]:
        return list(
            dict.fromkeys(self.words[row][:length] for row in np.flatnonzero(self.fits[:, length - 1]))
        )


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
        # Whether the solver gets only a moment where other lengths have words, and whether one was too short.
        self._is_hurried = self._ran_out = False
        self._mixers: dict[bool, Mixer] = {}

    def judge(self, words: Sequence[bytes], verdict: bool = True) -> list[bool]:
        """Which words have this verdict."""
        return [found == verdict for found in self.labeller.verdicts(words)]

    def draw(self, lengths: Iterable[int], count: int, verdict: bool, into: Draw) -> Draw:
        """Adds up to `count` words, spread evenly over the lengths that have any."""
        lengths, goal, was_exhaustive = list(lengths), len(into) + count, into.exhaustive
        fill = partial(self._fill, verdict=verdict, into=into)
        self._is_hurried, self._ran_out = True, False
        spread(lengths, count, self.random, fill)
        if len(into) < goal and self._ran_out:
            # The lengths that had words could not make up for the others, so these deserve more time.
            self._is_hurried, into.exhaustive = False, was_exhaustive
            spread(lengths, goal - len(into), self.random, fill)
        return into

    def is_small_up_to(self, length: int) -> bool:
        """Whether the words of up to this length have few states."""
        if self._branches_widely:
            return False
        counts = Counts(self.labeller.reader, len(self.tokens), length, _FEW_STEPS, self.budget)
        return counts.longest == length

    @cached_property
    def _branches_widely(self) -> bool:
        """Whether a program keeps many counts apart. This costs far less than its `reader` does."""
        if not isinstance(self.language, Program) or len(self.tokens) <= _WIDEST_BRANCHING:
            return False
        reader = self.labeller.task_reader
        codes = np.linspace(0, len(self.tokens) - 1, _WIDEST_BRANCHING + 4).astype(int).tolist()
        new, seen = [reader.start], {reader.start}
        for _ in range(3):
            # A second state is tried, as the first may be a dead end.
            after = (
                dict.fromkeys(reader.step(state, code)[0] for code in codes) for state in new[-3:-1] or new
            )
            unseen = ([state for state in states if state not in seen] for states in after)
            if not (new := next((states for states in unseen if len(states) > _WIDEST_BRANCHING), [])):
                return False
            seen.update(new)
        return True

    def _fill(self, wanted: Counter[int], verdict: bool, into: Draw) -> None:
        sparse: list[int] = []
        hit: _Hits | None = None
        uncounted = self._by_counting(list(wanted), wanted, verdict, into, _FEW_STEPS)
        for length in uncounted:
            is_hopeless = hit is not None and not hit.of_length(length) and not self._can_list(length)
            if is_hopeless or not self._by_trial(length, wanted, verdict, into):
                sparse.append(length)
                # Other lengths are then likely to fail as well, and one batch of words shows which.
                shape = _FEWEST_TRIALS, max(uncounted)
                hit = hit or self._hits(
                    self._rng.integers(len(self.tokens), size=shape, dtype=np.uint8), verdict
                )
        counted = self._counts.longest if self._counts else 0
        is_explosive = isinstance(self.language, Program) and counted < _LEAST_PROMISING_LENGTH
        if sparse and not (is_explosive and min(sparse) > 4 * _LEAST_PROMISING_LENGTH):
            sparse = self._by_counting(sparse, wanted, verdict, into, _MANY_STEPS)
        if sparse:
            self._by_search(sparse, wanted, verdict, into)

    def _hits(self, rows: NDArray[Any], verdict: bool) -> "_Hits":
        words = list(map(bytes, rows))
        return _Hits(
            words, np.frombuffer(b"".join(self.labeller.prefixes(words)), bool).reshape(rows.shape) == verdict
        )

    def _by_counting(
        self, lengths: list[int], wanted: Counter[int], verdict: bool, into: Draw, steps: int
    ) -> list[int]:
        """Gives the lengths that are past counting in so many steps."""
        if not (lengths and self._counts_states) or self._branches_widely:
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

    def _can_list(self, length: int) -> bool:
        return bool(len(self.tokens) ** min(length, 64) <= _MOST_LISTED_WORDS)

    def _by_trial(self, length: int, wanted: Counter[int], verdict: bool, into: Draw) -> bool:
        """Keeps those of uniformly random words that have the verdict. False if too few do."""
        n_tokens = len(self.tokens)
        if self._can_list(length):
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
        """Random changes to a few words of each length."""
        crowds = {length: self._found[length, verdict] for length in lengths}
        fits = partial(self.judge, verdict=verdict)
        try:
            self._start_crowds(sorted(lengths), wanted, verdict)
            while lengths:
                free = {n: crowds[n] for n in lengths if crowds[n] and (n, verdict) not in self._all_found}
                if not free:
                    break
                if verdict not in self._mixers:
                    self._mixers[verdict] = Mixer(fits, len(self.tokens), self.random, free[min(free)][0])
                sizes = {n: wanted[n] + len(into.taken.intersection(crowd)) for n, crowd in free.items()}
                self._mixers[verdict].multiply(free, sizes, _MIXING_WORK // max(100, self.labeller.n_gates))
                short = [length for length in free if len(crowds[length]) < sizes[length]]
                lengths = [length for length in short if self._find_another(length, verdict)]
        finally:
            # What was found counts even if time ran out.
            into.take(chain.from_iterable(crowds.values()), wanted)
            partly_known = [length for length in crowds if (length, verdict) not in self._all_found]
            into.uniform &= not any(map(crowds.get, partly_known))
            into.exhaustive &= not any(wanted[length] for length in partly_known)

    def _start_crowds(self, lengths: list[int], wanted: Counter[int], verdict: bool) -> None:
        """Finds first words for the lengths that have none, by ever more costly methods."""
        found, n_tokens = self._found, len(self.tokens)

        def missing() -> list[int]:
            return [n for n in lengths if not found[n, verdict] and (n, verdict) not in self._all_found]

        def grow_from(seeds: list[bytes]) -> None:
            for word in grow(seeds, missing(), partial(self.judge, verdict=verdict), n_tokens, self.random):
                found[len(word), verdict].append(word)

        # A second, unhurried pass is only for the solver.
        if missing() and self._is_hurried:
            skewed = self._hits(skewed_words(n_tokens, missing()[-1], _FEWEST_TRIALS, self._rng), verdict)
            for length in missing():
                found[length, verdict] += skewed.of_length(length)[: wanted[length]]
        if missing() and self._is_hurried:
            known = [
                crowd[0] for (_, its_verdict), crowd in found.items() if crowd and its_verdict == verdict
            ]
            grow_from(known + self._short_words(missing()[-1], verdict))
        has_words = any(found[length, verdict] for length in lengths)
        if has_words and self._branches_widely:
            return
        # Asking for the shortest word skips the lengths that have none.
        budget = self.budget.share(_SOLVER_MOMENT) if has_words and self._is_hurried else self.budget
        while (rest := missing()) and budget.seconds_left:
            finding = self._solve(range(rest[0], rest[-1] + 1), verdict, [], budget)
            if finding is None or not finding.proved:
                break
            shortest = finding.word.length if finding.word else inf
            self._all_found.update((length, verdict) for length in rest if length < shortest)
            if finding.word:
                grow_from(found[finding.word.length, verdict])
        self._ran_out |= bool(rest) and budget is not self.budget

    def _short_words(self, longest: int, verdict: bool) -> list[bytes]:
        """Some of the shortest words with this verdict. Markers are mostly the first or last tokens."""
        every, few = np.arange(len(self.tokens), dtype=np.uint8), _TOKENS_FROM_EACH_END
        pool = np.union1d(every[:few], every[-few:])
        shape = min(_SHORT_TRIALS, len(pool) ** _SHORT_LENGTH), _SHORT_LENGTH
        hits = self._hits(np.vstack([self._rng.choice(pool, shape), self._rng.choice(every, shape)]), verdict)
        words = [word for length in range(1, _SHORT_LENGTH + 1) for word in hits.of_length(length)[:few]]
        if not words and (finding := self._solve(range(1, longest + 1), verdict, [], self.budget)):
            if finding.word:
                return self._found[finding.word.length, verdict][:1]
            self._all_found.update((n, verdict) for n in range(1, longest + 1) if finding.proved)
        return words

    def _find_another(self, length: int, verdict: bool) -> bool:
        known = self._found[length, verdict]
        if len(known) > _MOST_EXCLUDED or (length, verdict) in self._all_found:
            return False
        finding = self._solve(range(length, length + 1), verdict, known, self.budget)
        if finding and finding.word is None and finding.proved:
            self._all_found.add((length, verdict))
        return bool(finding and finding.word)

    def _solve(self, lengths: range, verdict: bool, excluded: list[bytes], budget: Budget) -> Finding | None:
        """Keeps any word that the solver finds. None if it has failed too often to ask again."""
        from crasp.data.solver_words import find_another

        if self._solver_failures >= _MOST_SOLVER_FAILURES:
            return None
        self.budget.check()
        share = budget.share(_SOLVER_SECONDS)
        finding = find_another(self.language, self.tokens, verdict, lengths, excluded, share)
        self._solver_failures += budget is self.budget and finding.word is None and not finding.proved
        if finding.word is not None:
            word = bytes(map(self.tokens.index, finding.word))
            if word not in self._found[len(word), verdict]:
                self._found[len(word), verdict].append(word)
        return finding

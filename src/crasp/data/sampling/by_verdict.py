"""Drawing the accepted or the rejected words of one language, by the best method that it allows.

*Counting* the words from each state and keeping random *trials* are both uniform. `searching` is not.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property, partial
from itertools import compress, product
from random import Random

import numpy as np

from crasp.budget import Budget
from crasp.data.labels import TOKENS_AT_ONCE, Labeller
from crasp.data.sampling.counting import Counts
from crasp.data.sampling.draw import Draw, spread
from crasp.data.sampling.searching import CrowdSearch
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.machine.reader import Language

# The steps spent on counting states: some hundredths of a second, as random words may do, and then a second.
_FEW_STEPS, _MANY_STEPS = 20_000, 500_000
# Trials go on while they cost less than a search would, which so many of them show.
_LEAST_HIT_RATE, _FEWEST_TRIALS = 0.01, 300
# So many words are judged in a small part of a second.
_MOST_LISTED_WORDS = 20_000
# States that multiply by more than this with each token cannot be counted far. Trying it on such a program
# takes five to ten times as long as the search.
_WIDEST_BRANCHING = 6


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
        self._counts_states, self._too_few_steps = counts_states, -1
        self._searches: dict[bool, CrowdSearch] = {}

    def draw(self, lengths: Iterable[int], count: int, verdict: bool, into: Draw) -> Draw:
        """Adds up to `count` words, spread evenly over the lengths that have any."""
        lengths, goal, was_exhaustive = list(lengths), len(into) + count, into.exhaustive
        fill = partial(self._fill, verdict=verdict, into=into)
        if search := self._searches.get(verdict):
            search.is_hurried, search.ran_out = True, False
        spread(lengths, count, self.random, fill)
        if len(into) < goal and (search := self._searches.get(verdict)) and search.ran_out:
            # The lengths that had words could not make up for the others, so these deserve more time.
            search.is_hurried, into.exhaustive = False, was_exhaustive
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
        """Whether states never merge, or a program keeps many counts apart. Its `reader` would cost more."""
        if not isinstance(self.language, Program):
            return self.labeller.reader.on_word is not None
        if len(self.tokens) <= _WIDEST_BRANCHING:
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
        uncounted = self._by_counting(list(wanted), wanted, verdict, into, _FEW_STEPS)
        sparse = [length for length in uncounted if not self._by_trial(length, wanted, verdict, into)]
        if sparse := self._by_counting(sparse, wanted, verdict, into, _MANY_STEPS):
            if verdict not in self._searches:
                search = CrowdSearch(self.labeller, verdict, self.random, is_wide=self._branches_widely)
                self._searches[verdict] = search
            self._searches[verdict].fill(sparse, wanted, into)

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

    def _by_trial(self, length: int, wanted: Counter[int], verdict: bool, into: Draw) -> bool:
        """Keeps those of uniformly random words that have the verdict. False if too few do."""
        n_tokens = len(self.tokens)
        if n_tokens ** min(length, 64) <= _MOST_LISTED_WORDS:
            words = list(map(bytes, product(range(n_tokens), repeat=length)))
            self.random.shuffle(words)
            into.take(compress(words, self.labeller.verdicts(words, verdict)), wanted)
            return True
        trials, asked = 0, wanted[length]
        while wanted[length]:
            if trials >= _FEWEST_TRIALS and asked - wanted[length] < _LEAST_HIT_RATE * trials:
                return False
            size = min(max(2 * wanted[length] + 8, trials), 1 + TOKENS_AT_ONCE // length)
            words = list(map(bytes, self._rng.integers(n_tokens, size=(size, length), dtype=np.uint8)))
            into.take(compress(words, self.labeller.verdicts(words, verdict)), wanted)
            trials += size
        return True

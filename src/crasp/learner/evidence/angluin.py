"""An automaton from queries, by Angluin's algorithm L*, with one new suffix for each counterexample.

Two prefixes are one state until the verdicts after some suffix tell them apart. This reaches the regular
targets whose programs are too large to guess.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate

from crasp.automata.mealy import Mealy
from crasp.budget import Budget

Codes = tuple[int, ...]

# Most targets are not regular, and this is where the algorithm gives up on them.
_MOST_STATES = 80


def learn_automaton(
    width: int,
    accepts: Callable[[Sequence[Codes]], Sequence[bool]],
    counterexample: Callable[[Mealy], Codes | None],
    budget: Budget,
) -> Mealy | None:
    """A table that has no counterexample, or None if that takes many states. `width` counts the tokens."""
    letters: list[Codes] = [(code,) for code in range(width)]
    prefixes: list[Codes] = [()]
    suffixes = letters.copy()
    rows: dict[Codes, tuple[bool, ...]] = {}

    def fill(words: list[Codes]) -> None:
        budget.check()
        missing = [(word, suffix) for word in words for suffix in suffixes[len(rows.get(word, ())) :]]
        for (word, _), verdict in zip(
            missing, accepts([word + suffix for word, suffix in missing]), strict=True
        ):
            rows[word] = (*rows.get(word, ()), verdict)

    while True:
        fill(list(rows) or [()])
        states = {rows[prefix]: state for state, prefix in enumerate(prefixes)}
        targets = []
        for prefix in prefixes:
            successors = [prefix + letter for letter in letters]
            fill(successors)
            for word in successors:
                if states.setdefault(rows[word], len(prefixes)) == len(prefixes):
                    prefixes.append(word)
            if len(prefixes) > _MOST_STATES:
                return None
            targets.append(tuple(states[rows[word]] for word in successors))
        table = Mealy(targets, [rows[prefix][:width] for prefix in prefixes])
        wrong = counterexample(table)
        if wrong is None:
            return table
        suffixes.append(_telling_suffix(wrong, table, prefixes, accepts))


def _telling_suffix(
    word: Codes, table: Mealy, prefixes: list[Codes], accepts: Callable[[Sequence[Codes]], Sequence[bool]]
) -> Codes:
    """Bisects for the step at which swapping the word's start for its state's prefix changes the verdict."""
    states = list(accumulate(word, lambda state, code: table.targets[state][code], initial=0))
    (truth,) = accepts([word])
    low, high = 0, len(word) - 1
    while high - low > 1:
        middle = (low + high) // 2
        (verdict,) = accepts([prefixes[states[middle]] + word[middle:]])
        low, high = (middle, high) if verdict == truth else (low, middle)
    return word[high:]

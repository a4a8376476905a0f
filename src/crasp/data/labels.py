"""What a language says at each position of a word: its verdict, DFA state and next tokens."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from crasp.automata.dfa import Dfa
from crasp.automata.regular import minimal_dfa
from crasp.budget import Budget, OutOfBudget
from crasp.decide.system.states import reader_of
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word
from crasp.machine.bulk import Bulk
from crasp.machine.lowering import lower
from crasp.machine.reader import Language, Reader
from crasp.syntax.codes import Coding

# Past so many states, the search for an accepted continuation gives way to the solver.
_MOST_SEARCHED_STATES = 500
# So many take a few megabytes, and a small part of a second between looks at the clock.
TOKENS_AT_ONCE = 1 << 22

Codes = Sequence[int]


class Labeller:
    """Words are their token codes, as bytes or as `coding` packs them."""

    def __init__(self, language: Language, tokens: Tokens, budget: Budget) -> None:
        self.language, self.tokens, self.budget = language, tokens, budget
        self.coding = Coding(tokens)
        self._following: dict[Hashable, Tokens] = {}
        self._can_accept: dict[Hashable, bool] = {}

    @cached_property
    def reader(self) -> Reader:
        return reader_of(self.language, self.tokens)

    @cached_property
    def dfa(self) -> Dfa:
        """Numbered as `convert --to dfa` numbers it. Raises `LimitError` if the states do not close."""
        return minimal_dfa(self.language, self.tokens, self.budget)

    @cached_property
    def _bulk(self) -> Bulk:
        return Bulk(lower(self.language, self.tokens))

    def decode(self, word: Codes) -> Tokens:
        # One getter is three times as fast as a map, but gives a tuple only for two items or more.
        tokens: Tokens = itemgetter(*word)(self.tokens) if len(word) > 1 else (self.tokens[word[0]],)
        return tokens

    def verdicts(self, words: Sequence[Codes]) -> list[bool]:
        found: list[bool] = []
        for codes, lengths in self._batches(words):
            self.budget.check()
            found += self._bulk.ragged(codes, lengths).tolist()
        return found

    def prefixes(self, words: Sequence[Codes]) -> Iterator[bytes]:
        """For each word, a 0 or a 1 for each of its prefixes."""
        for codes, lengths in self._batches(words):
            verdicts = self._bulk.ragged(codes, lengths, every=True).tobytes()
            yield from (verdicts[start:end] for start, end in pairwise(accumulate(lengths, initial=0)))

    def _batches(self, words: Sequence[Any]) -> Iterator[tuple[Any, list[int]]]:
        at_once = max(1, TOKENS_AT_ONCE // max(map(len, words), default=1))
        for first in range(0, len(words), at_once):
            batch = words[first : first + at_once]
            yield np.frombuffer(b"".join(batch), self.coding.typecode), list(map(len, batch))

    def states(self, word: Codes) -> list[int]:
        targets, state = self.dfa.targets, 0
        return [state := targets[state][code] for code in word]

    def following(self, word: Codes) -> list[Tokens]:
        """After each prefix, the tokens with which some accepted word goes on."""
        state, sets = self.reader.start, []
        for length, code in enumerate(word, 1):
            state, _ = self.reader.step(state, code)
            if state not in self._following:
                self._following[state] = tuple(
                    token
                    for place, token in enumerate(self.tokens)
                    if self._leads_to_acceptance(state, [*word[:length], place])
                )
            sets.append(self._following[state])
            if not sets[-1]:
                break
        return sets + [()] * (len(word) - len(sets))

    def _leads_to_acceptance(self, state: Hashable, prefix: Codes) -> bool:
        """`state` is that before the last token of `prefix`."""
        self.budget.check()
        state, accepted = self.reader.step(state, prefix[-1])
        if not accepted and state not in self._can_accept:
            found = self._search(state)
            self._can_accept[state] = self._solve(prefix) if found is None else found
        return accepted or self._can_accept[state]

    def _search(self, start: Hashable) -> bool | None:
        """Whether some continuation is accepted, or None if there are too many to tell."""
        states, seen = [start], {start}
        for state in states:
            known = self._can_accept.get(state, self.reader.settled(state))
            if known:
                return True
            if len(states) > _MOST_SEARCHED_STATES:
                return None
            for code in range(len(self.tokens)) if known is None else ():
                target, accepted = self.reader.step(state, code)
                if accepted:
                    return True
                if target not in seen:
                    seen.add(target)
                    states.append(target)
        self._can_accept.update(dict.fromkeys(states, False))
        return False

    def _solve(self, prefix: Codes) -> bool:
        from crasp.data.solver_words import find_completion

        finding = find_completion(self.language, self.tokens, prefix, self.budget)
        if finding.word is None and not finding.proved:
            word = Word.of(self.decode(prefix))
            raise OutOfBudget(f"cannot tell whether an accepted word begins with {word}: {finding.reason}")
        return finding.word is not None

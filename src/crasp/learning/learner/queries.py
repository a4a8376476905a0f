"""A teacher that knows its target only through membership queries and counterexamples."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np

from crasp.automata.mealy import Mealy
from crasp.automata.regular import Regular
from crasp.budget import Budget, OutOfBudget
from crasp.decide.finding import Finding
from crasp.learning.learner.observation import Codes, observe
from crasp.learning.learner.sample import Row, Sample
from crasp.learning.learner.teacher import Teacher
from crasp.logic.alphabet import Tokens, closed_alphabet
from crasp.logic.formula import Formula
from crasp.logic.program import Program
from crasp.machine.reader import Language

MAX_COUNTEREXAMPLE_LENGTH = 2_000_000

_SHORT_WORDS = 150
_RANDOM_WORDS = 200
_RANDOM_LENGTH = 40
_GENERATIONS = 3
_MUTANTS = 150
_MUTATED_TOKENS = 6000


class Oracle(NamedTuple):
    """All that the learner may ask: the verdict at each position of rows of codes, and for a difference."""

    verdicts: Callable[[Any], Any]
    difference: Callable[[Language, Budget], Finding]


class QueryTeacher(Teacher):
    """`doubt` says why the last question about equivalence got no answer. `table` is proved to be the target's."""

    def __init__(self, oracle: Oracle, tokens: Tokens, rng: np.random.Generator) -> None:
        self._oracle = oracle
        self._random = random.Random(int(rng.integers(1 << 62)))
        self._width = len(tokens)
        self._rows: dict[Codes, Row] = {}
        self._verdicts: dict[Formula, bool | None] = {}
        self.queries = self.counterexamples = 0
        self.doubt: str | None = None
        self.unproved: Formula | None = None
        self.table: Mealy | None = None
        self._explore(self._first_queries())
        super().__init__(Sample(tokens, self._rows.values()), rng)

    def confirms(self, formula: Formula, budget: Budget) -> bool | None:
        if not self.fits(formula):
            return False
        if formula not in self._verdicts:
            verdict, _ = self._ask(Program(formula), budget)
            self._verdicts[formula] = verdict
            if verdict is None:
                self.unproved = formula
        return self._verdicts[formula]

    def automaton(self, budget: Budget) -> Mealy | None:
        def counterexample(table: Mealy) -> Codes | None:
            if (word := self._known_mistake(table)) is not None:
                return word
            codes = {None: 0} | {name: code for code, name in enumerate(self.tokens)}
            guess = Regular(table, codes, matches_empty=False, alphabet=closed_alphabet(self.tokens))
            verdict, word = self._ask(guess, budget)
            if verdict is None:
                raise OutOfBudget(self.doubt)
            return word

        self.table = observe(self._width, self._accepts, counterexample, budget)
        return self.table

    def _ask(self, guess: Language, budget: Budget) -> tuple[bool | None, Codes | None]:
        finding = self._oracle.difference(guess, budget)
        if finding.word is None:
            self.doubt = self.doubt if finding.proved else finding.reason
            return finding.proved or None, None
        if finding.word.length > MAX_COUNTEREXAMPLE_LENGTH:
            self.doubt = (
                f"a counterexample has {finding.word.length:,} tokens, "
                f"past the limit of {MAX_COUNTEREXAMPLE_LENGTH:,}"
            )
            return None, None
        self.counterexamples += 1
        codes = {name: code for code, name in enumerate(self.tokens)}
        word = tuple(map(codes.__getitem__, finding.word))
        # The word goes last, and with it some of its neighbours.
        self._explore([word, *_resized(word), *self._mutants([word])])
        self.known = Sample(self.tokens, self._rows.values())
        self.show([int(self.known.ends()[list(self._rows).index(word)])])
        if isinstance(guess, Program):
            self.fits(guess.output)
        return False, word

    def _known_mistake(self, table: Mealy) -> Codes | None:
        for word, (_, labels) in self._rows.items():
            state = 0
            for place, (code, label) in enumerate(zip(word, labels.tolist(), strict=True)):
                if table.accepts[state][code] != label:
                    return word[: place + 1]
                state = table.targets[state][code]
        return None

    def _label(self, words: Sequence[Codes]) -> list[Row]:
        """Words of about one length are asked for together."""
        self.queries += len(words)
        batches = defaultdict(list)
        for place, word in enumerate(words):
            batches[(len(word) // 32).bit_length()].append(place)
        rows: dict[int, Row] = {}
        for places in batches.values():
            length = max(len(words[place]) for place in places)
            codes = np.array([words[place] + (0,) * (length - len(words[place])) for place in places], np.int32)
            for place, row, labels in zip(places, codes, self._oracle.verdicts(codes), strict=True):
                rows[place] = row[: len(words[place])], labels[: len(words[place])]
        return [rows[place] for place in range(len(words))]

    def _accepts(self, words: Sequence[Codes]) -> list[bool]:
        return [bool(labels[-1]) for _, labels in self._label(words)]

    def _explore(self, words: list[Codes]) -> None:
        """Asks for the words, and then for changes of those with the rarer verdict: few random words have it."""
        for _ in range(_GENERATIONS):
            words = [word for word in dict.fromkeys(words) if word and word not in self._rows]
            if not words:
                return
            rows = self._label(words)
            self._rows.update(zip(words, rows, strict=True))
            rarer = np.concatenate([labels for _, labels in rows]).mean() < 0.5
            lasts = (np.flatnonzero(labels == rarer)[-1:].tolist() for _, labels in rows)
            words = self._mutants(list(dict.fromkeys(w[: i + 1] for w, last in zip(words, lasts, strict=True) for i in last)))

    def _first_queries(self) -> list[Codes]:
        codes, choices = range(self._width), self._random.choices
        length = max(n for n in range(1, 8) if n == 1 or self._width**n <= _SHORT_WORDS)
        words = list(product(codes, repeat=length))
        for _ in range(_RANDOM_WORDS):
            weights = [self._random.random() ** 3 + 0.001 for _ in codes]
            stay = self._random.choice([1, 1, 2, 5])
            runs = ([code] * self._random.randint(1, stay) for code in choices(codes, weights, k=_RANDOM_LENGTH))
            words.append(tuple(code for run in runs for code in run)[: self._random.randint(4, _RANDOM_LENGTH)])
        return words

    def _mutants(self, parents: list[Codes]) -> list[Codes]:
        pick = self._random.randrange
        mutants = []
        for _ in range(min(_MUTANTS, _MUTATED_TOKENS // max(map(len, parents))) if parents else 0):
            word, other = parents[pick(len(parents))], parents[pick(len(parents))]
            for _ in range(1 + pick(2)):
                start = pick(len(word) + 1)
                end, letter = start + 1 + pick(3), (pick(self._width),)
                word = word[:start] + self._random.choice(
                    [
                        word[start + 1 :],
                        word[end:],
                        letter + word[start:],
                        letter + word[start + 1 :],
                        word[start:end] + word[start:],
                        word[start:end][::-1] + word[end:],
                        other + word[start:],
                    ]
                )
            mutants.append((*word, *(pick(self._width) for _ in range(pick(4)))))
        return mutants


def _resized(word: Codes) -> list[Codes]:
    """The word with all runs one shorter, and one longer: a shortest counterexample lies next to a bound."""
    runs = [(code, len(list(run))) for code, run in groupby(word)]
    return [tuple(c for code, length in runs for c in [code] * max(1, length + step)) for step in (-1, 1)]

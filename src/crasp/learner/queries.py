"""A teacher that knows its target only through membership queries and counterexamples."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain, groupby, pairwise, product
from typing import Any, NamedTuple

import numpy as np

from crasp.automata.mealy import Mealy
from crasp.automata.regular import Regular
from crasp.budget import Budget, OutOfBudget
from crasp.decide.finding import Finding
from crasp.decide.questions import find_difference
from crasp.learner.observation import Codes, observe
from crasp.learner.sample import Row, Sample
from crasp.learner.teacher import Teacher
from crasp.logic.alphabet import Tokens, closed_alphabet
from crasp.logic.formula import Formula
from crasp.logic.program import Program
from crasp.machine.evaluate import Evaluator
from crasp.machine.lowering import lower
from crasp.machine.reader import Language
from crasp.syntax.codes import Coding

MAX_COUNTEREXAMPLE_LENGTH = 2_000_000

_SHORT_WORDS = 150
_RANDOM_WORDS = 200
_RANDOM_LENGTH = 40
_GENERATIONS = 3
_MUTANTS = 150
_MUTATED_TOKENS = 6000


class Oracle(NamedTuple):
    """All that the learner may ask of a target.

    `verdicts` takes words end to end and their lengths, and answers for every prefix.
    """

    verdicts: Callable[[Any, Any], Any]
    difference: Callable[[Language, Budget], Finding]

    @classmethod
    def of(cls, target: Language, tokens: Tokens) -> "Oracle":
        return cls(
            partial(Evaluator(lower(target, tokens)).bulk.ragged, every=True),
            lambda guess, budget: find_difference(guess, target, tokens, budget),
        )


class QueryTeacher(Teacher):
    """`doubt` says why the last question about equivalence got no answer."""

    is_exact = True

    def __init__(self, oracle: Oracle, tokens: Tokens, rng: np.random.Generator) -> None:
        self._oracle = oracle
        self._random = random.Random(int(rng.integers(1 << 62)))
        self._coding = Coding(tokens)
        self._width = len(tokens)
        self._rows: dict[Codes, Row] = {}
        self.doubt: str | None = None
        self._explore(self._first_queries(), _GENERATIONS)
        super().__init__(Sample(tokens, self._rows.values()), rng)

    def confirms(self, formula: Formula, budget: Budget) -> bool | None:
        return self.fits(formula) and self._ask(Program(formula), budget)[0]

    def automaton(self, budget: Budget) -> Mealy | None:
        def counterexample(table: Mealy) -> Codes | None:
            if (word := self._known_mistake(table)) is not None:
                return word
            codes = {None: 0} | {name: code for code, name in enumerate(self.tokens)}
            guess = Regular(table, codes, matches_empty=False, alphabet=closed_alphabet(self.tokens))
            verdict, word = self._ask(guess, budget)
            if verdict is None:
                raise OutOfBudget(self.limit or self.doubt)
            return word

        return observe(self._width, self._accepts, counterexample, budget)

    def _ask(self, guess: Language, budget: Budget) -> tuple[bool | None, Codes | None]:
        finding = self._oracle.difference(guess, budget)
        if finding.word is None:
            self.doubt = self.doubt if finding.proved else finding.reason
            return finding.proved or None, None
        if finding.word.length > MAX_COUNTEREXAMPLE_LENGTH:
            self.limit = (
                f"a counterexample has {finding.word.length:,} tokens, "
                f"past the limit of {MAX_COUNTEREXAMPLE_LENGTH:,}"
            )
            return None, None
        word = tuple(self._coding.codes(list(finding.word)))
        is_program = isinstance(guess, Program)
        neighbours = [_resized(word, -1), _resized(word, 1), *(self._mutants([word]) if is_program else ())]
        self._explore([word, *neighbours], _GENERATIONS if is_program else 1)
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

    def _label(self, words: Sequence[Codes]) -> tuple[Any, Any, list[int]]:
        """The words end to end, the verdict at each position, and where each word stops."""
        lengths = list(map(len, words))
        codes = np.fromiter(chain.from_iterable(words), np.int32)
        return codes, self._oracle.verdicts(codes, lengths), list(accumulate(lengths))

    def _accepts(self, words: Sequence[Codes]) -> list[bool]:
        if not words:
            return []
        _, verdicts, stops = self._label(words)
        return [bool(verdicts[stop - 1]) for stop in stops]

    def _explore(self, words: list[Codes], generations: int) -> None:
        """Asks for the words, then for changes of those with the rarer verdict, which chance may miss."""
        for _ in range(generations):
            words = [word for word in dict.fromkeys(words) if word and word not in self._rows]
            if not words:
                return
            codes, verdicts, stops = self._label(words)
            is_rare = verdicts == (verdicts.mean() < 0.5)
            parents: dict[Codes, None] = {}
            for word, (start, stop) in zip(words, pairwise([0, *stops]), strict=True):
                self._rows[word] = codes[start:stop], verdicts[start:stop]
                for last in np.flatnonzero(is_rare[start:stop])[-1:]:
                    parents[word[: last + 1]] = None
            words = self._mutants(list(parents))

    def _first_queries(self) -> list[Codes]:
        codes, choices = range(self._width), self._random.choices
        length = max(n for n in range(1, 8) if n == 1 or self._width**n <= _SHORT_WORDS)
        words = list(product(codes, repeat=length))
        for _ in range(_RANDOM_WORDS):
            weights = [self._random.random() ** 3 + 0.001 for _ in codes]
            stay = self._random.choice([1, 1, 2, 5])
            runs = (
                [code] * self._random.randint(1, stay) for code in choices(codes, weights, k=_RANDOM_LENGTH)
            )
            words.append(
                tuple(code for run in runs for code in run)[: self._random.randint(4, _RANDOM_LENGTH)]
            )
        return words

    def _mutants(self, parents: list[Codes]) -> list[Codes]:
        pick = self._random.randrange
        mutants = []
        for _ in range(min(_MUTANTS, _MUTATED_TOKENS // max(map(len, parents))) if parents else 0):
            word, other = parents[pick(len(parents))], parents[pick(len(parents))]
            edits = 1 + pick(2)
            if not pick(4) and len(word) <= _RANDOM_LENGTH // 2:
                word, edits = _resized(word, 1 + pick(3)), edits - 1
            if edits == 1 and pick(2):
                # Moving a token keeps every count of tokens, so only the order can tell the two words apart.
                letters, edits = list(word), 0
                letters.insert(pick(len(word)), letters.pop(pick(len(word))))
                word = tuple(letters)
            for _ in range(edits):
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


def _resized(word: Codes, step: int) -> Codes:
    """Every run so much longer. Counts stay in balance, and a shortest counterexample is next to a bound."""
    return tuple(chain.from_iterable([code] * max(1, len(list(run)) + step) for code, run in groupby(word)))

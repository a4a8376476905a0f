"""A teacher that knows its target only through queries.

It may ask for the target's verdicts on words, and for a counterexample: a word on which a guess is wrong.
"""

import random
from collections.abc import Callable, Sequence
from itertools import accumulate, chain, pairwise, product
from typing import Any, NamedTuple

import numpy as np

from crasp.automata.mealy import Mealy
from crasp.automata.regular import Regular
from crasp.budget import Budget, OutOfBudget
from crasp.decide.finding import Finding
from crasp.decide.questions import find_difference
from crasp.learner.evidence.angluin import Codes, learn_automaton
from crasp.learner.evidence.labelled_tape import UNLABELLED, LabelledCodes, LabelledTape
from crasp.learner.evidence.teacher import Teacher
from crasp.logic.alphabet import Tokens, closed_alphabet
from crasp.logic.formula import Formula
from crasp.logic.program import Program
from crasp.logic.random_words import mutated, skewed_words, stretched
from crasp.machine.evaluate import Evaluator
from crasp.machine.lowering import lower
from crasp.machine.reader import Language
from crasp.machine.task import Task
from crasp.syntax.codes import Coding

MAX_COUNTEREXAMPLE_LENGTH = 2_000_000

# The first queries, all short words and some random ones, come to about twice the working set.
_SHORT_WORDS, _RANDOM_WORDS, _RANDOM_LENGTH = 150, 200, 40
# A verdict costs far less than a counterexample, so each telling word is followed by generations of mutants.
_GENERATIONS, _MUTANTS, _MUTATED_TOKENS = 3, 150, 6000


class Oracle(NamedTuple):
    """All that the learner may ask of a target.

    `verdicts` takes words end to end and their lengths. For each prefix it gives 1, 0, or `UNLABELLED`
    outside the domain. If the oracle `is_total`, there is no such prefix. No word may be longer than
    `longest`. `examples` are words that are worth asking about, since chance may miss a small domain.
    """

    verdicts: Callable[[Any, Any], Any]
    difference: Callable[[Language, Budget], Finding]
    is_total: bool = False
    longest: int | None = None
    examples: Sequence[Codes] = ()

    @classmethod
    def of(cls, target: Language, tokens: Tokens, domain: Language | None = None) -> "Oracle":
        holds, *inside = (Evaluator(lower(x, tokens)).bulk for x in (target, domain) if x is not None)

        def verdicts(codes: Any, lengths: Any) -> Any:
            counts = inside[0].ragged(codes, lengths, every=True) if inside else True
            return np.where(counts, holds.ragged(codes, lengths, every=True), UNLABELLED).astype(np.int8)

        def difference(guess: Language, budget: Budget) -> Finding:
            return find_difference(guess, target, tokens, budget, within=domain)

        return cls(verdicts, difference, is_total=domain is None)


def drawn_words(task: Task, tokens: Tokens, seed: int) -> list[Codes]:
    """Short words as the task draws them, if it does, to be an oracle's examples."""
    rng, coding = random.Random(seed), Coding(tokens)
    lengths = range(_RANDOM_WORDS if task.can_draw else 0)
    words = (task.draw(1 + length % (_RANDOM_LENGTH // 2), rng) for length in lengths)
    return [tuple(coding.codes(list(word))) for word in words if word]


class QueryTeacher(Teacher):
    """`doubt` says why the last question about equivalence got no answer."""

    is_exact = True

    def __init__(self, oracle: Oracle, tokens: Tokens, rng: np.random.Generator) -> None:
        self._oracle = oracle
        self._random = random.Random(int(rng.integers(1 << 62)))
        self._coding = Coding(tokens)
        self._width = len(tokens)
        self._rows: dict[Codes, LabelledCodes] = {}
        self.doubt: str | None = None
        self.is_total = oracle.is_total
        self._explore([*self._first_queries(rng), *oracle.examples], _GENERATIONS)
        super().__init__(LabelledTape(tokens, self._rows.values()), rng)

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

        if self._oracle.longest is not None:
            return None
        return learn_automaton(self._width, self._accepts, counterexample, budget)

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
        # A shortest counterexample is next to a bound, which stretching crosses with the counts in balance.
        neighbours = [stretched(word, -1), stretched(word, 1), *(self._mutants([word]) if is_program else ())]
        self._explore([word, *neighbours], _GENERATIONS if is_program else 1)
        self.known = LabelledTape(self.tokens, self._rows.values())
        self.show([int(self.known.ends()[list(self._rows).index(word)])])
        if isinstance(guess, Program):
            self.fits(guess.output)
        return False, word

    def _known_mistake(self, table: Mealy) -> Codes | None:
        for word, (codes, labels) in self._rows.items():
            for place in np.flatnonzero(table.verdicts(codes[None])[0] == 1 - labels):
                return word[: place + 1]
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
        return [bool(verdicts[stop - 1] == 1) for stop in stops]

    def _explore(self, words: list[Codes], generations: int) -> None:
        """Asks for the words, then for changes of those with the rarer verdict, which chance may miss."""
        for _ in range(generations):
            cut = dict.fromkeys(word[: self._oracle.longest] for word in words)
            words = [word for word in cut if word and word not in self._rows]
            if not words:
                return
            codes, verdicts, stops = self._label(words)
            is_rare = verdicts == ((verdicts == 1).sum() < (verdicts == 0).sum())
            parents: dict[Codes, None] = {}
            for word, (start, stop) in zip(words, pairwise([0, *stops]), strict=True):
                self._rows[word] = codes[start:stop], verdicts[start:stop]
                for last in np.flatnonzero(is_rare[start:stop])[-1:]:
                    parents[word[: last + 1]] = None
            words = self._mutants(list(parents))

    def _first_queries(self, rng: np.random.Generator) -> list[Codes]:
        length = max(n for n in range(1, 8) if n == 1 or self._width**n <= _SHORT_WORDS)
        skewed = skewed_words(self._width, _RANDOM_LENGTH, _RANDOM_WORDS, rng, powers=0.2).tolist()
        cut = (tuple(word[: self._random.randint(4, _RANDOM_LENGTH)]) for word in skewed)
        return [*product(range(self._width), repeat=length), *cut]

    def _mutants(self, parents: list[Codes]) -> list[Codes]:
        """Each with a few more tokens at its end, which show what may follow."""
        number = min(_MUTANTS, _MUTATED_TOKENS // max(map(len, parents))) if parents else 0
        return [
            mutated(parent, self._width, self._random, widest=3)
            + tuple(self._random.choices(range(self._width), k=self._random.randrange(4)))
            for parent in self._random.choices(parents, k=number)
        ]

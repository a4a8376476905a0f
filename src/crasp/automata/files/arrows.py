"""An automaton as a file lists it, with perhaps several arrows for one token, and arrows that read none."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from math import inf

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.glushkov import MAX_SUBSET_STEPS
from crasp.automata.mealy import reachable
from crasp.automata.regular import Regular
from crasp.budget import Budget
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import Token
from crasp.machine.reader import Reader

MAX_AUTOMATON_CHARACTERS = 20_000_000

# How OpenFst, Foma, HFST and drawings label an arrow that reads nothing.
EPSILONS = frozenset(["<eps>", "<epsilon>", "@0@", "@_EPSILON_SYMBOL_@", "ε", "ϵ"])


class Arrows:
    """What a parser collects. The token None stands for every token that is not among `tokens`."""

    def __init__(self) -> None:
        self.starts: list[str] = []
        self.accepting: set[str] = set()
        self.tokens: set[Token] = set()
        self.reading: defaultdict[tuple[str, Token], list[str]] = defaultdict(list)
        self.silent: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, source: str, token: Token, target: str) -> None:
        self.tokens.add(token)
        self.reading[source, token].append(target)

    def language(self, origin: str, order: Iterable[Token] = ()) -> Regular:
        """Its alphabet is declared unless None is a token. The tokens of `order` come first."""
        named = [t for t in dict.fromkeys([*order, *sorted(self.tokens, key=str)]) if t is not None]
        if not named and None not in self.tokens:
            raise InputError(f"{origin} has no arrow that reads a token")
        subsets = _Subsets(self, [*named, None])
        return Regular(
            reachable(subsets, len(named) + 1, Budget(inf)),
            {token: code for code, token in enumerate([*named, None])},
            matches_empty=not self.accepting.isdisjoint(subsets.start),
            alphabet=None if None in self.tokens else tuple(named),
        )


class _Subsets(Reader):
    start: frozenset[str]

    def __init__(self, arrows: Arrows, tokens: list[Token]) -> None:
        self._arrows, self._tokens, self._steps_left = arrows, tokens, MAX_SUBSET_STEPS
        self.start = self._closure(arrows.starts)

    def step(self, state: frozenset[str], code: int) -> tuple[Hashable, bool]:
        reading, token = self._arrows.reading, self._tokens[code]
        self._steps_left -= len(state)
        reached = self._closure([target for source in state for target in reading.get((source, token), ())])
        return reached, not self._arrows.accepting.isdisjoint(reached)

    def _closure(self, states: list[str]) -> frozenset[str]:
        silent = self._arrows.silent
        if silent:
            found = BreadthFirst(None, lambda state: states if state is None else silent.get(state, ()))
            self._steps_left -= sum(map(len, found.rows))
            states = found.nodes[1:]
        self._steps_left -= len(states)
        if self._steps_left < 0:
            raise LimitError(f"determinising the automaton is past the limit of {MAX_SUBSET_STEPS:,} steps")
        return frozenset(states)

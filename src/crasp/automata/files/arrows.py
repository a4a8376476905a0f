"""An automaton as a file lists it, with perhaps several arrows for one token, and arrows that read none."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from math import inf
from typing import Any

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.glushkov import MAX_SUBSET_STEPS
from crasp.automata.mealy import OUTSIDE, reachable
from crasp.automata.regular import Regular
from crasp.automata.task_tables import TableTask
from crasp.budget import Budget
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import Token
from crasp.machine.reader import Reader

MAX_AUTOMATON_CHARACTERS = 20_000_000

# How OpenFst, Foma, HFST and drawings label an arrow that reads nothing.
EPSILONS = frozenset("<eps> <EPS> <epsilon> eps epsilon @0@ @_EPSILON_SYMBOL_@ ε ϵ λ".split())  # noqa: SIM905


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
        named = self._named(origin, order)
        subsets = _Subsets(self, [*named, None], lambda states: not self.accepting.isdisjoint(states))
        return Regular(
            reachable(subsets, len(named) + 1, Budget(inf)),
            {token: code for code, token in enumerate([*named, None])},
            matches_empty=not self.accepting.isdisjoint(subsets.start),
            alphabet=None if None in self.tokens else tuple(named),
        )

    def task(
        self, origin: str, order: Iterable[Token], names: tuple[str, ...], masks: dict[str, int]
    ) -> TableTask:
        """`masks` says which outputs hold in each state of the domain."""

        def label(states: frozenset[str]) -> int:
            labels = {masks.get(state, OUTSIDE) for state in states} or {OUTSIDE}
            if len(labels) > 1:
                raise InputError(f"{origin}: one word leads to states with different outputs")
            return labels.pop()

        tokens = [*self._named(origin, order), *[None] * (None in self.tokens)]
        table = reachable(_Subsets(self, tokens, label), len(tokens), Budget(inf))
        return TableTask(table, tuple(tokens), names)

    def _named(self, origin: str, order: Iterable[Token]) -> list[str]:
        if not self.tokens:
            raise InputError(f"{origin} has no arrow that reads a token")
        return [t for t in dict.fromkeys([*order, *sorted(self.tokens, key=str)]) if t is not None]


class _Subsets(Reader):
    start: frozenset[str]

    def __init__(self, arrows: Arrows, tokens: list[Token], label: Callable[[frozenset[str]], Any]) -> None:
        self._label = label
        self._arrows, self._tokens, self._steps_left = arrows, tokens, MAX_SUBSET_STEPS
        self.start = self._closure(arrows.starts)

    def step(self, state: frozenset[str], code: int) -> tuple[Hashable, Any]:
        reading, token = self._arrows.reading, self._tokens[code]
        self._steps_left -= len(state)
        reached = self._closure([target for source in state for target in reading.get((source, token), ())])
        return reached, self._label(reached)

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

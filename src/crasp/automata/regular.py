"""Regular languages as inputs."""

from collections.abc import Mapping
from math import inf
from typing import TYPE_CHECKING, Any

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.dfa import Dfa
from crasp.automata.glushkov import automaton_of
from crasp.automata.mealy import MAX_STATES, Mealy, explore
from crasp.automata.prediction import Predictor
from crasp.budget import Budget
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import OTHER, Token, Tokens, declared
from crasp.logic.measures import within
from crasp.logic.program import Program
from crasp.machine.reader import Language, Reader, Recognizer
from crasp.syntax.regex import parse_regex

if TYPE_CHECKING:
    from automata.fa.dfa import DFA


class Regular(Recognizer):
    """The language of a regex or a DFA.

    `codes` gives the column of `table` for each mentioned token, and under None for every other token.
    `reading` is the regex as it was understood. No question asks for `matches_empty`, but drawings keep it.
    """

    def __init__(
        self,
        table: Mealy,
        codes: Mapping[Token, int],
        *,
        matches_empty: bool,
        alphabet: tuple[str, ...] | None = None,
        reading: str | None = None,
    ) -> None:
        self._table, self._codes, self._alphabet = table, codes, alphabet
        self.matches_empty, self.reading = matches_empty, reading
        self._readers: dict[Tokens, Mealy] = {}
        self._programs: dict[Tokens, Program] = {}

    @classmethod
    def from_pattern(
        cls, pattern: str, *, plus_is_union: bool = False, origin: str = "<regex>", line: int = 1
    ) -> "Regular":
        """`origin` and `line` place the pattern in errors."""
        regex = parse_regex(pattern, plus_is_union=plus_is_union, origin=origin, line=line)
        table, codes, matches_empty = automaton_of(regex)
        return cls(table, codes, matches_empty=matches_empty, reading=regex.reading)

    @classmethod
    def from_dfa(cls, dfa: "DFA") -> "Regular":
        """Its symbols are a declared alphabet, unless `<other>` is one of them."""
        from automata.fa.dfa import DFA

        if not isinstance(dfa, DFA):
            raise InputError(f"expected a DFA, not {type(dfa).__name__}: DFA.from_nfa converts an NFA")
        symbols = sorted(set(declared(dfa.input_symbols)) - {OTHER})
        # None is the state after a missing transition, as in automata-lib.
        found = BreadthFirst(
            dfa.initial_state, lambda state: map(dfa.transitions.get(state, {}).get, [*symbols, OTHER])
        )
        accepting = [state in dfa.final_states for state in found.nodes]
        return cls(
            Mealy(found.rows, [tuple(map(accepting.__getitem__, row)) for row in found.rows]),
            {token: code for code, token in enumerate([*symbols, None])},
            matches_empty=accepting[0],
            alphabet=None if OTHER in dfa.input_symbols else tuple(symbols),
        )

    def declaring(self, alphabet: tuple[str, ...]) -> "Regular":
        return Regular(
            self._table,
            self._codes,
            matches_empty=self.matches_empty,
            alphabet=alphabet,
            reading=self.reading,
        )

    @property
    def alphabet(self) -> tuple[str, ...] | None:
        return self._alphabet

    @property
    def mentioned(self) -> tuple[str, ...]:
        return tuple(token for token in self._codes if token is not None)

    def reader(self, tokens: Tokens) -> Mealy:
        """The minimal table over `tokens`."""
        if tokens not in self._readers:
            columns, codes = _numbered([self._codes.get(token, self._codes[None]) for token in tokens])
            # Loading takes no time-out: the stated limits keep it short.
            minimal = self._table.with_columns(columns).minimised(Budget(inf))
            self._readers[tokens] = minimal.with_columns(codes)
        return self._readers[tokens]

    def as_program(self, tokens: Tokens, budget: Budget) -> Program:
        """In the smallest fragment, so with `ago` and `period` only where they are needed."""
        from crasp.automata.construction import proved_program

        if tokens not in self._programs:
            predictor = Predictor(self.reader(tokens), tokens, budget)
            self._programs[tokens] = proved_program(predictor, predictor.with_positions)
        return self._programs[tokens]

    def describe(self, tokens: Tokens) -> dict[str, Any]:
        table = self.reader(tokens)
        return {
            "fragment": Predictor(table, tokens, Budget()).without_positions.fragment,
            "regex": self.reading,
            "states": len(Dfa.of(table, self.matches_empty).targets),
        }

    def __repr__(self) -> str:
        return f"<Regular {self.reading or 'from a DFA'}>"


def minimal_table(language: Language, tokens: Tokens, budget: Budget, max_states: int = MAX_STATES) -> Mealy:
    """The minimal table of any input. Raises `LimitError` if its states do not close within the limit."""
    if isinstance(language, Regular):
        return language.reader(tokens)
    from crasp.decide.system.states import reader_of

    # A program treats all the tokens that it does not mention alike, so one of them is enough to explore.
    told_apart = set(language.mentioned if isinstance(language, Program) else tokens)
    spare = next((token for token in tokens if token not in told_apart), None)
    distinct, codes = _numbered([token if token in told_apart else spare for token in tokens])
    is_finite = isinstance(language, Program) and within(language.measures.fragment, "plus")
    find = explore if is_finite else closed_table
    return find(reader_of(language, distinct, budget), len(distinct), budget, max_states).with_columns(codes)


def closed_table(reader: Reader, n_tokens: int, budget: Budget, max_states: int) -> Mealy:
    """`explore` for a reader whose states may be infinitely many."""
    try:
        return explore(reader, n_tokens, budget, max_states)
    except LimitError as error:
        raise LimitError(f"{error}: the language may not be regular") from None


def minimal_dfa(language: Language, tokens: Tokens, budget: Budget) -> Dfa:
    """A program or model has no verdict on the empty word, so it gets the one that needs fewer states."""
    matches_empty = language.matches_empty if isinstance(language, Regular) else None
    return Dfa.of(minimal_table(language, tokens, budget), matches_empty)


def _numbered(items: list[Any]) -> tuple[tuple[Any, ...], list[int]]:
    """The distinct items, and the place of each item among them."""
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return tuple(places), [places[item] for item in items]

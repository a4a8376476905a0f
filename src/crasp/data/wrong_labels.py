"""Comparing the labels of one data set with what an input says."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, compress, count, repeat
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from crasp.data.dataset import Dataset, LabelledWord, abridged
from crasp.data.labels import Holding, Labeller, end_of
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import OTHER, Tokens, quote, quote_all, quote_some
from crasp.logic.words import spell_outputs

# A row's place in the data set, the length of a prefix whose label is wrong, and what is true of that prefix.
Fault = tuple[int, int, str]


class WrongLabel(NamedTuple):
    """A row's first wrong label. `position` counts tokens from 1, and is 0 before the first token."""

    file: str
    line: int
    position: int
    cause: str


class LabelCheck:
    """Sets, flags and classes are compared with the outputs of a task, or with a language's next tokens."""

    def __init__(self, dataset: Dataset, labeller: Labeller) -> None:
        self._dataset, self._rows, self._labeller, self._task = dataset, dataset.rows, labeller, labeller.task
        self.words = [labeller.coding.codes(row.word) for row in dataset.rows]
        self.notes: list[str] = []
        with_sets = self._having("outputs", "following")[1]
        sets = {held for row in with_sets for held in (*row.outputs, *row.following)}
        self._given = set(chain.from_iterable(filter(None, sets)))
        # A language's own output may be written out, too.
        is_own = any(row.outputs for row in with_sets) and self._given <= set(self._task.names)
        self._by_next_tokens = self._task.language is not None and not is_own
        self._names = labeller.next_names if self._by_next_tokens else self._task.names
        self._end = self._names[-1 - (OTHER in self._names)] if self._by_next_tokens else end_of(self._task)

    @property
    def is_about_next_tokens(self) -> bool:
        """Whether a language's rows have only such labels, so that its other words are of no interest."""
        return self._by_next_tokens and all(
            row.flags or row.classes or row.outputs or (row.following and not row.labels)
            for row in self._rows
        )

    def wrong_labels(self) -> list[WrongLabel]:
        kinds = self._of_verdicts(), self._of_states("states"), self._of_sets(), self._of_flags()
        faults = chain(*kinds, self._of_classes())
        first: dict[int, WrongLabel] = {}
        for place, length, cause in sorted(faults, key=itemgetter(0, 1)):
            if (row := self._rows[place]).line not in first:
                subject = "the prefix " * (length < len(row.word)) + abridged(row.word[:length])
                first[row.line] = WrongLabel(self._dataset.origin, row.line, length, f"{subject} {cause}")
        return [*first.values(), *self._of_next_symbols(bool(first))]

    def _having(self, *fields: str) -> tuple[list[int], list[LabelledWord], list[Sequence[int]]]:
        """The rows that have one of these fields: their places, themselves, and their coded words."""
        places = sorted(
            {p for field in fields for p in compress(count(), map(attrgetter(field), self._rows))}
        )
        return places, [self._rows[place] for place in places], [self.words[place] for place in places]

    def _held(self, *fields: str) -> Iterator[tuple[int, LabelledWord, list[Holding]]]:
        """Each row that has one of these fields, with its place and the outputs that do hold."""
        places, rows, words = self._having(*fields)
        label = self._labeller.next_outputs if self._by_next_tokens else self._labeller.outputs
        return zip(places, rows, label(words) if words else (), strict=True)

    def _of_verdicts(self) -> Iterator[Fault]:
        places, rows, words = self._having("labels")
        # A task with one output says nothing outside its domain. With an end, no word ends there.
        is_partial = self._task.language is None and not self._task.names[1:]
        every = any(row.labels[1:] for row in rows)
        for place, row, verdicts in zip(places, rows, self._labeller.prefixes(words, every), strict=True):
            if not verdicts.endswith(bytes(map(bool, row.labels))):
                held = next(self._labeller.outputs([self.words[place]])) if is_partial else None
                for length, label in row.labelled_lengths():
                    back = length - len(row.word) - 1
                    if label != verdicts[back] and (held is None or held[back] is not None):
                        yield (
                            place,
                            length,
                            f"is {'rejected' if label else 'accepted'}, but labelled {label:d}",
                        )
                        break

    def _of_states(self, field: str) -> Iterator[Fault]:
        """Several names may share a state of the minimal DFA. But a name and a token decide the next name."""
        places, rows, words = self._having(field)
        named = [getattr(row, field) for row in rows]
        states = list(map(self._labeller.states, words))
        meanings = _commonest(chain.from_iterable(map(zip, named, states)))
        steps = [
            list(zip((None, *names), row.word, strict=False)) for row, names in zip(rows, named, strict=True)
        ]
        successors = _commonest(chain.from_iterable(map(zip, steps, named)))

        def cause(name: str, state: int, step: Hashable) -> str | None:
            if meanings[name] != state:
                return f"is not in the state that {name} names elsewhere"
            usual = successors[step]
            return None if usual == name else f"is in {name}, but elsewhere that step leads to {usual}"

        for place, *columns in zip(places, named, states, steps, strict=True):
            yield from _first(place, map(cause, *columns))

    def _of_sets(self) -> Iterator[Fault]:
        is_open = OTHER in self._names

        @cache
        def cause(given: Tokens | None, held: Holding, with_end: bool) -> str | None:
            if held is None:
                # Next tokens are only asked for where the task says something.
                return f"is outside the domain, but has {_shown(given)}" if with_end and given else None
            names = {name if name in self._names or not is_open else None for name in given or ()}
            expected = [name for name in held if with_end or name != self._end]
            if {OTHER if name is None else name for name in names} == set(expected):
                return None if given is not None or self._by_next_tokens else "is in the domain, but has null"
            if with_end:
                return f"has the outputs {spell_outputs(held)}, not {_shown(given)}"
            shown = (quote_all(tokens) or "nothing" for tokens in (expected, given or ()))
            return "can go on with {}, not {}".format(*shown)

        for place, row, held in self._held("outputs", "following"):
            yield from _first(place, map(cause, row.outputs, held, repeat(True)))
            with_end = self._end in self._given and not row.outputs
            yield from _first(place, map(cause, row.following, held, repeat(with_end)))

    def _of_flags(self) -> Iterator[Fault]:
        names = [name for name in self._names if name != OTHER or not self._by_next_tokens]
        # The flag for the stand-in may be left out, and then that for the end.
        shorter = [name for name in names if name != OTHER]
        widths = {len(names), len(shorter), len(shorter) - (shorter[-1:] == [self._end])}

        @cache
        def cause(flags: bytes, held: Holding) -> str | None:
            flagged = names if len(flags) == len(names) else shorter
            wrong = (
                name for name, flag in zip(flagged, flags, strict=False) if flag != (name in (held or ()))
            )
            if held is None or (name := next(wrong, None)) is None:
                return None
            said = f"its flag for {quote(name)} is {name not in held:d}"
            return f"has the outputs {spell_outputs(held)}, but {said}"

        for place, row, held in self._held("flags"):
            if (width := len(row.flags) // len(row.word)) not in widths:
                raise InputError(
                    f"{self._dataset.origin} has {width} flags for each position, but the input has "
                    f"{len(names)} outputs: {quote_some(names)}"
                )
            yield from _first(place, map(cause, row.flag_groups(), held))

    def _of_classes(self) -> list[Fault]:
        """The names stand for outputs, for sets of outputs, or for states: whichever leaves fewest wrong."""
        labelled = [(place, row.classes, held) for place, row, held in self._held("classes")]
        if not labelled:
            return []
        pairs = chain.from_iterable(zip(names, held, strict=True) for _, names, held in labelled)
        uses = Counter({use: times for use, times in Counter(pairs).items() if use[1] is not None})
        readings: list[Callable[[Tokens], Hashable]] = [
            lambda held: held,
            lambda held: tuple(name for name in held if name != self._end),
            lambda held: self._end in held,
        ]
        choices = [
            ("a set of outputs", _misnamed(uses, reading)) for reading in readings[: 3 if self._end else 1]
        ]
        # Where each position has one answer and the labels are answers, renaming them would hide a swap.
        are_answers = not self._by_next_tokens and all(
            name in self._names and len(held or ()) == 1 for name, held in uses
        )
        if any(name in self._names for name, _ in uses):
            wrong = {(name, held) for name, held in uses if name not in (held or ())}
            choices = [("an output that holds", wrong), *([] if are_answers else choices)]
        meaning, wrong = min(choices, key=lambda choice: sum(map(uses.__getitem__, choice[1])))
        causes = {
            use: f"has the outputs {spell_outputs(use[1])}, so its class is not {use[0]}" for use in wrong
        }
        faults = [
            fault
            for place, names, held in labelled
            for fault in _first(place, map(causes.get, zip(names, held, strict=True)))
        ]
        # A few slips are no reason to look for an automaton.
        if 10 * len(faults) > len(labelled) and not are_answers:
            with suppress(InputError, LimitError):
                if len(as_states := list(self._of_states("classes"))) < len(faults):
                    meaning, faults = "a state", as_states
        self.notes.append(f"each label of {self._dataset.origin} was read as the name of {meaning}")
        return faults

    def _of_next_symbols(self, has_wrong_verdicts: bool) -> list[WrongLabel]:
        symbols = self._dataset.next_symbols
        if symbols is None:
            return []
        origin, found = symbols.dataset.origin, []
        # A program says nothing of the empty word, but the files must agree on it.
        says = [(origin, line, may_end) for line, _, may_end in symbols.starts]
        says += [
            (self._dataset.origin, line, said) for line, said in self._dataset.empty_rows if said is not None
        ]
        usual = _commonest((None, said) for _, _, said in says).get(None)
        for file, line, said in says:
            cause = f"the empty word is labelled {said:d}, but {not said:d} elsewhere"
            found += [WrongLabel(file, line, 0, cause)] if said != usual else []
        if symbols.mismatch and (has_wrong_verdicts or found):
            self.notes.append(f"the next symbols were not checked: {symbols.mismatch}")
            return found
        first = self._labeller.first_tokens()
        for line, tokens, _ in symbols.starts:
            if {token if token in self._labeller.tokens else None for token in tokens} != set(first):
                cause = f"a word can begin with {quote_all(first)}, not {quote_all(tokens) or 'nothing'}"
                found.append(WrongLabel(origin, line, 0, cause))
        found += LabelCheck(symbols.checked(), self._labeller).wrong_labels()
        return sorted({label[:2]: label for label in reversed(found)}.values())


def _first(place: int, causes: Iterable[str | None]) -> list[Fault]:
    """The first of a row's positions that has a cause, if any."""
    listed = list(causes)
    cause = next(filter(None, listed), None)
    return [(place, listed.index(cause) + 1, cause)] if cause else []


def _shown(given: Tokens | None) -> str:
    return "null" if given is None else spell_outputs(OTHER if name is None else name for name in given)


def _commonest(pairs: Iterable[tuple[Hashable, Hashable]] | Counter[Any]) -> dict[Hashable, Hashable]:
    """For each first item, the second that it has most often, or on a tie the one that it had first."""
    return dict(pair for pair, _ in reversed(Counter(pairs).most_common()))


def _misnamed(
    uses: Counter[tuple[str, Holding]], reading: Callable[[Tokens], Hashable]
) -> set[tuple[str, Holding]]:
    """The uses that break the pairing of names with meanings, one to one, that most of them follow."""
    meant: Counter[tuple[Hashable, Hashable]] = Counter()
    for (name, held), times in uses.items():
        meant[name, reading(held or ())] += times
    meanings = _commonest(meant)
    names = _commonest(Counter({pair[::-1]: times for pair, times in meant.items()}))
    read = {use: reading(use[1] or ()) for use in uses}
    return {use for use, meaning in read.items() if meanings[use[0]] != meaning or names[meaning] != use[0]}

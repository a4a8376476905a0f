"""A regex's automaton, by Glushkov's construction.

A *position* is one occurrence of a token or class in the regex, and a set of them is the bits of an integer.
The operand of a complement is made into a table first, whose arrows then serve as positions.
"""

from collections import defaultdict
from functools import cache
from math import inf
from typing import NamedTuple

from crasp.automata.mealy import Mealy, reachable
from crasp.budget import Budget
from crasp.errors import LimitError
from crasp.logic.alphabet import Token
from crasp.machine.reader import Reader
from crasp.syntax.regex import MAX_REGEX_SIZE, Operator, Regex
from crasp.syntax.regex_classes import OneOf

MAX_SUBSET_STEPS = 12_000_000


class Automaton(NamedTuple):
    """`codes` gives the column of `table` for each mentioned token, and under None for all others."""

    table: Mealy
    codes: dict[Token, int]
    matches_empty: bool


class _Arrows(NamedTuple):
    """An automaton as positions. Each has its class, the arrows out of its target, and its verdict."""

    classes: list[OneOf]
    targets: list[tuple[range, bool]]
    first: range
    matches_empty: bool


Item = OneOf | Operator | Automaton


def automaton_of(regex: Regex) -> Automaton:
    steps_left = MAX_SUBSET_STEPS

    def determinised(items: list[Item]) -> Automaton:
        nonlocal steps_left
        if len(items) == 1 and isinstance(items[0], Automaton):
            return items[0]
        positions = _Positions(items, steps_left)
        table = reachable(positions, max(positions.codes.values()) + 1, Budget(inf))
        steps_left = positions.steps_left
        return Automaton(table, positions.codes, bool(positions.start >> positions.end))

    if Operator.COMPLEMENT not in regex.postfix:
        return determinised([*regex.postfix])
    items: list[Item] = []
    # Where each operand that waits for its operator starts in `items`.
    starts: list[int] = []
    for item in regex.postfix:
        if item is Operator.COMPLEMENT:
            table, codes, matches_empty = determinised(items[starts[-1] :])
            flipped = Mealy(table.targets, [tuple(not verdict for verdict in row) for row in table.accepts])
            items[starts[-1] :] = [Automaton(flipped.minimised(Budget(inf)), codes, not matches_empty)]
            steps_left -= 20 * len(table) * table.width  # about what minimising costs, in steps
            continue
        if item is Operator.JOIN or item is Operator.UNION:
            starts.pop()
        elif item is Operator.EMPTY or isinstance(item, OneOf):
            starts.append(len(items))
        items.append(item)
    return determinised(items)


class _Positions(Reader):
    """A state holds the positions that may match next, and the bit `end` if the word so far matches."""

    start: int

    def __init__(self, items: list[Item], steps_left: int) -> None:
        postfix: list[OneOf | Operator | _Arrows] = []
        classes: list[OneOf] = []
        for item in items:
            postfix.append(part := _arrows(item) if isinstance(item, Automaton) else item)
            classes += (
                part.classes if isinstance(part, _Arrows) else [part] if isinstance(part, OneOf) else []
            )
            if len(classes) > MAX_REGEX_SIZE:
                raise LimitError(
                    f"the automata of ¬, ∩ and − are past the limit of {MAX_REGEX_SIZE:,} arrows"
                )
        self.end = len(classes)
        self.start, follows = _follow_sets(postfix, self.end)
        # Most positions lead only to the next one, and one shift moves all of those.
        self._shifting = sum(
            1 << position for position, follow in enumerate(follows) if follow == 2 << position
        )
        # A step costs more once the sets fill many machine words.
        self._follows, self.steps_left, self._step_cost = follows, steps_left, 1 + self.end // 1500

        places: defaultdict[OneOf, int] = defaultdict(int)
        for position, item in enumerate(classes):
            places[item] |= 1 << position
        unmentioned = sum(mask for item, mask in places.items() if item.negated)
        matching: defaultdict[Token, int] = defaultdict(lambda: unmentioned)
        for item, mask in places.items():
            for token in item.tokens:
                matching[token] ^= mask
        numbers: dict[int, int] = {}
        self.codes = {
            token: numbers.setdefault(matching[token], len(numbers))
            for token in [*sorted(matching, key=str), None]
        }
        self._matching = list(numbers)

    def step(self, state: int, code: int) -> tuple[int, bool]:
        matched = state & self._matching[code]
        shifted = matched & self._shifting
        target, matched = shifted << 1, matched ^ shifted
        self.steps_left -= (4 + matched.bit_count()) * self._step_cost
        if self.steps_left < 0:
            raise LimitError(
                f"building the regex's automaton is past the limit of {MAX_SUBSET_STEPS:,} steps"
            )
        while matched:
            position = matched.bit_length() - 1
            target |= self._follows[position]
            matched ^= 1 << position
        return target, target.bit_length() > self.end


def _arrows(automaton: Automaton) -> _Arrows:
    table, codes, matches_empty = automaton

    @cache
    def one_of(columns: frozenset[int]) -> OneOf:
        negated = codes[None] in columns
        return OneOf(
            frozenset(t for t in codes if t is not None and (codes[t] in columns) != negated), negated
        )

    # A class of all the tokens that leads nowhere keeps them mentioned.
    classes, spans = [OneOf(frozenset(filter(None, codes)))], []
    steps: list[tuple[int, bool]] = []
    for row in zip(table.targets, table.accepts, strict=True):
        columns = defaultdict(set)
        for code, step in enumerate(zip(*row, strict=True)):
            if step[1] or table.settled(step[0]) is not False:
                columns[step].add(code)
        spans.append(range(len(classes), len(classes) + len(columns)))
        classes += [one_of(frozenset(members)) for members in columns.values()]
        steps += columns
    targets = [(range(0), False), *((spans[target], verdict) for target, verdict in steps)]
    return _Arrows(classes, targets, spans[0], matches_empty)


def _bits(span: range, offset: int) -> int:
    return ((1 << len(span)) - 1) << (span.start + offset)


def _follow_sets(postfix: list[OneOf | Operator | _Arrows], end: int) -> tuple[int, list[int]]:
    """The positions that may come first, and those that may follow each position."""
    # For each operand: its first positions, and whether it matches the empty word.
    operands: list[tuple[int, bool]] = []
    # What the second pass needs of the operand that ends just before each item.
    before: list[tuple[int, bool]] = []
    position = 0
    for item in postfix:
        before.append(operands[-1] if operands else (0, True))
        if isinstance(item, OneOf):
            operands.append((1 << position, False))
            position += 1
        elif isinstance(item, _Arrows):
            operands.append((_bits(item.first, position), item.matches_empty))
            position += len(item.classes)
        elif item is Operator.EMPTY:
            operands.append((0, True))
        elif item is Operator.OPTIONAL:
            operands[-1] = operands[-1][0], True
        elif item is not Operator.LOOP:
            (right, right_empty), (left, left_empty) = operands.pop(), operands.pop()
            if item is Operator.UNION:
                operands.append((left | right, left_empty or right_empty))
            else:
                operands.append((left | right if left_empty else left, left_empty and right_empty))

    # Backwards, postfix order visits an operator, then its right operand, then its left one.
    afters, follows = [1 << end], []
    for item, (first, empty) in zip(reversed(postfix), reversed(before), strict=True):
        if isinstance(item, OneOf):
            follows.append(afters.pop())
        elif isinstance(item, _Arrows):
            after, offset = afters.pop(), end - len(follows) - len(item.classes)
            follows += [_bits(span, offset) | after * verdict for span, verdict in reversed(item.targets)]
        elif item is Operator.JOIN:
            afters.insert(-1, first | afters[-1] if empty else first)
        elif item is Operator.UNION:
            afters.append(afters[-1])
        elif item is Operator.LOOP:
            afters[-1] |= first
        elif item is Operator.EMPTY:
            afters.pop()
    first, empty = operands[0]
    return first | empty << end, follows[::-1]

"""A regex as a reader: Glushkov's position automaton, with sets of positions as the bits of an integer."""

from collections import defaultdict

from crasp.errors import LimitError
from crasp.logic.alphabet import Token
from crasp.machine.reader import Reader
from crasp.syntax.regex import OneOf, Operator, Regex

MAX_SUBSET_STEPS = 12_000_000


class Positions(Reader):
    """A state holds the positions that may match next, and one more bit if the word so far matches.

    `codes` gives each mentioned token, and None for all others, its code. Tokens that act alike share one.
    """

    start: int

    def __init__(self, regex: Regex) -> None:
        classes = [item for item in regex.postfix if isinstance(item, OneOf)]
        self._end = len(classes)
        self.start, follows = _follow_sets(regex.postfix, 1 << self._end)
        self.matches_empty = bool(self.start >> self._end)
        # Most positions lead only to the next one, and one shift moves all of those.
        self._shifting = sum(
            1 << position for position, follow in enumerate(follows) if follow == 2 << position
        )
        self._follows = follows
        self._steps_left = MAX_SUBSET_STEPS // (1 + self._end // 1500)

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
        self.width = len(numbers)

    def step(self, state: int, code: int) -> tuple[int, bool]:
        matched = state & self._matching[code]
        shifted = matched & self._shifting
        target, matched = shifted << 1, matched ^ shifted
        self._steps_left -= 4 + matched.bit_count()
        if self._steps_left < 0:
            raise LimitError(
                f"building the regex's automaton is past the limit of {MAX_SUBSET_STEPS:,} steps"
            )
        while matched:
            position = matched.bit_length() - 1
            target |= self._follows[position]
            matched ^= 1 << position
        return target, target.bit_length() > self._end


def _follow_sets(postfix: list[OneOf | Operator], end: int) -> tuple[int, list[int]]:
    """The positions that may come first, and those that may follow each position."""
    # For each operand: its first positions, and whether it matches the empty word.
    operands: list[tuple[int, bool]] = []
    # What the second pass needs of the operand that ends just before each item.
    before: list[tuple[int, bool]] = []
    bit = 1
    for item in postfix:
        before.append(operands[-1] if operands else (0, True))
        if isinstance(item, OneOf):
            operands.append((bit, False))
            bit <<= 1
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
    afters, follows = [end], []
    for item, (first, empty) in zip(reversed(postfix), reversed(before), strict=True):
        if isinstance(item, OneOf):
            follows.append(afters.pop())
        elif item is Operator.JOIN:
            afters.insert(-1, first | afters[-1] if empty else first)
        elif item is Operator.UNION:
            afters.append(afters[-1])
        elif item is Operator.LOOP:
            afters[-1] |= first
        elif item is Operator.EMPTY:
            afters.pop()
    first, empty = operands[0]
    return first | end if empty else first, follows[::-1]

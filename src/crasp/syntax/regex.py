"""Reading regexes into postfix form, so that no nesting is too deep."""

import re
from dataclasses import dataclass
from enum import IntEnum, auto

from crasp.errors import LimitError
from crasp.syntax.mistakes import Mistake
from crasp.syntax.regex_classes import OneOf, one_of
from crasp.syntax.regex_lexemes import REPEAT_FORMS, lexemes

MAX_REGEX_SIZE = 50_000

_BOUNDS = re.compile(r"\{(?=,?[0-9])([0-9]{0,9})(,?+)([0-9]{0,9})\}")
_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


class Operator(IntEnum):
    EMPTY = auto()  # the empty word
    JOIN = auto()
    UNION = auto()
    LOOP = auto()  # once or more
    OPTIONAL = auto()
    COMPLEMENT = auto()


@dataclass(frozen=True)
class Regex:
    """`reading` is the pattern in ordinary syntax, where union is always `|`."""

    postfix: list[OneOf | Operator]
    reading: str


@dataclass(slots=True)
class _Group:
    """An open parenthesis. Its finished alternatives, and its current one, are one operand each.

    x ∩ y − z is kept as ¬(¬x | ¬y | z), and `signs` has the signs of such a chain so far.
    """

    offset: int
    has_alternative: bool = False
    factors: int = 0
    last_factor: int = 0
    signs: str = ""
    # The ¬ signs that wait for the next factor, and those that the last factor gets after its repeats.
    waiting: int = 0
    negations: int = 0


def parse_regex(
    pattern: str, *, plus_is_union: bool = False, origin: str = "<regex>", line: int = 1
) -> Regex:
    """The pattern matches whole words. Spaces are ignored, and a quoted string is one token."""
    try:
        return _Parser().parse(pattern, plus_is_union)
    except Mistake as mistake:
        raise mistake.placed(pattern, origin, line) from None


class _Parser:
    def __init__(self) -> None:
        self.postfix: list[OneOf | Operator] = []
        self.groups = [_Group(0)]
        self.size = 0

    def parse(self, pattern: str, plus_is_union: bool) -> Regex:
        if not pattern.strip():
            raise Mistake(0, "the regex is empty", "write one, such as (ab)*")
        reading: list[str] = []
        follows_repeat = False
        for text, match in lexemes(pattern, plus_is_union):
            offset, is_repeat = match.start(), text in _REPEATS or text[0] == "{"
            # A lazy repeat matches the same whole words.
            if follows_repeat and text == "?":
                continue
            if is_repeat:
                self._check_repeat(match[0], offset, reading[-1] if follows_repeat else "")
                self._repeat(*(_REPEATS.get(text) or _bounds(text, offset)))
            else:
                self._read(text, offset)
            follows_repeat = is_repeat
            reading.append(text)
        if len(self.groups) > 1:
            raise Mistake(self.groups[-1].offset, "this ( is never closed", "add the missing )")
        self._end_alternative(len(pattern.rstrip()) - 1)
        return Regex(self.postfix, "".join(reading))

    def _check_repeat(self, text: str, offset: int, previous_repeat: str) -> None:
        if not self.groups[-1].factors or self.groups[-1].waiting or (previous_repeat and text == "+"):
            hints = {"+": "if + means union, use --plus-is-union", "{": REPEAT_FORMS}
            raise Mistake(
                offset, f"there is nothing for {text} to repeat", hints.get(text[0], "put a token before it")
            )
        if previous_repeat and re.fullmatch(r"{\s*\d\s*,\s*\d\s*}", previous_repeat):
            hint = "write a set as [01], or put parentheses around the first repeat"
            raise Mistake(offset, f"{previous_repeat}{text} is ambiguous", hint)

    def _read(self, text: str, offset: int) -> None:
        self._grow(2)
        group = self.groups[-1]
        if text == "|":
            if "−" in group.signs:
                raise Mistake(offset, "it is unclear whether − or | comes first", "add parentheses")
            self._end_alternative(offset)
        elif text in ("∩", "−"):
            if ("−" in group.signs) if text == "∩" else group.has_alternative:
                raise Mistake(offset, f"it is unclear what this {text} applies to", "add parentheses")
            self._end_operand(offset, text)
        elif text == "¬":
            group.waiting += 1
        elif text == ")":
            if len(self.groups) == 1:
                raise Mistake(offset, "this ) has no partner", "remove it, or add a ( before it")
            self._end_alternative(offset)
            self.groups.pop()
        else:
            if group.negations % 2:
                self.postfix.append(Operator.COMPLEMENT)
            group.negations, group.waiting = group.waiting, 0
            if group.factors > 1:
                self.postfix.append(Operator.JOIN)
            group.factors += 1
            group.last_factor = len(self.postfix)
            if text == "(":
                self.groups.append(_Group(offset))
            else:
                self.postfix.append(Operator.EMPTY if text == "ε" else one_of(text, offset, self._grow))

    def _end_operand(self, offset: int, sign: str = "") -> None:
        """Ends a row of factors, which `sign` follows."""
        group, postfix = self.groups[-1], self.postfix
        if group.waiting or ((sign or group.signs) and not group.factors):
            lacking = "¬" if group.waiting else sign or group.signs[-1]
            raise Mistake(offset, f"{lacking} lacks an operand", f"for the token itself, write \\{lacking}")
        if group.negations % 2:
            postfix.append(Operator.COMPLEMENT)
        if group.factors != 1:
            postfix.append(Operator.JOIN if group.factors else Operator.EMPTY)
        if (sign or group.signs) and not group.signs.endswith("−"):
            postfix.append(Operator.COMPLEMENT)
        if group.signs:
            postfix += [Operator.UNION] if sign else [Operator.UNION, Operator.COMPLEMENT]
        group.factors, group.negations, group.signs = 0, 0, sign and group.signs + sign

    def _end_alternative(self, offset: int) -> None:
        self._end_operand(offset)
        group, postfix = self.groups[-1], self.postfix
        if group.has_alternative:
            match postfix[-2:]:
                case [OneOf(left, False), OneOf(right, False)] if len(left) < 100:
                    # As one class, (a|b) is one position of the automaton and not two.
                    postfix[-2:] = [OneOf(left | right)]
                case _:
                    postfix.append(Operator.UNION)
        group.has_alternative = True

    def _repeat(self, least: int, most: int | None) -> None:
        postfix, start = self.postfix, self.groups[-1].last_factor
        copies = max(least, 1) if most is None else most
        if not copies:
            postfix[start:] = [Operator.EMPTY]
            return
        self._grow(1 + (copies - 1) * (len(postfix) - start + 1))
        if copies > 1:
            postfix += postfix[start:] * (copies - 1)
        if most is None:
            postfix.append(Operator.LOOP)
        # Nested from the right, x{1,3} is x(x(x)?)?, which keeps few positions active at once.
        for copy in reversed(range(copies)):
            if copy >= least:
                postfix.append(Operator.OPTIONAL)
            if copy:
                postfix.append(Operator.JOIN)

    def _grow(self, size: int) -> None:
        self.size += size
        if self.size > MAX_REGEX_SIZE:
            raise LimitError(
                f"with its repeats and ranges written out, the regex is past the limit of {MAX_REGEX_SIZE:,} "
                "tokens and operators"
            )


def _bounds(text: str, offset: int) -> tuple[int, int | None]:
    match = _BOUNDS.fullmatch("".join(text.split()))
    if match is None or (match[3] and not match[2]):
        raise Mistake(offset, REPEAT_FORMS, "m and n are numbers of at most nine digits")
    least = int(match[1] or 0)
    most = int(match[3]) if match[3] else None if match[2] else least
    if most is not None and most < least:
        raise Mistake(offset, f"the repeat {text} runs backwards", f"write {{{most},{least}}}")
    return least, most

"""Reading regexes into postfix form, so that no nesting is too deep."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from crasp.errors import LimitError
from crasp.syntax.mistakes import Mistake

MAX_REGEX_SIZE = 50_000

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|“[^”]*”|‘[^’]*’)"""
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)"
_MEMBER = re.compile(rf"({_QUOTED})|({_ESCAPE}|\S)(?:-({_ESCAPE}|[^\s\"']))?", re.DOTALL)
_BOUNDS = re.compile(r"\{(?=,?[0-9])([0-9]{0,9})(,?+)([0-9]{0,9})\}")

_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_CLASSES = {"d": string.digits, "w": string.ascii_letters + string.digits + "_", "s": string.whitespace}
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}
# What is copied from a typeset paper would otherwise be read as tokens.
_SPELLINGS = {
    "(?:": "(",
    **dict.fromkeys(["ϵ", r"\epsilon", r"\varepsilon"], "ε"),
    **dict.fromkeys([r"\emptyset", r"\varnothing"], "∅"),
    **{form % star: "*" for star in ("*", "∗", "⋆", r"\ast", r"\star") for form in ("%s", "^%s", "^{%s}")},
    **dict.fromkeys(["^+", "^{+}", "⁺"], "+"),
    **dict.fromkeys(["Σ", "∑", r"\Sigma", r"\sum"], "."),
    **dict.fromkeys(["∪", "∣", r"\cup", r"\mid", r"\vert"], "|"),
    r"\left(": "(",
    r"\right)": ")",
}
# LaTeX commands that would pass for \d, \n, \r, \s, \t, \w or \D and some tokens. Others are no escape.
_COMMAND = re.compile(
    r"\\(?:delta|dots|n(?:eg|eq|ot)|rangle|rbrace|rho|right|rm|s(?:etminus|f|huffle|igma|im|mallsetminus)"
    r"|t(?:au|ext(?:bf|it|rm|sf|tt)?|imes|op|t)|wedge|Delta)(?![a-zA-Z])"
)
# Braces of a set and spacing in LaTeX, but plain tokens in a regex.
_AMBIGUOUS = {"\\" + mark for mark in "{},:;! "}
_SPELLING = "|".join(
    re.escape(text) + ("(?![a-z])" if text in (r"\star", r"\sum") else "")
    for text in _SPELLINGS
    if len(text) > 1
)
_LEXEME = re.compile(
    rf"""{_QUOTED}|{_SPELLING}|{_COMMAND.pattern}|{_ESCAPE}"""
    rf"""|\[\^?+\]?+(?:{_QUOTED}|\\.|[^\]\\"'])*+\]|\{{[\s0-9,]*\}}|\S""",
    re.DOTALL,
)
_STRAY = {
    "[": "this [ is never closed",
    "]": "this ] has no partner",
    "{": "a repeat is written {m}, {m,}, {,n} or {m,n}",
    "}": "this } has no partner",
    **{mark: f"this {mark} has no partner" for mark in "”’"},
    **{mark: f"this {mark} is never closed" for mark in "\"'“‘"},
    **dict.fromkeys("·⋅∘", "concatenation has no sign: write the parts side by side"),
    **dict.fromkeys("⁰¹²³⁴⁵⁶⁷⁸⁹ⁿ", "a power is written x{3}"),
    "\\": "nothing follows this \\",
    "^": "^ can only start the pattern, and a power is written x{3}",
    "$": "$ can only end the pattern",
}


class Operator(IntEnum):
    EMPTY = auto()  # the empty word
    JOIN = auto()
    UNION = auto()
    LOOP = auto()  # once or more
    OPTIONAL = auto()


class OneOf(NamedTuple):
    """One of `tokens`, or with `negated` any other token."""

    tokens: frozenset[str]
    negated: bool = False


@dataclass(frozen=True)
class Regex:
    """`reading` is the pattern in ordinary syntax, where union is always `|`."""

    postfix: list[OneOf | Operator]
    reading: str


@dataclass(slots=True)
class _Group:
    """An open parenthesis. Its finished alternatives, and its current one, are one operand each."""

    offset: int
    has_alternative: bool = False
    factors: int = 0
    last_factor: int = 0


def parse_regex(
    pattern: str, *, plus_is_union: bool = False, origin: str = "<regex>", line: int = 1
) -> Regex:
    """The pattern matches whole words. Spaces are ignored, and a quoted string is one token."""
    try:
        return _Parser(plus_is_union).parse(pattern)
    except Mistake as mistake:
        raise mistake.placed(pattern, origin, line) from None


class _Parser:
    def __init__(self, plus_is_union: bool) -> None:
        self.spellings = {**_SPELLINGS, "+": "|"} if plus_is_union else _SPELLINGS
        self.postfix: list[OneOf | Operator] = []
        self.groups = [_Group(0)]
        self.size = 0

    def parse(self, pattern: str) -> Regex:
        first, last = len(pattern) - len(pattern.lstrip()), len(pattern.rstrip()) - 1
        if last < 0:
            raise Mistake(0, "the regex is empty", "write one, such as (ab)*")
        reading: list[str] = []
        follows_repeat = is_latex = False
        ambiguous = None
        for match in _LEXEME.finditer(pattern):
            text, offset = self.spellings.get(match[0], match[0]), match.start()
            is_latex |= match[0][0] in "\\^" and match[0] in _SPELLINGS
            ambiguous = ambiguous or (match if text in _AMBIGUOUS else None)
            if is_latex and ambiguous:
                hint = f'write a set as [ab], leave spacing out, or write "{ambiguous[0][1]}" for the token'
                raise Mistake(ambiguous.start(), f"{ambiguous[0]} is ambiguous in a regex from LaTeX", hint)
            is_repeat = text in _REPEATS or (text[0] == "{" and text != "{")
            # Anchors and lazy repeats change nothing when whole words are matched.
            if (text, offset) in (("^", first), ("$", last)) or (follows_repeat and text == "?"):
                continue
            if is_repeat:
                if not self.groups[-1].factors or (follows_repeat and match[0] == "+"):
                    hint = "if + means union, use --plus-is-union" if text == "+" else "put a token before it"
                    raise Mistake(offset, f"there is nothing for {text} to repeat", hint)
                self._repeat(*(_REPEATS.get(text) or _bounds(text, offset)))
            else:
                self._read(text, offset)
            follows_repeat = is_repeat
            reading.append(text)
        if len(self.groups) > 1:
            raise Mistake(self.groups[-1].offset, "this ( is never closed", "add the missing )")
        self._end_alternative()
        return Regex(self.postfix, "".join(reading))

    def _read(self, text: str, offset: int) -> None:
        self._grow(2)
        if text == "|":
            self._end_alternative()
        elif text == ")":
            if len(self.groups) == 1:
                raise Mistake(offset, "this ) has no partner", "remove it, or add a ( before it")
            self._end_alternative()
            self.groups.pop()
        elif text in _STRAY:
            raise Mistake(offset, _STRAY[text], f"for the token itself, write \\{text}")
        elif _COMMAND.fullmatch(text):
            hint = f"write tokens plainly and [^a] for all but a; for the escape, write {text[:2]} {text[2:]}"
            raise Mistake(offset, f"the LaTeX command {text} is not read", hint)
        else:
            group = self.groups[-1]
            if group.factors > 1:
                self.postfix.append(Operator.JOIN)
            group.factors += 1
            group.last_factor = len(self.postfix)
            if text == "(":
                self.groups.append(_Group(offset))
            else:
                self.postfix.append(Operator.EMPTY if text == "ε" else self._one_of(text, offset))

    def _end_alternative(self) -> None:
        group, postfix = self.groups[-1], self.postfix
        if group.factors != 1:
            postfix.append(Operator.JOIN if group.factors else Operator.EMPTY)
        if group.has_alternative:
            match postfix[-2:]:
                case [OneOf(left, False), OneOf(right, False)] if len(left) < 100:
                    # As one class, (a|b) is one position of the automaton and not two.
                    postfix[-2:] = [OneOf(left | right)]
                case _:
                    postfix.append(Operator.UNION)
        group.has_alternative, group.factors = True, 0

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

    def _one_of(self, text: str, offset: int) -> OneOf:
        if text in (".", "∅"):
            return OneOf(frozenset(), negated=text == ".")
        if text[0] == "[":
            negated = text[1] == "^"
            return OneOf(frozenset(self._members(text[1 + negated : -1], offset + 1 + negated)), negated)
        if text[0] == "\\" and text[1].lower() in _CLASSES:
            return OneOf(frozenset(_CLASSES[text[1].lower()]), negated=text[1].isupper())
        return OneOf(frozenset([_token(text, offset)]))

    def _members(self, text: str, start: int) -> Iterator[str]:
        for match in _MEMBER.finditer(text):
            quoted, low, high = match.groups()
            offset = start + match.start()
            self._grow(1)
            if high:
                codes = range(ord(_token(low, offset)), ord(_token(high, offset)) + 1)
                if not codes:
                    raise Mistake(offset, f"the range {match[0]} runs backwards", f"write {high}-{low}")
                self._grow(len(codes))
                yield from map(chr, codes)
            elif low and low[0] == "\\" and low[1] in _CLASSES:
                yield from _CLASSES[low[1]]
            else:
                yield _token(quoted or low, offset)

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
        raise Mistake(offset, _STRAY["{"], "m and n are numbers of at most nine digits")
    least = int(match[1] or 0)
    most = int(match[3]) if match[3] else None if match[2] else least
    if most is not None and most < least:
        raise Mistake(offset, f"the repeat {text} runs backwards", f"write {{{most},{least}}}")
    return least, most


def _token(text: str, offset: int) -> str:
    """A character, an escape or a quoted string, as the token that it stands for."""
    if len(text) == 1:
        return text
    if text[0] != "\\":
        return re.sub(_ESCAPE, lambda escape: _token(escape[0], offset + 1 + escape.start()), text[1:-1])
    if len(text) > 2:
        return chr(int(text[2:], 16))
    if text[1].isascii() and text[1].isalnum() and text[1] not in _CONTROLS:
        hint = "back-references, assertions and most LaTeX commands are not read"
        raise Mistake(offset, f"{text} is not supported here", hint)
    return _CONTROLS.get(text[1], text[1])

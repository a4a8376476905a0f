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
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)"
_MEMBER = re.compile(rf"({_QUOTED})|({_ESCAPE}|.)(?:-({_ESCAPE}|[^\"']))?", re.DOTALL)
_QUOTE_IN_CLASS = re.compile(rf"""\[(?:{_QUOTED}|\\.|[^\]\\"'])*+(["']).*\]""")
_BOUNDS = re.compile(r"\{(?=,?[0-9])([0-9]{0,9})(,?+)([0-9]{0,9})\}")

_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_CLASSES = {"d": string.digits, "w": string.ascii_letters + string.digits + "_", "s": string.whitespace}
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", "v": "\v"}
# What is copied from a typeset paper would otherwise be read as tokens.
_SPELLINGS = {
    "(?:": "(",
    **dict.fromkeys([*"ϵɛ𝜀𝜖λΛ𝜆", r"\epsilon", r"\varepsilon", r"\lambda", r"\Lambda"], "ε"),
    **dict.fromkeys([*"Ø⌀", r"\emptyset", r"\varnothing"], "∅"),
    **{form % star: "*" for star in ("*", "∗", "⋆", r"\ast", r"\star") for form in ("%s", "^%s", "^{%s}")},
    **dict.fromkeys(["^+", "^{+}", "⁺"], "+"),
    **dict.fromkeys([*"Σ∑𝛴", r"\Sigma", r"\sum"], "."),
    **dict.fromkeys([*"∪⋃∣∨", r"\cup", r"\mid", r"\vert", r"\lor"], "|"),
    **dict.fromkeys([*"⋂∧", r"\cap", r"\land", r"\wedge"], "∩"),
    **dict.fromkeys([*"∖⧵", r"\setminus", r"\smallsetminus"], "−"),
    **dict.fromkeys([r"\neg", r"\lnot"], "¬"),
    r"\left(": "(",
    r"\right)": ")",
}
# LaTeX commands that would pass for an escape such as \d or \n, and some tokens. Others are no escape.
_COMMAND = re.compile(
    r"\\(?:delta|dots|f(?:orall|rac)|n(?:eq|ot)|rangle|rbrace|rho|right|rm|s(?:f|huffle|igma|im|ubset(?:eq)?)"
    r"|t(?:au|ext(?:bf|it|rm|sf|tt)?|imes|op|t)|v(?:arphi|dash|dots|ec|ee)|Delta)(?![a-zA-Z])"
)
# Tokens in an ordinary regex, but operators in other tools and in notes, where they stand like this.
_LOOKS_LIKE_OPERATOR = re.compile(
    r"(?<=\s)(?:&&?|-|\\)\s|(?<=[^\\][)*])&\s*[^\s)|*+?{]|(?<![^\s(|∩−])[~!]\s*\("
)
_LOOKS_LIKE_UNION = re.compile(r"(?<=\s)\+\s+[^\s)|$]")
# Braces of a set and spacing in LaTeX, but plain tokens in a regex.
_AMBIGUOUS = {"\\" + mark for mark in "{},:;! "}
_SPELLING = "|".join(
    re.escape(text) + ("(?![a-z])" if text in (r"\star", r"\sum", r"\neg") else "")
    for text in _SPELLINGS
    if len(text) > 1
)
_LEXEME = re.compile(
    rf"""{_QUOTED}|{_SPELLING}|\(\?|{_COMMAND.pattern}|{_ESCAPE}"""
    rf"""|\[\^?+\]?+(?:{_QUOTED}|\\.|[^\]\\"'])*+\]|\{{[\s0-9,]*\}}|\S""",
    re.DOTALL,
)
_REPEAT_FORMS = "a repeat is written {m}, {m,}, {,n} or {m,n}, and a set of tokens [ab]"
_STRAY = {
    "[": "this [ is never closed",
    "]": "this ] has no partner (classes do not nest, and [:alpha:] is written a-zA-Z)",
    "{": _REPEAT_FORMS,
    **{mark: f"this {mark} has no partner" for mark in "}”’"},
    **{mark: f"this {mark} is never closed" for mark in "\"'“‘"},
    **dict.fromkeys("·⋅∘∙•", "concatenation has no sign: write the parts side by side"),
    **dict.fromkeys("⁰¹²³⁴⁵⁶⁷⁸⁹ⁿ", "a power is written x{3}"),
    **dict.fromkeys("₀₁₂₃₄₅₆₇₈₉", 'a token of several characters is quoted, as in "a₁"'),
    **dict.fromkeys("ᶜ∁\u0304\u0305", "a complement is written ¬(x)"),
    **dict.fromkeys("–—", r"a difference is written x − y or x \setminus y"),
    **dict.fromkeys("⧢⊔⊕⊖△∆ᴿ…⋯", "this operator is not read: the operators are | ∩ − ¬ and repeats"),
    "\\": "nothing follows this \\",
    "^": "^ can only start the pattern: a power is written x{3}, and a complement ¬(x)",
    "$": "$ can only end the pattern",
}


class Operator(IntEnum):
    EMPTY = auto()  # the empty word
    JOIN = auto()
    UNION = auto()
    LOOP = auto()  # once or more
    OPTIONAL = auto()
    COMPLEMENT = auto()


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
        return _Parser(pattern, plus_is_union).parse()
    except Mistake as mistake:
        raise mistake.placed(pattern, origin, line) from None


class _Parser:
    def __init__(self, pattern: str, plus_is_union: bool) -> None:
        self.pattern = pattern
        self.spellings = {**_SPELLINGS, "+": "|"} if plus_is_union else _SPELLINGS
        self.postfix: list[OneOf | Operator] = []
        self.groups = [_Group(0)]
        self.size = 0

    def parse(self) -> Regex:
        pattern = self.pattern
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
            if text[0] in "&-\\~!" and (sign := _LOOKS_LIKE_OPERATOR.match(pattern, offset)):
                hint = rf'the operators are ∩ − ¬ or \cap \setminus \neg, and the token is "{match[0][-1]}"'
                raise Mistake(offset, f"{sign[0][0]} is ambiguous here", hint)
            if text == "+" and _LOOKS_LIKE_UNION.match(pattern, offset):
                hint = "for a union, write | or use --plus-is-union; for a repeat, put no space before the +"
                raise Mistake(offset, "+ is ambiguous here", hint)
            is_repeat = text in _REPEATS or (text[0] == "{" and text != "{")
            # Anchors and lazy repeats change nothing when whole words are matched.
            if (text, offset) in (("^", first), ("$", last)) or (follows_repeat and text == "?"):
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
        self._end_alternative(last)
        return Regex(self.postfix, "".join(reading))

    def _check_repeat(self, text: str, offset: int, previous_repeat: str) -> None:
        if not self.groups[-1].factors or self.groups[-1].waiting or (previous_repeat and text == "+"):
            hints = {"+": "if + means union, use --plus-is-union", "{": _REPEAT_FORMS}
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
        elif text == "(?":
            hint = "write x(?=y)z as x(y.* ∩ z), x(?!y)z as x(z − y.*), and a group as (x)"
            raise Mistake(offset, "look-around, flags and named groups are not read", hint)
        elif text == "[" and (quote := _QUOTE_IN_CLASS.match(self.pattern, offset)):
            hint = f"a quote starts a token of several characters: for the quote itself, write \\{quote[1]}"
            raise Mistake(quote.start(1), f"this {quote[1]} is never closed", hint)
        elif text in _STRAY:
            raise Mistake(offset, _STRAY[text], f"for the token itself, write \\{text}")
        elif _COMMAND.fullmatch(text):
            hint = f"write tokens plainly and [^a] for all but a; for the escape, write {text[:2]} {text[2:]}"
            raise Mistake(offset, f"the LaTeX command {text} is not read", hint)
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
                self.postfix.append(Operator.EMPTY if text == "ε" else self._one_of(text, offset))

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

    def _one_of(self, text: str, offset: int) -> OneOf:
        if text in (".", "∅"):
            return OneOf(frozenset(), negated=text == ".")
        if text[0] != "[":
            return _member(text, offset)
        negated = text[1] == "^"
        members = list(self._members(text[1 + negated : -1], offset + 1 + negated))
        named = frozenset().union(*(member.tokens for member in members if not member.negated))
        if excluded := [member.tokens for member in members if member.negated]:
            return OneOf(frozenset.intersection(*excluded) - named, not negated)
        return OneOf(named, negated)

    def _members(self, text: str, start: int) -> Iterator[OneOf]:
        """Spaces part quoted tokens. Without those, one space at an end or in a range is a token."""
        matches = list(_MEMBER.finditer(text))
        has_quotes = any(match[1] for match in matches)
        for match in matches:
            quoted, low, high = match.groups()
            offset = start + match.start()
            self._grow(1)
            if quoted and re.search(r"\].*\[", quoted):
                raise Mistake(offset, "this quote runs from one class into another", f"write \\{quoted[0]}")
            if any(part and part.isspace() for part in (low, high)):
                if has_quotes and not high:
                    continue
                is_inside = not high and match.start() > 0 and match.end() < len(text)
                if has_quotes or is_inside or len(re.findall(r"(?<!\\)\s", text)) > 1:
                    hint = r"leave it out, or write \x20 for the space token"
                    raise Mistake(offset, "a space is ambiguous here in a class", hint)
            if high:
                codes = range(ord(_token(low, offset)), ord(_token(high, offset)) + 1)
                if not codes:
                    raise Mistake(offset, f"the range {match[0]} runs backwards", f"write {high}-{low}")
                self._grow(len(codes))
                yield OneOf(frozenset(map(chr, codes)))
            else:
                yield _member(quoted or low, offset)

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
        raise Mistake(offset, _REPEAT_FORMS, "m and n are numbers of at most nine digits")
    least = int(match[1] or 0)
    most = int(match[3]) if match[3] else None if match[2] else least
    if most is not None and most < least:
        raise Mistake(offset, f"the repeat {text} runs backwards", f"write {{{most},{least}}}")
    return least, most


def _member(text: str, offset: int) -> OneOf:
    if text[0] == "\\" and text[1:].lower() in _CLASSES:
        return OneOf(frozenset(_CLASSES[text[1].lower()]), negated=text[1].isupper())
    if not (token := _token(text, offset)):
        raise Mistake(offset, "a token cannot be empty", "the empty word is written ε or ()")
    return OneOf(frozenset([token]))


def _token(text: str, offset: int) -> str:
    """A character, an escape or a quoted string, as the token that it stands for."""
    if len(text) == 1:
        return text
    if text[0] != "\\":
        return re.sub(_ESCAPE, lambda escape: _token(escape[0], offset + 1 + escape.start()), text[1:-1])
    if len(text) > 2:
        return chr(int(text[2:], 16))
    if text[1].isascii() and text[1].isalnum() and text[1] not in _CONTROLS:
        hint = "back-references, assertions and most LaTeX commands are not read; a complement is ¬(x)"
        raise Mistake(offset, f"{text} is not supported here", hint)
    return _CONTROLS.get(text[1], text[1])

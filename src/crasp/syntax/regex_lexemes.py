"""Splitting a regex into its signs and tokens, in any of the spellings of tools, papers and LaTeX."""

import re
import string
from collections.abc import Iterator

from crasp.syntax.mistakes import Mistake
from crasp.syntax.regex_classes import ESCAPE, QUOTED

_QUOTE_IN_CLASS = re.compile(rf"""\[(?:{QUOTED}|\\.|[^\]\\"'])*+(["']).*\]""")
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
    rf"""{QUOTED}|{_SPELLING}|\(\?|{_COMMAND.pattern}|{ESCAPE}"""
    rf"""|\[\^?+\]?+(?:{QUOTED}|\\.|[^\]\\"'])*+\]|\{{[\s0-9,]*\}}|\S""",
    re.DOTALL,
)
REPEAT_FORMS = "a repeat is written {m}, {m,}, {,n} or {m,n}, and a set of tokens [ab]"
# Most of a pattern is these, which mean the same everywhere.
_PLAIN = frozenset(string.ascii_letters + string.digits + "()|*")
_STRAY = {
    "[": "this [ is never closed",
    "]": "this ] has no partner (classes do not nest, and [:alpha:] is written a-zA-Z)",
    "{": REPEAT_FORMS,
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


def lexemes(pattern: str, plus_is_union: bool) -> Iterator[tuple[str, re.Match[str]]]:
    """Each lexeme in its ordinary spelling, and its match. What has no clear meaning raises `Mistake`."""
    spellings = {**_SPELLINGS, "+": "|"} if plus_is_union else _SPELLINGS
    first, last = len(pattern) - len(pattern.lstrip()), len(pattern.rstrip()) - 1
    is_latex, ambiguous = False, None
    for match in _LEXEME.finditer(pattern):
        if match[0] in _PLAIN:
            yield match[0], match
            continue
        text, offset = spellings.get(match[0], match[0]), match.start()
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
        # Anchors change nothing when whole words are matched.
        if (text, offset) in (("^", first), ("$", last)):
            continue
        if text == "(?":
            hint = "write x(?=y)z as x(y.* ∩ z), x(?!y)z as x(z − y.*), and a group as (x)"
            raise Mistake(offset, "look-around, flags and named groups are not read", hint)
        if text == "[" and (quote := _QUOTE_IN_CLASS.match(pattern, offset)):
            hint = f"a quote starts a token of several characters: for the quote itself, write \\{quote[1]}"
            raise Mistake(quote.start(1), f"this {quote[1]} is never closed", hint)
        if text in _STRAY:
            raise Mistake(offset, _STRAY[text], f"for the token itself, write \\{text}")
        if text[0] == "\\" and _COMMAND.fullmatch(text):
            hint = f"write tokens plainly and [^a] for all but a; for the escape, write {text[:2]} {text[2:]}"
            raise Mistake(offset, f"the LaTeX command {text} is not read", hint)
        yield text, match

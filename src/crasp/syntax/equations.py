"""Polynomial equations as people type them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from math import prod
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.exceptions import VisitError
from lark.visitors import Transformer_NonRecursive, v_args

from crasp.errors import InputError, LimitError
from crasp.logic.formula import MAX_DIGITS, checked_constant
from crasp.syntax.mistakes import Mistake

MAX_EQUATION_CHARACTERS = 50_000
MAX_DEGREE = 1000
MAX_TERM_OPERATIONS = 200_000

# Variables with their exponents, in order of name. The empty monomial is 1.
Monomial = tuple[tuple[str, int], ...]
# Each monomial's coefficient, which is never 0.
Polynomial = dict[Monomial, int]

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_GRAMMAR = rf"""
start: equation? (_END equation?)*
equation: sum _EQUALS sum
sum: product (SIGN product)*
product: SIGN* power (_TIMES SIGN* power | juxtaposed)*
?power: juxtaposed | number | number exponent -> raised
?juxtaposed: base | base exponent -> raised
?base: NAME -> variable | _OPEN sum _CLOSE
number: NUMBER
?exponent: _POWER NUMBER | _POWER _OPEN NUMBER _CLOSE | SUPERSCRIPT
NAME: /[^\W\d_{_SUPERSCRIPTS}][^\W{_SUPERSCRIPTS}]*/
NUMBER: /[0-9]+/
SUPERSCRIPT: /[{_SUPERSCRIPTS}]+/
SIGN: /[-+−–]/
_POWER.2: /\^|\*\*/
_TIMES: /[*·⋅×]/
_EQUALS: /==?/
_OPEN: /[({{]/
_CLOSE: /[)}}]/
_END.2: /[,;\n]|&&|\band\b/
%ignore /[^\S\n]+/
"""

_HINTS = {
    "/": "there is no division: multiply both sides by the denominator",
    ".": "numbers are integers: multiply both sides by a power of 10",
    **dict.fromkeys("<>≤≥!≠", "only = is allowed: for x > y write x = y + t + 1 with a new variable t"),
}


@dataclass(frozen=True)
class Equations:
    """Each polynomial equals 0. `variables` are in order of appearance, and include those that cancel."""

    variables: tuple[str, ...]
    polynomials: tuple[Polynomial, ...]

    def hold_at(self, values: dict[str, int]) -> bool:
        return not any(
            sum(
                factor * prod(values[name] ** power for name, power in term) for term, factor in terms.items()
            )
            for terms in self.polynomials
        )


def parse_equations(texts: Sequence[str]) -> Equations:
    """Each text holds one equation, or several separated by commas, semicolons or line breaks."""
    if sum(map(len, texts)) > MAX_EQUATION_CHARACTERS:
        raise LimitError(f"the equations are longer than the limit of {MAX_EQUATION_CHARACTERS:,} characters")
    letters = {
        name for text in texts for name in re.findall(_parser().get_terminal("NAME").pattern.value, text)
    }
    expansion = _Expansion()
    polynomials: list[Polynomial] = []
    for number, text in enumerate(texts, 1):
        try:
            polynomials += expansion.of(_parse(text, letters))
        except Mistake as mistake:
            origin = f"<equation {number}>" if texts[1:] else "<equation>"
            raise mistake.placed(text, origin) from None
    if not polynomials:
        raise InputError("there is no equation here: write one, such as x^2 + y^2 = z^2")
    return Equations(tuple(expansion.variables), tuple(polynomials))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def _parse(text: str, names: set[str]) -> Any:
    parser = _parser().parse_interactive(text)
    previous = None
    try:
        for lexeme in _parser().lex(text):
            for token in _factors(lexeme, text, names) if lexeme.type == "NAME" else [lexeme]:
                parser.feed_token(token)
                previous = token
        return parser.feed_eof()
    except UnexpectedCharacters as error:
        hint = _HINTS.get(error.char, "an equation has integers, variables, + - * ^, parentheses and =")
        raise Mistake(error.pos_in_stream, f"unexpected {error.char!r}", hint) from None
    except UnexpectedToken as error:
        token = error.token
        offset = len(text.rstrip()) if token.type == "$END" else token.start_pos
        cause = (
            "the equation ends too early" if token.type in ("$END", "_END") else f"unexpected {token[:40]}"
        )
        raise Mistake(offset, cause, _hint(token, previous, parser.accepts())) from None


def _hint(token: Token, previous: Token | None, accepted: set[str]) -> str:
    if previous is not None and previous.type == "_POWER":
        return "an exponent is a natural number"
    if "NUMBER" in accepted:
        return "a number or a variable is missing"
    if token.type == "NUMBER":
        return "write an operator before this number"
    if token.type in ("_POWER", "SUPERSCRIPT"):
        return "put a power in parentheses to raise it again"
    if "_CLOSE" in accepted:
        return "a ) is missing"
    if token.type == "_CLOSE":
        return "this ) has no partner"
    return "an equation has exactly one =, and commas separate equations"


def _factors(name: Token, text: str, names: set[str]) -> Iterator[Token]:
    """`xy` is a product if x and y are both variables, and otherwise one variable unless that is in doubt."""
    known = [letter in names for letter in name]
    start = name.start_pos or 0
    if name[1:] and all(known):
        for place, letter in enumerate(name):
            yield Token("NAME", letter, start + place)
    elif len(name) == 2 and name.isalpha() and any(known):
        hint = f"write {name[0]}*{name[1]} for the product, or give the variable another name"
        raise Mistake(start, f"{name} may be one variable or a product", hint)
    elif name[1:] and name.isalpha() and text.startswith("(", name.end_pos):
        raise Mistake(start, f"there is no function {name[:40]}", "write * before the ( for a product")
    else:
        yield name


@v_args(inline=True)
class _Expansion(Transformer_NonRecursive[Token, list[Polynomial]]):
    """Multiplies out parse trees. Each public method after `of` is named for a form of the grammar."""

    def __init__(self) -> None:
        super().__init__(visit_tokens=False)
        self.variables: dict[str, None] = {}
        self._operations = 0

    def of(self, tree: Tree[Token]) -> list[Polynomial]:
        try:
            return self.transform(tree)
        except VisitError as error:
            raise error.orig_exc from None

    def start(self, *equations: Polynomial) -> list[Polynomial]:
        return list(equations)

    def equation(self, left: Polynomial, right: Polynomial) -> Polynomial:
        return self.sum(left, "-", right)

    def sum(self, *parts: Any) -> Polynomial:
        total: Counter[Monomial] = Counter()
        for sign, terms in zip(("+", *parts[1::2]), parts[::2], strict=True):
            self._spend(len(terms))
            (total.update if sign == "+" else total.subtract)(terms)
        return {term: checked_constant(factor) for term, factor in total.items() if factor}

    def product(self, *parts: Any) -> Polynomial:
        factors: list[Polynomial] = [
            {(): 1 if part == "+" else -1} if isinstance(part, Token) else part for part in parts
        ]
        return reduce(self._times, factors)

    def raised(self, base: Polynomial, exponent: Token) -> Polynomial:
        power: Polynomial = {(): 1}
        for bit in f"{_integer(exponent):b}":
            power = self._times(power, power)
            if bit == "1":
                power = self._times(power, base)
        return power

    def variable(self, name: Token) -> Polynomial:
        self.variables[str(name)] = None
        return {((str(name), 1),): 1}

    def number(self, digits: Token) -> Polynomial:
        return {(): value} if (value := _integer(digits)) else {}

    def _times(self, left: Polynomial, right: Polynomial) -> Polynomial:
        self._spend(len(left) * len(right) * (1 + max(map(len, [*left, *right]), default=0) // 8))
        total: Counter[Monomial] = Counter()
        for left_term, left_factor in left.items():
            for right_term, right_factor in right.items():
                powers = dict(left_term)
                for name, power in right_term:
                    powers[name] = powers.get(name, 0) + power
                if sum(powers.values()) > MAX_DEGREE:
                    raise LimitError(f"a term's degree is past the limit of {MAX_DEGREE:,}")
                total[tuple(sorted(powers.items()))] += left_factor * right_factor
        return {term: checked_constant(factor) for term, factor in total.items() if factor}

    def _spend(self, operations: int) -> None:
        self._operations += operations
        if self._operations > MAX_TERM_OPERATIONS:
            raise LimitError(
                f"multiplying out takes more than the limit of {MAX_TERM_OPERATIONS:,} operations on terms: "
                "give a bracket a variable of its own, as in s = x + y, s^50 = z"
            )


def _integer(digits: Token) -> int:
    if len(digits) > MAX_DIGITS:
        raise Mistake(digits.start_pos, f"this number is longer than the limit of {MAX_DIGITS} digits", "")
    return int(unicodedata.normalize("NFKC", digits))

"""Reading typed words: `aabb`, `open open close`, `"a token"`, `<other>` and `a^1000 (a b)^50`."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

from crasp.logic.alphabet import OTHER, Token, Tokens, quote, quote_some
from crasp.logic.words import Run, Word
from crasp.syntax.mistakes import Mistake

# Python itself converts no more than 4,300.
MAX_POWER_DIGITS = 4000

STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRING = re.compile(STRING)
_POWER = re.compile(r"\^[0-9]")
# Other notations, which an open alphabet would take for unknown tokens, unless known ones spell the group.
_POWER_SLIP = r"(\^)[({][0-9]|\^[0-9]++([eE.,_*+×][0-9]|[kKM]\b| 000\b)"
_ANY_POWER_SLIP = rf"{_POWER_SLIP}|(\^)(?![0-9])|(\*\*)[0-9]|(\{{)[0-9]+\}}|(?<=\S)([⁰¹²³⁴-⁹])"
_EMPTY_WORD = re.compile(r"\s*([εϵλ]|eps|epsilon|<eps>)\s*")
# Every slip of notation has one of these, or else a token that known characters spell.
_SLIP_MARK = re.compile(r"[\^*{,'()⁰¹²³⁴-⁹εϵλ]|eps")
# More distinct tokens than this are not worth their memory.
_MOST_HARMLESS = 10_000
_PIECES = {
    # By whether the word is compressed, and whether it is split into characters.
    (False, False): re.compile(rf'(?P<string>{STRING})|(?P<bare>[^\s"]+)|\S'),
    (False, True): re.compile(rf'(?P<string>{STRING})|(?P<bare>{OTHER}|[^\s"])|\S'),
    (True, False): re.compile(rf'(?P<string>{STRING})|(?P<bare>[^\s"()^]+)|\^(?P<power>[0-9]+)|\S'),
    (True, True): re.compile(rf'(?P<string>{STRING})|(?P<bare>{OTHER}|[^\s"()^])|\^(?P<power>[0-9]+)|\S'),
}
_ALL_OR_NO_SPACES = "a word with spaces is split only at them: put one after every token, or none at all"
_BARE = re.compile(r"(?<![^\s()\0])[^\s()^\0]+")
_SINGLE_QUOTED = re.compile(r"(?<![^\s(\[])'([^\s']+)'(?![^\s)\]^])")
_LIST_OF_STRINGS = re.compile(r"\s*(\[)\0[\0\s]*\]\s*")
_QUOTE_IT = "if it is a token, put it in double quotes"
_QUOTE_BRACKETS = 'in a word with ^, a bracket that is a token takes quotes: "("^3'


def parse_word(text: str, tokens: Tokens | None, *, origin: str = "<word>", line: int = 1) -> Word:
    """Reads one word. A token outside `tokens` is None if they are open, and an error if they are closed.

    `tokens=None` keeps every token, and splits a word without spaces into characters.
    """
    try:
        return Word(tuple(syntax_of(tokens).runs(text)))
    except Mistake as mistake:
        raise mistake.placed(text, origin, line) from None


def is_compressed(text: str) -> bool:
    return "^" in text and _POWER.search(_blanked(text)) is not None


def has_spaces(text: str) -> bool:
    bare = _blanked(text) if '"' in text else text
    return bool(bare) and bare.split(maxsplit=1) != [bare]


def _blanked(text: str) -> str:
    return _STRING.sub(lambda string: "\0" * len(string[0]), text)


class WordSyntax:
    """How words over `tokens` are read. Its methods raise `Mistake`."""

    def __init__(self, tokens: Tokens | None) -> None:
        self.tokens = tokens
        self.known = None if tokens is None else frozenset(tokens)
        self.has_only_characters = all(token is None or len(token) == 1 for token in tokens or ())
        self._characters = frozenset("".join(filter(None, tokens or ())))
        self._slips = re.compile(_ANY_POWER_SLIP if tokens and None in tokens else _POWER_SLIP)
        self._harmless: set[str] = set()

    def is_comment(self, line: str) -> bool:
        """Whether a line of a file starts with a `//` that is not the start of a word."""
        text = line.strip()
        first = text.startswith("//") and ("/" if self.splits_characters(text) else text.split(maxsplit=1)[0])
        return bool(first) and first not in (self.known or ())

    def splits_characters(self, text: str) -> bool:
        return self.has_only_characters and not has_spaces(text.strip())

    def runs(self, text: str) -> list[Run]:
        by_character = self.splits_characters(text)
        if is_compressed(text):
            runs = self.powers(text, by_character)
        else:
            known, pieces = self.known, self.split(text, by_character)
            runs = [(tuple([p if p in known else None for p in pieces] if known else pieces), 1)]
        if not runs or not runs[0][0]:
            raise Mistake(0, "this word is empty", "a word has at least one token")
        return runs

    def split(self, text: str, by_character: bool) -> Sequence[Token]:
        """The tokens of text that has no powers. A bare one outside an open alphabet is kept as it is."""
        if '"' not in text and OTHER not in text:
            pieces = text.strip() if by_character else text.split()
            if self.known is not None and self.known.issuperset(pieces):
                return pieces
            if self.known is None or None in self.known:
                if _SLIP_MARK.search(text) if by_character else not self._are_harmless(pieces):
                    self._refuse_slips(text, by_character)
                return pieces
        self._refuse_slips(text, by_character)
        return [self._token(piece) for piece in _PIECES[False, by_character].finditer(text)]

    def powers(self, text: str, by_character: bool) -> list[Run]:
        """The runs of compressed text, without the empty ones."""
        self._refuse_slips(text, by_character)
        runs: list[Run] = []
        pending: list[Token] = []
        # Where the open bracket is, and the end and width of what a power here would repeat.
        opened, base_end, width, needs_power = None, None, 0, False
        for piece in _PIECES[True, by_character].finditer(text):
            start = piece.start()
            if digits := piece["power"]:
                if opened is not None and start == opened + 1:
                    raise Mistake(opened, "this ( starts a block", _QUOTE_BRACKETS)
                if opened is not None:
                    raise Mistake(start, "powers do not nest", "write the inner power out, as in (a a b)^5")
                if start != base_end:
                    raise Mistake(start, "a power follows a token or a block", "write a^1000 or (a b)^50")
                if len(digits) > MAX_POWER_DIGITS:
                    cause = f"this power is longer than the limit of {MAX_POWER_DIGITS:,} digits"
                    raise Mistake(start, cause, "")
                cut = len(pending) - width
                runs += [(tuple(pending[:cut]), 1), (tuple(pending[cut:]), int(digits))]
                pending, base_end, needs_power = [], None, False
            elif needs_power:
                break
            elif piece[0] == "(":
                if opened is not None:
                    raise Mistake(start, "blocks do not nest", _QUOTE_BRACKETS)
                opened, width = start, 0
            elif piece[0] == ")":
                if opened is None or not width:
                    raise Mistake(start, "this ) closes no block of tokens", _QUOTE_BRACKETS)
                opened, base_end, needs_power = None, piece.end(), True
            elif piece[0] == "^":
                raise Mistake(start, "this ^ has no number", 'write a^1000, or "^" for the token')
            else:
                if not by_character and text[start - 1 : start].isdigit() and runs and not pending:
                    raise Mistake(start, "a power is a plain whole number", "write its digits, then a space")
                pending.append(self._token(piece))
                base_end, width = piece.end(), 1 if opened is None else width + 1
        if opened is not None:
            raise Mistake(opened, "this ( is never closed", _QUOTE_BRACKETS)
        if needs_power:
            raise Mistake((base_end or 1) - 1, "this block has no power", _QUOTE_BRACKETS)
        return [(block, repeats) for block, repeats in [*runs, (tuple(pending), 1)] if block and repeats]

    def _are_harmless(self, pieces: Sequence[str]) -> bool:
        """A quick test that spares most words with spaces `_refuse_slips`."""
        if self._harmless.issuperset(pieces):
            return True
        new = set(pieces) - self._harmless
        if any(
            _SLIP_MARK.search(p) or (self.has_only_characters and self._is_spelled_out(p, 0.5)) for p in new
        ):
            return False
        self._harmless.update(new if len(self._harmless) < _MOST_HARMLESS else ())
        return True

    def _is_spelled_out(self, piece: str, share: float) -> bool:
        return len(piece) > 1 and sum(map(self._characters.__contains__, piece)) >= share * len(piece)

    def _refuse_slips(self, text: str, by_character: bool) -> None:
        """Refuses what would be read as unknown tokens, but is hardly meant so."""
        bare, known = _blanked(text), self.known or frozenset()
        if (empty := _EMPTY_WORD.fullmatch(bare)) and not self._characters.issuperset(empty[1]):
            raise Mistake(
                empty.start(1), f"{empty[1]} is the empty word", f"a word has at least one token; {_QUOTE_IT}"
            )
        for slip in self._slips.finditer(bare):
            if not self._characters.issuperset(slip[group := slip.lastindex or 0].strip()):
                raise Mistake(
                    slip.start(group),
                    "a power is a plain whole number",
                    f"write just its digits, as in a^1000000; {_QUOTE_IT}",
                )
        if None not in known:
            return
        if "," in bare and "," not in self._characters:
            items = re.findall(r"[^\s,'\[\]]+", bare)
            if items and all(item in known or not item.strip("\0") for item in items):
                raise Mistake(bare.index(","), "commas do not separate tokens", f"write spaces; {_QUOTE_IT}")
        if "[" not in self._characters and (listed := _LIST_OF_STRINGS.fullmatch(bare)):
            raise Mistake(listed.start(1), "a word is not written as a list", "leave the brackets out")
        if "'" in bare and "'" not in self._characters:
            for quoted in _SINGLE_QUOTED.finditer(bare):
                if quoted[1] in known:
                    hint = f"write {quoted[1]} or {quote(quoted[1])}"
                    raise Mistake(quoted.start(), "in a word, only double quotes enclose a token", hint)
        if self.has_only_characters and not by_character:
            pieces = dict.fromkeys(_BARE.findall(bare))
            # Among known tokens, `an` is likelier to be a word of its own than `a` and `n`.
            share = 0.5 if known.isdisjoint(pieces) else 1
            for piece in pieces:
                if self._is_spelled_out(piece, share):
                    start = next(found.start() for found in _BARE.finditer(bare) if found[0] == piece)
                    raise Mistake(
                        start, f"{piece[:60]} would be one unknown token", f"{_ALL_OR_NO_SPACES}; {_QUOTE_IT}"
                    )

    def _token(self, piece: re.Match[str]) -> Token:
        token: Token
        if piece["bare"]:
            token = None if piece[0] == OTHER else piece[0]
        else:
            try:
                token = json.loads(piece[0], strict=False)
            except ValueError:
                hint = 'a quoted token is a JSON string, such as "a b" or "\\""'
                raise Mistake(piece.start(), "this quoted token is malformed", hint) from None
        if self.known is None or token in self.known:
            return token
        if None in self.known:
            return None
        hint = "widen the alphabet with --alphabet"
        if token and self.has_only_characters and self.known.issuperset(token):
            hint = _ALL_OR_NO_SPACES
        elif token and not self.has_only_characters and len(piece.string.split()) == 1:
            hint = f"put spaces between tokens, or {hint}"
        shown, alphabet = quote(token and token[:60]), quote_some(self.tokens or ())
        raise Mistake(piece.start(), f"{shown} is outside the alphabet {alphabet}", hint)


syntax_of = lru_cache(maxsize=16)(WordSyntax)

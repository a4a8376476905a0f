"""Turning raw rows into labelled words: words are split into tokens, and labels are read and counted."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from crasp.data.dataset import Dataset, LabelledWord
from crasp.data.files.columns import VERDICTS
from crasp.data.files.layouts import RawRow
from crasp.data.files.printed_lists import LIST_START, parse_list
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import Token, Tokens, closed_alphabet, quote, quote_all
from crasp.logic.words import Run, Word
from crasp.syntax.mistakes import Mistake
from crasp.syntax.words import WordSyntax, has_spaces

# The size of the file already bounds the words without powers.
MAX_DATA_TOKENS = 30_000_000


def dataset_of(
    rows: list[RawRow], origin: str, words_origin: str, tokens: Tokens | None, need_labels: bool
) -> Dataset:
    """`origin` names where the labels are. For the rest, see `read_data`."""
    rows = _with_lists_read(rows, tokens or (), words_origin)
    words = _Words(rows, tokens, words_origin)
    labelled: list[LabelledWord] = []
    empty_lines = []
    for row in rows:
        if word := words.read(row):
            try:
                labelled += _labelled(row, word, need_labels)
            except InputError as error:
                raise InputError(f"{origin}:{row.line}: {error}") from None
        else:
            empty_lines.append(row.line)
    if not labelled:
        raise InputError(f"{origin} has no labelled words")
    return Dataset(labelled, origin, tuple(empty_lines))


def _with_lists_read(rows: list[RawRow], tokens: Tokens, origin: str) -> list[RawRow]:
    """Either all the words of a file are printed lists, or none: `()` and `[]` are words too."""
    first = next((r for r in rows if isinstance(r.word, str) and LIST_START.match(r.word)), None)
    if first is None or set(first.word) <= {*tokens, " "}:
        return rows
    listed = []
    for row in rows:
        word = parse_list(row.word) if row.word and isinstance(row.word, str) else row.word
        if word is None:
            if any(token and token[0] == first.word[0] for token in tokens):
                return rows
            raise InputError(
                f"{origin}:{row.line}: line {first.line} starts like a Python list, but this word is not "
                "a whole list of tokens: write tokens with spaces between them, or name them with --alphabet"
            )
        listed.append(row._replace(word=word))
    return listed


class _Words:
    """Reads the words of one file, all split in the same way."""

    def __init__(self, rows: list[RawRow], tokens: Tokens | None, origin: str) -> None:
        self._origin = origin
        self._syntax = WordSyntax(tokens and closed_alphabet(tokens))
        self._syntax.has_only_characters = WordSyntax(tokens).has_only_characters
        # One copy of each token, however often it occurs.
        self._vocabulary: dict[Token, Token] = {}
        self._total = 0
        self._empty = {"", "ε"} - set(tokens or ())
        if tokens is None:
            self._choose_splitting([row for row in rows if isinstance(row.word, str)])
            self._total = 0

    def _choose_splitting(self, rows: list[RawRow]) -> None:
        spaced = [row for row in rows if has_spaces(row.word.strip())]
        long = next((r for r in spaced if any(token and token[1:] for token in self._parsed(r))), None)
        if long is None:
            return
        self._syntax.has_only_characters = False
        if len({row.word for row in rows} - {row.word for row in spaced}) > 2 * len(spaced):
            raise InputError(
                f"{self._origin}:{long.line}: this word is split at its spaces into longer tokens, but most "
                "words here have no spaces: remove them, or name the tokens with --alphabet"
            )

    def read(self, row: RawRow) -> Tokens:
        word = self._parsed(row) if isinstance(row.word, str) else self._listed(row)
        # Python itself keeps one copy of each ASCII character.
        if isinstance(word, str) and word.isascii():
            return tuple(word)
        return tuple(map(self._vocabulary.setdefault, word, word))

    def _parsed(self, row: RawRow) -> Sequence[Token]:
        text, syntax = row.word.strip(), self._syntax
        if text in self._empty:
            return ()
        if "\n" in text:
            raise InputError(f"{self._origin}:{row.line}: this word goes on past its line: is a quote stray?")
        try:
            if "^" in text:
                return self._spelled_out(syntax.runs(row.word), row)
            return syntax.split(row.word, syntax.splits_characters(text))
        except Mistake as mistake:
            raise mistake.placed(row.word, self._origin, row.source_line or row.line) from None

    def _spelled_out(self, runs: Sequence[Run], row: RawRow) -> list[Token]:
        self._total += sum(len(block) * repeats for block, repeats in runs)
        if self._total > MAX_DATA_TOKENS:
            raise LimitError(
                f"{self._origin}:{row.line}: written out, the words with powers pass the limit of "
                f"{MAX_DATA_TOKENS:,} tokens"
            )
        return list(chain.from_iterable(block * repeats for block, repeats in runs))

    def _listed(self, row: RawRow) -> Sequence[Token]:
        word: Sequence[Token] = row.word
        if isinstance(row.word, Word):
            word = self._spelled_out(row.word.runs, row)
        place, known = f"{self._origin}:{row.line}", self._syntax.known
        if not _is_token_list(word):
            raise InputError(f"{place}: a word is a string or a list of tokens, each a string")
        if known is not None and not known.issuperset(word):
            stray, alphabet = (
                quote(next(t for t in word if t not in known)),
                quote_all(self._syntax.tokens or ()),
            )
            raise InputError(f"{place}: {stray} is outside the alphabet {alphabet}: widen it with --alphabet")
        return word


def _is_token_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(issubclass(t, str | None) for t in set(map(type, value)))


def _labelled(row: RawRow, word: Tokens, need_labels: bool) -> list[LabelledWord]:
    verdict = () if row.label is None else _verdicts(_text(row.label))
    labels = verdict if row.prefixes is None else _verdicts(_text(row.prefixes)) or verdict
    states = () if row.states is None else _states(row.states, len(word))
    following = _following(row.following, len(word)) if row.following else ()
    if len(labels) > 1:
        _check_count(labels, "labels", len(word))
    if not labels and (need_labels or not (states or following)):
        raise InputError("this word has no label that says if it is accepted")
    found = [LabelledWord(word, labels, row.line, states, following)]
    return (
        [*found, LabelledWord(word, verdict[-1:], row.line)]
        if verdict and verdict[-1] != labels[-1]
        else found
    )


def _check_count(values: Sequence[object], name: str, length: int) -> None:
    if len(values) not in (0, length):
        raise InputError(f"{len(values):,} {name} for a word of {length:,} tokens")


def _text(labels: Any) -> str:
    return " ".join(map(str, labels)) if isinstance(labels, (list, tuple)) else str(labels)


@lru_cache(maxsize=32)
def _verdicts(cell: str) -> tuple[bool, ...]:
    text = _text(parse_list(cell) or cell).strip().casefold()
    # Only signs and digits are run together: other text without spaces is one label, however misspelt.
    labels = text.split() if text in VERDICTS or text.strip("01+-") else text
    try:
        return tuple(map(VERDICTS.__getitem__, labels))
    except KeyError as error:
        raise InputError(
            f"{quote(error.args[0][:60])} is not a label: "
            "write 1 or 0, true or false, yes or no, + or -, accept or reject"
        ) from None


def _states(value: Any, length: int) -> tuple[str, ...]:
    if isinstance(value, str):
        is_joined = re.fullmatch(r"(?:[^\W\d]\d+)++", value)
        value = re.findall(r"[^\W\d]\d+", value) if is_joined else parse_list(value) or value.split()
    if not _is_token_list(value):
        raise InputError("states are a list of names, one for each position")
    # Some data sets also give the state before the first token.
    states = tuple(map(str, value[len(value) == length + 1 :]))
    _check_count(states, "states", length)
    return states


def _following(value: Any, length: int) -> tuple[Tokens, ...]:
    sets = parse_list(value) if isinstance(value, str) else value
    if not (isinstance(sets, list | tuple) and all(map(_is_token_list, sets))):
        raise InputError('next tokens are a JSON list for each position, like [["a", "b"], ["b"]]')
    _check_count(sets, "sets", length)
    return tuple(map(tuple, sets))

"""Turning raw rows into labelled words: words are split into tokens here, and `label_cells` does the rest."""

from collections.abc import Sequence
from itertools import chain

from crasp.data.dataset import Dataset
from crasp.data.files.columns import VERDICTS
from crasp.data.files.label_cells import LabelCells, is_token_list, with_sets_as_outputs
from crasp.data.files.layouts import RawRow
from crasp.data.files.printed_lists import LIST_START, parse_list
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import Token, Tokens, closed_alphabet, quote, quote_all
from crasp.logic.words import Run, Word
from crasp.syntax.mistakes import Mistake
from crasp.syntax.words import WordSyntax, has_spaces

# The size of the file already bounds the words without powers.
MAX_DATA_TOKENS = 30_000_000


def dataset_of(rows: list[RawRow], origin: str, words_origin: str, tokens: Tokens | None) -> Dataset:
    """`origin` names where the labels are. For `tokens`, see `read_data`."""
    rows = _with_lists_read(with_sets_as_outputs(rows), tokens or (), words_origin)
    words = list(map(_Words(rows, tokens, words_origin).read, rows))
    cells, labelled, empty_rows = LabelCells(rows, words), [], []
    for row, word in zip(rows, words, strict=True):
        try:
            if word:
                labelled += cells.labelled(row, word)
            else:
                empty_rows.append((row.line, VERDICTS.get(str(row.label).casefold())))
        except InputError as error:
            raise InputError(f"{origin}:{row.line}: {error}") from None
    if not labelled:
        raise InputError(f"{origin} has no labelled words")
    return Dataset(labelled, origin, tuple(empty_rows))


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
        place, known = f"{self._origin}:{row.source_line or row.line}", self._syntax.known
        if not is_token_list(word):
            raise InputError(f"{place}: a word is a string or a list of tokens, each a string")
        if known is not None and not known.issuperset(word):
            stray = quote(next(token for token in word if token not in known))
            alphabet = quote_all(self._syntax.tokens or ())
            raise InputError(f"{place}: {stray} is outside the alphabet {alphabet}: widen it with --alphabet")
        return word

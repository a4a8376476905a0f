"""Reading labelled words from CSV, TSV, JSON Lines, and paired source and target files."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from crasp.data.dataset import Dataset, Example
from crasp.data.records import VERDICTS, Record, parse_json, read_paired_records, read_records
from crasp.errors import InputError, LimitError
from crasp.files import StrPath, origin_of
from crasp.logic.alphabet import Token, Tokens, closed_alphabet, quote, quote_all
from crasp.syntax.mistakes import Mistake
from crasp.syntax.words import WordSyntax, has_spaces

MAX_DATA_TOKENS = 100_000_000

_PARTNERS = {"src": "tgt", "source": "target"}


def read_dataset(
    path: StrPath, targets: StrPath | None = None, *, tokens: Tokens | None = None, need_labels: bool = True
) -> Dataset:
    """The rows of one file, or of a source file and its `targets`. `NAME_src.txt` finds `NAME_tgt.txt`.

    `tokens` say whether a word without spaces is split into characters; without them the file's other words
    do. A token outside closed `tokens` is an error, and one outside open `tokens` is kept as it is. With
    `need_labels`, every row has a verdict.
    """
    if targets is None:
        path, targets = _pair_of(path)
    records = read_records(path) if targets is None else read_paired_records(path, targets)
    origin = origin_of(path if targets is None else targets)
    words = _Words(records, tokens, origin_of(path))
    examples, empty_lines = [], []
    for record in records:
        if record.word == [] or (isinstance(record.word, str) and record.word.strip() in words.empty):
            empty_lines.append(record.line)
            continue
        example = _example(record, words.read(record), f"{origin}:{record.line}")
        if not (example.labels or (not need_labels and (example.states or example.following))):
            raise InputError(f"{origin}:{record.line}: this word has no label that says if it is accepted")
        examples.append(example)
    if not examples:
        raise InputError(f"{origin} has no labelled words")
    return Dataset(examples, origin, tuple(empty_lines))


def read_datasets(
    paths: Iterable[StrPath], *, tokens: Tokens | None = None, need_labels: bool = True
) -> list[Dataset]:
    """A data set for each path, where the two files of a pair count as one, as in `NAME_*.txt`."""
    pairs = dict.fromkeys(map(_pair_of, paths))
    return [read_dataset(*pair, tokens=tokens, need_labels=need_labels) for pair in pairs]


def _pair_of(path: StrPath) -> tuple[StrPath, StrPath | None]:
    """The source and target files that `path` is one of, or else `path` and None."""
    file = Path(path)
    for marks in _PARTNERS.items():
        if match := re.fullmatch(rf"(.*[-_.]|)(?:{'|'.join(marks)})([-_.].*|)", file.name):
            source, targets = (file.with_name(match[1] + mark + match[2]) for mark in marks)
            if source.exists() and targets.exists():
                return source, targets
    return os.fspath(path), None


class _Words:
    """Reads the words of one file, all split in the same way."""

    def __init__(self, records: list[Record], tokens: Tokens | None, origin: str) -> None:
        self._origin = origin
        self._syntax = WordSyntax(tokens and closed_alphabet(tokens))
        self._syntax.has_only_characters = WordSyntax(tokens).has_only_characters
        # One copy of each token, however often it occurs.
        self._vocabulary: dict[Token, Token] = {}
        self._total = 0
        self.empty = {"", "ε"} - set(tokens or ())
        if tokens is None:
            self._choose_splitting([record for record in records if isinstance(record.word, str)])

    def _choose_splitting(self, records: list[Record]) -> None:
        spaced = [record for record in records if has_spaces(record.word.strip())]
        long = next((r for r in spaced if any(token and token[1:] for token in self._parsed(r))), None)
        if long is None:
            return
        self._syntax.has_only_characters = False
        if len({record.word for record in records} - {record.word for record in spaced}) > 2 * len(spaced):
            raise InputError(
                f"{self._origin}:{long.line}: this word is split at its spaces into longer tokens, but most "
                "words here have no spaces: remove them, or name the tokens with --alphabet"
            )

    def read(self, record: Record) -> Tokens:
        word = self._parsed(record) if isinstance(record.word, str) else self._listed(record)
        self._total += len(word)
        return tuple(map(self._vocabulary.setdefault, word, word))

    def _parsed(self, record: Record) -> list[Token]:
        if "\n" in record.word.strip():
            raise InputError(
                f"{self._origin}:{record.line}: this word goes on past its line: is a quote stray?"
            )
        try:
            runs = self._syntax.runs(record.word)
        except Mistake as mistake:
            raise mistake.placed(record.word, self._origin, record.source_line or record.line) from None
        if self._total + sum(len(block) * repeats for block, repeats in runs) > MAX_DATA_TOKENS:
            place = f"{self._origin}:{record.line}"
            raise LimitError(f"{place}: the words pass the limit of {MAX_DATA_TOKENS:,} tokens")
        word: list[Token] = []
        for block, repeats in runs:
            word += block * repeats
        return word

    def _listed(self, record: Record) -> list[Token]:
        word: list[Token] = record.word
        place, known = f"{self._origin}:{record.line}", self._syntax.known
        if not _is_token_list(word):
            raise InputError(f"{place}: a word is a string or a list of tokens")
        if known is not None and not known.issuperset(word):
            token = next(token for token in word if token not in known)
            raise InputError(
                f"{place}: {quote(token)} is outside the alphabet {quote_all(self._syntax.tokens or ())}: "
                "widen it with --alphabet"
            )
        return word


def _is_token_list(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {str, type(None)}


def _example(record: Record, word: Tokens, place: str) -> Example:
    verdict = _verdicts(record.label, place)
    labels = _verdicts(record.prefixes, place) or verdict
    states, following = _states(record.states, place), _following(record.following, place)
    # Some data sets also give the state before the first token.
    states = states[len(states) == len(word) + 1 :]
    for name, count in (
        ("labels", labels[1:] and len(labels)),
        ("states", len(states)),
        ("sets", len(following)),
    ):
        if count and count != len(word):
            raise InputError(f"{place}: {count:,} {name} for a word of {len(word):,} tokens")
    return Example(word, labels, record.line, states, following, bool(verdict) and verdict[-1] != labels[-1])


def _verdicts(value: Any, place: str) -> tuple[bool, ...]:
    if value is None:
        return ()
    text = (" ".join(map(str, value)) if isinstance(value, list) else str(value)).strip().casefold()
    # Only signs and digits are run together: other text without spaces is one label, however misspelt.
    labels = text.split() if text in VERDICTS or text.strip("01+-") else text
    try:
        return tuple(map(VERDICTS.__getitem__, labels))
    except KeyError as error:
        raise InputError(
            f"{place}: {quote(error.args[0][:60])} is not a label: "
            "write 1 or 0, true or false, yes or no, + or -, accept or reject"
        ) from None


def _states(value: Any, place: str) -> tuple[str, ...]:
    if isinstance(value, str):
        value = (
            re.findall(r"[^\W\d]\d+", value) if re.fullmatch(r"(?:[^\W\d]\d+)++", value) else value.split()
        )
    if value is not None and not _is_token_list(value):
        raise InputError(f"{place}: states are a list of names, one for each position")
    return tuple(map(str, value or ()))


def _following(value: Any, place: str) -> tuple[Tokens, ...]:
    if value and isinstance(value, str):
        value = parse_json(value, place)
    if value and not (isinstance(value, list) and all(map(_is_token_list, value))):
        raise InputError(f'{place}: next tokens are a JSON list for each position, like [["a", "b"], ["b"]]')
    return tuple(map(tuple, value or ()))

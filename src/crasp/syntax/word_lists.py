"""Words as Python gives them: strings, `Word`s and lists of tokens."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from crasp.errors import InputError
from crasp.logic.alphabet import Token, Tokens
from crasp.logic.words import Word
from crasp.syntax.codes import Batch, Coding, Words
from crasp.syntax.word_files import typed_words
from crasp.syntax.words import parse_word

WordLike = str | Word | Sequence[Token]

# One word with a power or a quote sends only so many others down the slow path.
_WORDS_AT_ONCE = 4096


def as_word(word: WordLike, tokens: Tokens, number: int = 1) -> Word:
    if isinstance(word, str):
        return parse_word(word, tokens, line=number)
    return word if isinstance(word, Word) else Word(((_tokens_of(word), 1),))


def _tokens_of(word: Any) -> Tokens:
    tokens = tuple(word) if isinstance(word, Iterable) else None
    if tokens is None or not all(issubclass(kind, str | None) for kind in set(map(type, tokens))):
        raise InputError("a word is a string, a Word or a list of string tokens; codes go in a NumPy array")
    if not tokens:
        raise InputError("a word has at least one token")
    return tokens


def listed_words(words: list[Any], coding: Coding) -> Iterator[Words]:
    kinds = set(map(type, words))
    if kinds == {str}:
        for first in range(0, len(words), _WORDS_AT_ONCE):
            part = words[first : first + _WORDS_AT_ONCE]
            text = "\n".join(part)
            # An empty word, or one with a newline, would not be one line.
            batch = coding.plain_lines(text) if text.count("\n") == len(part) - 1 else None
            if batch and len(batch.lengths) == len(part):
                yield batch
            else:
                yield from typed_words(enumerate(part, first + 1), coding, "<word>")
    elif words and not any(issubclass(kind, str | Word) for kind in kinds):
        rows = list(map(_tokens_of, words))
        yield Batch(coding.codes(list(chain.from_iterable(rows))), list(map(len, rows)))
    else:
        yield from (coding.runs(as_word(word, coding.tokens, n).runs) for n, word in enumerate(words, 1))

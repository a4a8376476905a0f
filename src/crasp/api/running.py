"""Running an input on words."""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, overload

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.errors import InputError
from crasp.files import StrPath, open_text, origin_of
from crasp.logic.alphabet import Tokens, closed_alphabet
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.machine.evaluate import Evaluator
from crasp.machine.lowering import lower
from crasp.machine.tracing import trace_lines
from crasp.results.trace import Trace
from crasp.syntax.word_files import read_words, word_lines
from crasp.syntax.word_lists import WordLike, as_word, listed_words
from crasp.syntax.words import parse_word

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@overload
def run(
    source: Source, words: str | Word, *, positions: Literal[False] = ..., alphabet: Alphabet = ...
) -> bool: ...
@overload
def run(
    source: Source,
    words: "str | Word | Iterable[WordLike] | os.PathLike[str] | ArrayLike",
    *,
    positions: bool = ...,
    lengths: "ArrayLike | None" = ...,
    alphabet: Alphabet = ...,
) -> Any: ...
def run(
    source: Source, words: Any, *, positions: bool = False, lengths: Any = None, alphabet: Alphabet = None
) -> Any:
    """Whether each word is accepted, or with `positions` whether each of its prefixes is.

    A string or a `Word` is one word, and gives a bool. A list holds words, each a string, a `Word` or a list
    of tokens, and gives a list; so does the `Path` of a file of words.

    An integer array holds a word in each row, as places in `info(source).alphabet`, and gives a bool array.
    With `lengths`, what lies past each row's length is padding of any value, and its positions are False.
    """
    evaluator = _evaluator(source, alphabet)
    if hasattr(words, "columns"):
        raise InputError("a data frame has several columns: give the one that holds the words")
    if hasattr(words, "__array__"):
        import numpy as np

        words = np.asarray(words)
        if words.dtype.kind not in "UOT":
            return evaluator.bulk.checked(words, lengths, every=positions)
        words = words.tolist()
    if lengths is not None:
        raise InputError("lengths apply only to an array of codes")
    is_one = isinstance(words, str | Word) or not isinstance(words, Iterable | os.PathLike)
    if isinstance(words, os.PathLike):
        items = read_words(words, evaluator.machine.tokens)
    else:
        items = listed_words([words] if is_one else list(words), evaluator.coding)
    found = list(chain.from_iterable(evaluator.verdicts(items, positions)))
    if positions:
        found = [list(map(bool, word)) for word in found]
    return found[0] if is_one else found


def run_stream(
    source: Source, path: StrPath, *, positions: bool = False, alphabet: Alphabet = None
) -> Iterator[list[Any]]:
    """The verdicts of a file of words, or for `-` of standard input: a list for the lines that have arrived.

    A verdict is a bool, or with `positions` bytes that are 1 where a prefix is accepted and 0 elsewhere.
    """
    evaluator = _evaluator(source, alphabet)
    return evaluator.verdicts(read_words(path, evaluator.machine.tokens), positions)


def trace(source: Source, word: WordLike, *, alphabet: Alphabet = None) -> Trace:
    """The value of each named line at each position. It prints as a table, in notebooks too."""
    (language,), tokens = load_together(source, alphabet=alphabet)
    names, columns = trace_lines(language, tokens, as_word(word, tokens))
    positions, shown, values = zip(*columns, strict=True)
    return Trace(positions, shown, dict(zip(names, zip(*values, strict=True), strict=True)))


def trace_stream(source: Source, path: StrPath, *, alphabet: Alphabet = None) -> Iterator[Trace]:
    """The trace of each word of a file, or for `-` of standard input."""
    (language,), tokens = load_together(source, alphabet=alphabet)
    with open_text(path) as lines:
        for number, text in word_lines(lines, tokens):
            word = parse_word(text, tokens, origin=origin_of(path), line=number)
            yield trace(language, word, alphabet=closed_alphabet(tokens))


def _evaluator(source: Source, alphabet: Alphabet) -> Evaluator:
    (language,), tokens = load_together(source, alphabet=alphabet)
    return _kept(language, tokens) if isinstance(language, Program) else Evaluator(lower(language, tokens))


@lru_cache(maxsize=16)
def _kept(program: Program, tokens: Tokens) -> Evaluator:
    """Calls in a loop lower and compile their program once."""
    return Evaluator(lower(program, tokens))

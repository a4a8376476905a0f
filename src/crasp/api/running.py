"""Running an input on words."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.errors import InputError
from crasp.files import StrPath, open_text, origin_of
from crasp.logic.alphabet import Token, Tokens, closed_alphabet
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.machine.evaluate import Evaluator
from crasp.machine.lowering import lower
from crasp.machine.tracing import trace_lines
from crasp.results.trace import Trace
from crasp.syntax.codes import Batch, Coding
from crasp.syntax.word_files import Words, read_words, typed_words, word_lines
from crasp.syntax.words import parse_word

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

WordLike: TypeAlias = str | Word | Sequence[Token]

_WORDS_AT_ONCE = 4096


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
            return _run_array(evaluator, words, positions, lengths)
        words = words.tolist()
    if lengths is not None:
        raise InputError("lengths apply only to an array of codes")
    is_one = isinstance(words, str | Word) or not isinstance(words, Iterable | os.PathLike)
    if isinstance(words, os.PathLike):
        items = read_words(words, evaluator.machine.tokens)
    else:
        items = _listed([words] if is_one else list(words), evaluator.coding)
    found = list(chain.from_iterable(_verdicts(evaluator, items, positions)))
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
    return _verdicts(evaluator, read_words(path, evaluator.machine.tokens), positions)


def trace(source: Source, word: WordLike, *, alphabet: Alphabet = None) -> Trace:
    """The value of each named line at each position. It prints as a table, in notebooks too."""
    (language,), tokens = load_together(source, alphabet=alphabet)
    names, columns = trace_lines(language, tokens, _as_word(word, tokens))
    positions, shown, values = zip(*columns, strict=True)
    return Trace(positions, shown, dict(zip(names, zip(*values, strict=True), strict=True)))


def trace_stream(source: Source, path: StrPath, *, alphabet: Alphabet = None) -> Iterator[Trace]:
    """The trace of each word of a file, or for `-` of standard input."""
    (language,), tokens = load_together(source, alphabet=alphabet)
    with open_text(path) as lines:
        for number, text in word_lines(lines):
            word = parse_word(text, tokens, origin=origin_of(path), line=number)
            yield trace(language, word, alphabet=closed_alphabet(tokens))


def _evaluator(source: Source, alphabet: Alphabet) -> Evaluator:
    (language,), tokens = load_together(source, alphabet=alphabet)
    return _kept(language, tokens) if isinstance(language, Program) else Evaluator(lower(language, tokens))


@lru_cache(maxsize=16)
def _kept(program: Program, tokens: Tokens) -> Evaluator:
    """Calls in a loop lower and compile their program once."""
    return Evaluator(lower(program, tokens))


def _verdicts(evaluator: Evaluator, items: Iterable[Words], positions: bool) -> Iterator[list[Any]]:
    for words in items:
        if isinstance(words, Batch):
            yield evaluator.all_positions(words) if positions else list(map(bool, evaluator.finals(words)))
        else:
            yield [evaluator.positions(words) if positions else evaluator.accepts(words)]


def _as_word(word: WordLike, tokens: Tokens, number: int = 1) -> Word:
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


def _listed(words: list[Any], coding: Coding) -> Iterator[Words]:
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
        yield from (coding.runs(_as_word(word, coding.tokens, n).runs) for n, word in enumerate(words, 1))


def _run_array(evaluator: Evaluator, codes: "NDArray[Any]", positions: bool, lengths: Any) -> Any:
    import numpy as np

    if codes.dtype.kind not in "iub" or codes.ndim not in (1, 2) or not codes.shape[-1]:
        raise InputError(
            "an array holds integer codes in one or two dimensions, with at least one token a word: "
            f"this one is {codes.dtype} of shape {codes.shape}"
        )
    rows = np.atleast_2d(codes)
    if lengths is None or not len(rows):
        found = evaluator.bulk.rows(rows, every=positions)
    else:
        sizes = np.atleast_1d(lengths)
        is_valid = sizes.dtype.kind in "iu" and sizes.shape == (len(rows),)
        if not (is_valid and sizes.min() >= 1 and sizes.max() <= rows.shape[1]):
            raise InputError(f"lengths needs one integer from 1 to {rows.shape[1]} for each word")
        found = evaluator.bulk.padded(rows, sizes, every=positions)
    return found if codes.ndim == 2 else found[0] if positions else bool(found[0])

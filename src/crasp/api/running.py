"""Running an input on words."""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, compress
from typing import TYPE_CHECKING, Any

from crasp.api.inputs import Alphabet, Loaded, Source, load, load_tasks
from crasp.errors import InputError
from crasp.files import StrPath, open_text, origin_of
from crasp.logic.alphabet import Tokens, closed_alphabet, joint_tokens
from crasp.logic.program import Program
from crasp.logic.task_program import ACCEPT, TaskProgram
from crasp.logic.words import Word
from crasp.machine.evaluate import Evaluator
from crasp.machine.lowered_tasks import ProgramTask, as_task, lower_task
from crasp.machine.lowering import lower
from crasp.machine.task import Labels, Task
from crasp.machine.tracing import trace_lines
from crasp.results.trace import Trace
from crasp.syntax.codes import Words
from crasp.syntax.word_files import read_words, word_lines
from crasp.syntax.word_lists import WordLike, as_word, listed_words
from crasp.syntax.words import parse_word

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def run(
    source: Source,
    words: Any,
    *,
    positions: bool = False,
    lengths: "ArrayLike | None" = None,
    alphabet: Alphabet = None,
) -> Any:
    """Whether each word is accepted, or with `positions` whether each of its prefixes is.

    A string or a `Word` is one word, and gives a bool. A list holds words, each a string, a `Word` or a list
    of tokens, and gives a list; so does the `Path` of a file of words.

    An integer array holds a word in each row, as places in `info(source).alphabet`, and gives a bool array.
    With `lengths`, what lies past each row's length is padding of any value, and its positions are False.

    For a task, each bool becomes the sorted outputs that hold, or None outside the domain. An array
    gives the pair `(domain, holds)`, where `holds` has one more axis, in the order of the task's outputs.
    """
    task, evaluator = _evaluator(source, alphabet)
    if hasattr(words, "columns"):
        raise InputError("a data frame has several columns: give the one that holds the words")
    if hasattr(words, "__array__"):
        import numpy as np

        words = np.asarray(words)
        if words.dtype.kind not in "UOT":
            found = evaluator.bulk.checked(words, lengths, every=positions)
            return found if task.is_language else Labels.of(found)
        words = words.tolist()
    if lengths is not None:
        raise InputError("lengths apply only to an array of codes")
    is_one = isinstance(words, str | Word) or not isinstance(words, Iterable | os.PathLike)
    if isinstance(words, os.PathLike):
        items = read_words(words, evaluator.machine.tokens)
    else:
        items = listed_words([words] if is_one else list(words), evaluator.coding)
    found = list(chain.from_iterable(_answers(task, evaluator, items, positions, list)))
    if positions and task.is_language:
        found = [list(map(bool, word)) for word in found]
    return found[0] if is_one else found


def run_stream(
    source: Source, path: StrPath, *, positions: bool = False, alphabet: Alphabet = None
) -> Iterator[list[Any]]:
    """The verdicts of a file of words, or for `-` of standard input: a list for the lines that have arrived.

    A verdict is a bool, or with `positions` bytes that are 1 where a prefix is accepted and 0 elsewhere.
    For a task it is the sorted tuple of the outputs that hold or None, or with `positions` a list of those.
    """
    task, evaluator = _evaluator(source, alphabet)
    return _answers(task, evaluator, read_words(path, evaluator.machine.tokens), positions, tuple)


def trace(source: Source, word: WordLike, *, alphabet: Alphabet = None) -> Trace:
    """The value of each named line at each position. It prints as a table, in notebooks too."""
    (task,), tokens = load_tasks(source, alphabet=alphabet)
    names, columns = trace_lines(task, tokens, as_word(word, tokens))
    positions, shown, values = zip(*columns, strict=True)
    lines = dict(zip(names, zip(*values, strict=True), strict=True))
    return Trace(positions, shown, lines, () if task.is_language else task.names)


def trace_stream(source: Source, path: StrPath, *, alphabet: Alphabet = None) -> Iterator[Trace]:
    """The trace of each word of a file, or for `-` of standard input."""
    (task,), tokens = load_tasks(source, alphabet=alphabet)
    with open_text(path) as lines:
        for number, text in word_lines(lines, tokens):
            word = parse_word(text, tokens, origin=origin_of(path), line=number)
            yield trace(task, word, alphabet=closed_alphabet(tokens))


def _evaluator(source: Source, alphabet: Alphabet) -> tuple[Task, Evaluator]:
    loaded = load(source)
    program = loaded.program if isinstance(loaded, ProgramTask) else loaded
    tokens = joint_tokens(loaded, alphabet=alphabet)
    return _kept(program, tokens) if isinstance(program, Program | TaskProgram) else _lowered(loaded, tokens)


def _lowered(loaded: Loaded, tokens: Tokens) -> tuple[Task, Evaluator]:
    task = as_task(loaded).over(tokens)
    return task, Evaluator(
        lower(task.output(ACCEPT), tokens) if task.is_language else lower_task(task, tokens)
    )


# Calls in a loop lower and compile their program once.
_kept = lru_cache(maxsize=16)(_lowered)


def _answers(
    task: Task, evaluator: Evaluator, items: Iterable[Words], positions: bool, kind: type
) -> Iterator[list[Any]]:
    """The evaluator's verdicts, with a task's as a list or tuple of names."""
    if task.is_language:
        return evaluator.verdicts(items, positions)

    @lru_cache(maxsize=10_000)
    def holding(verdict: bytes) -> tuple[str, ...]:
        return tuple(sorted(compress(task.names, verdict[1:])))

    def named(verdicts: list[bytes]) -> list[Any]:
        return [kind(holding(verdict)) if verdict[0] else None for verdict in verdicts]

    return (
        [named(evaluator.each(word)) for word in found] if positions else named(found)
        for found in evaluator.verdicts(items, positions)
    )

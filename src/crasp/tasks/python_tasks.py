"""Tasks that are written in Python, for those that no program states.

A `PythonTask` is any function of a word. An `AnswerTask` is the usual special case, an input and its answer,
and calls its function once for each word rather than for each prefix.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from random import Random
from typing import TYPE_CHECKING, Any

from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import Tokens, declared, quote, quote_all
from crasp.logic.task_program import ACCEPT, end_name
from crasp.logic.words import Word
from crasp.machine.task import Labels, Task, TaskReader
from crasp.tasks.python_objects import what_was_raised

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Spelled = tuple[str, ...]
Drawing = Callable[[int, Random], Iterable[str] | None]

# Reading a word step by step copies each prefix, which costs the square of its length.
MAX_PYTHON_WORD = 20_000

# Words are drawn again until one is valid. Where one in ten is, this hardly ever gives up.
_MOST_DRAWS = 200


class PythonTask(Task):
    """The task over `tokens` that the function `rule` states. It is given a word as a tuple of tokens.

    Without `outputs` this is a language, and `rule` says whether the word is accepted. With them, it gives
    the name or names of those that hold at the word's last position, or None outside the domain.
    `draw(length, rng)` gives a word of that length, or None if there is none; `rng` is a `random.Random`.
    Words that a language rejects are drawn again.
    """

    alphabet: Spelled

    def __init__(
        self,
        tokens: Iterable[str],
        rule: Callable[[Spelled], Any],
        *,
        outputs: Iterable[str] | None = None,
        draw: Drawing | None = None,
    ) -> None:
        self.alphabet = self.mentioned = declared(tokens)
        self.names = (ACCEPT,) if outputs is None else declared(outputs)
        self._rule, self._draw, self.can_draw = _function("rule", rule), draw, draw is not None
        self._bits = {name: 1 << place for place, name in enumerate(self.names)}
        if outputs is None:
            self.language = self.output(ACCEPT)

    def reader(self, tokens: Tokens) -> TaskReader:
        return _RuleReader(self, tokens)

    def draw(self, length: int, rng: Random) -> Spelled | None:
        for _ in range(_MOST_DRAWS):
            word = _drawn(self._draw, length, rng, self.alphabet)
            if not word or self.language is None or self.mask(word):
                return word
        return None

    def mask(self, word: Spelled) -> int | None:
        """The rule's result, as a reader's step gives it."""
        found = _called(self._rule, word)
        if self.language is not None:
            if getattr(found, "ndim", 0) or found not in (True, False):
                raise _wrong_result(self._rule, word, found, "True or False, since the task has no outputs")
            return int(found)
        if found is None:
            return None
        if isinstance(found, Mapping):
            found = [name for name, holds in found.items() if holds]
        try:
            return sum({self._bits[name] for name in ([found] if isinstance(found, str) else found)})
        except (KeyError, TypeError):
            expected = f"None or some of the outputs {quote_all(self.names[:30])}"
            raise _wrong_result(self._rule, word, found, expected) from None


class AnswerTask(Task):
    """Words are an input over `tokens`, the `separator`, and an answer over `answers` (by default `tokens`).

    `answer` is given an input as a tuple of tokens, and gives its answer's tokens, or None if the input is
    not valid. From the separator on, and for as long as the answer is right, the output that holds is the
    answer's next token, and at last `end`. Without `end`, the domain stops before that.
    `draw(length, rng)` gives an input of that length, or None if there is none; by default each token is
    uniform. Inputs that are not valid are drawn again.
    """

    alphabet: Spelled
    can_draw = bins_count_input = True

    def __init__(
        self,
        tokens: Iterable[str],
        answer: Callable[[Spelled], Iterable[str] | None],
        *,
        answers: Iterable[str] | None = None,
        draw: Drawing | None = None,
        separator: str = "sep",
        end: bool = True,
    ) -> None:
        self.inputs = declared(tokens)
        self.answers = self.inputs if answers is None else declared(answers)
        if separator in (*self.inputs, *self.answers):
            raise InputError(f"the separator {quote(separator)} is also a token: choose another")
        self.alphabet = self.mentioned = declared([*self.inputs, separator, *self.answers])
        self.names = (*self.answers, *[end_name(self.alphabet)] * bool(end))
        self.separator, self.has_end, self._answer = separator, bool(end), _function("answer", answer)
        self._draw = draw or (lambda length, rng: rng.choices(self.inputs, k=length))
        self._places = {token: place for place, token in enumerate(self.answers)}

    def reader(self, tokens: Tokens) -> TaskReader:
        return _AnswerReader(self, tokens)

    def draw(self, length: int, rng: Random) -> Spelled | None:
        for _ in range(_MOST_DRAWS):
            if not (given := _drawn(self._draw, length, rng, self.inputs)):
                break
            if (places := self.answer_to(given)) is not None and (places or self.has_end):
                shown = places if self.has_end else places[:-1]
                return (*given, self.separator, *map(self.answers.__getitem__, shown))
        return None

    def answer_to(self, given: Spelled) -> tuple[int, ...] | None:
        """The answer's tokens, as places in `names`."""
        found = _called(self._answer, given) if given else None
        if found is None:
            return None
        try:
            is_token = isinstance(found, str) and found in self._places
            return tuple(map(self._places.__getitem__, [found] if is_token else found))
        except (KeyError, TypeError):
            expected = f"None or a sequence of the tokens {quote_all(self.answers[:30])}"
            raise _wrong_result(self._answer, given, found, expected) from None

    def extended(self, given: Spelled, token: str) -> Spelled:
        """An input with one more token. A subclass may give any input that has the same answers from here."""
        return _extended(given, token)


class _RuleReader(TaskReader):
    """Its state is the word so far, or None after a token that the task does not have."""

    start = ()

    def __init__(self, task: PythonTask, tokens: Tokens) -> None:
        self._task, self.width = task, len(task.names)
        self._tokens = [token if token in task.alphabet else None for token in tokens]
        self.on_word, self._lacking = self._on_word, None if task.language is None else 0

    def step(self, state: Spelled | None, code: int) -> tuple[Hashable, int | None]:
        if state is None or (token := self._tokens[code]) is None:
            return None, self._lacking
        word = _extended(state, token)
        return word, self._task.mask(word)

    def _on_word(self, codes: list[int]) -> int | None:
        before: Any = tuple(map(self._tokens.__getitem__, codes[:-1]))
        return self.step(None if None in before else before, codes[-1])[1]


class _AnswerReader(TaskReader):
    """Its state is (the input so far, None), or (None, the rest of the answer), or None after a mistake."""

    start = (), None

    def __init__(self, task: AnswerTask, tokens: Tokens) -> None:
        self._task, self._tokens, self.width = task, tokens, len(task.names)
        self._is_input = [token in task.inputs for token in tokens]
        self._places = [task.answers.index(token) if token in task.answers else -1 for token in tokens]
        self._end = len(task.answers)

    def step(self, state: Any, code: int) -> tuple[Hashable, int | None]:
        if state is None:
            return None, None
        (given, rest), token = state, self._tokens[code]
        if rest is not None:
            rest = rest[1:] if rest and rest[0] == self._places[code] else None
        elif token is not None and self._is_input[code]:
            return (self._task.extended(given, token), None), None
        elif token == self._task.separator:
            rest = self._task.answer_to(given)
        if rest is None or not (rest or self._task.has_end):
            return None, None
        return (None, rest), 1 << (rest[0] if rest else self._end)

    def is_dead(self, state: Any) -> bool:
        return state is None or state[1] == ()

    def labels(self, codes: "NDArray[np.integer[Any]]") -> Labels:
        import numpy as np

        task, length = self._task, codes.shape[1]
        # The output that is due at each position, or -1.
        due = np.full(codes.shape, -1, np.int32)
        stops = (~np.array(self._is_input)[codes]).argmax(axis=1) if length else np.zeros(0, int)
        tokens: Any = self._tokens
        for row, stop in enumerate(stops.tolist()):
            if tokens[codes[row, stop]] == task.separator:
                places = task.answer_to(tuple(map(tokens.__getitem__, codes[row, :stop].tolist())))
                outputs = () if places is None else (*places, *[self._end] * task.has_end)[: length - stop]
                due[row, stop : stop + len(outputs)] = outputs
        is_wrong = (due[:, :-1] >= 0) & (due[:, :-1] != np.array(self._places, np.int32)[codes[:, 1:]])
        domain = due >= 0
        domain[:, 1:] &= ~np.logical_or.accumulate(is_wrong, axis=1)
        holds = np.zeros((*codes.shape, self.width), bool)
        rows, positions = np.nonzero(domain)
        holds[rows, positions, due[domain]] = True
        return Labels(domain, holds)


def _extended(word: Spelled, token: str) -> Spelled:
    if len(word) >= MAX_PYTHON_WORD:
        raise LimitError(f"a task in Python reads words up to the limit of {MAX_PYTHON_WORD:,} tokens")
    return (*word, token)


def _function(name: str, given: Any) -> Callable[[Spelled], Any]:
    if not callable(given):
        raise InputError(f"{name} must be a function of a word, not {given!r}")
    return given  # type: ignore[no-any-return]


def _called(function: Callable[[Spelled], Any], word: Spelled) -> Any:
    try:
        found = function(word)
        # A generator's own errors show only when it is run.
        return list(found) if hasattr(found, "__next__") else found
    except Exception as error:
        raise InputError(f"{_on(function, word)} {what_was_raised(error)}") from error


def _wrong_result(function: Any, word: Spelled, found: Any, expected: str) -> InputError:
    return InputError(f"{_on(function, word)} gave {found!r:.80}: expected {expected}")


def _on(function: Any, word: Spelled) -> str:
    return f"on the word  {Word.of(word)!s:.80}  the task's {getattr(function, '__name__', 'function')}"


def _drawn(draw: Any, length: int, rng: Random, tokens: Spelled) -> Spelled | None:
    try:
        found = draw(length, rng)
        word = None if found is None else tuple(found)
        is_fit = word is None or (len(word) == length and set(word).issubset(tokens))
    except Exception as error:
        raise InputError(f"for length {length}, the task's draw {what_was_raised(error)}") from error
    if not is_fit:
        expected = f"None or {length} of the tokens {quote_all(tokens[:30])}"
        raise InputError(f"for length {length}, the task's draw gave {found!r:.80}: expected {expected}")
    return word

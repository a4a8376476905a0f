"""The algorithmic tasks of Huang et al.: an input, a separator, and an answer to predict token by token.

Each is an `AnswerTask`, which draws its words. Where a program exists, that states the task, so that it can
be decided about. In a program, `input` holds before the separator.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from random import Random
from string import ascii_lowercase

from crasp.errors import InputError
from crasp.logic.builder import all_of, any_of, count, historically, implies, period, previously, token
from crasp.logic.connectives import conjoin, disjoin, negate
from crasp.logic.formula import FALSE, TRUE, Formula, Node
from crasp.logic.task_program import TaskProgram
from crasp.machine.task import Task
from crasp.tasks.catalogue.drawn import AnswerProgram, shuffled
from crasp.tasks.python_tasks import AnswerTask, Spelled

_BITS = ("0", "1")
_SEPARATOR = token("sep")
_INPUT = historically(~_SEPARATOR)
_ANSWER = previously(_SEPARATOR)
_ANSWERED = count(_ANSWER)


def binary_majority(*, end: bool = True) -> Task:
    """The commoner bit."""
    return interleaved_majority(strings=1, end=end)


def majority(*, tokens: int = 26, end: bool = True) -> Task:
    """The one commonest letter."""
    if not 2 <= tokens <= len(ascii_lowercase):
        raise InputError("majority has 2 to 26 tokens")
    letters = ascii_lowercase[:tokens]
    counts = {letter: count(_INPUT & letter) for letter in letters}
    leads = {t: all_of(counts[t] > counts[other] for other in letters if other != t) for t in letters}
    return _with_program(
        AnswerTask(letters, _commonest, end=end),
        is_valid=any_of(leads.values()),
        is_right=(_ANSWERED == 1) & any_of(lead & letter for letter, lead in leads.items()),
        is_due={letter: _SEPARATOR & lead for letter, lead in leads.items()},
        lines={f"count_{t}": counts[t] for t in letters} | {f"leads_{t}": leads[t] for t in letters},
    )


def interleaved_majority(*, strings: int = 3, end: bool = True) -> Task:
    """The commoner bit of each of several strings that are merged in turns."""

    def answer(bits: Spelled) -> list[str] | None:
        winners = [_commonest(bits[turn::strings]) for turn in range(0 if len(bits) % strings else strings)]
        return [bit for winner in winners for bit in winner or ()] if winners and all(winners) else None

    def draw(length: int, rng: Random) -> list[str] | None:
        if length % strings:
            return None
        drawn = [_bits(length // strings, rng, may_tie=False) for _ in range(strings)]
        return [bit for turn in zip(*drawn, strict=True) for bit in turn]

    turns = [period(strings, turn) for turn in range(strings)] if strings > 1 else [TRUE]
    inputs = [_INPUT & turn for turn in turns] if strings > 1 else [_INPUT]
    leads = [count(given & "1") - count(given & "0") for given in inputs]

    def wins(bit: str, first: int) -> Formula:
        """The bit wins in the string whose place, counted from `first`, is the answer's length so far."""
        signs = (lead > 0 if bit == "1" else lead < 0 for lead in leads)
        return any_of((place == _ANSWERED) & sign for place, sign in enumerate(signs, first))

    is_whole = [count(_SEPARATOR & turns[0]) >= 1] * (strings > 1)
    return _with_program(
        AnswerTask(_BITS, answer, draw=draw, end=end),
        is_valid=all_of([*is_whole, *(lead != 0 for lead in leads)]),
        is_right=any_of(wins(bit, 1) & bit for bit in _BITS),
        is_due={bit: wins(bit, 0) for bit in _BITS},
        lines={f"lead{place if strings > 1 else ''}": lead for place, lead in enumerate(leads, 1)},
    )


def sort(*, tokens: int = 150, end: bool = True) -> Task:
    """Distinct numbers, in rising order."""
    numbers = [str(number) for number in range(tokens)]
    # A number is waiting from its place in the input until its place in the answer.
    is_due, is_right, lines, smaller_waits = {}, [], {}, FALSE
    for number in numbers:
        waits = count(number) == 1
        is_due[number] = conjoin([waits, negate(smaller_waits)])
        is_right.append(conjoin([token(number), count(number) == 2, negate(smaller_waits)]))
        lines[f"waits_up_to_{number}"] = smaller_waits = disjoin([smaller_waits, waits])
    task = _over_distinct(numbers, lambda given: sorted(given, key=int), end)
    return _with_program(task, _are_distinct(numbers), any_of(is_right), is_due, lines)


def unique_copy(*, tokens: int = 150, end: bool = True) -> Task:
    """Distinct numbers, again."""
    numbers = [str(number) for number in range(tokens)]
    # A number's place in the input is the count of the positions before it.
    places = {number: count(count(number) == 0) for number in numbers}
    return _with_program(
        _over_distinct(numbers, lambda given: given, end),
        is_valid=_are_distinct(numbers),
        is_right=any_of(token(n) & (count(n) == 2) & (places[n] + 1 == _ANSWERED) for n in numbers),
        is_due={n: (count(n) == 1) & (places[n] == _ANSWERED) for n in numbers},
        lines={f"place_{number}": place for number, place in places.items()},
    )


def repeat_copy(*, tokens: int = 2, end: bool = True) -> Task:
    """The input again, where tokens may repeat."""
    return AnswerTask([str(number) for number in range(tokens)], lambda given: given, end=end)


def parity(*, end: bool = True) -> Task:
    """Whether the number of 1s is even (e) or odd (o)."""
    return _Parity(_BITS, lambda bits: "eo"[bits.count("1") % 2], answers="eo", draw=_bits, end=end)


def addition(*, end: bool = True) -> Task:
    """The sum of two binary numbers, highest bit first."""

    def answer(given: Spelled) -> str | None:
        numbers = "".join(given).split("+")
        if len(numbers) != 2 or not all(number == "0" or number.startswith("1") for number in numbers):
            return None
        return f"{int(numbers[0], 2) + int(numbers[1], 2):b}"

    def draw(length: int, rng: Random) -> str | None:
        if length < 3:
            return None
        widths = (first := rng.randint(1, length - 2)), length - 1 - first
        return "+".join(f"{rng.getrandbits(width) | (width > 1) << width - 1:b}" for width in widths)

    return AnswerTask("01+", answer, answers=_BITS, draw=draw, separator="=", end=end)


class _Parity(AnswerTask):
    def extended(self, given: Spelled, token: str) -> Spelled:
        # One bit stands for the whole input, so there are few states, and searches can finish.
        return (_BITS[(*given, token).count("1") % 2],)


def _commonest(given: Spelled) -> Spelled | None:
    (first, most), *others = Counter(given).most_common(2)
    return None if others and others[0][1] == most else (first,)


def _bits(length: int, rng: Random, *, may_tie: bool = True) -> list[str]:
    """The number of 1s is uniform."""
    while (ones := rng.randint(0, length)) * 2 == length and not may_tie:
        pass
    return shuffled(["1"] * ones + ["0"] * (length - ones), rng)


def _over_distinct(numbers: list[str], arrange: Callable[[Spelled], Sequence[str]], end: bool) -> AnswerTask:
    return AnswerTask(
        numbers,
        lambda given: arrange(given) if len(set(given)) == len(given) else None,
        draw=lambda length, rng: shuffled(numbers, rng)[:length] if length <= len(numbers) else None,
        end=end,
    )


def _are_distinct(numbers: list[str]) -> Formula:
    return historically(implies(_INPUT, all_of(count(number) <= 1 for number in numbers)))


def _with_program(
    task: AnswerTask,
    is_valid: Formula,
    is_right: Formula,
    is_due: Mapping[str, Formula],
    lines: Mapping[str, Node],
) -> Task:
    """The program of a task, from three kinds of formula that are read from the separator on.

    They say that the input `is_valid`, that the answer's current token `is_right`, and which token `is_due`.
    """
    goes_on = any_of(is_due.values())
    is_valid = previously(_INPUT) & historically(implies(_INPUT, any_of(task.inputs))) & is_valid
    domain = ~_INPUT & is_valid & historically(implies(_ANSWER, is_right))
    program = TaskProgram(
        {**is_due, "end": ~goes_on} if task.has_end else is_due,
        domain=domain if task.has_end else domain & goes_on,
        alphabet=task.alphabet,
        lines={"input": _INPUT, "answered": _ANSWERED, **lines, "valid": is_valid, "right": is_right},
    )
    return AnswerProgram(program).drawing_like(task)

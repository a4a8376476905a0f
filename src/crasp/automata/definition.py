"""What `define` answers for one input, and the steps that find it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from math import lcm
from typing import Any

from crasp.automata.dfa import Dfa
from crasp.automata.mealy import OUTSIDE, Mealy
from crasp.automata.obstacle import Obstacle, find_obstacle
from crasp.automata.prediction import Answer, Prediction, Predictor
from crasp.automata.regular import Regular
from crasp.automata.task_tables import task_table
from crasp.budget import Budget, OutOfBudget
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens, closed_alphabet, quote, quote_all
from crasp.logic.measures import within
from crasp.logic.program import Program
from crasp.logic.task_program import TaskProgram
from crasp.machine.lowered_tasks import as_task
from crasp.machine.reader import Language, program_of
from crasp.machine.task import Task

HEADLINES = {
    "plus": "definable in C-RASP+",
    "full": "definable in C-RASP, but not in C-RASP+",
    "extended": "definable with ago and period, but not without",
    "none": "not definable in C-RASP",
    "unknown": "not decided",
}
_WITH_POSITIONS = {
    "extended": "With positions it is definable: --positions gives the program.",
    "none": "With positions it is not definable either: --positions says why.",
    "unknown": "With positions it is not decided.",
}


@dataclass(frozen=True)
class Definition:
    """`program` is proved equivalent to the input. Where there is none, `reason` says why.

    For a task it has the `outputs`, which are right inside the task's domain. `fragment` allows `ago` and
    `period` if `positions` is set, and `with_positions` always does; it is enough to see `window` tokens back
    and the position modulo `period`. `least_depth` is the least that is known to be enough, and no program
    is shallower than `depth_at_least`.

    `regex` is the pattern as it was read. With an `end_marker`, the program accepts the language's words
    followed by that token. `states` counts those of the minimal machine that gives its verdict on each step.
    """

    fragment: Answer
    alphabet: Tokens
    regex: str | None = None
    end_marker: str | None = None
    states: int | None = None
    program: Program | TaskProgram | None = None
    reason: str | None = None
    obstacle: Obstacle | None = None
    outputs: tuple[str, ...] | None = None
    positions: bool = False
    with_positions: Answer = "unknown"
    window: int | None = None
    period: int | None = None
    least_depth: int | None = None
    depth_at_least: int | None = None
    # False where a smaller fragment is not ruled out.
    is_smallest: bool = True

    @property
    def is_unfinished(self) -> bool:
        """Whether a limit stopped the work before the fragment, or its evidence, was found."""
        return self.reason is not None and self.obstacle is None

    @property
    def depth_is_least(self) -> bool | None:
        """Whether `least_depth` is proved to be the least."""
        return None if self.least_depth is None else self.least_depth == self.depth_at_least

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "alphabet": list(self.alphabet),
            "outputs": self.outputs and list(self.outputs),
            "program": self.program and str(self.program),
            "size": self.program and self.program.measures.size,
            "depth": self.program and self.program.measures.depth,
            "depth_is_least": self.depth_is_least,
            "obstacle": self.obstacle and self.obstacle.to_json(),
        }

    def __str__(self) -> str:
        headline = HEADLINES[self.fragment]
        if not self.is_smallest:
            headline = f"{headline.partition(',')[0]}, and perhaps in a smaller fragment"
        elif self.fragment == "none" and self.positions:
            headline += ", even with ago and period"
        kind = "language" if self.outputs is None else "task"
        subject = f"the {kind}" if self.regex is None else f"read as {self.regex}"
        ending = "" if self.end_marker is None else f", with {quote(self.end_marker)} as the end marker"
        lines = [f"{self.fragment}: {headline}", f"{subject} over {quote_all(self.alphabet)}{ending}"]
        if self.program is not None:
            size, depth = self.program.measures.size, self.program.measures.depth
            claim = "equivalent" if self.outputs is None else "right wherever the task is defined"
            lines += [*self._depth_lines(), f"a program of size {size} and depth {depth}, proved {claim}:"]
            lines += ["", str(self.program).rstrip("\n")]
        if self.reason is not None:
            lines.append(self.reason)
        if not self.positions and (self.fragment == "none" or self.with_positions == "extended"):
            lines.append(_WITH_POSITIONS[self.with_positions])
        return "\n".join(lines)

    def _depth_lines(self) -> Iterable[str]:
        scope = "" if self.fragment == "extended" else " without positions"
        if self.depth_is_least and self.least_depth:
            yield f"the least depth{scope} is {self.least_depth} (proved)"
        elif not self.depth_is_least and self.depth_at_least is not None:
            yield f"the least depth{scope} is between {self.depth_at_least} and {self.least_depth}"

    def __repr__(self) -> str:
        return f"<Definition {self.fragment}: {self.reason or repr(self.program)}>"


def definition_of(
    source: Language | Task,
    tokens: Tokens,
    budget: Budget,
    *,
    positions: bool = False,
    end_marker: bool = False,
    classify: bool = False,
) -> Definition:
    """A limit or a time-out is not an error: the answer says how far it got."""
    task = as_task(source)
    regex = task.language.reading if isinstance(task.language, Regular) else None
    names = None if task.is_language else task.names
    answer = Definition("unknown", tokens, regex, outputs=names, positions=positions)
    given = None if end_marker else task.program
    try:
        table = task_table(task, tokens, budget)
        if end_marker:
            marker = next(name for length in count(1) if (name := "$" * length) not in tokens)
            answer = replace(answer, end_marker=marker)
            table, tokens = _marked(task, table, tokens, marker, budget)
        answer = replace(answer, states=len(table))
        predictor = Predictor(table, tokens, budget)
        prediction = predictor.with_positions if positions else predictor.without_positions
        answer = replace(answer, fragment=prediction.fragment, is_smallest=prediction.is_smallest)
        if prediction.stall is not None and not classify:
            obstacle = find_obstacle(predictor, prediction.stall, names)
            answer = replace(answer, obstacle=obstacle, reason=str(obstacle))
        elif prediction.fragment == "unknown":
            answer = replace(answer, reason="counts fail only for states that the domain may allow to merge")
        with suppress(OutOfBudget, LimitError):
            answer = _with_positions(answer, predictor.with_positions)
        if prediction.analysis is not None and not classify:
            answer = _with_program(answer, predictor, prediction)
    except (OutOfBudget, LimitError) as stop:
        answer = replace(answer, reason=str(stop) if answer.fragment == "unknown" else f"no evidence: {stop}")
        if given is not None and within(given.measures.fragment, "plus"):
            answer = replace(answer, fragment="plus", with_positions="plus", reason=None)
        elif given is not None and answer.fragment == "unknown":
            note = f"The input is itself a program of the fragment {given.measures.fragment}."
            answer = replace(answer, reason=f"{stop}\n{note}")
    return answer if given is None or classify else _or_given(answer, task, given, budget)


def _marked(task: Task, table: Mealy, tokens: Tokens, marker: str, budget: Budget) -> tuple[Mealy, Tokens]:
    """The table and tokens with the marker added. The stand-in stays the last token.

    A language rejects wherever no word has just ended, and a task leaves those positions out of its domain.
    """
    elsewhere = False if task.is_language else OUTSIDE
    dfa = Dfa.of(table, task.language.matches_empty if isinstance(task.language, Regular) else elsewhere)
    unsorted = (*tokens, marker)
    codes = sorted(range(len(unsorted)), key=lambda code: unsorted[code] is None)
    marked = dfa.with_end_marker(elsewhere).with_columns(codes).minimised(budget)
    return marked, tuple(unsorted[code] for code in codes)


def _with_positions(answer: Definition, prediction: Prediction) -> Definition:
    answer = replace(answer, with_positions=prediction.fragment)
    if not prediction.sights:
        return answer
    windows, periods = zip(*prediction.sights.values(), strict=True)
    return replace(answer, window=max(windows), period=lcm(*periods))


def _with_program(answer: Definition, predictor: Predictor, prediction: Prediction) -> Definition:
    from crasp.automata.construction import proved_outputs

    formulas, lines, needed = proved_outputs(predictor, prediction, len(answer.outputs or [None]))
    alphabet = closed_alphabet(predictor.tokens)
    program: Program | TaskProgram = (
        Program(formulas[0], alphabet=alphabet, lines=lines)
        if answer.outputs is None
        else TaskProgram(dict(zip(answer.outputs, formulas, strict=True)), alphabet=alphabet, lines=lines)
    )
    is_enough = needed < 2 and not prediction.sights and not predictor.endings.has_domain
    least = needed if is_enough else program.measures.depth
    return replace(answer, program=program, least_depth=least, depth_at_least=needed)


def _or_given(answer: Definition, task: Task, given: TaskProgram, budget: Budget) -> Definition:
    """An input that is itself a program of the fragment is the answer, unless a better one was built."""
    if answer.fragment in ("none", "unknown") or not within(given.measures.fragment, answer.fragment):
        return answer
    depth, size = given.measures.depth, given.measures.size or 0
    answer = replace(
        answer, least_depth=depth if answer.least_depth is None else min(depth, answer.least_depth)
    )
    if answer.program and (answer.program.measures.depth, answer.program.measures.size or 0) <= (depth, size):
        return answer
    if task.is_language and task.language is not None:
        return replace(answer, program=program_of(task.language, answer.alphabet, budget), reason=None)
    return replace(answer, program=task.as_program(answer.alphabet, budget), reason=None)

"""Questions about tasks as languages, so that the engines need know nothing of outputs and domains."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

from crasp.budget import Budget, OutOfBudget
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.machine.evaluate import Evaluator
from crasp.machine.gates import ALWAYS, NEVER
from crasp.machine.lowered_tasks import ProgramTask, lower_task
from crasp.machine.lowering import Lowering
from crasp.machine.reader import Reader, Recognizer
from crasp.machine.task import Task, TaskReader, matching_places


class TaskWitnesses(Recognizer):
    """The words in every task's domain at which an output of the first is unlike its namesake in the second.

    With `subset` only outputs that the second lacks count. Without a second, any output that holds does.
    """

    def __init__(self, tasks: Sequence[Task], *, subset: bool = False) -> None:
        self.tasks, self.subset = tasks, subset
        self.places = matching_places(*tasks) if tasks[1:] else []

    @property
    def alphabet(self) -> tuple[str, ...] | None:
        return self.tasks[0].alphabet

    @property
    def mentioned(self) -> tuple[str, ...]:
        return tuple(token for task in self.tasks for token in task.mentioned)

    @property
    def has_programs(self) -> bool:
        return all(task.program for task in self.tasks)

    def reader(self, tokens: Tokens) -> Reader:
        return _Comparing([task.reader(tokens) for task in self.tasks], self.places, self.subset)

    def lowered(self, circuit: Lowering) -> int:
        """One literal for all outputs, which share their gates."""
        domains, outputs = zip(*(task.lowered(circuit) for task in self.tasks), strict=True)
        inside, unlike = ALWAYS, NEVER
        for place, first in enumerate(outputs[0]):
            second = outputs[1][self.places[place]] if self.places else NEVER
            unlike = circuit.either(
                unlike, circuit.both(first, second ^ 1) if self.subset else circuit.differ(first, second)
            )
        for domain in domains:
            inside = circuit.both(inside, domain)
        return circuit.both(inside, unlike)

    def translated(self, tokens: Tokens, budget: Budget) -> "TaskWitnesses":
        """The same words, with each task as a program where one is to be had."""
        tasks = list(self.tasks)
        for place, task in enumerate(tasks):
            with suppress(UnsupportedError, LimitError, OutOfBudget):
                tasks[place] = task if task.program else ProgramTask(task.as_program(tokens, budget))
        return TaskWitnesses(tasks, subset=self.subset)

    def as_program(self, tokens: Tokens, budget: Budget) -> Program:
        raise UnsupportedError("a question about tasks is lowered, and not written as a program")

    def describe(self, tokens: Tokens) -> dict[str, Any]:
        return {"fragment": "unknown"}


def outputs_at(task: Task, tokens: Tokens, word: Word, budget: Budget | None) -> list[str] | None:
    """The sorted names that hold at the end of the word, or None outside the domain."""
    evaluator = Evaluator(lower_task(task, tokens))
    inside, *holds = evaluator.final(evaluator.coding.runs(word.runs), budget)
    return sorted(name for name, flag in zip(task.names, holds, strict=True) if flag) if inside else None


class _Comparing(Reader):
    def __init__(self, readers: list[TaskReader], places: list[int], subset: bool) -> None:
        self._readers, self._places, self._subset = readers, places, subset
        self._is_in_order = places == sorted(places)
        self.start = tuple(reader.start for reader in readers)

    def step(self, state: Any, code: int) -> tuple[Hashable, bool]:
        steps = [reader.step(part, code) for reader, part in zip(self._readers, state, strict=True)]
        target, masks = zip(*steps, strict=True)
        if None in masks:
            return target, False
        first, second, *_ = *masks, 0
        if not self._is_in_order:
            second = sum((second >> place & 1) << own for own, place in enumerate(self._places))
        return target, bool(first & ~second if self._subset else first ^ second)

    def settled(self, state: Any) -> bool | None:
        parts = zip(self._readers, state, strict=True)
        return False if any(reader.is_dead(part) for reader, part in parts) else None

"""A task on a smaller domain, or with fewer outputs."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from crasp.budget import Budget
from crasp.logic.alphabet import Tokens
from crasp.logic.connectives import conjoin
from crasp.logic.program import Program
from crasp.logic.task_program import TaskProgram
from crasp.machine.lowered_tasks import MachineReader, ProgramTask, lower_task
from crasp.machine.lowering import Lowering
from crasp.machine.reader import Language, program_of
from crasp.machine.task import Labels, Task, TaskReader

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def within(task: Task, language: Language) -> Task:
    """The task whose domain holds only the words of `language`. It draws words as `task` does."""
    if task.program and isinstance(language, Program):
        return ProgramTask(_narrowed(task.program, language)).drawing_like(task)
    return _Narrowed(task, language).drawing_like(task)


def only_output(task: Task, name: str) -> Task:
    """The task without its other outputs. Unlike `pick`, it says nothing outside the domain."""
    if whole := task.program:
        one = {name: whole.outputs[name]}
        return ProgramTask(TaskProgram(one, domain=whole.domain, alphabet=whole.alphabet, lines=whole.lines))
    return _OneOutput(task, name).drawing_like(task)


class _OneOutput(Task):
    def __init__(self, task: Task, name: str) -> None:
        self._task, self.names, self.alphabet, self.mentioned = task, (name,), task.alphabet, task.mentioned

    def reader(self, tokens: Tokens) -> TaskReader:
        return MachineReader(lower_task(self, tokens))

    def domain(self) -> Language:
        return self._task.domain()

    def output(self, name: str) -> Language:
        return self._task.output(name)

    def lowered(self, lowering: Lowering) -> tuple[int, list[int]]:
        domain, outputs = self._task.lowered(lowering)
        return domain, [outputs[self._task.names.index(self.names[0])]]


class _Narrowed(Task):
    def __init__(self, task: Task, language: Language) -> None:
        self._task, self._language, self.names = task, language, task.names
        self.alphabet = task.alphabet or language.alphabet
        self.mentioned = tuple(dict.fromkeys([*task.mentioned, *language.mentioned]))

    def reader(self, tokens: Tokens) -> TaskReader:
        lowering = Lowering(tokens)
        inside = lowering.add(self._language)
        return _Both(self._task.reader(tokens), MachineReader(lowering.machine(inside, [inside])))

    def lowered(self, lowering: Lowering) -> tuple[int, list[int]]:
        domain, outputs = self._task.lowered(lowering)
        return lowering.both(domain, lowering.add(self._language)), outputs

    def as_program(self, tokens: Tokens, budget: Budget) -> TaskProgram:
        return _narrowed(self._task.as_program(tokens, budget), program_of(self._language, tokens, budget))


def _narrowed(task: TaskProgram, language: Program) -> TaskProgram:
    # Where both declare an alphabet, the question's tokens decide.
    alphabet = task.alphabet if set(language.mentioned) <= set(task.alphabet or ()) else None
    domain = conjoin([task.domain, language.output])
    return TaskProgram(task.outputs, domain=domain, alphabet=alphabet, lines=task.lines)


class _Both(TaskReader):
    """The outputs of `first`, where both readers are in their domains."""

    def __init__(self, first: TaskReader, second: TaskReader) -> None:
        self._first, self._second = first, second
        self.start, self.width = (first.start, second.start), first.width

    def step(self, state: Any, code: int) -> tuple[Hashable, int | None]:
        (first, mask), (second, inside) = self._first.step(state[0], code), self._second.step(state[1], code)
        return (first, second), None if inside is None else mask

    def is_dead(self, state: Any) -> bool:
        return self._first.is_dead(state[0]) or self._second.is_dead(state[1])

    def labels(self, codes: "NDArray[np.integer[Any]]") -> Labels:
        (domain, holds), inside = self._first.labels(codes), self._second.labels(codes).domain
        return Labels(domain & inside, holds & inside[..., None])

"""Programs and languages as tasks. All outputs share one machine, and so the cost of their formula."""

from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from crasp.budget import Budget
from crasp.errors import InputError
from crasp.logic.alphabet import Tokens, closed_alphabet, quote_some
from crasp.logic.formula import TRUE, Formula
from crasp.logic.program import Program
from crasp.logic.task_program import ACCEPT, TaskProgram
from crasp.machine.forgetting import Forgetting
from crasp.machine.gates import ALWAYS, Machine
from crasp.machine.lowering import Lowering
from crasp.machine.reader import Language
from crasp.machine.stepping import Stepper
from crasp.machine.task import Labels, Task, TaskReader

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from crasp.machine.bulk import Bulk

_DEAD = 0


def as_task(source: Language | TaskProgram | Task) -> Task:
    """Any loaded input as a task."""
    if isinstance(source, Task):
        return source
    return ProgramTask(source) if isinstance(source, TaskProgram) else LanguageTask(source)


def pick(task: Task, name: str) -> Language:
    """The output of that name within the domain; or else the line, or the domain."""
    if name in task.names:
        return task.output(name)
    if task.program and isinstance(line := {n: node for n, node, _ in task.program.lines}.get(name), Formula):
        return Program(line, alphabet=task.alphabet, lines=task.program.lines)
    if name == "domain":
        return task.domain()
    hint = "; to write a file, use -o" if "." in name else ""
    raise InputError(f"the task has no output named {name}: its outputs are {quote_some(task.names)}{hint}")


def lower_task(task: Task, tokens: Tokens, budget: Budget | None = None) -> Machine:
    """A machine whose `output` is the domain, and whose `outputs` hold only inside it."""
    lowering = Lowering(tokens, budget)
    domain, outputs = task.lowered(lowering)
    return lowering.machine(domain, [lowering.both(domain, output) for output in outputs])


class ProgramTask(Task):
    """The task that a program states."""

    program: TaskProgram

    def __init__(self, program: TaskProgram) -> None:
        self.program, self.names = program, tuple(program.outputs)
        self.alphabet, self.mentioned = program.alphabet, program.mentioned
        if len(self.names) == 1 and program.domain is TRUE:
            self.language = self.output(self.names[0])

    def reader(self, tokens: Tokens) -> TaskReader:
        return MachineReader(lower_task(self, tokens))

    def domain(self) -> Program:
        return Program(self.program.domain, alphabet=self.alphabet, lines=self.program.lines)

    def output(self, name: str) -> Program:
        return self.program.pick(name)

    def lowered(self, lowering: Lowering) -> tuple[int, list[int]]:
        return lowering.literal(self.program.domain), [*map(lowering.literal, self.program.outputs.values())]

    def as_program(self, tokens: Tokens, budget: Budget) -> TaskProgram:
        given = self.program
        return TaskProgram(
            given.outputs, domain=given.domain, alphabet=closed_alphabet(tokens), lines=given.lines
        )

    def describe(self, tokens: Tokens) -> dict[str, Any]:
        return asdict(self.program.measures)


class LanguageTask(Task):
    """A language as the task with the one output `ACCEPT`."""

    language: Language

    def __init__(self, language: Language) -> None:
        self.language, self.names = language, (ACCEPT,)
        self.alphabet, self.mentioned = language.alphabet, language.mentioned
        if isinstance(language, Program):
            self.program = TaskProgram(
                {ACCEPT: language.output}, alphabet=self.alphabet, lines=language.lines
            )

    def reader(self, tokens: Tokens) -> TaskReader:
        return MachineReader(lower_task(self, tokens))

    def domain(self) -> Program:
        return Program(True, alphabet=self.alphabet)

    def output(self, name: str) -> Language:
        return self.language

    def lowered(self, lowering: Lowering) -> tuple[int, list[int]]:
        return ALWAYS, [lowering.add(self.language)]

    def describe(self, tokens: Tokens) -> dict[str, Any]:
        language = self.language
        return asdict(language.measures) if isinstance(language, Program) else language.describe(tokens)


class MachineReader(TaskReader):
    """Its states are small integers, one for all the memories that `Forgetting` cannot tell apart."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.width = machine, len(machine.outputs)
        self._stepper, self._forgetting = Stepper(machine), Forgetting(machine)
        self._states: dict[Any, int] = {None: _DEAD}
        self._memories: list[list[Any]] = [[]]
        self._steps: dict[tuple[int, int], tuple[int, int | None]] = {}
        self.start = self._state_of(self._stepper.memory)

    def step(self, state: int, code: int) -> tuple[int, int | None]:
        if state == _DEAD:
            return _DEAD, None
        if (state, code) not in self._steps:
            stepper, mask = self._stepper, None
            stepper.memory = self._memories[state].copy()
            if stepper.step(code):
                mask = sum(stepper.holds[literal] << j for j, literal in enumerate(self.machine.outputs))
            self._steps[state, code] = self._state_of(stepper.memory), mask
        return self._steps[state, code]

    def is_dead(self, state: int) -> bool:
        return state == _DEAD

    def labels(self, codes: "NDArray[np.integer[Any]]") -> Labels:
        return Labels.of(self._bulk.rows(codes, every=True))

    @cached_property
    def _bulk(self) -> "Bulk":
        from crasp.machine.bulk import Bulk

        return Bulk(self.machine)

    def _state_of(self, memory: list[Any]) -> int:
        state = self._states.setdefault(self._forgetting.future(memory), len(self._memories))
        if state == len(self._memories):
            self._memories.append(memory)
        return state

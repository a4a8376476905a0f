"""What the translations share: rewriting a program with its names kept, and the limit on a result's size."""

from collections.abc import Callable, Mapping
from math import log10
from typing import Any, TypeVar

from crasp.budget import Budget
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.formula import Formula, Node, Op, rewrite, walk
from crasp.logic.program import Line, Program
from crasp.logic.task_program import TaskProgram

# A translation gives a program for a program, and a task for a task.
AnyProgram = TypeVar("AnyProgram", Program, TaskProgram)

# The text of a result this large is still short enough to load again.
MAX_RESULT_SIZE = 1_000_000


def roots_of(program: Program | TaskProgram) -> list[Formula]:
    """A program's output, or a task's domain and outputs."""
    return [program.output] if isinstance(program, Program) else [program.domain, *program.outputs.values()]


def with_roots(program: AnyProgram, roots: list[Formula], **rest: Any) -> AnyProgram:
    """The like of `program` with other roots. `rest` is its `alphabet` and `lines`."""
    like: Any
    if isinstance(program, Program):
        like = Program(roots[0], **rest)
    else:
        like = TaskProgram(dict(zip(program.outputs, roots[1:], strict=True)), domain=roots[0], **rest)
    return like  # type: ignore[no-any-return]


def rewrite_program(program: AnyProgram, rule: Callable[[Any], Node], budget: Budget) -> AnyProgram:
    def timed(node: Node) -> Node:
        budget.check()
        return rule(node)

    return image_of(program, rewrite(roots_of(program), timed))


def image_of(program: AnyProgram, images: Mapping[Node, Any]) -> AnyProgram:
    """The image of the roots. A line keeps its name if the result still has its image as a part."""
    roots = [images[root] for root in roots_of(program)]
    parts = set(walk(*roots)) if program.lines else set()
    lines = [Line(name, images[node]) for name, node, _ in program.lines if images.get(node) in parts]
    return with_roots(program, roots, alphabet=program.alphabet, lines=lines)


def refuse_position_calls(program: Program | TaskProgram, construction: str) -> None:
    for node in walk(*roots_of(program)):
        if node.op in (Op.AGO, Op.PERIOD):
            raise UnsupportedError(
                f"{construction} does not apply to a program that uses {node.op.name.lower()}"
            )


def check_size(form: str, predicted: int, cause: str) -> None:
    if predicted > MAX_RESULT_SIZE:
        raise LimitError(
            f"the {form} form has a predicted size of {spell_amount(predicted)}, "
            f"past the limit of {MAX_RESULT_SIZE:,}: {cause}"
        )


def spell_amount(amount: int) -> str:
    return f"{amount:,}" if amount < 10**18 else f"about 10^{round(log10(amount))}"

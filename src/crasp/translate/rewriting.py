"""What the translations share: rewriting a program with its names kept, and the limit on a result's size."""

from collections.abc import Callable, Mapping
from math import log10
from typing import Any

from crasp.budget import Budget
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.formula import Node, Op, rewrite, walk
from crasp.logic.program import Line, Program

# The text of a result this large is still short enough to load again.
MAX_RESULT_SIZE = 1_000_000


def rewrite_program(program: Program, rule: Callable[[Any], Node], budget: Budget) -> Program:
    def timed(node: Node) -> Node:
        budget.check()
        return rule(node)

    return image_of(program, rewrite([program.output], timed))


def image_of(program: Program, images: Mapping[Node, Any]) -> Program:
    """The image of the output. A line keeps its name if the result still has its image as a part."""
    output = images[program.output]
    parts = set(walk(output)) if program.lines else set()
    lines = [Line(name, images[node]) for name, node, _ in program.lines if images.get(node) in parts]
    return Program(output, alphabet=program.alphabet, lines=lines)


def refuse_position_calls(program: Program, construction: str) -> None:
    for node in walk(program.output):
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

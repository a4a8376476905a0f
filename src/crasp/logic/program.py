"""A program: an output formula, the names of its parts, and perhaps an alphabet."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import NamedTuple

from crasp.errors import InputError
from crasp.logic.alphabet import declared, joint_tokens, quote_all
from crasp.logic.formula import Formula, Node, Op, as_formula, walk
from crasp.logic.measures import Measures, measure
from crasp.logic.printing import one_line_repr, print_lines


class Line(NamedTuple):
    """`number` is the line's place in its file, where it has one."""

    name: str
    node: Node
    number: int | None = None


class NamedFormulas:
    """What every program has: the formulas that it answers with, names for their parts, and an alphabet."""

    def __init__(
        self,
        roots: Iterable[Formula],
        alphabet: Iterable[str] | None,
        lines: Mapping[str, Node] | Iterable[Line],
    ) -> None:
        self._roots = tuple(roots)
        self.alphabet = None if alphabet is None else declared(alphabet)
        self.lines = tuple(map(Line, lines, lines.values()) if isinstance(lines, Mapping) else lines)
        if self.alphabet is not None:
            joint_tokens(self)

    @cached_property
    def mentioned(self) -> tuple[str, ...]:
        nodes = walk(*(line.node for line in self.lines), *self._roots)
        return tuple(node.value for node in nodes if node.op is Op.TOKEN)

    @cached_property
    def measures(self) -> Measures:
        """The measures of what it answers with, and of the lines that this uses."""
        return measure(*self._roots)

    def _text(self, printer: Callable[[list[tuple[str, Node]]], list[str]]) -> str:
        header = [] if self.alphabet is None else [f"alphabet {quote_all(self.alphabet)}"]
        return "\n".join([*header, *printer([(line.name, line.node) for line in self.lines])]) + "\n"

    def __repr__(self) -> str:
        return one_line_repr(self)


class Program(NamedFormulas):
    """Accepts a word when `output` holds at its last position.

    Names only label traces and printed text: programs are equal when output and alphabet are.
    """

    def __init__(
        self,
        output: Formula | bool,
        *,
        alphabet: Iterable[str] | None = None,
        lines: Mapping[str, Node] | Iterable[Line] = (),
    ) -> None:
        if isinstance(output, str):
            raise InputError(
                "a Program is made of a formula: crasp.parse reads text, and crasp.token makes a token"
            )
        self.output: Formula = as_formula(output)
        super().__init__([self.output], alphabet, lines)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and (self.output, self.alphabet) == (other.output, other.alphabet)

    def __hash__(self) -> int:
        return hash((self.output, self.alphabet))

    def __reduce__(self) -> tuple[object, ...]:
        # One bundle keeps the sharing between lines, which pickling them one by one would repeat.
        bundle = Node(Op.AND, (self.output, *(line.node for line in self.lines)), "bundle")
        return _unbundle, (bundle, self.alphabet, [(line.name, line.number) for line in self.lines])

    def __str__(self) -> str:
        """The program as `.cr` text, which parses back to an equal program."""
        return self._text(partial(print_lines, self.output))


def _unbundle(
    bundle: Node, alphabet: tuple[str, ...] | None, labels: list[tuple[str, int | None]]
) -> Program:
    output, *nodes = bundle.args
    lines = [Line(name, node, number) for (name, number), node in zip(labels, nodes, strict=True)]
    return Program(output, alphabet=alphabet, lines=lines)

"""A program with named outputs and a domain."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from crasp.errors import InputError
from crasp.logic.alphabet import declared, joint_tokens, quote, quote_all
from crasp.logic.connectives import conjoin
from crasp.logic.formula import TRUE, Formula, FormulaLike, Node, Op, as_formula, walk
from crasp.logic.measures import Measures, measure
from crasp.logic.printing import one_line_repr, print_task_lines
from crasp.logic.program import Line, Program

# The name of a language's one output.
ACCEPT = "accept"


class TaskProgram:
    """Says at each position of its `domain` which of its named `outputs` hold.

    `lines` only label traces and printed text, as in a `Program`. The order of the outputs is kept.
    """

    def __init__(
        self,
        outputs: Mapping[str, FormulaLike],
        *,
        domain: FormulaLike = True,
        alphabet: Iterable[str] | None = None,
        lines: Mapping[str, Node] | Iterable[Line] = (),
    ) -> None:
        if not (isinstance(outputs, Mapping) and outputs and all(isinstance(name, str) for name in outputs)):
            raise InputError('a task needs its outputs by name, as in {"end": depth == 0}')
        self.outputs: dict[str, Formula] = {name: as_formula(formula) for name, formula in outputs.items()}
        self.domain: Formula = as_formula(domain)
        self.alphabet = None if alphabet is None else declared(alphabet)
        self.lines = tuple(map(Line, lines, lines.values()) if isinstance(lines, Mapping) else lines)
        if self.alphabet is not None:
            joint_tokens(self)

    @cached_property
    def mentioned(self) -> tuple[str, ...]:
        nodes = walk(*(line.node for line in self.lines), self.domain, *self.outputs.values())
        return tuple(node.value for node in nodes if node.op is Op.TOKEN)

    @cached_property
    def measures(self) -> Measures:
        """The measures of the domain and the outputs together."""
        return measure(*self.statements.values())

    @property
    def statements(self) -> dict[str, Formula]:
        """The domain, unless it is everything, and the outputs, by the text that starts their lines."""
        outputs = {f"output {quote(name)} =": formula for name, formula in self.outputs.items()}
        return outputs if self.domain is TRUE else {"domain": self.domain, **outputs}

    def pick(self, name: str) -> Program:
        """The words in the domain at whose last position this output holds."""
        if name not in self.outputs:
            raise InputError(f"there is no output {quote(name)}: they are {quote_all([*self.outputs][:30])}")
        return Program(conjoin([self.domain, self.outputs[name]]), alphabet=self.alphabet, lines=self.lines)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TaskProgram) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[object, ...]:
        return self.alphabet, self.domain, *self.outputs.items()

    def __reduce__(self) -> tuple[object, ...]:
        # As the lines of one program, the formulas are pickled with their sharing.
        lines = [*map(Line, self.outputs, self.outputs.values()), *self.lines]
        return _from_program, (Program(self.domain, alphabet=self.alphabet, lines=lines), len(self.outputs))

    def __str__(self) -> str:
        """The task as `.cr` text, which parses back to an equal task."""
        header = [] if self.alphabet is None else [f"alphabet {quote_all(self.alphabet)}"]
        names = [(line.name, line.node) for line in self.lines]
        return "\n".join([*header, *print_task_lines(self.statements, names)]) + "\n"

    def __repr__(self) -> str:
        return one_line_repr(self)


def _from_program(program: Program, outputs: int) -> TaskProgram:
    named = {name: node for name, node, _ in program.lines[:outputs]}
    return TaskProgram(named, domain=program.output, alphabet=program.alphabet, lines=program.lines[outputs:])  # type: ignore[arg-type]

"""A program with named outputs and a domain."""

from collections.abc import Container, Iterable, Mapping
from functools import partial

from crasp.errors import InputError
from crasp.logic.alphabet import quote, quote_some
from crasp.logic.connectives import conjoin
from crasp.logic.formula import TRUE, Formula, FormulaLike, Node, as_formula
from crasp.logic.printing import print_task_lines
from crasp.logic.program import Line, NamedFormulas, Program

# The name of a language's one output.
ACCEPT = "accept"


def end_name(tokens: Container[str | None]) -> str:
    """The name of the output which says that the word may end, beside outputs that are named after tokens."""
    return "<end>" if "end" in tokens else "end"


class TaskProgram(NamedFormulas):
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
        super().__init__(self.statements.values(), alphabet, lines)

    @property
    def statements(self) -> dict[str, Formula]:
        """The domain, unless it is everything, and the outputs, by the text that starts their lines."""
        outputs = {f"output {quote(name)} =": formula for name, formula in self.outputs.items()}
        return outputs if self.domain is TRUE else {"domain": self.domain, **outputs}

    def pick(self, name: str) -> Program:
        """The words in the domain at whose last position this output holds."""
        if name not in self.outputs:
            raise InputError(f"there is no output {quote(name)}: they are {quote_some(self.outputs)}")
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
        return self._text(partial(print_task_lines, self.statements))


def _from_program(program: Program, outputs: int) -> TaskProgram:
    named = {name: node for name, node, _ in program.lines[:outputs]}
    return TaskProgram(named, domain=program.output, alphabet=program.alphabet, lines=program.lines[outputs:])  # type: ignore[arg-type]

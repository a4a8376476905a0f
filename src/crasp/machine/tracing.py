"""The value of each named line of an input, position by position."""

from collections.abc import Iterable, Iterator

from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import Token, Tokens, quote
from crasp.logic.formula import Formula, Node, Op, Term, walk
from crasp.logic.program import Line
from crasp.logic.words import Word
from crasp.machine.evaluate import Evaluator
from crasp.machine.gates import Machine
from crasp.machine.lowering import Lowering
from crasp.machine.stepping import Stepper
from crasp.machine.task import ACCEPT, Task

# Positions shown, times lines.
MAX_TRACE_CELLS = 1_000_000

# In a longer word, a long power shows only so many repeats at each end.
_LONGEST_SHOWN_WHOLE = 1000
_REPEATS_SHOWN = 3

# A position from 0, its token, and each line's value there.
Column = tuple[int, Token, list[int]]


def trace_lines(task: Task, tokens: Tokens, word: Word) -> tuple[list[str], list[Column]]:
    """Distinct names for the lines, and their values. The output is last, or the domain and the outputs."""
    lowering = Lowering(tokens)
    domain, outputs = task.lowered(lowering)
    rows = _named_rows(task.program.lines if task.program else ())
    if task.is_language:
        output = task.program and task.program.outputs[ACCEPT]
        name = next((name for name in reversed(rows) if rows[name] is output), None)
        results = {name or ("(output)" if "output" in rows else "output"): outputs[0]}
        rows.pop(name or "", None)
    else:
        results = {"(domain)" if "domain" in rows else "domain": domain}
        results |= {
            f"output {quote(n)}": lowering.both(domain, x) for n, x in zip(task.names, outputs, strict=True)
        }
    terms = list(walk(*(node for node in rows.values() if isinstance(node, Term)), children=_inner_terms))
    formulas = [node for node in rows.values() if isinstance(node, Formula)]
    formulas += [term.args[0] for term in terms if term.op in (Op.COUNT, Op.IF)]
    literals = {formula: lowering.literal(formula) for formula in formulas}
    sums = {term: lowering.sum([(1, literals[term.args[0]])]) for term in terms if term.op is Op.COUNT}
    # Not `lowering.machine`, which would drop the lines that the output does not use.
    stepper = Stepper(Machine(tokens, tuple(lowering.gates), domain))

    def column() -> list[int]:
        values: dict[Node, int] = {formula: stepper.holds[literal] for formula, literal in literals.items()}
        values |= {term: factor * stepper.memory[total or 0] for term, (factor, total) in sums.items()}
        for term in terms:
            if term not in sums:
                values[term] = _combine(term, *map(values.__getitem__, term.args))
        return [*map(values.__getitem__, rows.values()), *map(stepper.holds.__getitem__, results.values())]

    names = [*rows, *results]
    return names, [(position, token, column()) for position, token in _steps(stepper, word, len(names))]


def _named_rows(lines: Iterable[Line]) -> dict[str, Node]:
    rows: dict[str, Node] = {}
    for place, (name, node, number) in enumerate(lines, 1):
        rows[f"{name} (line {number or place})" if name in rows else name] = node
    return rows


def _inner_terms(term: Term) -> list[Term]:
    return [arg for arg in term.args if isinstance(arg, Term)]


def _combine(term: Term, *operands: int) -> int:
    match term.op:
        case Op.ADD:
            return operands[0] + operands[1]
        case Op.SUBTRACT:
            return operands[0] - operands[1]
        case Op.SCALE:
            return int(term.value * operands[0])
        case Op.IF:
            return operands[1] if operands[0] else operands[2]
    return int(term.value)


def _steps(stepper: Stepper, word: Word, lines: int) -> Iterator[tuple[int, Token]]:
    """Runs the word, and stops after each position that is shown."""
    runs = [(block, repeats) for block, repeats in word.runs if block and repeats]
    if not runs:
        raise InputError("a word has at least one token")
    most_repeats = 2 * _REPEATS_SHOWN if word.length > _LONGEST_SHOWN_WHOLE else word.length
    if lines * sum(len(block) * min(repeats, most_repeats) for block, repeats in runs) > MAX_TRACE_CELLS:
        raise LimitError(
            f"this trace has more values than the limit of {MAX_TRACE_CELLS:,}: use a shorter word"
        )
    evaluator, position = Evaluator(stepper.machine), 0
    for block, repeats in runs:
        codes = evaluator.coding.codes(block)
        for shown in range(min(repeats, most_repeats)):
            if shown == _REPEATS_SHOWN and repeats > most_repeats:
                evaluator.read_power(stepper, codes, repeats - most_repeats)
                position += len(block) * (repeats - most_repeats)
            for token, code in zip(block, codes, strict=True):
                stepper.step(code)
                yield position, token
                position += 1

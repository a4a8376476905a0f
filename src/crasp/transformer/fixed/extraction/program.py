"""The layers in turn, and then the tidying that makes the result read like a program."""

from itertools import permutations

import numpy as np

from crasp.budget import Budget
from crasp.logic.alphabet import Tokens, closed_alphabet
from crasp.logic.builder import letters, previously
from crasp.logic.connectives import disjoin, negate
from crasp.logic.formula import Formula, Node, Op, rewrite, walk
from crasp.logic.linear import Linear, combine, difference
from crasp.logic.program import Program
from crasp.logic.simplify import simplify
from crasp.transformer.fixed.extraction.extractor import DEFAULT_MAX_SIZE, Extractor
from crasp.transformer.fixed.extraction.layers import run_layer, tabulate
from crasp.transformer.fixed.extraction.signals import CaseTable, Partition, Signal, Stream
from crasp.transformer.fixed.pruning import prune
from crasp.transformer.fixed.weights import Weights


def extract_program(
    model: Weights, tokens: Tokens, budget: Budget, *, max_size: int = DEFAULT_MAX_SIZE
) -> Program:
    """A program that agrees with the model at every position of every word over `tokens`."""
    extractor = Extractor(model, tokens, budget, max_size)
    stream = Stream(extractor, CaseTable(Partition(letters(tokens)), model.embed(tokens)).signals())
    layers, verdict = prune(model), None
    for layer in layers:
        verdict = run_layer(stream, layer, model.output if layer is layers[-1] else None)
    partition, rows = verdict or tabulate(stream, [], [], model.output.reads, model.output)
    output = _where(Signal(partition, rows[:, 0]), 1)

    bits = {
        name: _where(signal, model.numbers.one)
        for name, signal in zip(model.names, stream.signals, strict=False)
        if name.isidentifier() and np.isin(signal.values, (0, model.numbers.one)).all()
    }

    def resugared(node: Node) -> Node:
        budget.check()
        return _resugared(extractor, node)

    images = rewrite([output, *bits.values()], resugared)
    output = simplify(images[output], tokens)
    budget.check()
    parts = set(walk(output))
    lines = {}
    for name, formula in bits.items():
        budget.check()
        if (line := simplify(images[formula], tokens)) in parts and line.args:
            lines[name] = line
    return Program(output, alphabet=closed_alphabet(tokens), lines=lines)


def _where(signal: Signal, value: int) -> Formula:
    pairs = zip(signal.partition.cases, signal.values.tolist(), strict=True)
    return disjoin(case for case, held in pairs if held == value)


def _resugared(extractor: Extractor, node: Node) -> Node:
    """Brings back `||`, `==` and `previously`, which a compiled model spells with `&&`, `!` and counts."""
    if node.op is Op.NOT:
        denied = _denied(node.args[0])
        return disjoin(denied) if denied else negate(node.args[0])
    low, high = map(_margin, node.args) if node.op is Op.AND else (None, None)
    if low and high and combine([(1, low), (1, high)]) == Linear({}):
        return (low if next(iter(low.weights.values())) > 0 else high).compare("==")
    # `previously(φ)` is `#φ >= 2 || !φ && #φ >= 1`.
    for twice, rest in permutations(_denied(node), 2):
        if (operand := _counted(twice, 2)) is None or rest.op is not Op.AND:
            continue
        for once, absent in permutations(rest.args):
            is_opposite = extractor.refutes(absent, operand) and extractor.refutes(
                negate(absent), negate(operand)
            )
            if _counted(once, 1) is operand and is_opposite:
                return ~previously(operand)
    return node


def _margin(formula: Formula) -> Linear | None:
    """A form that is at least 0 where `formula` holds, if that is a threshold or the negation of one."""
    threshold = formula.args[0] if formula.op is Op.NOT else formula
    if threshold.op is not Op.COMPARE or threshold.value != ">=":
        return None
    form = difference(threshold)
    return form if threshold is formula else combine([(-1, form), (1, Linear({}, -1))])


def _denied(node: Node) -> list[Formula]:
    """x and y, if `node` is `!x && !y`."""
    is_denial = node.op is Op.AND and all(operand.op is Op.NOT for operand in node.args)
    return [operand.args[0] for operand in node.args] if is_denial else []


def _counted(formula: Formula, bound: int) -> Formula | None:
    """φ, if `formula` is `#φ >= bound`."""
    if formula.op is not Op.COMPARE or formula.value != ">=":
        return None
    if formula.args[0].op is not Op.COUNT or formula.args[1].value != bound:
        return None
    operand: Formula = formula.args[0].args[0]
    return operand

"""A learned formula as a program that people can read."""

from collections import Counter
from typing import Any

from crasp.learner.evidence.tape import form_of
from crasp.learner.spelling.tidying import MIRRORED, size_of
from crasp.logic.alphabet import Tokens, closed_alphabet
from crasp.logic.formula import FALSE, TRUE, Formula, Node, Op, Term, as_term, rewrite, walk
from crasp.logic.linear import Linear
from crasp.logic.program import Program


def readable(formula: Formula, tokens: Tokens) -> Program:
    """The same size, with repeated sums named, `x - y > 0` as `x > y`, and ranges as chains."""
    sums = Counter(node.args[0] for node in walk(formula) if node.op is Op.COMPARE)
    named = [term for term, uses in sums.items() if uses > 1 and term.op in (Op.ADD, Op.SUBTRACT)]

    def rule(node: Any) -> Any:
        if node.op is Op.AND and all(arg.op is Op.COMPARE for arg in node.args):
            high, low = sorted(node.args, key=lambda arg: arg.value)
            if low.args[0] is high.args[0] and (high.value[0], low.value[0]) == ("<", ">"):
                return low.args[1].compare(MIRRORED[low.value], low.args[0]) & high
        if node.op is Op.COMPARE and node.args[1] is as_term(0) and node.args[0] not in set(named):
            left, right = (_side(form_of(node), sign) for sign in (1, -1))
            return left.compare(node.value, right)
        return node

    images = rewrite([formula], rule)
    if formula in (TRUE, FALSE) or size_of(images[formula]) > size_of(formula):
        images = rewrite([formula], lambda node: node)
    lines = {f"d{place if named[1:] else ''}": images[term] for place, term in enumerate(named, 1)}
    used = set(walk(images[formula]))
    kept: dict[str, Node] = {name: term for name, term in lines.items() if term in used}
    return Program(images[formula], alphabet=closed_alphabet(tokens), lines={**kept, "out": images[formula]})


def _side(form: Linear, sign: int) -> Term:
    """What stays on one side of `form ∼ 0` when no weight may be negative."""
    weights = {atom: sign * weight for atom, weight in form.weights.items() if sign * weight > 0}
    side: Term = Linear(weights).compare("==").args[0]
    return side + sign * form.constant if sign * form.constant > 0 else side

"""Size, depth, precision, girth and fragment of a formula."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from crasp.errors import LimitError
from crasp.logic.desugar import split_cases
from crasp.logic.formula import DEEPENING, Formula, Node, Op, Term, rewrite, walk
from crasp.logic.linear import Linear, difference, linear_form

Fragment = Literal["tl", "plus", "full", "extended"]
FRAGMENTS: tuple[Fragment, ...] = ("tl", "plus", "full", "extended")

_LEAVES = (Op.TOKEN, Op.BOOL)


@dataclass(frozen=True)
class Measures:
    """`size` is None where conditionals are too many to expand; the other measures are then upper bounds."""

    size: int | None
    depth: int
    precision: int
    girth: int
    fragment: Fragment
    regulated: bool
    decomposed: bool


def bits(constant: int) -> int:
    return max(1, abs(constant).bit_length())


def within(fragment: Fragment, outer: Fragment) -> bool:
    return FRAGMENTS.index(fragment) <= FRAGMENTS.index(outer)


def measure(*formulas: Formula) -> Measures:
    """The measures of the formulas together: what they share is paid for once."""
    try:
        images = rewrite(formulas, lambda node: split_cases(node) if node.op is Op.COMPARE else node)
        return _measure([images[formula] for formula in formulas])
    except LimitError:
        return replace(_measure(list(formulas)), size=None)


def _measure(roots: list[Formula]) -> Measures:
    forms: dict[Node, Linear] = {}

    def operands(node: Node) -> tuple[Node, ...]:
        if node.op is not Op.COMPARE:
            return node.args
        if node not in forms:
            forms[node] = _all_branches(difference(node))  # type: ignore[arg-type]
        atoms = forms[node].weights
        return tuple(atom.args[0] if atom.op is Op.IF else atom for atom in atoms)

    depths: dict[Node, int] = {}
    reads_token: dict[Node, bool] = {}
    uses: Counter[Node] = Counter(roots)
    size = precision = 0
    for node in walk(*roots, children=operands):
        below = operands(node)
        depths[node] = (node.op in DEEPENING) + max((depths[operand] for operand in below), default=0)
        is_counted = node.op in (Op.COUNT, Op.HISTORICALLY)
        reads_token[node] = node.op is Op.TOKEN or (not is_counted and any(map(reads_token.get, below)))
        if node.op is Op.COUNT or node.op in _LEAVES:
            continue
        constants = _constants(node, forms.get(node))
        precision = max([precision, *map(bits, constants)])
        size += 1 + sum(map(bits, constants))
        if node.op is Op.COMPARE:
            size += max(0, 2 * len(below) - 1)
        uses.update(operand.args[0] if operand.op is Op.COUNT else operand for operand in below)
    size += sum(n for node, n in uses.items() if n > 1 or node.op in _LEAVES)

    sums = [[w for atom, w in form.weights.items() if atom.op is Op.COUNT] for form in forms.values()]
    fragment: Fragment = "plus" if any(sums) else "tl"
    if any(min(weights) < 0 < max(weights) for weights in sums if weights):
        fragment = "full"
    if any(node.op in (Op.AGO, Op.PERIOD) for node in depths):
        fragment = "extended"
    decomposed = fragment != "extended" and all(
        node.value == ">=" and list(form.weights.values()) == [1] and form.constant <= 0
        for node, form in forms.items()
    )
    girth = max(map(len, sums), default=0)
    regulated = not any(map(reads_token.get, roots))
    return Measures(size, max(depths.values()), precision, girth, fragment, regulated, decomposed)


def _constants(node: Node, form: Linear | None) -> list[int]:
    """The constants whose bits a node pays for."""
    if form is not None:
        return [form.constant, *(weight for weight in form.weights.values() if abs(weight) != 1)]
    if node.op is Op.AGO:
        return [node.value]
    return list(node.value) if node.op is Op.PERIOD else []


def _all_branches(form: Linear) -> Linear:
    """One form that is at least as large as each case of `form`. It keeps the conditionals as atoms."""
    if all(atom.op is Op.COUNT for atom in form.weights):
        return form

    def branches(atom: Term) -> list[Linear]:
        return [linear_form(branch) for branch in atom.args[1:]]

    atoms = list(walk(*form.weights, children=lambda atom: [a for b in branches(atom) for a in b.weights]))
    rises = Counter({atom: weight for atom, weight in form.weights.items() if weight > 0})
    falls = Counter({atom: -weight for atom, weight in form.weights.items() if weight < 0})
    constant = abs(form.constant)
    for atom in reversed(atoms):
        for branch in branches(atom):
            constant += (rises[atom] + falls[atom]) * abs(branch.constant)
            for inner, weight in branch.weights.items():
                same, opposite = (rises, falls) if weight > 0 else (falls, rises)
                rises[inner] += abs(weight) * same[atom]
                falls[inner] += abs(weight) * opposite[atom]
    counts = [atom for atom in atoms if atom.op is Op.COUNT]
    weights = {atom: max(rises[atom], falls[atom]) if atom.op is Op.COUNT else 1 for atom in atoms}
    if any(rises[atom] for atom in counts) and any(falls[atom] for atom in counts):
        weights[counts[0]] *= -1
    return Linear(weights, constant)

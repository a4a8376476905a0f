"""The shortest way to write a formula that the learner has put together."""

from collections.abc import Iterable
from functools import lru_cache
from math import gcd, inf
from typing import Any

from crasp.learner.evidence.tape import form_of, operands, subformulas
from crasp.logic.alphabet import Tokens
from crasp.logic.builder import all_of, any_of, count, historically, period, previously, token
from crasp.logic.connectives import negate
from crasp.logic.formula import Formula, Node, Op, rewritten, walk
from crasp.logic.linear import Linear, combine
from crasp.logic.measures import bits, measure
from crasp.logic.simplify import simplify
from crasp.logic.thresholds import thresholds_of

# A way to write something, with its size as a tree. Of equal sizes, the first one listed is taken.
_Way = tuple[float, Formula]

MIRRORED = {"<": ">", "<=": ">=", "==": "==", ">=": "<=", ">": "<"}

measured = lru_cache(maxsize=4096)(measure)


def size_of(formula: Formula) -> float:
    return measured(formula).size or inf


def comparison(summands: Iterable[tuple[int, Formula]], relation: str, constant: int) -> Formula:
    total = combine((weight, Linear({count(operand): 1})) for weight, operand in summands)
    return Linear(total.weights, -constant).compare(relation)


def opposite_leaf(formula: Formula, tokens: Tokens) -> Formula | None:
    """The leaf that holds exactly where `formula` does not, if there is one."""
    if formula.op is Op.TOKEN and len(tokens) == 2:
        other = tokens[tokens[0] == formula.value]
        return None if other is None else token(other)
    if formula.op is Op.PERIOD and formula.value[0] == 2:
        return period(2, 1 - formula.value[1])
    return negate(formula) if formula.op is Op.BOOL else None


def tidy(formula: Formula, tokens: Tokens, *, counting: bool) -> Formula:
    """An equivalent formula that is no larger. Without `counting`, no count is brought in."""
    simpler = simplify(formula, tokens)
    pushed = _place_negations(simpler, tokens, counting)
    merged = _place_negations(simplify(rewritten(pushed, _merge_temporal), tokens), tokens, counting)
    return min(merged, pushed, simpler, formula, key=size_of)


def _merge_temporal(node: Any) -> Any:
    """`historically` distributes over `&&`, and `previously` over `||`."""
    if node.op not in (Op.AND, Op.OR):
        return node

    def links(part: Node) -> tuple[Node, ...]:
        return part.args if part.op is node.op else ()

    is_and = node.op is Op.AND
    parts = [part for part in walk(node, children=links) if not links(part)]
    for call, op, join in ((historically, Op.HISTORICALLY, all_of), (previously, Op.PREVIOUSLY, any_of)):
        sign = (lambda part: part) if is_and == (op is Op.HISTORICALLY) else negate
        alike = [part for part in parts if sign(part).op is op]
        if len(alike) > 1:
            merged = sign(call(join(sign(part).args[0] for part in alike)))
            return (all_of if is_and else any_of)([merged, *(part for part in parts if part not in alike)])
    return node


def _place_negations(formula: Formula, tokens: Tokens, counting: bool) -> Formula:
    """Finds, from the leaves up, the shortest way to write each subformula and its negation."""
    ways: dict[Formula, tuple[_Way, _Way]] = {}
    for node in subformulas(formula):
        holds, fails = _ways(node, [ways[operand] for operand in operands(node)], tokens, counting)
        ways[node] = _shortest(holds, fails), _shortest(fails, holds)
    return ways[formula][0][1]


def _shortest(direct: list[_Way], opposite: list[_Way]) -> _Way:
    return min([*direct, *((size + 1, ~other) for size, other in opposite)], key=lambda way: way[0])


def _ways(
    node: Formula, below: list[tuple[_Way, _Way]], tokens: Tokens, counting: bool
) -> tuple[list[_Way], list[_Way]]:
    match node.op:
        case Op.BOOL | Op.TOKEN | Op.PERIOD:
            opposite = opposite_leaf(node, tokens)
            return [(size_of(node), node)], [] if opposite is None else [(size_of(opposite), opposite)]
        case Op.NOT:
            return [below[0][1]], [below[0][0]]
        case Op.AND | Op.OR:
            holds, fails = (
                [(1 + left[0] + right[0], Formula(op, (left[1], right[1])))]
                for op, left, right in zip(
                    (node.op, Op.OR if node.op is Op.AND else Op.AND), *below, strict=True
                )
            )
            return holds, fails
        case Op.HISTORICALLY:
            return _never(below[0][::-1], counting)
        case Op.COMPARE:
            return _comparison_ways(node, below, counting)
    size, operand = below[0][0]
    return [(size + 1 + (bits(node.value) if node.op is Op.AGO else 0), node.with_args([operand]))], []


def _never(operand: tuple[_Way, ...], counting: bool) -> tuple[list[_Way], list[_Way]]:
    (size, holds), (opposite_size, fails) = operand
    return [(1 + opposite_size, historically(fails))], [(3 + size, count(holds) >= 1)] if counting else []


def _rank(way: _Way) -> tuple[float, str]:
    size, formula = way
    return size, formula.value if formula.op is Op.TOKEN else ""


def _comparison_ways(
    node: Formula, below: list[tuple[_Way, _Way]], counting: bool
) -> tuple[list[_Way], list[_Way]]:
    form, relation = form_of(node), node.value
    # One order for each sum, so that its comparisons look alike and can be shared.
    order = sorted(range(len(below)), key=lambda place: _rank(below[place][0]))
    given, bound = list(form.weights.values()), -form.constant
    weights, below = [given[place] for place in order], [below[place] for place in order]
    if not weights or (relation == "==" and bound % gcd(*weights)):
        return [(3, node)], []
    if weights[0] < 0:
        weights, bound, relation = [-weight for weight in weights], -bound, MIRRORED[relation]
    divisor = gcd(*weights)
    low, high = thresholds_of(relation, bound)
    bound = -(-(low if low is not None else high or 0) // divisor)
    weights = [weight // divisor for weight in weights]
    is_lower_bound = high is None
    if weights == [1] and bound == (relation != "=="):
        holds, fails = _never(below[0], counting)
        return (fails, holds) if is_lower_bound else (holds, fails)
    summands = [(weight, way[0][1]) for weight, way in zip(weights, below, strict=True)]
    size = sum(2 + way[0][0] for way in below) + sum(bits(weight) for weight in weights if abs(weight) > 1)

    def spelled(*choices: tuple[str, int]) -> list[_Way]:
        sign, constant = min(choices, key=lambda choice: (bits(choice[1]), choice[1] != 0))
        return [(size + bits(constant), comparison(summands, sign, constant))]

    if relation == "==":
        return spelled(("==", bound)), []
    reached, missed = spelled((">=", bound), (">", bound - 1)), spelled(("<=", bound - 1), ("<", bound))
    return (reached, missed) if is_lower_bound else (missed, reached)

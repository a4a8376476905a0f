"""Cheap, sound tidying of formulas. It never leaves a fragment or adds depth."""

from collections import Counter
from collections.abc import Iterator
from math import gcd, inf
from typing import Any, NamedTuple

from crasp.logic.alphabet import Tokens
from crasp.logic.builder import any_of, token
from crasp.logic.connectives import conjoin, disjoin, fold, negate
from crasp.logic.formula import FALSE, RELATIONS, TRUE, Formula, Node, Op, as_formula, as_term, walk
from crasp.logic.linear import Linear, difference
from crasp.logic.thresholds import thresholds_of

_ZERO = as_term(0)
_OPPOSITE = {"<": ">=", "<=": ">", ">=": "<", ">": "<="}

# Looking inside longer operands at each of their uses would take quadratic time.
_MOST_INSPECTED = 16


def simplify(formula: Formula, tokens: Tokens) -> Formula:
    """A formula that agrees with `formula` at every position of every word over `tokens`."""
    nodes = list(walk(formula))
    uses = _uses(nodes)
    mentioned = [node.value for node in nodes if node.op is Op.TOKEN]
    tidier = _Tidier(tuple(dict.fromkeys([*tokens, *mentioned])))
    operands: dict[Node, list[Node]] = {}

    def flattened(node: Node) -> list[Node]:
        """A chain of one connective is one operation, as far as its links are used nowhere else."""

        def links(part: Node) -> tuple[Node, ...]:
            return part.args if part is node or (part.op is node.op and uses[part] == 1) else ()

        is_chain = node.op in (Op.AND, Op.OR)
        parts = (part for part in walk(node, children=links) if not links(part)) if is_chain else node.args
        operands[node] = list(parts)
        return operands[node]

    images: dict[Node, Any] = {}
    for node in walk(formula, children=flattened):
        images[node] = tidier.tidy(node, [images[operand] for operand in operands[node]])
    return _push_negations(images[formula])


def _uses(nodes: list[Node]) -> Counter[Node]:
    return Counter(arg for node in nodes for arg in node.args)


def _push_negations(formula: Formula) -> Formula:
    """Turns `!(t >= k)` into `t < k`, unless the comparison is shared and would then be paid for twice."""
    nodes = list(walk(formula))
    uses = _uses(nodes)
    images: dict[Node, Any] = {}
    for node in nodes:
        image = node.with_args(images[arg] for arg in node.args)
        if node.op is Op.NOT and node.args[0].op is Op.COMPARE and uses[node.args[0]] == 1:
            comparison = image.args[0]
            if comparison.value in _OPPOSITE:
                image = Formula(Op.COMPARE, comparison.args, _OPPOSITE[comparison.value])
        images[node] = image
    tidied: Formula = images[formula]
    return tidied


class _SumRange(NamedTuple):
    """The values of a sum at which a comparison holds. `sum` is the same for multiples of one sum."""

    sum: frozenset[tuple[int, int]]
    low: Any
    high: Any


class _Tidier:
    """Builds each node from tidy operands, and remembers what it knows about the results."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.codes = {name: code for code, name in enumerate(tokens)}
        self.everything = (1 << len(tokens)) - 1
        self.masks: dict[Formula, int] = {FALSE: 0, TRUE: self.everything}
        self.parts: dict[Formula, list[Formula]] = {}
        self.ranges: dict[Formula, _SumRange] = {}

    def tidy(self, node: Node, operands: list[Any]) -> Any:
        match node.op:
            case Op.TOKEN:
                return self._among(1 << self.codes[node.value])
            case Op.NOT:
                return self._negate(operands[0])
            case Op.AND | Op.OR:
                return self._join(operands, node.op is Op.AND)
            case Op.COMPARE:
                return self._compare(Formula(Op.COMPARE, tuple(operands), node.value))
            case Op.COUNT if operands[0] is FALSE:
                return _ZERO
            case Op.IF if operands[0].op is Op.BOOL or operands[1] is operands[2]:
                return operands[2 if operands[0] is FALSE else 1]
            case Op.AGO if node.value == 0:
                return operands[0]
            case Op.PERIOD if node.value[0] == 1:
                return TRUE
        image: Any = node.with_args(operands)
        return fold(image)

    def _among(self, mask: int) -> Formula:
        """Holds at the tokens in `mask`, naming them or the others, whichever is shorter and possible."""
        if mask in (0, self.everything):
            return as_formula(mask != 0)
        if None in self.codes:
            inverted = bool(mask >> self.codes[None] & 1)
        else:
            inverted = 2 * mask.bit_count() > len(self.tokens)
        named = any_of(map(token, self._members(mask ^ self.everything if inverted else mask)))
        formula = ~named if inverted else named
        self.masks[formula] = mask
        return formula

    def _members(self, mask: int) -> Iterator[Any]:
        while mask:
            yield self.tokens[(mask & -mask).bit_length() - 1]
            mask &= mask - 1

    def _negate(self, formula: Formula) -> Formula:
        return (
            self._among(self.masks[formula] ^ self.everything) if formula in self.masks else negate(formula)
        )

    def _join(self, operands: list[Formula], is_and: bool, *, absorb: bool = True) -> Formula:
        """Written for `and`. For `or`, the same reasoning is about where the operands are false."""
        flip = 0 if is_and else self.everything
        mask = self.everything
        for operand in operands:
            mask &= self.masks[operand] ^ flip if operand in self.masks else mask
        others = dict.fromkeys(operand for operand in operands if operand not in self.masks)
        kept = self._tightest(list(others), is_and)
        if kept is None or not mask or any(part.op is Op.NOT and part.args[0] in others for part in others):
            return as_formula(not is_and)
        if mask != self.everything:
            kept.insert(0, self._among(mask ^ flip))
        if absorb:
            facts = {part for part in kept if part.op not in (Op.AND, Op.OR)}
            absorbed = [self._given(part, facts, mask, is_and) for part in kept]
            if absorbed != kept:
                return self._join(absorbed, is_and, absorb=False)
        joined = conjoin(kept) if is_and else disjoin(kept)
        if len(kept) > 1:
            self.parts[joined] = kept
        return joined

    def _given(self, operand: Formula, facts: set[Formula], mask: int, is_and: bool) -> Formula:
        """`x && (x || y)` is `x`, and `x && (!x || y)` is `x && y`. `facts` and `mask` are the siblings."""
        parts = self.parts.get(operand, [])
        if operand.op is not (Op.OR if is_and else Op.AND) or not 0 < len(parts) <= _MOST_INSPECTED:
            return operand
        undecided = []
        for part in parts:
            if part in self.masks:
                overlap = mask & (self.masks[part] if is_and else ~self.masks[part])
                agrees, disagrees = overlap == mask, overlap == 0
            else:
                agrees, disagrees = part in facts, negate(part) in facts
            if agrees:
                return as_formula(is_and)
            if not disagrees:
                undecided.append(part)
        return operand if undecided == parts else self._join(undecided, not is_and, absorb=False)

    def _tightest(self, operands: list[Formula], is_and: bool) -> list[Formula] | None:
        """Without the comparisons that others on the same sum imply. None if they cannot all hold."""
        ranges = {
            part: found for part in operands if (found := self._range(part if is_and else negate(part)))
        }
        lows: dict[Any, Formula] = {}
        highs: dict[Any, Formula] = {}
        for part, (total, low, high) in ranges.items():
            # Of two equally tight bounds an equation is the better, as it is also the other bound.
            if total not in lows or (low, -high) > (ranges[lows[total]].low, -ranges[lows[total]].high):
                lows[total] = part
            if total not in highs or (high, -low) < (ranges[highs[total]].high, -ranges[highs[total]].low):
                highs[total] = part
        if any(ranges[lows[total]].low > ranges[highs[total]].high for total in lows):
            return None
        needed = {*lows.values(), *highs.values()}
        return [part for part in operands if part in needed or part not in ranges]

    def _range(self, formula: Formula) -> _SumRange | None:
        if formula.op is not Op.NOT:
            return self.ranges.get(formula)
        found = self.ranges.get(formula.args[0])
        if found is None or found.low == found.high:
            return None
        return (
            _SumRange(found.sum, -inf, found.low - 1)
            if found.high == inf
            else _SumRange(found.sum, found.high + 1, inf)
        )

    def _compare(self, comparison: Formula) -> Formula:
        form, relation = difference(comparison), comparison.value
        if not form.weights:
            return as_formula(RELATIONS[relation](form.constant, 0))
        factor = gcd(*form.weights.values())
        if min(form.weights.items(), key=lambda summand: summand[0].serial)[1] < 0:
            factor = -factor
        weights = {atom: weight // factor for atom, weight in form.weights.items()}
        low, high = _solve(factor, relation, -form.constant)
        least: Any = -inf
        if all(atom.op is Op.COUNT and weight > 0 for atom, weight in weights.items()):
            least = sum(weight for atom, weight in weights.items() if atom.args[0] is TRUE)
        if high < max(low, least) or (low <= least and high == inf):
            return as_formula(high == inf)
        if _is_cluttered(comparison, form):
            comparison = form.compare(relation)
        total = frozenset((atom.serial, weight) for atom, weight in weights.items())
        self.ranges[comparison] = _SumRange(total, low, high)
        return comparison


def _solve(factor: int, relation: str, constant: int) -> tuple[Any, Any]:
    """The least and the greatest integer x with `factor·x ∼ constant`."""
    least, high = thresholds_of(relation, constant)
    most = None if high is None else high - 1
    if factor < 0:
        least, most = most, least
    return -inf if least is None else -(-least // factor), inf if most is None else most // factor


def _is_cluttered(comparison: Formula, form: Linear) -> bool:
    """Whether merging counts and constants shortens it. Otherwise it stays as it was written."""

    def summands(node: Node) -> tuple[Node, ...]:
        return node.args if node.op in (Op.COMPARE, Op.ADD, Op.SUBTRACT, Op.SCALE) else ()

    sums = [node for node in walk(comparison, children=summands) if node.op in (Op.ADD, Op.SUBTRACT)]
    return len(sums) >= len(form.weights) or any(arg is _ZERO for node in sums for arg in node.args)

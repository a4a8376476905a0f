"""Interval decision diagrams: integer functions of integer variables, constant between cut points.

Diagrams are reduced and interned, so equal functions of independent variables are the same object.
Larger variables are tested first. Callers keep `depth` small, which makes recursion safe here.
"""

import operator
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Any, TypeAlias

# Each variable's least and greatest value, where an infinite float means no bound.
Interval: TypeAlias = tuple[Any, Any]
Box: TypeAlias = dict[int, Interval]


class Test:
    """Continues with `children[i]`, where i counts the cuts that `variable` has reached."""

    __slots__ = ("children", "cuts", "depth", "variable", "weight")

    def __init__(self, variable: int, cuts: tuple[int, ...], children: tuple["Diagram", ...]) -> None:
        self.variable, self.cuts, self.children = variable, cuts, children
        # The weight counts edges as if nothing were shared, which bounds the cost of any traversal.
        self.weight, self.depth = len(children), 1
        for child in children:
            if type(child) is Test:
                self.weight += child.weight
                if child.depth >= self.depth:
                    self.depth = child.depth + 1


Diagram: TypeAlias = Test | int


def weight(diagram: Diagram) -> int:
    return diagram.weight if type(diagram) is Test else 0


def interval_at(cuts: Sequence[int], index: int) -> Interval:
    return cuts[index - 1] if index else -inf, cuts[index] - 1 if index < len(cuts) else inf


def span(diagram: Any, box: Mapping[int, Interval]) -> Interval:
    """The least and greatest value that the diagram takes on the box."""
    while type(diagram) is Test:
        low, high = box[diagram.variable]
        first, last = bisect_right(diagram.cuts, low), bisect_right(diagram.cuts, high)
        if first != last:
            least, greatest = inf, -inf
            for child in diagram.children[first : last + 1]:
                ends: Interval = span(child, box) if type(child) is Test else (child, child)
                low, high = ends
                if low < least:
                    least = low
                if high > greatest:
                    greatest = high
            return least, greatest
        diagram = diagram.children[first]
    return diagram, diagram


class Diagrams:
    """Makes diagrams, and remembers what it has computed about them."""

    def __init__(self) -> None:
        self._tests: dict[tuple[Any, ...], Test] = {}
        self._combined: dict[tuple[Any, ...], Diagram] = {}
        self._leaves: dict[Test, tuple[int, ...]] = {}
        self._cuts: dict[Test, dict[int, set[int]]] = {}

    def test(self, variable: int, cuts: Sequence[int], children: Sequence[Diagram]) -> Diagram:
        kept_cuts, kept = [], [children[0]]
        for cut, child in zip(cuts, children[1:], strict=True):
            if child != kept[-1]:
                kept_cuts.append(cut)
                kept.append(child)
        if not kept_cuts:
            return kept[0]
        key = (variable, tuple(kept_cuts), tuple(kept))
        test = self._tests.get(key)
        if test is None:
            test = self._tests[key] = Test(*key)
        return test

    def both(self, left: Diagram, right: Diagram) -> Diagram:
        """Conjunction of diagrams whose leaves are 0 and 1."""
        return self.combine(operator.and_, left, right)

    def negation(self, diagram: Diagram) -> Diagram:
        return self.combine(operator.xor, diagram, 1)

    def combine(self, operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Diagram:
        """The diagram of `operation` applied to the two values."""
        left_tests, right_tests = type(left) is Test, type(right) is Test
        if not (left_tests or right_tests):
            return int(operation(left, right))
        if operation is operator.and_ and (left is right or not (left_tests and right_tests)):
            return (left and right) if right_tests else (right and left)  # type: ignore[no-any-return]
        key = (operation, left, right)
        result = self._combined.get(key)
        if result is not None:
            return result
        if not right_tests or (left_tests and left.variable > right.variable):
            top, cuts = left, left.cuts
            children = [self.combine(operation, child, right) for child in left.children]
        elif not left_tests or right.variable > left.variable:
            top, cuts = right, right.cuts
            children = [self.combine(operation, left, child) for child in right.children]
        else:
            top, cuts = left, sorted({*left.cuts, *right.cuts})
            children = [
                self.combine(
                    operation,
                    left.children[bisect_right(left.cuts, value)],
                    right.children[bisect_right(right.cuts, value)],
                )
                for value in (cuts[0] - 1, *cuts)
            ]
        result = self._combined[key] = self.test(top.variable, cuts, children)
        return result

    def restrict(self, diagram: Any, box: Mapping[int, Interval], memo: dict[Test, Diagram]) -> Diagram:
        """A diagram that agrees on the box and tests only cuts inside it. `memo` belongs to the box."""
        if type(diagram) is not Test:
            return diagram  # type: ignore[no-any-return]
        result = memo.get(diagram)
        if result is None:
            low, high = box[diagram.variable]
            first, last = bisect_right(diagram.cuts, low), bisect_right(diagram.cuts, high)
            children = tuple(
                [self.restrict(child, box, memo) for child in diagram.children[first : last + 1]]
            )
            if children == diagram.children:
                result = diagram
            else:
                result = self.test(diagram.variable, diagram.cuts[first:last], children)
            memo[diagram] = result
        return result

    def leaves(self, diagram: Diagram) -> tuple[int, ...]:
        """The distinct values, in order of first appearance."""
        if isinstance(diagram, int):
            return (diagram,)
        if diagram not in self._leaves:
            self._leaves[diagram] = tuple(
                {leaf: 0 for child in diagram.children for leaf in self.leaves(child)}
            )
        return self._leaves[diagram]

    def cuts(self, diagram: Diagram) -> dict[int, set[int]]:
        """The cut points of each variable that the diagram tests."""
        if isinstance(diagram, int):
            return {}
        if diagram not in self._cuts:
            cuts = self._cuts[diagram] = {}
            seen, pending = {diagram}, [diagram]
            while pending:
                test = pending.pop()
                cuts.setdefault(test.variable, set()).update(test.cuts)
                for child in test.children:
                    if type(child) is Test and child not in seen:
                        seen.add(child)
                        pending.append(child)
        return self._cuts[diagram]

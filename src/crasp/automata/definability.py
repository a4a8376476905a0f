"""Which regular languages programs can define: those whose states counts can tell apart.

A *block* is a set of states of one strongly connected component that no count has told apart so far.
A program knows the block, so it can count the transitions of each *type*: a source's block and a token.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import gcd
from typing import NamedTuple

from crasp.automata.mealy import Mealy
from crasp.budget import Budget
from crasp.errors import LimitError

MAX_LOOP_COUNTS = 10_000_000

Type = tuple[int, int]
# In a context, what comes before the word's first token.
START = -1


class ProductState(NamedTuple):
    """A state of a table's product with positions: the table's state, the last codes read, and a clock."""

    state: int
    context: tuple[int, ...]
    clock: int
    period: int

    def code_at(self, distance: int) -> int | None:
        """What was read so many positions back, if the context tells."""
        if distance <= len(self.context):
            return self.context[-distance]
        return START if START in self.context[:1] else None


@dataclass(frozen=True)
class Potential:
    """Weights for the types under which every loop sums to 0, so that the sum so far depends on the state."""

    blocks: dict[int, int]
    weights: dict[Type, int]
    values: dict[int, int]

    def weight(self, state: int, code: int) -> int:
        return self.weights.get((self.blocks[state], code), 0)


@dataclass(frozen=True)
class Component:
    """Strongly connected states or their copies, the potentials that split them, and the blocks left."""

    states: list[int]
    potentials: list[Potential]
    blocks: dict[int, int]

    @property
    def is_split(self) -> bool:
        return len(set(self.blocks.values())) == len(self.states)


@dataclass(frozen=True)
class Analysis:
    """`components` are in topological order. A product with positions has the `views` of its states."""

    table: Mealy
    components: list[Component]
    views: list[ProductState] | None = None


def split(table: Mealy, states: list[int], budget: Budget) -> Component:
    """Splits strongly connected states as far as counts can."""
    return _refined(states, dict.fromkeys(states, 0), lambda blocks: _potentials(table, blocks, budget))


def split_by_views(table: Mealy, states: list[int], views: list[ProductState], budget: Budget) -> Component:
    """Splits any states of a product, starting from what a program sees of them."""
    numbers: dict[object, int] = {}
    seen = {state: numbers.setdefault(views[state][1:], len(numbers)) for state in states}
    return split_blocks(table, seen, budget)


def split_blocks(table: Mealy, known: dict[int, int], budget: Budget) -> Component:
    """Splits any states further, given the block of each."""
    return _refined(list(known), known, lambda blocks: _potentials_by_values(table, blocks, budget))


def _refined(
    states: list[int], blocks: dict[int, int], basis: Callable[[dict[int, int]], Iterator[Potential]]
) -> Component:
    potentials: list[Potential] = []
    count, count_before = len(set(blocks.values())), 0
    while count_before < count < len(states):
        count_before = count
        for potential in basis(blocks):
            numbers: dict[tuple[int, int], int] = {}
            finer = {
                state: numbers.setdefault((blocks[state], value), len(numbers))
                for state, value in potential.values.items()
            }
            if len(numbers) > count:
                blocks, count = finer, len(numbers)
                potentials.append(potential)
            if count == len(states):
                break
    return Component(states, potentials, blocks)


def _potentials(table: Mealy, blocks: dict[int, int], budget: Budget) -> Iterator[Potential]:
    """A basis of the potentials over `blocks`. Each is 0 at the first state.

    The most useful come first: `(a{300}b{300})*` then needs two of them, and otherwise hundreds.
    """
    types: dict[Type, int] = {}
    order = [min(blocks)]
    seen = set(order)
    tree, closing = [], []
    for state in order:
        for code, target in enumerate(table.targets[state]):
            if target in blocks:
                edge = state, types.setdefault((blocks[state], code), len(types)), target
                if target in seen:
                    closing.append(edge)
                else:
                    tree.append(edge)
                    seen.add(target)
                    order.append(target)
    _check_counts((len(tree) + len(closing)) * len(types), budget)

    paths = {order[0]: [0] * len(types)}
    for source, kind, target in tree:
        paths[target] = paths[source].copy()
        paths[target][kind] += 1
    loops = set()
    for source, kind, target in closing:
        loop = list(map(int.__sub__, paths[source], paths[target]))
        loop[kind] += 1
        loops.add(tuple(loop))
    budget.check()
    counts = list(zip(*paths.values(), strict=True))
    path_blocks = [blocks[state] for state in paths]
    count = len(set(path_blocks))

    def values(weights: dict[int, int]) -> list[int]:
        totals = [0] * len(paths)
        for kind, weight in weights.items():
            totals = [total + weight * times for total, times in zip(totals, counts[kind], strict=True)]
        return totals

    def splits_per_weight(weights: dict[int, int]) -> float:
        budget.check()
        parts = set(zip(path_blocks, values(weights), strict=True))
        return (len(parts) - count) / sum(map(abs, weights.values()))

    kinds = list(types)
    for weights in sorted(_null_space(list(loops), len(types)), key=splits_per_weight, reverse=True):
        budget.check()
        by_type = {kinds[kind]: weight for kind, weight in weights.items()}
        yield Potential(blocks, by_type, dict(zip(paths, values(weights), strict=True)))


def _potentials_by_values(table: Mealy, blocks: dict[int, int], budget: Budget) -> Iterator[Potential]:
    """The same basis for many small blocks, where there are far more types than states.

    The unknowns are then the values: 0 at each block's first state, and changed alike by each step of a type.
    """
    firsts: dict[int, int] = {}
    unknown = [state for state, block in blocks.items() if firsts.setdefault(block, state) != state]
    places = {state: place for place, state in enumerate(unknown)}
    examples: dict[Type, tuple[int, int]] = {}
    equations = set()
    for state, block in blocks.items():
        for code, target in enumerate(table.targets[state]):
            if target in blocks:
                other, its_target = examples.setdefault((block, code), (state, target))
                if other != state:
                    equations.add(tuple(places.get(end, -1) for end in (target, state, other, its_target)))
    _check_counts(max(len(equations), len(unknown)) * len(unknown), budget)
    rows = []
    for equation in sorted(equations):
        row = [0] * (len(unknown) + 1)
        for place, sign in zip(equation, (1, -1, 1, -1), strict=True):
            row[place] += sign
        rows.append(tuple(row[:-1]))
    for vector in _null_space(rows, len(unknown)):
        budget.check()
        values = dict.fromkeys(blocks, 0) | {unknown[place]: value for place, value in vector.items()}
        steps = examples.items()
        yield Potential(blocks, {kind: w for kind, (p, q) in steps if (w := values[q] - values[p])}, values)


def _check_counts(counts: int, budget: Budget) -> None:
    if counts > MAX_LOOP_COUNTS:
        raise LimitError(f"the automaton's loops are past the limit of {MAX_LOOP_COUNTS:,} counts")
    budget.check()


def _null_space(rows: list[tuple[int, ...]], width: int) -> Iterator[dict[int, int]]:
    """A basis, as each vector's entries other than 0: coprime, and with the first one positive."""
    from flint import fmpz_mat

    matrix, denominator, rank = fmpz_mat(rows or [(0,) * width]).rref()
    pivots = [next(column for column in range(row, width) if matrix[row, column]) for row in range(rank)]
    for free in sorted({*range(width)} - {*pivots}):
        vector = {pivot: -int(entry) for row, pivot in enumerate(pivots) if (entry := matrix[row, free])}
        vector[free] = int(denominator)
        factor = gcd(*vector.values()) * (1 if vector[min(vector)] > 0 else -1)
        yield {column: entry // factor for column, entry in vector.items()}

"""The breadth-first search that numbers the states of every table, and gives shortest words to them."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any


class BreadthFirst:
    """The `nodes` that `root` reaches, nearest first. A node's *number* is its place among them.

    `rows[n]` has the numbers of the successors of node n. The search stops early at the first node of which
    `until` holds. That node is then `nodes[len(rows)]`, and it and the later ones have no row.
    """

    def __init__(
        self,
        root: Hashable,
        successors: Callable[[Any], Iterable[Hashable]],
        until: Callable[["BreadthFirst", Any], object] | None = None,
    ) -> None:
        self.nodes: list[Any] = [root]
        self.numbers, self._parents = {root: 0}, [0]
        self.rows: list[tuple[int, ...]] = []
        nodes, numbers = self.nodes, self.numbers
        for parent, node in enumerate(nodes):
            if until and until(self, node):
                return
            row = []
            for target in successors(node):
                if (number := numbers.get(target)) is None:
                    number = numbers[target] = len(nodes)
                    nodes.append(target)
                    self._parents.append(parent)
                row.append(number)
            self.rows.append(tuple(row))

    def path(self, node: Hashable) -> list[int]:
        """A shortest path from the root, as the place of each step among its node's successors."""
        places, number = [], self.numbers[node]
        while number:
            places.append(self.rows[self._parents[number]].index(number))
            number = self._parents[number]
        return places[::-1]

    def depths(self) -> dict[Any, int]:
        """The length of each node's shortest path."""
        found = [0]
        for parent in self._parents[1:]:
            found.append(found[parent] + 1)
        return dict(zip(self.nodes, found, strict=True))

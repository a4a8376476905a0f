"""What words do to the states of one strongly connected component."""

from collections.abc import Iterator, Sequence
from math import gcd, lcm

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.mealy import Mealy

# A word's action: the state to which it leads from each state.
Action = tuple[int, ...]


class Actions:
    """The component's `states` are numbered from 0 here, and `exit` stands for all the others."""

    def __init__(self, table: Mealy, states: list[int]) -> None:
        self.states, self.exit = states, len(states)
        numbers = {state: number for number, state in enumerate(states)}
        rows = [tuple(numbers.get(target, self.exit) for target in table.targets[state]) for state in states]
        rows.append((self.exit,) * table.width)
        self.table = Mealy(rows, [(False,) * table.width] * len(rows))
        # The action of each token.
        self.columns: list[Action] = list(zip(*rows, strict=True))

    def following(self, images: Sequence[int]) -> Iterator[Action]:
        """Where each token leads from these states."""
        return (then(images, column) for column in self.columns)

    def shortest(self, most: int) -> list[tuple[list[int], Action]]:
        """Shortest words with up to `most` different actions, of those that can end in several states."""

        def successors(action: Action | None) -> Iterator[Action | None]:
            # One of the images is `exit`. A word that is left out leads back to the root.
            longer = self.columns if action is None else self.following(action)
            return (images if len({*images}) > 2 else None for images in longer)

        found = BreadthFirst(None, successors, lambda search, _: len(search.nodes) > most)
        return [(found.path(action), action) for action in found.nodes[1 : most + 1]]

    def cycles(self, action: Action) -> list[list[int]]:
        """The cycles into which repeating a word leads, inside the component."""
        found, left = [], set(power(action, 1 << self.exit.bit_length())) - {self.exit}
        while left:
            cycle = [left.pop()]
            while action[cycle[-1]] != cycle[0]:
                cycle.append(action[cycle[-1]])
            left.difference_update(cycle)
            found.append(cycle)
        return found

    def least_period(self, most: int) -> int:
        """A divisor of every period that splits the component, as far as `most` words show.

        Where repeating a word leads round a cycle, counts cannot tell the laps apart, so the clock must.
        """
        period = 1
        for word, action in self.shortest(most):
            for length in set(map(len, self.cycles(action))):
                period = lcm(period, length * gcd(len(word), length ** len(word).bit_length()))
        return period


def splitting_cost(states: int, known_blocks: int, width: int) -> int:
    """In steps of one state along one token. The null space takes over from about 100 unknowns."""
    return width * (30 * states + (states - known_blocks) ** 2 // 3)


def then(first: Sequence[int], second: Action) -> Action:
    return tuple(map(second.__getitem__, first))


def power(action: Action, exponent: int) -> Action:
    result = action
    for digit in f"{exponent:b}"[1:]:
        result = then(result, result)
        if digit == "1":
            result = then(result, action)
    return result

"""Which bits hold a machine's state, and their order, on which the size of every BDD depends.

Programs over many tokens mostly have a few counts for each token, and relate those of neighbouring tokens. So
the tokens are put in a row, and each count goes to the *spot* in it that the count is about.
"""

from collections import Counter, defaultdict
from itertools import count
from typing import NamedTuple

from crasp.machine.gates import Ago, And, AtLeast, IsToken, Machine, Period, Sum, inputs_of


class Register(NamedTuple):
    """An integer from `low` to `high`, stored less `low`. Variable `bit + 1` is a bit's next value.

    If it moves in one `direction` only, 1 or −1, it stops at that end. Otherwise passing an end overflows it.
    """

    bits: tuple[int, ...]  # lowest first
    low: int
    high: int
    direction: int


# A sum's or period's gate and 0; or a delayed literal and how far back it is held.
Key = tuple[int, int]


def lay_out(machine: Machine, one_way: dict[int, int], row: list[int], room: int) -> dict[Key, Register]:
    """`row` lists the token codes. A sum that moves both ways gets `room` beyond its thresholds and 0."""
    # The first pass only counts how often each edge occurs.
    sharing: Counter[int] = Counter()
    _, spots = (_spots(machine, row, sharing) for _ in range(2))
    bounds = defaultdict(list)
    for gate in machine.gates:
        if isinstance(gate, AtLeast):
            bounds[gate.sum].append(gate.bound)
    ranges: dict[Key, tuple[int, int, int, int]] = {}
    for index, gate in enumerate(machine.gates):
        match gate:
            case Sum() if one_way.get(index) == 1:
                ranges[index, 0] = spots[index], 0, max(1, *bounds[index]), 1
            case Sum() if index in one_way:
                ranges[index, 0] = spots[index], min(0, *bounds[index]) - 1, 0, -1
            case Sum(steps):
                # Every value outside compares as one inside does, even after a step.
                beyond = room + sum(abs(weight) for weight, _ in steps)
                low, high = min(0, *bounds[index]) - beyond, max(0, *bounds[index]) + beyond
                ranges[index, 0] = spots[index], low, high, 0
            case Period(modulus):
                ranges[index, 0] = -1, 0, modulus - 1, 0
            case Ago(literal, distance):
                ranges |= {(literal, back): (spots[index], 0, 1, 0) for back in range(1, distance + 1)}
    variables, registers = count(0, 2), {}
    for key in sorted(ranges, key=lambda key: (ranges[key][0], key[1])):
        _, low, high, direction = ranges[key]
        bits = [next(variables) for _ in range((high - low).bit_length())]
        registers[key] = Register(tuple(reversed(bits)), low, high, direction)
    return registers


def row_of_tokens(machine: Machine) -> list[int]:
    """The codes in the order in which the machine first tests them. Programs mostly take them in turn."""
    masks = (gate.mask for gate in machine.gates if isinstance(gate, IsToken))
    tested = [mask.bit_length() - 1 for mask in masks if mask.bit_count() == 1]
    return [*dict.fromkeys([*tested, *range(len(machine.tokens))])]


def _spots(machine: Machine, row: list[int], sharing: Counter[int]) -> list[int]:
    """A set of tokens or a sum lies where it starts or ends, any other gate with its most local input."""
    readers = Counter(source for gate in machine.gates if isinstance(gate, And) for source in inputs_of(gate))

    def edge_of(covered: set[int]) -> int:
        # An edge that most sets have, as next to a separator, says little about any of them.
        edges = [spot for spot in range(1, len(row)) if (spot in covered) != (spot - 1 in covered)]
        sharing.update(edges)
        if len(covered) == 1:
            return min(covered)
        # A total of everything comes after its parts.
        return min(edges, key=sharing.__getitem__, default=len(row) if covered else -1)

    spots: list[int] = []
    # For each gate: whether gates all along the row read it, and how far it is from the tokens.
    ranks: list[tuple[bool, int]] = []
    for index, gate in enumerate(machine.gates):
        if sources := inputs_of(gate):
            nearest = min(sources, key=ranks.__getitem__)
            local = {spots[source] for source in sources if not ranks[source][0]}
            spots.append(edge_of(local) if isinstance(gate, Sum) and len(local) > 1 else spots[nearest])
            is_common = ranks[nearest][0] or readers[index] > len(row) // 2 + 8
            ranks.append((is_common, 1 + max(ranks[source][1] for source in sources)))
        else:
            mask = gate.mask if isinstance(gate, IsToken) else 0
            spots.append(edge_of({spot for spot, code in enumerate(row) if mask >> code & 1}))
            ranks.append((not mask, 0))
    return spots

"""The search for evidence that no window and period split a component.

A *pad* is a word that leads each of some states back to itself. A *piece* is a word followed by many pads: so
many that no window sees across them, and that every period divides the piece's length. Between pieces,
positions tell a program only which pad came last. So if counts do not split the automaton whose tokens are
pieces, and whose first blocks are the pads, nothing does.
"""

from collections.abc import Callable, Generator
from itertools import accumulate
from math import lcm
from typing import NamedTuple

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.definability import split_blocks
from crasp.automata.mealy import Mealy
from crasp.automata.positions.actions import Action, Actions, power, splitting_cost, then
from crasp.automata.stalls import Piece, Stall
from crasp.budget import Budget

# Nearly all evidence uses very short words, so each round looks at few, and the next at several times more.
_FIRST_WORDS, _GROWTH, _PIECES_PER_WORD = 8, 4, 8


class _Pad(NamedTuple):
    """`action` is that of many pads, which leads to the `fixed` states or out of the component."""

    word: list[int]
    fixed: list[int]
    action: Action


def stall_of_pieces(
    actions: Actions, is_wanted: Callable[[Stall], bool], budget: Budget
) -> Generator[int, None, Stall | None]:
    """Yields the cost of each next piece of work. Pads that fix the same states are interchangeable."""
    pads: dict[frozenset[int], _Pad] = {}
    most = _FIRST_WORDS
    while True:
        yield most * actions.exit * (2 * actions.exit.bit_length() + 4 * len(actions.columns))
        for word, action in actions.shortest(most):
            cycles = actions.cycles(action)
            fixed, laps = frozenset().union(*cycles), lcm(*map(len, cycles))
            is_shorter = fixed not in pads or len(word) * laps < len(pads[fixed].word)
            if len(fixed) > 1 and laps <= actions.exit * most and is_shorter:
                pads[fixed] = _Pad(word * laps, sorted(fixed), power(action, laps * actions.exit))
        # One pad gives the shortest evidence. Together, a pad adds nothing to one that fixes more.
        choices = [[pad] for pad in pads.values()]
        yield len(pads) ** 2
        largest = [pad for fixed, pad in pads.items() if not any(fixed < other for other in pads)]
        for chosen in choices + [largest] * (len(largest) > 1):
            if stall := (yield from _stall(actions, chosen, most * _PIECES_PER_WORD, is_wanted, budget)):
                return stall
        most *= _GROWTH


def _stall(
    actions: Actions, pads: list[_Pad], most: int, is_wanted: Callable[[Stall], bool], budget: Budget
) -> Generator[int, None, Stall | None]:
    """Splits the automaton of the shortest pieces, and then of more, so that the evidence is short."""
    *firsts, out = accumulate((len(pad.fixed) for pad in pads), initial=0)
    numbers = [
        {state: first + place for place, state in enumerate(pad.fixed)}
        for first, pad in zip(firsts, pads, strict=True)
    ]
    pad_of = [place for place, pad in enumerate(pads) for _ in pad.fixed]
    originals = [actions.states[state] for pad in pads for state in pad.fixed]
    # For each pad: the pieces that can follow it, by where they lead from its states.
    following: list[dict[Action, Piece]] = []
    for source in pads:
        found = _words_from(actions, source.fixed, lcm(*(len(pad.word) for pad in pads)), most)
        yield len(found.nodes) * (len(actions.columns) + len(pads)) * (len(source.fixed) + 8)
        following.append({})
        for node in found.nodes:
            for pad, number in zip(pads, numbers, strict=True):
                if node[1] % len(pad.word) == 0:
                    column = tuple([number.get(state, out) for state in then(node[0], pad.action)])
                    if min(column) < out and column not in following[-1]:
                        following[-1][column] = Piece(found.path(node), pad.word)

    width, widest = 0, max(map(len, following))
    while width < widest:
        width = min(widest, max(1, width) * _GROWTH)
        yield splitting_cost(out, len(pads), width)
        rows: list[tuple[int, ...]] = []
        for pad, pieces in zip(pads, following, strict=True):
            rows += zip(*[*pieces, *[(out,) * len(pad.fixed)] * width][:width], strict=True)
        steps = Mealy([*rows, (out,) * width], [(False,) * width] * (out + 1))
        for part in steps.components():
            if len(part) > 1:
                component = split_blocks(steps, {state: pad_of[state] for state in part}, budget)
                spelled = [list(pieces.values()) for pieces in following]
                stall = Stall(steps, component.blocks, originals, [spelled[place] for place in pad_of])
                if not component.is_split and is_wanted(stall):
                    return stall
    return None


def _words_from(actions: Actions, states: list[int], modulus: int, most: int) -> BreadthFirst:
    """Where words lead from `states`, with their lengths modulo `modulus`."""
    gone = (actions.exit,) * len(states)

    def successors(node: tuple[Action, int]) -> list[tuple[Action, int]]:
        length = (node[1] + 1) % modulus
        return [(images, 0 if images == gone else length) for images in actions.following(node[0])]

    return BreadthFirst((tuple(states), 0), successors, lambda search, _: len(search.nodes) > most)

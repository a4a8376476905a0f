"""The inner loops on minimal automata. They run as plain Python until the work repays loading Numba.

A *node* is a state of a Mealy machine whose only cycles are self-loops: for each token, an output and the
next node. All machines share one store in which no two nodes behave alike, as with decision diagrams, so
equal numbers prove equivalence. A formula outputs its truth, and a sum what each position adds to it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crasp.compiling import run_compiled
from crasp.enumeration import operators as ops

Ints = NDArray[np.int64]

FALSE, TRUE = 0, 1
SELF = -1

# So many steps in Python take about as long as importing Numba.
_PLAIN_STEPS = 60_000
_steps_taken = 0


def run(loop: Callable[..., Any], steps: int, check: Callable[[], None], *arguments: Any) -> Any:
    """Calls a loop of this module that will take about `steps` steps, if `check` does not raise."""
    global _steps_taken
    check()
    _steps_taken += steps
    if _steps_taken < _PLAIN_STEPS:
        return loop(*(item.data if isinstance(item, np.ndarray) else item for item in arguments))
    return run_compiled(loop, *arguments, check=check)


def combine(
    op: int,
    lefts: Any,
    rights: Any,
    results: Any,
    used: int,
    slots: Any,
    memo: Any,
    stack: Any,
    width: int,
    nodes: Any,
) -> tuple[int, int]:
    """Builds the product machines. Returns how many fitted in `nodes`, and how many nodes are now used.

    `nodes` has `width` numbers a node. `slots` finds a node by its hash, and `memo` recalls recent products.
    A frame of `stack` is the pair of operands, the next place to fill, and the node under construction.
    """
    room, slot_mask, memo_mask = len(nodes) // width, len(slots) - 1, len(memo) // 2 - 1
    frame_width = width + 3
    for request in range(len(lefts)):
        p, q = lefts[request], rights[request]
        depth = 0
        while True:
            result = -1
            if op <= ops.EITHER:
                absorbing = FALSE if op == ops.BOTH else TRUE
                low, high = min(p, q), max(p, q)
                if low in (absorbing, high):
                    result = low
                elif low <= TRUE:
                    result = high
            elif op == ops.MINUS:
                result = FALSE if p == q else -1
            elif op == ops.EXACTLY:
                result = FALSE if q < 0 else -1
            elif op >= ops.AT_LEAST and q <= 0:
                result = TRUE if op in (ops.AT_LEAST, ops.PREVIOUSLY) else FALSE
            if result < 0:
                recall = 2 * ((p * 1540483477 + q * 668265263 + op * 374761393) >> 9 & memo_mask)
                if memo[recall] == (op + 1) << 58 | p << 29 | q:
                    result = memo[recall + 1]
                elif used + depth >= room:
                    return request, used
                else:
                    frame = depth * frame_width
                    stack[frame], stack[frame + 1], stack[frame + 2] = p, q, 0
                    depth += 1
            while depth > 0:
                frame = (depth - 1) * frame_width
                left, right, place, row = stack[frame], stack[frame + 1], stack[frame + 2], frame + 3
                if result >= 0:
                    stack[row + place - 1] = result
                    result = -1
                if place < width:
                    output, p, q = nodes[left * width + place], nodes[left * width + place + 1], right
                    p = left if p == SELF else p
                    if op <= ops.MINUS:
                        other, q = nodes[right * width + place], nodes[right * width + place + 1]
                        q = right if q == SELF else q
                        if op <= ops.EITHER:
                            output = output & other if op == ops.BOTH else output | other
                        else:
                            output = output + other if op == ops.PLUS else output - other
                    elif op == ops.NOT:
                        output = 1 - output
                    elif op == ops.TIMES:
                        output *= right
                    elif op == ops.IS_NEGATIVE:
                        output = 1 if output < 0 else 0
                    elif op == ops.HISTORICALLY:
                        q = output
                    else:
                        q = right - output
                        holds = q == 0 if op == ops.EXACTLY else q > 0 if op == ops.BELOW else q <= 0
                        output = 1 if holds and op != ops.PREVIOUSLY else 0
                    stack[row + place], stack[row + place + 1], stack[frame + 2] = output, SELF, place + 2
                    if p != left or q != right:
                        break
                    continue

                # Of its successors the row can equal only the newest, if that loops where the row enters it.
                result, digest = -1, 0
                for place in range(0, width, 2):
                    result = max(result, stack[row + place + 1])
                    digest = (digest + stack[row + place + 1] + 40503 * stack[row + place] + 7) & 0x7FFFFFFF
                    digest = digest * 1540483477 >> 20 & 0x7FFFFFFF
                place = 0
                while result >= 0 and place < width:
                    following = SELF if stack[row + place + 1] == result else stack[row + place + 1]
                    start = result * width + place
                    if nodes[start] != stack[row + place] or nodes[start + 1] != following:
                        result = -1
                    place += 2
                slot = digest & slot_mask
                while result < 0:
                    if slots[slot] < 0:
                        for place in range(width):
                            nodes[used * width + place] = stack[row + place]
                        slots[slot] = digest << 32 | used
                        result = used
                        used += 1
                    elif slots[slot] >> 32 == digest:
                        known = result = slots[slot] & 0xFFFFFFFF
                        for place in range(width):
                            if nodes[known * width + place] != stack[row + place]:
                                result = -1
                    slot = (slot + 1) & slot_mask
                recall = 2 * ((left * 1540483477 + right * 668265263 + op * 374761393) >> 9 & memo_mask)
                memo[recall], memo[recall + 1] = (op + 1) << 58 | left << 29 | right, result
                depth -= 1
            if depth == 0:
                break
        results[request] = result
    return len(lefts), used


def rehash(old_slots: Any, slots: Any) -> None:
    mask = len(slots) - 1
    for index in range(len(old_slots)):
        if old_slots[index] >= 0:
            slot = old_slots[index] >> 32 & mask
            while slots[slot] >= 0:
                slot = (slot + 1) & mask
            slots[slot] = old_slots[index]


def read(starts: Any, codes: Any, positions: Any, outputs: Any, width: int, nodes: Any) -> None:
    """Each start's output at every token of `codes`. A word begins wherever the position is 0."""
    length = len(codes)
    for row in range(len(starts)):
        node = starts[row]
        for column in range(length):
            if positions[column] == 0:
                node = starts[row]
            place = node * width + 2 * codes[column]
            outputs[row * length + column] = nodes[place]
            if nodes[place + 1] != SELF:
                node = nodes[place + 1]


def count_mistakes(starts: Any, runs: Any, mistakes: Any, most: int, width: int, nodes: Any) -> None:
    """Adds each start's mistakes, and stops once they pass `most`.

    A run is five numbers: whether it begins a word, its token, its length, and the mistakes of a false and of
    a true output at each of its positions.
    """
    for row in range(len(starts)):
        node = starts[row]
        for run in range(0, len(runs), 5):
            if runs[run]:
                node = starts[row]
            unread = runs[run + 2]
            while unread and mistakes[row] <= most:
                place = node * width + 2 * runs[run + 1]
                taken = unread if nodes[place + 1] == SELF else 1
                node = node if nodes[place + 1] == SELF else nodes[place + 1]
                mistakes[row] += taken * runs[run + 3 + nodes[place]]
                unread -= taken
            if mistakes[row] > most:
                break


def number_keys(keys: Any, numbers: Any, used: int, known: Any, slots: Any) -> int:
    """Finds each key's place in `known`, appending the new ones. Returns how many are now known."""
    mask = len(slots) - 1
    for index in range(len(keys)):
        key = keys[index]
        slot = ((key >> 31) * 668265263 + (key & 0x7FFFFFFF) * 1540483477) >> 9 & mask
        while slots[slot] >= 0 and known[slots[slot]] != key:
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], known[used] = used, key
            used += 1
        numbers[index] = slots[slot]
    return used


def measure_paths(shortest: Any, heights: Any, first: int, stop: int, width: int, nodes: Any) -> None:
    """The length to each node's first output other than 0 (or 0), and its height: the most moves it can make.

    Both arrays start at 0. A node leads only to earlier ones.
    """
    for node in range(first, stop):
        for place in range(node * width, (node + 1) * width, 2):
            following, length = nodes[place + 1], 1 if nodes[place] else 0
            if following != SELF:
                heights[node] = max(heights[node], heights[following] + 1)
                if not length and shortest[following]:
                    length = shortest[following] + 1
            if length and not 0 < shortest[node] < length:
                shortest[node] = length


def spell_shortest(node: int, codes: Any, shortest: Any, width: int, nodes: Any) -> int:
    """Fills `codes` with the first word of `shortest[node]` tokens on which the node's output is not 0.

    Returns that output.
    """
    output = 0
    for position in range(len(codes)):
        rest, place = len(codes) - position - 1, node * width
        while not (
            nodes[place + 1] != SELF and shortest[nodes[place + 1]] == rest if rest else nodes[place] != 0
        ):
            place += 2
        codes[position], output, node = place % width // 2, nodes[place], nodes[place + 1]
    return output

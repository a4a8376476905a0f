"""Proving opaque behaviours equal, for Numba. It is for the many easy cases, where `diff` would be too slow.

The two are run side by side on all words, with each counter cut off at ±limit: there it stands for any value
beyond, and may come back at any step. That leaves finitely many states, which cover every real one. Two sums
that move together would lose that at the cut, so each is kept as its *residue* against one sum, the *pivot*:
`scale·sum − slope·pivot`. Any slope is sound. What is not proved here goes to `diff`.
"""

from typing import Any

import numpy as np

from crasp.enumeration import operators as ops
from crasp.enumeration.kernel import SELF
from crasp.enumeration.opaque import FIELD, OPAQUE

_AUTOMATON, _FAR = -1, 1 << 60
# Two enumerated programs have no more parts. Past so many states, `diff` is the better way.
_MOST_GATES, _MOST_STATES = 128, 1 << 12
# In steps of the pivot. It must outreach a residue, and a residue the small constants that programs spend.
_PIVOT_LIMIT, _RESIDUE_LIMIT = 40, 16
# Slopes are read off the last two tokens of (a b)^n, by when most automata have settled.
_WARM_UP = 80


def prove_equal(values: Any, other: int, proved: Any, keys: Any, width: int, nodes: Any) -> None:
    """Sets `proved` for each value that is shown to equal `other` on every word."""
    names, kinds, lefts, rights, outputs, slopes, scales, limits, state = np.zeros((9, _MOST_GATES), np.int64)
    # A step that has several outcomes is run once for each. `picks` says which, and `options` how many.
    picks, options = np.zeros((2, 2 * _MOST_GATES), np.int64)
    added = np.zeros((2, _MOST_GATES), np.int64)
    states, slots = np.zeros((_MOST_STATES, _MOST_GATES), np.int32), np.zeros(4 * _MOST_STATES, np.int16)

    def place_of(name: int, count: int) -> int:
        place = 0
        while place < count and names[place] != name:
            place += 1
        return place

    def list_gates(value: int) -> int:
        """Each part after its operands, automata first. Returns how many, or 0 if one is not handled."""
        names[0], names[1], count, done = value, other, 2, 0
        while done < count:
            if names[done] >= OPAQUE:
                key = keys[names[done] - OPAQUE]
                if key >> 58 >= ops.AGO or count + 2 > _MOST_GATES:
                    return 0
                for side in range(2 if key >> 58 <= ops.MINUS else 1):
                    names[count] = key >> 29 * (1 - side) & FIELD
                    count += place_of(names[count], count) == count
            done += 1
        for gate in range(1, count):
            place = gate
            while place and names[place - 1] > names[place]:
                names[place - 1], names[place], place = names[place], names[place - 1], place - 1
        for gate in range(count):
            kinds[gate], slopes[gate], scales[gate], limits[gate] = _AUTOMATON, 0, 1, _FAR
            state[gate] = names[gate] if names[gate] < OPAQUE else 0
            if names[gate] >= OPAQUE:
                key = keys[names[gate] - OPAQUE]
                kinds[gate], lefts[gate] = key >> 58, place_of(key >> 29 & FIELD, count)
                is_binary = kinds[gate] <= ops.MINUS
                rights[gate] = place_of(key & FIELD, count) if is_binary else (key & FIELD) - OPAQUE
        return count

    def end_of(gate: int, factor: int, sign: int) -> int:
        """The least (-1) or greatest (1) value that `factor` times a counter stands for."""
        is_cut_off = sign * factor * state[gate] >= abs(factor) * limits[gate] > 0
        return sign * _FAR if is_cut_off else factor * state[gate]

    def compare(gate: int, pivot: int) -> int:
        step = scales[gate] * outputs[lefts[gate]] - slopes[gate] * outputs[lefts[pivot]]
        if abs(state[gate]) == limits[gate] and step * state[gate] < 0:
            options[2 * gate] = abs(step)
            step = picks[2 * gate] if step > 0 else -picks[2 * gate]
        state[gate] = max(-limits[gate], min(limits[gate], state[gate] + step))
        low = end_of(gate, 1, -1) + end_of(pivot, slopes[gate], -1) - scales[gate] * rights[gate]
        high = end_of(gate, 1, 1) + end_of(pivot, slopes[gate], 1) - scales[gate] * rights[gate]
        if kinds[gate] == ops.EXACTLY:
            is_open, holds = low <= 0 <= high and low < high, low == high == 0
        else:
            is_open, holds = low < 0 <= high, (low >= 0) == (kinds[gate] == ops.AT_LEAST)
        options[2 * gate + 1] = 1 if is_open else 0
        return picks[2 * gate + 1] if is_open else 1 if holds else 0

    def read(token: int, count: int, pivot: int) -> None:
        for gate in range(count):
            kind = kinds[gate]
            options[2 * gate] = options[2 * gate + 1] = 0
            if kind == _AUTOMATON:
                place = state[gate] * width + 2 * token
                output = nodes[place]
                if nodes[place + 1] != SELF:
                    state[gate] = nodes[place + 1]
            elif kind <= ops.MINUS:
                x, y = outputs[lefts[gate]], outputs[rights[gate]]
                output = (x & y, x | y, x + y, x - y)[kind]
            elif kind <= ops.TIMES:
                output = 1 - outputs[lefts[gate]] if kind == ops.NOT else outputs[lefts[gate]] * rights[gate]
            elif kind == ops.PREVIOUSLY:
                output, state[gate] = state[gate], state[gate] | outputs[lefts[gate]]
            elif kind == ops.HISTORICALLY:
                state[gate] |= 1 - outputs[lefts[gate]]
                output = 1 - state[gate]
            else:
                output = compare(gate, pivot)
            outputs[gate] = output

    def choose_slopes(count: int, pivot: int) -> None:
        for position in range(_WARM_UP):
            read(position % min(2, width // 2), count, pivot)
            for gate in range(count):
                added[position % 2, gate] = outputs[gate]
        swing = added[0, lefts[pivot]] - added[1, lefts[pivot]]
        for gate in range(count):
            state[gate] = names[gate] if names[gate] < OPAQUE else 0
            if ops.AT_LEAST <= kinds[gate] <= ops.EXACTLY:
                first, second = added[0, lefts[gate]], added[1, lefts[gate]]
                if gate != pivot and swing and first * second < 0:
                    slopes[gate], scales[gate] = (first - second) * (1 if swing > 0 else -1), abs(swing)
                reach = _PIVOT_LIMIT if gate == pivot else _RESIDUE_LIMIT * abs(slopes[gate])
                reach *= max(1, abs(swing) // 2)
                limits[gate] = min(1 << 20, scales[gate] * (abs(rights[gate]) + 1) + reach)

    def remember(count: int, found: int) -> int:
        """Adds the state if it is new. Returns how many states there now are."""
        digest = 0
        for gate in range(count):
            digest = (digest + state[gate]) * 1540483477 >> 7 & 0x7FFFFFFF
        slot = digest % len(slots)
        while slots[slot]:
            gate = 0
            while gate < count and states[slots[slot] - 1, gate] == state[gate]:
                gate += 1
            if gate == count:
                return found
            slot = (slot + 1) % len(slots)
        for gate in range(count):
            states[found, gate] = state[gate]
        slots[slot] = found + 1
        return found + 1

    def never_differ(first: int, second: int, count: int, pivot: int) -> bool:
        slots[:], picks[:] = 0, 0
        found, done, steps = remember(count, 0), 0, 0
        while done < found:
            for token in range(width // 2):
                last = 0
                while last >= 0:
                    for gate in range(count):
                        state[gate] = states[done, gate]
                    read(token, count, pivot)
                    steps += 1
                    is_too_long = found == _MOST_STATES or steps > 16 * _MOST_STATES
                    if outputs[first] != outputs[second] or is_too_long:
                        return False
                    found, last = remember(count, found), 2 * count - 1
                    while last >= 0 and picks[last] == options[last]:
                        picks[last], last = 0, last - 1
                    if last >= 0:
                        picks[last] += 1
            done += 1
        return True

    for row in range(len(values)):
        count, pivot = list_gates(values[row]), 0
        # The first comparison is the pivot, so that it is up to date when the others read it.
        while pivot < count and not ops.AT_LEAST <= kinds[pivot] <= ops.EXACTLY:
            pivot += 1
        if pivot < count:
            choose_slopes(count, pivot)
            proved[row] = never_differ(place_of(values[row], count), place_of(other, count), count, pivot)

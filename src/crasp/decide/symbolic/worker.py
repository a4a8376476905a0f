"""The process behind the engine `sets`. It reads a machine, and reports once for each further line of input.

A report is `none N` for no word up to length N, `word` and its token codes, `empty`, or `stop`.
"""

import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import count
from operator import or_

from oxidd.util import DDMemoryError

from crasp.decide.symbolic.layout import lay_out, row_of_tokens
from crasp.decide.symbolic.steps import Steps
from crasp.machine.gates import Machine


def reports(machine: Machine, one_way: dict[int, int], most_nodes: int) -> Iterator[str]:
    row = row_of_tokens(machine)
    with suppress(DDMemoryError):
        # A count of distinct tokens is at most their number, and longer words need more.
        for room in (len(row) + 8, 16 * (len(row) + 8)):
            steps = Steps(machine, lay_out(machine, one_way, row, room), most_nodes)
            if _accepts_nothing(steps, row):
                yield "empty"
            yield from _by_length(steps)


def _accepts_nothing(steps: Steps, row: list[int]) -> bool:
    """Sweeps the tokens to and fro. That takes far fewer and smaller sets than going by length."""
    reached = steps.start
    for sweep in count(1):
        known = reached
        for code in row[:: 1 if sweep % 2 else -1]:
            reached |= steps.after(reached, code)
        # Looking costs as much as a sweep, so it is done ever more seldom.
        is_due = reached == known or (sweep >= 4 and sweep.bit_count() == 1)
        if is_due and any((reached & (move.accepts | move.overflows)).satisfiable() for move in steps.moves):
            return False
        if reached == known:
            break
    return True


def _by_length(steps: Steps) -> Iterator[str]:
    """Breadth first, until a word is accepted or a register overflows."""
    layers, reached, codes = [steps.start], steps.start, range(len(steps.moves))
    while layers[-1].satisfiable():
        for code, move in enumerate(steps.moves):
            if (states := layers[-1] & move.accepts).satisfiable():
                word = [code]
                for layer in reversed(layers[:-1]):
                    chosen = states.pick_cube_dd()
                    sources = ((layer & steps.before(chosen, code), code) for code in codes)
                    states, earlier = next(source for source in sources if source[0].satisfiable())
                    word.append(earlier)
                yield f"word {' '.join(map(str, reversed(word)))}"
        yield f"none {len(layers)}"
        if any((layers[-1] & move.overflows).satisfiable() for move in steps.moves):
            return
        layers.append(reduce(or_, (steps.after(layers[-1], code) for code in codes)) & ~reached)
        reached |= layers[-1]


def main() -> None:
    # The input comes from the parent process, never from a user.
    machine, one_way, most_nodes, end = pickle.loads(bytes.fromhex(input()))
    found = reports(machine, one_way, most_nodes)
    for _ in sys.stdin:
        print(next(found, "stop"), end, flush=True)


if __name__ == "__main__":
    main()

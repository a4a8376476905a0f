"""`diff` on tasks: catalogue programs against other ways of writing them, and the cost of more outputs."""

import argparse
import time
from collections.abc import Iterator
from functools import reduce
from string import ascii_lowercase

from harness import print_table

import crasp
from crasp import ago, all_of, any_of, count, historically, implies, previously, token

SEPARATOR = token("sep")
INPUT, ANSWER = count(SEPARATOR) == 0, previously(SEPARATOR)


def answering(tokens, due, is_over):
    """The task over distinct tokens in which each token of the answer was `due` one position earlier."""
    distinct = all_of(count(INPUT & t) <= 1 for t in tokens)
    is_right = historically(implies(ANSWER, any_of(ago(due[t], 1) & t for t in tokens)))
    domain = (count(SEPARATOR) == 1) & (count(INPUT) >= 1) & distinct & is_right
    return crasp.TaskProgram({**due, "end": is_over}, domain=domain, alphabet=[*tokens, "sep"])


def sort_by_leftovers(tokens):
    left = [count(INPUT & t) > count(ANSWER & t) for t in tokens]
    due = {t: all_of([left[place], *(~x for x in left[:place])]) for place, t in enumerate(tokens)}
    return answering(tokens, due, ~any_of(left))


def sort_by_last_token(tokens):
    due, is_open = {}, SEPARATOR
    for t in tokens:
        is_given = previously(INPUT & t)
        due[t], is_open = ~INPUT & is_open & is_given, token(t) | (is_open & ~is_given)
    return answering(tokens, due, is_open)


def sort_by_rank(tokens):
    due, rank = {}, 0 - count(ANSWER)
    for t in tokens:
        due[t], rank = (count(INPUT & t) == 1) & (rank == 0), rank + count(INPUT & t)
    return answering(tokens, due, rank == 0)


def copy_by_what_is_owed(tokens):
    owed = count(INPUT) - count(ANSWER)
    due = {t: previously(INPUT & t) & (count(INPUT & previously(t)) + 1 == owed) for t in tokens}
    return answering(tokens, due, owed == 0)


def majority_by_max(tokens):
    others = {t: reduce(crasp.maximum, (count(u) for u in tokens if u != t)) for t in tokens}
    due = {t: SEPARATOR & (count(t) > others[t]) for t in tokens}
    domain = (count(SEPARATOR) == 1) & any_of(due[t] | (ago(due[t], 1) & t) for t in tokens)
    return crasp.TaskProgram({**due, "end": ~SEPARATOR}, domain=domain, alphabet=[*tokens, "sep"])


def timed(left, right, seconds):
    start = time.perf_counter()
    answer = crasp.diff(left, right, timeout=seconds)
    return answer.verdict, answer.method or "", time.perf_counter() - start


def other_ways(seconds: float) -> Iterator[list[object]]:
    for name, size, write in [
        ("sort", 50, sort_by_leftovers),
        ("sort", 50, sort_by_last_token),
        ("sort", 50, sort_by_rank),
        ("majority", 26, majority_by_max),
        ("unique_copy", 6, copy_by_what_is_owed),
        ("unique_copy", 50, copy_by_what_is_owed),
    ]:
        tokens = list(ascii_lowercase[:size] if name == "majority" else map(str, range(size)))
        task = f"task:{name}(tokens={size})"
        yield [
            f"`{task}`",
            write.__name__.replace("_", " "),
            *timed(crasp.load(task), write(tokens), seconds),
        ]


def more_outputs(seconds: float) -> Iterator[list[object]]:
    """Output j adds a test of its own to a shared formula, which each side writes in its own way."""
    shared = crasp.parse('#"a" >= 500').output, crasp.convert('#"a" >= 500', "tl").program.output
    for outputs in (1, 10, 100):
        sides = [{f"o{j}": formula & (count("b") == j) for j in range(outputs)} for formula in shared]
        yield [outputs, *timed(*map(crasp.TaskProgram, sides), seconds)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="the limit for one pair")
    limit = parser.parse_args().seconds
    print_table("Other ways", ["Task", "Against", "Verdict", "Method", "Seconds"], other_ways(limit))
    print_table("More outputs", ["Outputs", "Verdict", "Method", "Seconds"], more_outputs(limit))

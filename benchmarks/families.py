"""Scalable families of program pairs whose answers are known in closed form.

`python benchmarks/families.py 3 100` prints them at those sizes, in the format of pairs.jsonl.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

# The tokens, the two programs, and the length of a shortest word on which they differ, if there is one.
Pair = tuple[str, str, str, int | None]

# The `shortest_length` of a pair whose answer is not known.
NOT_KNOWN = -1


class Case(NamedTuple):
    name: str
    fragment: str
    shortest_length: int | None
    must_prove_shortest: bool
    left: str
    right: str


def relay(n: int) -> Pair:
    """Counting only after n tokens costs n more tokens."""
    return "ab", f'#(#true > {n} && "a") >= {n}', "false", 2 * n


def halves(n: int) -> Pair:
    """The a's up to the n-th b and those after it make up all a's."""
    split = f'#("a" && #"b" < {n}) + #("a" && #"b" >= {n}) >= {3 * n}'
    return "abc", split, f'#"a" >= {3 * n}', None


def stamps(n: int) -> Pair:
    """Stamps of n and n + 1 cannot pay n² − n − 1, the Frobenius number."""
    return "ab", f'{n} * #"a" + {n + 1} * #"b" == {n * n - n - 1}', "false", None


def capped(n: int) -> Pair:
    """A cap hides the a's past the n-th, so n + 1 of them and n − 1 b's tell the two apart."""
    return "ab", f'min(#"a", {n}) + #"b" >= {2 * n}', f'#"a" + #"b" >= {2 * n}', 2 * n


def farey(n: int) -> Pair:
    """The fraction with the least denominator strictly between 1/(n + 1) and 1/n is 2/(2n + 1)."""
    return "ab", f'{n + 1} * #"a" > #true', f'{n} * #"a" >= #true', 2 * n + 1


def chained_leads(n: int) -> Pair:
    leads = f'#"a" - #"b" >= {n} && #"b" - #"c" >= {n}'
    return "abc", leads, f'{leads} && #"a" - #"c" >= {2 * n}', None


def staircase(n: int) -> Pair:
    return "abc", f'#"a" - #"b" == {n} && #"b" - #"c" == {n} && #"c" >= {n}', "false", 6 * n


def round_trip(n: int) -> Pair:
    """Up to n, down to −n and back to 0."""
    return "ab", f'd = #"a" - #"b"\npreviously(previously(d == {n}) && d == -{n}) && d == 0', "false", 4 * n


def no_jumps(n: int) -> Pair:
    """A height that moves by 1 cannot pass n without meeting it."""
    height = 'd = #"a" - #"b"\n'
    return "abc", f"{height}historically(d < {n})", f"{height}historically(d != {n})", None


def overdraft(n: int) -> Pair:
    """After the first a, only an overdraft of n + 1 breaks the limit of n and not that of n + 1."""
    rule = 'historically(#"b" - #"a" <= {}) && #"a" == #"b" && #("a" && #true == 1) == 1'
    return "ab", rule.format(n), rule.format(n + 1), 2 * n + 4


def echo(n: int) -> Pair:
    n = min(n, 50_000)  # `ago` looks back 100,000 positions at most.
    return "ab", f'ago(ago("a", {n}), {n})', f'ago("a", {2 * n})', None


def clocks(n: int) -> Pair:
    """Coprime periods first end together at their product."""
    return "ab", f"period({n}, {n - 1}) && period({n + 1}, {n})", "false", n * (n + 1)


def spaced(n: int) -> Pair:
    """The n-th position that is a multiple of 3 is position 3(n − 1), counted from 0."""
    return "ab", f'#("a" && period(3, 0)) >= {n}', "false", 3 * n - 2


FAMILIES: dict[str, tuple[Callable[[int], Pair], ...]] = {
    "plus": (relay, halves, stamps, capped),
    "depth1": (farey, chained_leads, staircase),
    "full": (round_trip, no_jumps, overdraft),
    "extended": (echo, clocks, spaced),
}


def generated_cases(sizes: Iterable[int]) -> Iterator[Case]:
    """Every family at every size, which is 2 or more."""
    for size in sizes:
        for fragment, families in FAMILIES.items():
            for family in families:
                tokens, left, right, length = family(size)
                header = f"alphabet {' '.join(map(json.dumps, tokens))}"
                must_prove = length is not None and fragment in ("plus", "depth1")
                name = f"{family.__name__}_{size}"
                yield Case(name, fragment, length, must_prove, f"{header}\n{left}\n", f"{header}\n{right}\n")


if __name__ == "__main__":
    for case in generated_cases(map(int, sys.argv[1:])):
        print(json.dumps(case._asdict()))

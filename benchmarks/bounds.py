"""Training lengths: time and memory of `crasp bound`, length complexities, and teaching sets.

python benchmarks/bounds.py [--long]
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import CRASP, best_of, command_cost, print_table

import crasp
from crasp.bounds.upper import upper_end
from crasp.enumeration.classes import ProgramClass

Row = tuple[object, ...]
AB = ("a", "b")


def bracket(lower: int, upper: int | None) -> str:
    return (
        f"{lower:,}"
        if lower == upper
        else f"{lower:,} or more"
        if upper is None
        else f"{lower:,} to {upper:,}"
    )


def commands(long: bool) -> Iterator[Row]:
    plus = "example:only_a --fragment plus --size"
    lines = ["example:at_least_5", "example:dyck_4", "example:majority --depth 1", f"{plus} 10", f"{plus} 12"]
    lines += [f"{plus} 14", "example:majority --size 11", "--class --size 8", "--class --size 10"]
    lines += [
        f"{plus} 15",
        f"{plus} 16 --timeout 300",
        "example:majority --size 13",
        "--class --size 12",
    ] * long
    with tempfile.TemporaryDirectory() as folder:
        # An empty cache shows what the very first run pays for compiling.
        os.environ["NUMBA_CACHE_DIR"] = folder
        yield f"`bound {plus} 10`, first run ever", *command_cost(*CRASP, "bound", *f"{plus} 10".split())[:3]
        for line in lines:
            yield f"`bound {line}`", *command_cost(*CRASP, "bound", *line.split())[:3]
        for size in (10, 12):
            cost = command_cost(
                *CRASP, "bound", *f"{plus} {size} --teach".split(), Path(folder) / "words.csv"
            )
            yield f"`bound {plus} {size} --teach`", *cost[:3]
        del os.environ["NUMBA_CACHE_DIR"]


def targets(size: int) -> Iterator[Row]:
    for target in (
        'historically("a")',
        '#"a" >= 5',
        '#"a" >= 2 && #"b" >= 2',
        '"b" && previously("a")',
        "false",
    ):
        start = time.process_time()
        result = crasp.bound(target, fragment="plus", size=size, alphabet=AB)
        seconds = time.process_time() - start
        formula = upper_end(ProgramClass("plus", size), AB, crasp.parse(target))
        yield (
            f"`{target}`",
            bracket(result.lower, result.upper),
            formula,
            f"`{result.impostor.output}`",
            seconds,
        )


def against_naive() -> Iterator[Row]:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from naive_enumeration import first_difference, languages

    target = crasp.load("example:only_a")
    for size in (7, 8):
        start = time.process_time()
        table, smallest = languages(ProgramClass("plus", size), AB)
        rows = np.array([table.rows[number] for number in smallest])
        length = int(first_difference(rows != table.rows[table.number(target.output, AB)]).max())
        naive = time.process_time() - start
        assert crasp.bound(target, fragment="plus", size=size).upper == length
        ours = best_of(lambda size=size: crasp.bound(target, fragment="plus", size=size))
        yield size, len(smallest), length, naive, ours, naive / ours


def complexities(long: bool) -> Iterator[Row]:
    sizes = {"tl": range(4, 13 + 2 * long, 2), "plus": range(4, 11 + 2 * long), "full": [7]}
    for fragment, each in sizes.items():
        for size in each:
            result = crasp.class_bound(fragment=fragment, size=size, timeout=120)
            sides = (bracket(side.lower, side.upper) for side in (result.symmetric, result.one_sided))
            theorem = "none" if fragment == "full" else upper_end(ProgramClass(fragment, size), AB, None)
            yield fragment, size, *sides, theorem


def teaching() -> Iterator[Row]:
    for name, fragment in (
        ("only_a", "plus"),
        ("at_least_5", "plus"),
        ("a_then_b", "plus"),
        ("majority", "full"),
    ):
        for size in (8, 10):
            result = crasp.bound(f"example:{name}", fragment=fragment, size=size, teach=True, timeout=120)
            words = result.teaching_set
            everything = f"2^{result.lower + 1} − 2"
            yield (
                name,
                fragment,
                size,
                result.lower,
                len(words),
                sum(len(word) for word, _ in words),
                everything,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="add the larger sizes, which take some minutes")
    long = parser.parse_args().long
    print_table("Commands", ["command", "s", "CPU s", "MB"], commands(long))
    size = 14 if long else 12
    header = ["target", "training length", "formula", "impostor", "CPU s"]
    print_table(f"Exact training lengths in `plus` of size {size}", header, targets(size))
    header = ["size", "languages", "training length", "naive, s", "crasp, s", "times faster"]
    print_table("Against a naive enumeration", header, against_naive())
    print_table(
        "Length complexities", ["fragment", "size", "symmetric", "one-sided", "theorem"], complexities(long)
    )
    header = ["target", "fragment", "size", "training length", "teaching words", "their tokens", "all words"]
    print_table("Teaching sets", header, teaching())


if __name__ == "__main__":
    main()

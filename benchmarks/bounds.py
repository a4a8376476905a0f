"""Training lengths: time and memory of `crasp bound`, length complexities, and teaching sets.

python benchmarks/bounds.py [--long] [--only TABLE] [--timeout SECONDS]
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from harness import CRASP, best_of, command_cost, print_table

import crasp
from crasp.bounds.upper import upper_end
from crasp.enumeration.classes import ProgramClass

Row = tuple[object, ...]
AB = ("a", "b")
LANGUAGES = [*(f"tomita_{number}" for number in range(1, 8)), *(f"dyck_{depth}" for depth in (2, 3, 4, 12))]
LANGUAGES += ["aa_star", "aaaa_star", "abab_star", "abcde", "ab_d_bc", "zero_then_twos", "flip_flop"]
LANGUAGES += ["blocks(k=3)", "blocks(k=4)", "dyck", "shuffled_dyck", "anbncn"]
MOST_LEARNED_WORDS = 100_000


def bracket(lower: int, upper: int | None) -> str:
    return (
        f"{lower:,}"
        if lower == upper
        else f"{lower:,} or more"
        if upper is None
        else f"{lower:,} to {upper:,}"
    )


def commands(long: bool) -> Iterator[Row]:
    plus = "example:only_a --size"
    lines = [f"{plus} 14", f"{plus} 14 --alphabet a,b,c", "example:dyck"]
    lines += ["example:majority --size 17", f"{plus} 18"] * long
    with tempfile.TemporaryDirectory() as folder:
        # An empty cache shows what the very first run pays for compiling.
        os.environ["NUMBA_CACHE_DIR"] = folder
        first = "example:majority --size 13"
        lines = [first, *lines, f"{plus} 14 --teach {Path(folder) / 'words.csv'}"]
        for place, line in enumerate(lines):
            output = Path(folder) / "answer.json"
            cost = command_cost(
                "sh", "-c", f'exec "$@" > {output}', "sh", *CRASP, "bound", *line.split(), "--json"
            )[:3]
            answer, shown = json.loads(output.read_text()), f"`bound {line.partition(folder)[0].strip()}`"
            yield shown + ", first run ever" * (not place), bracket(answer["lower"], answer["upper"]), *cost
        del os.environ["NUMBA_CACHE_DIR"]


def catalogue(timeout: float) -> Iterator[Row]:
    for name in LANGUAGES:
        try:
            result = crasp.bound(f"task:{name}", timeout=timeout)
        except crasp.UnsupportedError:
            yield f"`{name}`", "no program", "", "", ""
            continue
        row, fragment, tokens = result.by_size[0], result.program_class.fragment, result.alphabet
        beaten = "too many words"
        if len(tokens) ** row.lower <= MOST_LEARNED_WORDS:
            words = [list(word) for n in range(row.lower) for word in product(tokens, repeat=n + 1)]
            data = zip(words, crasp.run(f"task:{name}", words), strict=True)
            found = crasp.learn(data, fragment=fragment, size=row.size, alphabet=tokens, timeout=timeout / 3)
            beaten = "nothing"
            if found.verdict == "fits":
                witness = crasp.diff(found.program, f"task:{name}").witness
                beaten = "the target" if witness is None else f"an impostor, wrong at {witness.length}"
        size = f"{row.size}, proved" if result.least_size_proved else row.size
        yield f"`{name}`", fragment, size, bracket(row.lower, row.upper), beaten


def targets(size: int) -> Iterator[Row]:
    for target in (
        'historically("a")',
        '#"a" >= 5',
        '#"a" >= 2 && #"b" >= 2',
        '"b" && previously("a")',
        "false",
    ):
        result = crasp.bound(target, fragment="plus", size=size, alphabet=AB)
        formula = upper_end(ProgramClass("plus", size), AB, crasp.parse(target))
        yield (
            f"`{target}`",
            bracket(result.lower, result.upper),
            formula,
            f"`{result.impostor.output}`",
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
    parser.add_argument("--only", metavar="TABLE", help="print only the tables whose title starts with this")
    parser.add_argument(
        "--timeout", type=float, default=60, help="seconds for each language of the catalogue"
    )
    options = parser.parse_args()
    long, size = options.long, 14 if options.long else 12
    for title, header, rows in (
        ("Commands", "command|training length|s|CPU s|MB", commands(long)),
        (
            "The catalogue",
            "task|fragment|least size|training length|`learn` returns",
            catalogue(options.timeout),
        ),
        (
            f"Exact training lengths in `plus` of size {size}",
            "target|training length|formula|an impostor",
            targets(size),
        ),
        (
            "Against a naive enumeration",
            "size|languages|training length|naive, s|crasp, s|times faster",
            against_naive(),
        ),
        ("Length complexities", "fragment|size|symmetric|one-sided|theorem", complexities(long)),
        (
            "Teaching sets",
            "target|fragment|size|training length|teaching words|their tokens|all words",
            teaching(),
        ),
    ):
        if title.startswith(options.only or ""):
            print_table(title, header.split("|"), rows)


if __name__ == "__main__":
    main()

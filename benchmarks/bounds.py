"""Training lengths: time and memory of `crasp bound`, length complexities, and teaching sets.

python benchmarks/bounds.py [--long] [--only TABLE] [--timeout SECONDS] [--tasks NAME...]
"""

import argparse
import json
import shlex
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from functools import partial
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
SIZE_14 = ['historically("a")', "false", '#"a" >= 5', '"b" && previously("a")', '#"a" >= 2 && #"b" >= 2']
SIZE_14 += ['#("a" && #"b" == 2) > 2']
LARGE = [
    "example:dyck",
    "example:only_a --size 14 --alphabet a,b,c",
    "re:a+b+c* --size 14 --alphabet a,b,c",
    "example:only_a --size 18",
    "'#\"b\" == 6' --size 18 --alphabet a,b",
    "re:b+a+b+ --size 18 --alphabet a,b",
    "example:majority --size 17",
    "re:(ab)+ --size 17 --alphabet a,b",
]
TAUGHT = [f"{line} --teach words.csv" for line in (*LARGE[:2], "example:only_a --size 16", *LARGE[5:7])]


def bracket(lower: int, upper: int | None) -> str:
    return (
        f"{lower:,}"
        if lower == upper
        else f"{lower:,} or more"
        if upper is None
        else f"{lower:,} to {upper:,}"
    )


def command(*arguments: str) -> tuple[dict, Row]:
    """The answer of `crasp bound`, and its seconds, CPU seconds and megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "answer.json"
        line = f'cd {folder} && exec "$@" > {output}'
        cost = command_cost("sh", "-c", line, "sh", *CRASP, "bound", *arguments, "--json")[:3]
        return json.loads(output.read_text()), cost


def size_14() -> Iterator[Row]:
    for target in SIZE_14:
        call = partial(crasp.bound, target, size=14, alphabet=AB)
        result, warm = call(), min(timeit.repeat(call, number=1, repeat=2))
        whole = min(command(target, "--size", "14", "--alphabet", "a,b")[1][0] for _ in range(2))
        formula = upper_end(ProgramClass("plus", 14), AB, crasp.parse(target))
        yield f"`{target}`", bracket(result.lower, result.upper), formula, warm, whole


def commands(lines: list[str]) -> Iterator[Row]:
    for line in lines:
        answer, cost = command(*shlex.split(line))
        length = bracket(answer["lower"], answer["upper"])
        yield f"`bound {line}`", length, answer["teaching_words"] or "", *cost


def catalogue(names: list[str], timeout: float) -> Iterator[Row]:
    for name in names:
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
            found = crasp.learn(data, fragment=fragment, size=row.size, alphabet=tokens, timeout=timeout / 6)
            beaten = "nothing"
            if found.verdict == "fits":
                witness = crasp.diff(found.program, f"task:{name}").witness
                beaten = "the target" if witness is None else f"an impostor, wrong at {witness.length}"
        size = f"{row.size}, proved" if result.least_size_proved else row.size
        yield f"`{name}`", fragment, size, bracket(row.lower, row.upper), beaten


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
    parser.add_argument("--tasks", nargs="+", default=LANGUAGES, help="the languages of the catalogue")
    options = parser.parse_args()
    long, costs = options.long, "command|training length|teaching words|s|CPU s|MB"
    for title, header, rows in (
        ("Size 14", "target|training length|formula|call, s|command, s", size_14()),
        ("Larger classes", costs, commands(LARGE if long else LARGE[:2])),
        ("With a teaching set", costs, commands(TAUGHT if long else TAUGHT[:1])),
        (
            "The catalogue",
            "task|fragment|least size|training length|`learn` returns",
            catalogue(options.tasks, options.timeout),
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

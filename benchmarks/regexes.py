"""Definability and minimal DFAs, beside automata-lib.

python benchmarks/regexes.py [--regexes FILE.csv] [--long]
python benchmarks/regexes.py --positions [--regexes FILE.csv] [--automata N] [--seed S]
"""

import argparse
import csv
import random
import statistics
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

from automata.fa.dfa import DFA
from automata.fa.nfa import NFA
from harness import best_of, print_table

import crasp


def random_regex(rng):
    def word():
        return "".join(rng.choices("abc", k=rng.randint(1, 3)))

    def factor():
        return (
            "(" + "|".join(word() for _ in range(rng.randint(1, 2))) + ")" + rng.choice(["*", "*", "+", ""])
        )

    return "|".join("".join(factor() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 3)))


def dyck(depth):
    return "(a" * depth + "b)*" * depth


def shuffle(depth):
    """Two Dyck words of bounded depth, interleaved."""
    levels = f'0 <= #"a" - #"b" <= {depth} && 0 <= #"c" - #"d" <= {depth}'
    return f'alphabet "a" "b" "c" "d"; historically({levels}) && #"a" == #"b" && #"c" == #"d"'


def library_dfa(pattern, alphabet):
    return DFA.from_nfa(NFA.from_regex(pattern, input_symbols=set(alphabet)), minify=True)


def define_all(rows, **options):
    return [crasp.define(f"re:{row['regex']}", alphabet=row["alphabet"], **options) for row in rows]


def many_regexes(rows):
    library = best_of(lambda: [library_dfa(row["regex"], row["alphabet"]) for row in rows])
    for convention in ("last_token", "end_marker"):
        run = partial(define_all, rows, end_marker=convention == "end_marker")
        classifying = best_of(partial(run, classify=True))
        start = time.process_time()
        answers = run()
        seconds = time.process_time() - start
        sizes = [answer.program.measures.size for answer in answers if answer.program]
        definable = sum(answer.fragment != "none" for answer in answers)
        right = sum(answer.fragment == row.get(convention) for answer, row in zip(answers, rows, strict=True))
        yield (
            convention,
            right if convention in rows[0] else "-",
            library,
            classifying,
            library / classifying,
            f"{len(sizes)} of {definable}",
            round(statistics.median(sizes)),
            seconds,
        )


def single_languages(is_long):
    rng = random.Random(0)

    def words(count):
        return "|".join("".join(rng.choices("abcdefgh", k=rng.randint(3, 9))) for _ in range(count))

    cases = [
        ("`a*b*`", "a*b*", "ab"),
        ("`(ab)*`", "(ab)*", "ab"),
        ("D_256", dyck(256), "ab"),
        ("`(a{300}b{300})*`", "(a{300}b{300})*", "ab"),
        ("`(a|b)*a(a|b){12}`", "(a|b)*a(a|b){12}", "ab"),
        ("60 blocks, `a+b+a+…`", "a+b+" * 30, "ab"),
        ("20 random words", words(20), "abcdefgh"),
    ]
    if is_long:
        cases += [("600 blocks", "a+b+" * 300, "ab"), ("100 random words", words(100), "abcdefgh")]
    for name, pattern, alphabet in cases:
        library = 1000 * best_of(partial(library_dfa, pattern, alphabet), 1)
        yield name, library, *defined(f"re:{pattern}", alphabet)
    yield "shuffle of two D_16, from a program", "-", *defined(shuffle(16), "abcd")


def defined(source, alphabet, **options):
    classifying = best_of(partial(crasp.define, source, alphabet=alphabet, classify=True, **options))
    start = time.process_time()
    answer = crasp.define(source, alphabet=alphabet, **options)
    seconds = time.process_time() - start
    measures = answer.program and answer.program.measures
    program = f"{measures.size}, {measures.depth}" if measures else "-"
    return 1000 * classifying, 1000 * seconds, answer.states, answer.fragment, program


def regexes_with_positions(rows):
    start = time.process_time()
    answers = define_all(rows, positions=True)
    seconds = time.process_time() - start
    pairs = [(row.get("with_positions"), answer.fragment) for row, answer in zip(rows, answers, strict=True)]
    sizes = [answer.program.measures.size for answer in answers if answer.program]
    yield (
        f"{sum(label == found for label, found in pairs)} of {sum(bool(label) for label, _ in pairs)}",
        *(sum(found == fragment for _, found in pairs) for fragment in ("extended", "none", "unknown")),
        len(sizes),
        round(statistics.median(sizes)),
        seconds,
    )


def automata_with_positions(count, seed):
    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    from automata_support import as_language, has_both_answers, random_automaton

    rng = random.Random(seed)
    tables = [random_automaton(rng) for _ in range(count)]
    start = time.process_time()
    answers = [crasp.define(as_language(table), positions=True) for table in tables]
    seconds = time.process_time() - start
    found = Counter(answer.fragment for answer in answers)
    yield (
        *(found[fragment] for fragment in ("plus", "full", "extended", "none", "unknown")),
        sum(answer.is_unfinished for answer in answers) - found["unknown"],
        sum(has_both_answers(table, 30_000) for table in tables),
        seconds,
    )


def with_positions(rows, options):
    header = ["labels matched", "extended", "none", "unknown", "programs proved", "median size", "s"]
    print_table(f"{len(rows):,} regexes with positions", header, regexes_with_positions(rows))
    patterns = ["(a|b)*a(a|b){12}", "(a{360})*", ".*needle", "¬(.*a{100}.*)"]
    timed = [(f"`{pattern}`", *defined(f"re:{pattern}", None, positions=True)) for pattern in patterns]
    header = ["language", "classify, ms", "with evidence, ms", "states", "fragment", "size, depth"]
    print_table("Single languages with positions", header, timed)
    header = ["plus", "full", "extended", "none", "unknown", "without evidence", "both answers", "s"]
    print_table(
        f"{options.automata:,} random automata",
        header,
        automata_with_positions(options.automata, options.seed),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--regexes", type=Path, help="a CSV: regex, alphabet, and perhaps last_token, end_marker"
    )
    parser.add_argument("--long", action="store_true", help="add the languages with the largest programs")
    parser.add_argument("--positions", action="store_true", help="measure define --positions")
    parser.add_argument("--automata", type=int, default=500, help="random automata, with --positions")
    parser.add_argument("--seed", type=int, default=0, help="for those automata")
    options = parser.parse_args()
    rng = random.Random(0)
    rows = [{"regex": random_regex(rng), "alphabet": "abc"} for _ in range(500)]
    if options.regexes:
        rows = list(csv.DictReader(options.regexes.read_text().splitlines()))
    if options.positions:
        with_positions(rows, options)
        return
    header = ["labels matched", "automata-lib, s", "classify, s", "times faster", "programs proved"]
    print_table(
        f"{len(rows):,} regexes",
        ["convention", *header, "median size", "with evidence, s"],
        many_regexes(rows),
    )
    header = ["automata-lib, ms", "classify, ms", "with evidence, ms", "states", "fragment", "size, depth"]
    print_table("Single languages", ["language", *header], single_languages(options.long))


if __name__ == "__main__":
    main()

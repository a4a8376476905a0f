"""Runs random pairs through the portfolio and through engines alone, and checks every answer."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from crasp.decide.engines import sets
from crasp.decide.portfolio import METHODS

from crosscheck import InProcess, crosscheck, nested_pair, random_pair, wide_pair

sets.Process = InProcess

# Seven, so that each maker of pairs gets odd and even seeds.
MAKERS = [*[random_pair] * 4, *[wide_pair] * 2, nested_pair]
# Whether there is a word, and whether the answer is proved.
OUTCOMES = [(False, True), (True, True), (True, False), (False, False)]


def check(options, seed):
    limits = {"timeout": options.timeout, "alone_timeout": options.alone_timeout, "most_words": options.words}
    findings = crosscheck(*MAKERS[seed % len(MAKERS)](seed), alone=options.alone, **limits)
    return [(finding.word is not None, finding.proved) for finding in findings]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=100_000)
    parser.add_argument("--timeout", type=float, default=2, help="seconds for the portfolio")
    parser.add_argument(
        "--alone", nargs="*", choices=METHODS, default=METHODS, help="the engines to run alone"
    )
    parser.add_argument("--alone-timeout", type=float, default=0.1, help="seconds for each of them")
    parser.add_argument("--words", type=int, default=100, help="the most words for brute force")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    outcomes = {name: Counter() for name in ["portfolio", *options.alone]}
    seeds = range(options.first_seed, options.first_seed + options.pairs)
    with ProcessPoolExecutor(options.jobs) as pool:
        for row in pool.map(partial(check, options), seeds, chunksize=50):
            for counts, outcome in zip(outcomes.values(), row, strict=True):
                counts[outcome] += 1
    print(f"{options.pairs:,} pairs, no wrong verdict and no false `shortest`.\n")
    print("| Engine | Equivalent | Shortest word | Some word | Unknown |\n|---|---|---|---|---|")
    for name, counts in outcomes.items():
        print(f"| {name} | {' | '.join(f'{counts[outcome]:,}' for outcome in OUTCOMES)} |")


if __name__ == "__main__":
    main()

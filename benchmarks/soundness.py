"""Runs random pairs through the portfolio and through each engine alone, and checks every answer."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from crasp.decide.engines import sets
from crasp.decide.portfolio import METHODS

from crosscheck import InProcess, crosscheck, random_pair, wide_pair

sets.Process = InProcess


def check(options, seed):
    pair = random_pair(seed) if seed % 3 else wide_pair(seed)
    return crosscheck(*pair, timeout=options.timeout, alone_timeout=options.alone_timeout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=100_000)
    parser.add_argument("--timeout", type=float, default=2, help="seconds for the portfolio")
    parser.add_argument("--alone-timeout", type=float, default=0.1, help="seconds for each engine alone")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    names = ["portfolio", *METHODS]
    outcomes = {name: Counter() for name in names}
    seeds = range(options.first_seed, options.first_seed + options.pairs)
    with ProcessPoolExecutor(options.jobs) as pool:
        for findings in pool.map(partial(check, options), seeds, chunksize=50):
            for name, finding in zip(names, findings, strict=True):
                outcomes[name][finding.word is not None, finding.proved] += 1
    print(f"{options.pairs:,} pairs, no wrong verdict and no false `shortest`.\n")
    print("| Engine | Equivalent | Shortest word | Some word | Unknown |\n|---|---|---|---|---|")
    for name, counts in outcomes.items():
        cells = [counts[outcome] for outcome in [(False, True), (True, True), (True, False), (False, False)]]
        print(f"| {name} | {' | '.join(f'{cell:,}' for cell in cells)} |")


if __name__ == "__main__":
    main()

"""Learning from queries and from data: standard languages, random targets, and the command's cost.

python benchmarks/learner.py [--long]
"""

import argparse
import random
import statistics
import sys
import time
from pathlib import Path

from harness import print_table

import crasp

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from learning_targets import TASKS, hard_random_target, labelled_words

FRAGMENTS = ("tl", "plus", "full", "extended")
RANDOM_TIMEOUT = 10


def timed(**options):
    start = time.process_time()
    return crasp.learn(**options), time.process_time() - start


def is_exact(learned, source):
    return (
        learned.verdict == "fits" and crasp.diff(learned.program, source, timeout=5).verdict == "equivalent"
    )


def from_queries(seeds):
    for name, source in TASKS.items():
        runs = [timed(target=source, seed=seed) for seed in range(seeds)]
        (learned, seconds), proved = runs[0], sum(run.verdict == "equivalent" for run, _ in runs)
        size = f"{learned.size}{' (minimal)' * learned.minimal}"
        yield name, f"{proved} of {seeds}", size, seconds, max(seconds for _, seconds in runs)


def from_data(seeds):
    for name in ("majority", "Dyck-1", "D_2", "D_4"):
        for wrong in (0, 20):
            runs = []
            for seed in range(seeds):
                rows = labelled_words(TASKS[name], seed=seed)
                for row in random.Random(seed).sample(range(len(rows)), wrong):
                    rows[row] = rows[row][0], not rows[row][1]
                runs.append(timed(data=rows, errors=wrong))
            exact, times = (
                sum(is_exact(run, TASKS[name]) for run, _ in runs),
                [seconds for _, seconds in runs],
            )
            yield name, wrong, f"{exact} of {seeds}", statistics.median(times), max(times)


def on_random_targets(count):
    targets = [hard_random_target(1000 + seed, FRAGMENTS[seed % 4]) for seed in range(count)]
    for mode in ("target", "data", "minimize"):
        right, times, ratios = 0, [], []
        for target in targets:
            given = labelled_words(target) if mode == "data" else target
            learned, seconds = timed(**{mode: given}, timeout=RANDOM_TIMEOUT)
            times.append(seconds)
            if is_exact(learned, target) if mode == "data" else learned.verdict == "equivalent":
                right += 1
                ratios.append(learned.size / target.measures.size)
        no_larger, quick = sum(ratio <= 1 for ratio in ratios), sum(seconds <= 2 for seconds in times)
        yield mode, right, no_larger, statistics.median(ratios), statistics.median(times), quick


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="3 seeds, and 60 random targets")
    seeds, targets = (3, 60) if parser.parse_args().long else (1, 8)
    header = "language", "proved equivalent", "size", "CPU seconds", "slowest seed"
    print_table("From queries", header, from_queries(seeds))
    header = "language", "wrong labels", "learned exactly", "median CPU seconds", "slowest"
    print_table("From 1,000 words", header, from_data(seeds))
    header = "from", "equivalent", "and no larger", "median size ratio", "median CPU seconds", "within 2 s"
    print_table(f"{targets} random targets", header, on_random_targets(targets))


if __name__ == "__main__":
    main()

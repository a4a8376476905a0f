"""Evaluation against hand-written NumPy, files, compressed words and start-up.

python benchmarks/evaluation.py [--long]
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import CRASP, best_of, command_cost, print_table

import crasp


def count(holds):
    """Running counts along each word, in the narrowest type that is safe."""
    return np.cumsum(holds, axis=-1, dtype=np.int16 if holds.shape[-1] < 10_000 else np.int32)


def ever(holds):
    return count(holds) > 0


def earlier(holds):
    return count(holds) > holds


def depth(x):
    return count(1 - 2 * x.view(np.int8))


def anbncn(x):
    a, b, c = count(x == 0), count(x == 1), count(x == 2)
    return ~ever((x == 0) & (b + c > 0) | (x == 1) & (c > 0)) & (a == b) & (b == c)


def contains_ab(x):
    ends = x == 1
    ends[..., 0] = False
    ends[..., 1:] &= x[..., :-1] == 0
    return ever(ends)


def dyck(x):
    d = depth(x)
    return ~ever(d < 0) & (d == 0)


def dyck_4(x):
    d = depth(x)
    return ~ever((d < 0) | (d > 4)) & (d == 0)


def even_length(x):
    verdicts = ~ever(x != 0)
    verdicts[..., ::2] = False
    return verdicts


def quota(x):
    return ~ever(~ever(x == 0)) & (count((x == 1) + 3 * (x == 2).view(np.int8)) <= 20)


def three_blocks(x):
    a, b = x == 0, x == 1
    second = b & ever(a)
    third = a & ever(second)
    return third & ~ever(b & ~second | b & ever(third))


# The verdict at every position of each example, as one would write it by hand.
BY_HAND = {
    "a_then_b": lambda x: ~ever((x == 0) & ever(x == 1)),
    "anbncn": anbncn,
    "at_least_5": lambda x: count(x == 0) >= 5,
    "contains_ab": contains_ab,
    "dyck": dyck,
    "dyck_4": dyck_4,
    "even_length": even_length,
    "exactly_3": lambda x: count(x == 0) == 3,
    "majority": lambda x: depth(x) > 0,
    "only_a": lambda x: ~ever(x != 0),
    "quota": quota,
    "subsequence_abc": lambda x: ever((x == 2) & ever((x == 1) & ever(x == 0))),
    "three_blocks": three_blocks,
    "two_of_each": lambda x: (count(x == 0) >= 2) & (count(x == 1) >= 2),
}


def against_numpy(shape, names, repeats):
    for name in names:
        program, by_hand = crasp.load(f"example:{name}"), BY_HAND[name]
        codes = np.random.default_rng(0).integers(len(program.alphabet), size=shape, dtype=np.uint8)
        # An alphabet of its own keeps this call from finding the program already compiled.
        ours = partial(crasp.run, program, codes, alphabet=[*program.alphabet, str(shape)])
        times = [
            best_of(partial(by_hand, codes), repeats),
            best_of(partial(ours, positions=True), 1),
            best_of(partial(ours, positions=True)),
            best_of(ours),
        ]
        assert np.array_equal(ours(positions=True), by_hand(codes))
        yield name, *(codes.size / 1e6 / time for time in times), times[0] / times[2]


def files(folder):
    rng = np.random.default_rng(0)

    def line(tokens, separator, length):
        return separator.join(rng.choice(tokens, length))

    kinds = {
        "lines of 10 letters": ("dyck_4", "".join(line([*"ab"], "", 10) + "\n" for _ in range(1000))),
        "lines of 500 letters": ("dyck_4", "".join(line([*"ab"], "", 500) + "\n" for _ in range(20))),
        "lines of 100 letters with spaces": ("dyck_4", line([*"ab"], " ", 100) + "\n"),
        "lines of 100 names": ("quota", line(["login", "read", "write"], " ", 100) + "\n"),
        "one line of letters": ("dyck_4", line([*"ab"], "", 10_000)),
        "one line of names": ("quota", line(["login", "read", "write"], " ", 2000) + " "),
    }
    for kind, (name, text) in kinds.items():
        costs = []
        for size in (10**7, 10**8):
            path = folder / "words.txt"
            path.write_text(text * (size // len(text)))
            cost = command_cost(*CRASP, "run", f"example:{name}", "--file", path)
            assert cost.status == 0
            costs += [cost.cpu_seconds, cost.megabytes]
        yield kind, *costs


def commands(folder):
    for lines in (1000, 10_000):
        text = "".join(f'x{n + 1} = #x{n} >= 1 && #"b" <= {n}\n' for n in range(lines))
        (folder / f"{lines}.cr").write_text(f'x0 = "a"\n{text}')
    numpy = command_cost(sys.executable, "-c", "import numpy", repeats=7)
    yield '`python -c "import numpy"`', numpy.cpu_seconds, 1.0, numpy.megabytes
    for label, arguments, repeats in [
        ("`crasp --help`", ["--help"], 7),
        ("`run`, a short word", ["run", "example:dyck_4", "aabb"], 7),
        ("`run`, 10^18 tokens", ["run", "example:anbncn", f"a^{10**18} b^{10**18} c^{10**18}"], 3),
        ("`run`, a program of 1,000 lines", ["run", folder / "1000.cr", "aabb"], 1),
        ("`run`, a program of 10,000 lines", ["run", folder / "10000.cr", "aabb"], 1),
        ("`run --trace`, 1,000 tokens", ["run", "example:three_blocks", "ab" * 500, "--trace"], 1),
        ("`run --trace`, 10,000 tokens", ["run", "example:three_blocks", "ab" * 5000, "--trace"], 1),
    ]:
        cost = command_cost(*CRASP, *arguments, repeats=repeats)
        assert cost.status == 0, label
        yield label, cost.cpu_seconds, cost.cpu_seconds / numpy.cpu_seconds, cost.megabytes


def calls():
    dyck_4 = crasp.load("example:dyck_4")
    strings = ["".join(word) for word in np.random.default_rng(0).choice([*"ab"], (20_000, 100))]
    delayed = crasp.parse(f'#(ago("a", 100000) && period({10**9}, 0)) >= 1000')
    for label, program, words in [
        ("one short word", dyck_4, "aabb"),
        ("20,000 strings of 100 letters", dyck_4, strings),
        ("`(a b)^1000000`", dyck_4, "(a b)^1000000"),
        ("`(a b)^1000000000000000000`", dyck_4, f"(a b)^{10**18}"),
        ("the same, with `ago` 10^5 and `period` 10^9", delayed, f"(a b)^{10**18}"),
    ]:
        yield label, 1000 * best_of(partial(crasp.run, program, words), 5)


def outputs():
    """Tasks whose k outputs read one chain of 40 comparisons, against running each output as a program."""
    shared = crasp.token("a")
    for link in range(40):
        shared = 2 * crasp.count(shared & "a") - crasp.count("b") >= link % 3
    codes = np.random.default_rng(0).integers(2, size=(2000, 500), dtype=np.uint8)
    strings = ["".join(word) for word in np.array([*"ab"])[codes]]
    for k in (1, 10, 100):
        named = {f"o{n}": shared & crasp.period(k + 1, n) for n in range(k)}
        task = crasp.TaskProgram(named, domain=crasp.count("b") > 0, alphabet="ab")
        alone = 0
        for name in named:
            crasp.run(task.pick(name), codes)
            alone += best_of(partial(crasp.run, task.pick(name), codes))
        runs = [(strings, False), (codes, False), (codes, True)]
        times = [best_of(partial(crasp.run, task, words, positions=every)) for words, every in runs]
        yield k, *(1000 * time for time in (*times, alone))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="run every example on the word of 10^8 tokens")
    long = parser.parse_args().long
    header = ["Example", "NumPy", "crasp, first call", "crasp", "crasp, last position only", "crasp / NumPy"]
    for title, shape, names, repeats in [
        ("20,000 words of 500 tokens", (20_000, 500), BY_HAND, 3),
        ("500,000 words of 20 tokens", (500_000, 20), BY_HAND if long else ["dyck_4", "majority"], 3),
        ("One word of 10^8 tokens", (10**8,), BY_HAND if long else ["anbncn", "dyck_4", "majority"], 1),
    ]:
        print_table(f"{title} (million tokens a second)", header, against_numpy(shape, names, repeats))
    with tempfile.TemporaryDirectory() as folder:
        header = ["File", "10 MB: seconds", "peak MB", "100 MB: seconds", "peak MB"]
        print_table("`crasp run --file`", header, files(Path(folder)))
        print_table("Whole commands", ["Command", "Seconds", "Ratio", "Peak MB"], commands(Path(folder)))
    print_table("`crasp.run` on a loaded program", ["Words", "Milliseconds"], calls())
    header = ["Outputs", "Strings", "Array", "Array, every position", "Array, each output by itself"]
    print_table("A task on 2,000 words of 500 tokens (milliseconds)", header, outputs())


if __name__ == "__main__":
    main()

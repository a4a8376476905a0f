"""Compiling, running and extracting transformers. `--long` adds the larger random models.

Times are CPU seconds. Run from the repository's root.
"""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from time import process_time

import numpy as np

import crasp
from crasp.budget import OutOfBudget
from crasp.logic.formula import Op, walk

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from transformer_support import balanced, random_model

# Kind, precision, fractional bits, width, layers.
SHAPES = [
    ("fixed", 8, 3, 4, 1),
    ("log", 8, 3, 4, 1),
    ("fixed", 6, 2, 3, 2),
    ("log", 6, 2, 3, 2),
    ("log", 16, 8, 8, 1),
]
LARGER_SHAPES = [
    ("fixed", 16, 8, 8, 1),
    ("log", 24, 12, 16, 1),
    ("fixed", 8, 3, 4, 2),
    ("log", 8, 3, 4, 2),
    ("fixed", 6, 2, 3, 3),
    ("log", 16, 8, 8, 2),
]


def timed(function, *arguments, **options):
    start = process_time()
    result = function(*arguments, **options)
    return result, process_time() - start


def table(*header):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def examples():
    table("Example", "Kind", "Depth", "Width", "Compile", "Extract", "`diff` against the program")
    crasp.diff(crasp.compile("example:majority"), "example:majority")
    for name in crasp.examples():
        program = crasp.load(f"example:{name}")
        if program.measures.fragment != "extended":
            model, compiling = timed(crasp.compile, program)
            extracting = timed(crasp.extract, model)[1]
            answer, deciding = timed(crasp.diff, model, program)
            times = (f"{1000 * seconds:.1f} ms" for seconds in (compiling, extracting))
            row(
                name,
                model.kind,
                len(model.layers),
                model.width,
                *times,
                f"{answer.verdict}, {deciding:.2f} s",
            )


def forward():
    table("Model", "Words × length", "Million tokens a second")
    rng = np.random.default_rng(0)
    dyck = np.tile([0, 0, 1, 0, 0, 0, 1, 1, 1, 1], (1, 10**5))
    sparse = (rng.random((1, 10**6)) > 0.0015).astype(int)
    for label, source, codes in [
        ("D_4, `log`", "example:dyck_4", dyck),
        ("D_4, `log`", "example:dyck_4", np.tile(dyck, 10)),
        ("D_4, `log`", "example:dyck_4", rng.integers(2, size=(10_000, 100))),
        ('`#"a" >= 1000`, `fixed`', 'alphabet "a" "b"\n#"a" >= 1000', sparse),
        ("three blocks, `fixed`", "example:three_blocks", np.sort(sparse)),
    ]:
        model = crasp.compile(source)
        verdicts, seconds = timed(model.reader(model.tokens).verdicts, codes)
        assert (verdicts == crasp.run(source, codes, positions=True)).all()
        row(label, "{:,} × {:,}".format(*codes.shape), f"{codes.size / seconds / 1e6:.1f}")
    for layers, shape in [(1, (1, 10**6)), (2, (1000, 100)), (2, (1, 10_000))]:
        model, codes = random_model(0, "log", 16, 8, 8, layers), rng.integers(2, size=shape)
        seconds = timed(model.reader(model.tokens).verdicts, codes)[1]
        row(
            f"random `log`, width 8, depth {layers}",
            "{:,} × {:,}".format(*shape),
            f"{codes.size / seconds / 1e6:.2g}",
        )


def against_softmax():
    """The usual way to run a transformer, on the same compiled weights."""
    import torch

    torch.set_num_threads(1)
    table("D_4, words × length", "Exact forward pass", "PyTorch, softmax in float64")
    model = crasp.compile("example:dyck_4")
    module, reader = crasp.to_torch(model), model.reader(model.tokens)
    for shape in [(1000, 100), (10, 4096), (1, 20_000)]:
        codes = np.random.default_rng(0).integers(2, size=shape)
        verdicts, ours = timed(reader.verdicts, codes)
        with torch.no_grad():
            outputs, theirs = timed(module, torch.tensor(codes))
        assert (outputs.numpy() == verdicts).all()
        row("{:,} × {:,}".format(*shape), f"{1000 * ours:.1f} ms", f"{1000 * theirs:,.0f} ms")


def extraction(shapes, seeds):
    table("Kind", "p", "s", "d", "Layers", "Extracted", "Median", "Slowest", "Most comparisons")
    rng = np.random.default_rng(0)
    codes = (rng.random((50, 300)) < rng.random((50, 1))).astype(int)
    for shape in shapes:
        times, sizes = [], []
        for seed in range(seeds):
            model = balanced(random_model(seed, *shape))
            try:
                program, seconds = timed(crasp.extract, model)
            except (crasp.LimitError, OutOfBudget):
                continue
            assert (
                crasp.run(program, codes, positions=True) == model.reader(model.tokens).verdicts(codes)
            ).all()
            times.append(seconds)
            sizes.append(sum(node.op is Op.COMPARE for node in walk(program.output)))
        figures = [f"{median(times):.2f} s", f"{max(times):.2f} s", f"{max(sizes):,}"] if times else ["–"] * 3
        row(f"`{shape[0]}`", *shape[1:], f"{len(times)} of {seeds}", *figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="also extract larger models, for a few minutes")
    is_long = parser.parse_args().long
    examples()
    forward()
    if find_spec("torch"):
        against_softmax()
    extraction(SHAPES, 20)
    if is_long:
        extraction(LARGER_SHAPES, 4)

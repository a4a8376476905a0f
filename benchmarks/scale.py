"""Every command and its Python function, on a usual input and on one ten times larger.

python benchmarks/scale.py [TEXT]    (only the rows that contain TEXT)
"""

import itertools
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

from harness import CRASP, command_cost, print_table

import crasp

_serials = itertools.count()


class Task(NamedTuple):
    arguments: list[object]
    call: Callable[[], object]


def task(command: str, *inputs: Any, function: Callable[..., object] | None = None, **options: Any) -> Task:
    """A command, and the function of the same name with the same options."""
    flags = [(f"--{name.replace('_', '-')}", value) for name, value in options.items()]
    arguments = [part for flag, value in flags for part in ([flag] if value is True else [flag, value])]
    return Task(
        [command, *inputs, *arguments], function or (lambda: getattr(crasp, command)(*inputs, **options))
    )


def saved(text: str, suffix: str = ".cr") -> Path:
    path = Path(f"input{next(_serials)}{suffix}")
    path.write_text(text, encoding="utf-8")
    return path


def model_of(source: Any, kind: Any) -> Path:
    path = Path(f"model{next(_serials)}.safetensors")
    crasp.compile(source, kind).save(path)
    return path


def rules(count: int, *, slip: int = 0) -> Path:
    """Independent rules on the counts of five tokens, which all must hold."""
    rng, lines = random.Random(1), []
    for place in range(count):
        x, y, z = (f'"{token}"' for token in rng.sample("abcde", 3))
        bound = rng.randint(3, 30) + slip * (place == 0)
        lines.append(f"r{place} = {rng.randint(1, 4)} * #{x} + #{y} >= {bound} || #{z} < {rng.randint(1, 9)}")
    return saved("\n".join([*lines, " && ".join(f"r{place}" for place in range(count)) + " && #true > 40"]))


def stages(count: int, *, slip: int = 0) -> Path:
    """Each stage counts a token once the stage before is complete."""
    rng, lines = random.Random(2), ["s0 = true"]
    for place in range(1, count + 1):
        bound = rng.randint(2, 6) + slip * (place == count // 2)
        lines.append(f's{place} = #(s{place - 1} && "{rng.choice("abc")}") >= {bound}')
    return saved("\n".join(['alphabet "a" "b" "c"', *lines]))


def minima(count: int) -> Path:
    lines = (f'm{n + 1} = min(#m{n}, #"b" + {n % 5}) > 1' for n in range(count))
    return saved("\n".join(['m0 = "a"', *lines]))


def widened(program: Path, tokens: int) -> Path:
    more = "".join(f' "t{n}"' for n in range(tokens - 3))
    return saved(program.read_text(encoding="utf-8").replace("\n", f"{more}\n", 1))


def ordered(count: int, *, counting: bool = False) -> Path:
    """Each token comes after the one before it."""
    seen = '#"w{}" >= 1' if counting else 'previously("w{}")'
    return saved(
        " &&\n".join(f'historically("w{n + 1}" -> {seen.format(n)})' for n in range(count))
        + f' && "w{count}"'
    )


def stock(most: int) -> str:
    return f'd = 2 * #"a" - #"b" - #"c"; historically(0 <= d <= {most}) && d == 0'


def keywords(count: int) -> str:
    rng = random.Random(3)
    return "re:" + "|".join("".join(rng.choices("abcdefgh", k=rng.randint(4, 9))) for _ in range(count))


def words(count: int) -> Path:
    rng = random.Random(4)
    return saved(
        "".join(" ".join(rng.choices(["push", "pop", "nop"], k=50)) + "\n" for _ in range(count)), ".txt"
    )


def labelled(count: int) -> Path:
    rng = random.Random(5)
    rows = ("".join(rng.choices("abc", k=rng.randint(1, 60))) for _ in range(count))
    return saved("".join(f"{w},{int(w.count('a') > w.count('b') and w[-1] != 'c')}\n" for w in rows), ".csv")


def regexes(count: int) -> Path:
    rng = random.Random(6)
    shapes = ["{}", "{}*", "({}|{})*", "({}{})*", "{}+"]
    parts = (rng.choice(shapes).format(*rng.choices("abc", k=2)) for _ in itertools.count())
    return saved("".join("".join(itertools.islice(parts, 3)) + "\n" for _ in range(count)), ".txt")


def running(source: Any, file: Path) -> Task:
    return task("run", source, file=file, function=lambda: crasp.run(source, file))


def checking(source: Any, data: Path) -> Task:
    return task("run", source, check=data, function=lambda: crasp.check(source, data))


def tracing(source: Any, word: str) -> Task:
    return task("run", source, word, trace=True, function=lambda: str(crasp.trace(source, word)))


def defining(file: Path) -> Task:
    return task("define", file, function=lambda: crasp.define_file(file))


def compiling(source: Any) -> Task:
    return task(
        "compile", source, out="m.safetensors", function=lambda: crasp.compile(source).save("m.safetensors")
    )


def sampling(source: Any, **options: Any) -> Task:
    return task(
        "sample",
        source,
        out="d.csv",
        function=lambda: crasp.sample(source, **options).save("d.csv"),
        **options,
    )


def sweeping(runs: int) -> Task:
    first, second = (f"sweep{next(_serials)}" for _ in range(2))
    options = {"lengths": 12, "seeds": ",".join(map(str, range(runs))), "out": first}
    return task(
        "sweep",
        '#"a" == 3',
        **options,
        function=lambda: crasp.sweep(['#"a" == 3'], lengths=[12], seeds=range(runs), out=second),
    )


# What is run, the usual n, and the task for any n.
CASES: list[tuple[str, int, Callable[[int], Task]]] = [
    ("`info`, n rules", 500, lambda n: task("info", rules(n))),
    ("`info`, a regex of n keywords", 200, lambda n: task("info", keywords(n))),
    ("`run`, n rules", 500, lambda n: task("run", rules(n), "abcde" * 20)),
    ("`run --file`, n words", 20_000, lambda n: running('historically(#"push" >= #"pop")', words(n))),
    ("`run --trace`, n tokens", 1000, lambda n: tracing(stock(9), "abc" * (n // 3))),
    ("`run --check`, n rows", 20_000, lambda n: checking('#"a" > #"b" && !"c"', labelled(n))),
    ("`run`, a model on n words", 2000, lambda n: running(model_of('#"push" > #"pop"', "log"), words(n))),
    ("`witness`, n rules", 20, lambda n: task("witness", rules(n))),
    ("`witness`, n stages", 30, lambda n: task("witness", stages(n))),
    ("`witness`, n tokens in order", 20, lambda n: task("witness", ordered(n))),
    ("`diff`, n rules", 20, lambda n: task("diff", rules(n), rules(n, slip=1))),
    ("`diff`, n stages", 30, lambda n: task("diff", stages(n), stages(n, slip=1))),
    ("`diff`, n tokens in order", 20, lambda n: task("diff", ordered(n), ordered(n, counting=True))),
    ("`diff`, a stock of up to n", 100, lambda n: task("diff", stock(n), stock(n + 1))),
    ("`diff`, a model of n stages", 4, lambda n: task("diff", model_of(stages(n), "fixed"), stages(n))),
    ("`diff`, regexes of n keywords", 200, lambda n: task("diff", keywords(n), keywords(n + 1))),
    ("`bound`, n stages", 3, lambda n: task("bound", stages(n))),
    ("`bound`, a stock of up to n", 10, lambda n: task("bound", stock(n))),
    ("`convert --to tl`, a constant n", 10_000, lambda n: task("convert", f'#("a" || "b") > {n}', to="tl")),
    ("`convert --to decomposed`, n rules", 100, lambda n: task("convert", rules(n), to="decomposed")),
    ("`convert --to core`, n nested `min`", 100, lambda n: task("convert", minima(n), to="core")),
    (
        "`convert --to depth2`, 6 stages over n tokens",
        10,
        lambda n: task("convert", widened(stages(6), n), to="depth2"),
    ),
    ("`convert --to latex`, n rules", 100, lambda n: task("convert", rules(n), to="latex")),
    ("`convert --to mona`, n rules", 100, lambda n: task("convert", rules(n), to="mona")),
    ("`convert --to svg`, a stock of up to n", 10, lambda n: task("convert", stock(n), to="svg")),
    ("`convert --to smt2`, n rules", 100, lambda n: task("convert", rules(n), to="smt2")),
    ("`convert --to dfa`, a stock of up to n", 2000, lambda n: task("convert", stock(n), to="dfa")),
    (
        "`diophantine`, n squares",
        30,
        lambda n: task("diophantine", "+".join(f"x{i}^2" for i in range(n)) + "=y"),
    ),
    ("`define`, n keywords", 30, lambda n: task("define", keywords(n))),
    ("`define`, `a{n}`", 900, lambda n: task("define", f"re:a{{{n}}}")),
    ("`define`, `(a{n}b{n})*`", 30, lambda n: task("define", f"re:(a{{{n}}}b{{{n}}})*")),
    ("`define`, a file of n regexes", 100, lambda n: defining(regexes(n))),
    ("`learn`, n rows", 2000, lambda n: task("learn", labelled(n))),
    ("`learn --target`, a stock of up to n", 5, lambda n: task("learn", target=stock(n))),
    ("`learn --minimize`, n stages", 3, lambda n: task("learn", minimize=stages(n))),
    ("`compile`, n stages", 6, lambda n: compiling(stages(n))),
    ("`extract`, n stages", 6, lambda n: task("extract", model_of(stages(n), "fixed"))),
    ("`sample`, n words", 10_000, lambda n: sampling(stock(9), count=n)),
    ("`sample`, words of length n", 500, lambda n: sampling(stock(9), lengths=n)),
    ("`sample`, n stages", 3, lambda n: sampling(stages(n), lengths=15 * n)),
    ("`train`, length n", 20, lambda n: task("train", '#"a" == 3', length=n, out="t.safetensors")),
    ("`probe`, to length n", 200, lambda n: task("probe", model_of(stock(9), "log"), stock(9), max_length=n)),
    ("`sweep`, n runs", 2, sweeping),
]


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def rows(text: str) -> Iterator[tuple[object, ...]]:
    for title, usual, make in CASES:
        if text in title:
            # Imports are the command's cost and not the function's.
            seconds_of(make(usual // 2).call)
            tasks = [make(usual), make(10 * usual)]
            calls = [seconds_of(task.call) for task in tasks]
            small, large = (command_cost(*CRASP, *task.arguments) for task in tasks)
            status = f"{small.status}, {large.status}"
            yield title, usual, *calls, small.seconds, large.seconds, small.megabytes, large.megabytes, status


if __name__ == "__main__":
    pairs = [f"{what}, {size}" for what in ("Function s", "Command s", "Peak MB") for size in ("n", "10n")]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print_table("Ten times the input", ["Task", "n", *pairs, "Exit status"], rows("".join(sys.argv[1:])))

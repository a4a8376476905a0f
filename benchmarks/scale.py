"""Every command and its Python function, on a usual input and on one ten times larger.

Run it as  python benchmarks/scale.py, or see --help for a part of the rows.
"""

import argparse
import itertools
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

from harness import CRASP, command_cost, print_table

import crasp

ROOT = Path(__file__).resolve().parents[1]
MODELS, DYCK_GPT2, TOKENS = ROOT / "tests" / "models", ROOT / "examples" / "dyck_gpt2", "a,b,bos"
AT_LEAST_5 = "example:at_least_5"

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


def sweeping(runs: int, **settings: Any) -> Task:
    first, second = (f"sweep{next(_serials)}" for _ in range(2))

    def call() -> object:
        return crasp.sweep(['#"a" == 3'], lengths=12, seeds=range(runs), out=second, **settings)

    seeds = ",".join(map(str, range(runs)))
    return task("sweep", '#"a" == 3', lengths=12, seeds=seeds, out=first, function=call, **settings)


def signals(count: int) -> Path:
    """A task with an output for each of many tokens: that it has overtaken the next one."""
    outputs = (f'output o{n} = #"t{n}" > #"t{(n + 1) % count}"' for n in range(count))
    return saved("\n".join(['domain #"t0" >= 1', *outputs]))


def signal_words(tokens: int) -> Path:
    rng, names = random.Random(7), [f"t{n}" for n in range(tokens)]
    return saved("".join(" ".join(rng.choices(names, k=50)) + "\n" for _ in range(5000)), ".txt")


def automaton(states: int, suffix: str) -> Path:
    """A random complete DFA over four tokens, as an .att or a .dot file."""
    rng = random.Random(8)
    arrows = [(state, rng.randrange(states), token) for state in range(states) for token in "abcd"]
    accepting = rng.sample(range(states), states // 2)
    if suffix == ".att":
        return saved("\n".join([*(f"{p} {q} {t}" for p, q, t in arrows), *map(str, accepting)]), suffix)
    lines = [f's{p} -> s{q} [label="{t}"];' for p, q, t in arrows]
    lines += [f's{state} [shape="doublecircle"];' for state in accepting]
    return saved("\n".join(["digraph g {", *lines, "__start0 -> s0;", "}"]), suffix)


def in_python(name: str) -> str:
    text = (
        "import crasp\n"
        "mirror = crasp.AnswerTask('abcd', reversed)\n"
        "balanced = crasp.PythonTask('abc', lambda word: word.count('a') == 2 * word.count('b'))\n"
    )
    return f"{saved(text, '.py')}:{name}"


def flare(count: int) -> Path:
    """A FLaRe folder of the words that end in 1."""
    rng, folder = random.Random(9), Path(f"flare{next(_serials)}")
    rows = [rng.choices("01", k=rng.randint(1, 40)) for _ in range(count)]
    sets = ([{"s": "0 1", "e": token == "1"} for token in ["", *row]] for row in rows if row[-1] == "1")
    folder.mkdir()
    files = {
        "main.tok": map(" ".join, rows),
        "labels.txt": (row[-1] for row in rows),
        "next-symbols.jsonl": map(json.dumps, sets),
    }
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return folder


def next_flags(count: int) -> Path:
    """Paired files with two flags a position: whether a may follow in a+b+, and whether b may."""
    rng, name = random.Random(10), f"pair{next(_serials)}"
    runs = [(rng.randint(1, 30), rng.randint(1, 30)) for _ in range(count)]
    Path(f"{name}_tgt.txt").write_text("".join("11" * i + "01" * j + "\n" for i, j in runs), encoding="utf-8")
    Path(f"{name}_src.txt").write_text("".join("a" * i + "b" * j + "\n" for i, j in runs), encoding="utf-8")
    return Path(f"{name}_src.txt")


def sampled(source: str, count: int) -> Path:
    return crasp.sample(source, lengths="1-30", count=count).save(f"rows{next(_serials)}.jsonl")[0]


def abc_words(count: int) -> Path:
    rng = random.Random(11)
    return saved("".join("".join(rng.choices("abc", k=50)) + "\n" for _ in range(count)), ".txt")


def window(width: int, token: str, relation: str) -> str:
    return (
        f'alphabet "a" "b"; #true >= {width} && #"{token}" - #ago("{token}", {width}) {relation} {width // 2}'
    )


def leader(tokens: int, *, by_max: bool = False) -> Path:
    """The first token is the commonest."""
    others = [f'#"t{n}"' for n in range(1, tokens)]
    if by_max:
        return saved(
            "\n".join([f"m = {others[0]}", *(f"m = max(m, {other})" for other in others[1:]), '#"t0" > m'])
        )
    return saved(" && ".join(f'#"t0" > {other}' for other in others))


def periods(modulus: int) -> str:
    return f'alphabet "a" "b"; #(period({modulus}, 0) && "a") >= 3 && #(period({modulus + 1}, 1) && "b") >= 3'


def next_stock(most: int) -> str:
    return f"next:{stock(most)}"


def training_set(count: int) -> Path:
    return crasp.sample(AT_LEAST_5, lengths="1-40", count=count).save(f"rows{next(_serials)}.csv")[0]


def by_size(constant: int) -> Task:
    """The bracket of every size, and its picture."""
    source = f'alphabet "a" "b"; #"a" >= {constant}'
    return task("bound", source, plot="b.png", function=lambda: crasp.bound(source).plot("b.png"))


def on_model(command: str, folder: Path, *inputs: Any, **options: Any) -> Task:
    """For a Hugging Face folder without a tokenizer. Loading it is part of the function's time."""

    def call() -> object:
        model = crasp.load(folder, tokens=TOKENS)
        return (
            crasp.run(model, options["file"])
            if command == "run"
            else getattr(crasp, command)(model, *inputs, **options)
        )

    return task(command, folder, *inputs, tokens=TOKENS, function=call, **options)


def clear_lead(length: int) -> Task:
    """The model is right wherever one token has a lead of a tenth, so the whole length is proved."""
    within = '9 * #"a" >= 11 * #"b" || 9 * #"b" >= 11 * #"a"'
    return on_model("diff", MODELS / "majority_1_layer", "example:majority", within=within, max_length=length)


def pair_words(count: int) -> Path:
    rng = random.Random(12)
    return saved("".join("".join(rng.choices("ab", k=50)) + "\n" for _ in range(count)), ".txt")


def training(source: str, **options: Any) -> Task:
    return task("train", source, arch="gpt2", steps=100, out="gpt2", **options)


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
    ("`bound --timeout 4`, n stages", 3, lambda n: task("bound", stages(n), timeout=4)),
    ("`bound --timeout 4`, a stock of up to n", 10, lambda n: task("bound", stock(n), timeout=4)),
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
    ("`run --file`, a task of n outputs", 20, lambda n: running(signals(n), signal_words(n))),
    (
        "`run --file`, a task in Python on n words",
        2000,
        lambda n: running(in_python("balanced"), abc_words(n)),
    ),
    ("`run --check`, a FLaRe folder of n words", 5000, lambda n: checking("re:[01]*1", flare(n))),
    ("`run --check`, n rows of next-token flags", 5000, lambda n: checking("re:a+b+", next_flags(n))),
    (
        "`run --check`, n rows of a task",
        2000,
        lambda n: checking("task:addition", sampled("task:addition", n)),
    ),
    ("`info`, `next:` of n keywords", 200, lambda n: task("info", f"next:{keywords(n)}")),
    ("`info`, `task:unique_copy` of n tokens", 100, lambda n: task("info", f"task:unique_copy(tokens={n})")),
    ("`witness`, an `.att` file of n states", 1000, lambda n: task("witness", automaton(n, ".att"))),
    ("`witness`, a `.dot` file of n states", 1000, lambda n: task("witness", automaton(n, ".dot"))),
    ("`define`, `next:` of n keywords", 20, lambda n: task("define", f"next:{keywords(n)}")),
    ("`define --positions`, `(a{n}b*)*`", 4, lambda n: task("define", f"re:(a{{{n}}}b*)*", positions=True)),
    (
        "`define --positions`, any of n keywords",
        3,
        lambda n: task("define", f"re:.*({keywords(n)[3:]})", positions=True),
    ),
    ("`sample`, n rows of `task:majority`", 3000, lambda n: sampling("task:majority(tokens=10)", count=n)),
    ("`sample`, n rows of `next:`", 3000, lambda n: sampling(f"next:{stock(9)}", count=n)),
    ("`sample`, n rows of a task in Python", 3000, lambda n: sampling(in_python("mirror"), count=n)),
    ("`sample`, a task of n outputs", 20, lambda n: sampling(signals(n), count=1000)),
    (
        "`diff`, a window of n written two ways",
        10,
        lambda n: task("diff", window(n, "a", ">="), window(n, "b", "<=")),
    ),
    ("`diff`, the commonest of n tokens", 10, lambda n: task("diff", leader(n), leader(n, by_max=True))),
    ("`witness`, periods n and n + 1", 10, lambda n: task("witness", periods(n))),
    ("`diff`, `next:` of a stock of up to n", 20, lambda n: task("diff", next_stock(n), next_stock(n + 1))),
    ("`diff`, a task of n outputs with itself", 10, lambda n: task("diff", signals(n), signals(n))),
    ("`bound --data`, n rows", 2000, lambda n: task("bound", AT_LEAST_5, data=training_set(n))),
    ("`bound --plot` of `by_size`, a constant n", 5, by_size),
    ("`diff`, one-layer GPT-2 to length n", 10_000, clear_lead),
    (
        "`diff`, one rotary layer to length n",
        4,
        lambda n: on_model("diff", MODELS / "ends_ab_rotary", MODELS / "ends_ab.cr", max_length=n),
    ),
    (
        "`diff`, two-layer GPT-2 to length n",
        5,
        lambda n: on_model("diff", DYCK_GPT2, "example:dyck", max_length=n),
    ),
    ("`run --file`, GPT-2 on n words", 1000, lambda n: on_model("run", DYCK_GPT2, file=pair_words(n))),
    ("`probe`, GPT-2 to length n", 5, lambda n: on_model("probe", DYCK_GPT2, "example:dyck", max_length=n)),
    ("`train --arch`, length n", 20, lambda n: training("example:dyck", length=n)),
    ("`train --arch`, n words of a task", 2000, lambda n: training("next:task:dyck", words=n)),
    (
        "`train --until-length` n, one layer",
        20,
        lambda n: training('#"a" >= 2', layers=1, length=10, words=500, until_length=n),
    ),
    ("`sweep --arch`, n runs", 2, lambda n: sweeping(n, arch="gpt2", layers=1, steps=50, words=200)),
]


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def rows(text: str, places: slice) -> Iterator[tuple[object, ...]]:
    for title, usual, make in CASES[places]:
        if text in title:
            # Imports are the command's cost and not the function's.
            seconds_of(make(usual // 2).call)
            tasks = [make(usual), make(10 * usual)]
            calls = [seconds_of(task.call) for task in tasks]
            small, large = (command_cost(*CRASP, *task.arguments) for task in tasks)
            status = f"{small.status}, {large.status}"
            yield title, usual, *calls, small.seconds, large.seconds, small.megabytes, large.megabytes, status


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="only the rows that contain this")
    parser.add_argument("--first", type=int, help="start at this row, counted from 0")
    parser.add_argument("--last", type=int, help="stop before this row")
    chosen = parser.parse_args()
    pairs = [f"{what}, {size}" for what in ("Function s", "Command s", "Peak MB") for size in ("n", "10n")]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print_table(
            "Ten times the input",
            ["Task", "n", *pairs, "Exit status"],
            rows(chosen.text, slice(chosen.first, chosen.last)),
        )

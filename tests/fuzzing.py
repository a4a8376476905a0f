"""Mutates valid inputs of every reader, and lets through any error that is not one of ours.

    python tests/fuzzing.py SECONDS [READER…]

gives each reader that much CPU time, and prints one input for each distinct failure.
"""

import json
import random
import shutil
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

import crasp
from crasp.data.files.reading import read_data
from crasp.logic.alphabet import joint_tokens
from crasp.machine.lowered_tasks import as_task, lower_task
from crasp.syntax.equations import parse_equations
from crasp.syntax.words import parse_word

ODDITIES = [
    *"\"'\\()[]{}#^*+-|&!?:;,.=<>%/_ \t\r\n\0\x0c\x85\u2028\ufeff¬∧≤²٣ε“”😀\udc80",
    *[
        "0",
        "1",
        "-1",
        "9" * 30,
        "9" * 5000,
        "1e999",
        "NaN",
        "null",
        "true",
        "[]",
        "{}",
        "//",
        "/*",
        "\\u",
        "\\ud800",
    ],
    *[
        "<other>",
        "<script>",
        "=1+1",
        "if",
        "else",
        "ago(",
        "period(",
        "min(",
        "alphabet",
        "#import ",
        "#[pred]",
    ],
]

ODD_VALUES = [None, True, False, 0, 1, 2, 3, -1, 0.5, 1e999, 99, "", "a", [], [0], ["a"], {}, {"0": "a"}]
CHECKPOINTS = [Path(__file__).parent / "models" / name for name in ("dyck_next", "ends_ab_rotary")]
FLARE_NEXT = '[{"s":"1","e":false},{"s":"0 1","e":true},{"s":"0 1","e":true}]\n'


def mutated(rng, seeds):
    text = rng.choice(seeds)
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 1, 2, 5, 20])
        donor = rng.choice(seeds)
        place = rng.randrange(len(donor))
        borrowed = donor[place : place + rng.choice([1, 3, 10, 30])]
        insert = rng.choice(["", rng.choice(ODDITIES), rng.choice(ODDITIES), borrowed, text[start:end] * 3])
        text = text[:start] + insert + text[end:]
    return text


def encoded(text):
    return text.encode("utf-8", "surrogateescape")


def read_program(text, _folder):
    program = crasp.parse(text)
    assert crasp.parse(encoded(str(program)).decode()) == program
    assert program.measures.depth >= 0
    lower_task(as_task(program), joint_tokens(program))


def read_word(text, _folder):
    for tokens in (("a", "b", "("), ("a", "b", None), ("open", "^", " ", None), None):
        with suppress(crasp.CraspError):
            word = parse_word(text, tokens)
            assert parse_word(str(word), tokens).length == word.length or tokens is None


def read_word_file(text, folder):
    (folder / "words.txt").write_bytes(encoded(text))
    for program in ("example:dyck", '#"open" > #"é"'):
        with suppress(crasp.CraspError):
            list(crasp.run_stream(program, folder / "words.txt"))


def read_regex(text, _folder):
    for plus_is_union in (False, True):
        with suppress(crasp.CraspError):
            crasp.load(f"re:{text}", plus_is_union=plus_is_union)


def read_data_files(text, folder):
    for name, content in (("data.csv", text), ("x_src.txt", "aab\nb a\n"), ("x_tgt.txt", text)):
        (folder / name).write_bytes(encoded(content))
    for name, tokens in (("data.csv", None), ("data.csv", ("a", "b")), ("x_src.txt", None)):
        with suppress(crasp.CraspError):
            read_data(folder / name, tokens=tokens)
    crasp.define_file(folder / "data.csv", classify=True, timeout=1)


def read_automaton(text, folder):
    for name in ("machine.att", "machine.dot"):
        (folder / name).write_bytes(encoded(text))
        with suppress(crasp.CraspError):
            str(crasp.info(folder / name))


def read_published(text, folder):
    """The text stands for each file of a FLaRe folder in turn, and for a file by itself."""
    whole = {"main.tok": "1 0\n\n0\n", "labels.txt": "1\n0\n0\n", "next-symbols.jsonl": FLARE_NEXT}
    for changed in whole:
        for name, content in {**whole, changed: text}.items():
            (folder / name).write_bytes(encoded(content))
        with suppress(crasp.CraspError):
            str(crasp.check("re:1(0|1)*", folder, timeout=1))
    (folder / "rows.txt").write_bytes(encoded(text))
    str(crasp.check("re:1(0|1)*", folder / "rows.txt", timeout=1))


def read_labels(text, folder):
    """The text holds the labels for each position of two words: flags, classes, states or sets."""
    (folder / "x_src.txt").write_text("a a b\na b\n")
    (folder / "x_tgt.txt").write_bytes(encoded(text))
    for source in ("re:a+b+", "next:re:a+b+", 'domain "b"; output x = "a"; output y = #"a" > 1'):
        with suppress(crasp.CraspError):
            str(crasp.check(source, folder / "x_src.txt", timeout=1))
    read_data(folder / "x_src.txt", output="a")


def read_config(text, folder):
    """The text is a checkpoint's config.json. Few such texts are JSON, so it mostly seeds a changed value."""
    rng, checkpoint = random.Random(encoded(text)), CHECKPOINTS["llama" in text]
    if rng.random() < 0.7:
        config = json.loads((checkpoint / "config.json").read_text())
        text = json.dumps({**config, rng.choice(sorted(config)): rng.choice(ODD_VALUES)})
    (folder / "config.json").write_bytes(encoded(text))
    shutil.copyfile(checkpoint / "model.safetensors", folder / "model.safetensors")
    model = crasp.load(folder, tokens=["a", "b"])
    str(crasp.info(model))
    crasp.run(model, ["ab", "aabb"])


@cache
def model_parts():
    """A model file's JSON header, and the arrays' bytes behind it."""
    with tempfile.TemporaryDirectory() as folder:
        crasp.compile('#"a" >= 2').save(Path(folder) / "model.safetensors")
        content = (Path(folder) / "model.safetensors").read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:end]), content[end:]


def read_model(text, folder):
    """The text is the model's description. It also seeds damage to the arrays' types, shapes and bytes."""
    rng = random.Random(encoded(text))
    header, body = json.loads(json.dumps(model_parts()[0])), bytearray(model_parts()[1])
    entry = header[rng.choice(sorted(header.keys() - {"__metadata__"}))]
    match rng.randrange(6):
        case 0:
            entry["dtype"] = rng.choice(
                ["F16", "BF16", "U8", "I8", "BOOL", "F32", "U16", "I16", "F64", "F8_E4M3"]
            )
        case 1:
            entry["shape"] = rng.choice([entry["shape"][::-1], [*entry["shape"], 1], entry["shape"][1:], [0]])
        case 2:
            body[rng.randrange(len(body))] = rng.randrange(256)
            body = body[: rng.choice([len(body), rng.randrange(len(body))])]
        case _:
            header["__metadata__"]["crasp"] = text
    front = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(front).to_bytes(8, "little") + front + body)
    model = crasp.load(folder / "model.safetensors")
    crasp.run(model, [crasp.Word.of(joint_tokens(model) * 2)])
    str(crasp.info(model))


@cache
def seeds_of(name):
    words = ["aabb", "open open close", 'a^1000 (a b)^50 "(" b', '"a b" <other> "\\""', "(ab)^3a^10"]
    return {
        "cr": lambda: [
            *crasp.examples().values(),
            'd = #"a" - #"b"\ndomain historically(d >= 0)\noutput "b" = d > 0\noutput end = d == 0',
            "#import pos_even\nx = #[pred2] 'a' + min(#!'b', 2 * -#true) if pos_even else 0; x != 1 <-> 'b'",
        ],
        "crasp": lambda: [
            "ALPHABET: a b\nOut = P & !(C < 3) | % 3 = 1 /* why */\n"
            "C = P ? #a : max(#<(1,3) b, 2)\nP = #a = #b"
        ],
        "word": lambda: words,
        "word_file": lambda: ["\n".join(words), "// note\r\nab\r\n\r\na b\r\n", "ab" * 60 + "\nabab\n" * 9],
        "regex": lambda: [
            "(a(ab)*b)*",
            'a{2,5}[^b-d]+|"open"?.',
            "(aa|cd)*\\*",
            "(aa)* ∩ ¬a − [ -~\\S]",
            "(a+b)*ε",
        ],
        "equations": lambda: [
            "x^2 + y^2 = z^2",
            "3x - 2y**2 = 1, x = y + 6",
            "(x + 1)(y - 2) = 2*x·y; t = 0",
        ],
        "data": lambda: [
            'word,label\naab,1\n"a b",no\n',
            "Title\n\nLabel;Word\r\naccept;ab\r\nreject;b^3\r\n",
            '{"word": ["a", "b"], "label": true}\n{"word": "ab", "prefixes": "01", "next": [["a"], []]}\n',
            "001\n0 1\n",
            "regex\tname\n(ab)*\tpairs\na{2,3}\tfew\n",
        ],
        "automaton": lambda: [
            "0\t1\tx\tx\n1 0 y y 0.5\n0\n",
            crasp.convert("re:(ab)*c", "dot").text,
            crasp.convert("next:re:(ab)*c", "dot").text,
            "digraph { node [shape=doublecircle]; subgraph s { p:n, q } -> {r} [label=<a>]; start -> p }",
            'digraph g { s0 [shape="doublecircle"]; s0 -> s1 [label="a"]; __start0 -> s0 }',
        ],
        "published": lambda: [
            *("1 0\n\n0\n", "1\n0\n0\n", FLARE_NEXT, "3 2\n1 2 1 0\n0 1 0\n0 0\n"),
            '[{"word": "10", "label": "y"}, {"word": "0", "label": "n"}]',
        ],
        "labels": lambda: [
            *("110 110 011\n110 011\n", "BBT\nBT\n", "q1q1q2\nq1 q2\n", "[[1, 1], [1, 1], [0, 1]]\nyyny\n"),
            '[["a", "b"], ["a", "b"], ["b", "end"]]\n[null, ["x"]]\n',
        ],
        "config": lambda: [(folder / "config.json").read_text() for folder in CHECKPOINTS],
        "task": lambda: ["sort(tokens=5)", "blocks(k=3)", "binary_majority(end=false)", "tomita_4"],
        "model": lambda: [model_parts()[0]["__metadata__"]["crasp"]],
    }[name]()


READERS = {
    "cr": read_program,
    "crasp": read_program,
    "word": read_word,
    "word_file": read_word_file,
    "regex": read_regex,
    "equations": lambda text, _folder: parse_equations([text]),
    "data": read_data_files,
    "automaton": read_automaton,
    "published": read_published,
    "labels": read_labels,
    "config": read_config,
    "task": lambda text, _folder: crasp.load(f"task:{text}"),
    "model": read_model,
}


def fuzz(name, seed, folder):
    text = mutated(random.Random(seed), seeds_of(name))
    try:
        with suppress(crasp.CraspError):
            READERS[name](text, folder)
    except Exception as error:
        error.add_note(f"reader {name}, seed {seed}: {text[:300]!r}")
        raise


def main(seconds, *names):
    for name in names or READERS:
        deadline, places, slowest = time.process_time() + float(seconds), set(), (0, 0)
        with tempfile.TemporaryDirectory() as folder:
            for seed in count():
                if (started := time.process_time()) > deadline:
                    break
                try:
                    fuzz(name, seed, Path(folder))
                except Exception as error:
                    if (place := str(traceback.extract_tb(error.__traceback__)[-1])) not in places:
                        places.add(place)
                        traceback.print_exception(error, limit=-3, file=sys.stdout)
                slowest = max(slowest, (time.process_time() - started, seed))
        print(
            f"{name}: {seed:,} inputs, {len(places)} failures, slowest {slowest[0]:.2f} s (seed {slowest[1]})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Sampling beside automata-lib, sparse languages, and users' own tasks through the whole command."""

import argparse
import string
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import CRASP, best_of, command_cost, print_table

import crasp

TWO_DYCKS = """alphabet "a" "b" "c" "d"
x = #"a" - #"b"
y = #"c" - #"d"
historically(x >= 0 && y >= 0) && x == 0 && y == 0"""


def beside_automata_lib(peer_words: int) -> Iterator[list[object]]:
    from automata.fa.dfa import DFA

    moves = {depth: {"a": depth + 1, "b": depth - 1} for depth in range(5)}
    del moves[4]["a"], moves[0]["b"]
    dfa = DFA(
        states=set(moves),
        input_symbols={"a", "b"},
        transitions=moves,
        initial_state=0,
        final_states={0},
        allow_partial=True,
    )
    # automata-lib counts words on its first call, which is left out of its time.
    dfa.random_word(500)
    peer = best_of(lambda: [dfa.random_word(500) for _ in range(peer_words)], 1) * 10_000 / peer_words

    def sample() -> object:
        return crasp.sample("example:dyck_4", lengths=500, count=10_000, kinds="accepted")

    yield ["automata-lib `random_word`", peer, 1.0]
    for name, call in (
        ("`crasp.sample`", sample),
        ("`list(crasp.sample(…))`: labelled rows", lambda: list(sample())),
    ):
        seconds = best_of(call)
        yield [name, seconds, peer / seconds]


def hard_languages() -> Iterator[list[object]]:
    for name, source, lengths, kind in (
        ("Dyck-1", "example:dyck", "1000", "accepted"),
        ("Dyck-1", "example:dyck", "1-1000", "accepted"),
        ("Dyck-1", "example:dyck", "1000", "near"),
        ("Dyck-1", "example:dyck", "1000", "boundary"),
        ("a^n b^n c^n", "example:anbncn", "999", "accepted"),
        ("a^n b^n c^n", "example:anbncn", "1000", "accepted"),
        ("a^n b^n c^n", "example:anbncn", "999", "near"),
        ("at least 5 a's", "example:at_least_5", "1000", "rejected"),
        ("two shuffled Dyck-1", TWO_DYCKS, "100", "accepted"),
        ("two shuffled Dyck-1", TWO_DYCKS, "1000", "accepted"),
    ):
        parts = []
        seconds = best_of(
            lambda s=source, n=lengths, k=kind, p=parts: p.extend(crasp.sample(s, lengths=n, kinds=k).parts),
            1,
        )
        yield [name, lengths, kind, parts[0].found, seconds, parts[0].note]


def header(tokens: list[str]) -> str:
    """The alphabet, and each token's counts before and after the separator."""
    names = " ".join(f'"{token}"' for token in [*tokens, "#"])
    counts = (f'in_{x} = #("{x}" && !late)\nout_{x} = #("{x}" && late)\n' for x in tokens)
    return f'alphabet {names}\nlate = previously("#")\n{"".join(counts)}'


def own_programs() -> Iterator[tuple[str, str]]:
    """As a user might write them: input, separator and answer as one accepted word, or as a task."""
    letters, numbers = list(string.ascii_lowercase), [f"n{number}" for number in range(1, 121)]
    wins = {x: " && ".join(f"in_{x} > in_{y}" for y in letters if y != x) for x in letters}
    answer = " || ".join(f'("{x}" && {wins[x]})' for x in letters)
    yield "majority of 26, recogniser", f'{header(letters)}#"#" == 1 && #late == 1 && ({answer})'
    outputs = "".join(f'output "{x}" = {wins[x]}\n' for x in letters)
    yield "majority of 26, task", f'{header(letters)}domain "#" && !late\n{outputs}'

    distinct = '#"#" == 1 && ' + " && ".join(f"in_{x} <= 1" for x in numbers)
    same = " && ".join(f"in_{x} == out_{x}" for x in numbers)
    for name, order in ("sort", numbers), ("sort downwards", numbers[::-1]):
        # Whether a token that comes earlier in the order is still due.
        waits = f"wait_{order[0]} = false\n" + "".join(
            f"wait_{y} = wait_{x} || in_{x} > out_{x}\n"
            for x, y in zip(order, [*order[1:], "end"], strict=True)
        )
        early = " || ".join(f'("{x}" && wait_{x})' for x in order)
        start = header(numbers) + waits
        yield (
            f"{name}, 120 tokens, recogniser",
            f"{start}{distinct} && {same} && historically(!late || !({early}))",
        )
        outputs = "".join(f'output "{x}" = in_{x} > out_{x} && !wait_{x}\n' for x in numbers)
        yield f"{name}, 120 tokens, task", f'{start}domain {distinct}\n{outputs}output "end" = !wait_end'
    places = " && ".join(
        f"(in_{x} == 0 || #(!late && in_{x} == 0) == #(late && out_{x} == 0))" for x in numbers
    )
    yield "unique copy, 120 tokens, recogniser", f"{header(numbers)}{distinct} && {same} && {places}"


def whole_commands(seed: int) -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder:
        source, rows = Path(folder, "program.cr"), Path(folder, "d.jsonl")
        for name, text in own_programs():
            source.write_text(text, encoding="utf-8")
            options = f"--lengths 100-150 -n 10000 --kinds accepted --seed {seed}".split()
            cost = command_cost(*CRASP, "sample", source, "-o", rows, *options)
            assert cost.status == 0, name
            yield [name, rows.read_bytes().count(b"\n"), cost.cpu_seconds]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-words", type=int, default=10_000, help="fewer are scaled up to 10,000")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print_table(
        "10,000 accepted words of D_4 of length 500",
        ["Sampler", "CPU seconds", "Speed-up"],
        beside_automata_lib(arguments.peer_words),
    )
    print_table(
        "Asking for 1,000 words",
        ["Language", "Lengths", "Kind", "Words", "CPU seconds", "Note"],
        hard_languages(),
    )
    print_table(
        "Programs with no way of drawing", ["Input", "Rows", "CPU seconds"], whole_commands(arguments.seed)
    )

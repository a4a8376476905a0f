"""Sampling beside automata-lib, sparse languages, and `sample` and `run --check` as whole commands."""

import argparse
from collections.abc import Iterator

from harness import best_of, print_table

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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-words", type=int, default=10_000, help="fewer are scaled up to 10,000")
    peer_words = parser.parse_args().peer_words
    print_table(
        "10,000 accepted words of D_4 of length 500",
        ["Sampler", "CPU seconds", "Speed-up"],
        beside_automata_lib(peer_words),
    )
    print_table(
        "Asking for 1,000 words",
        ["Language", "Lengths", "Kind", "Words", "CPU seconds", "Note"],
        hard_languages(),
    )

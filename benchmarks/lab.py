"""Training and probing. `--proofs` measures `train --until-proved`, and `--lengths` `--until-length`."""

import argparse
import os
import random
import time
from functools import partial

import numpy as np
import torch
from harness import best_of, print_table

import crasp

AB = 'alphabet "a" "b"; '
ANBN = AB + '#("a" && #"b" >= 1) == 0 && #"a" == #"b"'
# The defaults were tuned on the first two groups, and frozen before the third was tried.
PROOF_TASKS = {
    "at least 5 a": "example:at_least_5",
    "exactly 3 a": "example:exactly_3",
    "two of each": "example:two_of_each",
    "a*b*": "example:a_then_b",
    "majority": "example:majority",
} | {
    "at least 20 a": '#"a" >= 20',
    "majority of three": 'alphabet "a" "b" "c"; #"a" > #"b" && #"a" > #"c"',
    "Dyck": "example:dyck",
    "a^n b^n": ANBN,
    "subsequence abc": "example:subsequence_abc",
    "a+b+a+": "example:three_blocks",
    "D_2": AB + 'd = #"a" - #"b"; historically(d >= 0 && d <= 2) && d == 0',
} | {
    "twice as many a as b": AB + '#"a" == 2 * #"b"',
    "(ab)+": "re:(ab)+",
    "a^n b^n c^n": "example:anbncn",
    "Tomita 7": "task:tomita_7",
    "quota": "example:quota",
}  # fmt: skip
LENGTH_TASKS = {
    "Dyck": ("example:dyck", 2, 100),
    "a^n b^n": (ANBN, 2, 100),
    "majority": ("example:majority", 1, 1000),
}


def usual_training_loop(length, steps):
    """What one writes by hand: the same one-layer model on batches of 64 words, with PyTorch's own parts."""
    nn = torch.nn
    embed, project, out = nn.Embedding(3, 8), nn.Linear(8, 24), nn.Linear(8, 1)
    stage = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 8))
    optimiser = torch.optim.Adam(nn.ModuleList([embed, project, stage, out]).parameters(), 0.01, fused=True)
    for _ in range(steps):
        codes = torch.randint(2, (64, length))
        stream = embed(nn.functional.pad(codes, (1, 0), value=2))[:, None]
        attended = nn.functional.scaled_dot_product_attention(*project(stream).chunk(3, -1), is_causal=True)
        stream = (stream + attended)[:, 0, 1:]
        labels = ((codes == 0).cumsum(1) >= 5).float()
        loss = nn.functional.binary_cross_entropy_with_logits(out(stream + stage(stream))[..., 0], labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def training_speed():
    usual_training_loop(2, 1)
    for length in (20, 200):
        train = partial(crasp.train, "example:at_least_5", length=length, steps=300)
        ours, theirs = best_of(train, 1), best_of(partial(usual_training_loop, length, 300), 1)
        yield length, ours, theirs, f"{theirs / ours:.1f}×"


def usual_library_loop(model, steps):
    """The same Hugging Face model on batches of 32 words of up to 50 tokens, padded to the longest."""
    optimiser = torch.optim.AdamW(model.parameters(), 0.01, fused=True)
    for _ in range(steps):
        lengths = torch.randint(1, 51, (32, 1))
        codes = torch.randint(2, (32, int(lengths.max())))
        labels = (
            ((1 - 2 * codes).cumsum(1) > 0).long().masked_fill(torch.arange(codes.shape[1]) >= lengths, -100)
        )
        ids, labels = (
            torch.nn.functional.pad(*pair)
            for pair in ((codes, (1, 0), "constant", 2), (labels, (1, 0), "constant", -100))
        )
        optimiser.zero_grad()
        model(ids, labels=labels, use_cache=False).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()


def library_speed():
    for arch, positions in ("gpt2", "learned"), ("llama", "rotary"):
        train = partial(crasp.train, "example:majority", arch=arch, positions=positions)
        model = train(steps=1, words=10).network
        ours, theirs = (
            best_of(partial(train, steps=500), 1),
            best_of(partial(usual_library_loop, model, 500), 1),
        )
        yield arch, ours, theirs, f"{theirs / ours:.1f}×"


def first_failures():
    words = np.random.default_rng(0).integers(2, size=(10_000, 100))
    for task in ("example:at_least_5", "example:majority"):
        for seed in range(5):
            model = crasp.train(task, seed=seed, steps=200).model
            accuracy = (crasp.run(model, words) == crasp.run(task, words)).mean()
            start = time.process_time()
            probe = crasp.probe(model, task, max_length=1_000)
            middle = time.process_time()
            answer = crasp.diff(model, task)
            seconds = middle - start, time.process_time() - middle
            lengths = (found.witness.length if found.shortest else found.verdict for found in (probe, answer))
            yield task.removeprefix("example:"), seed, f"{accuracy:.2%}", *lengths, *seconds


def hidden_faults():
    """Functions that are right but for one kind of word, which the probe is told nothing about."""
    faults = {
        "40 b's in a row": ("example:at_least_5", lambda w: w.count("a") >= 5 and "b" * 40 not in "".join(w)),
        "needs a lead of 1%": ("example:majority", lambda w: w.count("a") > 1.01 * w.count("b")),
        "sees the last 64 tokens": ("example:at_least_5", lambda w: w[-64:].count("a") >= 5),
    }
    rng = random.Random(0)
    for (name, (task, function)), shortest in zip(faults.items(), (45, 201, 65), strict=True):
        start = time.process_time()
        probe = crasp.probe(function, task)
        seconds = time.process_time() - start
        words = [rng.choices("ab", k=rng.randint(1, 256)) for _ in range(probe.words_tried)]
        pairs = zip(words, crasp.run(task, ["".join(word) for word in words]), strict=True)
        by_chance = min((len(word) for word, label in pairs if function(word) != label), default="none")
        yield (
            name,
            shortest,
            probe.witness.length if probe.witness else "none",
            probe.words_tried,
            seconds,
            by_chance,
        )


def two_of_three(train, effort):
    """A cell for each seed, until two of them agree."""
    cells, proved = [], []
    while 2 not in (proved.count(True), proved.count(False)):
        start, training = sum(os.times()[:4]), train(seed=len(proved))
        proved.append(training.proved)
        seconds = sum(os.times()[:4]) - start
        cells.append(f"{seconds:.0f} s ({effort(training)})" if training.proved else "no proof")
    return *cells, *[""] * (3 - len(cells))


def proofs():
    for name, task in PROOF_TASKS.items():
        yield name, *two_of_three(partial(crasp.train, task, until_proved=True), lambda found: found.starts)


def lengths():
    for name, (task, layers, length) in LENGTH_TASKS.items():
        train = partial(crasp.train, task, arch="gpt2", layers=layers, until_length=length)
        yield name, layers, length, *two_of_three(train, lambda found: len(found.added))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proofs", action="store_true", help="only --until-proved (minutes)")
    parser.add_argument("--lengths", action="store_true", help="only --until-length (minutes)")
    torch.set_num_threads(1)
    chosen, seeds = parser.parse_args(), [f"Seed {seed}" for seed in range(3)]
    if chosen.proofs:
        print_table("CPU time to a proof (starts)", ["Task", *seeds], proofs())
    if chosen.lengths:
        print_table(
            "CPU time to a proved length (words added)", ["Task", "Layers", "Length", *seeds], lengths()
        )
    if chosen.proofs or chosen.lengths:
        return
    header = ["Task", "Seed", "Random words of length 100", "probe", "diff", "probe (s)", "diff (s)"]
    print_table("First failures of trained models", header, first_failures())
    header = ["Fault", "Shortest", "probe finds", "Calls", "Time (s)", "As many random words find"]
    print_table("Probing a function", header, hidden_faults())
    header = ["Length", "crasp.train (s)", "Usual loop (s)", "Speed-up"]
    print_table("300 training steps", header, training_speed())
    print_table("500 steps of a Hugging Face model", ["Model", *header[1:]], library_speed())


if __name__ == "__main__":
    main()

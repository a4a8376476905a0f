"""Training, probing and sweeps. `--proofs` runs `train --until-proved` on five tasks and five seeds."""

import argparse
import random
import time
from functools import partial

import numpy as np
import torch
from harness import best_of, print_table

import crasp

PROOF_TASKS = {
    '#"a" >= 5': "example:at_least_5",
    '#"a" == 3': "example:exactly_3",
    '#"a" >= 2 && #"b" >= 2': "example:two_of_each",
    "a*b*": "example:a_then_b",
    "majority": "example:majority",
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


def proofs():
    for name, task in PROOF_TASKS.items():
        cells, proved = [], 0
        for seed in range(5):
            start, cpu_start = time.perf_counter(), time.process_time()
            training = crasp.train(task, until_proved=True, seed=seed)
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
            if training.proved:
                assert crasp.probe(training.model, task, max_length=500).witness is None
            proved += training.proved
            effort = f"{seconds:.1f} s ({cpu:.1f}, {training.starts}, {len(training.failures)})"
            cells.append(effort if training.proved else "no proof")
        yield f"`{name}`", training.settings.layers, f"{proved} of 5", *cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proofs", action="store_true", help="run the 25 proofs alone (minutes)")
    torch.set_num_threads(1)
    if parser.parse_args().proofs:
        header = ["Task", "Layers", "Proved", *(f"Seed {seed}" for seed in range(5))]
        print_table(
            "Time to a proof (CPU seconds of the training process, starts, failures retrained on)",
            header,
            proofs(),
        )
        return
    header = ["Task", "Seed", "Random words of length 100", "probe", "diff", "probe (s)", "diff (s)"]
    print_table("First failures of trained models", header, first_failures())
    header = ["Fault", "Shortest", "probe finds", "Calls", "Time (s)", "As many random words find"]
    print_table("Probing a function", header, hidden_faults())
    header = ["Length", "crasp.train (s)", "Usual loop (s)", "Speed-up"]
    print_table("300 training steps", header, training_speed())


if __name__ == "__main__":
    main()

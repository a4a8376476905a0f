"""How short a failure `probe` finds, and how soon. `--fresh` uses models that are trained on the spot.

Times are CPU seconds. `--fresh` uses only what release 0.1.0 had, so that release can run it too.
"""

import argparse
import json
from pathlib import Path
from time import process_time

import numpy as np
import torch
import transformers

import crasp

MODELS = Path(__file__).parents[1] / "tests" / "models"
SEEDS = range(100, 103)
FRESH = [
    ("gpt2", 3, "example:dyck"),
    ("gpt2", 3, "example:majority"),
    ("llama", 2, "example:dyck"),
    ("llama", 2, "example:majority"),
    ("llama", 3, "example:at_least_5"),
    ("llama", 1, "example:majority"),
]


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def known_failures():
    from crasp.budget import Budget
    from crasp.checking.climbing import Climber
    from crasp.machine.lowered_tasks import as_task

    row("Model", "Known failure", "Found, by seed", "Slowest to reach the known length")
    for case in map(json.loads, (MODELS / "cases.jsonl").read_text().splitlines()):
        model, task = (
            crasp.load(MODELS / case["model"], tokens=case["tokens"]),
            crasp.load(MODELS / case["task"]),
        )
        task = as_task(task)
        tokens = model.tokens_with(task)
        posed, found, times = model.on(tokens, task.names), [], []
        for seed in SEEDS:
            start, longest = process_time(), min(400, posed.longest or 400)
            climber = Climber(task, tokens, posed.quick_margins, longest, Budget(600), seed=seed)
            for _ in climber.steps():
                if climber.failure and len(climber.failure) <= case["fails_at"]:
                    break
            found.append(climber.failure and len(climber.failure))
            times.append(process_time() - start)
        row(Path(case["model"]).name, case["fails_at"], ", ".join(map(str, found)), f"{max(times):.1f} s")


def trained(kind, layers, task, seed):
    """Width 16, on every prefix of words of length 30. GPT-2 has no positions, and Llama rotary ones."""
    torch.manual_seed(seed)
    shape = {"vocab_size": 3, "hidden_size": 16, "num_hidden_layers": layers, "num_attention_heads": 2}
    extra = (
        {"intermediate_size": 32} if kind == "llama" else {"resid_pdrop": 0, "attn_pdrop": 0, "embd_pdrop": 0}
    )
    ids = {"bos_token_id": 2, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(kind, **shape, **extra, **ids, classifier_dropout=0.0)
    model = transformers.AutoModelForTokenClassification.from_config(config)
    if kind == "gpt2":
        model.transformer.wpe.weight.requires_grad_(False).zero_()
    rng, optimizer = np.random.default_rng(seed), torch.optim.Adam(model.parameters(), 0.004)
    for step in range(800):
        # Half of the words keep their counts close, and never have more b's than a's.
        codes = (rng.random((32, 30)) < rng.random((32, 1))).astype(int)
        codes[:16] = np.diff(np.abs(rng.choice([-1, 1], (16, 30)).cumsum(1)), prepend=0) < 0
        labels = torch.tensor(crasp.run(task, codes, positions=True)).long()
        logits = model(torch.tensor(np.pad(codes, ((0, 0), (1, 0)), constant_values=2))).logits[:, 1:]
        torch.nn.functional.cross_entropy(logits.mT, labels).backward()
        optimizer.param_groups[0]["lr"] = 0.004 * min(1, (800 - step) / 300)
        optimizer.step()
        optimizer.zero_grad()
    return model


def fresh_models(folder):
    row("Model", "Layers", "Task", "Failure", "Time")
    for seed, (kind, layers, task) in enumerate(FRESH):
        if not (folder / str(seed)).exists():
            trained(kind, layers, crasp.load(task), seed).save_pretrained(folder / str(seed))
        model = transformers.AutoModelForTokenClassification.from_pretrained(folder / str(seed))
        start = process_time()
        witness = crasp.probe(model, task, bos=2, timeout=600).witness
        row(kind, layers, task, witness and witness.length, f"{process_time() - start:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fresh", type=Path, metavar="FOLDER", help="where the fresh models are kept")
    folder = parser.parse_args().fresh
    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    fresh_models(folder) if folder else known_failures()

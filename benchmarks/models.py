"""`diff` on Hugging Face models: known ones, newly trained ones, a far failure, and brute force."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from harness import CRASP, print_table  # noqa: E402

KNOWN = ROOT / "tests" / "models"
CLEAR_LEAD = '20 * (#"a" - #"b") >= #true || 20 * (#"b" - #"a") >= #true'

# The task, the architecture, its positions, and its layers, heads and width.
FRESH = [
    ("task:dyck", "gpt2", "none", 2, 2, 16),
    ("task:dyck", "llama", "none", 2, 4, 32),
    ("task:dyck_2", "gpt2", "none", 2, 2, 32),
    ("task:dyck_4", "gpt2", "none", 2, 4, 64),
    ("task:anbncn", "gpt2", "none", 2, 2, 32),
    ("task:blocks(k=3)", "gpt2", "none", 2, 1, 16),
    ("task:tomita_7", "llama", "none", 2, 2, 32),
    ("task:tomita_2", "gpt2", "none", 2, 1, 16),
    ("task:tomita_1", "gpt2", "none", 1, 1, 16),
    ("task:tomita_1", "llama", "rotary", 1, 2, 32),
    ("task:aa_star", "gpt2", "learned", 1, 1, 16),
    ("task:tomita_2", "gpt2", "learned", 1, 4, 64),
    ("task:tomita_4", "llama", "rotary", 2, 2, 32),
    ("task:dyck", "gpt2", "learned", 2, 2, 32),
    ("task:binary_majority", "gpt2", "none", 1, 2, 16),
    ("task:binary_majority", "gpt2", "learned", 1, 4, 32),
    ("task:binary_majority", "llama", "rotary", 1, 4, 64),
    ("next:task:dyck", "gpt2", "none", 1, 4, 64),
    ("next:task:dyck_4", "llama", "none", 1, 2, 32),
    ("next:task:anbncn", "gpt2", "none", 2, 4, 32),
]

# Release 0.1.0 needs this glue, and a task that is one of its programs or regexes.
_OLD_PROBE = """
import json, sys, time, torch, transformers, crasp
folder, task, timeout = sys.argv[1:]
ids = transformers.AutoTokenizer.from_pretrained(folder).get_vocab()
model = transformers.AutoModelForTokenClassification.from_pretrained(folder)
start = time.perf_counter()
limits = {"timeout": float(timeout), "max_length": min(256, model.config.max_position_embeddings - 1)}
found = crasp.probe(model, task, token_ids=ids, bos=model.config.bos_token_id, **limits)
print(json.dumps({**found.to_json(), "seconds": time.perf_counter() - start}))
"""


def command(*arguments):
    """The JSON answer of a whole command, and its seconds."""
    start = time.perf_counter()
    output = subprocess.run([*CRASP, *map(str, arguments), "--json"], capture_output=True, check=False)
    return json.loads(output.stdout), time.perf_counter() - start


def outcome(answer):
    """The length proved, and the length of the failure."""
    proved = "all" if answer["verdict"] == "equivalent" else answer["none_up_to"]
    return proved, answer["witness"]["length"] if answer["witness"] else "none"


def known(options):
    def rows():
        for case in map(json.loads, (KNOWN / "cases.jsonl").read_text().splitlines()):
            model, task = KNOWN / case["model"], KNOWN / case["task"]
            answer, seconds = command("diff", model, task, "--tokens", case["tokens"], "--timeout", 24)
            yield model.name, *outcome(answer), seconds
        within = "--tokens", "a,b,bos", "--within", CLEAR_LEAD
        answer, seconds = command("diff", KNOWN / "majority_1_layer", KNOWN / "majority.cr", *within)
        yield "majority_1_layer, lead of 5%", *outcome(answer), seconds

    print_table("Known models", ["Model", "Proved up to", "Failure", "Command (s)"], rows())


def train(options):
    import crasp

    options.folder.mkdir(exist_ok=True)
    for number, (task, arch, positions, layers, heads, width) in enumerate(FRESH):
        shape = {"arch": arch, "positions": positions, "layers": layers, "heads": heads, "width": width}
        if not (folder := options.folder / str(number)).exists():
            seed = options.seed + number
            crasp.train(task, **shape, offsets=positions == "learned", length=40, seed=seed, out=folder)


def fresh(options):
    import crasp

    def rows():
        for number, (task, *shape) in list(enumerate(FRESH))[options.first : options.last]:
            model, start = crasp.load(options.folder / str(number)), time.perf_counter()
            answer = crasp.diff(model, task, timeout=options.timeout).to_json()
            yield task, " ".join(map(str, shape)), *outcome(answer), time.perf_counter() - start

    print_table("New models", ["Task", "Model", "Proved up to", "Failure", "Seconds"], rows())


def old_probe(options):
    import crasp

    def rows():
        for number, (task, *_) in list(enumerate(FRESH))[options.first : options.last]:
            if len((loaded := crasp.load(task)).names) == 1:
                text = str(loaded.language) if loaded.program else crasp.convert(task, "core").text
                arguments = [
                    sys.executable,
                    "-c",
                    _OLD_PROBE,
                    options.folder / str(number),
                    text,
                    options.timeout,
                ]
                environment = {**os.environ, "PYTHONPATH": str(options.release)}
                answer = json.loads(subprocess.check_output(list(map(str, arguments)), env=environment))
                yield task, *outcome(answer), answer["seconds"]

    print_table("probe of release 0.1.0", ["Task", "Proved up to", "Failure", "Seconds"], rows())


def far(options):
    """Moves a trained model's threshold, after either last token, to just above one half."""
    import numpy as np
    import torch
    import transformers

    import crasp
    from crasp.transformer.floating.forward import from_counts

    module = transformers.AutoModelForTokenClassification.from_pretrained(KNOWN / "majority_1_layer").double()
    bias, embedding = module.classifier.bias, module.transformer.wte.weight

    def leads(length):
        """On words with one a more than b's that end in a, and in b."""
        model, half = crasp.load(module, tokens="a,b,bos").architecture, length // 2
        counts = np.array([[half + 1.0, half, 1]] * 2)
        return np.diff(model.logits(from_counts(model, np.arange(3), counts, np.arange(2))).center)[:, 0]

    def move(steps):
        with torch.no_grad():
            bias[1] += steps[0]
            embedding[1, 0] += steps[1]

    def rows():
        for length in 10**4, 10**5, 10**6, 10**7:
            for _ in range(12):
                before, slopes = leads(length), []
                for step in 1e-7 * np.eye(2):
                    move(step)
                    slopes.append((leads(length) - before) / 1e-7)
                    move(-step)
                move(np.linalg.solve(np.array(slopes).T, -before) * 0.9)
            model, start = crasp.load(module, tokens="a,b,bos"), time.perf_counter()
            answer = crasp.diff(model, "example:majority", timeout=options.timeout).to_json()
            yield length, *outcome(answer), time.perf_counter() - start

    print_table("Far failures", ["Aimed at", "Proved up to", "Failure", "Seconds"], rows())


def soundness(options):
    from floating_support import SHAPES, check_against_brute_force

    failures = Counter()
    for seed in range(1000 + options.first, 1000 + (options.last or 500)):
        try:
            failures[check_against_brute_force(SHAPES[seed % len(SHAPES)], seed, 12) or "none"] += 1
        except AssertionError as error:
            print(f"seed {seed} differs from brute force: {error}", flush=True)
            failures["differs"] += 1
    print_table("Against brute force", ["First failure", "Models"], sorted(failures.items(), key=str))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (known, train, fresh, old_probe, far, soundness)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--folder", type=Path, default=Path("fresh_models"), help="where `train` puts them")
    parser.add_argument("--seed", type=int, default=0, help="that of the first model that `train` makes")
    parser.add_argument("--release", type=Path, help="the src folder of release 0.1.0, for `old_probe`")
    parser.add_argument("--timeout", type=float, default=60)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--last", type=int)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)

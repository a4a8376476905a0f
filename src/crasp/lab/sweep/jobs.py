"""A job trains and tests one model of a sweep. It touches no files, so a worker needs no shared disk."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.metadata import version
from math import inf
from typing import Any

import numpy as np

from crasp.budget import Budget
from crasp.decide.questions import find_difference
from crasp.lab.coded import CodedInput, last_positions, padded
from crasp.lab.probe.probing import Prober
from crasp.lab.probe.subjects import of_language
from crasp.lab.train.settings import TrainingSettings
from crasp.logic.alphabet import Tokens
from crasp.machine.reader import Language
from crasp.transformer.fixed.model import Transformer

Row = dict[str, Any]


@dataclass(frozen=True)
class Testing:
    """`timeout` and `memory` limit only `diff`, which settles what probing up to `max_length` does not."""

    lengths: tuple[int, ...]
    words: int
    max_length: int
    timeout: float
    memory: int


@dataclass(frozen=True)
class Job:
    language: Language
    tokens: Tokens
    settings: TrainingSettings
    device: str
    testing: Testing

    def key(self, fingerprint: str) -> str:
        """Changes with all that was asked for. The record says which release of crasp answered."""
        # A GPU rounds otherwise than a processor, and so trains other weights. Its number does not matter.
        parts = fingerprint, asdict(self.settings), self.device.partition(":")[0], asdict(self.testing)
        return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def first_failures(rows: Sequence[Row]) -> dict[str, dict[int, list[Row]]]:
    """One row of each run, by task and training length."""
    grouped: dict[str, dict[int, list[Row]]] = {}
    for row in rows:
        if row["test_length"] == rows[0]["test_length"]:
            grouped.setdefault(row["task"], {}).setdefault(row["train_length"], []).append(row)
    return grouped


def run_job(job: Job) -> tuple[Row, Transformer]:
    from crasp.lab.train.training import RunOptions, train_plainly

    task = CodedInput(job.language, job.tokens)
    # Jobs fill the cores between them, and with one thread sums round alike on every worker.
    training = train_plainly(task, job.settings, RunOptions(Budget(inf), job.device, one_thread=True))
    model = CodedInput(training.model, job.tokens)
    return {
        "train_accuracy": training.rounding.accuracy_after,
        **_first_failure(model, task, job),
        "tests": [_accuracies(model, task, length, job.testing.words) for length in job.testing.lengths],
        "crasp_version": version("crasp"),
    }, training.model


def _first_failure(model: CodedInput, task: CodedInput, job: Job) -> Row:
    testing = job.testing
    # Probing has no time limit here, so that its answer does not depend on the worker's speed.
    probe = Prober(of_language(model), task, Budget(inf), seed=job.settings.seed).run(testing.max_length)
    word, settled = probe.witness, probe.shortest
    if not settled:
        budget = Budget(testing.timeout, testing.memory)
        finding = find_difference(model.language, task.language, task.tokens, budget)
        if finding.proved or word is None:
            word, settled = finding.word, finding.proved
    return {
        "verdict": "different" if word else "equivalent" if settled else "unknown",
        "first_failure": word and word.length,
        "shortest": word and settled,
        "witness": word and str(word),
    }


def _accuracies(model: CodedInput, task: CodedInput, length: int, count: int) -> Row:
    def accuracy(*draws: list[bytes]) -> float | None:
        """The mean over the draws that have any words."""
        shares = [
            (model.verdicts(codes) == task.verdicts(codes))[last_positions(inside)].mean()
            for codes, inside in map(padded, filter(None, draws))
        ]
        return round(float(np.mean(shares)), 6) if shares else None

    # Every model is tested on the same words. A sampler never repeats one, so each kind has its own.
    first, second = (task.sampler(seed, Budget(inf)) for seed in (0, 1))
    lengths = range(length, length + 1)
    uniform = np.random.default_rng(length).integers(len(task.tokens), size=(count, length), dtype=np.uint8)
    halves = (draw(lengths, -(-count // 2)) for draw in (first.accepted, first.rejected))
    return {
        "test_length": length,
        "random_accuracy": accuracy([row.tobytes() for row in uniform]),
        "balanced_accuracy": accuracy(*halves),
        "boundary_accuracy": accuracy(second.boundary(lengths, count)),
    }

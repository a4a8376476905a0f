"""A job trains and tests one model of a sweep. It touches no files, so a worker needs no shared disk."""

import json
import pickle
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.metadata import version
from math import inf
from typing import Any

import numpy as np

from crasp.budget import Budget
from crasp.checking.rows import Rows, last_marks, padded
from crasp.decide.questions import find_difference
from crasp.lab.coded import CodedTask
from crasp.lab.train.first_failures import FirstFailure, by_probing
from crasp.lab.train.settings import ArchSettings, RunOptions, TrainingSettings
from crasp.logic.alphabet import Tokens
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.numbers import Mask

Cells = dict[str, Any]
# A fixed-point model, or the files of a library model's folder.
Trained = Transformer | Mapping[str, bytes]

# No run is likely to train with this seed, so the test words are not its training words.
_TEST_SEED = 2**31 - 1


@dataclass(frozen=True)
class Testing:
    """Accuracy is measured at `lengths`, or else in `bins`. `timeout` and `memory` limit only `diff`."""

    lengths: tuple[int, ...]
    words: int
    max_length: int
    timeout: float
    memory: int
    bins: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Job:
    """`task` was pickled by this sweep, with any functions that it holds."""

    task: bytes
    tokens: Tokens
    settings: TrainingSettings | ArchSettings
    device: str
    testing: Testing

    def key(self, fingerprint: str) -> str:
        """Changes with all that was asked for. The record says which release of crasp answered."""
        testing = {name: x for name, x in asdict(self.testing).items() if x or name != "bins"}
        # A GPU rounds otherwise than a processor, and so trains other weights. Its number does not matter.
        parts = [fingerprint, self.settings.chosen, self.device.partition(":")[0], testing]
        if isinstance(self.settings, TrainingSettings) and self.settings.insists_on_default_grid:
            parts.append("this grid")
        return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def run_job(job: Job) -> tuple[Cells, Trained]:
    """The record of a run, and its model."""
    task = CodedTask(pickle.loads(job.task), job.tokens)
    task = task.closed if isinstance(job.settings, ArchSettings) else task
    # Jobs fill the cores between them, and with one thread sums round alike on every worker.
    options = RunOptions(Budget(inf), job.device, one_thread=True)
    bins = {
        f"accuracy_{low}-{high}": task.words(range(low, high + 1), job.testing.words, _TEST_SEED)
        for low, high in job.testing.bins
    }
    run = _run_library_model if isinstance(job.settings, ArchSettings) else _run_fixed_model
    record, trained, is_right = run(task, job.settings, job.testing, options, bins)
    if bins:
        record["tests"] = [{column: _share_right(words, is_right) for column, words in bins.items()}]
    return record | {"crasp_version": version("crasp")}, trained


# The record so far, the model, and at which positions of some rows it is right.
_Outcome = tuple[Cells, Trained, Callable[[Rows], Mask]]


def _run_library_model(
    task: CodedTask, settings: Any, testing: Testing, options: RunOptions, bins: Cells
) -> _Outcome:
    from crasp.checking.check import check_model
    from crasp.checking.evidence import Question
    from crasp.lab.train.library.fitting import train_arch

    longest = max((len(word) for words in bins.values() for word in words), default=0)
    training = train_arch(task, settings, options, longest)
    model, tokens = training.model, task.tokens
    posed, budget = model.on(tokens, task.names), Budget(testing.timeout, testing.memory)
    max_length = None if model.sees_only_counts else max(testing.max_length, longest)
    evidence = check_model(posed, task.task, tokens, budget, max_length=max_length)

    def is_right(codes: Rows) -> Mask:
        return posed.quick_margins(codes, task.labels(codes)) > 0

    # A search that ran out of time may have missed a failure that the test words show.
    for codes, inside in map(padded, () if evidence.proved else filter(None, bins.values())):
        for end, row in np.argwhere((inside & ~is_right(codes)).T)[:1]:
            question = Question(posed, task.task, tokens, max_length, Budget(inf))
            evidence.judge(question, task.decode(codes[row, : end + 1]), "testing")
    last = min(filter(None, (max_length, posed.longest)), default=None)
    cells = _failure_cells(FirstFailure.of(evidence), last)
    return {"train_accuracy": training.accuracy, **cells}, training.files, is_right


def _run_fixed_model(
    task: CodedTask, settings: Any, testing: Testing, options: RunOptions, _bins: Cells
) -> _Outcome:
    from crasp.lab.train.adam import training_mode
    from crasp.lab.train.training import train_plainly

    training = train_plainly(task, settings, options)
    model, reader = training.model, training.model.reader(task.tokens)
    # Probing has no time limit here, so that its answer does not depend on the worker's speed.
    with training_mode(settings, one_thread=True):
        before, found = (
            by_probing(each, task, testing.max_length, settings.seed, Budget(inf))
            for each in (training.network, model)
        )
    if not found.shortest:
        finding = find_difference(model, task.language, task.tokens, Budget(testing.timeout, testing.memory))
        if found.witness is not None:
            finding.found(found.witness, "search")
        finding.exclude_up_to(found.none_up_to or 0, "search")
        found = FirstFailure.of(finding)

    def is_right(codes: Rows) -> Mask:
        return np.asarray(reader.verdicts(codes) == task.verdicts(codes))

    record = {
        "train_accuracy": training.rounding.accuracy_after,
        **_failure_cells(found),
        "network_first_failure": before.witness and before.witness.length,
        "network_shortest": before.shortest,
        "tests": [_accuracies(is_right, task, length, testing.words) for length in testing.lengths],
    }
    return record, model, is_right


def _failure_cells(found: FirstFailure, last: int | None = None) -> Cells:
    """`last` is the greatest length that was asked about."""
    word, reach = found
    verdict = "equivalent" if reach is None else "agrees" if last and reach >= last else "unknown"
    return {
        "verdict": "different" if word else verdict,
        "first_failure": word and word.length,
        "shortest": found.shortest,
        "witness": word and str(word),
        "none_up_to": reach,
    }


def _share_right(words: list[bytes], is_right: Callable[[Rows], Mask]) -> float | None:
    """The share of the words that are right at every position."""
    if not words:
        return None
    codes, inside = padded(words)
    return round(float((is_right(codes) | ~inside).all(1).mean()), 6)


def _accuracies(is_right: Callable[[Rows], Mask], task: CodedTask, length: int, count: int) -> Cells:
    def accuracy(*draws: list[bytes]) -> float | None:
        """The mean over the draws that have any words."""
        shares = [
            is_right(codes)[last_marks(inside)].mean() for codes, inside in map(padded, filter(None, draws))
        ]
        return round(float(np.mean(shares)), 6) if shares else None

    # Every model is tested on the same words. A sampler never repeats one, so each kind has its own.
    first, second = task.sampler(0), task.sampler(1)
    lengths = range(length, length + 1)
    uniform = np.random.default_rng(length).integers(len(task.tokens), size=(count, length), dtype=np.uint8)
    halves = (draw(lengths, -(-count // 2)) for draw in (first.accepted, first.rejected))
    return {
        "test_length": length,
        "random_accuracy": accuracy([row.tobytes() for row in uniform]),
        "balanced_accuracy": accuracy(*halves),
        "boundary_accuracy": accuracy(second.boundary(lengths, count)),
    }

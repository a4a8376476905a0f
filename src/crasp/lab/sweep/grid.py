"""A grid is the runs that a sweep's arguments stand for, all checked before any work starts."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from crasp.budget import Budget
from crasp.errors import InputError, LimitError, whole_number
from crasp.lab.coded import CodedInput
from crasp.lab.probe.probing import probe_length
from crasp.lab.sweep.jobs import Job, Row, Testing
from crasp.lab.train.settings import MAX_TRAINING_TOKENS, TrainingSettings

MAX_SWEEP_RUNS = 100_000

Numbers = int | Iterable[int]


@dataclass(frozen=True)
class SweepGrid:
    """`runs` has each run's task name and key. Equal tasks share their `jobs`, which go by key."""

    tasks: dict[str, CodedInput]
    testing: Testing
    runs: list[tuple[str, str]]
    jobs: dict[str, Job]


def planned_grid(
    tasks: dict[str, CodedInput], lengths: Numbers, seeds: Numbers, settings: Row, device: str, test: Testing
) -> SweepGrid:
    if shadowed := sorted({"length", "seed"} & settings.keys()):
        raise InputError(f"a sweep takes {shadowed[0]}s, a list, in place of {shadowed[0]}")
    if not tasks:
        raise InputError("a sweep needs at least one task")
    lengths, seeds = _listed("training length", lengths, least=1), _listed("seed", seeds, least=0)
    if (runs := len(tasks) * len(lengths) * len(seeds)) > MAX_SWEEP_RUNS:
        raise LimitError(f"the grid has {runs:,} runs, past the limit of {MAX_SWEEP_RUNS:,}")
    grid = SweepGrid(tasks, test, [], {})
    for (name, task), length, seed in product(tasks.items(), lengths, seeds):
        chosen = TrainingSettings.of(settings | {"length": length, "seed": seed}, len(task.tokens))
        job = Job(task.language, task.tokens, chosen, str(device), test)
        grid.jobs[key := job.key(task.fingerprint)] = job
        grid.runs.append((name, key))
    return grid


def checked_testing(lengths: Numbers, words: int, max_length: int, timeout: float, memory: int) -> Testing:
    lengths, words = _listed("test length", lengths, least=1), whole_number("test_words", words, least=1)
    if words * probe_length("a test length", lengths[-1]) > MAX_TRAINING_TOKENS:
        raise LimitError(f"test words times test length is past the limit of {MAX_TRAINING_TOKENS:,}")
    budget = Budget(float(timeout), whole_number("memory", memory, least=1))
    return Testing(lengths, words, probe_length("max_length", max_length), budget.timeout, budget.memory)


def _listed(name: str, numbers: Numbers, *, least: int) -> tuple[int, ...]:
    """Sorted, and without repeats."""
    is_list = isinstance(numbers, Iterable) and not isinstance(numbers, str)
    given: Any = numbers if is_list else [numbers]
    found = [whole_number(f"a {name}", number, least=least) for number in islice(given, MAX_SWEEP_RUNS + 1)]
    if not found:
        raise InputError(f"a sweep needs at least one {name}")
    if len(found) > MAX_SWEEP_RUNS:
        raise LimitError(f"the list of {name}s is past the limit of {MAX_SWEEP_RUNS:,}")
    return tuple(sorted(set(found)))

"""Training over a grid of tasks, models, lengths and seeds."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from os import PathLike
from typing import Any

from crasp.api.bounds import bound
from crasp.api.inputs import Alphabet, Source, load_tasks
from crasp.budget import DEFAULT_MEMORY, Budget, Progress
from crasp.errors import LimitError, UnsupportedError, whole_number
from crasp.files import StrPath
from crasp.lab.coded import CodedTask
from crasp.lab.sweep.executors import chosen_workers
from crasp.lab.sweep.grid import Bins, Numbers, planned_grid, planned_tests
from crasp.lab.sweep.jobs import Cells, Testing
from crasp.lab.sweep.sweeping import Sweep, run_sweep
from crasp.logic.alphabet import closed_alphabet


def sweep(
    tasks: Iterable[Source] | Mapping[str, Source],
    *,
    out: StrPath,
    lengths: Numbers | None = None,
    seeds: Numbers = (0, 1, 2),
    test_lengths: Numbers | None = None,
    bins: Bins | None = None,
    test_words: int = 200,
    max_length: int = 256,
    executor: Executor | None = None,
    cluster: str | None = None,
    workers: int | None = None,
    device: str = "cpu",
    alphabet: Alphabet = None,
    timeout: float = 10.0,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
    **settings: Any,
) -> Sweep:
    """Trains a model for each task, shape, length and seed. Tables and plots go to the folder `out`.

    The settings are those of `train`, where `arch`, `positions` and `layers` may be lists. Accuracy is
    measured in `bins`, such as "1-50,51-100", or without `arch` at `test_lengths`. `timeout` limits each
    call of `diff` and `bound`. A mapping gives the tasks their names, and one number is a list of one.

    Runs go to `executor`, to the Dask scheduler at `cluster`, or to `workers` local processes (one a core).
    Those already in `out` are not repeated.
    """
    targets = {}
    for name, source in _named(tasks).items():
        (task,), tokens = load_tasks(source, alphabet=alphabet)
        targets[name] = CodedTask(task, tokens)
    budget = Budget(float(timeout), whole_number("memory", memory, least=1))
    testing = partial(planned_tests, test_lengths, bins, test_words, max_length, budget)
    grid = planned_grid(targets, lengths, seeds, settings, device, testing)
    starting = chosen_workers(executor, cluster, workers)
    return run_sweep(grid, out, starting, _bracket, progress or (lambda *_: None))


def _named(tasks: Iterable[Source] | Mapping[str, Source]) -> Mapping[str, Source]:
    if isinstance(tasks, Mapping):
        return tasks
    listed: list[Any] = [tasks] if isinstance(tasks, str) or not isinstance(tasks, Iterable) else list(tasks)
    return {
        str(task) if isinstance(task, str | PathLike) else f"task {place}": task
        for place, task in enumerate(listed, 1)
    }


def _bracket(task: CodedTask, testing: Testing) -> Cells:
    """The task's training length, or None twice where it has none, as for a regex that no program defines."""
    alphabet = closed_alphabet(task.tokens)
    try:
        found = bound(task.language, alphabet=alphabet, timeout=testing.timeout, memory=testing.memory)
    except (UnsupportedError, LimitError):
        return {"lower": None, "upper": None}
    return {"lower": found.lower, "upper": found.upper}

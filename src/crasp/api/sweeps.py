"""Training over a grid of tasks, lengths and seeds."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from os import PathLike
from typing import Any

from crasp.api.bounds import bound
from crasp.api.inputs import Alphabet, Source, load_together
from crasp.budget import DEFAULT_MEMORY, Progress
from crasp.errors import LimitError, UnsupportedError
from crasp.files import StrPath
from crasp.lab.coded import CodedInput
from crasp.lab.sweep.executors import chosen_workers
from crasp.lab.sweep.grid import Numbers, checked_testing, planned_grid
from crasp.lab.sweep.jobs import Row, Testing
from crasp.lab.sweep.sweeping import Sweep, run_sweep
from crasp.logic.alphabet import closed_alphabet


def sweep(
    tasks: Iterable[Source] | Mapping[str, Source],
    *,
    out: StrPath,
    lengths: Numbers = (10, 20, 40),
    seeds: Numbers = (0, 1, 2),
    test_lengths: Numbers = (10, 20, 50, 100, 200),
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
    """Trains a model for each task, training length and seed. Tables and plots go to the folder `out`.

    Runs go to `executor`, to the Dask scheduler at `cluster`, or to `workers` local processes (one a core).
    Those already in `out` are not repeated. `timeout` limits each call of `diff` and `bound`, and the other
    settings are those of `train`. A mapping gives the tasks their names, and one number is a list of one.
    """
    targets = {}
    for name, source in _named(tasks).items():
        (language,), tokens = load_together(source, alphabet=alphabet)
        targets[name] = CodedInput(language, tokens)
    testing = checked_testing(test_lengths, test_words, max_length, timeout, memory)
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


def _bracket(task: CodedInput, testing: Testing) -> Row:
    """The task's training length, or None twice where it has none, as for a regex that no program defines."""
    alphabet = closed_alphabet(task.tokens)
    try:
        found = bound(task.language, alphabet=alphabet, timeout=testing.timeout, memory=testing.memory)
    except (UnsupportedError, LimitError):
        return {"lower": None, "upper": None}
    return {"lower": found.lower, "upper": found.upper}

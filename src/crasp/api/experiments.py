"""Training transformers, probing any model for failures, and sweeps."""

import sys
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from itertools import product
from math import inf
from os import PathLike
from typing import Any

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.errors import InputError, LimitError, UnsupportedError, needs_extra
from crasp.files import StrPath
from crasp.lab import subjects
from crasp.lab.executors import dask_executor, local_executor
from crasp.lab.jobs import Job, Record
from crasp.lab.probing import Probe, Prober, check_max_length
from crasp.lab.results import Training
from crasp.lab.settings import MAX_TRAINING_TOKENS, Settings
from crasp.lab.sweeping import MAX_SWEEP_RUNS, Folder, Sweep, run_jobs, tidy_rows
from crasp.lab.task import Task
from crasp.logic.alphabet import closed_alphabet

_PROOF_TIMEOUT = 120.0


def train(
    task: Source,
    *,
    out: StrPath | None = None,
    until_proved: bool = False,
    device: str = "cpu",
    alphabet: Alphabet = None,
    timeout: float | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
    **settings: Any,
) -> Training:
    """Trains a small causal transformer on `task`, and rounds it to a `log` or `fixed` model.

    With `until_proved` it retrains on the shortest failures that `diff` finds, until `diff` proves the model
    right at every length or `timeout` passes (by default two minutes; plain training has no limit).
    With `out` it writes the model file, and an interrupted call resumes when it is repeated.

    The settings are `length`, `kind`, `layers`, `heads`, `width`, `hidden`, `value_width`, `bits`,
    `fraction`, `words`, `steps`, `batch`, `learning_rate`, `round_aware` and `seed`.
    """
    chosen = Settings.of(settings, until_proved=until_proved)
    target = _task(task, alphabet)
    chosen.check_alphabet(len(target.tokens))
    with needs_extra("torch"):
        from crasp.lab.trainer import fitting_threads
        from crasp.lab.training import train_plainly

    default_timeout = _PROOF_TIMEOUT if until_proved else inf
    budget = Budget(default_timeout if timeout is None else timeout, memory)
    options = {"out": out, "device": device, "budget": budget, "progress": progress}
    with fitting_threads(chosen):
        if not until_proved:
            return train_plainly(target, chosen, **options)
        from crasp.lab.proving import train_until_proved

        return train_until_proved(target, settings, **options)


def probe(
    model: Source | Callable[..., Any],
    task: Source,
    *,
    max_length: int = 256,
    counts_only: bool = False,
    token_ids: Mapping[str, int] | None = None,
    bos: int | None = None,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    seed: int = 0,
    progress: Progress | None = None,
) -> Probe:
    """The shortest word up to `max_length` that can be found on which `model` and `task` disagree.

    `model` is any input, a function from a list of tokens to True or False, or a PyTorch module from ids
    [batch, position] to one logit or two, for each word or each position. A token's id is its place in the
    alphabet unless `token_ids` gives it, and `bos` is an id to put first.

    The check is exhaustive where both depend only on token counts and the last token. That is known of
    one-layer model files; `counts_only` says it of any other model.
    """
    budget, torch = Budget(timeout, memory), sys.modules.get("torch")
    is_module = torch is not None and isinstance(model, torch.nn.Module)
    if not is_module and (token_ids is not None or bos is not None):
        raise InputError("token ids and a start id apply only to a PyTorch module")
    with ExitStack() as stack:
        if callable(model):
            target = _task(task, alphabet)
            if is_module:
                reading = subjects.of_module(model, target.tokens, budget, token_ids=token_ids, bos=bos)
                subject = stack.enter_context(reading)
            else:
                subject = subjects.of_function(model, target.tokens, budget)
        else:
            (examined, language), tokens = load_together(model, task, alphabet=alphabet)
            subject, target = subjects.of_language(Task(examined, tokens)), Task(language, tokens)
        if counts_only:
            subject = replace(subject, counts_only=True)
        return Prober(subject, target, budget, seed=seed, progress=progress).run(max_length)


def sweep(
    tasks: Iterable[Source] | Mapping[str, Source],
    *,
    out: StrPath,
    lengths: Iterable[int] = (10, 20, 40),
    seeds: Iterable[int] = (0, 1, 2),
    test_lengths: Iterable[int] = (10, 20, 50, 100, 200),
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
    settings are those of `train`. A mapping gives the tasks their names.
    """
    with needs_extra("plot"):
        from crasp.lab.plots import plot_accuracy, plot_first_failure

    if shadowed := sorted({"length", "seed"} & settings.keys()):
        raise InputError(f"a sweep takes {shadowed[0]}s, a list, in place of {shadowed[0]}")
    targets = {name: _task(source, alphabet) for name, source in _named(tasks).items()}
    lengths, seeds, test_lengths = (tuple(sorted(set(values))) for values in (lengths, seeds, test_lengths))
    _check_grid(len(targets) * len(lengths) * len(seeds), test_lengths, test_words, max_length)
    pool, budget = _executor(executor, cluster, workers), Budget(timeout, memory)
    grid = []
    for (name, task), length, seed in product(targets.items(), lengths, seeds):
        chosen = Settings.of(settings | {"length": length, "seed": seed})
        chosen.check_alphabet(len(task.tokens))
        job = Job(
            task.language, task.tokens, chosen, test_lengths, test_words, max_length, device, timeout, memory
        )
        grid.append((name, job.key(task.fingerprint), job))

    folder, report = Folder(out), progress or (lambda *_: None)
    jobs = {key: job for _, key, job in grid}
    records, reused = run_jobs(jobs, folder, pool, report)
    rows = [row for name, key, job in grid for row in tidy_rows(name, job, records[key])]
    files, bounds = [folder.write_table("results.csv", rows)], list[Record]()
    for name, task in targets.items():
        report("bounding training lengths", len(bounds), len(targets))
        bounds.append({"task": name, **_bracket(task, folder, budget.timeout, budget.memory)})
    files.append(folder.write_table("bounds.csv", bounds))
    files.append(plot_accuracy(rows, folder.path / "accuracy.png"))
    files.append(plot_first_failure(rows, bounds, folder.path / "first_failure.png"))
    return Sweep(tuple(rows), tuple(bounds), len(jobs), reused, tuple(map(str, files)))


def _task(source: Source, alphabet: Alphabet) -> Task:
    (language,), tokens = load_together(source, alphabet=alphabet)
    return Task(language, tokens)


def _named(tasks: Iterable[Source] | Mapping[str, Source]) -> Mapping[str, Source]:
    if isinstance(tasks, Mapping):
        return tasks
    listed: list[Any] = [tasks] if isinstance(tasks, str) or not isinstance(tasks, Iterable) else list(tasks)
    return {
        str(task) if isinstance(task, str | PathLike) else f"task {place}": task
        for place, task in enumerate(listed, 1)
    }


def _check_grid(runs: int, test_lengths: tuple[int, ...], test_words: int, max_length: int) -> None:
    if not (runs and test_lengths and test_words > 0):
        raise InputError("a sweep needs at least one task, training length, seed, test length and test word")
    if runs > MAX_SWEEP_RUNS:
        raise LimitError(f"the grid has {runs:,} runs, past the limit of {MAX_SWEEP_RUNS:,}")
    for length in (*test_lengths, max_length):
        check_max_length(length)
    if test_words * test_lengths[-1] > MAX_TRAINING_TOKENS:
        raise LimitError(f"test words times test length is past the limit of {MAX_TRAINING_TOKENS:,}")


def _executor(
    executor: Executor | None, cluster: str | None, workers: int | None
) -> AbstractContextManager[Executor]:
    if sum(choice is not None for choice in (executor, cluster, workers)) > 1:
        raise InputError("choose one of an executor, a cluster and a number of workers")
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    if executor is not None:
        return nullcontext(executor)
    return local_executor(workers) if cluster is None else dask_executor(cluster)


def _bracket(task: Task, folder: Folder, timeout: float, memory: int) -> Record:
    """The task's training length, or None twice where it has none, as for a regex that no program defines."""
    from crasp.api.bounds import bound

    key = f"bound-{task.fingerprint[:20]}-{timeout:g}-{memory}"
    if (record := folder.read(key)) is None:
        try:
            found = bound(
                task.language, alphabet=closed_alphabet(task.tokens), timeout=timeout, memory=memory
            )
            record = {"lower": found.lower, "upper": found.upper}
        except (UnsupportedError, LimitError):
            record = {"lower": None, "upper": None}
        folder.write(key, record)
    return record

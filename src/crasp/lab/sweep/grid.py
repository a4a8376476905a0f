"""A grid is the runs that a sweep's arguments stand for, all checked before any work starts."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import islice, product
from typing import Any

from crasp.budget import Budget
from crasp.errors import InputError, LimitError, needs_extra, whole_number
from crasp.lab.coded import CodedTask
from crasp.lab.probe.probing import probe_length
from crasp.lab.sweep.jobs import Cells, Job, Testing
from crasp.lab.train.settings import (
    MAX_TRAINING_LENGTH,
    MAX_TRAINING_TOKENS,
    OWN_POSITIONS,
    ArchSettings,
    TrainingSettings,
)

MAX_SWEEP_RUNS = 100_000
MAX_BINS = 32

# What `arch` calls the model that `train` makes without it.
FIXED_POINT = "fixed-point"

Numbers = int | Iterable[int]
Names = str | Iterable[str]
Bins = str | Iterable[str | range | tuple[int, int]]


@dataclass(frozen=True)
class SweepGrid:
    """`runs` has each run's task name and key. Equal tasks share their `jobs`, which go by key."""

    tasks: dict[str, CodedTask]
    testing: Testing
    runs: list[tuple[str, str]]
    jobs: dict[str, Job]


def planned_grid(
    tasks: dict[str, CodedTask],
    lengths: Numbers | None,
    seeds: Numbers,
    settings: Cells,
    device: str,
    testing: Callable[[int | None], Testing],
) -> SweepGrid:
    """`settings` are `train`'s, with lists for `arch`, `positions` and `layers`.

    `testing` is told the greatest training length, if there are library models.
    """
    if shadowed := sorted({"length", "seed"} & settings.keys()):
        raise InputError(f"a sweep takes {shadowed[0]}s, a list, in place of {shadowed[0]}")
    if not tasks or settings.get("until_length"):
        raise InputError("a sweep needs at least one task, and trains plainly: without until_length")
    shapes = list(_shapes(settings))
    has_arch = any("arch" in shape for shape in shapes)
    lengths = ((ArchSettings.length,) if has_arch else (10, 20, 40)) if lengths is None else lengths
    lengths, seeds = _listed("training length", lengths, least=1), _listed("seed", seeds, least=0)
    if (runs := len(tasks) * len(shapes) * len(lengths) * len(seeds)) > MAX_SWEEP_RUNS:
        raise LimitError(f"the grid has {runs:,} runs, past the limit of {MAX_SWEEP_RUNS:,}")
    grid = SweepGrid(tasks, testing(lengths[-1] if has_arch else None), [], {})
    for name, task in tasks.items():
        with needs_extra("torch"):
            import cloudpickle  # type: ignore[import-untyped]
        pickled = cloudpickle.dumps(task.task)
        for shape, length, seed in product(shapes, lengths, seeds):
            chosen = shape | {"length": length, "seed": seed}
            if "arch" in shape:
                own: ArchSettings | TrainingSettings = ArchSettings.of(chosen)
            else:
                task.require_language()
                own = TrainingSettings.of(chosen, len(task.tokens))
            job = Job(pickled, task.tokens, own, str(device), grid.testing)
            key = job.key(task.fingerprint)
            grid.jobs[key] = job
            grid.runs.append((name, key))
    return grid


def _shapes(settings: Cells) -> Iterator[Cells]:
    """The settings of each kind of model. An architecture takes those of the positions that it can have."""
    archs = _names(settings.get("arch") or FIXED_POINT)
    positions = _names(settings.get("positions") or "none")
    depths = (None,) if settings.get("layers") is None else _listed("depth", settings["layers"], least=1)
    if unknown := [arch for arch in archs if arch not in (*OWN_POSITIONS, FIXED_POINT)]:
        raise InputError(f"arch must be gpt2, llama or {FIXED_POINT}, not {unknown[0]!r}")
    pairs = [(arch, own) for arch in archs for own in positions if own in ("none", OWN_POSITIONS.get(arch))]
    if unused := [name for name in (*positions, *archs) if not any(name in pair for pair in pairs)]:
        raise InputError(
            f"no run would have {unused[0]!r}: the positions are none, learned for gpt2, and rotary for llama"
        )
    if settings.get("offsets") and "learned" not in positions:
        raise InputError("--offsets needs learned among the --positions")
    fixed, library = ({field.name for field in fields(kind)} for kind in (TrainingSettings, ArchSettings))
    for (arch, own), layers in product(pairs, depths):
        offsets = settings.get("offsets") and own == "learned"
        shape = settings | {"arch": arch, "positions": own, "layers": layers, "offsets": offsets}
        if arch == FIXED_POINT:
            foreign = library - fixed if len(archs) > 1 else {"arch", "positions"}
        else:
            foreign = fixed - library if FIXED_POINT in archs else set()
        yield {name: value for name, value in shape.items() if name not in foreign}


def planned_tests(
    lengths: Numbers | None,
    bins: Bins | None,
    words: int,
    max_length: int,
    budget: Budget,
    trained: int | None,
) -> Testing:
    """Library models are tested in bins: by default up to the `trained` length, and in two more as wide."""
    if lengths is not None and (bins is not None or trained):
        raise InputError("with --arch or --bins, accuracy is measured in bins: leave --test-lengths out")
    if bins is None and trained:
        bins = [(place * trained + 1, (place + 1) * trained) for place in range(3)]
    spans = () if bins is None else _spans(bins)
    lengths = (10, 20, 50, 100, 200) if lengths is None else lengths
    lengths = () if spans else _listed("test length", lengths, least=1)
    longest = probe_length("a test length", max([*lengths, *(high for _, high in spans)]))
    if (words := whole_number("test_words", words, least=1)) * longest > MAX_TRAINING_TOKENS:
        raise LimitError(f"test words times test length is past the limit of {MAX_TRAINING_TOKENS:,}")
    if trained and longest > 3 * MAX_TRAINING_LENGTH:
        raise LimitError(f"with --arch, a bin has a limit of {3 * MAX_TRAINING_LENGTH:,} tokens")
    return Testing(
        lengths, words, probe_length("max_length", max_length), budget.timeout, budget.memory, spans
    )


def _spans(bins: Bins) -> tuple[tuple[int, int], ...]:
    """Each bin's least and greatest length. Papers print the dash between them as a longer one."""
    spans = set()
    parts: Any = (
        re.findall(r"\d+\s*[-\u2013]\s*\d+(?![^,;\s])|[^,;\s]+", bins) if isinstance(bins, str) else bins
    )
    for part in islice(parts, MAX_BINS + 1):
        match part:
            case str() if found := re.fullmatch(r"(\d{1,9})(?:\s*[-\u2013]\s*(\d{1,9}))?", part):
                low, high = int(found[1]), int(found[2] or found[1])
            case range(start=low, stop=stop, step=1):
                high = stop - 1
            case (low, high):
                pass
            case _:
                raise InputError(f"a bin is two lengths, as in 51-100, not {part!r:.60}")
        low = whole_number("a bin's first length", low, least=1)
        spans.add((low, whole_number("a bin's last length", high, least=low)))
    if not spans:
        raise InputError("a sweep needs at least one bin")
    if len(spans) > MAX_BINS:
        raise LimitError(f"the list of bins is past the limit of {MAX_BINS}")
    return tuple(sorted(spans))


def _names(names: Names) -> list[str]:
    """Without repeats. One text may list several."""
    listed = names.replace(",", " ").split() if isinstance(names, str) else names
    return list(dict.fromkeys(str(name).lower() for name in listed))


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

"""Drawing a whole sample: each kind of word in each bin, dealt out to the splits."""

import os
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random

from crasp.automata.regular import Regular
from crasp.budget import Progress
from crasp.data.sampling.kinds import KINDS
from crasp.data.sampling.request import Request
from crasp.data.sampling.sample import Drawn, Quota, Sample
from crasp.data.sampling.tasks import TaskSampler
from crasp.machine.task import Task


def assemble(request: Request, sampler: TaskSampler, source: str | None, progress: Progress | None) -> Sample:
    """`source` is the text or the path that the sampler's task was loaded from, if any."""
    labeller, random = sampler.labeller, Random(request.seed)
    quotas = _apportion(request.count, request.kinds(sampler.task))
    labels = request.labels if sampler.task.language else ("outputs",)
    if "states" in request.labels:
        # A language that has no DFA fails here, before any word is drawn.
        labeller.states(b"")
    parts: list[Quota] = []
    drawn: dict[str, list[Drawn]] = {name: [] for name in request.bins}
    for kind in filter(quotas.get, KINDS):
        for name, bin in request.bins.items():
            if progress:
                progress("sampling", sum(part.wanted for part in parts), request.count * len(request.bins))
            words = sampler.draw(kind, bin, quotas[kind])
            facts = words.uniform, words.exhaustive, words.stopped, words.is_usual
            parts.append(Quota(name, kind, quotas[kind], len(words), *facts))
            sizes = _apportion(len(words), request.splits)
            homes = [split for split, size in sizes.items() for _ in range(size)]
            drawn[name] += (Drawn(word, name, kind, homes.pop() if homes else None) for word in words)
    shuffled = [word for words in drawn.values() for word in random.sample(words, len(words))]
    if "next" in request.labels:
        # These can need a solver. It answers now, within the time limit, and the labeller remembers.
        for done, word in enumerate(shuffled):
            labeller.following(word.codes)
            if progress:
                progress("labelling", done, len(shuffled))
    # Path.is_file raises on a formula that is too long to be a name.
    files = (Path(source).absolute(),) if source and os.path.isfile(source) else ()  # noqa: PTH113
    asked = _described(sampler.task, source), request.seed, labels, request.splits
    return Sample(*asked, tuple(parts), shuffled, labeller, files)


def _described(task: Task, source: str | None) -> str:
    """The input as the manifest names it."""
    language = task.language
    if source and (task.can_draw or not task.program) and not source.startswith("re:"):
        return source
    if isinstance(language, Regular) and language.reading is not None:
        return f"re:{language.reading}"
    return str((language if task.is_language else task.program) or task)


def _apportion(count: int, weights: dict[str, float]) -> dict[str, int]:
    """Whole shares that add up to `count`. Halves go to the earlier name."""
    ends = list(accumulate(map(Fraction, weights.values())))
    cuts = [0, *(int(count * end / ends[-1] + Fraction(1, 2)) for end in ends)]
    return {name: end - start for name, (start, end) in zip(weights, pairwise(cuts), strict=True)}

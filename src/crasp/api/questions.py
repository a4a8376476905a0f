"""Shortest accepted words, and shortest words on which two inputs differ."""

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.decide.questions import find_difference, find_witness
from crasp.results.answer import Answer


def witness(
    source: Source,
    *,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Answer:
    """A shortest accepted word (`nonempty`), a proof that there is none (`empty`), or `unknown`."""
    budget = Budget(timeout, memory)
    (language,), tokens = load_together(source, alphabet=alphabet)
    return Answer.of(find_witness(language, tokens, budget, progress=progress), "nonempty", "empty")


def diff(
    left: Source,
    right: Source,
    *,
    subset: bool = False,
    within: Source | None = None,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Answer:
    """A shortest word on which the inputs disagree (`different`), a proof (`equivalent`), or `unknown`.

    With `subset` only words in `left` but not in `right` count, and the proof reads `included`.
    With `within` only the words that it accepts count.
    """
    budget = Budget(timeout, memory)
    sources = (left, right) if within is None else (left, right, within)
    (first, second, *rest), tokens = load_together(*sources, alphabet=alphabet)
    finding = find_difference(
        first, second, tokens, budget, subset=subset, within=rest[0] if rest else None, progress=progress
    )
    return Answer.of(finding, "different", "included" if subset else "equivalent")

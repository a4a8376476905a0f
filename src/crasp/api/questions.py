"""Shortest accepted words, and shortest words on which two inputs differ."""

from typing import Any

from crasp.api.inputs import Alphabet, Source, load, load_language, load_tasks, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.decide.questions import domains_are_disjoint, find_difference, find_in_tasks, find_witness
from crasp.errors import InputError
from crasp.files import StrPath
from crasp.logic.program import Program
from crasp.machine.lowered_tasks import as_task
from crasp.machine.reader import Recognizer
from crasp.machine.task import is_float_model
from crasp.results.answer import Answer, Verdict

# For noticing that an equivalence is vacuous. Domains that meet mostly do so in a very short word.
_SECONDS_FOR_DOMAINS = 0.5


def witness(
    source: Source,
    *,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Answer:
    """A shortest accepted word (`nonempty`), a proof that there is none (`empty`), or `unknown`.

    For a task, the word is one of its domain at which some output holds.
    """
    budget = Budget(timeout, memory)
    (task,), tokens = load_tasks(source, alphabet=alphabet)
    if task.is_language and task.language:
        return Answer.of(find_witness(task.language, tokens, budget, progress=progress), "nonempty", "empty")
    finding = find_in_tasks([task], tokens, budget, progress=progress)
    return Answer.of(finding, "nonempty", "empty", about_tasks=True)


def diff(
    left: Source,
    right: Source,
    *,
    subset: bool = False,
    within: Source | None = None,
    max_length: int | None = None,
    plot: StrPath | None = None,
    device: str | None = None,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Answer:
    """A shortest word on which the inputs disagree (`different`), a proof (`equivalent`), or `unknown`.

    With `subset` only words in `left` but not in `right` count, and the proof reads `included`.
    With `within` only the words that it accepts count. Tasks are compared output by output, on the words in
    both domains. A Hugging Face model is checked against the other input, up to `max_length` if that is
    given; `plot` names a picture of its worst margins, and `device` is where its search runs.
    """
    budget = Budget(timeout, memory)
    inputs = load(left), load(right)
    among = None if within is None else load_language(within)
    for_models: dict[str, Any] = {"max_length": max_length, "plot": plot, "device": device}
    if any(map(is_float_model, inputs)):
        from crasp.api.model_checks import diff_model

        if subset:
            raise InputError("--subset does not apply to a Hugging Face model: use --within, or --read top")
        return diff_model(
            *inputs, within=among, alphabet=alphabet, budget=budget, progress=progress, **for_models
        )
    if given := [name for name, value in for_models.items() if value is not None]:
        hint = ": use --within '#true <= N'" * (max_length is not None)
        raise InputError(
            f"--{given[0].replace('_', '-')} is for a Hugging Face model, and there is none here{hint}"
        )
    proved: Verdict = "included" if subset else "equivalent"
    options: dict[str, Any] = {"subset": subset, "within": among, "progress": progress}
    sources = [*inputs, among] if among else inputs
    if all(isinstance(x, Program | Recognizer) or as_task(x).is_language for x in inputs):
        languages, tokens = load_together(*sources, alphabet=alphabet)
        finding = find_difference(languages[0], languages[1], tokens, budget, **options)
        return Answer.of(finding, "different", proved)
    (first, second, *_), tokens = load_tasks(*sources, alphabet=alphabet)
    finding = find_in_tasks([first, second], tokens, budget, **options)
    if finding.is_empty and domains_are_disjoint([first, second], tokens, budget.share(_SECONDS_FOR_DOMAINS)):
        finding.reason = "no word is in both domains"
    return Answer.of(finding, "different", proved, about_tasks=True)

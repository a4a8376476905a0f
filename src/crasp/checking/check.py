"""Which methods work on a model, and when.

    any described model        `tree`    runs every short word
    one layer, no positions    `counts`  bounds the margin over boxes of counts, at every length
    one layer with positions,
    or two without             `paths`   bounds it over all paths to each end, length by length
    any model                  `climbing` searches for failures beyond what is proved

A proof goes first, since it also finds the first failure. If it is slow, a search gives it a length to aim
for.
"""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from math import inf, log

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from crasp.budget import Budget, OutOfBudget, Progress, usable_cores
from crasp.checking.climbing import Climber
from crasp.checking.counts.listing import run_all_counts
from crasp.checking.counts.proving import prove_counts
from crasp.checking.evidence import Evidence, Method, Question
from crasp.checking.paths.lengths import prove_paths
from crasp.checking.tree import run_every_word
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens
from crasp.machine.task import Task
from crasp.transformer.floating.model import MAX_ATTENDED_TOKENS, PosedModel

MAX_CHECKED_ALPHABET = 1000

# Running so many words takes less time than loading the compiled loops of the other methods.
_FEW_WORDS = 1 << 11
# So many take some seconds. Bounds that stall at such short lengths are beaten by running every word.
_MANY_WORDS = 1 << 20
# The shares of the time for the first attempt at a proof, and for a search.
_FIRST_PROOF, _SEARCH = 0.35, 0.15
# A search goes to four times the proved length, but within these.
_SEARCHED_LENGTHS = 256, 2048
# Climbs that may find no failure. `diff` has the time for more than `probe` takes.
_CLIMBS = 4
# With positions, the shortest failures often come only after a long stall.
_GROWTH = 3


def check_model(
    posed: PosedModel,
    task: Task,
    tokens: Tokens,
    budget: Budget,
    *,
    max_length: int | None = None,
    progress: Progress | None = None,
) -> Evidence:
    """The shortest failure that can be found, and the length up to which the model is proved right."""
    evidence = Evidence(progress=progress)
    with asking(posed, task, tokens, budget, max_length) as question:
        try:
            _settle(question, evidence)
        except OutOfBudget as stop:
            evidence.reason = str(stop)
    if evidence.proved or evidence.none_up_to == question.longest:
        evidence.reason = None
    elif posed.model.undescribed:
        evidence.reason = f"this model is only searched, since {posed.model.undescribed}"
    elif evidence.too_close_at == evidence.none_up_to + 1:
        evidence.reason = f"at length {evidence.too_close_at} a margin is within our bound on rounding"
    elif evidence.none_up_to == MAX_ATTENDED_TOKENS:
        evidence.reason = f"for this model a word has a limit of {MAX_ATTENDED_TOKENS:,} tokens"
    else:
        evidence.reason = evidence.reason or "the next length would take more than the time left"
    return evidence


@contextmanager
def asking(
    posed: PosedModel, task: Task, tokens: Tokens, budget: Budget, max_length: int | None
) -> Iterator[Question]:
    """The question, with a thread for each core. Each keeps its small matrices to itself."""
    if len(tokens) > MAX_CHECKED_ALPHABET:
        raise LimitError(
            f"a model is checked over at most {MAX_CHECKED_ALPHABET:,} tokens, and here are {len(tokens):,}: "
            "name those of the task with --alphabet"
        )
    cores, longest = usable_cores(), min(filter(None, (max_length, posed.longest)), default=None)
    with (
        ThreadPoolExecutor(cores, initializer=_one_thread) as pool,
        threadpool_limits(1, "blas"),
        np.errstate(all="ignore"),
    ):
        threads = torch.get_num_threads()
        try:
            yield Question(posed, task, tokens, longest, budget, cores, pool.map)
        finally:
            torch.set_num_threads(threads)


def _one_thread() -> None:
    torch.set_num_threads(1)
    # Overflows end as bounds that prove nothing.
    np.seterr(all="ignore")


def _settle(question: Question, evidence: Evidence) -> None:
    seconds = question.budget.seconds_left
    with closing(_proof(question, evidence)) as proof:
        _advance(proof, question, evidence, _FIRST_PROOF * seconds)
        _search(question, evidence, _SEARCH * seconds)
        is_short = (evidence.none_up_to + 2) * log(len(question.tokens)) <= log(_MANY_WORDS)
        if question.posed.model.has_cells and is_short:
            every_word = run_every_word(question, evidence, most_words=_MANY_WORDS)
            _advance(every_word, question, evidence, _SEARCH * seconds)
        _advance(proof, question, evidence, inf)
    if evidence.word is None:
        _search(question, evidence, inf)


def _proof(question: Question, evidence: Evidence) -> Generator[None, None, None]:
    if question.posed.model.sees_only_counts:
        yield from prove_counts(question, evidence)
        if not evidence.is_empty:
            yield from run_all_counts(question, evidence)
    elif question.posed.model.has_cells:
        yield from run_every_word(question, evidence, most_words=_FEW_WORDS)
        if not evidence.is_empty:
            yield from prove_paths(question, evidence)
    elif question.posed.model.architecture:
        yield from run_every_word(question, evidence)


def _is_settled(question: Question, evidence: Evidence) -> bool:
    return evidence.is_empty or evidence.none_up_to >= evidence.last_open(question)


def _advance(method: Method, question: Question, evidence: Evidence, seconds: float) -> None:
    share = question.budget.share(seconds)
    for _ in () if _is_settled(question, evidence) else method:
        evidence.report()
        question.budget.check()
        if _is_settled(question, evidence) or not share.seconds_left:
            return


def _search(question: Question, evidence: Evidence, seconds: float) -> None:
    least, most = _SEARCHED_LENGTHS
    longest = int(min(evidence.last_open(question), max(least, min(most, 4 * evidence.none_up_to))))
    if _is_settled(question, evidence) or longest <= evidence.none_up_to:
        return

    def fails(codes: tuple[int, ...]) -> bool:
        return evidence.judge(question, question.word_of(np.array(codes)), "climbing the margin") is False

    posed, budget = question.posed, question.budget.share(seconds)
    climber = Climber(question.task, question.tokens, posed.quick_margins, longest, budget, confirms=fails)
    climber.reads_prefixes = posed.model.is_causal
    if evidence.word and evidence.word.length == longest + 1:
        climber.add(question.codes_of(evidence.word))
    climber.right_up_to = max(evidence.none_up_to, evidence.run_up_to)
    with suppress(OutOfBudget):
        for reach in climber.steps(_CLIMBS, growth=_GROWTH):
            if evidence.progress:
                evidence.progress("searching for failures", reach, climber.horizon)
    for length, (margin, _) in climber.worst.items():
        evidence.saw(length, margin)

"""Proving one length after another, on all cores.

The proof of an end is many short calls into NumPy, between which threads mostly wait for one another. So once
lengths take a while, and where processes can be forked, each of several proves whole lengths by itself.
"""

import multiprocessing
import signal
import sys
from contextlib import closing
from time import monotonic
from typing import Any

import torch

from crasp.checking.evidence import Evidence, Method, Proof, Question, succeeds
from crasp.checking.paths.boxes import METHOD
from crasp.checking.paths.graph import WordGraph
from crasp.checking.paths.proving import prove_length

# Forking takes about a tenth of this.
_SECONDS_BEFORE_FORKING = 0.5
# Each process has its own graph and work, and the lengths in progress are not much longer than the next one.
_MOST_PROCESSES = 16
_POLL_SECONDS = 0.05

# A forked process's question and graph.
_own: list[Any] = []


def prove_paths(question: Question, evidence: Evidence) -> Method:
    # Elsewhere a fork is unsafe, and a pool's own workers may have no children.
    can_fork = sys.platform == "linux" and question.cores > 1 and not multiprocessing.current_process().daemon
    graph, began = WordGraph(question), monotonic()
    with closing(_Forked(question, graph)) as forked:
        while (length := evidence.none_up_to + 1) <= evidence.last_open(question):
            if can_fork and monotonic() - began > _SECONDS_BEFORE_FORKING:
                is_proved = yield from forked.prove(evidence, length)
            else:
                is_proved = yield from prove_length(question, evidence, graph, length)
            if not is_proved:
                return
            evidence.right_up_to(length, METHOD)
            graph.count_ends(length)
            if graph.ends_by(length):
                evidence.exclude_all(METHOD)
                return
            yield


class _Forked:
    """Processes that work some lengths ahead. They start when they are first needed."""

    def __init__(self, question: Question, graph: WordGraph) -> None:
        self._question, self._graph, self._size = question, graph, min(question.cores, _MOST_PROCESSES)
        self._pool: Any = None
        self._results: dict[int, Any] = {}

    def prove(self, evidence: Evidence, length: int) -> Proof:
        if self._pool is None:
            arguments = self._question, self._graph, self._size
            self._pool = multiprocessing.get_context("fork").Pool(self._size, _start, arguments)
        for ahead in range(length, int(min(length + self._size + 1, evidence.last_open(self._question))) + 1):
            if ahead not in self._results:
                self._results[ahead] = self._pool.apply_async(_prove, (ahead,))
        result = self._results.pop(length)
        while not result.ready():
            result.wait(_POLL_SECONDS)
            yield
        is_proved, failure, too_close_at, worst = result.get()
        evidence.saw(length, worst)
        if failure is not None:
            evidence.judge(self._question, failure, METHOD)
        evidence.too_close_at = evidence.too_close_at or too_close_at
        return bool(is_proved)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.terminate()


def _start(question: Question, graph: WordGraph, processes: int) -> None:
    # The parent answers Ctrl-C, and then ends its children.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in signal.SIGTERM, signal.SIGHUP:
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    # If the parent is killed, its children end without a word.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    torch.set_num_threads(1)
    question.cores, question.spread = 1, map
    question.budget.memory = max(1, question.budget.memory // processes)
    _own[:] = question, graph


def _prove(length: int) -> tuple[bool, Any, int | None, float]:
    (question, graph), evidence = _own, Evidence()
    is_proved = succeeds(prove_length(question, evidence, graph, length), question.budget)
    # A proof that was cut short must not pass for one that failed.
    question.budget.check()
    return is_proved, evidence.word, evidence.too_close_at, evidence.worst.get(length, float("inf"))

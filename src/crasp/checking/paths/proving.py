"""Proving one length, end by end.

Each end gets an enclosure. If that stays open, its paths are split in two by the edge that they take at some
step, and each half starts again. That ends, at the latest with single words.
"""

from functools import partial
from itertools import compress

import numpy as np

from crasp.checking.evidence import Evidence, Proof, Question
from crasp.checking.paths.boxes import METHOD, settle
from crasp.checking.paths.enclosures import EndAttention, HeadsAlone, HeadsTogether
from crasp.checking.paths.graph import PathSet, WordGraph

# Past this factor between total weights, dividing by them loses more than keeping heads together gains.
# Either enclosure alone is five times as slow on some trained models.
_UNEVEN = 4
# Ends that share the calls into NumPy, and such batches between two looks at the clock.
_BATCH, _BATCHES = 32, 8

# The number of an end, or some of an end's paths.
_Work = int | PathSet


def prove_length(
    question: Question, evidence: Evidence, graph: WordGraph, length: int, goal: float = 0.0
) -> Proof:
    """Whether every margin at this length is above `goal`. Failures and close calls go to `evidence`."""
    waiting: list[_Work] = list(range(graph.count_ends(length)))
    is_proved = True
    while waiting and (goal or length > evidence.none_up_to):
        wave, waiting = waiting[: _BATCH * _BATCHES], waiting[_BATCH * _BATCHES :]
        count = min(len(wave), max(question.cores, -(-len(wave) // _BATCH)))
        attempt = partial(_attempt, question, evidence, graph, length, goal)
        for unproved in question.spread(attempt, [wave[at::count] for at in range(count)]):
            for each in unproved:
                if not each.paths.is_one_word:
                    waiting += _halves(each)
                    continue
                word = question.word_of(each.codes(each.paths.cell))
                is_proved &= not goal and bool(evidence.judge(question, word, METHOD))
                if length > evidence.last_open(question):
                    return False
        is_missed = bool(goal) and not (is_proved and evidence.worst.get(length, np.inf) > goal)
        if is_missed or length > evidence.last_open(question):
            return False
        yield
    return is_proved


def _attempt(
    question: Question, evidence: Evidence, graph: WordGraph, length: int, goal: float, batch: list[_Work]
) -> list[EndAttention]:
    """Those that their enclosure does not prove."""
    layer, attentions = question.architecture.layers[-1], []
    for each in question.budget.paced(batch):
        paths = graph.paths_to(length, each) if isinstance(each, int) else each
        attentions.append(EndAttention(layer, graph.cells, paths))
    enclosures = [(HeadsAlone if each.unevenness > _UNEVEN else HeadsTogether)(each) for each in attentions]
    return list(compress(attentions, ~settle(question, evidence, enclosures, goal)))


def _halves(attention: EndAttention) -> list[PathSet]:
    """Splits at the step whose edges lie furthest apart: in total weight, or along the longest axis."""
    paths = attention.paths
    if attention.unevenness > _UNEVEN:
        gains = attention.weights[:, (attention.most / attention.least).argmax()]
    else:
        offsets = (attention.sample_means - attention.origin).reshape(len(attention.sample_means), -1)
        projection = attention.layer.projection.weight
        longest = np.linalg.svd(offsets @ projection, full_matrices=False)[2][0]
        gains = attention.weighted @ attention.linearised(projection @ longest)
    highest, lowest = paths.best_through_edges(np.stack([gains, -gains], 1)).T
    middle, depths = highest - lowest, paths.depths()
    starts = np.flatnonzero(np.diff(depths, prepend=-1))
    top, bottom = np.maximum.reduceat(middle, starts), np.minimum.reduceat(middle, starts)
    step = np.where(np.diff(starts, append=len(depths)) > 1, top - bottom, -1).argmax()
    edges = np.flatnonzero(depths == step)
    edges = edges[np.argsort(middle[edges])]
    cut = np.clip(np.searchsorted(middle[edges], (top + bottom)[step] / 2), 1, len(edges) - 1)
    return [paths.without(edges[:cut]), paths.without(edges[cut:])]

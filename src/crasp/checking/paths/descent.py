"""Finding the worst words of a length: linearise the margin, take the extreme path, and repeat."""

from functools import partial

import numpy as np

from crasp.checking.evidence import Evidence, Question
from crasp.checking.paths.boxes import margins_at, try_paths
from crasp.checking.paths.enclosures import EndAttention
from crasp.checking.paths.graph import WordGraph
from crasp.transformer.floating.weights import Integers

# Few ends improve after the third step.
_STEPS = 4
_BATCH = 32
# The step of the difference quotients, as a share of the longest value.
_NUDGE = 1e-5


def worst_words(
    question: Question, evidence: Evidence, graph: WordGraph, length: int
) -> list[tuple[float, Integers]]:
    """For each end, the worst margin that is found and its word. Failures go to `evidence`."""
    ends = range(graph.count_ends(length))
    batches = [ends[at : at + _BATCH] for at in ends[::_BATCH]]
    descend = partial(_descend, question, evidence, graph, length)
    return [pair for pairs in question.spread(descend, batches) for pair in pairs]


def _descend(
    question: Question, evidence: Evidence, graph: WordGraph, length: int, ends: range
) -> list[tuple[float, Integers]]:
    layer, rows = question.architecture.layers[-1], range(len(ends))
    attentions = [EndAttention(layer, graph.cells, graph.paths_to(length, end)) for end in ends]
    trials, worst = [each.samples for each in attentions], [(np.inf, each.samples[0]) for each in attentions]
    for step in range(_STEPS + 1):
        question.budget.check()
        found = try_paths(question, evidence, [(attentions[row], trials[row]) for row in rows])
        moved = [
            (row, margins) for row, margins in zip(rows, found, strict=True) if margins.min() < worst[row][0]
        ]
        for row, margins in moved:
            worst[row] = margins.min(), trials[row][margins.argmin()]
        rows = [row for row, _ in moved]  # type: ignore[assignment]
        if not rows or step == _STEPS:
            break
        points = [attentions[row].outputs(worst[row][1][None]) for row in rows]
        nudges = _NUDGE * attentions[0].longest * np.eye(points[0].size + 1, points[0].size)
        around = margins_at(
            question, [(attentions[row], at + nudges) for row, at in zip(rows, points, strict=True)]
        )
        for row, margins in zip(rows, around, strict=True):
            attention = attentions[row]
            slopes = attention.linearised(margins[-1] - margins[:-1], worst[row][1])
            trials[row] = attention.paths.best(attention.weighted @ slopes[:, None])[1]
    return [(margin, each.codes(path)) for each, (margin, path) in zip(attentions, worst, strict=True)]

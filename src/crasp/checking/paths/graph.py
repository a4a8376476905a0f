"""All words as paths through a graph, with one edge for each position.

The last layer's input at a position often depends only on a small *cell*: on the position and its token if
that layer is the only one, and on the token and the counts so far if it is the second in a model without
positions. A node is what later cells depend on, together with the task's state. An *end* is a last cell with
a label: it fixes the query and the right answer, so that each head's two sums become sums along the path.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crasp.checking.evidence import Question
from crasp.checking.paths import kernels
from crasp.checking.table import DEAD, OUTSIDE
from crasp.compiling import run_compiled
from crasp.transformer.floating.balls import Balls
from crasp.transformer.floating.forward import output_error
from crasp.transformer.floating.weights import Flags, Floats, Integers

# A cell's vectors and what is worked out on the way to them take about so many bytes for each coordinate.
_BYTES_A_COORDINATE = 400


class Cells(NamedTuple):
    """Each cell's token code, key and value. The start token has the code -1."""

    codes: Integers
    keys: Balls
    values: Balls


class End(NamedTuple):
    """`x` is the last layer's input. Rounding before attention moves its output by at most `radius`."""

    length: int
    x: Balls
    query: Floats
    radius: float
    holds: Flags


@dataclass(frozen=True)
class PathSet:
    """Some words with one end, as the paths of `steps` edges through a part of the graph.

    Its cells are numbered from 0, and `cells` has their numbers in the graph.
    """

    end: End
    steps: int
    source: Any
    target: Any
    cell: Any
    cells: Any

    @property
    def is_one_word(self) -> bool:
        return len(self.source) == self.steps

    def without(self, edges: Integers) -> "PathSet":
        allowed = np.ones(len(self.source), bool)
        allowed[edges] = False
        source, target, cell, cells = run_compiled(kernels.trim, self.source, self.target, self.cell, allowed)
        return PathSet(self.end, self.steps, source, target, cell, self.cells[cells])

    def best(self, gains: Floats, *, with_paths: bool = True) -> tuple[Floats, Integers]:
        """For each column of `gains`, which has a row for each cell: the best total, and its path."""
        best, paths = self._run(self.source, self.target, self.cell, gains, self.steps * with_paths)
        return best[-1].copy(), paths

    def best_through_edges(self, gains: Floats) -> Floats:
        """For each edge and column of `gains`, the best total of a path that takes the edge."""
        last = self.target[-1]
        before, _ = self._run(self.source, self.target, self.cell, gains, 0)
        after, _ = self._run(last - self.target[::-1], last - self.source[::-1], self.cell[::-1], gains, 0)
        return np.asarray(before[self.source] + gains[self.cell] + after[last - self.target])

    def depths(self) -> Floats:
        """How many edges come before each edge on its paths."""
        best, _ = self._run(self.source, self.target, self.cell, np.ones((len(self.cells), 1)), 0)
        return np.asarray(best[self.source, 0])

    @staticmethod
    def _run(source: Any, target: Any, cell: Any, gains: Floats, steps: int) -> tuple[Floats, Integers]:
        # Each other layout of an array would be compiled again.
        arrays = map(np.ascontiguousarray, (source, target, cell, gains))
        return run_compiled(kernels.best_paths, *arrays, steps)  # type: ignore[no-any-return]


class _LastStep(NamedTuple):
    """The edges that end the words of one length. They follow the graph's first `known` edges.

    `ends` has a row for each end: its cell, counted from `first_cell`, and its label.
    """

    known: int
    edges: Any
    labels: Integers
    ends: Integers
    first_cell: int
    x: Balls
    queries: Floats
    radii: Floats


class WordGraph:
    """It grows as longer words are asked for."""

    def __init__(self, question: Question) -> None:
        self._question, start, model = question, question.posed.start, question.architecture
        self._counts = np.zeros((1, len(question.tokens) * (model.positions == "none")), np.int64)
        # The nodes of the last length: each one's row of `_counts` and its state. Their numbers follow on.
        self._rows, self._states = np.zeros(1, np.int64), np.array([question.table.start])
        self._first_node = len(start)
        # Each edge's source, target and cell.
        self._edges = np.array([[0], [1], [0]], np.int32)[:, : len(start)]
        self._last_steps: list[_LastStep] = []
        # Cell 0 is the start token's. Without one, no edge has it.
        x = model.embedded(start if len(start) else question.posed.ids[:1], np.zeros(1, np.int64))
        if len(model.layers) == 2 and len(start):
            x = question.first_layer(np.zeros(self._counts.shape), np.array([len(question.tokens)]))
        self.cells = Cells(
            np.array([-1]), *model.layers[-1].queries_keys_values(x, np.zeros(1, np.int64))[1:]
        )

    def ends_by(self, length: int) -> bool:
        """Whether it is known that no longer word is in the domain."""
        return not len(self._states) and len(self._last_steps) <= length

    def count_ends(self, length: int) -> int:
        while len(self._last_steps) < length and len(self._states):
            self._grow()
        return len(self._last_steps[length - 1].ends) if length <= len(self._last_steps) else 0

    def paths_to(self, length: int, end: int) -> PathSet:
        step = self._last_steps[length - 1]
        cell, label = step.ends[end]
        chosen = (step.edges[2] == step.first_cell + cell) & (step.labels == label)
        edges = np.concatenate([self._edges[:, : step.known], step.edges[:, chosen]], 1)
        holds = self._question.table.labels(label).holds
        return PathSet(
            End(length, step.x[cell], step.queries[cell], step.radii[cell], holds),
            length + len(self._question.posed.start),
            *run_compiled(kernels.trim, *np.ascontiguousarray(edges), np.ones(edges.shape[1], bool)),
        )

    def _grow(self) -> None:
        """Adds a token to every word."""
        question, n_tokens, first_cell = self._question, len(self._question.tokens), len(self.cells.codes)
        model, codes = question.architecture, np.tile(np.arange(n_tokens), len(self._counts))
        new_bytes = (len(codes) * model.width + len(self._states) * n_tokens) * _BYTES_A_COORDINATE
        question.budget.check(allocating=new_bytes + 2 * self.cells.keys.center.nbytes)
        states, labels = (array.ravel() for array in question.table.step(self._states))
        position = np.full(len(codes), len(self._last_steps) + len(question.posed.start))
        counts = np.repeat(self._counts, n_tokens, 0)
        if counts.shape[1]:
            counts[np.arange(len(codes)), codes] += 1
            x = question.first_layer(counts.astype(float), codes)
        else:
            x = model.embedded(question.posed.ids[codes], position)
        queries, keys, values = model.layers[-1].queries_keys_values(x, position)
        keys, values = Balls.joined([self.cells.keys, keys]), Balls.joined([self.cells.values, values])
        self.cells = Cells(np.concatenate([self.cells.codes, codes]), keys, values)

        cells = (self._rows[:, None] * n_tokens + np.arange(n_tokens)).ravel()
        sources = np.repeat(self._first_node + np.arange(len(self._states)), n_tokens)
        self._first_node += len(self._states)
        edges = np.array([sources, np.full_like(cells, self._first_node), first_cell + cells], np.int32)
        ends = np.unique(np.stack([cells, labels], 1)[labels != OUTSIDE], axis=0)
        radii = output_error(model.layers[-1], queries, keys, values)
        known = self._edges.shape[1]
        self._last_steps.append(_LastStep(known, edges, labels, ends, first_cell, x, queries.center, radii))

        goes_on = states != DEAD
        self._counts, rows = np.unique(counts[cells[goes_on]], axis=0, return_inverse=True)
        nodes, targets = np.unique(np.stack([rows.ravel(), states[goes_on]], 1), axis=0, return_inverse=True)
        self._rows, self._states = nodes.T
        self._edges = np.hstack([self._edges, edges[:, goes_on]])
        self._edges[1, known:] += targets.ravel()

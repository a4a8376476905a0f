"""Running the model on every word, for any number of layers.

Words form a tree, in which a prefix's keys and values serve all its extensions. A few levels of the tree
below a prefix make one *bush*, which the model reads as one sequence under a mask that shows each node its
ancestors.
"""

from functools import cache, partial
from time import monotonic
from typing import NamedTuple

import numpy as np

from crasp.checking.evidence import Evidence, Method, Question
from crasp.checking.table import DEAD
from crasp.transformer.floating.balls import Balls
from crasp.transformer.floating.forward import attend
from crasp.transformer.floating.weights import Flags, Integers

METHOD = "running every word"

# In a larger bush most scores are masked, and a smaller one copies its prefix too often.
_BUSH_LEAVES = 8
# Nodes times the model's width. This many stay in the processor's cache.
_NUMBERS_AT_ONCE = 1 << 15
# Each pass starts again from the root, so the earlier ones should cost little beside it.
_GROWTH = 8


class Bush(NamedTuple):
    """Its nodes go level by level. `paths` has a row of nodes for each leaf."""

    codes: Integers
    depths: Integers
    sees: Flags
    paths: Integers


class Prefixes(NamedTuple):
    """Words of one length, the task's state after each, and each layer's keys and values along them."""

    codes: Integers
    states: Integers
    memory: list[Balls]

    def rows(self, chosen: slice) -> "Prefixes":
        return Prefixes(self.codes[chosen], self.states[chosen], [part[chosen] for part in self.memory])


class Grown(NamedTuple):
    """The leaves that are still too short, the nodes run, and whether the domain may have longer words."""

    children: list[Prefixes]
    nodes: int
    goes_on: bool


@cache
def _bush(n_tokens: int, height: int) -> Bush:
    words = [word for depth in range(1, height + 1) for word in np.ndindex((n_tokens,) * depth)]
    sees = np.array([[word[: len(other)] == other for other in words] for word in words])
    paths = np.nonzero(sees[-(n_tokens**height) :])[1].reshape(-1, height)
    return Bush(np.array([word[-1] for word in words]), np.array([*map(len, words)]), sees, paths)


def run_every_word(question: Question, evidence: Evidence, *, most_words: float = np.inf) -> Method:
    """Goes through longer and longer words, while the next pass fits the time left and `most_words`."""
    done, growth, seconds_a_word = evidence.run_up_to, float(len(question.tokens)), 1e-9
    words = growth ** min(done, 64)
    while done < evidence.last_open(question):
        levels = _further_levels(
            done, words, growth, min(most_words, question.budget.seconds_left / seconds_a_word)
        )
        if not levels:
            return
        length = int(min(done + levels, evidence.last_open(question)))
        stack, counted, busy, goes_on = [_root(question)], 0, 0.0, False
        while stack:
            wave, stack, began = stack[-2 * question.cores :], stack[: -2 * question.cores], monotonic()
            for grown in question.spread(partial(_grow, question, evidence, length), wave):
                stack += grown.children
                counted += grown.nodes
                goes_on |= grown.goes_on
            busy += monotonic() - began
            yield
        growth = min(len(question.tokens), max(counted / words, 1) ** (1 / (length - done)))
        words, seconds_a_word, done = counted, busy / counted + 1e-9, length
        evidence.run_up_to = int(min(length, evidence.last_open(question)))
        evidence.right_up_to(length, METHOD)
        if not goes_on:
            if evidence.word is None and not evidence.too_close_at:
                evidence.exclude_all(METHOD)
            return


def _further_levels(done: int, words: float, growth: float, affordable: float) -> int:
    """How much further the next pass goes. Each level multiplies the last one's `words` by `growth`."""
    if growth < 1.1:
        return max(8, done) if words < affordable else 0
    wanted = min(affordable, max(_GROWTH, growth) * max(words, 256))
    return int(np.log(max(wanted / words, 1)) / np.log(growth) + 1e-9)


def _root(question: Question) -> Prefixes:
    model, ids = question.architecture, question.posed.start[None]
    memory = [Balls.exactly(np.zeros((1, 0, len(layer.key.bias)))) for layer in model.layers for _ in "kv"]
    root = Prefixes(np.zeros((1, 0), np.int64), np.array([question.table.start]), memory)
    if ids.size:
        root = root._replace(memory=_read(question, root, ids[0], 0 * ids[0], np.ones((1, 1), bool))[1])
    return root


def _read(
    question: Question, prefixes: Prefixes, ids: Integers, positions: Integers, sees: Flags
) -> tuple[Balls, list[Balls]]:
    """The logits of some new tokens after each prefix, and the memory with theirs added."""
    model, memory = question.architecture, prefixes.memory
    rows, known = memory[0].radius.shape
    mask = np.hstack([np.ones((len(ids), known), bool), sees])
    x, grown = model.embedded(ids[None], positions), []
    for depth, layer in enumerate(model.layers):
        queries, *new = layer.queries_keys_values(x, positions)
        for old, part in zip(memory[2 * depth : 2 * depth + 2], new, strict=True):
            each = (np.broadcast_to(array, (rows, *array.shape[1:])) for array in part.arrays)
            grown.append(Balls.joined([old, Balls(*each)], 1))
        x = layer.after_attention(x, attend(layer, queries, grown[-2], grown[-1], mask))
    return model.logits(x), grown


def _grow(question: Question, evidence: Evidence, length: int, prefixes: Prefixes) -> Grown:
    """Checks a bush below each prefix."""
    n_tokens, (rows, done) = len(question.tokens), prefixes.codes.shape
    left = int(min(length, evidence.last_open(question))) - done
    if left <= 0:
        return Grown([], 1, True)
    tallest = max(1, int(np.log(_BUSH_LEAVES + 0.5) / np.log(max(n_tokens, 1.1))))
    # The odd bush comes first, where there is only one.
    height = (left - 1) % tallest + 1
    bush, known = _bush(n_tokens, height), done + len(question.posed.start)
    logits, memory = _read(
        question, prefixes, question.posed.ids[bush.codes], known + bush.depths - 1, bush.sees
    )
    states, labels = prefixes.states[:, None], []
    for _ in range(height):
        states, label = (array.reshape(rows, -1) for array in question.table.step(states))
        labels.append(label)
    margins, doubts = question.margins(logits, question.table.labels(np.hstack(labels)))
    for depth in range(1, height + 1):
        nodes = np.flatnonzero(bush.depths == depth)
        level = margins[:, nodes].ravel()
        evidence.saw(done + depth, level.min())
        unsure = np.flatnonzero(level <= doubts[:, nodes].ravel())
        for row, node in zip(*np.divmod(unsure[np.argsort(level[unsure])], len(nodes)), strict=True):
            if margins[row, nodes[node]] > 0 and done + depth >= (evidence.too_close_at or np.inf):
                break
            codes = np.concatenate([prefixes.codes[row], bush.codes[bush.sees[nodes[node]]]])
            is_right = evidence.judge(question, question.word_of(codes), METHOD)
            if is_right is False:
                return Grown([], margins.size, True)
            if is_right is None:
                break
    if height == left:
        return Grown([], margins.size, bool((states != DEAD).any()))
    parents, leaves = np.nonzero(states != DEAD)
    columns = np.hstack([np.tile(np.arange(known), (len(bush.paths), 1)), known + bush.paths])[leaves]
    codes = np.hstack([prefixes.codes[parents], bush.codes[bush.paths[leaves]]])
    children = Prefixes(codes, states[parents, leaves], [part[parents[:, None], columns] for part in memory])
    nodes_each = len(_bush(n_tokens, tallest).codes)
    size = max(1, _NUMBERS_AT_ONCE // (question.architecture.width * nodes_each))
    return Grown(
        [children.rows(slice(at, at + size)) for at in range(0, len(codes), size)], margins.size, False
    )

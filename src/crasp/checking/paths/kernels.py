"""The loops over a graph's edges and cells.

Edges come in order of their step. A whole path leads from node 0 to the last edge's target.
"""

from typing import Any

import numpy as np


def trim(source: Any, target: Any, cell: Any, allowed: Any) -> tuple[Any, Any, Any, Any]:
    """The allowed edges on whole paths, with nodes and cells renumbered, and each cell's old number."""
    reached = np.zeros(target[-1] + 1, np.bool_)
    leads_on = np.zeros(target[-1] + 1, np.bool_)
    reached[0] = leads_on[-1] = True
    for edge in range(len(source)):
        reached[target[edge]] |= allowed[edge] & reached[source[edge]]
    kept = np.empty(len(source), np.int32)
    first = len(source)
    for edge in range(len(source) - 1, -1, -1):
        if allowed[edge] & leads_on[target[edge]] & reached[source[edge]]:
            leads_on[source[edge]] = True
            first -= 1
            kept[first] = edge
    nodes = np.empty(len(leads_on), np.int32)
    count = 0
    for node in range(len(nodes)):
        nodes[node] = count
        count += leads_on[node]
    most = 0
    for edge in kept[first:]:
        most = max(most, cell[edge])
    new_numbers, old_numbers = np.zeros(most + 1, np.int32), np.empty(most + 1, np.int32)
    edges = np.empty((3, len(source) - first), np.int32)
    count = 0
    for place in range(len(source) - first):
        edge = kept[first + place]
        if not new_numbers[cell[edge]]:
            old_numbers[count] = cell[edge]
            count += 1
            new_numbers[cell[edge]] = count
        edges[0, place], edges[1, place] = nodes[source[edge]], nodes[target[edge]]
        edges[2, place] = new_numbers[cell[edge]] - 1
    return edges[0], edges[1], edges[2], old_numbers[:count]


def weigh(keys: Any, values: Any, cells: Any, query: Any, least: float) -> tuple[Any, Any]:
    """The weights of these cells for each head, with 1 for the heaviest, and their values times those."""
    heads, size = query.shape
    weights, top = np.empty((len(cells), heads)), np.full(heads, -np.inf)
    for place in range(len(cells)):
        for head in range(heads):
            score = 0.0
            for axis in range(size):
                score += query[head, axis] * keys[cells[place], head * size + axis]
            weights[place, head], top[head] = score, max(top[head], score)
    weighted = np.empty((len(cells), heads * size + heads))
    for place in range(len(cells)):
        for head in range(heads):
            weight = max(np.exp(weights[place, head] - top[head]), least)
            weights[place, head] = weighted[place, heads * size + head] = weight
            for axis in range(head * size, head * size + size):
                weighted[place, axis] = weight * values[cells[place], axis]
    return weights, weighted


def add_up(rows: Any, paths: Any) -> Any:
    """For each path, the sum of its cells' rows."""
    sums = np.zeros((len(paths), rows.shape[1]))
    for path in range(len(paths)):
        for cell in paths[path]:
            total, row = sums[path], rows[cell]
            for column in range(len(row)):
                total[column] += row[column]
    return sums


def best_paths(source: Any, target: Any, cell: Any, gains: Any, steps: int) -> tuple[Any, Any]:
    """For each column of `gains`, which has a row for each cell: the greatest total on the way to each node,
    and the cells of the last `steps` edges of a best whole path."""
    nodes, columns = target[-1] + 1, gains.shape[1]
    best = np.full((nodes, columns), -np.inf)
    best[0] = 0
    for edge in range(len(source)):
        before, after, gain = best[source[edge]], best[target[edge]], gains[cell[edge]]
        for column in range(columns):
            total = before[column] + gain[column]
            after[column] = total if total > after[column] else after[column]
    paths = np.empty((columns, steps), np.int32)
    if steps:
        # The edges into each node, as linked lists.
        last, earlier = np.full(nodes, -1, np.int32), np.empty(len(source), np.int32)
        for edge in range(len(source)):
            earlier[edge], last[target[edge]] = last[target[edge]], edge
        for column in range(columns):
            node = nodes - 1
            for step in range(steps - 1, -1, -1):
                edge = last[node]
                while earlier[edge] >= 0 and (
                    best[source[edge], column] + gains[cell[edge], column] < best[node, column]
                ):
                    edge = earlier[edge]
                paths[column, step], node = cell[edge], source[edge]
    return best, paths


def best_means(
    source: Any, target: Any, cell: Any, weights: Any, numbers: Any, guess: Any
) -> tuple[Any, Any]:
    """For each column: the greatest Σ weight·(number − guess) along a path, and that path's total weight."""
    nodes, columns = target[-1] + 1, len(guess)
    best, heavy = np.full((nodes, columns), -np.inf), np.zeros((nodes, columns))
    best[0] = 0
    for edge in range(len(source)):
        before, after = best[source[edge]], best[target[edge]]
        weight, number = weights[cell[edge]], numbers[cell[edge]]
        carried, kept = heavy[source[edge]], heavy[target[edge]]
        for column in range(columns):
            total = before[column] + weight[column] * (number[column] - guess[column])
            kept[column] = carried[column] + weight[column] if total > after[column] else kept[column]
            after[column] = total if total > after[column] else after[column]
    return best[-1].copy(), heavy[-1].copy()

"""A table joined with what `ago` and `period` let a program see of the word.

A word is *ambiguous* in a component if it can end in several of its states. A state's *context* is the
shortest ending of the word so far that is not ambiguous, or else its whole window. Tokens further back add
nothing, so `.*needle` has a few dozen contexts, and not one for every five tokens.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from math import lcm
from typing import NamedTuple

from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.definability import START, Analysis, Component, Potential, ProductState, split_by_views
from crasp.automata.mealy import MAX_STATES, Mealy, check_size
from crasp.automata.positions.actions import Actions
from crasp.budget import Budget

Codes = tuple[int, ...]


class Sight(NamedTuple):
    """A program sees the `window` tokens before the current one, and the position modulo `period`."""

    window: int
    period: int


class Memory(NamedTuple):
    """What a state keeps: a context that is none of the `ambiguous` words, and a clock."""

    ambiguous: frozenset[Codes] = frozenset()
    period: int = 1


def ambiguous_words(actions: Actions, budget: Budget) -> Iterator[list[Codes]]:
    """Those of each length in turn, from 0. They end with an empty list if there is a longest."""
    level: dict[Codes, set[int]] = {(): set(range(actions.exit))}
    total = 0
    while level:
        yield list(level)
        longer = {}
        for word, states in level.items():
            budget.check()
            for code, column in enumerate(actions.columns):
                if len(ends := set(map(column.__getitem__, states)) - {actions.exit}) > 1:
                    longer[*word, code] = ends
            check_size(total + len(longer), len(actions.columns))
        level, total = longer, total + len(longer)
    yield []


def joined(
    table: Mealy, memories: list[Memory], budget: Budget, most: int = MAX_STATES
) -> tuple[Mealy, list[ProductState]]:
    """The product in which each state keeps its memory, which must hold those of the states after it."""

    def view(state: int, context: Codes, clock: int) -> ProductState:
        ambiguous, period = memories[state]
        while context and context[1:] not in ambiguous:
            context = context[1:]
        return ProductState(state, context, clock % period, period)

    def successors(seen: ProductState) -> list[ProductState]:
        state, context, clock, _ = seen
        return [view(target, (*context, code), clock + 1) for code, target in enumerate(table.targets[state])]

    def check(so_far: BreadthFirst, _: ProductState) -> None:
        budget.check()
        check_size(len(so_far.nodes), table.width, most)

    found = BreadthFirst(view(0, (START,), 0), successors, check)
    return Mealy(found.rows, [table.accepts[seen.state] for seen in found.nodes]), found.nodes


def with_sights(analysis: Analysis, sights: dict[int, Sight], budget: Budget, most: int) -> Analysis:
    """The analysis of the product. `sights` has one for the place of each component that is not split."""
    table, components = analysis.table, analysis.components
    product, views = joined(table, _memories(analysis, sights, budget), budget, most)
    copies: list[list[int]] = [[] for _ in table.targets]
    for number, seen in enumerate(views):
        copies[seen.state].append(number)
    parts, strong_parts = [], cache(product.components)
    for place, component in enumerate(components):
        states = sorted(number for state in component.states for number in copies[state])
        if place not in sights:
            parts.append(_lifted(component, {number: views[number].state for number in states}))
        elif (whole := split_by_views(product, states, views, budget)).is_split:
            # The copies are not strongly connected, but flags for one set are shorter than flags for many.
            parts.append(whole)
        else:
            inside = [part for part in strong_parts() if part[0] in whole.blocks]
            parts += [split_by_views(product, part, views, budget) for part in inside]
    return Analysis(product, parts, views)


def _memories(analysis: Analysis, sights: dict[int, Sight], budget: Budget) -> list[Memory]:
    table, memories = analysis.table, [Memory()] * len(analysis.table)
    for place, component in reversed(list(enumerate(analysis.components))):
        budget.check()
        needed = {memories[target] for state in component.states for target in table.targets[state]}
        if place in sights:
            levels = islice(ambiguous_words(Actions(table, component.states), budget), sights[place].window)
            needed.add(Memory(frozenset(chain.from_iterable(levels)), sights[place].period))
        needed.discard(Memory())
        if len(needed) > 1:
            words, periods = zip(*needed, strict=True)
            needed = {Memory(frozenset().union(*words), lcm(*periods))}
        for state in component.states:
            memories[state] = next(iter(needed), Memory())
    return memories


def _lifted(component: Component, originals: dict[int, int]) -> Component:
    """Counts that tell states apart do the same for their copies."""

    def copied(values: dict[int, int]) -> dict[int, int]:
        return {number: values[state] for number, state in originals.items()}

    potentials = [Potential(copied(p.blocks), p.weights, copied(p.values)) for p in component.potentials]
    return Component(list(originals), potentials, copied(component.blocks))

"""Formulas that follow a table's state: component by component, and by potentials inside each one."""

from collections import defaultdict
from dataclasses import replace
from math import inf

from crasp.automata.covers import Coverer
from crasp.automata.definability import Analysis, Component, Potential
from crasp.automata.facts import NO_CONDITION, Fact, Gauge, union
from crasp.budget import Budget
from crasp.logic.alphabet import Tokens
from crasp.logic.builder import count, previously
from crasp.logic.formula import Node, Term
from crasp.logic.linear import Linear
from crasp.logic.measures import bits
from crasp.translate.connectives import conjoin

# Facts beyond these serve only their own component, which keeps each choice among them quick.
_MOST_SHARED_FACTS = 160
_MOST_COUNTED_TOKENS = 32


class Tracker:
    """Knows enough facts to separate any two sets of `live` transitions, those that do not start in `sink`.

    `columns` holds the tokens of each code. What the formulas say after `sink` is reached is left open.
    """

    def __init__(self, analysis: Analysis, columns: list[Tokens], sink: int | None, budget: Budget) -> None:
        self.table = table = analysis.table
        self.components = [part for part in analysis.components if part.states != [sink]]
        self.places = {state: place for place, part in enumerate(self.components) for state in part.states}
        self.names: dict[Node, str] = {}
        self._shared: list[Fact | Gauge] = []
        self._local: list[list[Fact | Gauge]] = [[] for _ in self.components]
        self._units = 0
        self._coverer = Coverer(columns, len(table), self._known, budget)
        self.separate = self._coverer.separate

        row = (1 << table.width) - 1
        self._inside = [
            union(row << state * table.width for state in part.states) for part in self.components
        ]
        self._into = [0] * len(self.components)
        self._sources: list[set[int]] = [set() for _ in self.components]
        for state, place in self.places.items():
            budget.check()
            for code, target in enumerate(table.targets[state]):
                if target != sink:
                    self._into[self.places[target]] |= self._bit(state, code)
                    self._sources[self.places[target]].add(place)
        for place, sources in enumerate(self._sources):
            sources.discard(place)
        self.live = union(self._inside)
        self.sinking = self.live & ~union(self._into)

        self._count_tokens(list(range(table.width)), budget)
        for code in range(min(table.width, _MOST_COUNTED_TOKENS) if table.width > 1 else 0):
            self._count_tokens([code], budget)
        self._find_regions(budget)
        for place, component in enumerate(self.components):
            self._track(place, component)

    def _bit(self, state: int, code: int) -> int:
        return 1 << state * self.table.width + code

    def _known(self, state: int) -> list[Fact | Gauge]:
        return self._local[self.places[state]] + self._shared

    def _shared_cost(self, size: int) -> int:
        self._units += size
        return ((1 << size) - 1) << (self._units - size)

    def _count_tokens(self, codes: list[int], budget: Budget) -> None:
        """Adds how often the tokens have occurred. That is never needed, but often shortest."""
        counted = self._coverer.among(codes, [code for code in range(self.table.width) if code not in codes])
        fewest, most = [inf] * len(self.components), [0.0] * len(self.components)
        fewest[0] = 0
        lows: defaultdict[float, int] = defaultdict(int)
        highs: defaultdict[float, int] = defaultdict(int)
        seen = unseen = 0
        for place, component in enumerate(self.components):
            budget.check()
            steps = {
                (self.places.get(target), code in codes)
                for state in component.states
                for code, target in enumerate(self.table.targets[state])
            }
            if (place, True) in steps:
                most[place] = inf
            for target, step in steps:
                if target is not None:
                    fewest[target] = min(fewest[target], fewest[place] + step)
                    most[target] = max(most[target], most[place] + step)
            inside = self._inside[place]
            for added, transitions in enumerate((inside & counted.fails, inside & counted.holds)):
                lows[fewest[place] + added] |= transitions
                highs[most[place] + added] |= transitions
            seen |= inside if fewest[place] else 0
            unseen |= 0 if most[place] else inside
        formula, size = conjoin(counted.parts), 1 + max(1, counted.size)
        finite = ({int(n): where for n, where in side.items() if n < inf} for side in (lows, highs))
        occurred = Fact((previously(formula),), seen, unseen, size)
        self._shared += [occurred, ~occurred, Gauge.of(count(formula), size, 0, *finite)]

    def _find_regions(self, budget: Budget) -> None:
        """For each component, the transitions that may follow it, that must, and that can lead into it."""
        self._may_follow, self._must_follow = self._inside.copy(), self._inside.copy()
        self._leading = self._into.copy()
        # Bit i is set if every path to the component passes through component i.
        dominators: list[int] = []
        for place, sources in enumerate(self._sources):
            budget.check()
            self._leading[place] |= union(self._leading[source] for source in sources)
            dominators.append(~union(~(dominators[s] | 1 << s) for s in sources) if sources else 0)
        for place in range(len(self.components) - 1, 0, -1):
            budget.check()
            self._must_follow[dominators[place].bit_length() - 1] |= self._must_follow[place]
            for source in self._sources[place]:
                self._may_follow[source] |= self._may_follow[place]

    def _track(self, place: int, component: Component) -> None:
        inside, local = self._inside[place], self._local[place]
        entering = self._into[place] & ~inside
        # The transitions that a word can take without having been in this component.
        outside = self.live & ~self._must_follow[place]
        entered = not_left = NO_CONDITION
        if place:
            trigger = self.separate(entering, outside & ~entering & ~self.sinking)
            entered = self._since("entered", trigger, self._must_follow[place], outside)
            local.append(entered)
        for potential in component.potentials:
            local.append(self._gauge(potential, inside, entering, outside))
        if leaving := inside & ~self._into[place] & ~self.sinking:
            trigger = self.separate(leaving, self._leading[place])
            left = self._since(
                "left", trigger, self._must_follow[place] ^ inside, inside | self._leading[place]
            )
            not_left = ~left

        # So far only words that have not left the component mattered. From here on, all do.
        entered = replace(entered, fails=entered.fails & ~self._may_follow[place])
        within = replace(entered & not_left, holds=inside, fails=self.live ^ inside)
        # A potential drifts once its component is left. The guard shows a search that it no longer matters.
        gauges = [replace(known, guard=not_left) for known in local if isinstance(known, Gauge)]
        facts = [fact for half in (entered, not_left, within) if half.parts for fact in (half, ~half)]
        local[:] = [*facts, *gauges]
        if len(self._shared) < _MOST_SHARED_FACTS:
            self._shared += facts
            local[:] = gauges

    def _since(self, name: str, trigger: Fact, holds: int, fails: int) -> Fact:
        formula = previously(conjoin(trigger.parts))
        self.names.setdefault(formula, name)
        return Fact((formula,), holds, fails, 1, trigger.needs | self._shared_cost(trigger.size))

    def _gauge(self, potential: Potential, inside: int, entering: int, outside: int) -> Gauge:
        """A sum that is 0 until the component is entered, and then equals the potential of the state."""
        adding: defaultdict[int, int] = defaultdict(int)
        values: defaultdict[int, int] = defaultdict(int)
        for state, value in potential.values.items():
            for code in range(self.table.width):
                weight = potential.weight(state, code)
                adding[weight] |= self._bit(state, code)
                values[value + weight] |= self._bit(state, code)
        while entering:
            state, code = divmod(entering.bit_length() - 1, self.table.width)
            adding[potential.values[self.table.targets[state][code]]] |= self._bit(state, code)
            entering ^= self._bit(state, code)

        weights: dict[Term, int] = {}
        size, needs = -1, 0
        for weight in sorted(adding.keys() - {0}, reverse=True):
            fact = self.separate(adding[weight], (inside | outside & ~self.sinking) & ~adding[weight], needs)
            weights[count(conjoin(fact.parts))] = weight
            size += 3 + (bits(weight) if abs(weight) > 1 else 0)
            needs |= fact.needs | self._shared_cost(fact.size - 1)
        term = Linear(weights).compare("==").args[0]
        self.names.setdefault(term, "level")
        return Gauge.of(term, size, needs, values, values)

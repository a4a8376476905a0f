"""Formulas that follow a table's state: component by component, and by potentials inside each one.

To *track* a component is to add facts that say whether the word has entered it and whether it has left it,
and a *level* for each of its potentials: a sum of counts that equals it while the word is inside.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, compress
from math import inf

from crasp.automata.building.facts import NO_CONDITION, BoundedTerm, Fact
from crasp.automata.building.separator import Option, Separator, options_at
from crasp.automata.building.transitions import as_flags, from_flags, from_members, out_of, union
from crasp.automata.definability import START, Analysis, Potential, ProductState
from crasp.budget import Budget
from crasp.logic.alphabet import Tokens
from crasp.logic.builder import ago, count, period, previously
from crasp.logic.formula import Formula, Node, Term
from crasp.logic.linear import Linear
from crasp.logic.measures import bits

# Facts beyond these serve only their own component, which keeps each choice among them quick.
_MOST_SHARED_FACTS = 160
# Counts of single tokens are only shortcuts, which make programs shallower. Each costs a pass over the table.
_MOST_COUNTED_TOKENS = 32


class Tracker(Separator):
    """Finds enough facts to separate any two sets of `live` transitions, those that do not start in `sink`.

    `columns` holds the tokens of each code. What the formulas say after `sink` is reached is left open.
    If `is_shallow`, no component is tracked, so the formulas have depth 1 and may not be found.
    """

    def __init__(
        self,
        analysis: Analysis,
        columns: list[Tokens],
        sink: int | None,
        budget: Budget,
        *,
        is_shallow: bool = False,
    ) -> None:
        super().__init__(columns, len(analysis.table), budget)
        self.table = table = analysis.table
        self.components = [part for part in analysis.components if part.states != [sink]]
        self.places = {state: place for place, part in enumerate(self.components) for state in part.states}
        self.names: dict[Node, str] = {}
        self._targets = list(chain.from_iterable(table.targets))
        self._shared: list[Fact | BoundedTerm] = []
        # Only the components that are tracked have an entry.
        self._local: dict[int, list[Fact | BoundedTerm]] = {}
        self._units = 0
        self._may_deepen = not is_shallow
        self._seen = self._facts_of_views(analysis.views or [])

        self._sources: list[set[int]] = [set() for _ in self.components]
        self._arrivals: list[list[int]] = [[] for _ in self.components]
        # For each tracked component, the transitions from which a word can still come into it.
        self._leading: dict[int, int] = {}
        for transition, target in enumerate(self._targets):
            if target != sink:
                place, source = self.places[target], self.places[transition // table.width]
                self._arrivals[place].append(transition)
                if source != place:
                    self._sources[place].add(source)
        self.live = out_of(bytes(state != sink for state in range(len(table))), table.width)
        self.sinking = self.live & from_flags(target == sink for target in self._targets)

        self._count_tokens(list(range(table.width)))
        for code in range(min(table.width, _MOST_COUNTED_TOKENS) if table.width > 1 else 0):
            self._count_tokens([code])
        self._find_regions()
        # A later component is tracked only if these facts fail to tell its states from the rest.
        for component in self.components:
            if len(self._shared) < _MOST_SHARED_FACTS:
                self.deepen(component.states[0])

    def options(self, state: int, transition: int) -> list[Option]:
        return [
            *options_at(transition, [*self._seen, *self._local.get(self.places[state], []), *self._shared])
        ]

    def deepen(self, state: int) -> bool:
        """Tracks the state's component, after all that lead to it. Those need nothing more."""
        if not self._may_deepen or self.places[state] in self._local:
            return False
        due, pending = set(), [self.places[state]]
        while pending:
            if (place := pending.pop()) not in due and place not in self._local:
                due.add(place)
                pending += self._sources[place]
        self._may_deepen = False
        for place in sorted(due):
            self._track(place)
        self._may_deepen = True
        return True

    def _facts_of_views(self, views: list[ProductState]) -> list[Fact]:
        """What `ago` says of each token in the contexts, and `period` of the clocks."""
        width, facts = self.table.width, []

        def add(formula: Formula, size: int, holding: int, known: int) -> None:
            fact = Fact((lambda: formula,), holding, known ^ holding, size)
            facts.extend([fact, ~fact])

        def by_value(values: Iterable[int | None]) -> dict[int, int]:
            """The transitions out of the states with each value. A state with None has no value."""
            self.budget.check()
            members: defaultdict[int, list[int]] = defaultdict(list)
            for state, value in enumerate(values):
                if value is not None:
                    members[value] += range(state * width, (state + 1) * width)
            return {value: from_members(found) for value, found in members.items()}

        for distance in range(1, max((len(view.context) for view in views), default=0) + 1):
            sets = by_value(view.code_at(distance) for view in views)
            known = union(sets.values())
            for code in sorted(sets.keys() - {START}):
                token = self._only([code])
                add(
                    ago(token.formula(), distance), 1 + bits(distance) + max(1, token.size), sets[code], known
                )
        periods = {view.period for view in views}
        for modulus in sorted({m for whole in periods for m in range(2, whole + 1) if whole % m == 0}):
            sets = by_value(None if view.period % modulus else view.clock % modulus for view in views)
            known = union(sets.values())
            for remainder in sorted(sets):
                add(period(modulus, remainder), 1 + bits(modulus) + bits(remainder), sets[remainder], known)
        return facts

    def _only(self, codes: list[int]) -> Fact:
        return self.among(codes, sorted({*range(self.table.width)} - {*codes}))

    def _shared_cost(self, size: int) -> int:
        self._units += size
        return ((1 << size) - 1) << (self._units - size)

    def _count_tokens(self, codes: list[int]) -> None:
        """Adds how often the tokens have occurred. That is never needed, but often shortest."""
        table, places = self.table, self.places
        counted = self._only(codes)
        added = [len(codes) > 1 or code in codes for code in range(table.width)]
        fewest, most = [inf] * len(self.components), [0.0] * len(self.components)
        fewest[0] = 0
        for place, component in enumerate(self.components):
            self.budget.check()
            steps = {
                step
                for state in component.states
                for step in zip(map(places.get, table.targets[state]), added, strict=True)
            }
            if (place, True) in steps:
                most[place] = inf
            for target, step in steps:
                if target is not None:
                    fewest[target] = min(fewest[target], fewest[place] + step)
                    most[target] = max(most[target], most[place] + step)
        lows = [fewest[places[state]] if state in places else -inf for state in range(len(table))]
        highs = [most[places[state]] if state in places else inf for state in range(len(table))]
        seen = out_of(bytes(low > 0 for low in lows), table.width)
        unseen = out_of(bytes(high == 0 for high in highs), table.width)
        formula, size = counted.formula(), 1 + max(1, counted.size)
        occurred = Fact((lambda: previously(formula),), seen, unseen, size)
        after = ([bound + step for bound in side for step in added] for side in (lows, highs))
        self._shared += [occurred, ~occurred, BoundedTerm.of(count(formula), size, 0, *after)]

    def _find_regions(self) -> None:
        """For each component, the states that may follow it, and those that must."""
        self._may_follow = [from_members(part.states) for part in self.components]
        self._must_follow = self._may_follow.copy()
        # Bit i is set if every path to the component passes through component i.
        dominators: list[int] = []
        for sources in self._sources:
            self.budget.check()
            dominators.append(~union(~(dominators[s] | 1 << s) for s in sources) if sources else 0)
        for place in range(len(self.components) - 1, 0, -1):
            self.budget.check()
            self._must_follow[dominators[place].bit_length() - 1] |= self._must_follow[place]
            for source in self._sources[place]:
                self._may_follow[source] |= self._may_follow[place]

    def _track(self, place: int) -> None:
        regions = (
            from_members(self.components[place].states),
            self._may_follow[place],
            self._must_follow[place],
        )
        inside, may_follow, must_follow = (out_of(as_flags(states), self.table.width) for states in regions)
        arriving = from_members(self._arrivals[place])
        leading = self._leading[place] = arriving | union(
            map(self._leading.__getitem__, self._sources[place])
        )
        local = self._local[place] = []
        entering = arriving & ~inside
        # The transitions that a word can take without having been in this component.
        outside = self.live & ~must_follow
        entered = not_left = NO_CONDITION
        if place:
            trigger = self.separate(entering, outside & ~entering & ~self.sinking)
            entered = self._since("entered", trigger, must_follow, outside)
            local.append(entered)
        for potential in self.components[place].potentials:
            local.append(self._level(potential, inside, entering, outside))
        if leaving := inside & ~arriving & ~self.sinking:
            not_left = ~self._since(
                "left", self.separate(leaving, leading), must_follow ^ inside, inside | leading
            )

        # So far only words that have not left the component mattered. From here on, all do.
        entered = replace(entered, fails=entered.fails & ~may_follow)
        both = entered & not_left
        # Where neither half is known, `proof` must find them side by side, so factoring may not part them.
        parts = both.parts if may_follow == must_follow else (both.formula,)
        within = replace(both, parts=parts, holds=inside, fails=self.live ^ inside)
        # A potential drifts once its component is left. The guard shows a search that it no longer matters.
        levels = [replace(known, guard=not_left) for known in local if isinstance(known, BoundedTerm)]
        facts = [fact for half in (entered, not_left, within) if half.parts for fact in (half, ~half)]
        local[:] = [*facts, *levels]
        if len(self._shared) < _MOST_SHARED_FACTS:
            self._shared += facts
            local[:] = levels

    def _since(self, name: str, trigger: Fact, holds: int, fails: int) -> Fact:
        formula = previously(trigger.formula())
        self.names.setdefault(formula, name)
        return Fact((lambda: formula,), holds, fails, 1, trigger.needs | self._shared_cost(trigger.size))

    def _level(self, potential: Potential, inside: int, entering: int, outside: int) -> BoundedTerm:
        """A sum that is 0 until the component is entered, and then equals the potential of the state."""
        adding: defaultdict[int, list[int]] = defaultdict(list)
        values = [inf] * len(self._targets)
        width = self.table.width
        for state, value in potential.values.items():
            for code in range(width):
                weight = potential.weight(state, code)
                values[state * width + code] = value + weight
                adding[weight].append(state * width + code)
        for transition, target in compress(enumerate(self._targets), as_flags(entering)):
            adding[potential.values[target]].append(transition)

        weights: dict[Term, int] = {}
        size, needs = -1, 0
        for weight in sorted(adding.keys() - {0}, reverse=True):
            where = from_members(adding[weight])
            fact = self.separate(where, (inside | outside & ~self.sinking) & ~where, needs)
            weights[count(fact.formula())] = weight
            size += 3 + (bits(weight) if abs(weight) > 1 else 0)
            needs |= fact.needs | self._shared_cost(fact.size - 1)
        term = Linear(weights).compare("==").args[0]
        self.names.setdefault(term, "level")
        return BoundedTerm.of(term, size, needs, values, values)

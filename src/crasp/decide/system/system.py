"""A *system* is a machine rewritten as what each token adds to a vector of integer variables.

The values at which some diagram tells a variable's values apart are that variable's *cuts*.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import count
from math import inf
from typing import Any, NamedTuple

from crasp.decide.system.diagrams import Box, Diagram, Diagrams, Interval, Test, interval_at, span


class Effect(NamedTuple):
    """Token `code` adds `amount` to `variable`. Effects on one variable add up."""

    variable: int
    code: int
    amount: Diagram


# The sum of each diagram times its variable (None: times 1).
Wire = tuple[tuple[Diagram, int | None], ...]


def wire_span(wire: Wire, box: Box) -> Interval:
    least = greatest = 0
    for diagram, factor in wire:
        ends = span(diagram, box)
        if factor is not None:
            # Python cannot multiply a huge integer by an infinite float.
            corners = [
                0 if not x else (y if x > 0 else -y) if abs(y) == inf else x * y
                for x in ends
                for y in box[factor]
            ]
            ends = min(corners), max(corners)
        least, greatest = shifted(least, ends[0]), shifted(greatest, ends[1])
    return least, greatest


def shifted(end: int, amount: int) -> int:
    """`end + amount`, where either may be infinite and the other too large for a float."""
    return end if type(end) is float else amount if type(amount) is float else end + amount


class System:
    """All variables start at 0, and every diagram reads their values from *before* the token.

    `verdicts[code]` says whether the word is accepted if it ends with that token. No longer word is
    accepted after a `fatal` token. A wire is a variable without state: it names a diagram that was too
    large to inline, and reads only smaller variables. What no verdict depends on is dropped.
    Long loops go through `paced`, which may look at the budget.
    """

    def __init__(
        self,
        diagrams: Diagrams,
        verdicts: tuple[Diagram, ...],
        effects: list[Effect],
        wires: dict[int, Wire],
        fatal: frozenset[int] = frozenset(),
        paced: Callable[[Iterable[Any]], Iterable[Any]] = iter,
    ) -> None:
        self.diagrams, self.verdicts, self.fatal, self.paced = diagrams, verdicts, fatal, paced
        sources: defaultdict[int, list[Diagram]] = defaultdict(list)
        for variable, _, amount in effects:
            sources[variable].append(amount)
        cuts: dict[int, set[int]] = {}
        # Variables whose exact value matters, because a wire multiplies them.
        self.factors: set[int] = set()
        pending = list(verdicts)
        # The count only paces the loop, which ends when nothing is pending.
        for _ in paced(count()):
            if not pending:
                break
            for variable, points in diagrams.cuts(pending.pop()).items():
                if variable not in cuts:
                    cuts[variable] = set()
                    pending += sources.pop(variable, ())
                    for diagram, factor in wires.get(variable, ()):
                        pending.append(diagram)
                        if factor is not None:
                            self.factors.add(factor)
                            pending += sources.pop(factor, ())
                cuts[variable] |= points
        self.cuts = {v: sorted(cuts.get(v, ())) for v in sorted({*cuts, *self.factors}) if v not in wires}
        self.effects = tuple([effect for effect in effects if effect.variable in self.cuts])
        self.wires = {variable: wire for variable, wire in wires.items() if variable in cuts}
        self.key = (verdicts, self.effects, tuple(self.wires.items()), fatal)
        self.size = len(verdicts) + len(self.effects) + len(self.wires)

    @cached_property
    def rising(self) -> set[int]:
        """The variables that some step may raise."""
        return {variable for variable, _, amount in self.effects if max(self.diagrams.leaves(amount)) > 0}

    @cached_property
    def falling(self) -> set[int]:
        return {variable for variable, _, amount in self.effects if min(self.diagrams.leaves(amount)) < 0}

    @cached_property
    def ceilings(self) -> dict[int, int]:
        """For variables that never fall, the value above which nothing is accepted any more."""
        never_fall = self.cuts.keys() - self.falling
        memo: dict[tuple[Test, bool], dict[int, int]] = {}
        implied: dict[tuple[int, bool], dict[int, int]] = {}

        def bounds(diagram: Diagram, truth: bool) -> dict[int, int]:
            """Upper bounds that hold wherever the diagram has this truth value."""
            if isinstance(diagram, int):
                return {}
            if (diagram, truth) not in memo:
                options = []
                for index, child in enumerate(diagram.children):
                    if isinstance(child, Test) or child == truth:
                        low, high = interval_at(diagram.cuts, index)
                        # An interval that holds both 0 and 1 says nothing about a wire.
                        known = implied.get((diagram.variable, low > 0), {}) if low > 0 or high < 1 else {}
                        own = (
                            {diagram.variable: high} if high != inf and diagram.variable in never_fall else {}
                        )
                        options.append({**known, **bounds(child, truth), **own})
                memo[diagram, truth] = _loosest(options)
            return memo[diagram, truth]

        for variable, wire in self.paced(self.wires.items()):
            if len(wire) == 1 and wire[0][1] is None and {*self.diagrams.leaves(wire[0][0])} == {0, 1}:
                implied.update({(variable, truth): bounds(wire[0][0], truth) for truth in (False, True)})
        return _loosest([bounds(verdict, True) for verdict in self.paced(self.verdicts) if verdict] or [{}])

    def cuts_read(self, diagrams: list[Diagram]) -> dict[int, set[int]] | None:
        """The cuts of variables that decide these diagrams, or None if they depend on an exact value."""
        cuts: defaultdict[int, set[int]] = defaultdict(set)
        pending = list(diagrams)
        while pending:
            for variable, points in self.diagrams.cuts(pending.pop()).items():
                if variable in self.wires and variable not in cuts:
                    if any(factor is not None for _, factor in self.wires[variable]):
                        return None
                    pending += [part for part, _ in self.wires[variable]]
                cuts[variable] |= points
        return {variable: points for variable, points in cuts.items() if variable not in self.wires}

    def with_wires(self, box: Box) -> Box:
        """The box, extended in place by the range of each wire."""
        for variable, wire in self.paced(self.wires.items()):
            box[variable] = wire_span(wire, box)
        return box

    def residual(self, start: Box) -> "System":
        """An equivalent system for all states in `start`, without what can no longer change or matter."""
        box, fatal = self._future(start)
        memo: dict[Test, Diagram] = {}
        restrict = self.diagrams.restrict
        verdicts = tuple([restrict(verdict, box, memo) for verdict in self.paced(self.verdicts)])
        if not any(verdicts):
            return System(self.diagrams, verdicts, [], {})
        effects = [
            Effect(variable, code, restricted)
            for variable, code, amount in self.paced(self.effects)
            if code not in fatal and (restricted := restrict(amount, box, memo))
        ]
        wires = {
            variable: tuple((part, factor) for whole, factor in wire if (part := restrict(whole, box, memo)))
            for variable, wire in self.paced(self.wires.items())
        }
        return System(self.diagrams, verdicts, effects, wires, fatal, self.paced)

    def _future(self, start: Box) -> tuple[Box, frozenset[int]]:
        """A box that holds every later state from which a word is accepted, and the tokens that leave it."""
        box = dict(start)
        ceilings = self.ceilings
        capped = [effect for effect in self.effects if effect.variable in ceilings]
        growing = True
        while growing:
            growing = False
            self.with_wires(box)
            fatal = self.fatal.union(
                code
                for variable, code, amount in capped
                if shifted(box[variable][0], span(amount, box)[0]) > ceilings[variable]
            )
            for variable, code, amount in self.paced(self.effects):
                low, high = box[variable]
                can_rise = high != inf and variable in self.rising
                can_fall = low != -inf and variable in self.falling
                if (can_rise or can_fall) and code not in fatal:
                    least, greatest = span(amount, box)
                    if (can_rise and greatest > 0) or (can_fall and least < 0):
                        box[variable] = -inf if least < 0 else low, inf if greatest > 0 else high
                        growing = True
        return box, fatal


def _loosest(options: list[dict[int, int]]) -> dict[int, int]:
    first, *others = options
    for other in others:
        first = {
            variable: max(high, other[variable]) for variable, high in first.items() if variable in other
        }
    return first

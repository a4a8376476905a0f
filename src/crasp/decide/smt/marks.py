"""The positions of a word at which its inner comparisons flip, as solver terms.

A comparison is *inner* if some sum depends on it. If its own sum moves one way only, it *flips* at most once.
Each flip has a *mark*, and so has the word's end: the kind of that position, and how many of each kind came
before it. A counted formula changes only at flips, so its count at a mark is linear in the counts at other
marks, once it is known which come first. The mark of a flip that never happens lies at the end.

Only marks that meet in some count are ordered at first, because each pair slows the solver. If the marks of
a model do not lie along one word, the pairs that cross are ordered too.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations, pairwise
from operator import le
from typing import NamedTuple, cast

from crasp.decide.process import Waiting
from crasp.decide.smt.kinds import Kinds
from crasp.decide.smt.solver import Solver
from crasp.decide.smt.terms import (
    Terms,
    conjunction,
    disjunction,
    literal_term,
    negation,
    number,
    only_if,
    set_bits,
    sum_term,
    times,
    total,
    truth_term,
)
from crasp.logic.words import Word
from crasp.machine.gates import And, AtLeast, GuardedAtLeast, Machine, Period, Sum, inputs_of

# A sum gate and the bound that it passes.
Flip = tuple[int, int]
# What a mark belongs to. None is the word's end.
Place = Flip | None


class Mark(NamedTuple):
    """For each kind, how many positions before the mark have it, and whether the mark's own does."""

    counts: list[str]
    flags: list[str]

    def counted(self, kinds: int) -> str:
        return total(self.counts[kind] for kind in set_bits(kinds))

    def is_among(self, kinds: int) -> str:
        return disjunction(self.flags[kind] for kind in set_bits(kinds))


class Marks:
    """`flips` gives the flip of each inner comparison that can have one."""

    def __init__(self, solver: Solver, machine: Machine, kinds: Kinds, flips: dict[int, Flip]) -> None:
        self._solver, self._machine, self._kinds, self._flips = solver, machine, kinds, flips
        self._marks = {flip: self._new_mark() for flip in dict.fromkeys([*flips.values(), None])}
        self._earlier: dict[tuple[Place, Place], str] = {}
        self._happens: dict[Flip, str] = {}
        self._named = cache(solver.define)
        self._counts: dict[tuple[int, Place], str] = {}
        self._since = cache(self._since)  # type: ignore[method-assign]
        self.length = total([*self._marks[None].counts, "1"])

    def write(self) -> Iterator[bool]:
        """States where each flip is, and that the word is accepted. It pauses as an engine does."""
        require = self._solver.require
        flips = sorted((flip for flip in self._marks if flip), key=_order)
        for flip in flips:
            source, bound = flip
            before, after = yield from self._gates_at(flip, source)
            passed = f"({'>=' if bound > 0 else '<'} {{}} {number(bound)})"
            require(negation(passed.format(before[source])))
            self._happens[flip] = self._named("Bool", passed.format(after[source]))
            require(self._happens[flip], when=self._is_earlier(flip, None))
            require(negation(self._is_earlier(None, flip)))
        for near, far in pairwise(flips):
            if near[0] == far[0]:
                require(negation(self._is_earlier(far, near)))
        _, truths = yield from self._gates_at(None, self._machine.output >> 1)
        require(literal_term(self._machine.output, truths))

    @property
    def numbers(self) -> list[str]:
        return [count for mark in self._marks.values() for count in mark.counts]

    @property
    def choices(self) -> list[str]:
        return [*self._earlier.values(), *(flag for mark in self._marks.values() for flag in mark.flags)]

    def word(self, model: dict[str, int]) -> Word | None:
        """The word through the model's marks. If there is none, the solver is told why."""
        prefixes = {
            flip: [tuple(model[x] + step * model[y] for x, y in zip(*mark, strict=True)) for step in (0, 1)]
            for flip, mark in self._marks.items()
        }
        crossing = [
            (first, second)
            for (first, x), (second, y) in combinations(prefixes.items(), 2)
            if not (x == y or all(map(le, x[1], y[0])) or all(map(le, y[1], x[0])))
        ]
        for pair in crossing:
            self._is_earlier(*pair)
        return None if crossing else self._kinds.word(sorted({x for both in prefixes.values() for x in both}))

    def _new_mark(self) -> Mark:
        solver, (_, modulus), size = self._solver, self._kinds, self._kinds.size
        mark = Mark([solver.natural() for _ in range(size)], solver.one_of(size))
        if modulus > 1:
            # The remainders before the mark's own have had one turn more than the others.
            turns = [total(mark.counts[turn::modulus]) for turn in range(modulus)]
            for turn, (earlier, later) in enumerate(pairwise(turns), 1):
                is_own = disjunction(mark.flags[turn::modulus])
                solver.require(f"(= (- {earlier} {later}) {only_if(is_own, '1')})")
        return mark

    def _is_earlier(self, first: Place, second: Place) -> str:
        if (first, second) not in self._earlier:
            solver, one, other = self._solver, self._marks[first], self._marks[second]
            ahead = self._earlier[first, second] = solver.declare("Bool")
            behind = self._earlier[second, first] = solver.declare("Bool")
            # All of these bound the same few differences, which keeps the solver's tableau small.
            for x, y, is_x, is_y in zip(one.counts, other.counts, one.flags, other.flags, strict=True):
                solver.require(f"(or {behind} (>= (- {y} {x}) 0))")
                solver.require(f"(or {ahead} (<= (- {y} {x}) 0))")
                solver.require(f"(>= (- {y} {x}) 1)", when=f"(and {ahead} {is_x})")
                solver.require(f"(<= (- {y} {x}) (- 1))", when=f"(and {behind} {is_y})")
                solver.require(f"(or {ahead} {behind} (= {is_x} {is_y}))")
            solver.require(f"(not (and {ahead} {behind}))")
        return self._earlier[first, second]

    def _nearby(self, root: int) -> list[int]:
        """The root and the gates that it reads, down to the inner comparisons."""
        gates, found, pending = self._machine.gates, {root}, [root]
        while pending:
            index = pending.pop()
            if not (isinstance(gates[index], AtLeast) and index in self._machine.inner_gates):
                pending += {*inputs_of(gates[index])} - found
                found.update(inputs_of(gates[index]))
        return sorted(found)

    def _gates_at(self, place: Place, root: int) -> Waiting[tuple[Terms, Terms]]:
        """The sums ahead of a mark, and the gates at it, as far as the root needs them."""
        mark, before, terms = self._marks[place], Terms(), Terms()
        for index in self._nearby(root):
            yield False
            gate = self._machine.gates[index]
            match gate:
                case _ if (kinds := self._kinds.where(gate)) is not None:
                    terms[index] = mark.is_among(kinds)
                case Sum(steps):
                    for _, literal in steps:
                        if (literal, place) not in self._counts:
                            self._counts[literal, place] = yield from self._count(literal, place)
                    before[index] = self._short(total(times(w, self._counts[x, place]) for w, x in steps))
                    terms[index] = self._short(sum_term(gate, terms, before[index]))
                case AtLeast(_, bound, is_before) if index in self._machine.inner_gates:
                    has_flipped = "false"
                    if (flip := self._flips.get(index)) and is_before:
                        has_flipped = self._is_earlier(flip, place)
                    elif flip:
                        has_flipped = conjunction(
                            [self._happens[flip], negation(self._is_earlier(place, flip))]
                        )
                    terms[index] = has_flipped if bound > 0 else negation(has_flipped)
                case AtLeast() | And() | GuardedAtLeast():
                    terms[index] = self._named("Bool", truth_term(gate, terms, before))
                case Period(modulus, remainder):
                    terms[index] = f"(= (mod {total(mark.counts)} {modulus}) {remainder})"
        return before, terms

    def _short(self, term: str) -> str:
        """A name costs the solver a variable, so only a long term gets one. Many comparisons may read it."""
        return self._named("Int", term) if len(term) > 1000 else term

    def _count(self, literal: int, place: Place) -> Waiting[str]:
        """How often the literal held before a mark: as at the start, and what each flip has changed since."""
        mark, parts = self._marks[place], []
        # For each comparison, and whether its flip turns the literal on and off: the kinds at which it does.
        changes: defaultdict[tuple[int, str, str], int] = defaultdict(int)
        for kinds, gates in self._by_kind(literal):
            parts += [mark.counted(kinds)] * (self._truth(literal, gates, {}) == "true")
            flipping = [index for index in gates if index in self._flips]
            for index in flipping:
                yield False
                others = {other: self._precedes(other, index) for other in flipping if other != index}
                old, new = (self._truth(literal, gates, others | {index: x}) for x in ("false", "true"))
                if old != new:
                    on, off = conjunction([new, negation(old)]), conjunction([old, negation(new)])
                    changes[index, on, off] |= kinds
        for (index, *turns), kinds in changes.items():
            yield False
            for sign, condition in zip((1, -1), turns, strict=True):
                if condition != "false":
                    parts.append(times(sign, self._since(index, place, kinds, condition)))
        if parts[1:]:
            # This follows from the rest, but only case by case.
            self._solver.require(f"(<= 0 {total(parts)} {total(mark.counts)})")
        return total(parts)

    def _since(self, comparison: int, place: Place, kinds: int, condition: str) -> str:
        """How many of these kinds lie from a comparison's change up to a mark, or 0 unless `condition`."""
        solver, flip = self._solver, self._flips[comparison]
        applies, name = conjunction([condition, self._is_earlier(flip, place)]), solver.natural()
        excess = f"(- {name} (- {self._marks[place].counted(kinds)} {self._marks[flip].counted(kinds)}))"
        solver.require(f"(<= {name} 0)", when=negation(applies))
        solver.require(f"(<= {excess} 0)", when=applies)
        solver.require(f"(>= {excess} 0)", when=condition)
        if not self._lags(comparison):
            return name
        return f"(- {name} {only_if(conjunction([applies, self._marks[flip].is_among(kinds)]), '1')})"

    def _lags(self, comparison: int) -> bool:
        """Whether it changes one position after its flip."""
        return cast(AtLeast, self._machine.gates[comparison]).before

    def _by_kind(self, literal: int) -> Iterator[tuple[int, dict[int, bool | None]]]:
        """Each set of kinds that the literal cannot tell apart, and the gates that matter to it there.

        A gate has its truth if no flip changes that.
        """
        gates, nearby = self._machine.gates, self._nearby(literal >> 1)
        masks = {index: mask for index in nearby if (mask := self._kinds.where(gates[index])) is not None}
        groups = [(1 << self._kinds.size) - 1]
        for mask in masks.values():
            groups = [half for group in groups for half in (group & mask, group & ~mask) if half]
        for kinds in groups:
            fixed: dict[int, bool | None] = {}
            for index in nearby:
                match gates[index]:
                    case And(left, right):
                        both = [None if (x := fixed[y >> 1]) is None else x != y & 1 for y in (left, right)]
                        fixed[index] = False if False in both else None if None in both else True
                    case AtLeast(_, bound):
                        fixed[index] = None if index in self._flips else bound <= 0
                    case _:
                        fixed[index] = bool(masks[index] & kinds)
            matter = {literal >> 1}
            for index in reversed(nearby):
                if index in matter and fixed[index] is None and isinstance(gates[index], And):
                    matter.update(inputs_of(gates[index]))
            yield kinds, {index: fixed[index] for index in sorted(matter)}

    def _truth(self, literal: int, gates: dict[int, bool | None], has_flipped: Terms) -> str:
        terms: Terms = {}
        for index, fixed in gates.items():
            gate = self._machine.gates[index]
            if fixed is not None:
                terms[index] = str(fixed).lower()
            elif isinstance(gate, And):
                terms[index] = self._named("Bool", truth_term(gate, terms, terms))
            elif isinstance(gate, AtLeast):
                term = has_flipped.get(index, "false")
                terms[index] = term if gate.bound > 0 else negation(term)
        return literal_term(literal, terms)

    def _precedes(self, first: int, second: int) -> str:
        """Whether one comparison changes no later than another. Exactly one of each two does.

        Where their marks are equal, one that lags changes later, and other ties go by the flips' order.
        """
        one, other = self._flips[first], self._flips[second]
        if (self._lags(first), _order(one)) > (self._lags(second), _order(other)):
            return negation(self._precedes(second, first))
        is_in_turn = one[0] == other[0] and _order(one) <= _order(other)
        return "true" if is_in_turn else negation(self._is_earlier(other, one))


def _order(flip: Flip) -> tuple[int, int]:
    """A sum passes its bounds from the nearest to the farthest."""
    return flip[0], abs(flip[1])

"""A few positions of a word of any length, as solver terms.

A *frame* is one position, with its token, its tallies and the gates that are needed there. Frames lie at
fixed distances behind an *anchor*, whose own position is unknown. Of the positions between them the solver
knows only that no count falls. So every word is a model, but not every model is a word.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from itertools import pairwise
from typing import NamedTuple

from crasp.decide.smt.solver import Solver
from crasp.decide.smt.tallies import Form, Tallies, Tally
from crasp.decide.smt.terms import (
    Terms,
    conjunction,
    disjunction,
    literal_term,
    number,
    only_if,
    set_bits,
    times,
    total,
)
from crasp.machine.gates import Ago, And, AtLeast, GuardedAtLeast, Machine, Period, Sum, inputs_of


class Count(NamedTuple):
    """A count ahead of a position, and what the position adds."""

    before: str
    step: str

    @property
    def after(self) -> str:
        return total(self)


def distances_needed(
    machine: Machine, roots: Iterable[int], distances: Collection[int], most: int
) -> list[set[int]] | None:
    """For each gate, how far behind the anchor it is read, if the roots are read at these distances.

    None if that comes to more than `most` gates.
    """
    needs: list[set[int]] = [set() for _ in machine.gates]
    for index in roots:
        needs[index].update(distances)
    for index, gate in reversed(list(enumerate(machine.gates))):
        inputs = inputs_of(gate)
        if (most := most - len(needs[index]) * max(1, len(inputs) // 2)) < 0:
            return None
        further = gate.distance if isinstance(gate, Ago) else 0
        for source in inputs:
            needs[source].update(back + further for back in needs[index])
    return needs


class Frame:
    """The position at which a word has `length` tokens. For 0 there is none, and the gates are junk."""

    def __init__(self, solver: Solver, tallies: Tallies, length: str) -> None:
        self._solver, self._tallies = solver, tallies
        self.length, self.exists = length, solver.define("Bool", f"(>= {length} 1)")
        self.truths: Terms = {}
        self.sums: dict[int, Count] = {}
        self._flags = solver.one_of(tallies.kinds.size, when=self.exists)
        self.by_kind = [Count(solver.natural(), self._indicator(flag)) for flag in self._flags]
        # The counts that never fall, by a key that is the same in every frame.
        self.rising: dict[Hashable, Count] = dict(enumerate(self.by_kind))
        whole = Count(solver.natural(), self._indicator(self.exists))
        self._of_kinds = {tallies.everything.kinds: whole}
        solver.require(f"(= {whole.after} {length})")
        solver.require(f"(= {whole.before} {total(count.before for count in self.by_kind)})")
        solver.require(f"(= {whole.step} {total(count.step for count in self.by_kind)})")
        if (modulus := tallies.kinds.modulus) > 1:
            # Remainders come in turns, so their counts fall from the first to the last, by 1 at most.
            turns = [weighted((1, count) for count in self.by_kind[turn::modulus]) for turn in range(modulus)]
            for counts in [count.before for count in turns], [count.after for count in turns]:
                solver.require(f"(>= {' '.join(counts)} (- {counts[0]} 1))")

    def is_among(self, kinds: int) -> str:
        if kinds.bit_count() > len(self._flags) // 2:
            others = self.is_among(kinds ^ self._tallies.everything.kinds)
            return conjunction([self.exists, f"(not {others})"])
        return disjunction(self._flags[kind] for kind in set_bits(kinds))

    def of_kinds(self, kinds: int) -> Count:
        if kinds not in self._of_kinds:
            everything = self._tallies.everything.kinds
            if kinds.bit_count() > len(self._flags) // 2:
                parts = [(1, self._of_kinds[everything]), (-1, self.of_kinds(kinds ^ everything))]
            else:
                parts = [(1, self.by_kind[kind]) for kind in set_bits(kinds)]
            self._of_kinds[kinds] = weighted(parts)
        return self._of_kinds[kinds]

    def tally(self, tally: Tally, machine: Machine) -> Count:
        """Its atoms must have their truths here."""
        kinds, atoms, _ = tally
        if not atoms:
            return self.of_kinds(kinds)
        groups = [group for group in self._tallies.groups[atoms] if group & kinds]
        for group in groups:
            if (group, atoms) not in self.rising:
                holds = conjunction([self.is_among(group), *(self.truths[atom] for atom in sorted(atoms))])
                count = self.rising[group, atoms] = Count(self._solver.natural(), self._indicator(holds))
                self.never_falls((group, atoms, "rest"), weighted([(1, self.of_kinds(group)), (-1, count)]))
                for gate in (machine.gates[atom] for atom in atoms):
                    if isinstance(gate, AtLeast) and _only_rises(machine.gates[gate.sum]):
                        own = self.sums[gate.sum]
                        reached = f"(>= {own.before} {number(gate.bound)})"
                        self._solver.require(reached, when=f"(> {count.before} 0)")
                        # Without this a sum of many such truths would be bounded only case by case.
                        self._solver.require(f"(<= {times(gate.bound, count.step)} {own.after})")
        return weighted((1, self.rising[group, atoms]) for group in groups)

    def never_falls(self, key: Hashable, count: Count) -> None:
        if key not in self.rising:
            self.rising[key] = count
            self._solver.require(f"(and (>= {count.before} 0) (>= {count.step} 0))")

    def _indicator(self, condition: str) -> str:
        name = self._solver.define("Int", only_if(condition, "1"))
        self._solver.require(f"(<= 0 {name} 1)")
        return name


class Anchor:
    """The frames behind the position at which a word has `length` tokens, by their distance from it."""

    def __init__(self, solver: Solver, machine: Machine, tallies: Tallies, needs: list[set[int]]) -> None:
        self._solver, self._machine, self._tallies = solver, machine, tallies
        self.kinds, self.length = tallies.kinds, solver.natural()
        self.frames: dict[int, Frame] = {}
        for back in sorted({0}.union(*needs)):
            length = solver.define("Int", f"(ite (>= {self.length} {back}) (- {self.length} {back}) 0)")
            self.frames[back] = Frame(solver, tallies, length if back else self.length)
        self._needs = needs

    def write(self) -> Iterable[bool]:
        """States every needed gate, and that counts never fall. It pauses as an engine does."""
        for index, distances in enumerate(self._needs):
            yield False
            for back in sorted(distances):
                self._write_gate(index, back)
        histories: defaultdict[Hashable, list[tuple[int, Count]]] = defaultdict(list)
        for back, frame in self.frames.items():
            for key, count in frame.rising.items():
                histories[key].append((back, count))
        for history in histories.values():
            yield False
            for (back, later), (further, earlier) in pairwise(history):
                self._solver.require(
                    f"({'=' if further == back + 1 else '>='} {later.before} {earlier.after})"
                )

    def holds(self, literal: int, back: int = 0) -> str:
        """The position exists, and the literal holds there."""
        frame = self.frames[back]
        return conjunction([frame.exists, literal_term(literal, frame.truths)])

    def count(self, literal: int, back: int = 0) -> Count:
        form: Form = self._tallies.forms[literal]
        count = weighted((w, self.frames[back + t.back].tally(t, self._machine)) for t, w in form.items())
        if len(form) > 1:
            self.frames[back].never_falls(("literal", literal), count)
        return count

    def _write_gate(self, index: int, back: int) -> None:
        frame, define = self.frames[back], self._solver.define
        match self._machine.gates[index]:
            case Sum(steps):
                count = weighted((weight, self.count(literal, back)) for weight, literal in steps)
                frame.sums[index] = count
                return
            case gate if (kinds := self.kinds.where(gate)) is not None:
                term = frame.is_among(kinds)
            case And(left, right):
                term = conjunction([literal_term(left, frame.truths), literal_term(right, frame.truths)])
            case AtLeast(source, bound, is_before):
                count = frame.sums[source]
                term = f"(>= {count.before if is_before else count.after} {number(bound)})"
            case GuardedAtLeast(summands, bound):
                parts = (
                    times(weight, self.count(guard, back).step)
                    if source is None
                    else only_if(literal_term(guard, frame.truths), times(weight, frame.sums[source].after))
                    for weight, guard, source in summands
                )
                term = f"(>= {total(parts)} {number(bound)})"
            case Ago(literal, distance):
                term = self.holds(literal, back + distance)
            case Period(modulus, remainder):
                term = f"(= (mod {frame.length} {modulus}) {(remainder + 1) % modulus})"
        frame.truths[index] = define("Bool", term)


def weighted(parts: Iterable[tuple[int, Count]]) -> Count:
    scaled = [(times(weight, count.before), times(weight, count.step)) for weight, count in parts]
    return Count(total(before for before, _ in scaled), total(step for _, step in scaled))


def _only_rises(gate: object) -> bool:
    return isinstance(gate, Sum) and all(weight > 0 for weight, _ in gate.steps)

"""Every count of a machine as a weighted sum of a few basic ones, so that a solver sees how counts relate.

An *atom* is a gate that is not taken apart. A *tally* counts the positions of some kinds at which some atoms
all hold. So `#(!p && "a")` becomes `#"a" − #("a" && p)`, and `#ago(p, 9)` becomes the tally of p as it stood
9 positions back.
"""

from collections import defaultdict
from math import lcm
from typing import NamedTuple

from crasp.budget import Budget
from crasp.decide.smt.kinds import Kinds
from crasp.machine.gates import Ago, And, GuardedAtLeast, Machine, Period, Sum, cone

# A product of n negations has 2^n terms, and the solver gains nothing from long ones.
_MOST_TERMS, _MOST_ATOMS = 8, 2
# Each kind costs a variable at every position that the solver sees.
_MOST_KINDS = 2000


class Tally(NamedTuple):
    """It is read `back` positions earlier."""

    kinds: int
    atoms: frozenset[int] = frozenset()
    back: int = 0


# The weight of each tally.
Form = dict[Tally, int]


class Tallies:
    """`forms` has each literal that is counted, or that guards a constant."""

    def __init__(self, machine: Machine, budget: Budget) -> None:
        gates, tokens = machine.gates, len(machine.tokens)
        self.counted = sorted({x for gate in gates if isinstance(gate, Sum) for _, x in gate.steps})
        guarded = (gate for gate in gates if isinstance(gate, GuardedAtLeast))
        wanted = {*self.counted, *(x for gate in guarded for _, x, total in gate.summands if total is None)}
        inner = sorted(cone(gates, [literal >> 1 for literal in wanted]))
        modulus = lcm(*(gate.modulus for index in inner if isinstance(gate := gates[index], Period)))
        self.kinds = Kinds(machine.tokens, modulus if modulus * tokens <= _MOST_KINDS else 1)
        self.everything = Tally((1 << self.kinds.size) - 1)
        self._products: dict[int, Form] = {}
        self._delayed: dict[frozenset[int], Form] = {}
        for index in budget.paced(inner):
            atom = frozenset([index])
            form = {self.everything._replace(atoms=atom): 1}
            match gates[index]:
                case gate if (kinds := self.kinds.where(gate)) is not None:
                    form = {Tally(kinds): 1} if kinds else {}
                case And(left, right):
                    product = _product(self._of(left), self._of(right))
                    if len(product) <= _MOST_TERMS and all(len(t.atoms) <= _MOST_ATOMS for t in product):
                        form = product
                case Ago(literal, distance):
                    source = self._undelayed(self._of(literal))
                    if len(source) <= _MOST_TERMS:
                        self._delayed[atom] = {
                            t._replace(back=t.back + distance): w for t, w in source.items()
                        }
            self._products[index] = form
        self.forms = {literal: self._undelayed(self._of(literal)) for literal in wanted}
        # For each set of atoms, the groups of kinds that no form tells apart. Each group gets a variable.
        self.groups: defaultdict[frozenset[int], list[int]] = defaultdict(lambda: [self.everything.kinds])
        for kinds, atoms in budget.paced({t[:2]: 0 for form in self.forms.values() for t in form if t.atoms}):
            halves = (group & side for group in self.groups[atoms] for side in (kinds, ~kinds))
            self.groups[atoms] = [half for half in halves if half]

    def _of(self, literal: int) -> Form:
        form = self._products[literal >> 1]
        if not literal & 1:
            return form
        return _added([(self.everything, 1), *((tally, -weight) for tally, weight in form.items())])

    def _undelayed(self, form: Form) -> Form:
        """The form with each count of a plain `ago` read from its operand's tallies."""
        terms = []
        for tally, weight in form.items():
            is_plain = tally.kinds == self.everything.kinds and tally.atoms in self._delayed
            parts = self._delayed[tally.atoms] if is_plain else {tally: 1}
            terms += [(part, weight * factor) for part, factor in parts.items()]
        return _added(terms)


def _product(left: Form, right: Form) -> Form:
    return _added(
        [
            (Tally(x.kinds & y.kinds, x.atoms | y.atoms), v * w)
            for x, v in left.items()
            for y, w in right.items()
        ]
    )


def _added(terms: list[tuple[Tally, int]]) -> Form:
    form: defaultdict[Tally, int] = defaultdict(int)
    for tally, weight in terms:
        form[tally] += weight
    return {tally: weight for tally, weight in form.items() if weight and tally.kinds}

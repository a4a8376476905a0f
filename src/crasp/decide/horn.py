"""A machine as constrained Horn clauses in SMT-LIB, for Z3's Spacer and any other Horn solver."""

from crasp.decide.terms import conjunction, disjunction, negation, number, only_if, times, total
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.alphabet import quote
from crasp.machine.gates import (
    Ago,
    And,
    AtLeast,
    GuardedAtLeast,
    IsToken,
    Machine,
    Period,
    Reads,
    Sum,
    inputs_of,
)

MAX_HORN_TERMS = 1_000_000

_HEADER = """\
; sat: no word is accepted. unsat: some word is accepted.
; reached holds of the machine's state after any word.
(set-logic HORN)
(set-option :fp.spacer.global true)"""


def horn_clauses(machine: Machine) -> str:
    """A script that is `sat` exactly when the machine accepts no word.

    Each token has its own clauses, with what it decides folded away: Spacer proves far more that way.
    """
    if any(isinstance(gate, Reads) for gate in machine.gates):
        raise UnsupportedError("Horn clauses need a program: get one with `crasp define` or `crasp extract`")
    terms = sum(
        gate.distance if isinstance(gate, Ago) else 1 + len(inputs_of(gate)) for gate in machine.gates
    )
    if terms * len(machine.tokens) > MAX_HORN_TERMS:
        raise LimitError(f"the Horn clauses would pass the limit of {MAX_HORN_TERMS:,} terms")
    flags = _flags(machine)
    # SMT-LIB has no quantifier over nothing.
    sorts = _state_sorts(machine, flags) or {"unused": "Bool"}
    variables = " ".join(f"({name} {sort})" for name, sort in sorts.items())
    state = f"(reached {' '.join(sorts)})"
    lines = [
        _HEADER,
        f"(declare-fun reached ({' '.join(sorts.values())}) Bool)",
        f"(assert (reached {' '.join('0' if sort == 'Int' else 'false' for sort in sorts.values())}))",
    ]
    for code, token in enumerate(machine.tokens):
        step = _Step(machine, flags, code)
        lines.append(f"; the token {quote(token)}: its step, and that it ends no accepted word")
        for clause in (
            f"(=> {state} (reached {' '.join(step.next_state or sorts)}))",
            f"(=> (and {state} {step.verdict}) false)",
        ):
            lines += [
                f"(assert (forall ({variables})",
                *(f"  (let (({name} {term}))" for name, term in step.bindings.items()),
                f"  {clause}{')' * len(step.bindings)}))",
            ]
    return "\n".join([*lines, "(check-sat)", ""])


def _flags(machine: Machine) -> set[int]:
    """The sums of which it only matters whether they have left 0. Spacer is faster with them as Booleans."""
    least_steps = {
        index: min(weight for weight, _ in gate.steps)
        for index, gate in enumerate(machine.gates)
        if isinstance(gate, Sum)
    }
    flags = set(least_steps)
    for gate in machine.gates:
        if not (isinstance(gate, AtLeast) and 1 <= gate.bound <= least_steps[gate.sum]):
            flags.difference_update(inputs_of(gate))
    return flags


def _state_sorts(machine: Machine, flags: set[int]) -> dict[str, str]:
    sorts = {}
    for index, gate in enumerate(machine.gates):
        if isinstance(gate, Sum | Period):
            sorts[f"s{index}"] = "Bool" if index in flags else "Int"
        elif isinstance(gate, Ago):
            sorts.update({f"s{index}_{back}": "Bool" for back in range(1, gate.distance + 1)})
    return sorts


class _Step:
    """What one token does: terms for the next state and the verdict, over the state and `bindings`."""

    def __init__(self, machine: Machine, flags: set[int], code: int) -> None:
        self.bindings: dict[str, str] = {}
        self.next_state: list[str] = []
        self._values: list[str] = []
        for index, gate in enumerate(machine.gates):
            match gate:
                case IsToken(mask):
                    term = "true" if mask >> code & 1 else "false"
                case And(left, right):
                    term = conjunction([self._literal(left), self._literal(right)])
                case Sum(steps) if index in flags:
                    term = disjunction([f"s{index}", *(self._literal(literal) for _, literal in steps)])
                case Sum(steps):
                    added = [only_if(self._literal(literal), number(weight)) for weight, literal in steps]
                    term = total([f"s{index}", *added])
                case AtLeast(source, bound, before):
                    value = f"s{source}" if before else self._values[source]
                    term = value if source in flags else f"(>= {value} {number(bound)})"
                case GuardedAtLeast(summands, bound):
                    added = [
                        only_if(self._literal(guard), times(weight, self._values[source] if source else "1"))
                        for weight, guard, source in summands
                    ]
                    term = f"(>= {total(added)} {number(bound)})"
                case Ago(literal, distance):
                    *kept, term = (f"s{index}_{back}" for back in range(1, distance + 1))
                    self.next_state += [self._literal(literal), *kept]
                case Period(modulus, remainder):
                    term = f"(= s{index} {remainder})"
                    self.next_state.append(f"(ite (= s{index} {modulus - 1}) 0 (+ s{index} 1))")
            if term.startswith("("):
                self.bindings[f"g{index}"], term = term, f"g{index}"
            self._values.append(term)
            if isinstance(gate, Sum):
                self.next_state.append(term)
        self.verdict = self._literal(machine.output)

    def _literal(self, literal: int) -> str:
        term = self._values[literal >> 1]
        return negation(term) if literal & 1 else term

"""A machine as constrained Horn clauses in SMT-LIB, for Z3's Spacer and any other Horn solver."""

from crasp.budget import Budget
from crasp.decide.smt.terms import Terms, disjunction, literal_term, sum_term, truth_term
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.alphabet import quote
from crasp.machine.gates import Ago, And, AtLeast, GuardedAtLeast, IsToken, Machine, Period, Sum, inputs_of

MAX_HORN_TERMS = 1_000_000

_HEADER = """\
; sat: no word is accepted. unsat: some word is accepted.
; reached holds of the machine's state after any word.
(set-logic HORN)"""


def horn_clauses(machine: Machine, budget: Budget) -> str:
    """A script that is `sat` exactly when the machine accepts no word.

    Each token has its own clauses, with what it decides folded away: Spacer proves far more that way.
    """
    if machine.has_readers:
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
    for code, token in budget.paced(enumerate(machine.tokens)):
        step = _TokenTerms(machine, flags, code, budget)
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


class _TokenTerms:
    """What one token does: terms for the next state and the verdict, over the state and `bindings`."""

    def __init__(self, machine: Machine, flags: set[int], code: int, budget: Budget) -> None:
        self.bindings: dict[str, str] = {}
        self.next_state: list[str] = []
        terms: Terms = {}
        before = {index: f"s{index}" for index in range(len(machine.gates))}
        for index, gate in budget.paced(enumerate(machine.gates)):
            match gate:
                case IsToken(mask):
                    term = "true" if mask >> code & 1 else "false"
                case Sum(steps) if index in flags:
                    term = disjunction([before[index], *(literal_term(x, terms) for _, x in steps)])
                case Sum():
                    term = sum_term(gate, terms, before[index])
                case AtLeast(source, _, is_before) if source in flags:
                    term = (before if is_before else terms)[source]
                case And() | AtLeast() | GuardedAtLeast():
                    term = truth_term(gate, terms, before)
                case Ago(literal, distance):
                    *kept, term = (f"s{index}_{back}" for back in range(1, distance + 1))
                    self.next_state += [literal_term(literal, terms), *kept]
                case Period(modulus, remainder):
                    term = f"(= s{index} {remainder})"
                    self.next_state.append(f"(ite (= s{index} {modulus - 1}) 0 (+ s{index} 1))")
            if term.startswith("("):
                self.bindings[f"g{index}"], term = term, f"g{index}"
            terms[index] = term
            if isinstance(gate, Sum):
                self.next_state.append(term)
        self.verdict = literal_term(machine.output, terms)

"""The one lowered form: a counter machine whose gates a token updates in order.

A gate refers only to earlier gates. A *literal* is `2 * gate`, plus 1 if negated. Gates are never
changed, but are not frozen, which would double the time to make one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from crasp.logic.alphabet import Tokens
from crasp.machine.reader import Reader

# Gate 0 is always `IsToken(0)`, which never holds.
NEVER = 0
ALWAYS = 1


@dataclass(slots=True)
class IsToken:
    """Holds where bit `code` of `mask` is set."""

    mask: int


@dataclass(slots=True)
class And:
    left: int
    right: int


@dataclass(slots=True)
class Sum:
    """The only integer gate. It starts at 0, and each position adds every weight whose literal holds."""

    steps: tuple[tuple[int, int], ...]  # weight, literal


@dataclass(slots=True)
class AtLeast:
    """Gate `sum` is at least `bound`: after this position's step, or with `before` ahead of it."""

    sum: int
    bound: int
    before: bool = False


@dataclass(slots=True)
class GuardedAtLeast:
    """A comparison with too many conditionals to split into cases.

    Each summand whose guard literal holds adds its weight times its sum gate (None: times 1).
    """

    summands: tuple[tuple[int, int, int | None], ...]  # weight, guard, sum
    bound: int


@dataclass(slots=True)
class Ago:
    """`literal` held `distance` positions back, which is at least 1."""

    literal: int
    distance: int


@dataclass(slots=True)
class Period:
    modulus: int
    remainder: int


@dataclass(slots=True)
class Reads:
    """The verdict of a DFA or a transformer that reads the same word."""

    reader: Reader


Gate = IsToken | And | Sum | AtLeast | GuardedAtLeast | Ago | Period | Reads


@dataclass(frozen=True, eq=False)
class Machine:
    """Accepts a word when the literal `output` holds at its last position.

    A task's machine accepts the domain, and has a literal in `outputs` for each named output.
    """

    tokens: Tokens
    gates: tuple[Gate, ...]
    output: int
    outputs: tuple[int, ...] = ()

    @cached_property
    def results(self) -> tuple[int, ...]:
        """The literals that make up a verdict."""
        return self.output, *self.outputs

    @property
    def planes(self) -> tuple[int, ...]:
        """The axis that a task's arrays of verdicts start with: a plane for each of the `results`."""
        return (len(self.results),) if self.outputs else ()

    @cached_property
    def has_readers(self) -> bool:
        return any(isinstance(gate, Reads) for gate in self.gates)

    @cached_property
    def inner_gates(self) -> set[int]:
        """The gates that some sum or `Ago` depends on. The others leave no mark on later positions."""
        remembering = (gate for gate in self.gates if isinstance(gate, Sum | Ago))
        return cone(self.gates, (index for gate in remembering for index in inputs_of(gate)))


def inputs_of(gate: Gate) -> list[int]:
    """The gates that `gate` reads."""
    # A match statement would read better, but takes five times as long.
    if type(gate) is And:
        return [gate.left >> 1, gate.right >> 1]
    if type(gate) is AtLeast:
        return [gate.sum]
    if type(gate) is Sum:
        return [literal >> 1 for _, literal in gate.steps]
    if type(gate) is GuardedAtLeast:
        return [index for _, guard, total in gate.summands for index in (guard >> 1, total or 0)]
    return [gate.literal >> 1] if type(gate) is Ago else []


def cone(gates: Sequence[Gate], roots: Iterable[int]) -> set[int]:
    """The roots, and every gate that they depend on."""
    found = set(roots)
    for index in range(max(found, default=0), 0, -1):
        if index in found:
            found.update(inputs_of(gates[index]))
    return found


def moved(literal: int, literals: dict[int, int]) -> int:
    """A literal's counterpart, given the literal that each gate has become."""
    return literals[literal >> 1] ^ (literal & 1)

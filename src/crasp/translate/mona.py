"""A `plus` program as a WS1S formula for MONA.

Each gate is a predicate of one position, so MONA minimises the automaton of every part before it builds the
next. Thresholds are binary counters, which keeps the text logarithmic in the constants.
"""

from crasp.budget import Budget
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.alphabet import Tokens, quote
from crasp.logic.program import Program
from crasp.machine.gates import And, AtLeast, IsToken, Machine, Sum
from crasp.machine.lowering import lower
from crasp.translate.core import to_core

MAX_MONA_CHARACTERS = 20_000_000

_HEADER = """\
# Unsatisfiable exactly when no word is accepted. Otherwise positions 0 to `last` hold an accepted word.
# The sets T0, T1, ... are the bits of each position's token, lowest first. Higher numbers are the last:"""

_ADDERS = """\
# At each position, X + Y + Z = S + 2 C.
pred add(var2 X, Y, Z, S, C) = all1 q:
  (q in S <=> (q in X <=> (q in Y <=> q in Z))) &
  (q in C <=> q in X & q in Y | q in Z & (q in X | q in Y));
# Up to p, one bit B of a counter takes in X and Y and carries into C. It starts at 0 or at 1.
pred bit(var1 p, var2 X, Y, B, C) = all1 q: q <= p =>
  (q + 1 in B <=> (q in X <=> (q in Y <=> q in B))) &
  (q in C <=> q in X & q in Y | q in B & (q in X | q in Y));
pred bit0(var1 p, var2 X, Y, C) = ex2 B: 0 notin B & bit(p, X, Y, B, C);
pred bit1(var1 p, var2 X, Y, C) = ex2 B: 0 in B & bit(p, X, Y, B, C);"""


def to_mona(program: Program, tokens: Tokens, budget: Budget) -> str:
    """A formula that is unsatisfiable exactly when the program accepts no word over `tokens`."""
    machine = lower(to_core(program, budget), tokens, budget)
    width = max(1, (len(tokens) - 1).bit_length())
    # MONA reads only ASCII, and no comment of more than 8,192 characters.
    names = (quote(token).encode("ascii", "backslashreplace")[:200] for token in tokens)
    lines = [
        _HEADER,
        *(f"#   {code}: {name.decode()}" for code, name in enumerate(names)),
        "ws1s;",
        f"var2 {', '.join(f'T{bit}' for bit in range(width))};",
        "var1 last;",
        _ADDERS,
    ]
    counters: dict[tuple[tuple[int, ...], int], str] = {}
    size = 0
    for index, gate in budget.paced(enumerate(machine.gates)):
        match gate:
            case IsToken(mask):
                codes = [code for code in range(len(tokens)) if mask >> code & 1]
                body = " | ".join(_is_code(code, width) for code in codes) or "false"
            case And(left, right):
                body = f"{_holds(left, 'p')} & {_holds(right, 'p')}"
            case Sum(steps) if all(weight > 0 for weight, _ in steps):
                continue
            case AtLeast():
                body = _threshold(machine, gate, counters, lines)
            case _:
                raise UnsupportedError(
                    "MONA takes only the fragment plus, without mixed signs, ago or period: use --to smt2"
                )
        lines.append(f"pred g{index}(var1 p) = {body};")
        size += len(lines[-1]) + len(lines[-2]) * lines[-2].startswith("pred reach")
        _check_size(size)
    return "\n".join([*lines, f"{_holds(machine.output, 'last')};", ""])


def _check_size(characters: int) -> None:
    if characters > MAX_MONA_CHARACTERS:
        raise LimitError(f"the MONA formula would pass the limit of {MAX_MONA_CHARACTERS:,} characters")


def _is_code(code: int, width: int) -> str:
    return " & ".join(f"p {'in' if code >> bit & 1 else 'notin'} T{bit}" for bit in range(width))


def _holds(literal: int, position: str) -> str:
    return f"{'~' * (literal & 1)}g{literal >> 1}({position})"


def _threshold(
    machine: Machine, gate: AtLeast, counters: dict[tuple[tuple[int, ...], int], str], lines: list[str]
) -> str:
    """The body of a threshold's predicate. A counter that it is the first to need is added to `lines`."""
    total = machine.gates[gate.sum]
    assert isinstance(total, Sum)
    counted = "q < p" if gate.before else "q <= p"
    if all(weight >= gate.bound for weight, _ in total.steps):
        return f"ex1 q: {counted} & ({' | '.join(_holds(literal, 'q') for _, literal in total.steps)})"
    weights = tuple(min(weight, gate.bound) for weight, _ in total.steps)
    sets = [f"X{place}" for place in range(len(weights))]
    name = counters.get((weights, gate.bound))
    if name is None:
        name = counters[weights, gate.bound] = f"reach{len(counters)}"
        body = _counter(dict(zip(sets, weights, strict=True)), gate.bound)
        lines.append(f"pred {name}(var1 p, var2 {', '.join(sets)}) = {body};")
    members = "".join(
        f"ex2 {members}: (all1 q: q in {members} <=> {counted} & {_holds(literal, 'q')}) & "
        for members, (_, literal) in zip(sets, total.steps, strict=True)
    )
    return f"{members}{name}(p, {', '.join(sets)})"


def _counter(weights: dict[str, int], bound: int) -> str:
    """The sets' weighted sizes up to p reach `bound`: a counter that starts that far short overflows."""
    width = (bound - 1).bit_length()
    start = (1 << width) - bound
    _check_size(width * len(weights) * len("ex2 S0, C0: add(X0, X0, X0, S0, C0) & "))
    stages: list[str] = []
    carries: list[str] = []
    for bit in range(width + 1):
        inputs = [*carries, *(members for members, weight in weights.items() if weight >> bit & 1)]
        carries = []
        if bit == width or not inputs:
            continue
        while len(inputs) > 2:
            place = len(stages)
            stages.append(f"ex2 S{place}, C{place}: add({', '.join(inputs[-3:])}, S{place}, C{place})")
            inputs[-3:] = [f"S{place}"]
            carries.append(f"C{place}")
        carries.append(f"C{len(stages)}")
        taken = ", ".join([*inputs, "empty"][:2])
        stages.append(f"ex2 {carries[-1]}: bit{start >> bit & 1}(p, {taken}, {carries[-1]})")
    overflows = " | ".join(f"q in {members}" for members in inputs)
    return " &\n  ".join([*stages, f"ex1 q: q <= p & ({overflows})"])

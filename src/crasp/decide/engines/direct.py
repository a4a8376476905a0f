"""A short breadth-first search on the gates as they are.

Most questions have only a few hundred states, and visiting these costs less than normalising would. The
gates are written out as one Python function, which runs five times as fast as stepping through them.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from crasp.decide.finding import Finding
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word
from crasp.machine.gates import Ago, And, AtLeast, Gate, IsToken, Period, Sum, inputs_of

# To the user it is the same method as the general search.
METHOD = "search"

# The search gets about as long as the general one would need to start: a step for each pair of gates. If no
# sum falls the states are finitely many, and it gets three, or else about as long as a solver needs to start.
_STEPS_PER_PAIR, _FINITE_STEPS = 3, 10_000
# About 20 ms' worth of gates in all.
_MOST_WORK = 600_000
# Python's compiler is slow on more gates, and refuses expressions that nest much deeper.
_MOST_GATES, _DEEPEST = 400, 40
# A count with a larger bound, or a longer delay or period, outlasts the search.
_LARGEST_CONSTANT = 128

State = tuple[int, ...]
# For one token, whether each test of tokens holds.
Tests = tuple[bool, ...]
# From a state's parts and a token's tests to the next state, or to None if the word is accepted there.
Step = Callable[..., State | None]


class Compiled(NamedTuple):
    step: Step
    start: State
    masks: list[int]
    is_finite: bool


def search_directly(
    gates: Sequence[Gate], needed: list[int], output: int, tokens: Tokens, finding: Finding
) -> None:
    """`needed` lists the gates that `output` depends on."""
    size = len(needed)
    if size > _MOST_GATES or 2 * size * len(tokens) > _MOST_WORK:
        return
    if not (compiled := _compile(gates, needed, output)):
        return
    step, start, masks, is_finite = compiled
    steps = max(_STEPS_PER_PAIR * size**2, _FINITE_STEPS) if is_finite else size**2
    # Tokens that no test tells apart are one.
    codes = {tuple([mask >> code & 1 == 1 for mask in masks]): code for code in reversed(range(len(tokens)))}
    tests, most_states = sorted(codes, key=codes.__getitem__), min(steps, _MOST_WORK // size) // len(codes)
    # The state and the token that each state was first reached from.
    origins: dict[State | None, tuple[State, Tests] | None] = {start: None}
    level: list[Any] = [start]
    length = 0
    while level and None not in origins and len(origins) <= most_states:
        level, earlier, length = [], level, length + 1
        for state in earlier:
            for token in tests:
                if (target := step(*state + token)) not in origins:
                    origins[target] = state, token
                    level.append(target)
            if None in origins:
                break
    word, origin = [], origins.get(None)
    while origin:
        word.append(tokens[codes[origin[1]]])
        origin = origins[origin[0]]
    finding.exclude_up_to(length - bool(word), METHOD)
    if word:
        finding.found(Word.of(reversed(word)), METHOD)
    elif not level:
        finding.exclude_all(METHOD)


def _compile(gates: Sequence[Gate], needed: list[int], output: int) -> Compiled | None:
    """Only integers go into the step's text, and nothing that a user wrote.

    `m3` is what gate 3 remembers before the token, `n3` its sum after it, and `g3` its truth. A sum that only
    rises stops at its largest bound. Compiling takes longer than most searches, so the text is kept short.
    """
    readers, caps = dict.fromkeys(needed, 0), dict.fromkeys(needed, 0)
    for index in needed:
        for source in inputs_of(gate := gates[index]):
            readers[source] += 1
        if type(gate) is AtLeast and gate.bound > caps[gate.sum]:
            caps[gate.sum] = gate.bound
    terms: dict[int, str] = {}
    lines, memory, following = [], [], []
    masks: dict[str, int] = {}
    # The sums that are only ever 0 or 1.
    flags, is_finite = set(), True
    for index in needed:
        gate, update = gates[index], None
        if type(gate) is And:
            term = f"({terms[gate.left]} and {terms[gate.right]})"
            if readers[index] > 1 or term.count("(") > _DEEPEST:
                lines.append(f"g{index}={term}")
                term = f"g{index}"
        elif type(gate) is AtLeast:
            term = f"{'m' if gate.before else 'n'}{gate.sum}"
            term = term if gate.sum in flags else f"{term}>={gate.bound:#x}"
        elif type(gate) is IsToken:
            masks[term := f"g{index}"] = gate.mask
        elif type(gate) is Sum:
            term = update = f"n{index}"
            cap, rises = caps[index], min(gate.steps)[0] > 0
            if rises and cap > _LARGEST_CONSTANT * max(gate.steps)[0]:
                return None
            if rises and cap == 1:
                flags.add(index)
                lines.append(f"{term}=m{index}{''.join([f' or {terms[x]}' for _, x in gate.steps])}")
            elif rises and len(gate.steps) == 1:
                lines.append(f"{term}=m{index}+(m{index}<{cap:#x} and {terms[gate.steps[0][1]]})")
            else:
                steps = [f"+({terms[x]})" if w == 1 else f"+({terms[x]} and {w:#x})" for w, x in gate.steps]
                lines.append(f"{term}=m{index}{''.join(steps)}")
                update = f"{term} if {term}<{cap:#x} else {cap:#x}" if rises else term
                is_finite &= rises
        elif type(gate) is Ago and gate.distance <= _LARGEST_CONSTANT:
            term = f"m{index}&1"
            update = f"m{index}>>1|({1 << gate.distance - 1} if {terms[gate.literal]} else 0)"
        elif type(gate) is Period and gate.modulus <= _LARGEST_CONSTANT:
            term, update = f"m{index}=={gate.remainder}", f"(m{index}+1)%{gate.modulus}"
        else:
            return None
        if update:
            memory.append(f"m{index},")
            following.append(f"{update},")
        terms[2 * index], terms[2 * index + 1] = term, f"not {term}"
    lines.append(f"return None if {terms[output]} else ({''.join(following)})")
    names: dict[str, Any] = {}
    exec(f"def step({''.join(memory)}{','.join(masks)}):{';'.join(lines)}", names)
    return Compiled(names.pop("step"), (0,) * len(memory), list(masks.values()), is_finite)

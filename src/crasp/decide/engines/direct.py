"""A short breadth-first search on the gates as they are.

Most questions have only a few hundred states, and visiting these costs less than normalising would. The
gates are written out as one Python function, which runs five times as fast as stepping through them.
"""

from collections.abc import Callable, Sequence
from typing import Any

from crasp.decide.finding import Finding
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word
from crasp.machine.gates import Ago, And, AtLeast, Gate, IsToken, Period, Sum, inputs_of

# To the user it is the same method as the general search.
METHOD = "search"

# The search gets about as long as the general one would need to start: three steps for each pair of gates,
# and no more than 20 ms' worth of gates in all.
_STEPS_PER_PAIR, _MOST_WORK = 3, 600_000
# Python's compiler is slow on more gates, and refuses expressions that nest much deeper.
_MOST_GATES, _DEEPEST = 400, 40
# A count with a larger bound, or a longer delay or period, outlasts the search.
_LARGEST_CONSTANT = 128

State = tuple[int, ...]
# From a state and a token's bit to the next state, or to None if the word is accepted there.
Step = Callable[[State, int], State | None]


def search_directly(
    gates: Sequence[Gate], needed: list[int], output: int, tokens: Tokens, finding: Finding
) -> None:
    """`needed` lists the gates that `output` depends on."""
    most_states = min(_STEPS_PER_PAIR * len(needed) ** 2, _MOST_WORK // len(needed)) // len(tokens)
    if len(needed) > _MOST_GATES or most_states < 2 or not (compiled := _compile(gates, needed, output)):
        return
    step, start = compiled
    bits = [1 << code for code in range(len(tokens))]
    # The state and the token that each state was first reached from.
    origins: dict[State | None, tuple[State, int] | None] = {start: None}
    level: list[Any] = [start]
    length = 0
    while level and None not in origins and len(origins) <= most_states:
        level, earlier, length = [], level, length + 1
        for state in earlier:
            for bit in bits:
                if (target := step(state, bit)) not in origins:
                    origins[target] = state, bit
                    level.append(target)
    word, origin = [], origins.get(None)
    while origin:
        word.append(tokens[origin[1].bit_length() - 1])
        origin = origins[origin[0]]
    finding.exclude_up_to(length - bool(word), METHOD)
    if word:
        finding.found(Word.of(reversed(word)), METHOD)
    elif not level:
        finding.exclude_all(METHOD)


def _compile(gates: Sequence[Gate], needed: list[int], output: int) -> tuple[Step, State] | None:
    """The step and the first state. Only integers go into the text, and nothing that a user wrote.

    `m3` is what gate 3 remembers before the token, `n3` its sum after it, and `g3` its truth. A sum that only
    rises stops at its largest bound.
    """
    readers, caps = dict.fromkeys(needed, 0), dict.fromkeys(needed, 0)
    for index in needed:
        for source in inputs_of(gate := gates[index]):
            readers[source] += 1
        if type(gate) is AtLeast:
            caps[gate.sum] = max(caps[gate.sum], gate.bound)
    terms: dict[int, str] = {}
    lines, memory, following = [], [], []
    for index in needed:
        gate, update = gates[index], None
        if type(gate) is And:
            term = f"({terms[gate.left]} and {terms[gate.right]})"
        elif type(gate) is AtLeast:
            term = f"{'m' if gate.before else 'n'}{gate.sum}>={gate.bound:#x}"
        elif type(gate) is IsToken:
            term = f"token&{gate.mask:#x}"
        elif type(gate) is Sum:
            steps = "".join([f"+({weight:#x} if {terms[x]} else 0)" for weight, x in gate.steps])
            lines.append(f"n{index}=m{index}{steps}")
            term = update = f"n{index}"
            if min(gate.steps)[0] > 0:
                if caps[index] > _LARGEST_CONSTANT * max(gate.steps)[0]:
                    return None
                update = f"{term} if {term}<{caps[index]:#x} else {caps[index]:#x}"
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
        elif type(gate) is And and (readers[index] > 1 or term.count("(") > _DEEPEST):
            lines.append(f"g{index}={term}")
            term = f"g{index}"
        terms[2 * index], terms[2 * index + 1] = term, f"not {term}"
    lines.append(f"return None if {terms[output]} else ({''.join(following)})")
    names: dict[str, Any] = {}
    exec(f"def step(state,token):({''.join(memory)})=state;{';'.join(lines)}", names)
    return names.pop("step"), (0,) * len(memory)

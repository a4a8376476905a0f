"""Long conjunctions, which a machine holds as chains of gates with two operands."""

from collections import Counter

from crasp.machine.gates import And, Machine, inputs_of


def chain_links(machine: Machine) -> dict[int, And]:
    """The conjunctions that only one other conjunction reads, by their literal."""
    uses = Counter(index for gate in machine.gates for index in inputs_of(gate))
    operands = (x for gate in machine.gates if isinstance(gate, And) for x in (gate.left, gate.right))
    return {
        literal: gate
        for literal in operands
        if not literal & 1
        and uses[literal >> 1] == 1
        and isinstance(gate := machine.gates[literal >> 1], And)
    }


def operands_of(gate: And, links: dict[int, And]) -> list[int]:
    """The literals of the whole chain that ends in this gate."""
    operands, pending = [], [gate.right, gate.left]
    while pending:
        literal = pending.pop()
        if literal in links:
            pending += sorted((links[literal].left, links[literal].right), key=links.__contains__)
        else:
            operands.append(literal)
    return operands

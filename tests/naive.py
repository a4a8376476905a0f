"""The semantics read straight off the definition. Every engine and translation is checked against this."""

from itertools import accumulate, product

from crasp.logic.formula import RELATIONS, Op, walk
from crasp.logic.program import Program


def values(root, word):
    """The value of a program, formula or term at each position of `word`."""
    root = root.output if isinstance(root, Program) else root
    word = list(word)
    places = range(len(word))
    table = {}
    for node in walk(root):
        x, y, z = [*(table[arg] for arg in node.args), None, None, None][:3]
        match node.op:
            case Op.TOKEN:
                row = [token == node.value for token in word]
            case Op.BOOL | Op.CONSTANT:
                row = [node.value for _ in places]
            case Op.NOT:
                row = [not p for p in x]
            case Op.AND:
                row = [x[i] and y[i] for i in places]
            case Op.OR:
                row = [x[i] or y[i] for i in places]
            case Op.PREVIOUSLY:
                row = [False, *accumulate(x, max)][:-1]
            case Op.HISTORICALLY:
                row = list(accumulate(x, min))
            case Op.AGO:
                row = [i >= node.value and x[i - node.value] for i in places]
            case Op.PERIOD:
                row = [i % node.value[0] == node.value[1] for i in places]
            case Op.COMPARE:
                row = [RELATIONS[node.value](x[i], y[i]) for i in places]
            case Op.COUNT:
                row = list(accumulate(map(int, x)))
            case Op.ADD:
                row = [x[i] + y[i] for i in places]
            case Op.SUBTRACT:
                row = [x[i] - y[i] for i in places]
            case Op.SCALE:
                row = [node.value * t for t in x]
            case Op.IF:
                row = [y[i] if x[i] else z[i] for i in places]
        table[node] = row
    return table[root]


def accepts(program, word):
    return values(program, word)[-1]


def outputs(task, word):
    """At each position, the sorted names of a `TaskProgram` that hold, or None outside its domain."""
    rows = {name: values(formula, word) for name, formula in sorted(task.outputs.items())}
    inside = values(task.domain, word)
    return [[name for name in rows if rows[name][i]] if inside[i] else None for i in range(len(inside))]


def words(tokens, max_length):
    """Every non-empty word up to `max_length`, shortest first."""
    for length in range(1, max_length + 1):
        yield from product(tokens, repeat=length)


def shortest_length(program, tokens, max_length):
    """The length of a shortest accepted word, or None if there is none up to `max_length`."""
    rows = (values(program, word) for word in product(tokens, repeat=max_length))
    return min((row.index(True) + 1 for row in rows if True in row), default=None)

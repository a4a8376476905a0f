"""Every program of a class, spelled out from the grammar and sized by `measure`, with nothing merged."""

from functools import cache
from itertools import product
from random import Random

import numpy as np

import crasp
from crasp.logic.formula import FALSE, RELATIONS, TRUE, Op
from crasp.logic.linear import Linear, difference
from crasp.logic.measures import bits, measure


def constants(width, signed):
    """The integers of exactly `width` bits."""
    return [k for k in range(1 - 2**width if signed else 0, 2**width) if bits(k) == width]


@cache
def trees(size, leaves, fragment, signed):
    """The formulas that have this size when nothing is shared. With `signed`, constants may be negative."""
    if size == 1:
        return list(leaves)

    def smaller(size):
        return trees(size, leaves, fragment, signed)

    def varying(size):
        return [p for p in smaller(size) if p.op is not Op.BOOL]

    # Left out: connectives on `true` and `false`, and their larger operand coming first.
    found = [*(~p for p in varying(size - 1)), *map(crasp.previously, smaller(size - 1))]
    found += map(crasp.historically, varying(size - 1))
    for part in range(1, (size + 1) // 2):
        for p, q in product(varying(part), varying(size - 1 - part)):
            found += [p & q, p | q]
    for width in range(1, size - 2 if fragment != "tl" else 0):
        for weights, k in product(sums(size - 1 - width, leaves, fragment, signed), constants(width, signed)):
            found += map(Linear(weights, -k).compare, RELATIONS)
    for width in range(1, size - 1 if fragment == "extended" else 0):
        found += [crasp.ago(p, k) for p, k in product(smaller(size - 1 - width), constants(width, False))]
        pairs = product(constants(width, False), constants(size - 1 - width, False))
        found += [crasp.period(m, r) for m, r in pairs if r < m]
    return found


@cache
def sums(size, leaves, fragment, signed):
    found = []
    for width in [0, *range(2, size - 1)]:
        for p, weight in product(
            trees(size - 1 - width, leaves, fragment, signed), constants(width, False) if width else [1]
        ):
            found += [{crasp.count(p): sign * weight} for sign in ((1, -1) if signed else (1,))]
    for part in range(2, size - 2):
        for left, right in product(
            sums(size - 1 - part, leaves, fragment, signed), sums(part, leaves, fragment, signed)
        ):
            if len(right) == 1 and not left.keys() & right.keys():
                found.append(left | right)
    return found


def programs(program_class, letters, signed):
    """The trees over the tokens, and over the tokens and one shared tree, as far as they are in the class."""
    leaves, room, fragment = (
        (FALSE, TRUE, *map(crasp.token, letters)),
        program_class.size,
        program_class.fragment,
    )
    for size in range(1, room + 1):
        for tree in trees(size, leaves, fragment, signed):
            yield tree, size
            for body in range(3, room - size + 1 if size > 1 else 0):
                # A smaller body that uses the shared tree twice has no other leaf.
                for formula in trees(body, (*leaves, tree) if body > 4 else (tree,), fragment, signed):
                    yield formula, size + body


class Table:
    """Truth at every prefix of some words: all short ones, long runs with few changes, and random ones."""

    def __init__(self, n_tokens, length, short=None):
        rng, codes = Random(0), range(n_tokens)
        words = [[*word, *[word[-1]] * length] for word in product(codes, repeat=short or 10 - 2 * n_tokens)]
        for x, y, run in product(codes, codes, range(1, length)):
            words += [[x] * run + [y] * length, [x] * run + [y] + [x] * length] if x != y else []
        words += [rng.choices(codes, k=length) for _ in range(30)]
        self.codes = np.array([word[:length] for word in words])
        self.rows, self._numbers, self._known, self._computed = [], {}, {}, {}

    def number(self, formula, tokens):
        """The place in `rows` of the formula's truth values."""
        if formula not in self._known:
            operands, value = formula.args, formula.value
            if formula.op is Op.COMPARE:
                weights, constant = difference(formula)
                operands, value = [atom.args[0] for atom in weights], (value, constant, *weights.values())
            key = (formula.op, value, *(self.number(operand, tokens) for operand in operands))
            if key not in self._computed:
                row = self._evaluate(formula.op, value, [self.rows[place] for place in key[2:]], tokens)
                self._computed[key] = self.add(np.broadcast_to(row, self.codes.shape))
            self._known[formula] = self._computed[key]
        return self._known[formula]

    def add(self, row):
        place = self._numbers.setdefault(np.packbits(row).tobytes(), len(self.rows))
        if place == len(self.rows):
            self.rows.append(row.astype(bool))
        return place

    def _evaluate(self, op, value, rows, tokens):
        positions = np.arange(self.codes.shape[1])
        match op:
            case Op.TOKEN:
                return self.codes == tokens.index(value)
            case Op.BOOL:
                return value
            case Op.NOT:
                return ~rows[0]
            case Op.AND:
                return rows[0] & rows[1]
            case Op.OR:
                return rows[0] | rows[1]
            case Op.PREVIOUSLY:
                return rows[0].cumsum(axis=1) > rows[0]
            case Op.HISTORICALLY:
                return rows[0].cumsum(axis=1) > positions
            case Op.AGO:
                return np.roll(rows[0], value, axis=1) & (positions >= value)
            case Op.PERIOD:
                return positions % value[0] == value[1]
        relation, constant, *weights = value
        total = sum(weight * row.cumsum(axis=1) for weight, row in zip(weights, rows, strict=True))
        return RELATIONS[relation](total + constant, 0)


@cache
def languages(program_class, tokens, *, signed=False, complete=None):
    """A table, and for each of its rows that the class has, the smallest size and a program of that size.

    With `complete`, the table has every word of that length.
    """
    table = Table(len(tokens), complete or min(2 ** max(3, program_class.size - 3) + 4, 36), complete)
    smallest = {}
    for formula, size in programs(program_class, [token for token in tokens if token], signed):
        place = table.number(formula, tokens)
        if size < smallest.get(place, (size + 1,))[0] and formula in program_class:
            smallest[place] = measure(formula).size, formula
    return table, smallest


def first_difference(differs):
    """For each table of `differs`, the shortest prefix where it holds, or 0."""
    somewhere = differs.any(axis=-2)
    return np.where(somewhere.any(axis=-1), somewhere.argmax(axis=-1) + 1, 0)

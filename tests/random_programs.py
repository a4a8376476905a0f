"""Seeded random programs, small changes of them, and words."""

import crasp
from crasp.logic.formula import RELATIONS, Op, Term, as_formula, rewrite, walk


def random_program(rng, fragment="extended", *, letters="ab", lines=4, constants=4, closed=None):
    """A program of at most `fragment`. `closed=None` tosses a coin for whether it declares its alphabet."""
    pool = [crasp.token(letter) for letter in letters]
    signed = fragment in ("full", "extended")

    def literal():
        formula = rng.choice(pool[-3:] if rng.random() < 0.5 else pool)
        formula = as_formula(rng.random() < 0.8) if rng.random() < 0.04 else formula
        return ~formula if rng.random() < 0.3 else formula

    def boolean():
        connect = rng.choice([None, None, None, *2 * [lambda p, q: p & q, lambda p, q: p | q], crasp.iff])
        return literal() if connect is None else connect(literal(), literal())

    def summand():
        term, roll = crasp.count(boolean()), rng.random()
        if roll < 0.08:
            term = crasp.where(literal(), term, rng.choice([rng.randint(0, 2), crasp.count(literal())]))
        elif roll < 0.14:
            other = crasp.count(literal()) if signed else rng.randint(0, constants)
            term = rng.choice([crasp.minimum, crasp.maximum])(term, other)
        weight = rng.choice([1, 1, 1, 2, 3])
        return term if weight == 1 else weight * term

    def line():
        roll = rng.random()
        if fragment == "tl" or roll < 0.2:
            return rng.choice([crasp.previously, crasp.historically])(boolean())
        if fragment == "extended" and roll < 0.32:
            return crasp.ago(boolean(), rng.randint(0, 3))
        if fragment == "extended" and roll < 0.4:
            modulus = rng.randint(1, 4)
            return crasp.period(modulus, rng.randrange(modulus))
        total = summand()
        for _ in range(rng.choice([0, 0, 1, 1, 2])):
            total = total - summand() if signed and rng.random() < 0.6 else total + summand()
        return total.compare(rng.choice([*RELATIONS, "!="]), rng.randint(-2 * signed, constants))

    for _ in range(rng.randint(1, lines)):
        pool.append(line())
    output = rng.choice([pool[-1], pool[-1] & boolean(), pool[-1] | boolean(), ~pool[-1] & literal()])
    closed = rng.random() < 0.5 if closed is None else closed
    names = {f"p{index}": node for index, node in enumerate(pool[len(letters) :])}
    return crasp.Program(output, alphabet=letters if closed else None, lines=names)


def random_task(rng, fragment="extended", *, outputs=3, **options):
    """A task with up to so many outputs, which share lines. `options` go to `random_program`."""
    program = random_program(rng, fragment, **options)
    other = random_program(rng, fragment, **{**options, "lines": 1}).output
    pool = [
        program.output,
        other,
        *(line.node for line in program.lines),
        *map(crasp.token, program.mentioned),
    ]

    def formula():
        p, q = rng.choice(pool), rng.choice(pool)
        return rng.choice([p, ~p, p & q, p | ~q])

    names = rng.sample(["end", "a", "b", "x y", *(f"o{n}" for n in range(outputs))], rng.randint(1, outputs))
    domain = rng.choice([True, formula(), formula() | formula(), crasp.historically(formula() | formula())])
    named = {name: formula() for name in names}
    return crasp.TaskProgram(named, domain=domain, alphabet=program.alphabet, lines=program.lines)


def small_task_change(rng, task):
    """`task` with a `small_change` in one output."""
    name = rng.choice(list(task.outputs))
    changed = small_change(rng, crasp.Program(task.outputs[name])).output
    return crasp.TaskProgram({**task.outputs, name: changed}, domain=task.domain, alphabet=task.alphabet)


def small_change(rng, program):
    """`program` with one constant, comparison, connective or operator changed, in the same fragment."""
    swaps = {Op.AND: Op.OR, Op.OR: Op.AND, Op.PREVIOUSLY: Op.HISTORICALLY, Op.HISTORICALLY: Op.PREVIOUSLY}
    kinds = (Op.CONSTANT, Op.COMPARE, Op.AGO, Op.PERIOD, *swaps)
    target = rng.choice([node for node in walk(program.output) if node.op in kinds] or [program.output])

    def changed(node):
        if node is not target:
            return node
        if node.op in swaps:
            return type(node)(swaps[node.op], node.args)
        if node.op is Op.COMPARE:
            return node.args[0].compare(rng.choice(list(RELATIONS)), node.args[1])
        if node.op is Op.AGO:
            return crasp.ago(node.args[0], node.value + 1)
        if node.op is Op.PERIOD:
            return crasp.period(node.value[0] + 1, node.value[1])
        return node + rng.choice([-1, 1]) if isinstance(node, Term) else ~node

    return crasp.Program(rewrite([program.output], changed)[program.output], alphabet=program.alphabet)


def random_word(rng, tokens, length):
    """A word whose tokens are often skewed, so that thresholds and signs are both reached."""
    return rng.choices(list(tokens), weights=[rng.random() ** 2 + 0.01 for _ in tokens], k=length)
